"""From classifiers to tuned weights and translations. Each system is tuned for itself."""

from difflib import get_close_matches
from functools import cached_property

from drm_core.nlp.reordering.catalogue import BASELINE, RICH, TABLE_4
from drm_core.nlp.reordering.curve import CURVE, CURVE_CONSTANT, CURVE_ORACLE
from drm_core.nlp.reordering.evaluation import evaluate_classifier
from drm_core.nlp.translation.search.batch import translate_sentences
from drm_core.nlp.translation.search.pair_features import build_decoder_pairs
from drm_core.nlp.translation.tuning.search_width import POP_LIMITS, choose_pop_limit
from drm_core.nlp.translation.tuning.weights import TuningConfig, tune_initial_state, tune_weights
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.studies.reordering.settings import AUTO
from drm_core.studies.reordering.tasks.curve import plan_curve
from drm_core.studies.reordering.tasks.data import DataPlan
from drm_core.studies.reordering.tasks.models import ModelPlan, plan_model
from drm_core.studies.reordering.tasks.predictors import Predictor, plan_predictors, plan_rich
from drm_core.studies.reordering.tasks.user_classifiers import plan_user_predictors
from drm_core.utils.errors import InputError

_GROUPS = {"paper": list(TABLE_4), "curve": [*CURVE, CURVE_CONSTANT, CURVE_ORACLE]}


class SystemPlan:
    """Building the plan computes nothing. A `run` is a replicate's number, counted from 1."""

    def __init__(self, data: DataPlan, added: dict[str, list[Predictor]]) -> None:
        """`added` holds the classifiers that were given in Python, each fitted for every run."""
        self.data, self.settings, self.added = data, data.settings, added
        self.runs = range(1, self.settings.tuning_runs + 1)
        self._pairs: dict[tuple[str, int, str], TaskOutput] = {}

    @cached_property
    def _replicates(self) -> list[dict[str, Predictor]]:
        for name in self.settings.classifiers or {}:
            if name in (*_GROUPS, *_GROUPS["curve"]):
                raise InputError(f"`classifiers` names {name!r}, a reserved name. Choose another.")
        replicates = []
        for index, seed in enumerate(self.data.replicate_seeds):
            configured = plan_predictors(self.data, seed) | plan_user_predictors(self.data, seed)
            predictors = {name: configured[name] for name in TABLE_4} | plan_curve(self.data, seed)
            added = {name: fits[index] for name, fits in self.added.items()}
            replicates.append(predictors | {RICH: plan_rich(self.data)} | configured | added)
        return replicates

    def get_predictor(self, system: str, run: int) -> Predictor:
        return self._replicates[run - 1][system]

    @property
    def all_predictors(self) -> dict[str, Predictor]:
        """Run 1 of every classifier that `systems` may name: the paper's, the curve's, the rest."""
        return self._replicates[0]

    def _list_default_systems(self) -> list[str]:
        excluded = set() if self.settings.learning_curve else {*_GROUPS["curve"], RICH}
        if self.settings.rich_classifier:
            excluded.discard(RICH)
        return [name for name in self.all_predictors if name not in excluded]

    @cached_property
    def predictors(self) -> dict[str, Predictor]:
        """Run 1 of the classifiers whose systems this study computes."""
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
        return {name: value for name, value in self.all_predictors.items() if name in names}

    @property
    def names(self) -> list[str]:
        return [BASELINE, *self.predictors]

    @cached_property
    def model_plan(self) -> ModelPlan:
        return plan_model(self.data)

    @cached_property
    def evaluations(self) -> dict[str, list[TaskOutput]]:
        """Each classifier's scores on the test pairs, in each run."""
        return {
            name: [self._plan_evaluation(self.get_predictor(name, run)) for run in self.runs]
            for name in self.predictors
        }

    def _plan_evaluation(self, predictor: Predictor) -> TaskOutput:
        return create_task(
            "predicting",
            evaluate_classifier,
            tables=[self.data.plan_pairs("test", name) for name in predictor.pair_types],
            swaps=predictor.swaps["test"],
            labels=[self.data.plan_labels("test", name) for name in predictor.pair_types],
            lines=self.data.corpus["test"]["lines"],
        )

    def plan_pairs(self, system: str, run: int, split: str) -> TaskOutput | None:
        """The system's PAIRs for the decoder; None for the baseline."""
        if system == BASELINE:
            return None
        if (key := (system, run, split)) not in self._pairs:
            predictor = self.get_predictor(system, run)
            self._pairs[key] = create_task(
                "predicting",
                build_decoder_pairs,
                sentences=self.data.plan_source(split),
                tables=[self.data.plan_pairs(split, name) for name in predictor.pair_types],
                swaps=predictor.swaps[split],
                logs=self.settings.log_probabilities,
            )
        return self._pairs[key]

    @cached_property
    def _tuning_data(self) -> dict[str, TaskOutput]:
        return {
            "model": self.model_plan.model,
            "source": self.data.plan_source("tune"),
            "references": self.data.plan_target("tune"),
        }

    def _plan_initial_state(self, run: int) -> TaskOutput:
        """These rounds precede the choice of a pop limit, so by default use the narrowest."""
        settings = self.settings
        pop_limit = settings.tuning_pop_limit or POP_LIMITS[0]
        config = TuningConfig(
            settings.shared_rounds, pop_limit, settings.nbest_size, settings.seed, run
        )
        return create_task(
            "baseline tuning", tune_initial_state, **self._tuning_data, config=config
        )

    @cached_property
    def search_choice(self) -> TaskOutput | None:
        """The SearchChoice, unless the settings fix `pop_limit`."""
        if self.settings.pop_limit != AUTO:
            return None
        weights = self._plan_initial_state(1)["tuned"]["weights"]
        return create_task("search width", choose_pop_limit, **self._tuning_data, weights=weights)

    @property
    def pop_limit(self) -> TaskOutput | int:
        choice = self.search_choice
        return choice["pop_limit"] if choice else int(self.settings.pop_limit)

    def plan_tuning(self, system: str, run: int) -> TaskOutput:
        """The system's TunedWeights."""
        settings = self.settings
        pop_limit = settings.tuning_pop_limit or self.pop_limit
        return create_task(
            "tuning",
            tune_weights,
            **self._tuning_data,
            pairs=self.plan_pairs(system, run, "tune"),
            coherence=settings.coherence,
            state=self._plan_initial_state(run),
            config=TuningConfig._make(
                [settings.system_rounds, pop_limit, settings.nbest_size, settings.seed, run]
            ),
        )

    def plan_weights(self, system: str, run: int) -> TaskOutput:
        return self.plan_tuning(system, run)["weights"]

    @cached_property
    def outputs(self) -> dict[tuple[str, int], TaskOutput]:
        """The translated test set of each system and run."""
        return {
            (system, run): create_task(
                "translating",
                translate_sentences,
                model=self.model_plan.model,
                source=self.data.plan_source("test"),
                pairs=self.plan_pairs(system, run, "test"),
                weights=self.plan_weights(system, run),
                pop_limit=self.pop_limit,
            )
            for system in self.names
            for run in self.runs
        }
