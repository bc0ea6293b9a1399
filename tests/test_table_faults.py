"""Tables that once got a wrong answer, from the file to the verdict."""

import math
import re

import pandas as pd
import pytest
from scipy import stats

from drm_core import InputError, ResultsTable

STEPS, PAIRS = {"step": "step"}, {"group": "lp"}


@pytest.fixture
def load_case(shared):
    def load(name, metrics="accuracy bleu", **options):
        path = shared / f"inputs/faults-2/table-{name}"
        return ResultsTable(
            path / "results.csv" if path.is_dir() else path, *metrics.split(), **options
        )

    return load


@pytest.mark.parametrize(
    ("name", "metrics", "options", "verdict", "pattern"),
    [
        ("logloss/logloss.csv", "logloss bleu", {}, "yes", "drop of 0.1 in logloss"),
        ("cross-entropy-loss", "eval/CrossEntropyLoss bleu", {}, "yes", "drop of 0.1"),
        ("language-pairs", "bleu comet", PAIRS, "yes", r"0\.47 \(.* 0\.40 to 0\.53\)"),
        ("long-format/scores.tsv", "bleu comet", PAIRS, "yes", r"0\.47 \(.* 0\.40 to 0\.53\)"),
        ("training-trend", "accuracy bleu", STEPS, "undecided", r"at equal step.*trend.*0\.48"),
        ("leverage", "accuracy bleu", {}, "undecided", "s0"),
        ("saturating", "accuracy bleu", {}, "negligible", "no further gain above 78"),
        (
            "vocabulary-size",
            "vocab_size correct",
            {"segment": "item"},
            "undecided",
            "doubling.*levels off",
        ),
        ("perplexity-outlier", "ppl bleu", STEPS, "yes", "halving"),
        (
            "epoch-and-step/metrics.csv",
            "val_loss val_bleu",
            STEPS,
            "undecided",
            "1 run and 8 check",
        ),
        ("trainer-state/trainer_state.json", "eval_loss eval_bleu", STEPS, "undecided", "5 check"),
        ("formatted-numbers/bold.md", "val_loss bleu", {}, "yes", "5 systems"),
        ("formatted-numbers/thousands.csv", "parameters bleu", {}, "undecided", "5 systems"),
    ],
)
def test_the_verdict_and_the_answer(load_case, name, metrics, options, verdict, pattern):
    results = load_case(name, metrics, **options)
    assert results.verdict == verdict
    assert re.search(pattern, f"{results.answer} {results.reader.describe_size()}", re.IGNORECASE)


@pytest.mark.parametrize(
    ("name", "metrics", "message"),
    [
        ("duplicate-rows/no-seed-x2.csv", "accuracy bleu", "duplicates"),
        ("duplicate-rows/no-system-x3.csv", "accuracy bleu", "duplicates"),
        ("undeclared-group", "accuracy bleu", "'lang_pair'.*--group"),
        ("language-pairs", "bleu comet", "'lp'.*--group"),
        ("checkpoints-as-systems", "accuracy bleu", "--step"),
        ("overflow/cell1e99.csv", "accuracy bleu", "line 6.*1e99"),
    ],
)
def test_the_refusal(load_case, name, metrics, message):
    with pytest.raises(InputError, match=message):
        load_case(name, metrics)


def test_the_last_checkpoint_is_the_one_with_the_largest_step(load_case):
    actual, expected = (
        load_case(f"step-suffix/{name}.csv", "val_loss bleu", **STEPS).analysis.points
        for name in ("results", "expected")
    )
    pd.testing.assert_frame_equal(actual, expected)
    assert actual.corr("spearman").iloc[0, 1] == pytest.approx(-1)


def test_the_slope_of_a_logarithmic_relation_is_the_generating_one(load_case):
    row = load_case("perplexity-outlier", "ppl bleu", **STEPS).effects.table.iloc[0]
    assert row["slope_low"] < -8.5 * math.log(2) < row["slope_high"]


def test_an_undeclared_column_of_documents_is_resampled_whole(load_case):
    results = load_case("documents", segment="segment")
    means = pd.read_csv(results.path).pivot_table("bleu", "doc_id", "system")
    expected = stats.ttest_1samp(means.iloc[:, 1:].sub(means["s0"], axis=0), 0)
    low, high = expected.confidence_interval()
    widths = results.differences["high"] - results.differences["low"]
    assert widths.tolist() == pytest.approx(high - low, rel=0.07)


def test_chinese_translations_get_sacrebleus_scores(shared):
    directory = shared / "inputs/faults-2/score-chinese-bleu"
    options = {"reference": directory / "reference.zh", "metric": "bleu"}
    results = ResultsTable(directory / "runs.csv", "val_loss", "output", **options)
    assert results.analysis.points["bleu"].round(1).tolist() == [90.2, 77.1, 63.6, 53.0, 50.9]
