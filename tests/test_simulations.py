"""A few trials of each simulation. The bounds allow for their sampling error."""

import numpy as np
import pandas as pd
import pytest
import simulations
from scipy.optimize import brentq
from simulations import CURVES, GROUPS, LAYOUTS, NULL_CURVES, simulate_paper, summarise_trials

from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.power import compute_power_table


@pytest.mark.parametrize("name", ["shared weights", "slope varies between runs", "one run"])
def test_a_studys_slope_has_an_interval_that_covers(name):
    slopes = [CURVES[name].simulate(seed).fit_line("x", "y").slope for seed in range(100)]
    summary = summarise_trials(slopes, simulations.SLOPE)
    assert summary["coverage"] >= 0.89
    assert summary["width_ratio"] < 1.6


@pytest.mark.parametrize("name", NULL_CURVES)
def test_a_study_without_an_effect_seldom_finds_one(name):
    slopes = [NULL_CURVES[name].simulate(seed, 500).fit_line("x", "y").slope for seed in range(80)]
    assert summarise_trials(slopes, 0)["significant"] <= 0.08


def test_the_smallest_detectable_gain_has_80_percent_power():
    curve = CURVES["shared weights"]._replace(run_spread=0)
    power = compute_power_table(curve.simulate(0, 20_000), test_sizes=[1000, 3000])
    for size, gain in zip(power["test_size"], power["min_gain"], strict=True):
        assert simulations.measure_power(curve, gain, size, 400) == pytest.approx(0.8, abs=0.08)


def test_the_smallest_detectable_gains_interval_allows_for_uncertain_scatter():
    curve = CURVES["shared weights"]._replace(slope=0.3, run_spread=0, scatter=0.15)
    rows = pd.concat(
        compute_power_table(curve.simulate(seed), test_sizes=[10_000]) for seed in range(40)
    )

    def compute_error(gain):
        """The classifiers differ on (2 + gain) % of the sentences, by 30 ± 9 each time."""
        return np.sqrt((2 + gain) / 100 * (30**2 + 80) / 10_000)

    # The scatter of a difference is sqrt(2) * 0.15.
    truth = brentq(
        lambda g: 0.3 * g - 1.96 * compute_error(g) - 0.8416 * np.hypot(compute_error(g), 0.212),
        0.1,
        9,
    )
    assert ((rows["min_gain_low"] <= truth) & (truth <= rows["min_gain_high"])).mean() >= 0.88


@pytest.mark.parametrize(
    "name",
    [
        "seeds, systems off the line",
        "seeds that affect all systems",
        "seeds, noisy intrinsic score",
        "checkpoints, systems off the line",
        "segments and seeds",
    ],
)
def test_a_tables_slope_has_an_interval_that_covers(name):
    slopes, nulls = np.hstack([LAYOUTS[name].simulate(seed, 25) for seed in range(3)])
    summary = summarise_trials(slopes, 1)
    assert summary["coverage"] >= 0.88
    assert summary["width_ratio"] < 1.7
    assert summarise_trials(nulls, 0)["significant"] <= 0.11


@pytest.mark.parametrize(("rho", "max_width"), [(0, 0.7), (0.9, 0.45)])
def test_the_interval_covers_the_true_rho_of_these_systems(rho, max_width):
    coverage, width = simulations.measure_rho_coverage(rho, 10)
    assert coverage >= 0.9
    assert width < max_width


def test_without_an_effect_few_thresholds_are_significant_and_the_studies_cannot_rank():
    exists, significant, ranks = simulations.measure_null_thresholds(30)
    assert exists > 0.5
    assert significant <= 0.1
    assert ranks == 0


def test_with_a_strong_effect_the_studies_rank_and_the_ceiling_is_right():
    studies = [simulate_paper(seed, 0.9, effect=4)[0] for seed in range(5)]
    assert all(study.estimate_reliability("y").can_rank for study in studies)
    assert all(study.thresholds["p"][0] < 0.05 for study in studies)
    trials = [simulate_paper(seed, 0.9, effect=1.5) for seed in range(25)]
    ceilings = [study.estimate_reliability("y").ceiling for study, _ in trials]
    attained = [np.corrcoef(truth[1], study.points["y"])[0, 1] for study, truth in trials]
    assert np.mean(ceilings) == pytest.approx(np.mean(attained), abs=0.07)


def test_the_remedy_for_a_weak_study_usually_works():
    can_rank = []
    for seed in range(10):
        reliability = simulate_paper(seed, 0.9, effect=0.9)[0].estimate_reliability("y")
        if not reliability.can_rank:
            run_factor, sentence_factor = reliability.compute_size_factors()
            larger, _ = simulate_paper(seed, 0.9, 0.9, 0, 100 * sentence_factor, 3 * run_factor)
            can_rank.append(larger.estimate_reliability("y").can_rank)
    assert len(can_rank) >= 4
    assert np.mean(can_rank) >= 0.5


def test_rhos_interval_covers_when_the_demos_test_set_is_the_population(demo):
    """Real systems agree on most sentences, so their noise is sparse and highly correlated."""
    segments, size = (
        simulations.StudySegments.from_study(demo, TABLE_4),
        demo.corpus.test.source.size,
    )
    population, *samples = (
        Analysis(np.arange(18), GROUPS, *segments.resample(sentences, count=300))
        for sentences in [
            np.arange(size),
            *np.random.default_rng(0).integers(size, size=(10, size)),
        ]
    )
    for name in ("correlations", "partial_correlations"):
        truth = getattr(population, name)["rho"][0]
        rows = pd.concat(getattr(sample, name) for sample in samples)
        assert ((rows["rho_low"] <= truth) & (truth <= rows["rho_high"])).mean() >= 0.8
