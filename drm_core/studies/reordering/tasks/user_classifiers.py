"""The classifiers that the user adds to a study, from a params file or from Python."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from drm_core.nlp.reordering.estimator import EstimatorSpec, FeatureFunction, fit_estimator
from drm_core.nlp.reordering.estimator_tasks import attribute_errors, fit_and_predict, try_estimator
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task, hash_array
from drm_core.studies.reordering.classifier_settings import (
    CUSTOM,
    EXTERNAL,
    NEURAL,
    ClassifierSettings,
)
from drm_core.studies.reordering.settings import Settings
from drm_core.studies.reordering.tasks.data import HELD_OUT, DataPlan
from drm_core.studies.reordering.tasks.neural import plan_encoder_trial, plan_neural_predictor
from drm_core.studies.reordering.tasks.predictors import EXTRA, Predictor, plan_probabilities
from drm_core.studies.reordering.tasks.sample import plan_sample
from drm_core.utils.errors import InputError
from drm_core.utils.user_code import ImportPath


def list_user_classifiers(settings: Settings) -> dict[str, ClassifierSettings]:
    """Return `classifiers`, and `custom` if `estimator` or `feature_function` is given."""
    classifiers = dict(settings.classifiers or {})
    implied = {
        CUSTOM: settings.estimator or settings.feature_function,
        EXTERNAL: settings.probabilities,
        NEURAL: settings.encoder,
    }
    for name in classifiers:
        if implied.get(name.lower()):
            raise InputError(f"`classifiers` names {name!r}, which another parameter adds too.")
    if implied[CUSTOM]:
        classifiers[CUSTOM] = ClassifierSettings(
            estimator=settings.estimator,
            features=settings.feature_function or "both",
            pair_type=settings.custom_pair_type,
        )
    return classifiers


def plan_user_predictors(data: DataPlan, seed: int) -> dict[str, Predictor]:
    """Plan the settings' own classifiers. Their modules are hashed, and not imported."""
    settings = data.settings
    predictors = {
        name: _plan_estimator(data, name, options, seed)
        for name, options in list_user_classifiers(settings).items()
    }
    if settings.probabilities:
        predictors[EXTERNAL] = plan_probabilities(
            data, settings.probabilities, settings.custom_pair_type
        )
    if settings.encoder:
        predictors[NEURAL] = plan_neural_predictor(data, seed)
    return predictors


def _is_cached(runner: Runner, predictor: Predictor) -> bool:
    return all(runner.store.has(output.task.key) for output in predictor.classifiers)


def is_fitted(data: DataPlan, runner: Runner, options: ClassifierSettings) -> bool:
    """Whether the cache has every replicate's fit, made with the present source of its modules."""
    try:
        specs = _create_specs(options)
    except InputError:  # a module is missing
        return False
    return all(
        runner.store.has(_plan_fit(data, "", spec, seed).task.key)
        for spec in specs
        for seed in data.replicate_seeds
    )


def check_user_classifiers(
    data: DataPlan, runner: Runner, predictors: dict[str, Predictor]
) -> None:
    """Try each of the settings' classifiers among `predictors` on a sample, unless it is fitted."""
    trials = [
        create_task(
            "trying classifiers",
            try_estimator,
            name=HashedArgument(name),
            spec=spec,
            words=plan_sample(data),
            seed=data.settings.seed,
        )
        for name, options in list_user_classifiers(data.settings).items()
        if name in predictors and not _is_cached(runner, predictors[name])
        for spec in _create_specs(options)
    ]
    if (
        data.settings.encoder
        and NEURAL in predictors
        and not _is_cached(runner, predictors[NEURAL])
    ):
        trials.append(plan_encoder_trial(data))
    runner.compute(trials)


def _hash_code(value: str | None) -> HashedArgument | str | None:
    """An import path enters the cache key with all the code that its module imports."""
    if value is None or ":" not in value:
        return value
    path = ImportPath(value, str(Path.cwd())).add_digest()
    return HashedArgument(path, f"{value} {path.digest}")


def _create_specs(options: ClassifierSettings) -> list[EstimatorSpec]:
    code = _hash_code(options.estimator), options.parameters, _hash_code(options.features)
    return [EstimatorSpec._make([*code, name, options.fraction]) for name in options.pair_types]


def _plan_fit(data: DataPlan, name: str, spec: EstimatorSpec, seed: int) -> TaskOutput:
    return create_task(
        "classifiers",
        fit_and_predict,
        name=HashedArgument(name),  # only for messages, so renaming recomputes nothing
        spec=spec,
        pairs=data.plan_pairs("train", spec.pair_type),
        labels=data.plan_labels("train", spec.pair_type),
        lines=data.corpus["train"]["lines"],
        held_out_pairs={split: data.plan_pairs(split, spec.pair_type) for split in HELD_OUT},
        seed=seed,
    )


def _plan_estimator(data: DataPlan, name: str, options: ClassifierSettings, seed: int) -> Predictor:
    fitted = [_plan_fit(data, name, spec, seed) for spec in _create_specs(options)]
    return Predictor(
        EXTRA,
        options.pair_types,
        {split: [output["swaps"][split] for output in fitted] for split in HELD_OUT},
        [output["classifier"] for output in fitted],
    )


def fit_predictor(
    data: DataPlan,
    runner: Runner,
    name: str,
    seed: int,
    estimator: Any = None,
    features: FeatureFunction | ImportPath | str | None = None,
    pair_type: str = "hd",
    fraction: float = 1.0,
) -> Predictor:
    """Fit objects that may have no import path, in this process. The predictor keeps them."""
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
    predictor = Predictor(EXTRA, options.pair_types, {split: [] for split in HELD_OUT}, [])
    for kind in options.pair_types:
        spec = EstimatorSpec(estimator, {}, features, kind, options.fraction)
        pairs = runner.get({split: data.plan_pairs(split, kind) for split in ("train", *HELD_OUT)})
        labels, lines = runner.get([data.plan_labels("train", kind), data.corpus["train"]["lines"]])
        with attribute_errors(name, "on the corpus"), threadpool_limits(1):
            classifier = fit_estimator(spec, pairs["train"], labels, len(lines), seed)
            for split, swaps in predictor.swaps.items():
                swaps.append(hash_array(classifier.predict_swaps(pairs[split])))
        predictor.classifiers.append(classifier)
    return predictor
