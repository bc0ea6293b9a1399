"""The classifiers that the user adds to a study, from a params file or from Python."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from drm_core.components.classifier.sample import plan_sample
from drm_core.components.classifier.settings import (
    ClassifierSettings,
)
from drm_core.nlp.reordering.estimator import EstimatorSpec, FeatureFunction, fit_estimator
from drm_core.nlp.reordering.estimator_tasks import attribute_errors, fit_and_predict, try_estimator
from drm_core.nlp.reordering.exchange import read_probabilities
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task, hash_array, hash_path
from drm_core.pipeline.user_tasks import hash_import_path
from drm_core.systems.translation.inputs import HELD_OUT
from drm_core.systems.translation.pipeline import ClassifierPlan, TranslationPipeline
from drm_core.utils.errors import InputError
from drm_core.utils.user_code import ImportPath


def is_fitted(
    pipeline: TranslationPipeline, runner: Runner, options: ClassifierSettings, seeds: list[int]
) -> bool:
    """Whether the cache has every replicate's fit, made with the present source of its modules."""
    try:
        specs = _create_specs(options)
    except InputError:  # a module is missing
        return False
    return all(
        runner.store.has(_plan_fit(pipeline, "", spec, seed).task.key)
        for spec in specs
        for seed in seeds
    )


def plan_trials(
    pipeline: TranslationPipeline, name: str, options: ClassifierSettings
) -> list[TaskOutput]:
    """Plan fitting the classifier on a sample, which finds its faults before the long work."""
    return [
        create_task(
            "trying classifiers",
            try_estimator,
            name=HashedArgument(name),
            spec=spec,
            words=plan_sample(pipeline),
            seed=pipeline.settings.seed,
        )
        for spec in _create_specs(options)
    ]


def plan_probabilities(pipeline: TranslationPipeline, path: Path, pair_type: str) -> ClassifierPlan:
    """Plan reading an external model's probabilities from the table at `path`."""
    table, swaps = hash_path(path), {}
    for split in HELD_OUT:
        pairs = pipeline.plan_identified_pairs(split, pair_type)
        swaps[split] = [create_task("predicting", read_probabilities, path=table, pairs=pairs)]
    return ClassifierPlan([pair_type], swaps, [])


def _hash_code(value: str | None) -> HashedArgument | str | None:
    return hash_import_path(value) if value and ":" in value else value


def _create_specs(options: ClassifierSettings) -> list[EstimatorSpec]:
    code = _hash_code(options.estimator), options.parameters, _hash_code(options.features)
    return [EstimatorSpec._make([*code, name, options.fraction]) for name in options.pair_types]


def _plan_fit(
    pipeline: TranslationPipeline, name: str, spec: EstimatorSpec, seed: int
) -> TaskOutput:
    return create_task(
        "classifiers",
        fit_and_predict,
        name=HashedArgument(name),  # only for messages, so renaming recomputes nothing
        spec=spec,
        pairs=pipeline.plan_pairs("train", spec.pair_type),
        labels=pipeline.plan_labels("train", spec.pair_type),
        lines=pipeline.splits["train"]["lines"],
        held_out_pairs={split: pipeline.plan_pairs(split, spec.pair_type) for split in HELD_OUT},
        seed=seed,
    )


def plan_estimator(
    pipeline: TranslationPipeline, name: str, options: ClassifierSettings, seed: int
) -> ClassifierPlan:
    fitted = [_plan_fit(pipeline, name, spec, seed) for spec in _create_specs(options)]
    return ClassifierPlan(
        options.pair_types,
        {split: [output["swaps"][split] for output in fitted] for split in HELD_OUT},
        [output["classifier"] for output in fitted],
    )


def fit_classifier(
    pipeline: TranslationPipeline,
    runner: Runner,
    name: str,
    seed: int,
    estimator: Any = None,
    features: FeatureFunction | ImportPath | str | None = None,
    pair_type: str = "hd",
    fraction: float = 1.0,
) -> ClassifierPlan:
    """Fit objects that may have no import path, in this process. The plan keeps them."""
    values = {"pair_type": pair_type, "fraction": fraction}
    try:
        options = ClassifierSettings.model_validate(
            values | ({"features": features} if isinstance(features, str) else {})
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"`{first['loc'][0]}`: {first['msg']}.") from None
    if not callable(features):
        is_path = ":" in options.features
        features = ImportPath(options.features, str(Path.cwd())) if is_path else options.features
    plan = ClassifierPlan(options.pair_types, {split: [] for split in HELD_OUT}, [])
    for kind in options.pair_types:
        spec = EstimatorSpec(estimator, {}, features, kind, options.fraction)
        pairs = runner.get(
            {split: pipeline.plan_pairs(split, kind) for split in ("train", *HELD_OUT)}
        )
        labels, lines = runner.get(
            [pipeline.plan_labels("train", kind), pipeline.splits["train"]["lines"]]
        )
        with attribute_errors(name, "on the corpus"), threadpool_limits(1):
            classifier = fit_estimator(spec, pairs["train"], labels, len(lines), seed)
            for split, swaps in plan.swaps.items():
                swaps.append(hash_array(classifier.predict_swaps(pairs[split])))
        plan.models.append(classifier)
    return plan
