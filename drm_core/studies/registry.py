"""Which study a set of parameters describes. A new study is registered here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import drm_core
from drm_core.studies.base import BaseStudy


def select_study_type(values: Mapping[str, Any]) -> type[BaseStudy]:
    """Only the selected study is imported: `drm_core` resolves its names lazily."""
    if values.keys() & {"evaluate", "command", "variants"}:
        return drm_core.Experiment
    if "table" in values:
        return drm_core.ResultsTable
    if "runs" in values:
        return drm_core.RunComparison
    if "components" in values:
        return drm_core.ComponentStudy
    if drm_core.QualitySettings.is_meant_by(values):
        return drm_core.QualityStudy
    return drm_core.Study


def create_study(values: Mapping[str, Any]) -> BaseStudy:
    return select_study_type(values).from_values(values)


def list_comparable_runs(runs: Mapping[Path, BaseStudy]) -> list[Path]:
    return [path for path, study in runs.items() if study.kind == drm_core.Study.kind]


def create_comparison(runs: Mapping[Path, BaseStudy]) -> BaseStudy | None:
    """Return the study that compares these finished runs, if their type has one."""
    directories = list_comparable_runs(runs)
    return drm_core.RunComparison(directories) if directories else None
