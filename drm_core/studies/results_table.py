"""The analysis of a user's own table of results."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.experiment.table.example import EXAMPLE, generate_example
from drm_core.experiment.table.options import Names, TableOptions, create_options
from drm_core.experiment.table.reader import TableReader
from drm_core.parameters.base import migrate_arguments, resolve_path
from drm_core.pipeline.tasks import hash_file
from drm_core.reporting import result_report
from drm_core.reporting.provenance import describe_provenance
from drm_core.reporting.report import Report
from drm_core.reporting.run_record import recover_enclosing_run
from drm_core.studies.result_study import ResultStudy
from drm_core.utils.errors import InputError


class ResultsTable(ResultStudy):
    """Does a better `intrinsic` column give a better `extrinsic` one? See docs/analyse.md.

    Without `intrinsic`, is any system better than the baseline?
    `table` is a file, a DataFrame, or "example". `options` are the others of `drm analyse`.
    """

    kind = "analysis of a table"
    parameter_model = TableOptions

    def __init__(
        self,
        table: str | Path | pd.DataFrame | None,
        intrinsic: Names = None,
        extrinsic: Names = None,
        system: str | None = None,
        group: str | None = None,
        **options: Any,
    ) -> None:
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
        options |= {
            "intrinsic": intrinsic,
            "extrinsic": extrinsic,
            "system": system,
            "group": group,
        }
        self.reader = TableReader(
            data, create_options(table=self.path or self.default_name, **options)
        )
        self.parameters = self.reader.options.model_dump(mode="json")

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(**migrate_arguments(values, cls.parameter_model))

    def hash_inputs(self) -> dict[str, str]:
        digests = super().hash_inputs()
        if translations := self.reader.translations:
            joined = " ".join(map(hash_file, translations.paths))
            digests["translations"] = hashlib.sha256(joined.encode()).hexdigest()
        return digests

    def list_input_paths(self) -> list[Path]:
        translations = self.reader.translations
        return super().list_input_paths() + (translations.paths if translations else [])

    def build_report(self) -> Report:
        if not self.path and self.default_name != EXAMPLE:
            raise InputError("A report must be repeatable, so it needs a file. Save the DataFrame.")
        reader, report = self.reader, result_report.build_report(self.result)
        tables, methods = {} if self.path else {EXAMPLE: generate_example()}, report.methods
        if reader.translations:
            signatures = reader.translations.signatures
            tables |= {"significance": self.significance, "signatures": signatures}
            listed = "; ".join(f"{self.result.get_label(n)}: {s}" for n, s in signatures.to_numpy())
            methods += (
                " Translations were scored with these settings, in sacreBLEU's notation "
                f"[@post2018]: {listed}."
            )
        setting = [reader.describe_size(), report.setting, *reader.describe_directions()]
        digests = {k: v for k, v in self.hash_inputs().items() if k not in self.parameters}
        return report._replace(
            data_name=self.path.name if self.path else "a synthetic example",
            setting=" ".join(filter(None, setting)),
            findings=[
                *report.findings,
                f"How the table was read: {' '.join(reader.list_remarks())}",
            ],
            methods=methods,
            tables={**report.tables, **tables},
            provenance=describe_provenance(self.parameters, digests),
            results={**report.results, "significance": self.significance},
        )

    @property
    def result(self) -> ExperimentResult:
        return self.reader.result

    @property
    def notes(self) -> list[str]:
        """Every decision about the table."""
        reader = self.reader
        return [reader.describe_size(), *reader.describe_directions(), *reader.list_remarks()]

    @cached_property
    def significance(self) -> pd.DataFrame | None:  # type: ignore[override]
        return self.reader.tabulate_significance()
