"""The answer's verdict, scale and shape, on tables and studies whose truth is known."""

import re

import answer_simulations as simulations
import numpy as np
import pytest
from answer_simulations import CASES, create_checkpoints, create_table
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from simulations import create_result

from drm_core import ResultsTable
from drm_core.experiment.metrics import MetricSpec
from drm_core.reporting.effect_answer import build_answer
from drm_core.reporting.effect_figures import plot_effect
from drm_core.reporting.effect_findings import describe_effects, describe_secondary_slopes
from drm_core.reporting.formats import format_factor
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import Scores
from drm_core.utils.errors import InputError


def answer_question(effects, is_controlled=False, **specs):
    return build_answer(create_result(effects, is_controlled, **specs))


@pytest.mark.parametrize(
    ("name", "columns", "options", "verdict", "pattern"),
    [
        ("saturating", ("accuracy", "bleu"), {}, "negligible", "0.30 .*no further gain above 78"),
        (
            "vocabulary-size",
            ("vocab_size", "correct"),
            {"segment": "item", "higher_is_better": ["vocab_size", "correct"]},
            "yes",
            "each doubling.*levels off above 2,500",
        ),
        ("perplexity-outlier", ("ppl", "bleu"), {"step": "step"}, "yes", r"each halving.* 5\.9 "),
        (
            "training-trend",
            ("accuracy", "bleu"),
            {"step": "step"},
            "undecided",
            r"at equal step.*cannot be told from zero.*trend over training.* 0\.48 ",
        ),
        ("leverage", ("accuracy", "bleu"), {}, "undecided", "Without s0.*only with that one"),
    ],
)
def test_sample_tables_get_their_true_answer(shared, name, columns, options, verdict, pattern):
    path = shared / f"inputs/faults-2/table-{name}/results.csv"
    answer = build_answer(ResultsTable(path, *columns, **options).result)
    assert answer.verdict == verdict
    assert re.search(pattern, answer.text), answer.text


@pytest.mark.parametrize("name", ["distant system", "saturating", "training trend", "top slope"])
def test_answers_are_seldom_false_and_their_intervals_cover(name):
    """The bounds allow for the sampling error of so few trials."""
    assert simulations.measure_false_findings(CASES[name], 25) <= 0.16
    assert simulations.measure_answers(CASES[name], 15)["coverage"] >= 0.8


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(6, 13), st.booleans())
def test_the_top_slope_is_scipys_on_the_better_half(seed, count, is_lower_better):
    x, y = np.random.default_rng(seed).normal(size=(2, count))
    top = np.argsort(x if is_lower_better else -x)[: (count + 1) // 2]
    effects = create_table(x, y, lower_is_better={"x"} if is_lower_better else set())
    assert effects.table["top_slope"][0] == pytest.approx(stats.linregress(x[top], y[top]).slope)


def draw_irregular_table(seed):
    """Return a small table with ties, missing scores and, depending on `seed`, groups and steps."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(3, 12), rng.choice([1, 1, 2, 4])
    x = rng.lognormal(2, rng.choice([0.1, 2]), shape).round() + 1
    y = (np.minimum(x, np.median(x)) + rng.normal(0, rng.choice([0, 0.3, 9]), shape)).round()
    y[3:][rng.random(shape)[3:] < 0.15] = np.nan
    groups = np.repeat(np.arange(shape[0]) // 3, shape[1]) if rng.random() < 0.3 else None
    return (
        create_checkpoints(x, y, groups=groups)
        if shape[1] > 1
        else create_table(x, y, groups=groups)
    )


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_an_irregular_table_gets_sentences_without_undefined_numbers(seed):
    effects = draw_irregular_table(seed)
    findings = describe_effects(create_result(effects, False))
    text = " ".join([answer_question(effects).text, *findings])
    assert not re.search(r"\b(nan|inf)\b", text), text
    assert effects.table["scale"][0] in ("linear", "log")


def test_a_studys_answer_is_its_top_slope_and_its_figure_has_two_lines():
    effects = simulations.draw_study(np.random.default_rng(0), 0.13)
    row, answer = effects.table.iloc[0], answer_question(effects, True)
    assert row["slope"] < row["top_slope_low"] < 0.13 < row["top_slope_high"]
    assert answer.verdict == "yes"
    assert re.search(
        r"Among the 7 best classifiers, .* raises y by about 0\.1.*steeper", answer.text
    )
    assert "association" not in answer.text
    lower, top = plot_effect(create_result(effects), labels={}).figure.axes[0].lines
    assert np.polyfit(*top.get_data(), 1)[0] == pytest.approx(row["top_slope"])
    assert np.polyfit(*lower.get_data(), 1)[0] == pytest.approx(0.02, abs=0.02)


@pytest.mark.parametrize("x", [np.geomspace(2, 256, 8), np.linspace(10, 80, 8)])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_clear_data_choose_their_scale_however_they_are_spaced(x, scale):
    y = (np.log2(x) if scale == "log" else x) + np.random.default_rng(0).normal(0, 0.02, 8)
    row = create_table(x, y).table.iloc[0]
    assert (row["scale"], row["slope"]) == (scale, pytest.approx(1, abs=0.03))
    other = "log" if scale == "linear" else "linear"
    assert create_table(x, y, scales={"x": other}).table["scale"][0] == other


def test_a_log_scale_refuses_a_score_of_zero():
    x = np.array([0, 1, 10, 100, 1000.0])
    assert not create_table(x, x).is_logarithmic("x")
    with pytest.raises(InputError, match=r"'x' has 0\. Use --scale linear"):
        create_table(x, x, scales={"x": "log"})


def test_a_plateau_is_found_where_lower_is_better():
    x = np.linspace(3, 1.9, 12)
    y = np.random.default_rng(0).normal(-10 * np.maximum(x, 2.4)[:, None], 0.1, (12, 3))
    answer = answer_question(create_table(x, y, lower_is_better={"x"}))
    assert answer.verdict == "negligible"
    assert "no further gain below 2.4:" in answer.text


@pytest.mark.parametrize("run_count", [1, 4])
def test_runs_that_do_not_differ_at_any_step_show_only_a_trend(run_count):
    x = np.tile(np.arange(70.0, 78), (run_count, 1))
    effects = create_checkpoints(x, np.random.default_rng(0).normal(x, 0.1))
    answer = answer_question(effects)
    assert (answer.verdict, effects.table["at_equal_step"][0]) == ("undecided", False)
    assert re.search("Over training, each rise.*only a trend", answer.text)


def test_two_runs_give_no_interval_at_equal_step():
    x = np.arange(70.0, 78) + np.random.default_rng(0).normal(size=(2, 8))
    answer = answer_question(create_checkpoints(x, 2 * x))
    assert answer.verdict == "undecided"
    assert "too few independent runs" in answer.text


def test_an_unknown_direction_states_the_relation_in_its_units_without_a_verdict():
    effects = simulations.draw_linear(np.random.default_rng(0), 0.2)
    effects.unknown_direction = frozenset("x")
    x, y = MetricSpec(None, unit="MB", label="Size"), MetricSpec(unit="ms")
    verdict, text = answer_question(effects, x=x, y=y)
    assert verdict == "undecided"
    assert re.match(r"Each rise of 1 MB in Size goes with a rise of about 0\.\d+ ms", text)
    assert re.search("association.*--lower-is-better", text)


@pytest.mark.parametrize(("noise", "verdict"), [(0.02, "negligible"), (1, "undecided")])
@pytest.mark.parametrize("name", ["bleu", "BLEU"])
def test_only_a_narrow_interval_is_negligible_in_any_letter_case(name, noise, verdict):
    x, y = np.linspace(70, 90, 10), np.random.default_rng(0).normal(25, noise, (10, 3))
    effects = Effects(np.arange(10), {"x": Scores(x[:, None])}, {name: Scores(y)})
    assert answer_question(effects).verdict == verdict


def test_the_size_that_an_undecided_answer_names_has_the_stated_power():
    rng, x = np.random.default_rng(0), np.linspace(70, 90, 10)
    noise = rng.normal(size=(10, 3))
    noise -= stats.linregress(x, noise.mean(axis=1)).slope * x[:, None]
    text = answer_question(create_table(x, 0.03 * x[:, None] + noise)).text
    run_count = int(
        re.search(r"about (\d+) runs of each system to tell a change of 0.030", text)[1]
    )
    error = 1 / np.sqrt(run_count * 10 * x.var())
    assert 0.7 < stats.norm.cdf(0.03 / error - 1.96) < 0.99


def test_a_secondary_slope_must_pass_the_correction_for_their_number():
    x = np.linspace(-1, 1, 12)
    noise = np.resize([1.0, -1, -1, 1], 12)
    extrinsic = {"main": 5 * x + noise, "weak": 1.2 * x + noise, "strong": 4 * x + noise}
    extrinsic |= dict.fromkeys("abc", noise)
    scores = ({name: Scores(v[:, None]) for name, v in m.items()} for m in ({"x": x}, extrinsic))
    effects = Effects(np.arange(12), *scores)
    weak = effects.table.iloc[1]
    assert weak["p"] < 0.05 < weak["p_holm"]
    (text,) = describe_secondary_slopes(create_result(effects))
    assert re.search(r"changes weak by [^,]*, but with 6 slopes tested.* raises strong by", text)


@pytest.mark.parametrize(("factor", "expected"), [(1.004, "1.004"), (1.4, "1.40"), (12, "12")])
def test_a_gain_on_a_log_scale_is_a_factor(factor, expected):
    assert format_factor(np.log2(factor)).startswith(f"a factor of {expected}")
