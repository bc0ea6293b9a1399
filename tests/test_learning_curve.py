import numpy as np
import pandas as pd
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import read_table, write_demo_files
from typer.testing import CliRunner

from drm_core import InputError, Study
from drm_core.cli import app
from drm_core.corpus.splitting import SplitRules, Tokenised, split_corpus
from drm_core.reordering.catalogue import TABLE_4
from drm_core.reordering.curve import CURVE, MIN_SENTENCES
from drm_core.studies.reordering.findings import format_answer
from drm_core.studies.reordering.tasks.curve import plan_shuffled_curve
from drm_core.translation.pair_features import PAIR, PAIR_FEATURES, interleave_pairs
from drm_core.utils.arrays import Ragged
from drm_core.utils.vocabulary import decode_tokens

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
    assert format_answer(demo).startswith("Yes")


def test_a_larger_test_set_detects_a_smaller_gain(demo_run):
    power = read_table(demo_run, "power").query(HEADLINE)
    assert power["test_size"].tolist() == [1000, 3000, 10_000]
    assert (np.diff(power["min_gain"]) < 0).all()
    assert power["min_gain"].between(power["min_gain_low"], power["min_gain_high"]).all()


@pytest.mark.parametrize(("swap_count", "label"), [(19, "macro-F1"), (20, "accuracy")])
def test_the_answer_is_about_macro_f1_where_swaps_are_rare(demo, swap_count, label):
    study = Study(demo.settings)
    study.orientations = pd.DataFrame({"monotone": [100 - swap_count], "swap": [swap_count]})
    assert f"Each point of {label} adds" in format_answer(study)


def test_the_controls_bracket_the_curve(demo):
    constant, oracle = demo.controls.itertuples()
    assert constant.accuracy < demo.learning_curve["accuracy"].min()
    assert constant.bleu < demo.learning_curve["bleu"].min()
    assert oracle.accuracy == 1


def test_shuffled_classifiers_show_no_effect(demo):
    settings = demo.settings.model_copy(update={"systems": list(CURVE)})
    studies = [Study(settings, plan_shuffled_curve(demo.data, draw)) for draw in range(3)]
    # One 95 % interval misses by chance in 5 % of draws; two of three do so in 0.7 %.
    effects = pd.concat(study.effects.query(HEADLINE) for study in studies)
    assert len(effects.query("slope_low <= 0 <= slope_high")) >= 2
    assert sum(format_answer(study).startswith("Yes") for study in studies) <= 1


def test_a_family_shares_its_weights_within_a_run_only(demo):
    weights = demo.weights.set_index(["system", "run"])
    for family in (list(CURVE), [name for name in TABLE_4 if name.startswith("dd")]):
        assert len(weights.loc[family].drop_duplicates()) == demo.settings.tuning_runs
    assert not weights.loc["rich"].equals(weights.loc["curve-10"])


def test_the_curves_weights_lie_midway_between_those_of_its_ends(demo):
    alone = Study(demo.settings.model_copy(update={"shared_weights": False})).plan
    ends = demo.runner.get([alone.plan_weights(name, 1) for name in ("curve-1", "curve-10")])
    ends = pd.DataFrame(ends, columns=demo.weights.columns[2:]).drop(columns="unknown_words")
    shared = demo.weights.set_index(["system", "run"]).loc["curve-5", 1][ends.columns]
    common = ends.columns.difference(PAIR_FEATURES)
    expected = ends.div(ends[common].abs().sum(axis=1), axis=0).mean()
    np.testing.assert_allclose(shared, expected / expected.abs().sum())


def test_without_shared_weights_each_system_is_tuned_alone(demo):
    plan = Study(demo.settings.model_copy(update={"shared_weights": False})).plan
    assert len({plan.plan_weights(name, 1).task.key for name in TABLE_4}) == len(TABLE_4)
    assert plan.plan_guide("hd-lex") is None


@pytest.mark.parametrize("system", ["curve-4", "curve-10"])
def test_the_shared_search_nearly_always_gives_the_separate_searchs_result(demo, system):
    separate = demo.runner.get(demo.plan.plan_translations(system, 1, share_search=False))
    expected = decode_tokens(separate, demo.corpus.words)
    assert np.mean(np.equal(demo.translations(system), expected)) > 0.97


def test_the_weakest_classifiers_and_the_controls_have_their_own_search(demo):
    alone = [name for name in demo.plan.names if demo.plan.plan_guide(name) is None]
    expected = ["curve-1", "curve-2", "curve-3", "curve-constant", "curve-oracle"]
    assert alone == ["baseline", *expected, "rich"]


def test_no_reference_guides_the_curves_search(demo):
    """The oracle reads the test set's alignment, so it must stay out of the shared search."""
    pending, visited = [demo.plan.outputs["curve-10", 1].task], set()
    while pending:
        task = pending.pop()
        pending += [need for need in task.needs if need.key not in visited]
        visited.add(task.key)
    assert demo.data.plan_labels("train", "hd").task.key in visited
    assert demo.data.plan_labels("test", "hd").task.key not in visited


def test_a_systems_result_does_not_depend_on_which_are_requested(demo):
    study = Study.load("demo", cache_dir=demo.settings.cache_dir, systems="rich, dd-lex")
    expected = demo.systems[demo.systems["system"].isin(["baseline", "dd-lex", "rich"])]
    pd.testing.assert_frame_equal(study.systems, expected.reset_index(drop=True))
    assert study.effects.empty
    assert "add `curve` to `systems`" in study.build_report().answer


def test_an_unknown_system_is_refused_with_the_nearest_name(cache_dir):
    with pytest.raises(InputError, match="Did you mean 'rich'"):
        Study.load("demo", cache_dir=cache_dir, systems=["ritch"]).check_inputs()


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.integers(1, 4))
def test_each_classifier_scores_an_equal_fraction_of_the_tuning_sentences(lengths, count):
    classifiers = [
        Ragged.from_lengths(np.full(sum(lengths), np.array((0, 1, index, 0), PAIR)), lengths)
        for index in range(count)
    ]
    for sentence, pairs in enumerate(interleave_pairs(classifiers).rows()):
        assert pairs["monotone"].tolist() == [sentence % count] * lengths[sentence]


@pytest.mark.parametrize("line_count", [3000, 5_000_000])
def test_the_curve_spans_ten_sentences_to_the_whole_corpus(line_count):
    fractions = [point.create_specs(line_count)[0].fraction for point in CURVE.values()]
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
