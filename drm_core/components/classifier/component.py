"""Every classifier as a variant of the translation pipeline, and its scores on the test pairs."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import pandas as pd

from drm_core.components.base import PipelineComponent
from drm_core.components.classifier import user
from drm_core.components.classifier.built_in import RICH_SPECS, Control, plan_control, plan_maxent
from drm_core.components.classifier.neural import plan_encoder_trial, plan_neural
from drm_core.components.classifier.settings import EXTERNAL, NEURAL, ClassifierSelection
from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.model import Replicate, Variant
from drm_core.experiment.result import CONTROL, FITTED, TOP, Terms
from drm_core.nlp.reordering.catalogue import BASELINE, NUMBERS, RICH, TABLE_4, ClassifierSpec
from drm_core.nlp.reordering.controls import CONSTANT, ORACLES, SHUFFLED, TRAINED
from drm_core.nlp.reordering.curve import (
    BOTH_PAIR_TYPES,
    CURVE,
    CURVE_CONSTANT,
    CURVE_ORACLE,
    CURVE_STRONGEST,
    CURVE_TOP,
    create_curve_specs,
)
from drm_core.nlp.reordering.evaluation import ClassifierStatistics, evaluate_classifier
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.translation.evaluation import Pipelines
from drm_core.systems.translation.pipeline import ClassifierPlan, TranslationPipeline
from drm_core.utils.errors import InputError

# The values of the tables' column `kind`, besides BASELINE and CONTROL.
PAPER, CURVE_KIND, UPPER_BOUND, EXTRA = "table 4", "curve", "upper bound", "extra"
BUILT_IN = [BASELINE, *TABLE_4, *CURVE, CURVE_CONSTANT, CURVE_ORACLE, RICH]
_PERCENTAGE = MetricSpec(best_score=100.0, factor=100, in_points=True)
_METRICS = {
    "accuracy": _PERCENTAGE,
    "macro_f1": _PERCENTAGE,
    "log_loss": MetricSpec(lower_is_better=True, best_score=0.0),
}

AddedClassifiers = Mapping[str, Mapping[int, ClassifierPlan]]  # by name and replicate's seed


class ClassifierComponent(PipelineComponent):
    terms = Terms("classifier", "classifiers", group="pair type")
    description = (
        "A reordering classifier predicts whether two source words swap their order in the "
        "translation, and its accuracy is the percentage of word pairs that it gets right. "
        "`curve-1` to `curve-10` learn from more and more sentences. `curve-constant` knows "
        "nothing, and `curve-oracle` reads the answer from the reference translation."
    )
    precision = 0.3
    stages = ("classifiers", "encoding", "neural classifier")
    weak, candidates, oracle = next(iter(CURVE)), [CURVE_STRONGEST], CURVE_ORACLE
    metrics: Mapping[str, MetricSpec] = _METRICS

    def __init__(
        self,
        pipeline: TranslationPipeline,
        settings: ClassifierSelection,
        added: AddedClassifiers | None = None,
    ) -> None:
        """`added` holds the classifiers that were given in Python."""
        super().__init__(pipeline, settings)
        self._added = added or {}

    @cached_property
    def _specs(self) -> dict[str, list[ClassifierSpec]]:
        """The maxEnt classifiers. The curve depends on the number of lines, and on no result."""
        curve = create_curve_specs(len(self.reference.inputs.lines["train"].source))
        return {name: [spec] for name, spec in TABLE_4.items()} | curve | {RICH: RICH_SPECS}

    @cached_property
    def catalogue(self) -> dict[str, Variant[TranslationPipeline]]:
        """Every variant that `systems` may name, in the order of the tables."""
        pipeline, settings, variants = self.reference, self.settings, {}

        def add_variant(
            name: str, kind: str, pair_type: str, plan: Callable[[int], Any], role: str = CONTROL
        ) -> None:
            def plan_artifact(replicates: list[Replicate]) -> TranslationPipeline:
                return pipeline.override(classifiers=[plan(each.seed) for each in replicates])

            variants[name] = Variant(name, plan_artifact, role, pair_type, kind)

        def add_maxent(name: str, kind: str, pair_type: str, role: str) -> None:
            plan = partial(plan_maxent, pipeline, self._specs[name])
            add_variant(name, kind, pair_type, plan, role)

        def add_control(name: str, control: Control) -> None:
            kind = UPPER_BOUND if control.oracle_fraction else CONTROL
            pair_type = "+".join(spec.pair_type for spec in control.specs)
            add_variant(name, kind, pair_type, partial(plan_control, pipeline, control))

        # The paper's classifiers are all close to their best, so their slope is their top slope.
        for name, spec in TABLE_4.items():
            add_maxent(name, PAPER, spec.pair_type, TOP)
        for name in CURVE:
            add_maxent(name, CURVE_KIND, BOTH_PAIR_TYPES, TOP if name in CURVE_TOP else FITTED)
        add_control(CURVE_CONSTANT, Control(RICH_SPECS))
        add_control(CURVE_ORACLE, Control(RICH_SPECS, oracle_fraction=1.0))
        add_maxent(RICH, EXTRA, BOTH_PAIR_TYPES, CONTROL)
        add_control(CONSTANT, Control(self._specs[TRAINED]))
        for name, fraction in SHUFFLED.items():
            add_control(name, Control(self._specs[TRAINED], shuffled_fraction=fraction))
        for name, fraction in ORACLES.items():
            add_control(name, Control(self._specs[TRAINED], oracle_fraction=fraction))
        for name, options in settings.list_estimators().items():
            plan = partial(user.plan_estimator, pipeline, name, options)
            add_variant(name, EXTRA, options.pair_type, plan)
        if settings.probabilities:
            pair_type = settings.custom_pair_type
            external = user.plan_probabilities(pipeline, settings.probabilities, pair_type)
            add_variant(EXTERNAL, EXTRA, pair_type, lambda seed: external)
        if encoder := settings.encoder:
            add_variant(NEURAL, EXTRA, BOTH_PAIR_TYPES, partial(plan_neural, pipeline, encoder))
        for name, plans in self._added.items():
            pair_type = "+".join(plans[pipeline.settings.seed].pair_types)
            add_variant(name, EXTRA, pair_type, plans.__getitem__)
        return variants

    def list_alternatives(self) -> list[Variant[TranslationPipeline]]:
        names = self.settings.select_systems([BASELINE, *self.catalogue]) | self._added.keys()
        if not names:
            raise InputError("`systems` is empty. Name at least one system, or set it to null.")
        return [each for name, each in self.catalogue.items() if name in names]

    def check_inputs(self, runner: Runner, pipelines: Pipelines) -> None:
        """Try the settings' unfitted classifiers among `pipelines` on a sample."""
        settings, trials = self.settings, []
        estimators = settings.list_estimators()
        for name, pipeline in pipelines.items():
            if name in self._added or not pipeline.classifiers:
                continue
            models = pipeline.classifiers[0].models
            is_fitted = all(runner.store.has(model.task.key) for model in models)
            if name in estimators:
                trials += [] if is_fitted else user.plan_trials(pipeline, name, estimators[name])
            elif name == NEURAL and not is_fitted:
                trials.append(plan_encoder_trial(str(settings.encoder), pipeline.settings.device))
        runner.compute(trials)
        if settings.probabilities and EXTERNAL in pipelines:
            runner.get(pipelines[EXTERNAL].classifiers[0].swaps)

    # Intrinsic scores

    def plan_scores(self, pipelines: Pipelines) -> dict[str, list[TaskOutput]]:
        """Map each classifier to its ClassifierScores on the test pairs, in each replicate."""

        def plan_replicate(pipeline: TranslationPipeline, plan: ClassifierPlan) -> TaskOutput:
            return create_task(
                "predicting",
                evaluate_classifier,
                tables=[pipeline.plan_pairs("test", name) for name in plan.pair_types],
                swaps=plan.swaps["test"],
                labels=[pipeline.plan_labels("test", name) for name in plan.pair_types],
                lines=pipeline.splits["test"]["lines"],
            )

        return {
            name: [plan_replicate(pipeline, classifier) for classifier in pipeline.classifiers]
            for name, pipeline in pipelines.items()
            if pipeline.classifiers
        }

    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        scores: dict[str, Any] = self.plan_scores(artifacts)
        test_set = self.reference.inputs.corpus.task.key
        return [
            Evaluation(name, [*scores], test_set, ClassifierStatistics([*scores.values()], name))
            for name in self.metrics
            if scores
        ]

    def tabulate_scores(self, runner: Runner, pipelines: Pipelines) -> pd.DataFrame:
        """Return a row for each classifier, with the means of its scores over the replicates."""
        rows = []
        for name, replicates in runner.get(self.plan_scores(pipelines)).items():
            variant, classifier = self.catalogue[name], pipelines[name].classifiers[0]
            row: dict[str, Any] = self._specs[name][0]._asdict() if name in self._specs else {}
            row |= {"number": NUMBERS.get(name), "system": name, "kind": variant.kind}
            row["pair_type"] = variant.group
            row["training_pairs"] = _count_instances(runner, classifier.models)
            for score in replicates[0].scores:  # with `statistics.mean`, a count stays an int
                row[score] = statistics.mean(each.scores[score] for each in replicates)
            rows.append(row)
        # These columns exist even if `systems` selects no classifier that fills them.
        columns = "number system kind pair_type features fraction training_pairs accuracy macro_f1"
        table = pd.DataFrame(rows)
        table = table.reindex(columns=list(dict.fromkeys([*columns.split(), *table.columns])))
        texts = dict.fromkeys(["system", "kind", "pair_type", "features"], "str")
        return table.astype({"number": "Int64", "training_pairs": "Int64", **texts})


def _count_instances(runner: Runner, models: Sequence[Any]) -> int | None:
    """Return the number of pairs that `models` were fitted on, or None without any."""
    counts = [
        runner.get(model["instances"]) if isinstance(model, TaskOutput) else model.instances
        for model in models
    ]
    return sum(counts) if counts else None
