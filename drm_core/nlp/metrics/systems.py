"""Systems' scores and significance, from their segment statistics."""

from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.scoring import SegmentStatistics, expand_statistics
from drm_core.statistics.resampling import Scores, resample_scores
from drm_core.statistics.significance import compute_randomisation_p
from drm_core.utils.arrays import Array


def compute_system_scores(
    shards: list[SegmentStatistics], metric: str, run_count: int, seed: int
) -> Scores:
    """The outputs in `shards` are each system's runs in turn."""
    statistics = expand_statistics(shards, metric, run_count)
    return resample_scores(statistics, METRICS[metric].score, seed)


def compute_p_values(
    shards: list[SegmentStatistics],
    baseline_shards: list[SegmentStatistics],
    metric: str,
    run_count: int,
    seed: int,
    baseline_index: int = 0,
) -> Array:
    """Test each system of `shards` against system `baseline_index` of `baseline_shards`."""
    systems = expand_statistics(shards, metric, run_count)
    baseline = expand_statistics(baseline_shards, metric, run_count, [baseline_index])[0]
    return compute_randomisation_p(systems, baseline, METRICS[metric].score, seed)
