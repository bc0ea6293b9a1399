"""The scores that an experiment gave, and the statistics that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import pandas as pd

from drm_core.experiment.metrics import MetricSpec, get_label
from drm_core.statistics.analysis import Analysis, describe_missing_directions
from drm_core.statistics.baseline import compare_with_baselines, find_baselines
from drm_core.statistics.contrasts import Estimate, estimate_difference
from drm_core.statistics.effects import Effects
from drm_core.statistics.planning import NoiseModel, fit_noise_model
from drm_core.statistics.power import RUN_COUNTS, TEST_SIZES, compute_power_table
from drm_core.statistics.resampling import Scores
from drm_core.statistics.samples import Sample, select_sample
from drm_core.statistics.significance import ALPHA, adjust_holm
from drm_core.statistics.win_rates import compute_win_table
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

# A variant's role. The answer is about the TOP variants, if the design fixes any beforehand.
FITTED, TOP, CONTROL = "fitted", "top", "control"  # a control stays out of every fit
MIN_SYSTEMS, MAX_SYSTEMS = 3, 1000
MIN_SAMPLED_SYSTEMS = 5  # with fewer, the interval over checkpoints is about these systems only
CORRECTED_COLUMNS = ["difference", "corrected_low", "corrected_high", "p_bonferroni"]
_ROW_COUNTS = (30, 100, 1000)  # for power, if the replicates are not training runs
_DOCUMENT_COUNTS = (50, 200, 1000)  # for power


class Terms(NamedTuple):
    """The nouns of a report's sentences."""

    component: str = "component"
    points: str = "systems"  # what the points of the fit are, in the plural
    segments: str = "test sentences"
    runs: str = "runs"  # what the replicates are
    group: str = "group"
    scope: str = ""  # such as " within each language", if the fit has groups


class Design(NamedTuple):
    """How the scores came about, and what is asked of them."""

    is_controlled: bool = True  # drm varied the component itself, so a sentence may claim cause
    seed: int = 1  # of the statistics' random draws
    primary_intrinsic: str | None = None  # the metrics of the answer; by default the first ones
    primary_extrinsic: str | None = None
    has_shared_seeds: bool = False  # in a table, run r of every system has the same seed
    pairs_within_groups: bool = True  # for ranks and thresholds
    absolute: bool = False  # thresholds are in the metrics' units, and not in percent
    baseline: str | None = None  # by default each group's "baseline", or else its first variant
    gain: float | None = None  # the extrinsic gain that the next experiment must detect


@dataclass
class ExperimentResult:
    """A plain value: all that statistics and reports know of an experiment."""

    variants: pd.DataFrame  # columns system, group and role
    scores: dict[str, Scores]  # for each metric, [variants, replicates]
    intrinsic: dict[str, MetricSpec]
    extrinsic: dict[str, MetricSpec]
    terms: Terms = field(default_factory=Terms)
    design: Design = field(default_factory=Design)
    # If the replicates were scored during training: a variant for each checkpoint, with the
    # further columns run and step. The lines are then fitted to these.
    checkpoints: ExperimentResult | None = None
    # If the variants are too few to rank: a variant for each replicate, to rank in their place.
    single_runs: ExperimentResult | None = None

    @property
    def names(self) -> Array:
        return self.variants["system"].to_numpy()

    @property
    def groups(self) -> Array:
        return self.variants["group"].to_numpy(str)

    @property
    def metrics(self) -> dict[str, MetricSpec]:
        return self.intrinsic | self.extrinsic

    @property
    def primary(self) -> tuple[str, str]:
        """The intrinsic and the extrinsic metric of the answer; "" if there is no intrinsic one."""
        x = self.design.primary_intrinsic or next(iter(self.intrinsic), "")
        return x, self.design.primary_extrinsic or next(iter(self.extrinsic))

    @property
    def lower_is_better(self) -> frozenset[str]:
        return frozenset(name for name, spec in self.metrics.items() if spec.lower_is_better)

    @property
    def unknown_direction(self) -> frozenset[str]:
        return frozenset(n for n, spec in self.metrics.items() if spec.lower_is_better is None)

    def get_label(self, metric: str) -> str:
        return self.metrics[metric].label or get_label(metric)

    def format_amount(self, metric: str, number: str) -> str:
        """Append the unit of `metric`, if it has one, to the formatted `number`."""
        return f"{number} {self.metrics[metric].unit}".strip()

    def get_mean(self, metric: str, name: str) -> float:
        return float(self.scores[metric].means[self.find_rows([name])[0]])

    def has_variants(self, names: Iterable[str]) -> bool:
        return set(names) <= set(self.names)

    def find_rows(self, names: Sequence[str]) -> list[int]:
        return list(map(self.variants["system"].tolist().index, names))

    def select(
        self,
        fitted: Sequence[str],
        controls: Sequence[str] = (),
        metrics: Sequence[str] | None = None,
    ) -> ExperimentResult:
        """Return the result of some variants and `metrics`, with `controls` in that role."""
        rows = self.find_rows([*fitted, *controls])
        roles = [TOP if role == TOP else FITTED for role in self.variants["role"][rows]]
        roles[len(fitted) :] = [CONTROL] * len(controls)
        variants = self.variants.iloc[rows].reset_index(drop=True).assign(role=roles)
        scores = {name: self.scores[name].select_systems(rows) for name in metrics or self.scores}
        intrinsic, extrinsic = (
            {name: spec for name, spec in specs.items() if name in scores}
            for specs in (self.intrinsic, self.extrinsic)
        )
        return replace(
            self, variants=variants, scores=scores, intrinsic=intrinsic, extrinsic=extrinsic
        )

    def estimate_difference(
        self, metric: str, first: str, second: str, alpha: float = ALPHA
    ) -> Estimate:
        """Estimate the score of the variant `first` minus that of `second`."""
        first_row, second_row = self.find_rows([first, second])
        return estimate_difference(self.scores[metric], first_row, second_row, alpha)

    def compare(self, first: str, second: str, metrics: Sequence[str] = ()) -> pd.DataFrame:
        """Return `first` minus `second` in each of `metrics`, by default the extrinsic ones."""
        indices = self.find_rows([first, second])
        rows = [
            (
                name,
                *self.scores[name].means[indices],
                *self.estimate_difference(name, first, second),
            )
            for name in metrics or self.extrinsic
        ]
        columns = ["metric", "first", "second", "difference", "low", "high", "p"]
        return pd.DataFrame(rows, columns=columns)

    def tabulate_runs(self) -> pd.DataFrame:
        """Return a row for each variant and replicate, with the extrinsic scores."""
        runs = range(1, self.scores[self.primary[1]].runs.shape[1] + 1)
        keys = pd.MultiIndex.from_product([self.names, runs], names=["system", "run"])
        scores = {name: self.scores[name].runs.ravel() for name in self.extrinsic}
        return keys.to_frame(index=False).assign(**scores)

    def scale_scores(self, metric: str) -> Scores:
        """Return the scores of `metric` in the unit of slopes."""
        factor, scores = self.metrics[metric].factor, self.scores[metric]
        return scores if factor == 1 else scores.map_values(lambda values: factor * values)

    def _remove_controls(self) -> ExperimentResult:
        is_control = self.variants["role"] == CONTROL
        return self.select(self.names[~is_control].tolist()) if is_control.any() else self

    # Slopes

    def _list_clusters(self) -> list[Array]:
        """Return each checkpoint's run and, if the systems are a sample, its system."""
        systems = pd.factorize(self.variants["system"])[0]
        runs = self.variants.groupby(["system", "run"], sort=False).ngroup().to_numpy()
        is_sample = runs.max() > systems.max() >= MIN_SAMPLED_SYSTEMS - 1
        return [runs, systems] if is_sample else [runs]

    @cached_property
    def effects(self) -> Effects:
        """The line of each extrinsic metric on each intrinsic one."""
        if not self.intrinsic:
            raise InputError(
                "A slope needs an `intrinsic` column. Name one, or open baseline.ipynb, which "
                "compares each system with the baseline."
            )
        points = self.checkpoints or self._remove_controls()
        top = points.names[points.variants["role"] == TOP].tolist()
        return Effects(
            points.names,
            {name: points.scale_scores(name) for name in self.intrinsic},
            {name: points.scale_scores(name) for name in self.extrinsic},
            self.lower_is_better,
            points.groups if len(set(points.groups)) > 1 else None,
            points._list_clusters() if self.checkpoints else (),
            self.design.has_shared_seeds and not self.checkpoints,
            top,
            {name: spec.scale for name, spec in self.intrinsic.items()},
            points.variants["step"].to_numpy() if self.checkpoints else None,
            self.unknown_direction,
        )

    @cached_property
    def effect_table(self) -> pd.DataFrame:
        """effects.csv."""
        return self.effects.table

    def find_gain_obstacle(self, x: str, y: str) -> str:
        """Return why no gain in `y` can be predicted from a gain in `x`, or else ""."""
        if names := [name for name in (x, y) if name in self.unknown_direction]:
            return describe_missing_directions(names)
        if self.effects.is_trend_only(x, y):
            return "No two runs can be compared at the same step."
        if self.effects.select_answer_range(x, y).fit_line(x, y).is_decided_by_distant:
            return "One system decides the slope."
        return ""

    def _select_predictable(self, table: pd.DataFrame) -> pd.DataFrame:
        """Unless the design is controlled, drop the pairs of metrics that have an obstacle."""
        if self.design.is_controlled:
            return table
        pairs = zip(table["intrinsic"], table["extrinsic"], strict=True)
        return table[[not self.find_gain_obstacle(*pair) for pair in pairs]].reset_index(drop=True)

    @cached_property
    def power(self) -> pd.DataFrame:
        """power.csv."""
        best_scores = {name: spec.best_score for name, spec in self.intrinsic.items()}
        test_sizes = _DOCUMENT_COUNTS if self.terms.segments == "test documents" else TEST_SIZES
        run_counts = RUN_COUNTS if self.terms.runs == "runs" else _ROW_COUNTS
        table = compute_power_table(self.effects, best_scores, test_sizes, run_counts)
        return self._select_predictable(table)

    @cached_property
    def win_rates(self) -> pd.DataFrame:
        """win_rates.csv."""
        return self._select_predictable(compute_win_table(self.effects))

    # The variants against the baseline

    def select_baselines(self, metric: str) -> tuple[Sample, Array]:
        """Return the variants that have `metric`, and the index among them of their baselines."""
        sample = select_sample([self.scores[metric]], self.groups)
        return sample, find_baselines(sample, self.names, self.groups, self.design.baseline)

    @cached_property
    def differences(self) -> pd.DataFrame | None:
        """differences.csv. With an intrinsic metric, None if the noise is unknown."""
        rows = []
        for metric in self.extrinsic:
            sample, baselines = self.select_baselines(metric)
            names = self.names[sample.indices]
            rows += [
                (names[row.system], names[row.baseline], metric, *row.plain, *row.corrected[1:])
                for row in compare_with_baselines(sample.scores[0], baselines)
            ]
        columns = ["system", "baseline", "metric", "difference", "low", "high", "p"]
        table = pd.DataFrame(rows, columns=columns + CORRECTED_COLUMNS[1:])
        table["p_holm"] = table.groupby("metric")["p"].transform(adjust_holm)
        return table if table["p"].notna().any() or not self.intrinsic else None

    @cached_property
    def noise(self) -> NoiseModel | None:
        """The noise of the primary extrinsic metric; None if the scores do not show it."""
        sample = select_sample([self.scores[self.primary[1]]], self.groups)
        return fit_noise_model(sample.scores[0], sample.groups)

    # Ranks

    @cached_property
    def analysis(self) -> Analysis | None:
        """Rank correlations and thresholds; None if too few variants can be compared."""
        points = self.single_runs or self._remove_controls()
        intrinsic, extrinsic = (
            {name: points.scores[name] for name in specs}
            for specs in (self.intrinsic, self.extrinsic)
        )
        for pair in product(intrinsic.values(), extrinsic.values()):
            codes = select_sample(list(pair), points.groups).groups
            if not MIN_SYSTEMS <= len(codes) <= MAX_SYSTEMS or codes.max() == len(codes) - 1:
                return None
        if not intrinsic:
            return None
        return Analysis(
            points.names,
            points.groups,
            intrinsic,
            extrinsic,
            self.lower_is_better,
            self.design.absolute,
            self.design.pairs_within_groups,
            self.design.seed,
            self.unknown_direction,
        )

    @cached_property
    def rank_tables(self) -> dict[str, pd.DataFrame]:
        """The tables of `analysis`, by name."""
        return self.analysis.collect_tables() if self.analysis else {}


def concatenate_tables[Key](tables: dict[Key, pd.DataFrame], *key_names: str) -> pd.DataFrame:
    """Stack the tables of several results, with their keys in the leading columns `key_names`."""
    if not tables:
        return pd.DataFrame(columns=key_names)
    return pd.concat(tables, names=key_names).reset_index(list(key_names)).reset_index(drop=True)
