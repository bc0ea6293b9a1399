"""The built-in sources of a system's probabilities of a swap. Planning them computes nothing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from drm_core.nlp.reordering.catalogue import RICH, TABLE_4, ClassifierSpec
from drm_core.nlp.reordering.controls import (
    CONSTANT,
    ORACLES,
    SHUFFLED,
    TRAINED,
    predict_constant,
    predict_oracle,
    shuffle_probabilities,
)
from drm_core.nlp.reordering.exchange import read_probabilities
from drm_core.nlp.reordering.maxent import predict_swaps, train_classifier
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task, hash_path
from drm_core.studies.reordering.tasks.data import HELD_OUT, DataPlan

# The values of the tables' column `kind`.
PAPER, CONTROL, UPPER_BOUND, EXTRA = "table 4", "control", "upper bound", "extra"


class Predictor(NamedTuple):
    kind: str
    pair_types: list[str]
    # For "tune" and "test": the pairs' probabilities of a swap, for each pair type.
    swaps: dict[str, list[TaskOutput | HashedArgument]]
    # The fitted classifier of each pair type: a TaskOutput, or an EstimatorClassifier that was
    # fitted in this process. Empty if the predictor cannot classify the pairs of a new sentence.
    classifiers: list[Any]


def plan_predictors(data: DataPlan, seed: int) -> dict[str, Predictor]:
    """Plan Table 4's classifiers, and the ladder and `rich` if the settings ask for them."""
    predictors = {name: plan_built_in(data, PAPER, [spec], seed) for name, spec in TABLE_4.items()}
    if data.settings.ladder:
        predictors |= plan_ladder(data, seed)
    if data.settings.rich_classifier:
        predictors[RICH] = plan_rich(data)
    return predictors


def plan_built_in(data: DataPlan, kind: str, specs: list[ClassifierSpec], seed: int) -> Predictor:
    """Plan a maxEnt classifier for each of `specs`, which have different pair types."""
    classifiers = [
        create_task(
            "classifiers",
            train_classifier,
            pairs=data.plan_pairs("train", spec.pair_type),
            labels=data.plan_labels("train", spec.pair_type),
            lines=data.corpus["train"]["lines"],
            spec=spec._replace(fraction=float(spec.fraction)),  # 1 and 1.0 share a cache key
            # The whole training set is the same in every replicate, and the fit has one optimum.
            seed=seed if spec.fraction < 1 else data.settings.seed,
        )
        for spec in specs
    ]
    pair_types = [spec.pair_type for spec in specs]
    swaps: dict[str, list[TaskOutput | HashedArgument]] = {
        split: [
            create_task(
                "predicting",
                predict_swaps,
                classifier=classifier,
                pairs=data.plan_pairs(split, name),
            )
            for classifier, name in zip(classifiers, pair_types, strict=True)
        ]
        for split in HELD_OUT
    }
    return Predictor(kind, pair_types, swaps, classifiers)


def plan_rich(data: DataPlan) -> Predictor:
    specs = [ClassifierSpec(name, RICH, 1.0) for name in PAIR_TYPES]
    return plan_built_in(data, EXTRA, specs, data.settings.seed)


def plan_ladder(data: DataPlan, seed: int) -> dict[str, Predictor]:
    """Plan the rungs that are derived from the classifier TRAINED."""
    trained = plan_built_in(data, PAPER, [TABLE_4[TRAINED]], seed)
    (pair_type,) = trained.pair_types

    def plan_rung(name: str) -> Predictor:
        def plan_swaps(split: str) -> TaskOutput:
            (swap,) = trained.swaps[split]
            if name == CONSTANT:
                labels = data.plan_labels("train", pair_type)
                return create_task(
                    "predicting", predict_constant, swap=swap, training_labels=labels
                )
            if name in SHUFFLED:
                return create_task(
                    "predicting",
                    shuffle_probabilities,
                    swap=swap,
                    fraction=SHUFFLED[name],
                    seed=seed,
                )
            return create_task(
                "predicting",
                predict_oracle,
                swap=swap,
                labels=data.plan_labels(split, pair_type),
                fraction=ORACLES[name],
                seed=seed,
            )

        return _plan_one_pair_type(
            UPPER_BOUND if name in ORACLES else CONTROL, pair_type, plan_swaps
        )

    return {name: plan_rung(name) for name in (CONSTANT, *SHUFFLED, *ORACLES)}


def plan_probabilities(data: DataPlan, path: Path, pair_type: str) -> Predictor:
    """Plan reading an external model's probabilities from the table at `path`."""
    table = hash_path(path)

    def plan_swaps(split: str) -> TaskOutput:
        pairs = data.identified_pairs(split, pair_type)
        return create_task("predicting", read_probabilities, path=table, pairs=pairs)

    return _plan_one_pair_type(EXTRA, pair_type, plan_swaps)


def count_training_pairs(runner: Runner, predictor: Predictor) -> int | None:
    """Return the number of pairs that `predictor` was fitted on, or None if it is unknown."""
    counts = [
        runner.get(classifier["instances"])
        if isinstance(classifier, TaskOutput)
        else classifier.instances
        for classifier in predictor.classifiers
    ]
    return sum(counts) if counts else None


def _plan_one_pair_type(
    kind: str, pair_type: str, plan_swaps: Callable[[str], TaskOutput | HashedArgument]
) -> Predictor:
    return Predictor(kind, [pair_type], {split: [plan_swaps(split)] for split in HELD_OUT}, [])
