"""The constituency parser of one side of quality estimation, along its learning curve."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.experiment.evaluation import Evaluation
from drm_core.experiment.metrics import MetricSpec
from drm_core.experiment.model import Replicate, Variant
from drm_core.experiment.result import Terms
from drm_core.nlp.estimation import forests
from drm_core.nlp.estimation.catalogue import (
    HIGH,
    LOW,
    ONE_CYCLE,
    PAPER_AGREEMENT,
    RANDOM,
    RANDOM_NO_WORDS,
    SystemSpec,
)
from drm_core.nlp.syntax.constituency.parser import parse_sentences
from drm_core.nlp.syntax.constituency.parseval import BracketStatistics, compute_f1
from drm_core.nlp.syntax.constituency.random_trees import generate_random_trees
from drm_core.nlp.syntax.constituency.training import train_parser
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.quality_estimation.estimator import EstimatorPlan, QualityEstimator
from drm_core.utils.arrays import Array

SEGMENTS = "segments"  # a text to parse, like a treebank's "dev" and "test"
_SHARD_SIZE = 3000
_MIN_TRAIN_SIZE, _MIN_CURVE_POINTS = 25, 4


class ParserSpec(NamedTuple):
    train_size: int
    cycles: int  # 0 for random trees


def list_train_sizes(tree_count: int) -> list[int]:
    """Return the learning curve's sizes: the whole training set, and then its nested halves."""
    point_count = max((tree_count // _MIN_TRAIN_SIZE).bit_length(), _MIN_CURVE_POINTS)
    return [tree_count >> halvings for halvings in range(point_count)]


class ParserComponent:
    terms = Terms("parser", "parsers", "segments")

    def __init__(self, estimator: QualityEstimator, side: str, runner: Runner) -> None:
        """`runner` reads the treebank, whose size decides the curve, and chooses the roles."""
        self.metrics = {"f1": MetricSpec(best_score=100.0, in_points=True)}
        self._estimator, self._side, self._runner = estimator, side, runner
        self._inputs, self._settings = estimator.inputs, estimator.settings
        self._language = self._inputs.languages[side]

    @property
    def _treebank(self) -> TaskOutput:
        """Planning it may download, which a dry run must not."""
        return self._inputs.treebanks[self._side]

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The sizes of the treebank's splits and of the segments."""
        splits = self._runner.get(self._treebank)._asdict()
        sizes = {name: len(trees) for name, trees in splits.items()}
        return sizes | {SEGMENTS: len(self._inputs.segments.table)}

    @property
    def curve(self) -> list[ParserSpec]:
        sizes = list_train_sizes(self.sizes["train"])
        return [ParserSpec(size, self._settings.cycles) for size in sizes]

    def list_variants(self) -> list[Variant[EstimatorPlan]]:
        """Each variant is named by its number of training trees."""
        return [Variant(str(p.train_size), partial(self._plan_variant, p)) for p in self.curve]

    def _plan_variant(self, parser: ParserSpec, _: Sequence[Replicate] = ()) -> EstimatorPlan:
        """Plan the system with every form of the parser's trees, for its side alone."""
        spec = SystemSpec(tuple((self._side, form) for form in self._inputs.forms[self._side]))
        fit = self._estimator.plan_system(spec, {self._side: self.plan_trees(parser)})
        return EstimatorPlan(fit, self._plan_parseval(parser, "test"))

    def plan_evaluations(self, artifacts: Mapping[str, EstimatorPlan]) -> list[Evaluation]:
        counts = [plan.bracket_counts for plan in artifacts.values()]
        statistics = BracketStatistics._make([counts])
        return [Evaluation("f1", list(artifacts), self._treebank.task.key, statistics)]

    # Tasks

    def plan_training(self, parser: ParserSpec) -> TaskOutput:
        """The model includes the grammar of each earlier cycle."""
        return create_task(
            "training parsers",
            train_parser,
            trees=self._treebank["train"],
            size=parser.train_size,
            cycles=self._settings.cycles,
            seed=self._settings.seed,
        )

    def _plan_sentences(self, text: str) -> TaskOutput:
        if text == SEGMENTS:
            return self._inputs.sentences[self._side]
        return create_task("treebanks", forests.extract_sentences, trees=self._treebank[text])

    def _plan_parses(self, parser: ParserSpec, text: str) -> list[TaskOutput]:
        model, sentences = self.plan_training(parser), self._plan_sentences(text)
        cycle = "last_cycle" if parser.cycles == self._settings.cycles else "first_cycle"
        return [
            create_task(
                "parsing",
                parse_sentences,
                model=model,
                sentences=sentences,
                rows=[start, start + _SHARD_SIZE],
            )[cycle]
            for start in range(0, self.sizes[text], _SHARD_SIZE)
        ]

    def plan_trees(self, parser: ParserSpec, text: str = SEGMENTS) -> list[TaskOutput]:
        if parser.cycles:
            return [shard["trees"] for shard in self._plan_parses(parser, text)]
        random_trees = create_task(
            "parsing",
            generate_random_trees,
            sentences=self._plan_sentences(text),
            treebank=self._treebank["train"],
            purpose=self._side,
            seed=self._settings.seed,
        )
        return [random_trees]

    def _plan_parseval(self, parser: ParserSpec, text: str) -> TaskOutput:
        gold, parsed = [self._treebank[text]], self.plan_trees(parser, text)
        return create_task("parseval", forests.compare_trees, gold=gold, parsed=parsed)

    def plan_curve_outputs(self) -> list[TaskOutput]:
        """Plan all that does not depend on `roles`."""
        outputs = []
        for parser in self.curve:
            outputs += [self._plan_parseval(parser, text) for text in ("dev", "test")]
            outputs.append(self._plan_parseval(parser._replace(cycles=1), "dev"))
            outputs.append(self._plan_variant(parser).fit)
        return outputs

    def plan_role_outputs(self) -> list[TaskOutput]:
        counts = self._plan_parseval(self.roles[ONE_CYCLE], "test")
        return [counts, *self._plan_agreements().values()]

    def _plan_agreements(self) -> dict[tuple[str, str], TaskOutput]:
        trees = {role: self.plan_trees(parser) for role, parser in self.roles.items()}
        return {
            (a, b): create_task("parseval", forests.compare_trees, gold=trees[a], parsed=trees[b])
            for a, b in ((HIGH, LOW), (LOW, ONE_CYCLE), (HIGH, RANDOM))
        }

    # The paper's high- and low-accuracy parsers

    def _compute_f1(self, parsers: list[ParserSpec], text: str) -> Array:
        counts = self._runner.get([self._plan_parseval(parser, text) for parser in parsers])
        return compute_f1(np.stack(counts).sum(axis=1))

    def _count_failures(self, parser: ParserSpec, text: str) -> int:
        shards = [shard["failed"] for shard in self._plan_parses(parser, text)]
        return int(np.concatenate(self._runner.get(shards)).sum())

    @cached_property
    def roles(self) -> dict[str, ParserSpec]:
        """Map each role to a parser, chosen on the treebank's development set."""
        curve = self.curve
        first_cycles = [parser._replace(cycles=1) for parser in curve]
        scores, first_scores = np.split(self._compute_f1(curve + first_cycles, "dev"), 2)
        low = 1 + np.argmin(abs(scores[0] - self._settings.f1_gap - scores[1:]))
        return {
            HIGH: curve[0],
            LOW: curve[low],
            ONE_CYCLE: first_cycles[np.argmin(abs(first_scores - scores[low]))],
            **dict.fromkeys([RANDOM, RANDOM_NO_WORDS], ParserSpec(0, 0)),
        }

    def tabulate_accuracy(self) -> pd.DataFrame:
        parsers = [*self.curve, self.roles[ONE_CYCLE]]
        role_by_parser = {self.roles[role]: role for role in (HIGH, LOW)}
        failures = np.array([self._count_failures(parser, SEGMENTS) for parser in parsers])
        table = pd.DataFrame(parsers).assign(
            f1=self._compute_f1(parsers, "test"),
            failed=[self._count_failures(parser, "test") for parser in parsers],
            dev_f1=self._compute_f1(parsers, "dev"),
            failed_segments=failures,
            failed_segments_percent=100 * failures / self.sizes[SEGMENTS],
            side=self._side,
            role=[*map(role_by_parser.get, self.curve), ONE_CYCLE],
        )
        table.insert(0, "language", self._language)
        return table

    def list_agreements(self) -> list[tuple[object, ...]]:
        """Return rows of the language, two roles, their trees' F1 and the paper's."""
        return [
            (*key, compute_f1(counts.sum(axis=0)), PAPER_AGREEMENT.get(key, np.nan))
            for (first, second), counts in self._runner.get(self._plan_agreements()).items()
            for key in [(self._language, first, second)]
        ]
