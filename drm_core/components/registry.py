"""The components of the translation pipeline. A new one is registered here."""

from drm_core.components.aligner import AlignerComponent
from drm_core.components.base import PipelineComponent
from drm_core.components.classifier.component import ClassifierComponent
from drm_core.components.dependency_parser import DependencyParserComponent
from drm_core.components.language_model import LanguageModelComponent
from drm_core.components.training_data import DataComponent

COMPONENTS: dict[str, type[PipelineComponent]] = {
    "data": DataComponent,
    "aligner": AlignerComponent,
    "language_model": LanguageModelComponent,
    "parser": DependencyParserComponent,
    "classifier": ClassifierComponent,
}
