"""The reordering study's public interface. Each table is computed once and cached."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from drm_core.nlp.corpus.splitting import SPLITS, Corpus
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.nlp.reordering.estimator import FeatureFunction
from drm_core.nlp.reordering.evaluation import ClassifierScores as Evaluation
from drm_core.nlp.reordering.evaluation import choose_intrinsic
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.nlp.reordering.resampling import resample_evaluations
from drm_core.pipeline.in_process import compute_in_process
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.effects import Effects
from drm_core.statistics.predictors import compare_predictors
from drm_core.statistics.resampling import Scores
from drm_core.studies.base import BaseStudy
from drm_core.studies.reordering import data_tables, effect_tables, paper_tables, system_tables
from drm_core.studies.reordering.classifier_settings import check_system_name
from drm_core.studies.reordering.cost_model import estimate_stage_seconds
from drm_core.studies.reordering.settings import Settings
from drm_core.studies.reordering.tasks.data import DataPlan
from drm_core.studies.reordering.tasks.predictors import Predictor, plan_probabilities
from drm_core.studies.reordering.tasks.scoring import ScoringPlan
from drm_core.studies.reordering.tasks.selection import load_tuning_bleu
from drm_core.studies.reordering.tasks.standard_scores import (
    StandardScoring,
    select_study_tokenizer,
)
from drm_core.studies.reordering.tasks.systems import SystemPlan
from drm_core.studies.reordering.tasks.user_classifiers import check_user_classifiers, fit_predictor
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import decode_tokens

if TYPE_CHECKING:
    from drm_core.nlp.translation.serving.system import TranslationSystem
    from drm_core.reporting.page import Report

MIN_TEST_SENTENCES = 10


class Study(BaseStudy):
    kind = "reordering study"
    runner: Runner

    def __init__(self, settings: Settings, added: dict[str, list[Predictor]] | None = None) -> None:
        self.settings, self.data = settings, DataPlan(settings)
        self.plan = SystemPlan(self.data, added or {})
        self.runner = Runner(settings.cache_directory, settings.jobs, settings.scheduler)
        self.parameters = settings.model_dump(mode="json")
        self.default_name = "-".join(settings.languages)

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(Settings.from_values(values))

    def with_classifier(
        self,
        name: str,
        estimator: Any = None,
        features: FeatureFunction | str | None = None,
        pair_type: str = "hd",
        fraction: float = 1.0,
    ) -> Study:
        """This study with one more system, whose classifier is fitted in this process."""
        self._check_addition(name, pair_type.split("+"))
        options = estimator, features, pair_type, fraction
        fits = [
            fit_predictor(self.data, self.runner, name, seed, *options)
            for seed in self.data.replicate_seeds
        ]
        return Study(self.settings, self.plan.added | {name: fits})

    def with_probabilities(self, name: str, path: str | Path, pair_type: str = "hd") -> Study:
        """This study with one more system, from a table of the exported pairs' `id` and `swap`."""
        self._check_addition(name, [pair_type])
        predictor = plan_probabilities(self.data, Path(path).expanduser().absolute(), pair_type)
        return Study(self.settings, self.plan.added | {name: [predictor] * len(self.plan.runs)})

    def _check_addition(self, name: str, pair_types: list[str]) -> None:
        if name in self.plan.all_predictors:
            raise InputError(f"The name {name!r} is taken.")
        check_system_name(name)
        if not PAIR_TYPES.keys() >= set(pair_types):
            raise InputError(f"The pair type is 'hd' or 'dd', not {'+'.join(pair_types)!r}.")

    # The study interface

    def hash_inputs(self) -> dict[str, str]:
        digests = super().hash_inputs()
        if self.settings.corpus:
            text = "\n".join(line for side in self.data.lines["train"] for line in side)
            digests["corpus"] = hashlib.sha256(text.encode()).hexdigest()
        return digests

    def check_inputs(self) -> None:
        """Find the models, then check the user's text, trees, alignments and classifiers."""
        data = self.data
        compute_in_process(data.corpus_checks, self.runner.store)
        select_study_tokenizer(data)
        _ = self.plan.predictors, data.lm_text
        self.runner.compute(
            [data.references, *data.given_trees.values(), *data.given_links.values()]
        )
        if self.settings.probabilities:
            self.runner.get(self.plan.all_predictors["external"].swaps)
        if (size := self.corpus.test.source.size) < MIN_TEST_SENTENCES:
            raise InputError(
                f"The test set has {size} sentence pair(s), but an interval needs at least "
                f"{MIN_TEST_SENTENCES}. Give a larger corpus, `test_size` or `test_source`."
            )
        check_user_classifiers(data, self.runner, self.plan.predictors)

    def compute(self) -> None:
        """Train and score the classifiers, print their accuracy, then tune and translate."""
        from drm_core.studies.reordering.findings import describe_classifiers

        self.check_inputs()
        plan = self.plan
        if self.runner.find_missing(output.task for output in plan.outputs.values()):
            # The model comes first: its long, single tasks then run beside the parser's shards.
            model = [field for field in plan.model_plan.model if isinstance(field, TaskOutput)]
            self._compute_outputs([*model, *chain(*plan.evaluations.values())])
            print(*describe_classifiers(self), sep="\n", flush=True)
        self._compute_outputs([*self.list_outputs(self.scoring), *self.standard_scoring.tasks])

    def _compute_outputs(self, outputs: list[TaskOutput]) -> None:
        if missing := self.runner.find_missing(output.task for output in outputs):
            seconds = estimate_stage_seconds(self.settings, self.corpus, missing.values())
            self.runner.compute(outputs, seconds)

    def describe_plan(self) -> str:
        from drm_core.studies.reordering.dry_run import describe_plan

        return describe_plan(self)

    def list_outputs(self, scoring: ScoringPlan) -> list[TaskOutput]:
        """The results that a report needs."""
        outputs = [*self.plan.outputs.values(), *chain(*self.plan.evaluations.values())]
        for metric in METRICS:
            outputs += scoring.plan_scores(metric)
        for metric in system_tables.EXTRINSIC:
            outputs += scoring.plan_p_values(metric, BASELINE)
        return outputs + list(self._intrinsic_outputs.values())

    def build_report(self) -> Report:
        from drm_core.studies.reordering.report import build_report

        return build_report(self)

    def build_files(self) -> dict[str, str]:
        texts = {f"{name}.{run}": self.translations(name, run) for name, run in self.plan.outputs}
        for number, lines in enumerate(self.references, 1):
            texts[f"reference{number if number > 1 else ''}"] = lines
        files = {
            f"translations/{name}.txt": "\n".join([*lines, ""]) for name, lines in texts.items()
        }
        return files | self.standard_scoring.build_files()

    # The corpus and its pairs

    @cached_property
    def corpus(self) -> Corpus:
        return self.runner.get(self.data.corpus)

    @cached_property
    def corpus_statistics(self) -> pd.DataFrame:
        return data_tables.compute_corpus_statistics(self)

    @property
    def dropped(self) -> pd.DataFrame:
        return self.corpus.dropped

    @property
    def sentence_lengths(self) -> pd.DataFrame:
        """The source length of every sentence."""
        return pd.concat(
            pd.DataFrame({"split": split, "tokens": getattr(self.corpus, split).source.lengths})
            for split in SPLITS
        ).reset_index(drop=True)

    def pairs(self, pair_type: str, split: str = "test") -> pd.DataFrame:
        """The "hd" or "dd" pairs of a split, with their features and orientation."""
        return data_tables.load_pairs(self, pair_type, split)

    @cached_property
    def orientations(self) -> pd.DataFrame:
        return data_tables.count_orientations(self)

    def example(self, sentence: int | None = None) -> data_tables.Example:
        """A test sentence, counted from 0; by default a short one with swapped pairs."""
        return data_tables.build_example(self, sentence)

    def export_pairs(self, directory: str | Path) -> None:
        """Write <split>-<pair type>.parquet for an outside model."""
        data_tables.write_pairs(self, directory)

    # Scores

    def has_systems(self, systems: Iterable[str]) -> bool:
        return self.plan.predictors.keys() >= set(systems)

    @cached_property
    def evaluations(self) -> dict[str, list[Evaluation]]:
        """Each classifier's scores on the test pairs, in each run."""
        return self.runner.get(self.plan.evaluations)

    @cached_property
    def _intrinsic_outputs(self) -> dict[str, TaskOutput]:
        evaluations = list(self.plan.evaluations.values())
        return {
            metric: create_task(
                "statistics",
                resample_evaluations,
                evaluations=evaluations,
                metric=metric,
                seed=self.settings.seed,
            )
            for metric in effect_tables.PREDICTORS
            if evaluations
        }

    def resample_classifiers(self, systems: list[str], metrics: list[str]) -> dict[str, Scores]:
        """Map each intrinsic metric to the `Scores` of `systems`, resampled as `scores` is."""
        rows = [list(self.plan.predictors).index(name) for name in systems]
        scores = self.runner.get({metric: self._intrinsic_outputs[metric] for metric in metrics})
        return {metric: each.select_systems(rows) for metric, each in scores.items()}

    @cached_property
    def scoring(self) -> ScoringPlan:
        return ScoringPlan(self.plan, self.corpus.test.source.size)

    @cached_property
    def standard_scoring(self) -> StandardScoring:
        return StandardScoring(self.data, self.runner, self.scoring.batch_outputs)

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """Map each translation metric to its `Scores`, whose rows are `plan.names`."""
        batches = self.runner.get({metric: self.scoring.plan_scores(metric) for metric in METRICS})
        return {metric: Scores.join(scores) for metric, scores in batches.items()}

    def select_scores(self, systems: list[str], metrics: list[str]) -> dict[str, Scores]:
        rows = [self.plan.names.index(name) for name in systems]
        return {metric: self.scores[metric].select_systems(rows) for metric in metrics}

    # Classifiers and systems

    @cached_property
    def classifiers(self) -> pd.DataFrame:
        """A row for each classifier, with its mean scores on the test pairs."""
        return system_tables.build_classifier_table(self)

    @cached_property
    def model_sizes(self) -> pd.DataFrame:
        return system_tables.build_model_sizes(self)

    @cached_property
    def systems(self) -> pd.DataFrame:
        """A row for each system and tuning run."""
        return system_tables.build_run_table(self)

    @cached_property
    def system_means(self) -> pd.DataFrame:
        """Each system's means over its runs, and its BLEU gain over the baseline."""
        return system_tables.build_system_means(self)

    @cached_property
    def significance(self) -> pd.DataFrame:
        """MultEval's table against the baseline. The paper's systems are one family of tests."""
        return system_tables.build_significance_table(self)

    @cached_property
    def ladder(self) -> pd.DataFrame:
        """Each rung against the constant-probability control."""
        return system_tables.build_ladder_table(self)

    @cached_property
    def weights(self) -> pd.DataFrame:
        return system_tables.build_weight_table(self)

    @cached_property
    def pop_limit(self) -> int:
        """The width of the search: the parameter's value, or the one chosen on the tuning set."""
        limit = self.plan.pop_limit
        return limit if isinstance(limit, int) else self.runner.get(limit)

    @cached_property
    def search_widths(self) -> pd.DataFrame:
        """The pop limits that were tried on the tuning set; none if `pop_limit` is fixed."""
        choice = self.plan.search_choice
        return self.runner.get(choice["trials"]) if choice else pd.DataFrame()

    def translations(self, system: str, run: int = 1) -> list[str]:
        return decode_tokens(self.runner.get(self.plan.outputs[system, run]), self.corpus.words)

    @cached_property
    def references(self) -> list[list[str]]:
        """The test set's own references, then each of `extra_references`."""
        return self.runner.get(self.data.references)

    @cached_property
    def signatures(self) -> pd.DataFrame:
        rows = [
            (name, metric.format_signature(self.references, "tokenised"))
            for name, metric in METRICS.items()
        ]
        rows.append(("sacrebleu", self.standard_scoring.signature))
        return pd.DataFrame(rows, columns=["metric", "signature"])

    # Comparing and using systems

    @cached_property
    def tuning_scores(self) -> pd.DataFrame:
        """Each system's BLEU on the tuning set, by which the best one is chosen."""
        return load_tuning_bleu(self.plan, self.runner).rename_axis("system").reset_index()

    @cached_property
    def own_classifiers(self) -> pd.DataFrame:
        """Each added system against the baseline, the best built-in one and the learning curve."""
        from drm_core.studies.reordering.classifier_comparison import build_comparison_table

        return build_comparison_table(self)

    def compare(self, first: str, second: str = BASELINE) -> pd.DataFrame:
        """`first` minus `second` in each metric, with intervals over sentences and tuning runs."""
        from drm_core.studies.reordering.classifier_comparison import compare_systems

        return compare_systems(self, first, second)

    def system(self, name: str | None = None, run: int = 1) -> TranslationSystem:
        """The system `name`, to translate new text or to save; by default the best in tuning."""
        from drm_core.studies.reordering.translation_systems import build_system

        return build_system(self, name, run)

    # The answer

    @property
    def intrinsic(self) -> str:
        """The classifier score that the answer is about. It depends on the training set alone."""
        return choose_intrinsic(*self.orientations[["monotone", "swap"]].sum())

    @cached_property
    def family_effects(self) -> dict[str, Effects]:
        """The fitted lines of each pair type; the learning curve's, `hd+dd`, comes first."""
        return effect_tables.fit_families(self)

    @cached_property
    def learning_curve(self) -> pd.DataFrame:
        return effect_tables.build_curve_table(self)

    @cached_property
    def controls(self) -> pd.DataFrame:
        """The constant control and the oracle, which stay out of the fit."""
        return effect_tables.build_control_table(self)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The slope of each translation metric on each classifier metric."""
        return effect_tables.build_effect_table(self)

    @cached_property
    def power(self) -> pd.DataFrame:
        """What a test set detects with 80 % power, in BLEU and in the classifier's points."""
        return effect_tables.build_power_table(self)

    @cached_property
    def predictors(self) -> pd.DataFrame:
        """Which classifier metric predicts each translation metric best."""
        return effect_tables.build_predictor_table(self)

    # The paper's analysis

    @cached_property
    def analysis(self) -> Analysis:
        return paper_tables.build_analysis(self)

    @cached_property
    def metric_agreement(self) -> pd.DataFrame:
        """Exploratory: rho for every two metrics, signed so that 1 is perfect."""
        return paper_tables.build_metric_agreement(self)

    @cached_property
    def planned_test(self) -> pd.DataFrame:
        """Whether macro-F1's correlation with BLEU differs from accuracy's."""
        return compare_predictors(self.analysis.points, "macro_f1", "accuracy", "bleu")
