"""The slope, its power and its sentences, against SciPy and brute force."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from simulations import Curve, create_result, resample_averages
from sklearn.linear_model import LogisticRegression

from drm_core.experiment.metrics import MetricSpec
from drm_core.reporting.effect_answer import build_answer
from drm_core.reporting.effect_figures import plot_effect
from drm_core.reporting.effect_findings import describe_effects
from drm_core.reporting.formats import format_estimate
from drm_core.reporting.power_figures import plot_power
from drm_core.statistics.contrasts import Estimate, estimate_difference
from drm_core.statistics.effects import Effects, estimate_residuals
from drm_core.statistics.lines import fit_least_squares
from drm_core.statistics.power import compute_power_table
from drm_core.statistics.resampling import Scores
from drm_core.statistics.samples import select_pairs, select_sample
from drm_core.statistics.win_rates import compute_win_table

seeds = st.integers(0, 999)


def compute_williams_p(first, second, between, size):
    """Steiger's (1980) equation 7, for two correlations with one variable."""
    determinant = 1 - first**2 - second**2 - between**2 + 2 * first * second * between
    variance = 2 * determinant * (size - 1) / (size - 3)
    variance += (first + second) ** 2 / 4 * (1 - between) ** 3
    t = (first - second) * np.sqrt((size - 1) * (1 + between) / variance)
    return 2 * stats.t.sf(abs(t), size - 3)


def create_effects(x, y, **options):
    x, y = (Scores(np.reshape(values, (len(values), -1))) for values in (x, y))
    return Effects(np.arange(len(x.runs)), {"x": x}, {"y": y}, **options)


def create_study(curve, size=4000):
    x, y = curve.draw_segments(np.random.default_rng(0), size)
    scores = (
        {"accuracy": resample_averages(x, count=200)},
        {"bleu": resample_averages(y, count=200)},
    )
    return Effects(np.array(list("abcdefghij")), *scores)


def describe_study(effects, best_score=100):
    result = create_result(effects, accuracy=MetricSpec(best_score=best_score, in_points=True))
    return " ".join([build_answer(result).text, *describe_effects(result)])


@settings(max_examples=20)
@given(seeds, st.integers(3, 12))
def test_with_one_score_for_each_system_the_line_is_scipys(seed, count):
    x, y = np.random.default_rng(seed).normal(size=(2, count))
    effects, expected = create_effects(x, y), stats.linregress(x, y)
    line, guarded = fit_least_squares(effects.select_sample("x", "y")), effects.fit_line("x", "y")
    assert guarded.slope.low <= line.slope.low < line.slope.high <= guarded.slope.high
    assert guarded.distant_indices or guarded.slope == line.slope
    margin = stats.t.ppf(0.975, count - 2) * expected.stderr
    bounds = expected.slope - margin, expected.slope + margin
    assert line.slope == pytest.approx((expected.slope, *bounds, expected.pvalue))
    assert line.r_squared == pytest.approx(expected.rvalue**2)


@settings(max_examples=10)
@given(seeds, st.booleans())
def test_the_interval_over_checkpoints_is_the_jackknife_of_whole_runs(seed, has_steps):
    rng, runs = np.random.default_rng(seed), np.repeat(np.arange(7), [2, 5, 3, 4, 6, 1, 3])
    (x, y), groups = rng.normal(size=(2, len(runs))), runs % 2
    steps = np.arange(len(runs)) - np.searchsorted(runs, runs) if has_steps else None
    strata = groups + 2 * steps if has_steps else groups

    def fit_slope(mask):
        return np.linalg.lstsq(np.column_stack([x, np.eye(12)[strata]])[mask], y[mask])[0][0]

    error = np.sqrt(6 * np.var([fit_slope(runs != run) for run in range(7)]))
    effects = create_effects(x, y, groups=groups, clusters=[runs], steps=steps)
    slope = fit_least_squares(effects.select_sample("x", "y")).slope
    assert slope.value == pytest.approx(fit_slope(runs >= 0))
    assert slope.high - slope.value == pytest.approx(stats.t.ppf(0.975, 6) * error)


@settings(max_examples=10)
@given(seeds)
def test_with_one_score_for_each_system_predictors_are_compared_by_williams_test(seed):
    y, a, b = np.random.default_rng(seed).normal(size=(3, 15)).cumsum(axis=0)
    intrinsic = {"a": Scores(a[:, None]), "b": Scores(-b[:, None])}
    r = np.corrcoef([y, a, b])
    signs = np.sign(r[0, 1] * r[0, 2])
    expected = compute_williams_p(abs(r[0, 1]), abs(r[0, 2]), signs * r[1, 2], 15)
    table = Effects(np.arange(15), intrinsic, {"y": Scores(y[:, None])}).predictors
    assert table["p"][1] == pytest.approx(expected)
    assert table["intrinsic"][0] == "ab"[int(abs(r[0, 2]) > abs(r[0, 1]))]


def test_the_lack_of_fit_test_is_the_classical_one_and_finds_a_curve_in_a_study():
    x = np.arange(8.0)
    y = x[:, None] + np.random.default_rng(0).normal(size=(8, 3))
    residuals = y.mean(axis=1) - np.polyval(np.polyfit(x, y.mean(axis=1), 1), x)
    expected = stats.f.sf(3 * (residuals @ residuals) / 6 / y.var(axis=1, ddof=1).mean(), 6, 16)
    assert create_effects(x, y).fit_line("x", "y").lack_of_fit_p == pytest.approx(expected)
    assert "consistent with noise" in describe_study(create_study(Curve()))
    assert "depart from it" in describe_study(create_study(Curve(scatter=0.1)))


def test_a_difference_is_the_paired_t_test_over_segments_or_over_runs():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 9, 300) + rng.normal([[[0.2]], [[0]]], 1, (2, 1, 300))
    actual = estimate_difference(resample_averages(values, count=4000), 0, 1)
    expected = stats.ttest_rel(*values[:, 0])
    assert actual[1:3] == pytest.approx(expected.confidence_interval(), abs=0.006)
    runs = rng.normal(size=(2, 3))
    blocks = estimate_difference(resample_averages(np.tile(runs[..., None], 50)), 0, 1)
    assert blocks.p == pytest.approx(stats.ttest_rel(*runs).pvalue)
    assert estimate_difference(Scores(runs), 0, 1).p == pytest.approx(stats.ttest_ind(*runs).pvalue)


def test_a_residual_shows_only_the_system_that_is_off_the_line():
    x, y = Curve().draw_segments(np.random.default_rng(0), 4000)
    y[9] += 0.5
    residuals = estimate_residuals(resample_averages(x), resample_averages(y), np.arange(8))
    assert not residuals[8].is_significant
    assert 0 < residuals[9].low < 0.5 < residuals[9].high


@settings(max_examples=10)
@given(seeds)
def test_with_one_score_for_each_system_the_prediction_interval_is_the_classical_one(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 8))
    fit = stats.linregress(x[:7], y[:7])
    squares = 7 * x[:7].var()
    error = fit.stderr * np.sqrt(squares * (1 + 1 / 7) + (x[7] - x[:7].mean()) ** 2)
    residual = estimate_residuals(Scores(x[:, None]), Scores(y[:, None]), np.arange(7))[7]
    assert residual.value == pytest.approx(y[7] - fit.intercept - fit.slope * x[7])
    assert residual.high - residual.value == pytest.approx(stats.t.ppf(0.975, 5) * error)


def test_the_gain_that_three_seeds_detect_has_80_percent_power_in_students_test():
    rng, x = np.random.default_rng(0), np.arange(200.0)
    noise = rng.normal(size=(200, 5))
    noise -= noise.mean(axis=1, keepdims=True)
    row = compute_power_table(create_effects(x, 0.5 * x[:, None] + noise)).iloc[0]
    samples = rng.normal([[[0.5 * row["min_gain"]]], [[0]]], size=(2, row["run_count"], 4000))
    assert np.mean(stats.ttest_ind(*samples).pvalue < 0.05) == pytest.approx(0.8, abs=0.04)
    assert row["min_gain_low"] < 0.97 * row["min_gain"] < 0.94 * row["min_gain_high"]


@given(st.lists(st.integers(0, 2), min_size=4, max_size=9))
def test_the_selected_pairs_are_all_pairs_within_groups(groups):
    sample = select_sample([Scores(np.ones((len(groups), 1)))], np.array(groups))
    pairs = itertools.combinations(range(len(groups)), 2)
    expected = [(i, j) for i, j in pairs if groups[i] == groups[j]]
    assert sorted(map(tuple, select_pairs(sample, 99).T)) == expected


def test_win_rates_are_scikit_learns_logistic_fit_in_the_metrics_direction():
    x, noise = np.random.default_rng(0).normal(size=(2, 40))
    table = compute_win_table(create_effects(-x, x + noise, lower_is_better={"x"}))
    gains, changes = (np.subtract.outer(v, v)[np.triu_indices(40, 1)] for v in (x, x + noise))
    model = LogisticRegression(alpha=0, fit_intercept=False, tol=1e-8).fit(
        gains[:, None], changes > 0
    )
    rates = model.predict_proba(table[["gain"]].to_numpy())[:, 1]
    np.testing.assert_allclose(rates, [0.8, 0.9, 0.95], rtol=1e-4)
    assert table["gain"].between(table["gain_low"], table["gain_high"]).all()
    assert compute_win_table(create_effects(x, x))["gain"].tolist() == [0, 0, 0]
    assert compute_win_table(create_effects(x, -x))["gain"].isna().all()


@pytest.mark.parametrize(
    ("curve", "size", "pattern"),
    [
        (Curve(), 4000, r"Yes, a little\. Each point of accuracy adds about 0\.0\d+ BLEU \(95 %"),
        (Curve(slope=0.5), 4000, r"Yes\. .*1,000 test sentences.* 1\.8 points"),
        (Curve(slope=-0.2), 4000, r"No, the opposite\. Each point of accuracy lowers BLEU by"),
        (Curve(slope=0, run_spread=0), 9000, r"Hardly, if at all\. .*cannot be told from zero\."),
        (
            Curve(span=0),
            500,
            r"This experiment cannot tell\. .*It would take about [\d,]+ test sen",
        ),
    ],
)
def test_the_answer_claims_what_the_interval_supports(curve, size, pattern):
    text = describe_study(create_study(curve, size))
    assert re.match(pattern, text), text
    assert not re.search(r"\b(nan|inf)\b", text)


def test_a_gain_beyond_a_perfect_score_is_called_so():
    effects = create_study(Curve())
    assert "out of reach" not in describe_study(effects, 200)
    assert "out of reach" in describe_study(effects, 91)


@pytest.mark.parametrize("constant", ["accuracy", "bleu"])
def test_identical_systems_give_tables_sentences_and_figures(constant):
    effects = create_study(Curve(), 200)
    metrics = effects.intrinsic if constant == "accuracy" else effects.extrinsic
    metrics[constant] = metrics[constant].select_systems([0] * 10)
    power = compute_power_table(effects)
    assert not effects.table["p"][0] < 0.05
    assert power["min_gain"].isna().all()
    assert re.search("have the same accuracy|does not follow", describe_study(effects))
    assert "Hardly" not in describe_study(effects)
    assert plot_effect(create_result(effects), labels={}).render("png")
    assert plot_power(create_result(effects)).render("png")


def test_controls_are_drawn_but_do_not_move_the_line():
    effects = create_study(Curve(), 200)
    result = create_result(effects).select(list("cdefghij"), list("ab"))
    result.scores["accuracy"].runs[-2:] = [[np.nan], [100]]
    chart = plot_effect(result, labels={})
    expected = stats.linregress(*(result.scores[name].means[:-2] for name in result.primary))
    x, y = chart.figure.axes[0].lines[0].get_data()
    assert np.polyfit(x, y, 1)[0] == pytest.approx(expected.slope)
    assert max(x) < 100 < chart.figure.axes[0].get_xlim()[1]


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((0.0561, 0.0432, 0.0684), "0.056 (95 % interval 0.043 to 0.068)"),
        ((0.5, 0.0004, 1.0), "0.5 (95 % interval 0.0004 to 1.0)"),
        ((1234.5, 1000, 1500), "1,234 (95 % interval 1,000 to 1,500)"),
        ((0.5, np.nan, np.nan), "0.50"),
    ],
)
def test_decimals_suit_the_interval(numbers, expected):
    assert format_estimate(Estimate(*numbers)) == expected
