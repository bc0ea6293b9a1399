"""What a comparison reads of one finished run directory, of any format version."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from drm_core.io.text import read_lines
from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.nlp.reordering.curve import BOTH_PAIR_TYPES
from drm_core.nlp.reordering.evaluation import choose_intrinsic
from drm_core.parameters.base import read_study
from drm_core.reporting.answer import ANSWER_FILE, Verdict
from drm_core.reporting.provenance import MACHINE_PARAMETERS
from drm_core.reporting.run_record import PARAMETERS_FILE, read_record
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import Scores
from drm_core.studies.reordering.comparison.slopes import (
    SLOPE_COLUMNS,
    get_headline_slope,
    judge_slope,
)
from drm_core.studies.reordering.names import get_corpus_name
from drm_core.studies.reordering.settings import Settings
from drm_core.utils.errors import InputError

SEEDS = "seed", "split_seed"
_MIN_CLASSIFIERS = 4  # for a slope
# For each table: its text columns, which it must have, and its numeric ones, which it may lack.
_COLUMNS = {
    "corpus_statistics": ("split side language", "sentences words"),
    "system_means": ("system", "accuracy macro_f1 bleu bleu_gain gain_low gain_high"),
    "systems": ("system pair_type", "run accuracy macro_f1 bleu"),
    "orientations": ("pair_type", "monotone swap swap_percent"),
    "effects": (
        "pair_type intrinsic extrinsic",
        "top_slope top_slope_low top_slope_high top_p slope slope_low slope_high p noise_ceiling",
    ),
    "power": (
        "pair_type intrinsic extrinsic",
        "test_size min_difference min_gain min_gain_low min_gain_high exceeds_room",
    ),
    "noise_ceilings": ("extrinsic", "ceiling can_rank"),
    "correlations": ("intrinsic extrinsic", "rho p true_rho rho_low rho_high"),
    "partial_correlations": ("intrinsic extrinsic", "rho p true_rho rho_low rho_high"),
    "improvements": ("intrinsic extrinsic", "cl_imp mt_imp"),
    "thresholds": ("intrinsic extrinsic", "threshold pairs_above p low high"),
}
_REQUIRED_TABLES = "corpus_statistics", "system_means", "systems"


def _read_table(directory: Path, name: str) -> pd.DataFrame:
    """A run with only some systems, or of an older format, lacks some tables: they have no rows."""
    path = directory / "tables" / f"{name}.csv"
    keys, numbers = (names.split() for names in _COLUMNS[name])
    try:
        if name in _REQUIRED_TABLES or path.exists():
            table = pd.read_csv(
                path, dtype=dict.fromkeys(keys, "str"), keep_default_na=False, na_values=""
            )
        else:
            table = pd.DataFrame(columns=keys, dtype="str")
        if missing := [key for key in keys if key not in table]:
            raise ValueError(f"its first line names no comma-separated column {missing[0]!r}")
        return table[keys].join(table.reindex(columns=numbers).astype(float))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{directory} is not the directory of a finished reordering study: cannot read "
            f"tables/{path.name} ({getattr(error, 'strerror', error)})."
        ) from None


def _read_verdict(directory: Path) -> Verdict | None:
    """Return the verdict of the run's own report; None before format version 3."""
    path = directory / ANSWER_FILE
    if not path.is_file():
        return None
    try:
        verdict = json.loads(path.read_bytes())["verdict"]
    except ValueError, KeyError, TypeError:
        verdict = None
    if verdict not in get_args(Verdict):
        raise InputError(f"{path} holds no valid `verdict`. Restore the file, or repeat the run.")
    return verdict


class StoredRun:
    """Reading it executes nothing, and needs neither the corpus nor the cache."""

    def __init__(self, directory: Path, name: str) -> None:
        if not directory.is_dir():
            raise InputError(f"There is no run directory {directory}. `drm run` writes one.")
        self.directory, self.name = directory, name
        record = read_record(directory)
        self.input_digests = record.inputs if record else {}
        self.tables = {table: _read_table(directory, table) for table in _COLUMNS}
        self.parameters: dict[str, Any] = {}
        if (directory / PARAMETERS_FILE).is_file():
            # Not migrated: these describe how the run was made, and not how to repeat it.
            values = {"format_version": 1} | read_study(directory / PARAMETERS_FILE)
            defaults = {name: field.default for name, field in Settings.model_fields.items()}
            self.parameters = {
                name: value
                for name, value in (defaults | values).items()
                if name not in MACHINE_PARAMETERS
            }
        self.corpus_name = get_corpus_name(self.parameters)
        self.verdict = _read_verdict(directory)
        counts = self.tables["orientations"][["monotone", "swap"]].sum()
        self.intrinsic = choose_intrinsic(int(counts["monotone"]), int(counts["swap"]))
        sizes = self.tables["corpus_statistics"]
        self.languages = tuple(sizes.loc[sizes["split"] == "train", "language"])
        self.source_sizes = sizes[sizes["side"] == "source"].set_index("split")
        if len(self.languages) != 2 or "test" not in self.source_sizes.index:
            raise InputError(f"{directory}: tables/corpus_statistics.csv lacks some of its rows.")
        self.test_size = self.source_sizes.loc["test", "sentences"]

    def differs_only_in_seed(self, other: StoredRun) -> bool:
        if all(self.parameters.get(name) == other.parameters.get(name) for name in SEEDS):
            return False
        # The demo's corpus is generated from the seed.
        digests = [run.input_digests | {"corpus": ""} for run in (self, other)]
        values = [run.parameters | dict.fromkeys(SEEDS) for run in (self, other)]
        is_same_metric = self.intrinsic == other.intrinsic
        return is_same_metric and digests[0] == digests[1] and values[0] == values[1]

    @cached_property
    def test_references(self) -> frozenset[str]:
        """The distinct reference translations; none if translations/ was not kept."""
        path = self.directory / "translations" / "reference.txt"
        return frozenset(read_lines(path) if path.is_file() else ())

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """BLEU per point of `intrinsic`: on the learning curve, or else within each pair type."""
        table = self.tables["effects"].assign(covers_sentences=True)
        if table.empty:
            table = self._fit_slopes().reindex(columns=table.columns).astype(table.dtypes)
        table = table[(table["intrinsic"] == self.intrinsic) & (table["extrinsic"] == "bleu")]
        table = table.dropna(subset=["slope", "slope_low", "slope_high"])
        has_curve = (table["pair_type"] == BOTH_PAIR_TYPES).any()
        table = table[table["pair_type"].isin([BOTH_PAIR_TYPES] if has_curve else ["hd", "dd"])]
        # If the two slopes are equal, the run had no separate set of best classifiers.
        is_top = table["top_slope"].notna() & (table["top_slope"] != table["slope"]) & has_curve
        table = table.assign(slope_kind=is_top.map({True: "top", False: "average"}))
        verdicts = [
            judge_slope(get_headline_slope(row), self.test_size if row["covers_sentences"] else 0)
            for _, row in table.iterrows()
        ]
        if self.verdict and verdicts:  # the run's answer is about its first set of classifiers
            verdicts[0] = self.verdict
        return table.assign(verdict=verdicts)

    def _fit_slopes(self) -> pd.DataFrame:
        """Format version 1 has no effects.csv, and only each tuning run's corpus-level scores."""
        systems, tables = self.tables["systems"], []
        for pair_type, rows in systems[systems["system"].isin(TABLE_4)].groupby(
            "pair_type", sort=False
        ):
            scores = rows.pivot_table(
                index="system", columns="run", values=[self.intrinsic, "bleu"]
            )
            if len(scores) >= _MIN_CLASSIFIERS:
                effects = Effects(
                    scores.index.to_numpy(),
                    {self.intrinsic: Scores(100 * scores[self.intrinsic].to_numpy()[:, :1])},
                    {"bleu": Scores(scores["bleu"].to_numpy())},
                )
                table = effects.table.drop(columns=SLOPE_COLUMNS["top"])
                tables.append(table.assign(pair_type=pair_type, covers_sentences=False))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
