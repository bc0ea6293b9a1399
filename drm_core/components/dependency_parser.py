"""The parser whose trees the strongest reordering classifier reads."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from drm_core.components.base import PipelineComponent, PipelineVariant
from drm_core.components.classifier.built_in import RICH_SPECS, plan_maxent
from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.model import Replicate, Variant
from drm_core.experiment.result import CONTROL, FITTED, Terms
from drm_core.io.limits import MAX_TOKENS
from drm_core.io.nltk_data import fetch_corpus
from drm_core.nlp.estimation.synthetic import generate_quality_demo
from drm_core.nlp.syntax.constituency.treebank import (
    read_treebank,
    read_unsplit_treebank,
    split_treebank,
)
from drm_core.nlp.syntax.dependency import converted_parser
from drm_core.nlp.syntax.dependency.attachment import AttachmentStatistics, count_attachments
from drm_core.nlp.syntax.dependency.conllu_trees import read_trees
from drm_core.nlp.syntax.dependency.random_trees import parse_randomly
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task, hash_path
from drm_core.systems.shards import locate_parser, plan_parsing, plan_shards
from drm_core.systems.translation.evaluation import Pipelines
from drm_core.systems.translation.pipeline import TranslationPipeline

# Each trained parser's fraction of the treebank's training trees.
_FRACTIONS = {f"pcfg-{number}": 3.0 ** (number - 5) for number in range(1, 6)}
_CYCLES = 4  # of splitting and merging; more need a larger treebank than the bundled one
_RANDOM, _GIVEN = "random", "given"
_ATTACHMENT = MetricSpec(best_score=100.0, in_points=True, label="attachment score")
_DESCRIPTION = (
    "The parser finds each source sentence's tree. The reordering classifier `rich` reads that "
    "tree, so a parser affects BLEU only through what the classifier then gains over the "
    "reference, which has no classifier. `random` is the control, with random trees and no tags."
)
_TREEBANK_DESCRIPTION = (
    " `pcfg-1` to `pcfg-5` are one parser, trained each time on three times as many of a "
    "treebank's trees. The attachment score is the percentage of words with the right head in "
    "other trees of that treebank. A ready-made parser follows other conventions, and may have "
    "been trained on those trees, so it stays out of the line."
)

# From shards of tokenised lines and the length limit to the shards' tree tables.
type ParsingPlan = Callable[..., list[TaskOutput]]


def list_model_loaders(settings: Any) -> list[Callable[[], object]]:
    """Return a function for the treebank and for each parser that may have to be downloaded."""
    tag = settings.language_tags[0]
    others = [name for name in settings.parsers or [] if name != settings.parser]
    loaders: list[Callable[[], object]] = [partial(locate_parser, n, None, tag) for n in others]
    if not settings.treebank and settings.corpus != "demo" and settings.languages[0] == "en":
        loaders.append(partial(fetch_corpus, "treebank"))
    return loaders


class DependencyParserComponent(PipelineComponent):
    terms = Terms("parser", "parsers")
    precision = 0.3
    stages = "training parsers", "parsing"

    def __init__(self, reference: TranslationPipeline, settings: Any) -> None:
        super().__init__(reference, settings)
        self._language = settings.languages[0]
        self._treebank = self._plan_treebank()
        self._trained = _FRACTIONS if self._treebank else {}
        self._ready_made = settings.parsers or ([settings.parser] if settings.has_parser else [])
        self._given = [] if settings.has_parser else [_GIVEN]
        self._files = settings.parser_trees or {}
        self.metrics: Mapping[str, MetricSpec] = (
            {"attachment": _ATTACHMENT} if self._trained else {}
        )
        self.description = _DESCRIPTION + (_TREEBANK_DESCRIPTION if self._trained else "")
        self.weak = next(iter(self._trained), _RANDOM)
        self.candidates = [*[*self._trained][-1:], *self._ready_made, *self._given, *self._files]

    def _plan_treebank(self) -> TaskOutput | None:
        settings, seed = self.settings, self.settings.data_seed
        if settings.treebank:
            options = {"language": self._language, "encoding": settings.encoding, "seed": seed}
            return create_task(
                "treebanks", read_treebank, path=hash_path(settings.treebank), **options
            )
        if settings.corpus == "demo":
            parts = generate_quality_demo(seed).treebanks[:1]
            return create_task("treebanks", split_treebank, parts=parts, name="", seed=seed)
        if self._language != "en":
            return None
        directory = hash_path(fetch_corpus("treebank") / "combined")
        return create_task("treebanks", read_unsplit_treebank, directory=directory, seed=seed)

    def _create_parser(self, name: str) -> ParsingPlan:
        settings = self.settings
        if name == _RANDOM:
            return partial(plan_shards, parse_randomly, seed=settings.seed)
        if name in self._ready_made:
            model = settings.parser_model if name == settings.parser else None
            tag = settings.language_tags[0]
            parser = locate_parser(name, model, tag)
            return partial(plan_parsing, parser=parser, language=tag, device=settings.device)
        assert self._treebank
        trained = create_task(
            "training parsers",
            converted_parser.train_on_fraction,
            trees=self._treebank["train"],
            fraction=_FRACTIONS[name],
            cycles=_CYCLES,
            seed=settings.seed,
        )
        return partial(plan_shards, converted_parser.parse, model=trained, language=self._language)

    def _plan_trees(self, name: str) -> dict[str, list[TaskOutput]]:
        if name == _GIVEN:
            return self.reference.trees
        files = self.reference.inputs.tokenised
        if path := self._files.get(name):
            text = {"shards": files["train"].source, "language": self._language}
            return {"train": [create_task("trees", read_trees, path=hash_path(path), **text)]}
        plan = self._create_parser(name)
        return {
            split: plan(each.source, max_length=self.settings.get_max_length(split))
            for split, each in files.items()
        }

    def _plan_pipeline(self, name: str, replicates: list[Replicate]) -> TranslationPipeline:
        parsed = self.reference.override(trees=self._plan_trees(name))
        classifiers = [plan_maxent(parsed, RICH_SPECS, each.seed) for each in replicates]
        return parsed.override(classifiers=classifiers, pop_limit=self.reference.pop_limit)

    def list_alternatives(self) -> list[PipelineVariant]:
        return [
            Variant(
                name, partial(self._plan_pipeline, name), FITTED if name in _FRACTIONS else CONTROL
            )
            for name in [_RANDOM, *self._trained, *self._ready_made, *self._given, *self._files]
        ]

    def check_inputs(self, runner: Runner, pipelines: Pipelines) -> None:
        given = [pipelines[name].trees["train"][0] for name in self._files]
        runner.compute([*given, *filter(None, [self._treebank])])

    def plan_evaluations(self, artifacts: Pipelines) -> list[Evaluation]:
        if not self._treebank:
            return []
        arguments = {"trees": self._treebank["test"], "language": self._language}
        gold = create_task("treebanks", converted_parser.convert_treebank, **arguments)
        names = [_RANDOM, *self._trained, *self._ready_made]
        counts = [
            create_task(
                "attachment",
                count_attachments,
                lines=gold["lines"],
                gold=gold["trees"],
                parsed=self._create_parser(name)([gold["lines"]], max_length=MAX_TOKENS)[0],
            )
            for name in names
        ]
        return [
            Evaluation("attachment", names, gold.task.key, AttachmentStatistics._make([counts]))
        ]
