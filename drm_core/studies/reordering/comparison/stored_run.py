"""What a comparison reads of one finished run directory, of any format version."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from drm_core.io.text import read_lines
from drm_core.reordering.catalogue import TABLE_4
from drm_core.reordering.curve import BOTH_PAIR_TYPES
from drm_core.reporting.provenance import MACHINE_PARAMETERS
from drm_core.reporting.run_record import PARAMETERS_FILE, read_record
from drm_core.statistics.effects import Effects
from drm_core.statistics.resampling import Scores
from drm_core.studies.migration import migrate_values
from drm_core.studies.parameters import read_study
from drm_core.studies.reordering.settings import Settings
from drm_core.utils.errors import InputError

_MIN_CLASSIFIERS = 4  # for a slope
# For each table: its text columns, which it must have, and its numeric ones, which it may lack.
_COLUMNS = {
    "corpus_statistics": ("split side language", "sentences words"),
    "system_means": ("system", "accuracy macro_f1 bleu bleu_gain gain_low gain_high"),
    "systems": ("system pair_type", "run accuracy bleu"),
    "orientations": ("pair_type", "swap_percent"),
    "effects": ("pair_type intrinsic extrinsic", "slope slope_low slope_high p noise_ceiling"),
    "power": ("pair_type intrinsic extrinsic", "test_size min_gain min_gain_low min_gain_high"),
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


def select_accuracy_and_bleu(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["intrinsic"] == "accuracy") & (table["extrinsic"] == "bleu")]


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
            values = migrate_values(read_study(directory / PARAMETERS_FILE), Settings.model_fields)
            defaults = {name: field.default for name, field in Settings.model_fields.items()}
            self.parameters = {
                name: value
                for name, value in (defaults | values).items()
                if name not in MACHINE_PARAMETERS
            }
        sizes = self.tables["corpus_statistics"]
        self.languages = tuple(sizes.loc[sizes["split"] == "train", "language"])
        self.source_sizes = sizes[sizes["side"] == "source"].set_index("split")
        if len(self.languages) != 2 or "test" not in self.source_sizes.index:
            raise InputError(f"{directory}: tables/corpus_statistics.csv lacks some of its rows.")

    def differs_only_in_seed(self, other: StoredRun) -> bool:
        if not self.parameters or self.parameters["seed"] == other.parameters.get("seed"):
            return False
        # The demo's corpus is generated from the seed.
        digests = [run.input_digests | {"corpus": ""} for run in (self, other)]
        values = [run.parameters | {"seed": 0} for run in (self, other)]
        return digests[0] == digests[1] and values[0] == values[1]

    @cached_property
    def test_references(self) -> frozenset[str]:
        """The distinct reference translations; none if translations/ was not kept."""
        path = self.directory / "translations" / "reference.txt"
        return frozenset(read_lines(path) if path.is_file() else ())

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """BLEU per accuracy point: over the learning curve, or else within each pair type."""
        table = select_accuracy_and_bleu(self.tables["effects"]).assign(covers_sentences=True)
        if self.tables["effects"].empty:
            table = self._fit_slopes().reindex(columns=table.columns).astype(table.dtypes)
        table = table.dropna(subset=["slope", "slope_low", "slope_high"])
        has_curve = (table["pair_type"] == BOTH_PAIR_TYPES).any()
        return table[table["pair_type"].isin([BOTH_PAIR_TYPES] if has_curve else ["hd", "dd"])]

    def _fit_slopes(self) -> pd.DataFrame:
        """Format version 1 has no effects.csv, and only each tuning run's corpus-level scores."""
        systems, tables = self.tables["systems"], []
        for pair_type, rows in systems[systems["system"].isin(TABLE_4)].groupby(
            "pair_type", sort=False
        ):
            scores = rows.pivot_table(index="system", columns="run", values=["accuracy", "bleu"])
            if len(scores) >= _MIN_CLASSIFIERS:
                effects = Effects(
                    scores.index.to_numpy(),
                    {"accuracy": Scores(100 * scores["accuracy"].to_numpy()[:, :1])},
                    {"bleu": Scores(scores["bleu"].to_numpy())},
                )
                tables.append(effects.table.assign(pair_type=pair_type, covers_sentences=False))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
