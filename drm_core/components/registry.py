"""The components of the translation pipeline. A new one is registered here."""

from collections.abc import Callable
from typing import Any

from drm_core.components.classifier.component import ClassifierComponent
from drm_core.experiment.model import Component
from drm_core.systems.translation.pipeline import TranslationPipeline

# Each is created from the reference pipeline and the study's settings.
COMPONENTS: dict[str, Callable[[TranslationPipeline, Any], Component[TranslationPipeline]]] = {
    "classifier": ClassifierComponent,
}
