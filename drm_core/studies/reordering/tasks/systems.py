"""From classifiers to tuned weights and translations."""

from difflib import get_close_matches
from functools import cached_property

from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.reordering.catalogue import BASELINE, RICH, TABLE_4
from drm_core.reordering.curve import (
    BOTH_PAIR_TYPES,
    CURVE,
    CURVE_CONSTANT,
    CURVE_ORACLE,
    CURVE_SEARCHED_ALONE,
    CURVE_STRONGEST,
    CURVE_WEAKEST,
)
from drm_core.reordering.evaluation import evaluate_classifier
from drm_core.reordering.pairs import PAIR_TYPES
from drm_core.studies.reordering.tasks.curve import plan_curve
from drm_core.studies.reordering.tasks.data import DataPlan
from drm_core.studies.reordering.tasks.models import ModelPlan, plan_model
from drm_core.studies.reordering.tasks.predictors import (
    EXTRA,
    Predictor,
    plan_predictors,
    plan_rich,
)
from drm_core.studies.reordering.tasks.user_classifiers import plan_user_predictors
from drm_core.translation.batch import translate_lanes, translate_sentences
from drm_core.translation.pair_features import average_pairs, build_decoder_pairs
from drm_core.translation.tuning.weights import (
    TuningConfig,
    average_weights,
    tune_initial_state,
    tune_weights,
)
from drm_core.utils.errors import InputError

# The classifiers of a family share their weights and their search. The members are fixed, so a
# system's result does not depend on which other systems are requested.
FAMILIES = {BOTH_PAIR_TYPES: list(CURVE)} | {
    pair_type: [name for name, spec in TABLE_4.items() if spec.pair_type == pair_type]
    for pair_type in PAIR_TYPES
}
_GROUPS = {"paper": list(TABLE_4), "curve": [*CURVE, CURVE_CONSTANT, CURVE_ORACLE]}
# An added classifier is tuned alone. Its copy with this suffix has its family's weights instead, so
# that it can be compared with the family's line.
SHARED_SUFFIX, SHARED_KIND = "-shared", "shared weights"


class SystemPlan:
    """Building the plan computes nothing. `added` holds classifiers that were given in Python."""

    def __init__(self, data: DataPlan, added: dict[str, Predictor]) -> None:
        self.data, self.settings, self.added = data, data.settings, added
        self._pairs: dict[tuple[str, str], TaskOutput] = {}

    @cached_property
    def all_predictors(self) -> dict[str, Predictor]:
        """Every classifier that `systems` may name: the paper's, the curve's, then the others."""
        for name in self.settings.classifiers or {}:
            if name in (*_GROUPS, *_GROUPS["curve"]) or name.endswith(SHARED_SUFFIX):
                raise InputError(f"`classifiers` names {name!r}, a reserved name. Choose another.")
        configured = plan_predictors(self.data) | plan_user_predictors(self.data)
        predictors = {name: configured[name] for name in TABLE_4} | plan_curve(self.data)
        predictors |= {RICH: plan_rich(self.data)} | configured | self.added
        return predictors | {
            name + SHARED_SUFFIX: predictor._replace(kind=SHARED_KIND)
            for name, predictor in predictors.items()
            if predictor.kind == EXTRA and name != RICH and self.settings.shared_weights
        }

    def _list_default_systems(self) -> list[str]:
        excluded = set() if self.settings.learning_curve else {*_GROUPS["curve"], RICH}
        if self.settings.rich_classifier:
            excluded.discard(RICH)
        return [
            name
            for name, predictor in self.all_predictors.items()
            if name not in excluded and predictor.kind != SHARED_KIND
        ]

    @cached_property
    def predictors(self) -> dict[str, Predictor]:
        """The classifiers whose systems this study computes."""
        requested = self.settings.systems
        if requested is None:
            requested = self._list_default_systems()
        names = {member for name in requested for member in _GROUPS.get(name, [name])}
        choices = [BASELINE, *_GROUPS, *self.all_predictors]
        if unknown := sorted(names - set(choices)):
            nearest = get_close_matches(unknown[0], choices, n=1, cutoff=0)[0]
            raise InputError(
                f"`systems` names {unknown[0]!r}, which is not a system of this study. "
                f"Did you mean {nearest!r}? The names are: {', '.join(choices)}."
            )
        names |= self.added.keys()
        if not names:
            raise InputError("`systems` is empty. Name at least one system, or set it to null.")
        names |= {
            name + SHARED_SUFFIX
            for name in names - {BASELINE}
            if names.issuperset(self._get_members(name))
        }
        return {name: value for name, value in self.all_predictors.items() if name in names}

    def _get_members(self, system: str) -> list[str]:
        return FAMILIES["+".join(self.all_predictors[system].pair_types)]

    @property
    def names(self) -> list[str]:
        return [BASELINE, *self.predictors]

    @cached_property
    def model_plan(self) -> ModelPlan:
        return plan_model(self.data)

    def plan_evaluation(self, system: str, split: str = "test") -> TaskOutput:
        predictor = self.all_predictors[system]
        return create_task(
            "predicting",
            evaluate_classifier,
            tables=[self.data.plan_pairs(split, name) for name in predictor.pair_types],
            swaps=predictor.swaps[split],
            labels=[self.data.plan_labels(split, name) for name in predictor.pair_types],
            lines=self.data.corpus[split]["lines"],
        )

    def plan_pairs(self, system: str, split: str) -> TaskOutput | None:
        """The system's PAIRs for the decoder; None for the baseline."""
        if system == BASELINE:
            return None
        if (system, split) not in self._pairs:
            predictor = self.all_predictors[system]
            self._pairs[system, split] = create_task(
                "predicting",
                build_decoder_pairs,
                sentences=self.data.plan_source(split),
                tables=[self.data.plan_pairs(split, name) for name in predictor.pair_types],
                swaps=predictor.swaps[split],
                logs=self.settings.log_probabilities,
            )
        return self._pairs[system, split]

    def get_family(self, system: str) -> list[str]:
        """The classifiers for which the system's weights are tuned."""
        if system == BASELINE:
            return []
        members = self._get_members(system)
        is_attached = system in _GROUPS["curve"] or self.all_predictors[system].kind == SHARED_KIND
        is_shared = self.settings.shared_weights and (is_attached or system in members)
        return members if is_shared else [system]

    def plan_weights(self, system: str, run: int) -> TaskOutput:
        family = self.get_family(system)
        if family != FAMILIES[BOTH_PAIR_TYPES]:
            return self._plan_tuning(family, run)
        # Tuned for the whole curve at once, the weights are ill-determined: what the strong
        # classifiers gain from a higher weight, the weak ones lose. At the midpoint, both ends lose
        # about equally against their own weights, which preserves the slope.
        return create_task(
            "averaging",
            average_weights,
            model=self.model_plan.model,
            weights=[self._plan_tuning([end], run) for end in (CURVE_WEAKEST, CURVE_STRONGEST)],
        )

    def _plan_tuning(self, classifiers: list[str], run: int) -> TaskOutput:
        settings = self.settings
        config = TuningConfig(
            settings.shared_rounds,
            settings.tuning_pop_limit,
            settings.nbest_size,
            settings.seed,
            run,
        )
        arguments = {
            "model": self.model_plan.model,
            "source": self.data.plan_source("tune"),
            "references": self.data.plan_target("tune"),
        }
        return create_task(
            "tuning",
            tune_weights,
            **arguments,
            classifiers=[self.plan_pairs(name, "tune") for name in classifiers],
            coherence=settings.coherence,
            state=create_task("warming up", tune_initial_state, **arguments, config=config),
            config=config._replace(rounds=settings.system_rounds),
        )

    def list_lanes(self, system: str) -> list[str]:
        """The classifiers that share the system's search; only itself if it has its own."""
        lanes = [name for name in self.get_family(system) if name not in CURVE_SEARCHED_ALONE]
        return lanes if system in lanes else [system] * (system != BASELINE)

    def plan_guide(self, system: str, split: str = "test") -> TaskOutput | None:
        """The PAIRs that guide the system's shared search; None if it has its own search."""
        if len(lanes := self.list_lanes(system)) < 2:
            return None
        classifiers = [self.plan_pairs(name, split) for name in lanes]
        return create_task("predicting", average_pairs, classifiers=classifiers)

    def plan_translations(
        self, system: str, run: int, share_search: bool = True, split: str = "test"
    ) -> TaskOutput:
        arguments = {
            "model": self.model_plan.model,
            "source": self.data.plan_source(split),
            "weights": self.plan_weights(system, run),
            "pop_limit": self.settings.pop_limit,
        }
        guide = self.plan_guide(system, split)
        if guide is None or not share_search:
            pairs = self.plan_pairs(system, split)
            return create_task("translating", translate_sentences, **arguments, pairs=pairs)
        lanes = {name: self.plan_pairs(name, split) for name in self.list_lanes(system)}
        output = create_task("translating", translate_lanes, **arguments, guide=guide, lanes=lanes)
        return output[system]

    @cached_property
    def outputs(self) -> dict[tuple[str, int], TaskOutput]:
        """The translated test set of each system and run."""
        return {
            (system, run): self.plan_translations(system, run)
            for system in self.names
            for run in range(1, self.settings.tuning_runs + 1)
        }
