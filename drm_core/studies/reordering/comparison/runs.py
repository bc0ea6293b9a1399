"""Finished reordering studies beside each other, and beside Kazemi et al. (2017)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from pydantic import BaseModel

from drm_core.experiment.result import concatenate_tables
from drm_core.nlp.reordering.catalogue import BASELINE, TABLE_4
from drm_core.parameters.base import migrate_arguments
from drm_core.reporting.run_record import hash_compared_runs
from drm_core.statistics.contrasts import Estimate
from drm_core.studies.base import BaseStudy
from drm_core.studies.reordering.comparison.experiments import (
    get_decoder_name,
    group_runs,
    measure_test_overlap,
    pool_estimates,
)
from drm_core.studies.reordering.comparison.slopes import (
    QUANTITY_COLUMNS,
    SLOPE_COLUMNS,
    Comparison,
    get_headline_slope,
    judge_slope,
)
from drm_core.studies.reordering.comparison.stored_run import StoredRun
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.reporting.report import Report

_TABLES = """effects run_effects power corpora class_balance correlations partial_correlations
    thresholds gains"""
_METRICS = ["intrinsic", "extrinsic"]
_PAPER_RHO = {  # Figures 2 to 9
    ("en-fa", "accuracy", "bleu"): 0.85,
    ("en-ar", "accuracy", "bleu"): -0.75,
    ("en-tr", "accuracy", "bleu"): 0.8,
    ("en-fa", "accuracy", "ter"): -0.90,
    ("en-ar", "accuracy", "ter"): 0.75,
    ("en-tr", "accuracy", "ter"): -0.85,
    ("en-ar", "macro_f1", "bleu"): 0.77,
    ("en-ar", "macro_f1", "ter"): -0.8,
}
_PAPER_THRESHOLDS = {
    ("en-fa", "accuracy", "bleu"): 6.4,
    ("en-ar", "macro_f1", "bleu"): 3.0,
    ("en-tr", "accuracy", "bleu"): 6.2,
}
_PAPER_SWAPS = {  # Table 6, in percent
    ("en-fa", "hd"): 36.96,
    ("en-fa", "dd"): 28.08,
    ("en-tr", "hd"): 44.30,
    ("en-tr", "dd"): 39.07,
    ("en-ar", "hd"): 29.11,
    ("en-ar", "dd"): 12.38,
}
_PAPER_PAIRS = {"en-fa": 575_208, "en-ar": 222_975, "en-tr": 100_957}


def _resolve_directories(runs: Any) -> list[Path]:
    paths = [runs] if isinstance(runs, str | Path) else runs or []
    if not isinstance(paths, Sequence) or not all(isinstance(path, str | Path) for path in paths):
        raise InputError(f"`runs` must be a run directory or a list of them, not {runs!r}.")
    directories = [Path(path).expanduser().resolve() for path in paths]
    if not directories or len(set(directories)) < len(directories):
        raise InputError("Name one or more run directories, each once.")
    return directories


def _name_uniquely(directories: list[Path]) -> list[str]:
    """Return as many trailing path components as tell the directories apart."""
    depth = 1
    while len({directory.parts[-depth:] for directory in directories}) < len(directories):
        depth += 1
    return ["/".join(directory.parts[-depth:]).lstrip("/") for directory in directories]


def _distinguish_corpora(runs: list[StoredRun]) -> None:
    """Add directories to the names of different source files that have the same name."""
    runs_by_name = defaultdict(list)
    for run in runs:
        if run.parameters.get("source"):
            runs_by_name[run.corpus_name].append(run)
    for group in runs_by_name.values():
        paths = [Path(run.parameters["source"]) for run in group]
        distinct_paths = list(dict.fromkeys(paths))
        names = dict(zip(distinct_paths, _name_uniquely(distinct_paths), strict=True))
        for run, path in zip(group, paths, strict=True):
            run.corpus_name = names[path]


class ComparisonOptions(BaseModel):
    runs: list[Path] | Path | None


class RunComparison(BaseStudy):
    """Each property is a table. The column `run` names a run directory."""

    kind = "comparison"
    default_name = "comparison"
    parameter_model = ComparisonOptions

    def __init__(self, runs: str | Path | Sequence[str | Path] | None) -> None:
        self.directories = _resolve_directories(runs)
        self.parameters = {"runs": list(map(str, self.directories))}
        self.names = _name_uniquely(self.directories)
        self.runs = list(map(StoredRun, self.directories, self.names, strict=True))
        _distinguish_corpora(self.runs)
        self.experiments = group_runs(self.runs)
        self._labels = {run.name: label for label, runs in self.experiments for run in runs}
        self._intrinsics = {run.name: run.intrinsic for run in self.runs}
        self.notes = [
            f"{experiment.label}: read from {', '.join(run.name for run in experiment.runs)}."
            for experiment in self.experiments
        ]

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(**migrate_arguments(values, cls.parameter_model))

    def hash_inputs(self) -> dict[str, str]:
        return hash_compared_runs({run.name: run.input_digests for run in self.runs})

    def build_report(self) -> Report:
        from drm_core.studies.reordering.comparison.report import build_report

        tables = {name: getattr(self, name) for name in _TABLES.split()}
        results = tables | {"result": self.result, "bleu_correlations": self.bleu_correlations}
        report = build_report(self.runs, self.result, self.parameters)
        return report._replace(tables=tables, results=results)

    @cached_property
    def result(self) -> Comparison:
        thresholds = self._select_headline_rows(self.thresholds)
        means = self.system_means.assign(intrinsic=self.system_means["run"].map(self._intrinsics))
        tables = self.run_effects, self.power, thresholds, means
        labelled = (table.assign(experiment=table["run"].map(self._labels)) for table in tables)
        return Comparison([label for label, _ in self.experiments], self.effects, *labelled)

    def _concatenate(self, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        return concatenate_tables(dict(zip(self.names, tables, strict=True)), "run")

    def _collect_table(self, name: str) -> pd.DataFrame:
        return self._concatenate([run.tables[name] for run in self.runs])

    def _look_up_paper(self, table: pd.DataFrame, keys: list[str], values: dict) -> pd.Series:
        """Return the paper's value for each row, where it studied those languages."""
        languages = {run.name: "-".join(run.languages) for run in self.runs}
        rows = zip(map(languages.get, table["run"]), *(table[key] for key in keys), strict=True)
        return pd.Series([values.get(row) for row in rows], table.index, float)

    @cached_property
    def run_effects(self) -> pd.DataFrame:
        """BLEU for each point of each run's intrinsic metric. `slope_kind` names its answer."""
        return self._concatenate([run.slopes for run in self.runs])

    def _select_headline_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `table` about BLEU and the intrinsic metric of their `run`."""
        intrinsics = table["run"].map(self._intrinsics)
        return table[(table["intrinsic"] == intrinsics) & (table["extrinsic"] == "bleu")]

    @cached_property
    def effects(self) -> pd.DataFrame:
        """As `run_effects`, with the runs that differ only in their seed pooled."""
        keys, rows = ["pair_type", *QUANTITY_COLUMNS], []
        for experiment in self.experiments:
            runs = experiment.runs
            overlap = measure_test_overlap(runs) if len(runs) > 1 else 1.0
            is_member = self.run_effects["run"].map(self._labels) == experiment.label
            for _, group in self.run_effects[is_member].groupby(keys, sort=False):
                row = dict(group.iloc[0], experiment=experiment.label, run_count=len(group))
                if len(group) > 1:
                    for names in SLOPE_COLUMNS.values():
                        estimates = [Estimate(*values) for values in group[names].to_numpy(float)]
                        row.update(zip(names, pool_estimates(estimates, overlap), strict=True))
                    test_size = runs[0].test_size if row["covers_sentences"] else 0
                    row["verdict"] = judge_slope(get_headline_slope(row), test_size)
                rows.append(row)
        slopes = [*SLOPE_COLUMNS["top"], *SLOPE_COLUMNS["average"]]
        columns = ["experiment", *keys, "run_count", "verdict", *slopes, "covers_sentences"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def power(self) -> pd.DataFrame:
        """The smallest gain in each run's intrinsic metric that shows in BLEU."""
        table = self._select_headline_rows(self._collect_table("power"))
        table = table.merge(self.run_effects[["run", "pair_type", "slope_kind"]])
        table = table.astype({"test_size": "Int64", "exceeds_room": "boolean"})
        # Format version 2 stored a number for a gain that would pass a perfect score.
        gains = ["min_gain", "min_gain_low", "min_gain_high"]
        table.loc[table["exceeds_room"].fillna(False), gains] = float("nan")
        return table

    @cached_property
    def corpora(self) -> pd.DataFrame:
        rows = []
        for run in self.runs:
            train, test = run.source_sizes.loc["train"], run.source_sizes.loc["test"]
            bleu = run.tables["system_means"].set_index("system")["bleu"]
            ceilings = run.tables["noise_ceilings"].set_index("extrinsic").reindex(["bleu"])
            rows.append(
                {
                    "run": run.name,
                    "experiment": self._labels[run.name],
                    "languages": "-".join(run.languages),
                    "corpus": run.corpus_name,
                    "decoder": get_decoder_name(run),
                    "seed": run.parameters.get("seed"),
                    "training_pairs": train["sentences"],
                    "papers_pairs": _PAPER_PAIRS.get("-".join(run.languages)),
                    "test_sentences": test["sentences"],
                    "mean_length": train["words"] / train["sentences"],
                    "baseline_bleu": bleu.get(BASELINE),
                    "best_bleu": bleu[bleu.index.isin(TABLE_4)].max(),
                    "noise_ceiling": ceilings["ceiling"].item(),
                    "can_rank": ceilings["can_rank"].item(),
                }
            )
        counts = dict.fromkeys(
            ["seed", "training_pairs", "papers_pairs", "test_sentences"], "Int64"
        )
        return pd.DataFrame(rows).astype(counts | {"can_rank": "boolean"})

    @cached_property
    def system_means(self) -> pd.DataFrame:
        pair_types = self._concatenate(
            [run.tables["systems"][["system", "pair_type"]] for run in self.runs]
        )
        return self._collect_table("system_means").merge(pair_types.drop_duplicates(), how="left")

    @cached_property
    def class_balance(self) -> pd.DataFrame:
        table = self._collect_table("orientations")[["run", "pair_type", "swap_percent"]]
        paper = self._look_up_paper(table, ["pair_type"], _PAPER_SWAPS)
        return table.assign(paper_swap_percent=paper)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        table = self._collect_table("correlations")
        return table.assign(paper_rho=self._look_up_paper(table, _METRICS, _PAPER_RHO))

    @cached_property
    def partial_correlations(self) -> pd.DataFrame:
        return self._collect_table("partial_correlations")

    @cached_property
    def bleu_correlations(self) -> pd.DataFrame:
        """The correlations with BLEU over all systems, beside those within a pair type."""
        keys = ["run", *_METRICS]
        within = self.partial_correlations[[*keys, "rho", "p"]]
        table = self.correlations.merge(within, how="left", on=keys, suffixes=("", "_within"))
        columns = ["run", "intrinsic", "rho", "p", "paper_rho", "rho_within", "p_within"]
        return table.loc[table["extrinsic"] == "bleu", columns]

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        table = self._collect_table("thresholds").astype({"pairs_above": "Int64"})
        return table.assign(paper_threshold=self._look_up_paper(table, _METRICS, _PAPER_THRESHOLDS))

    @cached_property
    def gains(self) -> pd.DataFrame:
        """The range of Algorithm 1's gains in percent, and how nearly proportional they are."""
        improvements = self._collect_table("improvements").query("extrinsic == 'bleu'")
        rows = []
        for keys, pairs in improvements.groupby(["run", "intrinsic"], sort=False):
            x, y = pairs["cl_imp"], pairs["mt_imp"]
            r = x.corr(y) if min(x.nunique(), y.nunique()) > 1 else float("nan")
            rows.append((*keys, x.max(), y.min(), y.max(), 100 * (y > 0).mean(), r))
        columns = "largest_gain bleu_gain_from bleu_gain_to improved_percent pearson_r"
        return pd.DataFrame(rows, columns=["run", "intrinsic", *columns.split()])
