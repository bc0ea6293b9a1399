"""The analysis of a user's own table of results."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drm_core.pipeline.tasks import hash_file
from drm_core.reporting.answer import Answer, Verdict
from drm_core.reporting.effect_answer import build_answer
from drm_core.reporting.run_record import recover_enclosing_run
from drm_core.reporting.wording import Wording, describe_missing_directions
from drm_core.statistics.effects import Effects
from drm_core.statistics.planning import fit_noise_model
from drm_core.statistics.power import RUN_COUNTS, TEST_SIZES, compute_power_table
from drm_core.statistics.resampling import Scores
from drm_core.statistics.samples import select_sample
from drm_core.statistics.win_rates import compute_win_table
from drm_core.studies.base import BaseStudy
from drm_core.studies.results_table.baseline_report import BaselineComparison
from drm_core.studies.results_table.checks import check_systems
from drm_core.studies.results_table.comparisons import (
    check_comparisons,
    compute_differences,
    compute_significance,
)
from drm_core.studies.results_table.directions import (
    decide_directions,
    describe_directions,
    find_best_score,
)
from drm_core.studies.results_table.example import EXAMPLE, generate_example
from drm_core.studies.results_table.options import (
    ColumnTexts,
    Names,
    TableOptions,
    create_options,
    resolve_path,
)
from drm_core.studies.results_table.outputs import (
    SEED,
    SystemScores,
    arrange_scores,
    check_grid,
    collect_outputs,
    collect_systems,
    select_final_outputs,
)
from drm_core.studies.results_table.plan import Plan
from drm_core.studies.results_table.rank_analysis import RankAnalysis, create_rank_analysis
from drm_core.studies.results_table.rows import MIN_SYSTEMS, merge_repeated_rows, read_rows
from drm_core.studies.results_table.translations import Translations
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.reporting.figure_style import Chart
    from drm_core.reporting.page import Report

MIN_SAMPLED_SYSTEMS = 5  # with fewer, the interval over checkpoints is about these systems only
_ROW_COUNTS = (30, 100, 1000)  # for power, if the rows of a system are not training runs
_DOCUMENT_COUNTS = (50, 200, 1000)  # for power


class ResultsTable(BaseStudy):
    """Does a better `intrinsic` column give a better `extrinsic` one? See docs/analyse.md.

    Without `intrinsic`, is any system better than the baseline?
    `table` is a file, a DataFrame, or "example". `notes` says how it was read.
    """

    kind = "analysis of a table"

    def __init__(
        self,
        table: str | Path | pd.DataFrame | None,
        intrinsic: Names = None,
        extrinsic: Names = None,
        system: str | None = None,
        group: str | None = None,
        lower_is_better: Names = None,
        absolute: bool = False,
        encoding: str = "utf-8",
        *,
        seed: str | None = None,
        step: str | None = None,
        segment: str | None = None,
        higher_is_better: Names = None,
        exclude: Names = None,
        keep: Names = None,
        baseline: str | None = None,
        reference: str | Path | Sequence[str | Path] | None = None,
        metric: Names = None,
        tokenized: bool = False,
        document: str | None = None,
        scale: str = "auto",
        language: str | None = None,
        bleu_tokenizer: str | None = None,
        gain: float | None = None,
        label: ColumnTexts = None,
        unit: ColumnTexts = None,
        ignore: Names = None,
    ) -> None:
        arguments = locals()
        self.options = options = create_options(
            **{name: arguments[name] for name in TableOptions.model_fields}
        )
        self.path: Path | None = None
        if isinstance(table, pd.DataFrame):
            self.default_name, data = "table", table
        elif table == EXAMPLE:
            self.default_name, data = EXAMPLE, generate_example()
        elif table and isinstance(table, str | Path):
            self.path = data = resolve_path(table)
            recover_enclosing_run(self.path)
            self.default_name = self.path.stem
        else:
            raise InputError(f"`table` is a file's path or a DataFrame, not {table!r}.")
        self.parameters = {"table": str(self.path or self.default_name)}
        self.parameters |= options.model_dump(mode="json")

        rows = read_rows(data, options)
        self._source, self.row_count = rows.source, len(rows.keys)
        if not self.row_count:
            raise InputError(f"{rows.source} has 0 systems with scores.")
        rows = merge_repeated_rows(rows)
        self.directions = decide_directions(options)
        self.lower_is_better = self.directions.lower_is_better
        self.outputs = collect_outputs(rows)
        self.reading_notes = rows.notes + self.outputs.notes
        self.translations = None
        if rows.paths is not None:
            check_grid(rows.source, len(rows.paths), 1, is_resampled=True)
            directory = self.path.parent if self.path else Path.cwd()
            self.translations = Translations(rows.paths, directory, rows.source, options)
        self.has_steps = "step" in self.outputs.keys
        self.wording = Wording(
            component="component",
            points="checkpoints" if self.has_steps else "systems",
            segments=self.outputs.test_units,
            runs=self.outputs.replicates,
            scope=f" within each {options.group}" if options.group else "",
            in_points=frozenset(),
            is_experiment=False,
            labels=options.match_metrics(options.label),
            units=options.match_metrics(options.unit),
        )
        self._check_design()

    def _check_design(self) -> None:
        options = self.options
        check_systems(self.outputs, self.translations, options, self._source)
        if not options.intrinsic:
            for metric in options.extrinsic_metrics:
                check_comparisons(self.systems, metric, options.baseline, self._source)
        if options.gain and not self.plan:
            raise InputError(
                f"--gain needs a measure of the noise, but {self._source} has none. Give several "
                "runs of a system (--seed), or two systems' scores on each test segment "
                "(--segment or --reference)."
            )

    @property
    def headline(self) -> tuple[str, str]:
        """The intrinsic and the extrinsic metric that the answer is about."""
        if not self.options.intrinsic:
            raise InputError(
                "A slope needs an `intrinsic` column. Name one, or open baseline.ipynb, which "
                "compares each system with the baseline."
            )
        return self.options.intrinsic[0], self.options.extrinsic_metrics[0]

    @property
    def notes(self) -> list[str]:
        """Every decision about the table."""
        directions = describe_directions(self.directions, self.wording)
        return [self.describe_size(), *directions, *self.remarks]

    @cached_property
    def remarks(self) -> list[str]:
        """The notes other than the table's size and its known directions."""
        notes = list(self.reading_notes)
        if self.directions.unknown:
            notes.append(describe_missing_directions(sorted(self.directions.unknown)))
        directed = self.analysis and self.analysis.directed
        if directed and not (self.options.absolute or directed.is_relative):
            notes.append("The threshold's gains are absolute, because a score is zero or negative.")
        return notes

    def describe_size(self) -> str:
        keys = self.outputs.keys
        system_count, run_count = keys["system"].nunique(), keys.groupby(["system", "run"]).ngroups
        counts = {"system": system_count}
        if (run_count > system_count or self.has_steps) and self.outputs.replicates != "rows":
            counts[self.wording.runs.removesuffix("s")] = run_count
        if self.has_steps:
            counts["checkpoint"] = len(keys)
        if self.options.group:
            counts["group"] = keys["group"].nunique()
        scores = self._output_scores[self.options.extrinsic_metrics[0]]
        counts[self.wording.segments.removesuffix("s")] = scores.segment_count
        parts = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        return f"The table's {self.row_count:,} rows hold {listed}."

    def hash_inputs(self) -> dict[str, str]:
        digests = super().hash_inputs()
        if self.translations:
            joined = " ".join(map(hash_file, self.translations.paths))
            digests["translations"] = hashlib.sha256(joined.encode()).hexdigest()
        return digests

    def list_input_paths(self) -> list[Path]:
        return super().list_input_paths() + (self.translations.paths if self.translations else [])

    # Scores

    @cached_property
    def _output_scores(self) -> dict[str, Scores]:
        scores = dict(self.outputs.scores)
        if self.translations:
            rows, shape = np.flatnonzero(self.translations.has_file), (len(self.outputs.keys), 1)
            for name in self.options.scored_metrics:
                scored = self.translations.compute_scores(name, SEED)
                scores[name] = arrange_scores(scored, shape, rows, 0 * rows)
        return scores

    @cached_property
    def _final_keys(self) -> pd.DataFrame:
        """The keys of each run's last output, by its index."""
        final = select_final_outputs(self.outputs._replace(scores=self._output_scores))
        return self.outputs.keys.iloc[final].set_axis(final)

    @cached_property
    def systems(self) -> SystemScores:
        """Each system's runs, at their last checkpoints."""
        return collect_systems(self._final_keys, self._output_scores, self._source)

    # The relation of the intrinsic and the extrinsic scores

    @cached_property
    def analysis(self) -> RankAnalysis | None:
        """Rank correlations and thresholds. With steps they use each run's last checkpoint.

        It is None without `intrinsic`, and if those checkpoints are too few to compare.
        """
        if not self.options.intrinsic:
            return None
        keys, systems = self._final_keys, self.systems
        if len(systems.names) < MIN_SYSTEMS and "seed" in keys:  # each run counts as a system
            keys = keys.assign(system=keys["system"] + ", seed " + keys["seed"], run=0)
            systems = collect_systems(keys, self._output_scores, self._source)
        return create_rank_analysis(systems, self.options, self.directions)

    def _list_clusters(self) -> list[Array]:
        keys = self.outputs.keys
        systems = pd.factorize(keys["system"])[0]
        runs = keys.groupby(["system", "run"], sort=False).ngroup().to_numpy()
        is_sample = runs.max() > systems.max() >= MIN_SAMPLED_SYSTEMS - 1
        return [runs, systems] if is_sample else [runs]

    @cached_property
    def effects(self) -> Effects:
        """The fitted lines. `effects.table` is effects.csv; `effects.predictors` compares them."""
        keys, options = self.outputs.keys, self.options
        if self.has_steps:
            names, groups = keys["system"].to_numpy(), keys["group"].to_numpy()
            scores = self._output_scores
        else:
            names, groups, scores = self.systems
        has_shared_seeds = "seed" in keys and keys["seed"].nunique() == keys["run"].max() + 1
        return Effects(
            names,
            *options.split_metrics(scores),
            self.lower_is_better,
            groups if keys["group"].nunique() > 1 else None,
            self._list_clusters() if self.has_steps else (),
            has_shared_seeds=has_shared_seeds and not self.has_steps,
            scales=dict.fromkeys(options.intrinsic, options.scale),
            steps=keys["step"].to_numpy() if self.has_steps else None,
            unknown_direction=self.directions.unknown,
        )

    def find_gain_obstacle(self, x: str, y: str) -> str:
        """Return why no gain in `y` can be predicted from a gain in `x`, or else ""."""
        if names := [name for name in (x, y) if name in self.directions.unknown]:
            return describe_missing_directions(names)
        if self.effects.is_trend_only(x, y):
            return "No two runs can be compared at the same step."
        if self.effects.select_answer_range(x, y).fit_line(x, y).is_decided_by_distant:
            return "One system decides the slope."
        return ""

    def _select_predictable(self, table: pd.DataFrame) -> pd.DataFrame:
        pairs = zip(table["intrinsic"], table["extrinsic"], strict=True)
        return table[[not self.find_gain_obstacle(*pair) for pair in pairs]].reset_index(drop=True)

    @cached_property
    def power(self) -> pd.DataFrame:
        """power.csv, for the pairs of metrics that have no `find_gain_obstacle`."""
        best_scores = {
            name: find_best_score(name, scores.runs, name in self.lower_is_better)
            for name, scores in self.effects.intrinsic.items()
        }
        test_sizes = _DOCUMENT_COUNTS if self.wording.segments == "test documents" else TEST_SIZES
        run_counts = RUN_COUNTS if self.outputs.replicates == "runs" else _ROW_COUNTS
        table = compute_power_table(self.effects, best_scores, test_sizes, run_counts)
        return self._select_predictable(table)

    @cached_property
    def win_rates(self) -> pd.DataFrame:
        """win_rates.csv, for the same pairs of metrics as `power`."""
        return self._select_predictable(compute_win_table(self.effects))

    # The systems against the baseline

    @cached_property
    def differences(self) -> pd.DataFrame | None:
        """Each system minus the baseline. With `intrinsic`, None if the noise is unknown."""
        options = self.options
        table = compute_differences(self.systems, options.extrinsic_metrics, options.baseline)
        return table if table["p"].notna().any() or not options.intrinsic else None

    def compare_with_baseline(self, metric: str | None = None) -> BaselineComparison:
        """`metric` is by default the first extrinsic one. `differences` must not be None."""
        assert self.differences is not None
        metric = metric or self.options.extrinsic_metrics[0]
        return BaselineComparison(self.differences, metric, self.directions, self.wording)

    @cached_property
    def significance(self) -> pd.DataFrame | None:
        """MultEval's table; None without translations."""
        if not self.translations:
            return None
        indices = self._final_keys.groupby("system").groups
        outputs = [indices[name].to_numpy() for name in self.systems.names]
        return compute_significance(self.systems, self.options.baseline, self.translations, outputs)

    @cached_property
    def plan(self) -> Plan | None:
        """For the first extrinsic metric; None if the table does not show its noise."""
        metric = self.options.extrinsic_metrics[0]
        sample = select_sample([self.systems.scores[metric]], self.systems.groups)
        noise = fit_noise_model(sample.scores[0], sample.groups)
        return Plan(noise, metric, self.options.gain, self.wording) if noise else None

    # Presentation

    @cached_property
    def _answer(self) -> Answer:
        if not self.options.intrinsic:
            return self.compare_with_baseline().build_answer(self.options.gain)
        return build_answer(self.effects, self.power, *self.headline, self.wording)

    @property
    def answer(self) -> str:
        """The answer for the first intrinsic and the first extrinsic metric."""
        return self._answer.text

    @property
    def verdict(self) -> Verdict:
        return self._answer.verdict

    @cached_property
    def figure(self) -> Chart:
        from drm_core.reporting.effect_figures import plot_effect

        if not self.options.intrinsic:
            return self.compare_with_baseline().plot_differences()
        return plot_effect(self.effects, *self.headline, self.wording)

    def build_report(self) -> Report:
        from drm_core.studies.results_table.report import build_report

        return build_report(self)

    def _repr_html_(self) -> str:
        from drm_core.studies.results_table.report import format_summary

        return format_summary(self)

    def __str__(self) -> str:
        return "\n".join([self.answer, *self.notes])
