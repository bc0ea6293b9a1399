"""The run sequence that `drm run`, `drm analyse` and `drm compare` share."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from drm_core.io.tables import format_csv
from drm_core.pipeline.profiling import measure_cost
from drm_core.reporting.output_files import write_files
from drm_core.reporting.provenance import MACHINE_PARAMETERS
from drm_core.reporting.rendering import render_cached, render_report
from drm_core.reporting.run_directory import (
    check_directory,
    check_input_paths,
    check_writable,
    format_parameters,
    publish_run,
)
from drm_core.reporting.run_record import PARAMETERS_FILE, RunRecord
from drm_core.studies.base import BaseStudy
from drm_core.utils.temporary import create_temporary_directory


def check_run(study: BaseStudy, directory: Path, overwrite: bool = False) -> RunRecord:
    """Raise InputError unless the study may write to `directory`."""
    if study.runner:
        check_writable(study.runner.store.directory, "Set `cache_dir` to a writable directory.")
    origin = study.origin
    if isinstance(origin, Path):
        origin = os.path.relpath(origin.resolve(), directory.resolve())
    record = RunRecord(kind=study.kind, origin=origin, inputs=study.hash_inputs())
    check_output_directory(directory, record, study.parameters, study.list_input_paths(), overwrite)
    return record


def check_output_directory(
    directory: Path,
    record: RunRecord,
    parameters: Mapping[str, Any],
    input_paths: Iterable[Path],
    overwrite: bool,
) -> None:
    check_writable(directory, "Choose another directory with --out.")
    check_input_paths(directory, input_paths)
    if not overwrite:
        check_directory(directory, record, parameters)


def run_study(study: BaseStudy, directory: Path, overwrite: bool = False) -> str:
    """Check, compute and write, and return the findings as text.

    `directory` changes only if every step succeeds.
    """
    record = check_run(study, directory, overwrite)
    study.check_inputs()
    study.compute()
    with create_temporary_directory(directory) as staging_directory:
        with measure_cost(with_children=True) as cost:
            findings = _render(study, record, staging_directory)
            files = study.build_files() | {PARAMETERS_FILE: format_parameters(study.parameters)}
        if study.runner:
            study.runner.costs.append(("report", cost))
            files["tables/timings.csv"] = format_csv(study.runner.timings())
        write_files(files, staging_directory)
        publish_run(staging_directory, directory, record, study.parameters, overwrite)
    return findings


def _render(study: BaseStudy, record: RunRecord, directory: Path) -> str:
    if not study.runner:
        return render_report(study.build_report(), directory)
    parameters = {n: value for n, value in study.parameters.items() if n not in MACHINE_PARAMETERS}
    identity = [parameters, record.inputs, study.runner.list_used_keys()]
    return render_cached(study.build_report, directory, study.runner.store, identity)
