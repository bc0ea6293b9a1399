"""The learning curve's classifiers and its two controls."""

from drm_core.nlp.reordering.catalogue import ClassifierSpec
from drm_core.nlp.reordering.controls import predict_constant, predict_oracle
from drm_core.nlp.reordering.curve import (
    CURVE_CONSTANT,
    CURVE_ORACLE,
    CURVE_STRONGEST,
    create_curve_specs,
)
from drm_core.pipeline.tasks import create_task
from drm_core.studies.reordering.tasks.data import HELD_OUT, DataPlan
from drm_core.studies.reordering.tasks.predictors import (
    CONTROL,
    UPPER_BOUND,
    Predictor,
    plan_built_in,
)

CURVE_KIND = "curve"  # in the tables' column `kind`


def list_curve_specs(data: DataPlan) -> dict[str, list[ClassifierSpec]]:
    """The grid depends on the corpus's number of lines, and on no result."""
    return create_curve_specs(len(data.lines["train"].source))


def plan_curve(data: DataPlan, seed: int) -> dict[str, Predictor]:
    predictors = {
        name: plan_built_in(data, CURVE_KIND, specs, seed)
        for name, specs in list_curve_specs(data).items()
    }
    pair_types = predictors[CURVE_STRONGEST].pair_types
    constant = Predictor(CONTROL, pair_types, {split: [] for split in HELD_OUT}, [])
    oracle = Predictor(UPPER_BOUND, pair_types, {split: [] for split in HELD_OUT}, [])
    for split in HELD_OUT:
        for pair_type, swap in zip(
            pair_types, predictors[CURVE_STRONGEST].swaps[split], strict=True
        ):
            training_labels, labels = (
                data.plan_labels("train", pair_type),
                data.plan_labels(split, pair_type),
            )
            constant.swaps[split].append(
                create_task(
                    "predicting", predict_constant, swap=swap, training_labels=training_labels
                )
            )
            oracle.swaps[split].append(
                create_task(
                    "predicting", predict_oracle, swap=swap, labels=labels, fraction=1.0, seed=0
                )
            )
    return predictors | {CURVE_CONSTANT: constant, CURVE_ORACLE: oracle}
