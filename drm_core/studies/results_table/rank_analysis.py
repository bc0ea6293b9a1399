"""Rank correlations and thresholds, where a metric's direction may be unknown."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import pandas as pd

from drm_core.reporting.wording import describe_missing_directions
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.samples import Sample, select_sample
from drm_core.statistics.threshold import Comparison
from drm_core.studies.results_table.directions import Directions
from drm_core.studies.results_table.options import TableOptions
from drm_core.studies.results_table.outputs import MAX_SYSTEMS, SEED, SystemScores
from drm_core.studies.results_table.rows import MIN_SYSTEMS
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError


@dataclass
class RankAnalysis(Analysis):
    """Correlations cover every metric. Gains and thresholds need a direction."""

    unknown_direction: frozenset[str] = frozenset()

    def _prepare_comparison(self, x: str, y: str) -> tuple[Sample, Comparison, Array]:
        if names := [name for name in (x, y) if name in self.unknown_direction]:
            raise InputError(describe_missing_directions(names))
        return super()._prepare_comparison(x, y)

    @cached_property
    def directed(self) -> Analysis | None:
        """The analysis of the metrics whose direction is known; None if they form no pair."""
        if not self.unknown_direction:
            return self
        intrinsic, extrinsic = (
            {name: scores for name, scores in side.items() if name not in self.unknown_direction}
            for side in (self.intrinsic, self.extrinsic)
        )
        if not (intrinsic and extrinsic):
            return None
        return replace(
            self, intrinsic=intrinsic, extrinsic=extrinsic, unknown_direction=frozenset()
        )

    def collect_tables(self) -> dict[str, pd.DataFrame]:
        if not self.unknown_direction:
            return super().collect_tables()
        names = ["correlations", "noise_ceilings"]
        if self.has_groups:
            names += ["partial_correlations", "group_correlations"]
        tables = self.directed.collect_tables() if self.directed else {}
        return tables | {name: getattr(self, name) for name in names}


def create_rank_analysis(
    systems: SystemScores, options: TableOptions, directions: Directions
) -> RankAnalysis | None:
    """Return None if a pair of metrics has too few systems to compare, or too many."""
    intrinsic, extrinsic = options.split_metrics(systems.scores)
    for pair in product(intrinsic.values(), extrinsic.values()):
        codes = select_sample(list(pair), systems.groups).groups
        if not MIN_SYSTEMS <= len(codes) <= MAX_SYSTEMS or codes.max() == len(codes) - 1:
            return None
    return RankAnalysis(
        systems.names,
        systems.groups,
        intrinsic,
        extrinsic,
        directions.lower_is_better,
        options.absolute,
        pairs_within_groups=True,
        seed=SEED,
        unknown_direction=directions.unknown,
    )
