"""A metric's direction is known, declared or left open, and never assumed."""

import re

import numpy as np
import pandas as pd
import pytest

from drm_core import InputError, ResultsTable
from drm_core.experiment.table.directions import find_best_score
from drm_core.experiment.table.example import generate_example
from drm_core.reporting import sections

LOWER = """logloss bits_per_byte mlogloss perp mape oov_rate PER eval/CrossEntropyLoss eval/loss
    TER(%) valLoss metrics.val_nll Cross-Entropy score↓ errors Loss/train dev_perplexity"""
HIGHER = "eval/chrF++ macro_F1 BLEU-4 val_bleu top1_acc rougeL loss↑ eval_exact_match COMET22"
UNKNOWN = """z_mean cluster gloss neg_log_loss 1-TER -loss 1/ppl loss_acc mqm tokens_per_second
    bleu_drop drop_in_accuracy bleu_std loss_scale error_reduction score vocab_size 损失"""


def create_final_table():
    return generate_example().query("step == step.max()").drop(columns="step")


def test_known_names_have_a_direction_and_other_names_have_none():
    lower, higher, unknown = (text.split() for text in (LOWER, HIGHER, UNKNOWN))
    table = pd.DataFrame({name: [1, 2, 4] for name in lower + higher + unknown})
    result = ResultsTable(table, lower + unknown, higher).result
    assert result.lower_is_better == set(lower)
    assert result.unknown_direction == set(unknown)


def test_an_unknown_direction_gives_the_relation_and_no_claim_that_depends_on_it():
    table = create_final_table().rename(columns={"val_loss": "surprise"})
    results = ResultsTable(table, "surprise", "bleu")
    results.default_name = "example"  # a report needs a repeatable table
    report = results.build_report()
    assert report.verdict == "undecided"
    assert re.search("goes with a drop.*--lower-is-better", report.answer)
    assert not {"power", "win_rates", "thresholds", "improvements", "slopes"} & {*report.tables}
    assert not re.search("better (surprise|BLEU)|threshold|gain in", " ".join(report.findings))
    assert "--lower-is-better" in str(sections.list_threshold_outputs(results.result))
    with pytest.raises(InputError, match="unknown for surprise"):
        _ = results.analysis.thresholds
    for option, verdict in ("lower_is_better", "yes"), ("higher_is_better", "opposite"):
        assert ResultsTable(table, "surprise", "bleu", **{option: "surprise"}).verdict == verdict


def test_a_known_metric_keeps_its_gains_beside_an_unknown_one():
    table = create_final_table().rename(columns={"val_loss": "surprise"})
    results = ResultsTable(table, ["accuracy", "surprise"], "bleu")
    tables = results.analysis.collect_tables()
    assert tables["correlations"]["intrinsic"].tolist() == ["accuracy", "surprise"]
    for gains in tables["thresholds"], results.power, results.win_rates:
        assert set(gains["intrinsic"]) == {"accuracy"}


def test_the_letter_case_of_a_column_does_not_change_the_answer():
    table = create_final_table().assign(bleu=lambda rows: 40 + rows["bleu"] / 10)
    answers = {
        ResultsTable(table.rename(columns={"bleu": name}), "accuracy", name).answer
        for name in ("bleu", "BLEU")
    }
    assert len(answers) == 1


@pytest.mark.parametrize(
    ("name", "values", "is_lower_better", "expected"),
    [
        ("val_acc", [0.5, 0.9], False, 1),
        ("F1", [0.5, 90], False, 100),
        ("ppl", [4, 9], True, 1),
        ("eval/loss", [1, 2], True, 0),
        ("eval/loss", [-1, 2], True, np.nan),
        ("loss", [1, 2], False, np.nan),
        ("comet", [0.5, 0.9], False, np.nan),
    ],
)
def test_a_known_metric_has_its_perfect_score(name, values, is_lower_better, expected):
    np.testing.assert_equal(find_best_score(name, np.array(values), is_lower_better), expected)
