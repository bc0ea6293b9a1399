"""The quality-estimation study as users meet it: each property is a table, computed once."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from drm_core.io.tables import format_csv
from drm_core.nlp.estimation.catalogue import MEAN, WMT
from drm_core.nlp.estimation.partition import SPLIT_NAMES, TEST, Partition
from drm_core.nlp.estimation.segments import list_segment_files
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, hash_file, hash_path
from drm_core.statistics.resampling import RESAMPLES
from drm_core.studies.base import BaseStudy
from drm_core.studies.quality_estimation import dry_run
from drm_core.studies.quality_estimation.curves import AccuracyCurve
from drm_core.studies.quality_estimation.inputs import QualityInputs
from drm_core.studies.quality_estimation.parsers import TrainedParsers
from drm_core.studies.quality_estimation.scores import SystemScores
from drm_core.studies.quality_estimation.settings import QualitySettings
from drm_core.studies.quality_estimation.tasks import QualityPlan
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.reporting.page import Report

_SEGMENT_COLUMNS = ["line", "unit", "label", "file", "split"]


class QualityStudy(BaseStudy):
    kind = "quality-estimation study"
    runner: Runner

    def __init__(self, settings: QualitySettings) -> None:
        self.settings = settings
        self.parameters = settings.model_dump(mode="json")
        self.default_name = "-".join(["qe", *settings.languages])
        self.runner = Runner(settings.cache_directory, settings.jobs, settings.scheduler)
        self.inputs = QualityInputs(settings)
        self.plan = QualityPlan(self.inputs, self.runner.get)
        self.catalogue = self.plan.catalogue
        self._trained_parsers = TrainedParsers(self.plan, self.runner)
        for name in {*settings.score_columns} & {MEAN, *self.catalogue.specs, *_SEGMENT_COLUMNS}:
            raise InputError(
                f"`score_columns` cannot include the reserved name `{name}`. Rename it."
            )

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(QualitySettings.from_values(values))

    def hash_inputs(self) -> dict[str, str]:
        settings, digests = self.settings, super().hash_inputs()
        if settings.corpus:  # with the languages, its name determines its content
            digests["corpus"] = f"{settings.corpus} {'-'.join(settings.languages)}"
        if settings.segments:
            files = list_segment_files(settings.segments, settings.languages)
            digests["segments"] = " ".join(map(hash_file, files))
        for name in ("source_treebank", "target_treebank"):
            if (path := getattr(settings, name)) and path.is_dir():
                digests[name] = hash_path(path).identity
        return digests

    def describe_plan(self) -> str:
        return dry_run.describe_plan(self.plan)

    def check_inputs(self) -> None:
        inputs = self.inputs
        inputs.check_segment_languages()
        outputs = [inputs.labels, *inputs.treebanks.values()]
        for side, tables in self.plan.tree_tables.items():  # this also locates parsers' models
            outputs += tables if getattr(self.settings, f"{side}_trees") else []
        self.runner.compute([*outputs, inputs.texts])

    def compute(self) -> None:
        """Run all that does not depend on the choice of the low parsers, and then the rest."""
        self.check_inputs()
        plan = self.plan
        parsers = [p for side in self.inputs.trained_sides for p in plan.list_curve_parsers(side)]
        outputs = list(map(plan.plan_training, parsers))
        specs = self.catalogue.specs.values()
        outputs += [plan.plan_system(spec, {}) for spec in specs if not spec.trees]
        for parser in parsers:
            outputs += [plan.plan_parseval(parser, text) for text in ("dev", "test")]
            outputs += [plan.plan_parseval(parser._replace(cycles=1), "dev")]
            outputs += [plan.plan_curve_system(parser)]
        counts = self.runner.count_tasks(outputs).set_index("stage")
        seconds = pd.Series(dry_run.estimate_seconds(plan, plan.sizes))
        seconds *= counts["missing"] / counts.sum(axis=1)
        self.runner.compute(outputs, seconds.dropna().to_dict())
        self.runner.compute([*self._systems.values(), *self._trained_parsers.plan_scores()])

    def build_report(self) -> Report:
        from drm_core.studies.quality_estimation.report import build_report

        return build_report(self)

    def build_files(self) -> dict[str, str]:
        return {"tables/predictions.csv": format_csv(self.predictions)}

    # The data

    @property
    def label(self) -> str:
        return self.inputs.segments.label

    @cached_property
    def partition(self) -> Partition:
        return self.runner.get(self.inputs.partition)

    @property
    def is_cross_validated(self) -> bool:
        return self.settings.split == "cross-validation"

    @cached_property
    def segments(self) -> pd.DataFrame:
        """Each segment's line, resampling unit, label, file, and its split or test fold."""
        splits, units = self.partition
        if len(splits) == 1:
            names = np.array([*SPLIT_NAMES, "excluded"])[splits[0]].tolist()
        else:
            names = [f"fold {index + 1}" for index in (splits == TEST).argmax(axis=0)]
        labels = self.runner.get(self.inputs.labels)
        table = self.inputs.segments.table.assign(unit=units, label=labels, split=names)
        return table[_SEGMENT_COLUMNS]

    @cached_property
    def splits(self) -> pd.DataFrame:
        table = self.segments.groupby("split").agg(
            segments=("unit", "size"),
            units=("unit", "nunique"),
            label_mean=("label", "mean"),
            label_sd=("label", "std"),
        )
        order = [*SPLIT_NAMES, "excluded", *(f"fold {n + 1}" for n in range(self.settings.folds))]
        return table.loc[[name for name in order if name in table.index]].reset_index()

    @cached_property
    def treebanks(self) -> pd.DataFrame:
        inputs = self.inputs
        rows = [
            {"side": side, "language": inputs.languages[side], **sizes}
            | {"treebank": inputs.get_name(f"{side}_treebank")}
            for side, sizes in self.plan.sizes.items()
        ]
        return pd.DataFrame(rows, columns=["side", "language", "treebank", *SPLIT_NAMES])

    @cached_property
    def features(self) -> pd.DataFrame:
        """The baseline's features, a row for each segment."""
        return self.runner.get(self.inputs.features[WMT])

    # Parsers

    @cached_property
    def parsers(self) -> pd.DataFrame:
        """The paper's Table 1. `f1` and `failed` are for the treebank's test trees."""
        return self._trained_parsers.tabulate_accuracy()

    @cached_property
    def parser_agreement(self) -> pd.DataFrame:
        """F1 of one parser's trees against another's, on the segments."""
        return self._trained_parsers.tabulate_agreement()

    # Systems

    @cached_property
    def _systems(self) -> dict[str, TaskOutput]:
        roles = self._trained_parsers.roles
        return self.plan.plan_score_systems() | {
            name: self.plan.plan_system(spec, {side: roles[side][spec.role] for side in roles})
            for name, spec in self.catalogue.specs.items()
        }

    def _score_systems(self, outputs: dict[str, TaskOutput], **options: int) -> SystemScores:
        fits, labels = self.runner.get(outputs), self.segments["label"].to_numpy()
        return SystemScores(fits, labels, self.partition, self.settings.seed, **options)

    @cached_property
    def scores(self) -> SystemScores:
        return self._score_systems(self._systems)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each test segment's label, and every system's estimate of it."""
        is_tested = (self.partition.splits == TEST).any(axis=0)
        return self.segments[is_tested].assign(**self.scores.predictions)

    @cached_property
    def qe_systems(self) -> pd.DataFrame:
        """The paper's Tables 2 and 3 and the controls, with 95 % intervals. A constant has no r."""
        is_bleu = self.label == "bleu" and "reference" in self.inputs.segments.table
        return self.scores.tabulate_systems(with_paper=is_bleu)

    @cached_property
    def qe_comparisons(self) -> pd.DataFrame:
        """A's score minus B's, with a 95 % interval. Each metric is one family for `p_holm`."""
        return self.scores.tabulate_comparisons(self.catalogue.comparisons)

    @cached_property
    def equivalence(self) -> pd.DataFrame:
        """The better parser's gain in r, with a 90 % interval. `p` is the equivalence test's."""
        margin = self.settings.equivalence_margin
        return self.scores.tabulate_equivalence(self.catalogue.parser_pairs, margin)

    # Quality against parser accuracy, over the whole learning curve

    @cached_property
    def curves(self) -> dict[str, AccuracyCurve]:
        curves = {}
        for side in self.inputs.trained_sides:
            parsers = self.plan.list_curve_parsers(side)
            outputs = {str(p.train_size): self.plan.plan_curve_system(p) for p in parsers}
            curves[side] = AccuracyCurve(
                [parser.train_size for parser in parsers],
                self._trained_parsers.count_brackets(parsers, "test"),
                self._score_systems(outputs, resample_count=RESAMPLES),
                self.settings.seed,
            )
        return curves

    def _join_curves(self, tabulate: Callable[[AccuracyCurve], pd.DataFrame]) -> pd.DataFrame:
        tables = {
            (side, self.inputs.languages[side]): tabulate(curve)
            for side, curve in self.curves.items()
        }
        if not tables:
            return pd.DataFrame(columns=["side", "language"])
        joined = pd.concat(tables, names=["side", "language"])
        return joined.reset_index(["side", "language"]).reset_index(drop=True)

    @cached_property
    def qe_curve(self) -> pd.DataFrame:
        """A system for each parser, with that parser's trees of one side alone."""
        return self._join_curves(AccuracyCurve.tabulate_points)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Spearman's rho of parser F1 with each score, along each side's curve."""
        return self._join_curves(AccuracyCurve.tabulate_correlations)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The change in each score for one point of parser F1, along each side's curve."""
        return self._join_curves(lambda curve: curve.effects.table)
