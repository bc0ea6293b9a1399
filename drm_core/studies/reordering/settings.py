"""The parameters of the reordering study."""

from drm_core.components.classifier.settings import ClassifierSelection
from drm_core.systems.translation.settings import TranslationSettings


class Settings(ClassifierSelection, TranslationSettings):
    """The parameters of the translation pipeline, and those that select its classifiers."""
