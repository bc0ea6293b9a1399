"""From a user's table to an ExperimentResult, with notes on how it was read."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from drm_core.experiment.result import FITTED, MIN_SYSTEMS, Design, ExperimentResult, Terms
from drm_core.experiment.table.checks import check_comparisons, check_systems
from drm_core.experiment.table.directions import (
    decide_directions,
    describe_directions,
    describe_metrics,
)
from drm_core.experiment.table.options import TableOptions
from drm_core.experiment.table.outputs import (
    SEED,
    Outputs,
    check_grid,
    collect_outputs,
    select_final_outputs,
)
from drm_core.experiment.table.rows import merge_repeated_rows, read_rows
from drm_core.experiment.table.translations import Translations
from drm_core.statistics.analysis import describe_missing_directions
from drm_core.statistics.baseline import tabulate_significance
from drm_core.statistics.resampling import arrange_scores
from drm_core.statistics.significance import compute_randomisation_p
from drm_core.utils.errors import InputError


class TableReader:
    """Creating one reads and checks the table. It scores translations only if a check needs it."""

    def __init__(self, table: Path | pd.DataFrame, options: TableOptions) -> None:
        rows = read_rows(table, options)
        self.options, self._source, self._row_count = options, rows.source, len(rows.keys)
        if not self._row_count:
            raise InputError(f"{rows.source} has 0 systems with scores.")
        rows = merge_repeated_rows(rows)
        self._directions = decide_directions(options)
        self._unscored = outputs = collect_outputs(rows)
        self._notes = rows.notes + outputs.notes
        self.translations = None
        if rows.paths is not None:
            check_grid(rows.source, len(rows.paths), 1, is_resampled=True)
            directory = table.parent if isinstance(table, Path) else Path.cwd()
            self.translations = Translations(rows.paths, directory, rows.source, options)
        self._terms = Terms(
            points="checkpoints" if "step" in outputs.keys else "systems",
            segments=outputs.test_units,
            runs=outputs.replicates,
            scope=f" within each {options.group}" if options.group else "",
        )
        for texts in (options.label, options.unit):
            options.match_metrics(texts)
        check_systems(outputs, self.translations, options, rows.source)
        if not options.intrinsic:
            for metric in options.extrinsic_metrics:
                check_comparisons(self.result, metric, rows.source)
        if options.gain and not self.result.noise:
            raise InputError(
                f"--gain needs a measure of the noise, but {rows.source} has none. Give several "
                "runs of a system (--seed), or two systems' scores on each test segment "
                "(--segment or --reference)."
            )

    @cached_property
    def _outputs(self) -> Outputs:
        """The outputs, with the scores of their translations."""
        outputs, scores = self._unscored, dict(self._unscored.scores)
        if self.translations:
            rows, shape = np.flatnonzero(self.translations.has_file), (len(outputs.keys), 1)
            for name in self.options.scored_metrics:
                scored = self.translations.compute_scores(name, SEED)
                scores[name] = arrange_scores(scored, shape, rows, 0 * rows)
        return outputs._replace(scores=scores)

    @cached_property
    def _final_keys(self) -> pd.DataFrame:
        """The keys of each run's last output, by its index."""
        final = select_final_outputs(self._outputs)
        return self._outputs.keys.iloc[final].set_axis(final)

    def _arrange_runs(self, outputs: ExperimentResult, keys: pd.DataFrame) -> ExperimentResult:
        """Arrange the `outputs` in the index of `keys`, one of each run, by system and run."""
        rows, names = pd.factorize(keys["system"])
        shape = len(names), int(keys["run"].max()) + 1
        is_resampled = any(part.resampled is not None for part in outputs.scores.values())
        check_grid(self._source, shape[0] * shape[1], 1, is_resampled)
        indices, runs = keys.index.to_numpy(), keys["run"].to_numpy()
        scores = {
            name: arrange_scores(part.select_systems(indices), shape, rows, runs)
            for name, part in outputs.scores.items()
        }
        variants = keys.drop_duplicates("system")[["system", "group"]].assign(role=FITTED)
        return replace(outputs, variants=variants.reset_index(drop=True), scores=scores)

    @cached_property
    def result(self) -> ExperimentResult:
        """Its variants are the systems, with each run at its last checkpoint."""
        options, keys, final_keys = self.options, self._outputs.keys, self._final_keys
        design = Design(
            is_controlled=False,
            seed=SEED,
            has_shared_seeds=bool(
                "seed" in keys and keys["seed"].nunique() == keys["run"].max() + 1
            ),
            absolute=options.absolute,
            baseline=options.baseline,
            gain=options.gain,
        )
        specs = describe_metrics(options, self._directions, self._outputs.scores)
        outputs = ExperimentResult(
            keys.reset_index(drop=True).assign(role=FITTED),
            self._outputs.scores,
            {name: specs[name] for name in options.intrinsic},
            {name: specs[name] for name in options.extrinsic_metrics},
            self._terms,
            design,
        )
        result = self._arrange_runs(outputs, final_keys)
        result.checkpoints = outputs if "step" in keys else None
        if options.intrinsic and len(result.names) < MIN_SYSTEMS and "seed" in keys:
            names = final_keys["system"] + ", seed " + final_keys["seed"]
            result.single_runs = self._arrange_runs(outputs, final_keys.assign(system=names, run=0))
        return result

    def tabulate_significance(self) -> pd.DataFrame | None:
        """Return MultEval's table; None without translations."""
        if not (translations := self.translations):
            return None
        outputs, tables = self._final_keys.groupby("system").groups, []
        for metric in translations.metrics:
            sample, baselines = self.result.select_baselines(metric)
            names, score = self.result.names[sample.indices], translations.get_scorer(metric)
            means = [translations.average_statistics(metric, outputs[n].to_numpy()) for n in names]
            p_values = np.full(len(names), np.nan)
            for index in np.flatnonzero(baselines != np.arange(len(names))):
                pair = means[index][None, None], means[baselines[index]][None]
                (p_values[index],) = compute_randomisation_p(*pair, score, SEED)
            tables.append(
                tabulate_significance(names, metric, sample.scores[0], p_values, 0 * baselines)
            )
        return pd.concat(tables, ignore_index=True)

    # Notes

    def describe_size(self) -> str:
        keys, has_steps = self._outputs.keys, bool(self.result.checkpoints)
        system_count, run_count = keys["system"].nunique(), keys.groupby(["system", "run"]).ngroups
        counts = {"system": system_count}
        if (run_count > system_count or has_steps) and self._outputs.replicates != "rows":
            counts[self._terms.runs.removesuffix("s")] = run_count
        if has_steps:
            counts["checkpoint"] = len(keys)
        if self.options.group:
            counts["group"] = keys["group"].nunique()
        scores = self._outputs.scores[self.result.primary[1]]
        counts[self._terms.segments.removesuffix("s")] = scores.segment_count
        parts = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        return f"The table's {self._row_count:,} rows hold {listed}."

    def describe_directions(self) -> list[str]:
        return describe_directions(self._directions, self.result)

    def list_remarks(self) -> list[str]:
        """Return the notes other than the table's size and its known directions."""
        notes, analysis = list(self._notes), self.result.analysis
        if self._directions.unknown:
            notes.append(describe_missing_directions(sorted(self._directions.unknown)))
        directed = analysis and analysis.directed
        if directed and not (self.options.absolute or directed.is_relative):
            notes.append("The threshold's gains are absolute, because a score is zero or negative.")
        return notes
