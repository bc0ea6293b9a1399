"""The reordering study's public interface. Each table is computed once and cached."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from drm_core.components.classifier import user
from drm_core.components.classifier.component import (
    BUILT_IN,
    EXTRA,
    PAPER,
    UPPER_BOUND,
    AddedClassifiers,
    ClassifierComponent,
)
from drm_core.components.classifier.settings import NEURAL, check_system_name
from drm_core.components.exported_text import PREORDERING_PARAMETERS, TextExporter
from drm_core.experiment.model import Experiment, list_replicates
from drm_core.experiment.result import CONTROL, ExperimentResult
from drm_core.experiment.scorers import hash_encoder
from drm_core.nlp.corpus.splitting import SPLITS, Corpus
from drm_core.nlp.encoders import locate_encoder, pin_encoder
from drm_core.nlp.reordering.catalogue import BASELINE, RICH, TABLE_4
from drm_core.nlp.reordering.controls import CONSTANT, LADDER
from drm_core.nlp.reordering.curve import CURVE, CURVE_CONSTANT, CURVE_ORACLE
from drm_core.nlp.reordering.estimator import FeatureFunction
from drm_core.nlp.reordering.evaluation import choose_intrinsic
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.nlp.reordering.words import count_folded_prepositions
from drm_core.nlp.translation.serving.system import TranslationSystem
from drm_core.pipeline.in_process import compute_in_process
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput, hash_file
from drm_core.reporting.provenance import describe_provenance
from drm_core.reporting.rank_findings import get_analysis
from drm_core.reporting.report import KAZEMI, Report
from drm_core.statistics.agreement import compare_rank_correlations
from drm_core.statistics.analysis import Analysis
from drm_core.statistics.resampling import compute_interval
from drm_core.studies.base import BaseStudy
from drm_core.studies.reordering import (
    classifier_comparison,
    data_tables,
    description,
    dry_run,
    findings,
    system_tables,
)
from drm_core.studies.reordering.columns import COLUMNS
from drm_core.studies.reordering.families import (
    Families,
    concatenate_families,
    select_families,
    select_paper_systems,
)
from drm_core.studies.reordering.near_duplicates import (
    describe_near_duplicates,
    tabulate_near_duplicates,
)
from drm_core.studies.reordering.settings import Settings
from drm_core.systems.translation.cost_model import estimate_stage_seconds
from drm_core.systems.translation.evaluation import (
    TranslationEvaluator,
    list_tested_metrics,
)
from drm_core.systems.translation.inputs import MIN_TEST_ITEMS, TranslationInputs
from drm_core.systems.translation.pipeline import TranslationPipeline, resolve_value
from drm_core.systems.translation.serving import build_system
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import decode_tokens

_EXAMPLE_COUNT = 4
_TABLES = """effects power learning_curve controls predictors systems system_means significance
    classifiers orientations corpus_statistics dropped weights signatures tuning_scores
    near_duplicates"""
# In the page's order, each notebook with the attributes that it reads besides _TABLES.
_NOTEBOOKS = {
    "8-own-classifiers": "own_classifiers own_findings families result",
    "0-answer": "answer findings headline setup result",
    "5-correlation": "paper paper_findings planned_test metric_agreement",
    "6-threshold": "paper",
    "7-ladder": "has_ladder ladder",
    "1-corpus": "sentence_lengths",
    "2-pairs": "quoted_example folded_count",
    "3-classifiers": "paper_accuracies",
    "4-systems": "result quoted_translations pop_limit search_widths model_sizes",
}


class Study(BaseStudy):
    kind = "reordering study"
    parameter_model = Settings
    runner: Runner

    def __init__(self, settings: Settings, added: AddedClassifiers | None = None) -> None:
        self.settings, self._added = settings, dict(added or {})
        self.runner = Runner(settings.cache_directory, settings.jobs, settings.scheduler)
        self.parameters = settings.model_dump(mode="json")
        self.default_name = "-".join(settings.languages)
        self.inputs = TranslationInputs(settings)
        self.pipeline = TranslationPipeline(self.inputs)
        self.component = ClassifierComponent(self.pipeline, settings, added)
        self.evaluator = TranslationEvaluator(self.inputs, self._count_test_sentences, BUILT_IN)
        self.experiment = Experiment(
            self.component,
            self.evaluator,
            list_replicates(settings.seed, settings.tuning_runs),
            plan_grouping=self.inputs.plan_grouping,
        )

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        if values.get("components"):
            raise InputError(
                "`components` makes this the component study. Open it with ComponentStudy, or in "
                "components.ipynb."
            )
        return cls(Settings.from_values(values))

    # The systems

    @property
    def names(self) -> list[str]:
        """The baseline, then the systems that this study computes."""
        return list(self.experiment.variants)

    def has_systems(self, names: Iterable[str]) -> bool:
        return self.experiment.variants.keys() >= set(names)

    def check_run(self, run: Any) -> None:
        run_count = self.settings.tuning_runs
        if isinstance(run, bool) or not isinstance(run, int) or not 1 <= run <= run_count:
            raise InputError(
                f"`run` is {run!r}, but it must be a whole number from 1 to {run_count}, the "
                "number of this study's tuning runs."
            )

    def get_pipeline(self, name: str, run: int = 1) -> TranslationPipeline:
        """Return the stages of the system `name`, if it and the tuning run `run` exist."""
        self.check_run(run)
        if name not in self.names:
            nearest = get_close_matches(str(name), self.names, n=1, cutoff=0)[0]
            raise InputError(
                f"This study has no system {name!r}. Did you mean {nearest!r}? Its systems are: "
                f"{', '.join(self.names)}."
            )
        return self.experiment.artifacts[name]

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
        plans = {
            seed: user.fit_classifier(self.pipeline, self.runner, name, seed, *options)
            for seed in self._seeds
        }
        return Study(self.settings, self._added | {name: plans})

    def with_probabilities(self, name: str, path: str | Path, pair_type: str = "hd") -> Study:
        """This study with one more system, from a table of the exported pairs' `id` and `swap`."""
        self._check_addition(name, [pair_type])
        plan = user.plan_probabilities(self.pipeline, Path(path).expanduser().absolute(), pair_type)
        return Study(self.settings, self._added | {name: dict.fromkeys(self._seeds, plan)})

    def _check_addition(self, name: str, pair_types: list[str]) -> None:
        if name in (BASELINE, *self.component.catalogue):
            raise InputError(f"The name {name!r} is taken.")
        check_system_name(name)
        if not PAIR_TYPES.keys() >= set(pair_types):
            raise InputError(f"The pair type is 'hd' or 'dd', not {'+'.join(pair_types)!r}.")

    @property
    def _seeds(self) -> list[int]:
        return [replicate.seed for replicate in self.experiment.replicates]

    def remove_unfitted_classifiers(self) -> tuple[Study, list[str]]:
        """Return this study without the user's classifiers that the cache lacks, and their names.

        Fitting one would import its code. The results of the other systems do not depend on them.
        """
        estimators = self.settings.list_estimators()
        removed = [
            name
            for name in self.settings.list_coded_classifiers()
            if not user.is_fitted(self.pipeline, self.runner, estimators[name], self._seeds)
        ]
        return self.remove_classifiers(removed), removed

    def remove_classifiers(self, removed: Sequence[str]) -> Study:
        if not removed:
            return self
        settings, estimators = self.settings, self.settings.list_estimators()
        changes: dict[str, Any] = {"estimator": None, "feature_function": None}
        changes["classifiers"] = {n: each for n, each in estimators.items() if n not in removed}
        if settings.systems is not None:
            changes["systems"] = [BASELINE, *(n for n in settings.systems if n not in removed)]
        return Study(settings.model_copy(update=changes), self._added)

    def list_translating_systems(self) -> list[str]:
        return [name for name in self.names if self.get_pipeline(name).can_translate]

    def system(
        self,
        name: str | None = None,
        run: int = 1,
        *,
        trust_code: bool = True,
        device: str | None = None,
    ) -> TranslationSystem:
        """The system `name`, to translate new text or to save; by default the best in tuning."""
        self.check_run(run)
        if name is None:
            name = self._choose_best(self.list_translating_systems())
        pipeline = self.get_pipeline(str(name), run)
        encoder = self.settings.encoder if name == NEURAL else None
        options: dict[str, Any] = {"encoder": encoder, "trust_code": trust_code, "device": device}
        return build_system(pipeline, self.runner, str(name), run, **options)

    def _choose_best(self, names: list[str]) -> str | None:
        """Choose on the tuning set, so that the test set stays unseen."""
        scores = self.tuning_scores.set_index("system")["tuning_bleu"].filter(names)
        return str(scores.idxmax()) if len(scores) else None

    # The study interface

    def hash_inputs(self) -> dict[str, str]:
        digests = super().hash_inputs()
        if self.settings.corpus:
            text = "\n".join(line for side in self.inputs.lines["train"] for line in side)
            digests["corpus"] = hashlib.sha256(text.encode()).hexdigest()
        return digests

    def _count_test_sentences(self) -> int:
        return self.corpus.test.source.size

    def _check_inputs(self) -> None:
        """Find the models, then check the user's text, trees, alignments and classifiers."""
        inputs = self.inputs
        compute_in_process(inputs.corpus_checks, self.runner.store)
        _ = inputs.bleu_tokenizer, self.experiment.artifacts, inputs.lm_text
        links = [inputs.plan_given_links(split, inputs.corpus[split]["lines"]) for split in SPLITS]
        self.runner.compute([inputs.references, *inputs.given_trees.values(), *filter(None, links)])
        if (size := self._count_test_sentences()) < MIN_TEST_ITEMS:
            raise InputError(
                f"The test set has {size} sentence pair(s), but an interval needs at least "
                f"{MIN_TEST_ITEMS}. Give a larger corpus, `test_size` or `test_source`."
            )
        self.runner.compute(inputs.plan_scorer_trials())
        self.component.check_inputs(self.runner, self.experiment.artifacts)

    def compute(self) -> None:
        """Train and score the classifiers, print their accuracy, then tune and translate."""
        self.check_inputs()
        pipelines = self.experiment.artifacts
        if self.runner.find_missing(each.translations[-1].task for each in pipelines.values()):
            # The model comes first: its long, single tasks then run beside the parser's shards.
            model = [field for field in self.pipeline.model if isinstance(field, TaskOutput)]
            scores = self.component.plan_scores(pipelines).values()
            self.compute_outputs([*model, *chain(*scores)])
            sentences = findings.describe_classifiers(self.orientations, self.classifiers)
            print(*sentences, sep="\n", flush=True)
        self.compute_outputs(_plan_report_outputs(self.experiment))

    def compute_outputs(self, outputs: list[TaskOutput]) -> None:
        """Compute tasks of this study's corpus, with an estimate of the time left."""
        if missing := self.runner.find_missing(output.task for output in outputs):
            seconds = estimate_stage_seconds(self.settings, self.corpus, missing.values())
            self.runner.compute(outputs, seconds)

    def list_loaders(self) -> list[Callable[[], object]]:
        inputs = self.inputs
        loaders = [inputs.fetch_corpus, *inputs.list_tree_loaders()]
        if encoder := self.settings.encoder:
            loaders.append(lambda: locate_encoder(encoder))
        return [*loaders, lambda: inputs.scorers]

    def describe_plan(self) -> str:
        def plan_outputs(test_size: int) -> list[TaskOutput]:
            evaluator = TranslationEvaluator(self.inputs, lambda: test_size, BUILT_IN)
            return _plan_report_outputs(replace(self.experiment, system=evaluator))

        return dry_run.describe_plan(self.inputs, self.runner, self.names, plan_outputs)

    def hash_resources(self, with_parser: bool = True) -> dict[str, str]:
        """Map the data that no parameter names as a file to its SHA-256."""
        inputs, digests = self.inputs, {}
        if self.settings.corpus:
            digests[f"corpus: {self.settings.corpus}"] = self.hash_inputs()["corpus"]
        if not with_parser:
            return digests
        if inputs.given_trees.keys() != inputs.lines.keys():
            digests[f"parser model: {inputs.parser[1].value.name}"] = inputs.parser[1].identity
        if (encoder := self.settings.encoder) and self.has_systems([NEURAL]):
            label = Path(encoder).name if Path(encoder).is_dir() else pin_encoder(encoder)
            digests[f"encoder: {label}"] = hash_encoder(encoder).identity
        wordnet = inputs.wordnet.items()
        return digests | {f"WordNet index.{name}": hash_file(path.value) for name, path in wordnet}

    def build_report(self) -> Report:
        from drm_core.studies.reordering.figures import plot_answer  # matplotlib is slow to import

        settings, result, has_paper = self.settings, self.result, self.has_systems(TABLE_4)
        is_included = {
            "8-own-classifiers": len(self.own_classifiers),
            "0-answer": self.headline,
            "3-classifiers": len(self.names) > 1,
            "5-correlation": has_paper,
            "6-threshold": has_paper,
            "7-ladder": self.has_ladder,
        }
        notebooks = [name for name in _NOTEBOOKS if is_included.get(name, True)]
        names = " ".join([_TABLES, *map(_NOTEBOOKS.__getitem__, notebooks)]).split()
        results = {name: getattr(self, name) for name in names}
        names = [*_TABLES.split(), "own_classifiers", "metric_agreement", "planned_test", "ladder"]
        tables = {name: results[name] for name in names if name in results}
        if self.pipeline.search_choice:
            tables["search_widths"] = self.search_widths
        answer = findings.build_answer(result, self.headline)
        search = description.describe_search(self.pop_limit, self.search_widths)
        return Report(
            title=description.TITLE,
            data_name=description.format_data_name(settings),
            answer=answer.text,
            verdict=answer.verdict,
            setting=self.setup,
            headline_figure=plot_answer(result, self.headline),
            terms=description.list_terms(settings, result),
            findings=[*self.own_findings, *self.findings],
            methods=description.describe_methods(
                settings, self.corpus, result, self.families, search
            ),
            paper=KAZEMI,
            tables=tables | (self.paper.rank_tables if has_paper else {}),
            columns=COLUMNS,
            provenance=describe_provenance(self.parameters, self.hash_resources()),
            notebooks=notebooks,
            results=results,
        )

    def build_files(self) -> dict[str, str]:
        return self.evaluator.build_files(self.runner, self.experiment.artifacts)

    # The corpus, its pairs and the shared model

    @cached_property
    def corpus(self) -> Corpus:
        return self.runner.get(self.inputs.corpus)

    @cached_property
    def corpus_statistics(self) -> pd.DataFrame:
        return data_tables.compute_corpus_statistics(self.corpus, self.settings.languages)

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
        return data_tables.load_pairs(self.pipeline, self.runner, pair_type, split)

    @cached_property
    def orientations(self) -> pd.DataFrame:
        return data_tables.count_orientations(self.pipeline, self.runner)

    def example(self, sentence: int | None = None) -> data_tables.Example:
        """A test sentence, counted from 0; by default a short one with swapped pairs."""
        return data_tables.build_example(self.pipeline, self.runner, sentence)

    def export_pairs(self, directory: str | Path) -> None:
        """Write <split>-<pair type>.parquet for an outside model."""
        data_tables.write_pairs(self.pipeline, self.runner, directory)

    def export_preordered(
        self, directory: str | Path, systems: Sequence[str] = (), run: int = 1
    ) -> None:
        """Write a directory of pre-ordered text for each of `systems`; by default the strongest."""
        strongest = [name for name in self.names if name in (*TABLE_4, *CURVE, RICH)][-1:]
        names = list(systems or strongest or self.names)
        for name in names:
            self.get_pipeline(name, run)
            if name in self._added:
                raise InputError(
                    f"To pre-order with {name}, add it to the parameter `classifiers`."
                )
        study = Study(self.settings.model_copy(update=PREORDERING_PARAMETERS | {"systems": names}))
        exporter = TextExporter(study.component, study.experiment.replicates[:run])
        outputs = {
            name: exporter.plan_directory(name, study.get_pipeline(name), run) for name in names
        }
        data_tables.copy_directories(self.runner, outputs, self.inputs.references, Path(directory))

    @property
    def quoted_example(self) -> data_tables.Example | None:
        return self.example() if self.settings.quotes_text else None

    @property
    def folded_count(self) -> int | None:
        """The number of the training set's folded prepositions; None if folding is off."""
        if not self.settings.fold_prepositions:
            return None
        return int(count_folded_prepositions(self.runner.get(self.pipeline.words["train"])))

    @cached_property
    def model_sizes(self) -> pd.DataFrame:
        return data_tables.count_model_sizes(self.pipeline, self.runner)

    @cached_property
    def pop_limit(self) -> int:
        """The width of the search: the parameter's value, or the one chosen on the tuning set."""
        return resolve_value(self.runner, self.pipeline.pop_limit)

    @cached_property
    def search_widths(self) -> pd.DataFrame:
        """The pop limits that were tried on the tuning set; none if `pop_limit` is fixed."""
        choice = self.pipeline.search_choice
        return self.runner.get(choice["trials"]) if choice else pd.DataFrame()

    @cached_property
    def references(self) -> list[list[str]]:
        """The test set's own references, then each of `extra_references`."""
        return self.runner.get(self.inputs.references)

    # The classifiers, which need no translations

    @cached_property
    def classifiers(self) -> pd.DataFrame:
        """A row for each classifier, with its mean scores on the test pairs."""
        return self.component.tabulate_scores(self.runner, self.experiment.artifacts)

    @property
    def paper_accuracies(self) -> pd.DataFrame:
        """The paper's classifiers, with the 95 % interval of the accuracy in points."""
        table = self.classifiers[self.classifiers["kind"] == PAPER]
        if table.empty:
            return table
        result = self.experiment.run(self.runner, ["accuracy"]).select(table["system"].tolist())
        resampled = np.asarray(result.scores["accuracy"].resampled)
        low, high = compute_interval(100 * resampled.mean(axis=-1))
        return table.assign(low=low, high=high)

    @property
    def intrinsic(self) -> str:
        """The classifier score that the answer is about. It depends on the training set alone."""
        return choose_intrinsic(*self.orientations[["monotone", "swap"]].sum())

    # The translation systems

    @cached_property
    def result(self) -> ExperimentResult:
        """The scores of all systems."""
        result = self.experiment.run(self.runner)
        return replace(result, design=result.design._replace(primary_intrinsic=self.intrinsic))

    @cached_property
    def systems(self) -> pd.DataFrame:
        """A row for each system and tuning run."""
        return system_tables.build_run_table(self.result, self.classifiers)

    @cached_property
    def system_means(self) -> pd.DataFrame:
        """Each system's means over its runs, and its BLEU gain over the baseline."""
        return system_tables.build_system_means(self.result, self.systems)

    def _compute_p_values(self, metric: str, reference: str) -> Array:
        return np.concatenate(self.runner.get(self.experiment.plan_p_values(metric, reference)))

    @cached_property
    def significance(self) -> pd.DataFrame:
        """MultEval's table against the baseline."""
        p_values = {
            name: self._compute_p_values(name, BASELINE)
            for name in list_tested_metrics(self.evaluator.metrics)
        }
        return system_tables.build_significance_table(self.result, self.system_means, p_values)

    @property
    def has_ladder(self) -> bool:
        return self.has_systems(LADDER)

    @cached_property
    def ladder(self) -> pd.DataFrame:
        """Each classifier of the ladder against the constant-probability control."""
        if not self.has_ladder:
            raise InputError("The ladder needs `ladder: true`, or all its systems among `systems`.")
        p_values = self._compute_p_values("bleu", CONSTANT)
        return system_tables.build_ladder_table(self.result, self.system_means, p_values)

    @cached_property
    def weights(self) -> pd.DataFrame:
        pipelines = self.experiment.artifacts.values()
        weights = self.runner.get([each for pipeline in pipelines for each in pipeline.weights])
        # The model's class names its features, so nothing need be loaded.
        columns = list(self.pipeline.model.feature_names)
        return self.systems[["system", "run"]].join(pd.DataFrame(weights, columns=columns))

    @cached_property
    def tuning_scores(self) -> pd.DataFrame:
        """The BLEU of each system but the controls in run 1, which has the whole tuning set."""
        variants = self.experiment.variants.values()
        names = [each.name for each in variants if each.kind not in (CONTROL, UPPER_BOUND)]
        scores = self.runner.get([self.get_pipeline(name).tuning[0]["bleu"] for name in names])
        return pd.DataFrame({"system": names, "tuning_bleu": scores})

    @cached_property
    def signatures(self) -> pd.DataFrame:
        return self.evaluator.tabulate_signatures(self.runner)

    def translations(self, system: str, run: int = 1) -> list[str]:
        tokens = self.runner.get(self.get_pipeline(system, run).translations[run - 1])
        return decode_tokens(tokens, self.corpus.words)

    @property
    def quoted_translations(self) -> pd.DataFrame | None:
        """The first test sentences on which the best system differs from the baseline, in run 1."""
        if not self.settings.quotes_text:
            return None
        means = self.system_means.set_index("system")
        best = means.loc[means["kind"] != UPPER_BOUND, "bleu"].idxmax()
        source = decode_tokens(self.corpus.test.source, self.corpus.words)
        texts = {"source": source, "reference": self.references[0]}
        texts |= {name: self.translations(name) for name in (BASELINE, best)}
        versions = pd.DataFrame(texts, range(1, len(source) + 1))
        return versions[versions[BASELINE] != versions[best]].head(_EXAMPLE_COUNT)

    def compare(self, first: str, second: str = BASELINE) -> pd.DataFrame:
        """`first` minus `second` in each metric, with intervals over sentences and tuning runs."""
        for name in (first, second):
            self.get_pipeline(name)
        return self.result.compare(first, second, list_tested_metrics(self.evaluator.metrics))

    @cached_property
    def own_classifiers(self) -> pd.DataFrame:
        """Each added system against the baseline, the best built-in one and the learning curve."""
        own = self.classifiers[self.classifiers["kind"] == EXTRA].query(f"system != '{RICH}'")
        # The curve's others are the same classifier on less data, and could lead only by chance.
        strongest = [name for name in (*CURVE, RICH) if name in self.names][-1:]
        best = self._choose_best([*TABLE_4, *strongest])
        return classifier_comparison.build_comparison_table(self.result, self.families, own, best)

    @property
    def own_findings(self) -> list[str]:
        table = self.own_classifiers
        return classifier_comparison.describe_user_systems(self.result, self.families, table)

    # The answer

    @cached_property
    def families(self) -> Families:
        """The result of each pair type that has a fitted line."""
        return select_families(self.result)

    @property
    def headline(self) -> ExperimentResult | None:
        """The family that the answer is about: the learning curve, or else the first."""
        return next(iter(self.families.values()), None)

    @property
    def answer(self) -> str:
        return findings.build_answer(self.result, self.headline).text

    @property
    def setup(self) -> str:
        return description.describe_setup(self.result, self.headline)

    @property
    def findings(self) -> list[str]:
        sentences = findings.describe_findings(self.result, self.headline, self.significance)
        return sentences + describe_near_duplicates(self.near_duplicates)

    @cached_property
    def near_duplicates(self) -> pd.DataFrame:
        """The answer with and without the test sentences that nearly occur in training."""
        return tabulate_near_duplicates(self.experiment, self.result, self.inputs, self.runner)

    @cached_property
    def learning_curve(self) -> pd.DataFrame:
        return system_tables.join_scores(CURVE, self.classifiers, self.system_means)

    @cached_property
    def controls(self) -> pd.DataFrame:
        """The constant control and the oracle, which stay out of the fit."""
        names = CURVE_CONSTANT, CURVE_ORACLE
        table = system_tables.join_scores(names, self.classifiers, self.system_means)
        return table.drop(columns=["features", "fraction", "training_pairs"])

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The slope of each translation metric on each classifier metric."""
        return concatenate_families("effects", self.families, lambda each: each.effect_table)

    @cached_property
    def power(self) -> pd.DataFrame:
        """What a test set detects with 80 % power, in BLEU and in the classifier's points."""
        return concatenate_families("power", self.families, lambda each: each.power)

    @cached_property
    def predictors(self) -> pd.DataFrame:
        """Which classifier metric predicts each translation metric best."""
        return concatenate_families("predictors", self.families, lambda f: f.effects.predictors)

    # The paper's analysis

    @cached_property
    def paper(self) -> ExperimentResult:
        if not self.has_systems(TABLE_4):
            raise InputError("The paper's analysis needs its 18 systems. Add `paper` to `systems`.")
        return select_paper_systems(self.result)

    @property
    def analysis(self) -> Analysis:
        return get_analysis(self.paper)

    @property
    def paper_findings(self) -> list[str]:
        paper = self.paper
        return findings.describe_paper_systems(self.result, self.families, paper, self.significance)

    @cached_property
    def metric_agreement(self) -> pd.DataFrame:
        """Exploratory: rho for every two metrics, signed so that 1 is perfect."""
        _ = self.paper
        return system_tables.build_metric_agreement(self.classifiers, self.system_means)

    @cached_property
    def planned_test(self) -> pd.DataFrame:
        """Whether macro-F1's correlation with BLEU differs from accuracy's."""
        return compare_rank_correlations(self.analysis.points, "macro_f1", "accuracy", "bleu")


def _plan_report_outputs(experiment: Experiment[TranslationPipeline]) -> list[TaskOutput]:
    translations = chain(*(each.translations for each in experiment.artifacts.values()))
    p_values = [
        experiment.plan_p_values(metric, BASELINE)
        for metric in list_tested_metrics(experiment.system.metrics)
    ]
    return [*translations, *chain(*experiment.score_outputs.values(), *p_values)]
