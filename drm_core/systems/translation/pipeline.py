"""The stages from a split corpus to its translated test set. Planning them computes nothing."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NamedTuple

from drm_core.nlp.alignment.aligner import align_direction, symmetrise_links
from drm_core.nlp.corpus.splitting import SPLITS
from drm_core.nlp.corpus.subsets import sample_texts
from drm_core.nlp.language_model.kneser_ney import train_language_model
from drm_core.nlp.reordering.exchange import identify_pairs
from drm_core.nlp.reordering.pairs import find_pairs, label_pairs
from drm_core.nlp.reordering.words import annotate_words
from drm_core.nlp.translation.model_builders import MODEL_BUILDERS
from drm_core.nlp.translation.replicates import SearchConfig, translate_sentences
from drm_core.nlp.translation.search.pair_features import build_decoder_pairs
from drm_core.nlp.translation.tuning.search_width import POP_LIMITS, choose_pop_limit
from drm_core.nlp.translation.tuning.weights import TuningConfig, tune_initial_state, tune_weights
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task
from drm_core.systems.shards import plan_parsing
from drm_core.systems.translation.inputs import HELD_OUT, TranslationInputs
from drm_core.systems.translation.settings import AUTO

STAGES: list[str] = []  # in their order below; a stage reads only those before it


class ClassifierPlan(NamedTuple):
    """One replicate's item of the stage `classifiers`."""

    pair_types: list[str]
    # For "tune" and "test": the pairs' probabilities of a swap, for each pair type.
    swaps: dict[str, list[Any]]
    # The fitted model of each pair type: a TaskOutput, or an EstimatorClassifier that was fitted in
    # this process. Empty if the pairs of a new sentence cannot be classified.
    models: list[Any]


def resolve_value(runner: Runner, value: Any) -> Any:
    """Return the result of `value` if it is a TaskOutput, and else `value`."""
    return runner.get(value) if isinstance(value, TaskOutput) else value


def stage[Value](plan: Callable[[TranslationPipeline], Value]) -> cached_property[Value]:
    """Declare a stage. A pipeline inherits its parent's stages up to its first override."""
    name, index = plan.__name__, len(STAGES)
    STAGES.append(name)

    @wraps(plan)
    def get_stage(pipeline: TranslationPipeline) -> Value:
        if index < pipeline.inherited_count:
            return getattr(pipeline.parent, name)
        return pipeline.overrides[name] if name in pipeline.overrides else plan(pipeline)

    return cached_property(get_stage)


class TranslationPipeline:
    """One system, with all its replicates. Without overrides it is the baseline."""

    def __init__(self, inputs: TranslationInputs) -> None:
        self.inputs, self.settings = inputs, inputs.settings
        self.overrides: dict[str, Any] = {}
        self.parent: TranslationPipeline | None = None
        self.inherited_count = 0

    def override(self, **stages: Any) -> TranslationPipeline:
        """Return this pipeline with the values `stages`. The cache shares what they leave alone."""
        pipeline = TranslationPipeline(self.inputs)
        pipeline.overrides, pipeline.parent = self.overrides | stages, self
        pipeline.inherited_count = min(map(STAGES.index, stages))
        return pipeline

    # Text, trees and alignments

    @stage
    def splits(self) -> dict[str, TaskOutput]:
        """The `source`, `target` and `lines` of each split."""
        return {split: self.inputs.corpus[split] for split in SPLITS}

    @stage
    def origins(self) -> dict[str, str]:
        """Map each split to the one whose files its `lines` index."""
        return {split: self.inputs.get_origin(split) for split in SPLITS}

    def plan_source(self, split: str) -> TaskOutput:
        return self.splits[split]["source"]

    def plan_target(self, split: str) -> TaskOutput:
        return self.splits[split]["target"]

    @stage
    def trees(self) -> dict[str, list[TaskOutput]]:
        """The shards of each file. Files are parsed whole, so that another split reuses them."""
        inputs, settings = self.inputs, self.settings
        return {
            split: [inputs.given_trees[split]]
            if split in inputs.given_trees
            else plan_parsing(
                files.source,
                inputs.parser,
                language=settings.language_tags[0],
                max_length=settings.get_max_length(split),
                device=settings.device,
            )
            for split, files in inputs.tokenised.items()
        }

    @stage
    def extra_pairs(self) -> dict[str, TaskOutput]:
        """By name, the `source` and `target` of further pairs to align, but never to train on."""
        return {}

    def plan_links(self, aligner: str, symmetrisation: str) -> dict[str, TaskOutput]:
        """Plan the alignment of each split, and of each of `extra_pairs`."""
        texts = self.splits | self.extra_pairs
        sides = [
            {name: text[side] for name, text in texts.items()} for side in ("source", "target")
        ]
        forward, backward = (
            create_task(
                "aligning",
                align_direction,
                given=given,
                predicted=predicted,
                name=aligner,
                seed=self.settings.seed,
            )
            for given, predicted in (sides, sides[::-1])
        )
        return {
            name: create_task(
                "links",
                symmetrise_links,
                forward=forward[name],
                backward=backward[name],
                method=symmetrisation,
            )
            for name in texts
        }

    @stage
    def links(self) -> dict[str, TaskOutput]:
        """Word alignments by split. Those of the tuning and test sets only label pairs."""
        links = self.plan_links(self.settings.aligner, self.settings.symmetrisation)
        for split, text in self.splits.items():
            links[split] = self.inputs.plan_given_links(split, text["lines"]) or links[split]
        return links

    @stage
    def words(self) -> dict[str, TaskOutput]:
        """The table of each split's source words, with their heads, relations and synsets."""
        return {
            split: create_task(
                "pairs",
                annotate_words,
                source=self.plan_source(split),
                lines=self.splits[split]["lines"],
                vocabulary=self.inputs.corpus["words"],
                shards=self.trees[self.origins[split]],
                wordnet=self.inputs.wordnet,
                fold_prepositions=self.settings.fold_prepositions,
                keep_punctuation=self.settings.keep_punctuation,
            )
            for split in SPLITS
        }

    def plan_pairs(self, split: str, pair_type: str) -> TaskOutput:
        return create_task("pairs", find_pairs, words=self.words[split], pair_type=pair_type)

    def plan_labels(self, split: str, pair_type: str) -> TaskOutput:
        pairs, source = self.plan_pairs(split, pair_type), self.plan_source(split)
        return create_task(
            "pairs", label_pairs, pairs=pairs, source=source, links=self.links[split]
        )

    def plan_identified_pairs(self, split: str, pair_type: str) -> TaskOutput:
        return create_task(
            "pairs",
            identify_pairs,
            pairs=self.plan_pairs(split, pair_type),
            pair_type=pair_type,
            source=self.plan_source(split),
            lines=self.splits[split]["lines"],
            words=self.inputs.corpus["words"],
        )

    # The translation model

    def plan_lm_text(self, fraction: float = 1.0) -> TaskOutput:
        """Plan a fraction of the training set's target side and of `lm_text`."""
        extra = [self.inputs.lm_text["text"]] if self.inputs.lm_text else []
        texts, seed = [self.plan_target("train"), *extra], self.settings.seed
        return create_task(
            "language model", sample_texts, texts=texts, fraction=fraction, seed=seed
        )

    def plan_language_model(self, text: TaskOutput, order: int, **options: Any) -> TaskOutput:
        return create_task(
            "language model", train_language_model, sentences=text, order=order, **options
        )

    @stage
    def language_model(self) -> TaskOutput:
        return self.plan_language_model(self.plan_lm_text(), self.settings.lm_order)

    @property
    def extraction_arguments(self) -> dict[str, Any]:
        return {
            "source": self.plan_source("train"),
            "target": self.plan_target("train"),
            "links": self.links["train"],
            "rules_per_source": self.settings.rules_per_source,
            # Extraction's temporary files are large, and the system's directory may be in memory.
            "temporary_directory": HashedArgument(self.settings.cache_directory),
        }

    @stage
    def grammar(self) -> TaskOutput:
        """The rules that can apply to the tuning and test sets."""
        extract = MODEL_BUILDERS[self.settings.decoder].extract_grammar
        sentences = list(map(self.plan_source, HELD_OUT))
        return create_task("grammar", extract, sentences=sentences, **self.extraction_arguments)

    @stage
    def model(self) -> Any:
        """A TranslationModel whose fields are TaskOutputs."""
        builder, lm = MODEL_BUILDERS[self.settings.decoder], self.language_model["model"]
        table = create_task("grammar", builder.index_grammar, grammar=self.grammar, lm=lm)
        return builder.model_type(self.grammar, lm, table)

    # Tuning and translating

    def _plan_tuning(self, name: str, function: Callable[..., Any], **arguments: Any) -> TaskOutput:
        text = {"source": self.plan_source("tune"), "references": self.plan_target("tune")}
        return create_task(name, function, model=self.model, **text, **arguments)

    def _create_config(self, round_count: int, pop_limit: Any, is_shared: bool) -> TuningConfig:
        settings = self.settings
        search = SearchConfig(settings.tuning_pop_limit or pop_limit, is_shared)
        return TuningConfig(round_count, search, settings.nbest_size, settings.seed)

    @stage
    def initial_state(self) -> TaskOutput:
        """These rounds precede the choice of a pop limit, so by default use the narrowest."""
        config = self._create_config(self.settings.shared_rounds, POP_LIMITS[0], False)
        return self._plan_tuning("baseline tuning", tune_initial_state, config=config)

    @stage
    def search_choice(self) -> TaskOutput | None:
        """The SearchChoice, unless the settings fix `pop_limit`."""
        if self.settings.pop_limit != AUTO:
            return None
        weights = self.initial_state["weights"]
        return self._plan_tuning("search width", choose_pop_limit, weights=weights)

    @stage
    def pop_limit(self) -> TaskOutput | int:
        choice = self.search_choice
        return choice["pop_limit"] if choice else int(self.settings.pop_limit)

    @stage
    def classifiers(self) -> list[ClassifierPlan]:
        """The classifier of each replicate; none for the baseline."""
        return []

    @property
    def can_translate(self) -> bool:
        """Controls, oracles and external probabilities have no classifier for new sentences."""
        return all(classifier.models for classifier in self.classifiers)

    def plan_decoder_pairs(self, split: str, run: int) -> TaskOutput | None:
        """Plan the classifier's PAIRs in a held-out split; None without a classifier."""
        if not self.classifiers:
            return None
        classifier = self.classifiers[run - 1]
        return create_task(
            "predicting",
            build_decoder_pairs,
            sentences=self.plan_source(split),
            tables=[self.plan_pairs(split, name) for name in classifier.pair_types],
            swaps=classifier.swaps[split],
            logs=self.settings.log_probabilities,
        )

    @property
    def search_groups(self) -> list[list[int]]:
        """The numbers of the runs, grouped by the search that they share."""
        runs = list(range(1, self.settings.tuning_runs + 1))
        return [runs] if self.settings.shares_search else [[run] for run in runs]

    def _plan_each_run(self, split: str, plan_group: Callable[..., TaskOutput]) -> list[TaskOutput]:
        """`plan_group` maps the PAIRs of a group's runs, by number, to a result for each."""
        outputs = []
        for runs in self.search_groups:
            output = plan_group({str(run): self.plan_decoder_pairs(split, run) for run in runs})
            outputs += [output[str(run)] for run in runs]
        return outputs

    @stage
    def tuning(self) -> list[TaskOutput]:
        """The TunedWeights of each replicate. Each system is tuned for itself."""
        settings = self.settings
        config = self._create_config(settings.system_rounds, self.pop_limit, settings.shares_search)
        options = {"coherence": settings.coherence, "state": self.initial_state, "config": config}
        return self._plan_each_run(
            "tune", lambda pairs: self._plan_tuning("tuning", tune_weights, pairs=pairs, **options)
        )

    @stage
    def weights(self) -> list[TaskOutput]:
        return [tuned["weights"] for tuned in self.tuning]

    @stage
    def test_rows(self) -> TaskOutput | None:
        """The test sentences to translate; None for all."""
        return None

    @stage
    def translations(self) -> list[TaskOutput]:
        """Each replicate's translation of the test set."""
        return self._plan_each_run(
            "test",
            lambda pairs: create_task(
                "translating",
                translate_sentences,
                model=self.model,
                source=self.plan_source("test"),
                pairs=pairs,
                weights=[self.weights[int(run) - 1] for run in pairs],
                pop_limit=self.pop_limit,
                rows=self.test_rows,
            ),
        )

    def list_guided_runs(self, run: int) -> list[int]:
        """Return the run whose search `run` rescores, if any, and then `run`."""
        return list(dict.fromkeys([1 if self.settings.shares_search else run, run]))
