"""The analysis of a user's own table of results."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drm_core.pipeline.tasks import hash_file
from drm_core.reporting.effect_findings import describe_answer
from drm_core.reporting.wording import Wording
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.effects import Effects
from drm_core.statistics.power import RUN_COUNTS, compute_power_table
from drm_core.statistics.resampling import Scores
from drm_core.statistics.samples import select_sample
from drm_core.statistics.win_rates import compute_win_table
from drm_core.studies.base import BaseStudy
from drm_core.studies.results_table.comparisons import compute_differences, compute_significance
from drm_core.studies.results_table.directions import decide_directions
from drm_core.studies.results_table.example import EXAMPLE, generate_example
from drm_core.studies.results_table.options import Names, TableOptions, create_options, resolve_path
from drm_core.studies.results_table.outputs import (
    MAX_SYSTEMS,
    SEED,
    check_grid,
    collect_outputs,
    place_scores,
    select_final_outputs,
)
from drm_core.studies.results_table.rows import MIN_SYSTEMS, merge_repeated_rows, read_rows
from drm_core.studies.results_table.translations import Translations
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.reporting.figure_style import Chart
    from drm_core.reporting.page import Report

MIN_SAMPLED_SYSTEMS = 5  # with fewer, the interval over checkpoints is about these systems only
_ROW_COUNTS = (30, 100, 1000)  # for power, if the rows of a system are not training runs


class ResultsTable(BaseStudy):
    """Does a better `intrinsic` column give a better `extrinsic` one? See docs/analyse.md.

    `table` is a file, a DataFrame, or "example". `notes` says how it was read.
    """

    kind = "analysis of a table"

    def __init__(
        self,
        table: str | Path | pd.DataFrame | None,
        intrinsic: Names,
        extrinsic: Names,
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
        self.lower_is_better, self.direction_notes = decide_directions(options)
        self.outputs = collect_outputs(rows)
        self.reading_notes = rows.notes + self.outputs.notes
        self.translations = None
        if rows.paths is not None:
            check_grid(rows.source, len(rows.paths), 1, is_resampled=True)
            directory = self.path.parent if self.path else Path.cwd()
            self.translations = Translations(rows.paths, directory, rows.source, options)
        self.extrinsic_names = options.scored_metrics or options.extrinsic
        self.headline = options.intrinsic[0], self.extrinsic_names[0]
        self.has_steps = "step" in self.outputs.keys
        self._check_systems()

    def _check_systems(self) -> None:
        keys, baseline = self.outputs.keys, self.options.baseline
        noun = "checkpoints" if self.has_steps else "systems"
        masks = {name: scores.run_counts > 0 for name, scores in self.outputs.scores.items()}
        if self.translations:
            masks[self.options.extrinsic[0]] = self.translations.has_file
        all_groups = pd.factorize(keys["group"])[0]
        if not self.has_steps:  # a system has a metric if any of its runs has
            systems = pd.factorize(keys["system"])[0]
            masks = {name: np.bincount(systems, mask) > 0 for name, mask in masks.items()}
            all_groups = all_groups[np.unique(systems, return_index=True)[1]]
        for x, y in product(self.options.intrinsic, self.options.extrinsic):
            groups = all_groups[masks[x] & masks[y]]
            if len(groups) < MIN_SYSTEMS:
                raise InputError(
                    f"{self._source} has {len(groups)} {noun} with scores for both {x} and {y}. "
                    f"The analysis needs {MIN_SYSTEMS}."
                )
            if np.bincount(groups).max() == 1:
                raise InputError(
                    f"No two {noun} share a value of {self.options.group!r}, so none can be "
                    "compared."
                )
        names = keys.drop_duplicates("system")[["system", "group"]].to_numpy() if baseline else []
        if baseline and not any(
            name in (baseline, f"{baseline} ({group})") for name, group in names
        ):
            raise InputError(f"{self._source} has no system {baseline!r} for --baseline.")

    @cached_property
    def notes(self) -> list[str]:
        """Every decision about the table."""
        notes = [self.describe_size(), *self.direction_notes, *self.reading_notes]
        if self.analysis and not (self.options.absolute or self.analysis.is_relative):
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
        counts["test segment"] = self._output_scores[self.headline[1]].segment_count
        parts = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        return f"The table's {self.row_count:,} rows hold {listed}."

    def hash_inputs(self) -> dict[str, str]:
        digests = super().hash_inputs()
        if self.translations:
            joined = " ".join(map(hash_file, self.translations.paths))
            digests["translations"] = hashlib.sha256(joined.encode()).hexdigest()
        return digests

    # Scores

    @cached_property
    def _output_scores(self) -> dict[str, Scores]:
        scores = dict(self.outputs.scores)
        if self.translations:
            rows, shape = np.flatnonzero(self.translations.has_file), (len(self.outputs.keys), 1)
            for name in self.extrinsic_names:
                scored = self.translations.compute_scores(name, SEED)
                scores[name] = place_scores(scored, shape, rows, 0 * rows)
        return scores

    def _split_scores(
        self, scores: dict[str, Scores]
    ) -> tuple[dict[str, Scores], dict[str, Scores]]:
        intrinsic = {name: scores[name] for name in self.options.intrinsic}
        return intrinsic, {name: scores[name] for name in self.extrinsic_names}

    @cached_property
    def _final_keys(self) -> pd.DataFrame:
        """The keys of each run's last output, by its index. With few systems, each run is one."""
        final = select_final_outputs(self.outputs._replace(scores=self._output_scores))
        keys = self.outputs.keys.iloc[final].set_axis(final)
        if keys["system"].nunique() < MIN_SYSTEMS and "seed" in keys:
            return keys.assign(system=keys["system"] + ", seed " + keys["seed"], run=0)
        return keys

    @cached_property
    def analysis(self) -> Analysis | None:
        """Rank correlations and thresholds. With steps they use each run's last checkpoint.

        It is None only with steps, if those checkpoints are too few to compare.
        """
        keys = self._final_keys
        rows, names = pd.factorize(keys["system"])
        groups = keys.drop_duplicates("system")["group"].to_numpy(str)
        shape = len(names), int(keys["run"].max()) + 1
        is_resampled = any(scores.resampled is not None for scores in self._output_scores.values())
        check_grid(self._source, shape[0] * shape[1], 1, is_resampled)
        indices, runs = keys.index.to_numpy(), keys["run"].to_numpy()
        intrinsic, extrinsic = self._split_scores(
            {
                name: place_scores(scores.select_systems(indices), shape, rows, runs)
                for name, scores in self._output_scores.items()
            }
        )
        for pair in product(intrinsic.values(), extrinsic.values()):
            codes = select_sample(list(pair), groups).groups
            if not MIN_SYSTEMS <= len(codes) <= MAX_SYSTEMS or codes.max() == len(codes) - 1:
                return None
        return Analysis(
            names.to_numpy(),
            groups,
            intrinsic,
            extrinsic,
            self.lower_is_better,
            self.options.absolute,
            pairs_within_groups=True,
            seed=SEED,
        )

    def _list_clusters(self) -> list[Array]:
        keys = self.outputs.keys
        systems = pd.factorize(keys["system"])[0]
        runs = keys.groupby(["system", "run"], sort=False).ngroup().to_numpy()
        is_sample = runs.max() > systems.max() >= MIN_SAMPLED_SYSTEMS - 1
        return [runs, systems] if is_sample else [runs]

    @cached_property
    def effects(self) -> Effects:
        """The fitted lines. `effects.table` is effects.csv; `effects.predictors` compares them."""
        keys, has_groups = self.outputs.keys, self.outputs.keys["group"].nunique() > 1
        if self.has_steps:
            return Effects(
                keys["system"].to_numpy(),
                *self._split_scores(self._output_scores),
                self.lower_is_better,
                keys["group"].to_numpy() if has_groups else None,
                self._list_clusters(),
            )
        analysis = self.analysis
        assert analysis is not None
        return Effects(
            analysis.systems,
            analysis.intrinsic,
            analysis.extrinsic,
            self.lower_is_better,
            analysis.groups if has_groups else None,
            has_shared_seeds="seed" in keys and keys["seed"].nunique() == keys["run"].max() + 1,
        )

    @cached_property
    def power(self) -> pd.DataFrame:
        run_counts = RUN_COUNTS if self.outputs.replicates == "runs" else _ROW_COUNTS
        return compute_power_table(self.effects, run_counts=run_counts)

    @cached_property
    def win_rates(self) -> pd.DataFrame:
        return compute_win_table(self.effects)

    @cached_property
    def differences(self) -> pd.DataFrame | None:
        """Each system's difference from the baseline; None if its noise is unknown."""
        if not self.analysis:
            return None
        table = compute_differences(self.analysis, self.options.baseline)
        return table if table["p"].notna().any() else None

    @cached_property
    def significance(self) -> pd.DataFrame | None:
        """MultEval's table; None without translations."""
        if not (self.translations and self.analysis):
            return None
        indices = self._final_keys.groupby("system").groups
        outputs = [indices[name].to_numpy() for name in self.analysis.systems]
        return compute_significance(
            self.analysis, self.options.baseline, self.translations, outputs
        )

    # Presentation

    @property
    def wording(self) -> Wording:
        return Wording(
            component="component",
            points="checkpoints" if self.has_steps else "systems",
            segments="test segments",
            runs=self.outputs.replicates,
            scope=f" within each {self.options.group}" if self.options.group else "",
            in_points=frozenset(),
        )

    @property
    def answer(self) -> str:
        """The answer for the first intrinsic and the first extrinsic metric."""
        return describe_answer(self.effects, self.power, *self.headline, self.wording)

    @cached_property
    def figure(self) -> Chart:
        from drm_core.reporting.effect_figures import plot_effect

        return plot_effect(self.effects, *self.headline, self.wording)

    def build_report(self) -> Report:
        from drm_core.studies.results_table.report import build_report

        return build_report(self)

    def _repr_html_(self) -> str:
        from drm_core.studies.results_table.report import format_summary

        return format_summary(self)

    def __str__(self) -> str:
        return "\n".join([self.answer, *self.notes])
