"""Does a better component give a better system, and how much better must it be?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drm_core.nlp.translation.serving.system import TranslationSystem
    from drm_core.studies.components.study import ComponentStudy
    from drm_core.studies.quality_estimation.study import QualityStudy
    from drm_core.studies.reordering.comparison.runs import RunComparison
    from drm_core.studies.reordering.settings import Settings
    from drm_core.studies.reordering.study import Study
    from drm_core.studies.results_table import ResultsTable
    from drm_core.studies.user_experiment.study import Experiment
    from drm_core.systems.quality_estimation.settings import QualitySettings
    from drm_core.utils.errors import InputError

__all__ = [
    "ComponentStudy",
    "Experiment",
    "InputError",
    "QualitySettings",
    "QualityStudy",
    "ResultsTable",
    "RunComparison",
    "Settings",
    "Study",
    "TranslationSystem",
]
_MODULES = {
    "ComponentStudy": ".studies.components.study",
    "Experiment": ".studies.user_experiment.study",
    "InputError": ".utils.errors",
    "QualitySettings": ".systems.quality_estimation.settings",
    "QualityStudy": ".studies.quality_estimation.study",
    "RunComparison": ".studies.reordering.comparison.runs",
    "ResultsTable": ".studies.results_table",
    "Settings": ".studies.reordering.settings",
    "Study": ".studies.reordering.study",
    "TranslationSystem": ".nlp.translation.serving.system",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `drm --help` and the workers start quickly.
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(_MODULES[name], __name__), name)
