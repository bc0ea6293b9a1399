"""The study's inputs, and the tasks that prepare them: tokens, labels, splits and features."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from drm_core.nlp.corpus.opus import FRENCH_NEWS, fetch_release
from drm_core.nlp.corpus.reading import ParallelLines, read_corpus
from drm_core.nlp.corpus.validation import check_parallel_text, check_text
from drm_core.nlp.estimation import partition, public_data
from drm_core.nlp.estimation.baseline import (
    append_columns,
    compute_baseline_features,
    compute_length_features,
    encode_texts,
)
from drm_core.nlp.estimation.catalogue import LENGTH, SIDES, WMT, WMT_AND_SCORES, Catalogue
from drm_core.nlp.estimation.segments import (
    ReadOptions,
    Segments,
    compute_labels,
    join_shards,
    read_segments,
)
from drm_core.nlp.estimation.synthetic import QualityDemo, generate_quality_demo
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.tokenisers import select_tokenizer
from drm_core.nlp.syntax.constituency.heads import HEAD_RULES
from drm_core.nlp.syntax.constituency.treebank import read_treebank, split_treebank
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task, hash_array, hash_path
from drm_core.systems.quality_estimation.settings import MLQE_PE, SYNTHETIC, QualitySettings
from drm_core.systems.shards import plan_tokenisation, plan_word_joining
from drm_core.utils.errors import InputError


class QualityInputs:
    def __init__(self, settings: QualitySettings) -> None:
        self.settings = settings
        self.languages = dict(zip(SIDES, settings.languages, strict=True))
        self.bundled = settings.list_bundled_inputs()
        self.trained_sides = [side for side in SIDES if self.has_input(f"{side}_treebank")]
        self.forms: dict[str, str] = {}  # by side: C for constituency and D for dependency trees
        for side, language in self.languages.items():
            if side in self.trained_sides:
                self.forms[side] = "CD" if language in HEAD_RULES else "C"
            elif settings.list_tree_parameters(side):
                self.forms[side] = "D"
        self.catalogue = Catalogue(self.forms, self.trained_sides, settings.score_columns)

    def has_input(self, parameter: str) -> bool:
        return parameter in self.bundled or bool(getattr(self.settings, parameter))

    def is_synthetic(self, parameter: str) -> bool:
        return self.settings.corpus == SYNTHETIC and parameter in self.bundled

    def get_name(self, parameter: str) -> str:
        """Name an input for a reader. Only what drm downloads is called by a corpus's name."""
        settings = self.settings
        if parameter not in self.bundled:
            paths = [
                getattr(settings, parameter),
                settings.target if parameter == "source" else None,
            ]
            return " and ".join(path.name for path in paths if path)
        if self.is_synthetic(parameter):
            return "synthetic"
        if parameter == "segments":
            return "MLQE-PE" if settings.corpus == MLQE_PE else "WMT13"
        if parameter == "source":
            return "News Commentary"
        return public_data.TREEBANK_NAMES[self.languages[parameter.partition("_")[0]]]

    def _fetch_input(self, parameter: str) -> Path:
        settings, directory = self.settings, self.settings.download_directory
        if parameter == "source":
            return fetch_release(FRENCH_NEWS, directory)
        if parameter != "segments":
            language = self.languages[parameter.partition("_")[0]]
            return public_data.fetch_treebank(language, directory, parameter)
        fetch = public_data.fetch_mlqe_pe if settings.corpus == MLQE_PE else public_data.fetch_wmt13
        return fetch(settings.languages, directory)

    @cached_property
    def paths(self) -> dict[str, Path]:
        """Map each parameter with real data to the user's path, or else to the downloaded one."""
        return {
            name: getattr(self.settings, name) or self._fetch_input(name)
            for name in ("segments", "source_treebank", "target_treebank", "source", "target")
            if self.has_input(name) and not self.is_synthetic(name)
        }

    @cached_property
    def demo(self) -> QualityDemo:
        return generate_quality_demo(self.settings.data_seed)

    @cached_property
    def segments(self) -> Segments:
        settings = self.settings
        if not self.is_synthetic("segments"):
            options = settings.languages, settings.label, settings.score_columns, settings.encoding
            return read_segments(settings.segments or self.paths["segments"], ReadOptions(*options))
        label = settings.label or "bleu"
        if names := ([] if label.lower() in METRICS else [label]) + settings.score_columns:
            raise InputError(f"The demo's segments have no column `{names[0]}`.")
        table = self.demo.segments.assign(file="synthetic", line=lambda rows: rows.index, split="")
        return Segments(table, label.lower(), pd.DataFrame(index=table.index))

    @cached_property
    def token_shards(self) -> dict[str, list[TaskOutput]]:
        table, tokenized = self.segments.table, self.settings.tokenized
        shards = {}
        for (side, language), column in zip(self.languages.items(), ("source", "mt"), strict=True):
            shards[side] = plan_tokenisation(table[column].tolist(), language, tokenized)
            if path := getattr(self.settings, f"{side}_trees"):
                shards[side] = [plan_word_joining(shards[side], path, language)]
        return shards

    @cached_property
    def sentences(self) -> dict[str, TaskOutput]:
        table = self.segments.table
        locations = HashedArgument((table["file"] + ", line " + table["line"].astype(str)).tolist())
        return {
            side: create_task("tokenising", join_shards, shards=shards, locations=locations)
            for side, shards in self.token_shards.items()
        }

    @cached_property
    def has_documents(self) -> bool:
        is_named = self.segments.table["document"] != ""
        return self.settings.split_by == "document" and bool(is_named.any())

    @cached_property
    def partition(self) -> TaskOutput:
        settings, table = self.settings, self.segments.table
        text = {"sources": self.sentences["source"], "language": self.languages["source"]}
        documents = table["document"].tolist() if self.has_documents else [""] * len(table)
        units = create_task("splitting", partition.find_units, documents=documents, **text)
        if settings.split == "official":
            if (is_invalid := ~table["split"].isin(partition.SPLIT_NAMES)).any():
                row = table[is_invalid].iloc[0]
                raise InputError(
                    f"`split` is official, but {row['file']}, line {row['line']}, is in no split. "
                    "Give `segments` a directory with train, dev and test tables, or a table "
                    "whose column `split` says train, dev or test."
                )
            names = table["split"].tolist()
            return create_task(
                "splitting", partition.split_as_published, units=units, names=names, **text
            )
        sampling = {"units": units, "seed": settings.data_seed}
        if settings.split == "paper":
            return create_task("splitting", partition.split_as_paper, **sampling)
        return create_task(
            "splitting", partition.split_into_folds, fold_count=settings.folds, **sampling
        )

    @cached_property
    def label_tokenizer(self) -> str:
        """The sacrebleu tokeniser of a label that is computed from the references."""
        settings, (table, label, _) = self.settings, self.segments
        if label == "chrf":  # it counts characters
            return "none"
        references = table["reference"].tolist()
        return select_tokenizer(settings.bleu_tokenizer, settings.languages[1], references)

    @cached_property
    def labels(self) -> TaskOutput:
        table, label, _ = self.segments
        labels = (
            hash_array(table["score"].to_numpy())
            if "score" in table
            else create_task(
                "labelling",
                compute_labels,
                translations=table["mt"].tolist(),
                references=table["reference"].tolist(),
                metric=label,
                tokenizer=self.label_tokenizer,
            )
        )
        splits = self.partition["splits"]
        return create_task("labelling", partition.check_labels, labels=labels, splits=splits)

    @cached_property
    def treebanks(self) -> dict[str, TaskOutput]:
        return {side: self._plan_treebank(side) for side in self.trained_sides}

    def _plan_treebank(self, side: str) -> TaskOutput:
        settings, parameter = self.settings, f"{side}_treebank"
        if self.is_synthetic(parameter):
            parts = [self.demo.treebanks[SIDES.index(side)]]
            return create_task(
                "treebanks", split_treebank, parts=parts, name="", seed=settings.data_seed
            )
        return create_task(
            "treebanks",
            read_treebank,
            path=hash_path(self.paths[parameter]),
            language=self.languages[side],
            encoding=settings.encoding,
            seed=settings.data_seed,
        )

    def read_parallel_text(self) -> ParallelLines:
        if self.is_synthetic("source"):
            return self.demo.parallel
        paths = [self.paths[name] for name in SIDES if name in self.paths]
        settings = self.settings
        lines = read_corpus(paths, settings.language_tags, settings.encoding, settings.columns)
        if settings.check_corpus and settings.source:
            check_parallel_text(lines, paths, settings.language_tags)
        return lines

    def check_segment_languages(self) -> None:
        """Refuse the segments if a side is in another language, or has no word spaces."""
        settings = self.settings
        if settings.check_corpus and (settings.segments or settings.corpus == MLQE_PE):
            for column, tag in zip(("source", "mt"), settings.language_tags, strict=True):
                name = f"the `{column}` column of {self.get_name('segments')}"
                check_text(self.segments.table[column].tolist(), name, tag)

    @cached_property
    def texts(self) -> TaskOutput:
        languages, shards = self.settings.languages, []
        if self.has_input("source"):
            shards = [
                plan_tokenisation(lines, language, self.settings.tokenized)
                for lines, language in zip(self.read_parallel_text(), languages, strict=True)
            ]
        segments = list(self.sentences.values())
        return create_task(
            "baseline", encode_texts, shards=shards, segments=segments, languages=languages
        )

    @cached_property
    def features(self) -> dict[str, TaskOutput]:
        """Map each value of `SystemSpec.features` to its table."""
        baseline = create_task("baseline", compute_baseline_features, texts=self.texts)
        segments, scores = list(self.sentences.values()), self.segments.scores.to_numpy(float)
        return {
            LENGTH: create_task("baseline", compute_length_features, segments=segments),
            WMT: baseline,
            WMT_AND_SCORES: create_task(
                "baseline", append_columns, features=baseline, scores=hash_array(scores)
            ),
        }
