"""Choose the high- and low-accuracy parsers, and tabulate every parser's accuracy."""

from functools import cached_property

import numpy as np
import pandas as pd

from drm_core.nlp.estimation.catalogue import (
    HIGH,
    LOW,
    ONE_CYCLE,
    PAPER_AGREEMENT,
    RANDOM,
    RANDOM_NO_WORDS,
)
from drm_core.nlp.syntax.constituency.parseval import compute_f1
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput
from drm_core.studies.quality_estimation.tasks import SEGMENTS, ParserSpec, QualityPlan
from drm_core.utils.arrays import Array

_COLUMNS = """language train_size cycles f1 failed dev_f1 failed_segments failed_segments_percent
    side role"""


class TrainedParsers:
    def __init__(self, plan: QualityPlan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner

    def count_brackets(self, parsers: list[ParserSpec], text: str) -> Array:
        """Return [parsers, trees, 3] for the treebank's split `text`."""
        return np.stack(self._runner.get([self._plan.plan_parseval(p, text) for p in parsers]))

    def _compute_f1(self, parsers: list[ParserSpec], text: str) -> Array:
        return compute_f1(self.count_brackets(parsers, text).sum(axis=1))

    def _count_failures(self, parser: ParserSpec, text: str) -> int:
        shards = [shard["failed"] for shard in self._plan.plan_parses(parser, text)]
        return int(np.concatenate(self._runner.get(shards)).sum())

    @cached_property
    def roles(self) -> dict[str, dict[str, ParserSpec]]:
        """Map each trained side and role to a parser, chosen on the treebank's development set."""
        roles = {}
        for side in self._plan.inputs.trained_sides:
            curve = self._plan.list_curve_parsers(side)
            first_cycles = [parser._replace(cycles=1) for parser in curve]
            scores, first_scores = np.split(self._compute_f1(curve + first_cycles, "dev"), 2)
            low = 1 + np.argmin(abs(scores[0] - self._plan.settings.f1_gap - scores[1:]))
            roles[side] = {
                HIGH: curve[0],
                LOW: curve[low],
                ONE_CYCLE: first_cycles[np.argmin(abs(first_scores - scores[low]))],
                **dict.fromkeys([RANDOM, RANDOM_NO_WORDS], ParserSpec(side, 0, 0)),
            }
        return roles

    def tabulate_accuracy(self) -> pd.DataFrame:
        rows = []
        for side, roles in self.roles.items():
            curve = self._plan.list_curve_parsers(side)
            role_by_parser = {roles[role]: role for role in (HIGH, LOW)}
            parsers, names = (
                [*curve, roles[ONE_CYCLE]],
                [*map(role_by_parser.get, curve), ONE_CYCLE],
            )
            scores = self._compute_f1(parsers, "test"), self._compute_f1(parsers, "dev")
            for parser, role, test_f1, dev_f1 in zip(parsers, names, *scores, strict=True):
                failure_count = self._count_failures(parser, SEGMENTS)
                rows.append(
                    {
                        **parser._asdict(),
                        "language": self._plan.inputs.languages[side],
                        "f1": test_f1,
                        "failed": self._count_failures(parser, "test"),
                        "dev_f1": dev_f1,
                        "failed_segments": failure_count,
                        "failed_segments_percent": (
                            100 * failure_count / self._plan.sizes[side][SEGMENTS]
                        ),
                        "role": role,
                    }
                )
        return pd.DataFrame(rows, columns=_COLUMNS.split())

    def plan_scores(self) -> list[TaskOutput]:
        """Plan the bracket counts that depend on the roles."""
        one_cycle = [roles[ONE_CYCLE] for roles in self.roles.values()]
        counts = [self._plan.plan_parseval(parser, "test") for parser in one_cycle]
        return [*counts, *self._plan_agreements().values()]

    def _plan_agreements(self) -> dict[tuple[str, str, str], TaskOutput]:
        return {
            (side, first, second): self._plan.plan_agreement(roles[first], roles[second])
            for side, roles in self.roles.items()
            for first, second in ((HIGH, LOW), (LOW, ONE_CYCLE), (HIGH, RANDOM))
        }

    def tabulate_agreement(self) -> pd.DataFrame:
        rows = []
        for (side, first, second), counts in self._runner.get(self._plan_agreements()).items():
            key = self._plan.inputs.languages[side], first, second
            rows.append((*key, compute_f1(counts.sum(axis=0)), PAPER_AGREEMENT.get(key, np.nan)))
        return pd.DataFrame(rows, columns=["language", "parser", "against", "f1", "paper_f1"])
