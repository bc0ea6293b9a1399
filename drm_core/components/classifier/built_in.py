"""Plan the maxEnt classifiers, and the controls that are derived from one."""

from typing import Any, NamedTuple

from drm_core.nlp.reordering.catalogue import RICH, ClassifierSpec
from drm_core.nlp.reordering.controls import predict_constant, predict_oracle, shuffle_probabilities
from drm_core.nlp.reordering.maxent import predict_swaps, train_classifier
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.translation.inputs import HELD_OUT
from drm_core.systems.translation.pipeline import ClassifierPlan, TranslationPipeline

RICH_SPECS = [ClassifierSpec(pair_type, RICH, 1.0) for pair_type in PAIR_TYPES]


def plan_maxent(
    pipeline: TranslationPipeline, specs: list[ClassifierSpec], seed: int
) -> ClassifierPlan:
    """Plan a model for each of `specs`, which have different pair types."""
    models = {
        spec.pair_type: create_task(
            "classifiers",
            train_classifier,
            pairs=pipeline.plan_pairs("train", spec.pair_type),
            labels=pipeline.plan_labels("train", spec.pair_type),
            lines=pipeline.splits["train"]["lines"],
            spec=spec._replace(fraction=float(spec.fraction)),  # 1 and 1.0 share a cache key
            # The whole training set is the same in every replicate, and the fit has one optimum.
            seed=seed if spec.fraction < 1 else pipeline.settings.seed,
        )
        for spec in specs
    }
    swaps = {
        split: [
            create_task(
                "predicting",
                predict_swaps,
                classifier=model,
                pairs=pipeline.plan_pairs(split, pair_type),
            )
            for pair_type, model in models.items()
        ]
        for split in HELD_OUT
    }
    return ClassifierPlan(list(models), swaps, list(models.values()))


class Control(NamedTuple):
    """The maxEnt classifier `specs` with some probabilities replaced; by default by a constant."""

    specs: list[ClassifierSpec]
    shuffled_fraction: float = 0.0
    oracle_fraction: float = 0.0  # of the pairs, whose order is read from the reference alignment


def plan_control(pipeline: TranslationPipeline, control: Control, seed: int) -> ClassifierPlan:
    trained = plan_maxent(pipeline, control.specs, seed)

    def plan_swaps(split: str, pair_type: str, swap: Any) -> TaskOutput:
        if fraction := control.shuffled_fraction:
            return create_task(
                "predicting", shuffle_probabilities, swap=swap, fraction=fraction, seed=seed
            )
        if fraction := control.oracle_fraction:
            return create_task(
                "predicting",
                predict_oracle,
                swap=swap,
                labels=pipeline.plan_labels(split, pair_type),
                fraction=fraction,
                seed=seed if fraction < 1 else 0,  # so that the replicates share the task
            )
        labels = pipeline.plan_labels("train", pair_type)
        return create_task("predicting", predict_constant, swap=swap, training_labels=labels)

    swaps = {
        split: [plan_swaps(split, *each) for each in zip(trained.pair_types, outputs, strict=True)]
        for split, outputs in trained.swaps.items()
    }
    return ClassifierPlan(trained.pair_types, swaps, [])
