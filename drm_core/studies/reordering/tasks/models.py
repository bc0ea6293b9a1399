"""The translation model that all systems share."""

from typing import Any, NamedTuple

from drm_core.nlp.language_model.kneser_ney import train_language_model
from drm_core.nlp.translation.model_builders import MODEL_BUILDERS
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task
from drm_core.studies.reordering.tasks.data import HELD_OUT, DataPlan


class ModelPlan(NamedTuple):
    model: Any  # a TranslationModel whose fields are TaskOutputs
    rule_scores: TaskOutput  # an array with a row for each rule


def plan_language_model(data: DataPlan) -> TaskOutput:
    text = data.lm_text["text"] if data.lm_text else data.plan_target("train")
    return create_task(
        "language model", train_language_model, sentences=text, order=data.settings.lm_order
    )


def plan_model(data: DataPlan) -> ModelPlan:
    builder = MODEL_BUILDERS[data.settings.decoder]
    grammar = create_task(
        "grammar",
        builder.extract_grammar,
        source=data.plan_source("train"),
        target=data.plan_target("train"),
        links=data.links["train"],
        sentences=[data.plan_source(split) for split in HELD_OUT],
        rules_per_source=data.settings.rules_per_source,
        # Extraction's temporary files are large, and the system's directory may be in memory.
        temporary_directory=HashedArgument(data.settings.cache_directory),
    )
    lm = plan_language_model(data)["model"]
    table = create_task("grammar", builder.index_grammar, grammar=grammar, lm=lm)
    return ModelPlan(builder.model_type(grammar, lm, table), grammar["log_scores"])
