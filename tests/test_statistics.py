import itertools
import re
from functools import partial

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from simulations import create_result

from drm_core.reporting.rank_findings import describe_correlation, describe_ranks
from drm_core.statistics.agreement import compare_rank_correlations
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.correlation import compute_spearman
from drm_core.statistics.resampling import Scores, resample_means, resample_scores
from drm_core.statistics.significance import adjust_holm, compute_randomisation_p
from drm_core.statistics.threshold import Comparison

tables = st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=4, max_size=18)


def create_analysis(rows, groups=None, **options):
    """Each row is an intrinsic score, then the extrinsic score of each seed."""
    values = np.array(rows, float)
    groups = np.zeros(len(rows)) if groups is None else np.array(groups)
    x, y = Scores(values[:, :1]), Scores(values[:, 1:])
    return Analysis(np.arange(len(rows)), groups, {"x": x}, {"y": y}, **options)


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=10, max_size=18))
def test_rho_and_p_of_many_systems_are_scipys(rows):
    x, y = np.array(rows).T
    assume(np.ptp(x) and np.ptp(y))
    assert compute_spearman(x, y) == pytest.approx(tuple(stats.spearmanr(x, y)), abs=1e-9)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6)), min_size=3, max_size=6))
def test_p_of_few_systems_is_scipys_exact_one(rows):
    x, y = (stats.rankdata(column) - (len(rows) + 1) / 2 for column in np.array(rows).T)
    assume(np.ptp(x) and np.ptp(y))
    exact = stats.permutation_test(
        (y,), lambda ranks: abs(x @ ranks), permutation_type="pairings", alternative="greater"
    )
    assert compute_spearman(*np.array(rows).T)[1] == pytest.approx(exact.pvalue)


def test_the_exact_p_permutes_only_within_groups():
    x, groups = np.arange(6), np.arange(6) % 2
    assert compute_spearman(x, -x, groups, within_groups=True) == pytest.approx((-1, 2 / 36))


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_partial_rho_and_p_are_pingouins(seed):
    table = pd.DataFrame(np.random.default_rng(seed).random((18, 2)), columns=["x", "y"])
    groups = np.arange(18) % 2
    table["x"] += groups / 2
    expected = pingouin.partial_corr(table.assign(g=groups), "x", "y", "g", method="spearman")
    actual = create_analysis(table.to_numpy(), groups).partial_correlations
    np.testing.assert_allclose(actual[["rho", "p"]], expected[["r", "p_val"]])


def test_williams_test_keeps_its_level_and_finds_a_difference():
    rng = np.random.default_rng(0)

    def compute_rejection_rate(second):
        truth = [[1, 0.6, 0.6], [0.6, 1, second], [0.6, second, 1]]
        samples = rng.multivariate_normal([0, 0, 0], truth, (400, 18))
        tests = (compare_rank_correlations(pd.DataFrame(sample), 0, 1, 2) for sample in samples)
        return np.mean([test["p"][0] < 0.05 for test in tests])

    assert 0.03 < compute_rejection_rate(0.6) < 0.08
    assert compute_rejection_rate(0.0) > 0.7


def test_randomisation_p_is_scipys_exact_one():
    baseline, system = np.random.default_rng(1).normal([[0], [0.8]], size=(2, 10))
    actual = compute_randomisation_p(
        system.reshape(1, 1, -1, 1), baseline.reshape(1, -1, 1), lambda t: t[..., 0], 1
    )
    exact = stats.permutation_test((system - baseline,), np.sum, permutation_type="samples")
    assert actual[0] == pytest.approx(exact.pvalue, abs=0.015)


def test_randomisation_p_over_many_segments_is_that_of_explicit_swaps():
    rng = np.random.default_rng(2)
    baseline = rng.poisson([8, 20], (3000, 2))
    system = baseline + rng.poisson([1.05, 1], (3000, 2)) - rng.poisson(1, (3000, 2))

    def compute_ratio(totals):
        return totals[..., 0] / totals[..., 1]

    moved = rng.integers(2, size=(4000, 3000)).astype(float) @ (system - baseline)
    differences = compute_ratio(system.sum(0) - moved) - compute_ratio(baseline.sum(0) + moved)
    observed = compute_ratio(system.sum(0)) - compute_ratio(baseline.sum(0))
    expected = np.mean(abs(differences) >= abs(observed))
    actual = compute_randomisation_p(system[None, None], baseline[None], compute_ratio, 1)
    assert 0.02 < expected < 0.6
    assert actual[0] == pytest.approx(expected, abs=0.02)


@given(st.lists(st.floats(0, 1) | st.just(np.nan), max_size=8))
def test_holms_correction_is_pingouins(p_values):
    expected = pingouin.multicomp([0.01, *p_values], method="holm")[1]
    np.testing.assert_allclose(adjust_holm([0.01, *p_values]), expected)


def test_resampled_scores_do_not_depend_on_the_neighbouring_systems():
    rng = np.random.default_rng(0)
    statistics = np.tile(rng.integers(9, size=(2, 3000, 2), dtype=np.int16), (4, 1, 1, 1))
    statistics += rng.random(statistics.shape) < 0.05
    resample = partial(resample_scores, scorer=lambda totals: totals @ [1, 0.5], seed=1, count=200)
    together, alone = resample(statistics), Scores.join([resample(s[None]) for s in statistics])
    np.testing.assert_equal(tuple(together), tuple(alone))
    np.testing.assert_allclose(together.halves.sum(axis=1) - together.runs, 0)
    expected_spread = np.sqrt(3000) * (statistics @ [1, 0.5]).std(axis=2)
    np.testing.assert_allclose(together.resampled.std(axis=0), expected_spread, rtol=0.15)


@given(tables, st.booleans(), st.integers(1, 2))
def test_the_threshold_and_slope_are_those_of_the_enumerated_pairs(rows, relative, group_count):
    x, y = np.array(rows, float).T * [[1], [-1]]
    comparison = Comparison(np.arange(len(rows)) % group_count, relative)
    _, _, cl_imp, mt_imp = comparison.compute_gains(x, y)
    threshold = cl_imp[mt_imp <= 0].max(initial=0)
    assert comparison.find_threshold(x, y) == (threshold if cl_imp.max() > threshold else np.inf)
    slope = cl_imp @ mt_imp / (cl_imp @ cl_imp) if cl_imp.any() else np.nan
    assert comparison.fit_slope(x, y) == pytest.approx(slope, nan_ok=True, abs=1e-8)


@pytest.mark.parametrize("changed_count", [0, 1, 2])
@pytest.mark.parametrize("run_count", [1, 3])
def test_systems_that_tie_on_nearly_every_segment_get_all_tables(changed_count, run_count):
    """Their noise covariance is singular, and its contrasts are rounding error."""
    rng, scores = np.random.default_rng(0), {}
    for name, runs in ("x", 1), ("y", run_count):
        values = np.tile(rng.uniform(1, 90, (30, 1)), (18, runs, 1, 1))
        values[9:] += 3 * rng.random((30, 1))
        values[:changed_count, :, 0] += 1e-3 if name == "y" else 5
        scores[name] = resample_scores(values, lambda totals: totals[..., 0] / 30, 1, count=1000)
    analysis = Analysis(np.arange(18), np.arange(18) // 9, {"x": scores["x"]}, {"y": scores["y"]})
    assert analysis.collect_tables()["correlations"]["rho_low"].between(-1, 1).all()
    assert "nan" not in " ".join(describe_ranks(create_result(analysis)))


def test_a_significant_rho_is_not_printed_beside_the_interval_of_the_true_scores():
    x = np.arange(10.0, 22)
    analysis = create_analysis(np.column_stack([x, x + 40, x - 9]))
    text = describe_correlation(create_result(analysis), "x")
    assert re.search(r"ρ is 1.00 \(p < 0.001\)\. This may be noise.*anywhere from -", text)


def test_scores_that_are_only_noise_leave_the_sign_of_the_true_rho_open():
    x, y = np.random.default_rng(0).normal(size=(2, 12, 3))
    x, y = (Scores(values - 0.99 * values.mean(axis=1, keepdims=True)) for values in (x, y))
    for seed in range(4):
        analysis = Analysis(np.arange(12), np.zeros(12), {"x": x}, {"y": y}, seed=seed)
        assert abs(analysis.correlations["true_rho"][0]) < 0.12


def test_a_studys_runs_are_resampled_as_blocks_and_a_tables_within_each_system():
    runs = np.array([[0.0, 3, 9], [1, 4, 10]])
    means = resample_means(Scores(runs, np.tile(runs, (1000, 1, 1))), seed=1)
    assert means.std() > 1
    np.testing.assert_allclose(means[:, 1] - means[:, 0], 1)
    means = resample_means(Scores(np.array([[0, 2, np.nan], [5, np.nan, np.nan]])), seed=1)
    assert (set(means[:, 0]), set(means[:, 1])) == ({0, 1, 2}, {5})


@given(tables, st.booleans())
def test_improvements_are_algorithm_1_as_printed(rows, lower_is_better):
    expected = []
    for i, j in itertools.combinations(range(len(rows)), 2):
        a, b = (i, j) if rows[i][0] > rows[j][0] else (j, i)
        cl_imp, mt_imp = ((rows[a][k] - rows[b][k]) / rows[a][k] * 100 for k in (0, 1))
        expected.append([a, b, cl_imp, -mt_imp if lower_is_better else mt_imp])
    actual = create_analysis(rows, lower_is_better={"y"} if lower_is_better else set()).improvements
    np.testing.assert_allclose(actual[["system_a", "system_b", "cl_imp", "mt_imp"]], expected)


def test_the_thresholds_p_counts_permutations_within_groups():
    rows = [(1, 1), (2, 2), (3, 3), (4, 4)]
    assert create_analysis(rows).thresholds["p"][0] == pytest.approx(1 / 24, abs=0.015)
    assert create_analysis(rows, list("aabb")).thresholds["p"][0] == pytest.approx(1 / 4, abs=0.03)


def test_a_resample_without_a_threshold_counts_as_infinite():
    actual = create_analysis([(1, 1, 1), (2, 2, 2), (3, 0.5, 6)]).thresholds.iloc[0]
    assert (actual["threshold"], actual["low"], actual["high"]) == (0, 0, np.inf)
    assert actual["none_percent"] == pytest.approx(25, abs=4)


def test_the_slope_and_its_interval_recover_a_linear_relation():
    x = np.arange(10.0, 22)
    runs = 5 + 0.3 * x[:, None] + np.random.default_rng(0).normal(0, 0.2, (12, 8))
    analysis = create_analysis(np.column_stack([x, runs]), absolute=True)
    actual = analysis.slopes.iloc[0]
    assert actual["slope"] == pytest.approx(np.polyfit(x, runs.mean(axis=1), 1)[0])
    assert actual["low"] < 0.3 < actual["high"]
    standard_error = 0.2 / np.sqrt(8 * len(x) * x.var())
    assert actual["high"] - actual["low"] == pytest.approx(2 * 1.96 * standard_error, rel=0.3)


def test_the_chance_of_improving_rises_with_the_gain_if_the_scores_agree():
    rng = np.random.default_rng(0)
    x = np.arange(10.0, 22)
    rows = np.column_stack([x, x[:, None] + rng.normal(0, 3, (12, 3))])
    without_seeds = create_analysis(rows[:, :2]).compute_improvement_curve("x", "y")
    assert without_seeds["low"][9] < without_seeds["probability"][9] < without_seeds["high"][9]
    curve = create_analysis(rows).compute_improvement_curve("x", "y")
    assert curve["probability"].is_monotonic_increasing
    assert (curve["probability"].iloc[0], curve["probability"].iloc[-1]) == (
        0.5,
        pytest.approx(1, abs=0.02),
    )
    assert curve["probability"].between(curve["low"], curve["high"]).all()


@pytest.mark.parametrize(
    ("rows", "value", "wording"),
    [
        ([(1, 1), (2, 2), (4, 3)], 0, "one run.*No significant.*No reliable threshold.*every gain"),
        ([(n, n) for n in range(1, 7)], 0, "went with higher y.*is below the smallest gain"),
        ([(n, 9 - n) for n in range(1, 7)], np.nan, "went with lower y.*no threshold"),
        ([(1, 3), (2, 4), (4, 3)], np.nan, "No significant relation.*no threshold"),
        ([(1, 5, 5), (2, 5, 5), (4, 5, 5)], np.nan, "all score the same.*no rank correlation"),
        ([(1, 0), (2, 0), (4, 1)], 1, "gain in x was above 1, "),
        (
            [(3, 2), (4, 1), (8, 5)],
            25,
            r"above 25.00 % \(relative\), as it was in 2 of the 3 pairs",
        ),
        ([(1, 1, 1.1), (2, 2, 2.1), (4, 3, 3.2)], 0, "^y is measured well enough"),
        ([(1, 1, 4), (2, 2, 5), (4, 5, 8)], 0, r"^This experiment cannot rank.*about \d+ runs"),
    ],
)
def test_thresholds_and_the_wording_of_findings(rows, value, wording):
    analysis = create_analysis(rows)
    assert analysis.thresholds["threshold"][0] == pytest.approx(value, nan_ok=True)
    text = " ".join(describe_ranks(create_result(analysis)))
    assert re.search(wording, text)
    assert "nan" not in text
