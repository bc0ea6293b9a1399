"""Using a stored run without importing the code that its params.yml names."""

from typing import Any

from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.studies.reordering.classifier_settings import CUSTOM
from drm_core.studies.reordering.study import Study
from drm_core.studies.reordering.tasks.user_classifiers import is_fitted, list_user_classifiers


def remove_unfitted_classifiers(study: Study) -> tuple[Study, list[str]]:
    """Return the study without the user's classifiers that the cache lacks, and their names.

    Fitting one would import its code. The results of the other systems do not depend on them.
    """
    settings = study.settings
    removed = [
        name
        for name, options in list_user_classifiers(settings).items()
        if (options.estimator or ":" in options.features)
        and not is_fitted(study.data, study.runner, options)
    ]
    if not removed:
        return study, []
    classifiers = settings.classifiers or {}
    changes: dict[str, Any] = {
        "classifiers": {name: each for name, each in classifiers.items() if name not in removed}
    }
    if CUSTOM in removed:
        changes |= {"estimator": None, "feature_function": None}
    if settings.systems is not None:
        changes["systems"] = [
            BASELINE,
            *(each for each in settings.systems if each not in removed),
        ]
    return Study(settings.model_copy(update=changes), study.plan.added), removed
