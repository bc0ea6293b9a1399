import json

import numpy as np
import pandas as pd
import pytest
import sacrebleu
from scipy import stats
from support import read_table, write_demo_files
from typer.testing import CliRunner

from drm_core import InputError, Study
from drm_core.cli import app
from drm_core.experiment.model import list_replicates
from drm_core.nlp.corpus.splitting import SplitRules, Tokenised, split_corpus
from drm_core.nlp.reordering.controls import shuffle_probabilities
from drm_core.nlp.reordering.curve import CURVE, CURVE_TOP, MIN_SENTENCES, create_curve_specs
from drm_core.pipeline.tasks import create_task
from drm_core.reporting.formats import format_estimate
from drm_core.statistics.contrasts import Estimate
from drm_core.statistics.effects import Effects
from drm_core.studies.reordering.description import list_terms

HEADLINE = "pair_type == 'hd+dd' and intrinsic == 'accuracy' and extrinsic == 'bleu'"


def test_the_slope_is_the_regression_of_sacrebleus_scores_on_accuracy(demo, demo_run):
    curve, effect = read_table(demo_run, "learning_curve"), read_table(demo_run, "effects")
    bleu = [
        np.mean(
            [
                sacrebleu.corpus_bleu(
                    demo.translations(system, run), demo.references, tokenize="none", force=True
                ).score
                for run in (1, 2, 3)
            ]
        )
        for system in curve["system"]
    ]
    (row,) = effect.query(HEADLINE).itertuples()

    assert curve["system"].tolist() == list(CURVE)
    assert row.slope == pytest.approx(stats.linregress(100 * curve["accuracy"], bleu).slope)
    assert row.rho == pytest.approx(stats.spearmanr(curve["accuracy"], bleu).statistic)
    assert 0 < row.slope_low < row.slope < row.slope_high
    top = curve["system"].isin(CURVE_TOP)
    expected = stats.linregress(100 * curve["accuracy"][top], np.array(bleu)[top]).slope
    assert row.top_slope == pytest.approx(expected)
    assert row.top_slope_low < row.top_slope < row.top_slope_high
    answer = json.loads((demo_run / "answer.json").read_text())
    assert answer["verdict"] == "yes"
    top_slope = Estimate(row.top_slope, row.top_slope_low, row.top_slope_high)
    assert format_estimate(top_slope, "BLEU") in answer["text"]


def test_a_larger_test_set_detects_a_smaller_gain(demo_run):
    power = read_table(demo_run, "power").query(HEADLINE)
    assert power["test_size"].tolist() == [1000, 3000, 10_000]
    assert (np.diff(power["min_difference"]) < 0).all()
    is_beyond = power["exceeds_room"].astype(bool)
    reachable = power[~is_beyond]
    assert (
        reachable["min_gain"].between(reachable["min_gain_low"], reachable["min_gain_high"]).all()
    )
    assert (reachable["min_gain"] <= reachable["room"]).all()
    assert power.loc[is_beyond, "min_gain"].isna().all()


@pytest.mark.parametrize(("swap_count", "label"), [(19, "macro-F1"), (20, "accuracy")])
def test_the_answer_is_about_macro_f1_where_swaps_are_rare(demo, swap_count, label):
    study = Study(demo.settings)
    study.orientations = pd.DataFrame({"monotone": [100 - swap_count], "swap": [swap_count]})
    text = study.answer
    assert [name for name in ("accuracy", "macro-F1") if name in text] == [label]


def test_the_controls_bracket_the_curve(demo):
    constant, oracle = demo.controls.itertuples()
    assert constant.accuracy < demo.learning_curve["accuracy"].min()
    assert constant.bleu < demo.learning_curve["bleu"].min()
    assert oracle.accuracy == 1


def plan_shuffled_classifier(study, seed):
    rich = study.get_pipeline("rich").classifiers[0]
    swaps = {
        split: [
            create_task("predicting", shuffle_probabilities, swap=swap, fraction=1.0, seed=seed)
            for swap in outputs
        ]
        for split, outputs in rich.swaps.items()
    }
    return rich._replace(swaps=swaps, models=[])


def test_shuffles_of_one_classifier_show_no_effect(demo):
    """Each draw gives the top classifiers' accuracies to systems that know equally little."""
    added = {
        f"shuffle-{index}": {
            seed: plan_shuffled_classifier(demo, 2 * index + run)
            for run, seed in list_replicates(1, 2)
        }
        for index in range(len(CURVE_TOP) + 1)
    }
    settings = {"systems": [], "tuning_runs": 2, "system_rounds": 1}
    study = Study(demo.settings.model_copy(update=settings), added)
    accuracy = {"accuracy": demo.result.select(CURVE_TOP).scale_scores("accuracy")}
    rng, slopes = np.random.default_rng(0), []
    for _ in range(400):
        bleu = study.result.select(
            rng.permutation(list(added))[1:].tolist(), metrics=["bleu"]
        ).scores
        slopes.append(
            Effects(np.array(CURVE_TOP), accuracy, bleu).fit_line("accuracy", "bleu").slope
        )

    assert np.mean([slope.is_significant for slope in slopes]) <= 0.07


def test_each_system_and_run_has_its_own_weights(demo):
    weights = demo.weights.query("system != 'rich'").drop(columns=["system", "run"])
    assert not weights.duplicated().any()


def test_a_run_redraws_the_training_sample(demo):
    distinct = demo.systems.groupby("system")["accuracy"].nunique()
    assert distinct[["curve-2", "curve-5", "hd-lex-quarter"]].min() > 1
    assert distinct["curve-10"] == 1  # it has the whole training set
    means = demo.systems.groupby("system")["accuracy"].mean()[list(CURVE)]
    np.testing.assert_allclose(demo.learning_curve["accuracy"], means)


def test_the_glossary_says_whether_intervals_cover_tuning(demo):
    single = Study(demo.settings.model_copy(update={"tuning_runs": 1, "systems": ["rich"]}))
    assert (
        "not for the noise of tuning" in list_terms(single.settings, demo.result)["95 % interval"]
    )
    assert "between tuning runs" in list_terms(demo.settings, demo.result)["95 % interval"]


def test_a_gain_that_fails_holms_correction_says_so(demo):
    study = Study(demo.settings)
    assert "Holm" not in study.findings[0]
    study.significance = demo.significance.assign(p_holm=0.2)
    assert "not significant after Holm's correction" in study.findings[0]


def test_a_tiny_test_set_is_refused(cache_dir):
    with pytest.raises(InputError, match="has 1 sentence pair"):
        Study.load("demo", cache_dir=cache_dir, test_size=1).check_inputs()


def test_no_test_label_reaches_a_real_system(demo):
    pending, visited = [demo.get_pipeline("curve-10").translations[0].task], set()
    while pending:
        task = pending.pop()
        pending += [need for need in task.needs if need.key not in visited]
        visited.add(task.key)
    assert demo.pipeline.plan_labels("train", "hd").task.key in visited
    assert demo.pipeline.plan_labels("test", "hd").task.key not in visited


def test_a_systems_result_does_not_depend_on_which_are_requested(demo):
    study = Study.load("demo", cache_dir=demo.settings.cache_dir, systems="rich, dd-lex")
    expected = demo.systems[demo.systems["system"].isin(["baseline", "dd-lex", "rich"])]
    pd.testing.assert_frame_equal(study.systems, expected.reset_index(drop=True))
    assert study.effects.empty
    assert "add `curve` to `systems`" in study.build_report().answer


def test_an_unknown_system_is_refused_with_the_nearest_name(cache_dir):
    with pytest.raises(InputError, match="Did you mean 'rich'"):
        Study.load("demo", cache_dir=cache_dir, systems=["ritch"]).check_inputs()


@pytest.mark.parametrize("line_count", [3000, 5_000_000])
def test_the_curve_spans_ten_sentences_to_the_whole_corpus(line_count):
    fractions = [specs[0].fraction for specs in create_curve_specs(line_count).values()]
    assert min(fractions) * line_count == pytest.approx(MIN_SENTENCES, rel=0.05)
    assert fractions[-1] == 1


@pytest.mark.parametrize(
    ("pair_count", "length", "requested", "expected"),
    [
        (30_000, 40, None, 4000),  # bounded by tokens
        (10_000, 4, None, 2000),  # bounded by a fifth of the corpus
        (200, 4, None, 20),
        (30_000, 4, "paper", 1000),
        (3000, 4, "paper", 300),
        (3000, 4, 77, 77),
    ],
)
def test_the_default_test_size_follows_the_corpus(pair_count, length, requested, expected):
    lines = [f"{index}" + " a" * (length - 1) for index in range(pair_count)]
    rules = SplitRules(("en", "de"), {"tune": None, "test": requested}, 80, (1, 200), 1)
    corpus = split_corpus({"train": Tokenised([lines], [lines], ("a", "b"))}, rules)
    assert corpus.test.source.size == expected


def test_a_dry_run_describes_the_study_and_writes_nothing(tmp_path, monkeypatch, no_senses):
    files = write_demo_files(tmp_path, 0, 1000) | no_senses | {"cache_dir": tmp_path / "cache"}
    before = set(tmp_path.rglob("*"))
    monkeypatch.chdir(tmp_path)
    options = [word for name, path in files.items() for word in ("-p", name, str(path))]

    result = CliRunner().invoke(app, ["run", "--dry-run", *options])

    assert result.exit_code == 0, result.output
    for text in (
        "1,000 sentence pairs",
        "Esperanto",
        "200 test pairs",
        "curve-oracle",
        ": nothing",
    ):
        assert text in result.output
    assert "Estimated time" in result.output
    assert set(tmp_path.rglob("*")) == before
