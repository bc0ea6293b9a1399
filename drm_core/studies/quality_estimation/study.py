"""The quality-estimation study as users meet it: each property is a table, computed once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from drm_core.components.constituency_parser import ParserComponent
from drm_core.components.evidence import EvidenceComponent
from drm_core.experiment.model import Experiment, list_replicates
from drm_core.experiment.result import ExperimentResult, concatenate_tables
from drm_core.io.tables import format_csv
from drm_core.nlp.estimation.catalogue import MEAN, WMT
from drm_core.nlp.estimation.partition import SPLIT_NAMES, TEST, Partition
from drm_core.nlp.estimation.segments import list_segment_files
from drm_core.nlp.estimation.validation import Fit
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import hash_file, hash_path
from drm_core.reporting.provenance import describe_provenance
from drm_core.reporting.rank_findings import get_analysis
from drm_core.reporting.report import KALJAHI, Report
from drm_core.statistics.contrasts import Estimate
from drm_core.statistics.predictions import RESAMPLES
from drm_core.studies.base import BaseStudy
from drm_core.studies.quality_estimation import description, dry_run, findings, scores
from drm_core.systems.quality_estimation.estimator import QualityEstimator
from drm_core.systems.quality_estimation.inputs import QualityInputs
from drm_core.systems.quality_estimation.settings import QualitySettings
from drm_core.utils.errors import InputError

_SEGMENT_COLUMNS = ["line", "unit", "label", "file", "split"]
_PARSER_COLUMNS = [
    "language",
    "train_size",
    "cycles",
    "f1",
    "failed",
    "dev_f1",
    "failed_segments",
    "side",
    "role",
]
# In the page's order, each notebook's tables, and the other attributes that it reads.
_NOTEBOOKS = {
    "qe-3-systems": (
        "qe_systems qe_comparisons",
        "answer steps name_parts tree_systems other_findings",
    ),
    "qe-4-accuracy": ("equivalence qe_curve effects correlations", "curves"),
    "qe-1-data": ("splits", "descriptions segments label features"),
    "qe-2-parsers": ("treebanks parsers parser_agreement", ""),
}


class QualityStudy(BaseStudy):
    kind = "quality-estimation study"
    parameter_model = QualitySettings
    runner: Runner

    def __init__(self, settings: QualitySettings) -> None:
        self.settings = settings
        self.parameters = settings.model_dump(mode="json")
        self.default_name = "-".join(["qe", *settings.languages])
        self.runner = Runner(settings.cache_directory, settings.jobs, settings.scheduler)
        self.inputs = QualityInputs(settings)
        self._estimator = estimator = QualityEstimator(self.inputs)
        self._parsers = {
            side: ParserComponent(estimator, side, self.runner)
            for side in self.inputs.trained_sides
        }
        replicates = list_replicates(settings.seed, 1)
        evidence = EvidenceComponent(estimator, self._parsers)
        self._experiment = Experiment(evidence, estimator, replicates, RESAMPLES)
        self._curve_experiments = {
            side: Experiment(each, estimator, replicates) for side, each in self._parsers.items()
        }
        reserved = {MEAN, *self.inputs.catalogue.specs, *_SEGMENT_COLUMNS}
        if names := sorted(reserved.intersection(settings.score_columns)):
            raise InputError(
                f"`score_columns` cannot include the reserved name `{names[0]}`. Rename it."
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
        return dry_run.describe_plan(self.inputs)

    def _check_inputs(self) -> None:
        inputs = self.inputs
        inputs.check_segment_languages()
        outputs = [inputs.labels, *inputs.treebanks.values()]
        for (
            side,
            tables,
        ) in self._estimator.tree_tables.items():  # this also locates parsers' models
            outputs += tables if getattr(self.settings, f"{side}_trees") else []
        self.runner.compute([*outputs, inputs.texts])

    def compute(self) -> None:
        """Run all that does not depend on the choice of the low parsers, and then the rest."""
        self.check_inputs()
        parsers, specs = self._parsers.values(), self.inputs.catalogue.specs.values()
        outputs = [parser.plan_training(spec) for parser in parsers for spec in parser.curve]
        outputs += [self._estimator.plan_system(spec, {}) for spec in specs if not spec.trees]
        outputs += chain(*(parser.plan_curve_outputs() for parser in parsers))
        counts = self.runner.count_tasks(outputs).set_index("stage")
        sizes = {side: parser.sizes for side, parser in self._parsers.items()}
        seconds = pd.Series(dry_run.estimate_seconds(self.inputs, sizes))
        seconds *= counts["missing"] / counts.sum(axis=1)
        self.runner.compute(outputs, seconds.dropna().to_dict())
        outputs = list(chain(*(parser.plan_role_outputs() for parser in parsers)))
        for experiment in (self._experiment, *self._curve_experiments.values()):
            outputs += chain(*experiment.score_outputs.values())
        self.runner.compute(outputs)

    def build_report(self) -> Report:
        from drm_core.studies.quality_estimation.figures import plot_answer  # slow to import

        inputs, answer = self.inputs, findings.build_answer(self.results)
        notebooks = list(_NOTEBOOKS) if self._parsers else ["qe-3-systems", "qe-1-data"]
        tables, others = (
            {name: getattr(self, name) for name in " ".join(names).split()}
            for names in zip(*(_NOTEBOOKS[name] for name in notebooks), strict=True)
        )
        digests = {
            f"{name}: {path.name}": hash_path(path).identity
            for name, path in inputs.paths.items()
            if path.is_dir() or name in inputs.bundled
        }
        return Report(
            title=findings.format_title(inputs),
            data_name=description.format_data_name(inputs),
            answer=answer.text,
            verdict=answer.verdict,
            setting=description.describe_setting(inputs, self.splits, self.parsers),
            headline_figure=plot_answer(self.steps),
            terms=description.define_terms(inputs, self.descriptions),
            findings=findings.describe_findings(self.results),
            methods=description.describe_methods(inputs, self.splits, self.descriptions),
            paper=KALJAHI,
            tables=tables,
            columns=description.COLUMNS,
            provenance=describe_provenance(self.parameters, digests),
            notebooks=notebooks,
            results=tables | others,
        )

    def build_files(self) -> dict[str, str]:
        return {"tables/predictions.csv": format_csv(self.predictions)}

    # The data

    @property
    def label(self) -> str:
        return self.inputs.segments.label

    @cached_property
    def partition(self) -> Partition:
        return self.runner.get(self.inputs.partition)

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
            {"side": side, "language": inputs.languages[side], **parser.sizes}
            | {"treebank": inputs.get_name(f"{side}_treebank")}
            for side, parser in self._parsers.items()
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
        tables = [parser.tabulate_accuracy() for parser in self._parsers.values()]
        return (
            pd.concat(tables, ignore_index=True)
            if tables
            else pd.DataFrame(columns=_PARSER_COLUMNS)
        )

    @cached_property
    def parser_agreement(self) -> pd.DataFrame:
        """F1 of one parser's trees against another's, on the segments."""
        rows = [row for parser in self._parsers.values() for row in parser.list_agreements()]
        return pd.DataFrame(rows, columns=["language", "parser", "against", "f1", "paper_f1"])

    # Systems

    @cached_property
    def result(self) -> ExperimentResult:
        """The scores of the paper's systems and of the controls."""
        return self._experiment.run(self.runner)

    @cached_property
    def _fits(self) -> dict[str, Fit]:
        return self.runner.get({n: plan.fit for n, plan in self._experiment.artifacts.items()})

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each test segment's label, and every system's estimate of it."""
        table = self.segments.assign(**{name: fit.predictions for name, fit in self._fits.items()})
        return table[(self.partition.splits == TEST).any(axis=0)]

    @cached_property
    def qe_systems(self) -> pd.DataFrame:
        """The paper's Tables 2 and 3 and the controls, with 95 % intervals. A constant has no r."""
        is_bleu = self.label == "bleu" and "reference" in self.inputs.segments.table
        return scores.tabulate_systems(
            self.result, [*self._fits.values()], self.predictions, is_bleu
        )

    @property
    def tree_systems(self) -> list[str]:
        return [name for name, spec in self.inputs.catalogue.specs.items() if spec.trees]

    @property
    def name_parts(self) -> pd.DataFrame:
        return description.tabulate_name_parts(self.inputs)

    @cached_property
    def qe_comparisons(self) -> pd.DataFrame:
        """A's score minus B's, with a 95 % interval. Each metric is one family for `p_holm`."""
        return scores.tabulate_comparisons(self.result, self.inputs.catalogue.comparisons)

    @cached_property
    def equivalence(self) -> pd.DataFrame:
        """The better parser's gain in r, with a 90 % interval. `p` is the equivalence test's."""
        pairs, margin = self.inputs.catalogue.parser_pairs, self.settings.equivalence_margin
        return scores.tabulate_equivalence(self.result, pairs, margin)

    # Quality against parser accuracy, over the whole learning curve

    @cached_property
    def curves(self) -> dict[str, ExperimentResult]:
        """For each side with a treebank: a system for each parser, with that side's trees alone."""
        results = {side: each.run(self.runner) for side, each in self._curve_experiments.items()}
        return {
            side: replace(each, design=each.design._replace(primary_extrinsic="pearson_r"))
            for side, each in results.items()
        }

    def _join_curves(self, tabulate: Callable[[ExperimentResult], pd.DataFrame]) -> pd.DataFrame:
        languages = self.inputs.languages
        tables = {(side, languages[side]): tabulate(curve) for side, curve in self.curves.items()}
        return concatenate_tables(tables, "side", "language")

    @cached_property
    def qe_curve(self) -> pd.DataFrame:
        return self._join_curves(scores.tabulate_curve)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Spearman's rho of parser F1 with each score, along each side's curve."""
        return self._join_curves(lambda curve: get_analysis(curve).correlations)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The change in each score for one point of parser F1, along each side's curve."""
        return self._join_curves(lambda curve: curve.effect_table)

    # Sentences

    @property
    def results(self) -> findings.QualityResults:
        tables = self.qe_systems, self.qe_comparisons, self.equivalence
        counts = len(self.predictions), self.features.shape[1]
        return findings.QualityResults(self.inputs, *tables, self.curves, *counts)

    @property
    def answer(self) -> str:
        return findings.build_answer(self.results).text

    @property
    def steps(self) -> dict[str, Estimate]:
        return findings.list_steps(self.results)

    @property
    def other_findings(self) -> list[str]:
        return findings.describe_other_comparisons(self.results)

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """Sentences about the data, by subject."""
        return {
            "evaluation": description.describe_evaluation(self.inputs, self.splits),
            "splits": description.describe_splits(self.inputs, self.splits),
            "baseline": description.describe_baseline(self.inputs, self.features.shape[1]),
            "trees": description.describe_trees(self.inputs, self.treebanks),
        }
