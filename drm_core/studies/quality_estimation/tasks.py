"""The tasks that lead from prepared inputs to parsers, trees and the systems' predictions."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.estimation import forests
from drm_core.nlp.estimation.catalogue import (
    MEAN,
    RANDOM,
    RANDOM_NO_WORDS,
    SIDES,
    Catalogue,
    SystemSpec,
)
from drm_core.nlp.estimation.regression import fit_line, fit_system
from drm_core.nlp.syntax.constituency.heads import HEAD_RULES
from drm_core.nlp.syntax.constituency.parser import parse_sentences
from drm_core.nlp.syntax.constituency.random_trees import generate_random_trees
from drm_core.nlp.syntax.constituency.training import train_parser
from drm_core.nlp.syntax.dependency.conllu_trees import read_trees
from drm_core.pipeline.tasks import TaskOutput, create_task, hash_array, hash_path
from drm_core.studies.quality_estimation.inputs import QualityInputs
from drm_core.studies.shards import locate_parser, plan_parsing

SEGMENTS = "segments"  # a text to parse, like a treebank's "dev" and "test"
_SHARD_SIZE = 3000
_MIN_TRAIN_SIZE, _MIN_CURVE_POINTS = 25, 4


class ParserSpec(NamedTuple):
    side: str
    train_size: int
    cycles: int  # 0 for random trees


def list_train_sizes(tree_count: int) -> list[int]:
    """Return the learning curve's sizes: the whole training set, and then its nested halves."""
    point_count = max((tree_count // _MIN_TRAIN_SIZE).bit_length(), _MIN_CURVE_POINTS)
    return [tree_count >> halvings for halvings in range(point_count)]


class QualityPlan:
    def __init__(self, inputs: QualityInputs, get_result: Callable[[Any], Any]) -> None:
        """`get_result` computes task outputs: the plan depends on the treebanks' sizes."""
        self.inputs, self.settings, self._get_result = inputs, inputs.settings, get_result
        self.forms: dict[str, str] = {}  # by side: C for constituency and D for dependency trees
        for side, language in inputs.languages.items():
            if side in inputs.trained_sides:
                self.forms[side] = "CD" if language in HEAD_RULES else "C"
            elif self.settings.list_tree_parameters(side):
                self.forms[side] = "D"
        self.catalogue = Catalogue(self.forms, inputs.trained_sides, self.settings.score_columns)

    # Parsers trained on a treebank

    @cached_property
    def sizes(self) -> dict[str, dict[str, int]]:
        """Map each trained side to the sizes of its treebank's splits and of the segments."""
        return {
            side: {name: len(trees) for name, trees in treebank._asdict().items()}
            | {SEGMENTS: len(self.inputs.segments.table)}
            for side, treebank in self._get_result(self.inputs.treebanks).items()
        }

    def list_curve_parsers(self, side: str) -> list[ParserSpec]:
        train_sizes = list_train_sizes(self.sizes[side]["train"])
        return [ParserSpec(side, size, self.settings.cycles) for size in train_sizes]

    def plan_training(self, parser: ParserSpec) -> TaskOutput:
        """The model includes the grammar of each earlier cycle."""
        return create_task(
            "training parsers",
            train_parser,
            trees=self.inputs.treebanks[parser.side]["train"],
            size=parser.train_size,
            cycles=self.settings.cycles,
            seed=self.settings.seed,
        )

    def _plan_sentences(self, side: str, text: str) -> TaskOutput:
        if text == SEGMENTS:
            return self.inputs.sentences[side]
        trees = self.inputs.treebanks[side][text]
        return create_task("treebanks", forests.extract_sentences, trees=trees)

    def plan_parses(self, parser: ParserSpec, text: str) -> list[TaskOutput]:
        model, sentences = self.plan_training(parser), self._plan_sentences(parser.side, text)
        cycle = "last_cycle" if parser.cycles == self.settings.cycles else "first_cycle"
        return [
            create_task(
                "parsing",
                parse_sentences,
                model=model,
                sentences=sentences,
                rows=[start, start + _SHARD_SIZE],
            )[cycle]
            for start in range(0, self.sizes[parser.side][text], _SHARD_SIZE)
        ]

    def _plan_trees(self, parser: ParserSpec, text: str) -> list[TaskOutput]:
        if parser.cycles:
            return [shard["trees"] for shard in self.plan_parses(parser, text)]
        random_trees = create_task(
            "parsing",
            generate_random_trees,
            sentences=self._plan_sentences(parser.side, text),
            treebank=self.inputs.treebanks[parser.side]["train"],
            purpose=parser.side,
            seed=self.settings.seed,
        )
        return [random_trees]

    def plan_parseval(self, parser: ParserSpec, text: str) -> TaskOutput:
        gold, parsed = [self.inputs.treebanks[parser.side][text]], self._plan_trees(parser, text)
        return create_task("parseval", forests.compare_trees, gold=gold, parsed=parsed)

    def plan_agreement(self, first: ParserSpec, second: ParserSpec) -> TaskOutput:
        gold, parsed = (self._plan_trees(parser, SEGMENTS) for parser in (first, second))
        return create_task("parseval", forests.compare_trees, gold=gold, parsed=parsed)

    # Ready-made dependency trees

    @cached_property
    def tree_tables(self) -> dict[str, list[TaskOutput]]:
        """Map each side with spaCy's, Stanza's or CoNLL-U trees to their shards."""
        settings, tables = self.settings, {}
        for side, language in zip(SIDES, settings.language_tags, strict=True):
            shards = self.inputs.token_shards[side]
            if path := getattr(settings, f"{side}_trees"):
                arguments = {"path": hash_path(path), "shards": shards, "language": language}
                tables[side] = [create_task("treebanks", read_trees, **arguments)]
            elif name := getattr(settings, f"{side}_parser"):
                parser = locate_parser(name, getattr(settings, f"{side}_parser_model"), language)
                tables[side] = plan_parsing(shards, parser, language, MAX_TOKENS, settings.device)
        return tables

    # Systems

    def _plan_forest(
        self, side: str, form: str, role: str, parser: ParserSpec | None
    ) -> TaskOutput:
        with_words = role != RANDOM_NO_WORDS
        if parser:
            return create_task(
                "indexing trees",
                forests.index_parses,
                shards=self._plan_trees(parser, SEGMENTS),
                form=form,
                language=self.inputs.languages[side],
                with_words=with_words,
            )
        tables = self.tree_tables[side]
        if role in (RANDOM, RANDOM_NO_WORDS):
            arguments = {"tables": tables, "side": side, "seed": self.settings.seed}
            tables = [create_task("parsing", forests.randomise_tree_tables, **arguments)]
        return create_task(
            "indexing trees",
            forests.index_tree_tables,
            tables=tables,
            sentences=self.inputs.sentences[side],
            with_words=with_words,
        )

    def _plan_fit(self, function: Callable[..., Any], **arguments: Any) -> TaskOutput:
        labels, splits = self.inputs.labels, self.inputs.partition["splits"]
        return create_task("estimating", function, **arguments, labels=labels, splits=splits)

    def plan_system(self, spec: SystemSpec, parsers: Mapping[str, ParserSpec]) -> TaskOutput:
        """`parsers` has the parser of each trained side in `spec.trees`."""
        indexed = [
            self._plan_forest(side, form, spec.role, parsers.get(side)) for side, form in spec.trees
        ]
        if spec.has_words:  # of the sides that have trees, so that trees add no other side's words
            indexed += [
                create_task("indexing trees", forests.index_words, sentences=sentences)
                for sentences in map(self.inputs.sentences.get, self.forms)
            ]
        features = self.inputs.features[spec.features] if spec.features else None
        return self._plan_fit(
            fit_system, forests=indexed, features=features, rbf_weight=spec.rbf_weight
        )

    def plan_curve_system(self, parser: ParserSpec) -> TaskOutput:
        """Plan the system with every form of the parser's trees, for its side alone."""
        trees = tuple((parser.side, form) for form in self.forms[parser.side])
        return self.plan_system(SystemSpec(trees), {parser.side: parser})

    def plan_score_systems(self) -> dict[str, TaskOutput]:
        """Plan the system that predicts the mean, and one for each of `score_columns`."""
        scores = self.inputs.segments.scores
        columns = {MEAN: np.zeros(len(scores))} | {name: scores[name].to_numpy() for name in scores}
        return {
            name: self._plan_fit(fit_line, values=hash_array(values))
            for name, values in columns.items()
        }
