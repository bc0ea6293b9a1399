"""The user's files, and the tasks that read, check and split them. No variant changes these."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from drm_core.experiment.grouping import Grouping, index_groups
from drm_core.nlp.alignment.pharaoh import read_alignment
from drm_core.nlp.corpus.comtrans import read_comtrans
from drm_core.nlp.corpus.detokenising import train_spacing_model
from drm_core.nlp.corpus.extras import encode_lm_text, gather_references
from drm_core.nlp.corpus.near_duplicates import find_near_duplicates
from drm_core.nlp.corpus.opus import RELEASES, fetch_release
from drm_core.nlp.corpus.pinned import PINNED_CORPORA, fetch_pinned_corpus
from drm_core.nlp.corpus.reading import ParallelLines, read_corpus, read_documents, read_side
from drm_core.nlp.corpus.recasing import train_case_model
from drm_core.nlp.corpus.splitting import SPLITS, SplitRules, Tokenised, split_corpus
from drm_core.nlp.corpus.subsets import select_test_set
from drm_core.nlp.corpus.synthetic import Demo, generate_demo
from drm_core.nlp.corpus.validation import check_parallel_text, check_text
from drm_core.nlp.metrics.sentence_scorers import SentenceScorer, score_distinct_lines
from drm_core.nlp.metrics.standard_scores import select_raw_test_set
from drm_core.nlp.metrics.tokenisers import select_tokenizer
from drm_core.nlp.syntax.dependency.conllu_trees import match_trees, read_trees
from drm_core.nlp.syntax.dependency.wordnet import locate_wordnet
from drm_core.pipeline.tasks import (
    HashedArgument,
    Task,
    TaskOutput,
    create_task,
    hash_array,
    hash_path,
)
from drm_core.systems.shards import (
    locate_parser,
    plan_tokenisation,
    plan_word_joining,
)
from drm_core.systems.translation.settings import TranslationSettings
from drm_core.utils.errors import InputError

HELD_OUT = ("tune", "test")
MIN_TEST_ITEMS = 10  # sentences or documents, to resample


class TestSet(NamedTuple):
    rows: TaskOutput | None  # among the split's sentences; None for all
    lines: TaskOutput
    references: TaskOutput  # tokenised
    raw: TaskOutput  # a RawTestSet

    @property
    def identity(self) -> str:
        return self.lines.task.key


def _hash_text(text: ParallelLines | list[str]) -> HashedArgument:
    return HashedArgument(text, hashlib.sha256(json.dumps(text).encode()).hexdigest())


class TranslationInputs:
    def __init__(self, settings: TranslationSettings) -> None:
        self.settings = settings

    # The corpus

    @cached_property
    def _demo(self) -> Demo | None:
        return generate_demo(self.settings.data_seed) if self.settings.corpus == "demo" else None

    def _list_files(self, split: str) -> list[Path]:
        if split == "train" and self.settings.corpus in PINNED_CORPORA:
            return fetch_pinned_corpus(str(self.settings.corpus), self.settings.download_directory)
        if split == "train" and self.settings.corpus in RELEASES:
            return [
                fetch_release(RELEASES[str(self.settings.corpus)], self.settings.download_directory)
            ]
        return self.settings.get_files(split)

    def fetch_corpus(self) -> object:
        return self.lines if self.settings.corpus else None

    @cached_property
    def lines(self) -> dict[str, ParallelLines]:
        """The corpus under "train", and the user's own held-out sets."""
        settings = self.settings
        paths = {split: files for split in SPLITS if (files := self._list_files(split))}
        lines = {
            split: read_corpus(
                files,
                settings.language_tags,
                settings.encoding,
                settings.columns,
                is_only_corpus=len(paths) == 1,
            )
            for split, files in paths.items()
        }
        if "train" not in lines:
            bundled = self._demo.lines if self._demo else read_comtrans(settings.languages[1])
            lines = {"train": bundled} | lines
        return lines

    @cached_property
    def corpus_checks(self) -> list[Task]:
        """Tasks that raise InputError if a text is unusable. They take seconds, so are cached."""
        settings = self.settings
        if not settings.check_corpus:
            return []
        texts: list[tuple[ParallelLines, Sequence[object]]] = [
            (lines, paths)
            for split, lines in self.lines.items()
            if (paths := settings.get_files(split))
        ]
        origin = self.get_origin("test")
        source = self.lines[origin].source
        source_name = settings.get_file(origin, "source") or settings.corpus
        texts += [
            (ParallelLines(source, references[: len(source)]), [source_name, path])
            for path, references in self._extra_references
        ]
        checks = [
            create_task(
                "checking",
                check_parallel_text,
                lines=_hash_text(lines),
                paths=HashedArgument(paths),
                languages=settings.language_tags,
            )
            for lines, paths in texts
        ]
        if settings.lm_text:
            checks.append(
                create_task(
                    "checking",
                    check_text,
                    lines=_hash_text(self._lm_lines),
                    name=str(settings.lm_text),
                    language=settings.language_tags[1],
                )
            )
        return [check.task for check in checks]

    def get_origin(self, split: str) -> str:
        """Return the key in `lines` of the files that `split` comes from."""
        return split if split in self.lines else "train"

    @cached_property
    def tokenised(self) -> dict[str, Tokenised]:
        files = {}
        for split, sides in self.lines.items():
            paths = self._list_files(split)
            tokenized = self.settings.tokenized or not paths
            languages = self.settings.languages
            shards = [
                plan_tokenisation(*side, tokenized) for side in zip(sides, languages, strict=True)
            ]
            if trees := self.settings.get_file(split, "trees"):
                shards[0] = [plan_word_joining(shards[0], trees, languages[0])]
            names = HashedArgument(
                (str(paths[0]), str(paths[-1])) if paths else (self.settings.corpus,) * 2
            )
            files[split] = Tokenised._make([*shards, names])
        return files

    @cached_property
    def corpus(self) -> TaskOutput:
        settings = self.settings
        rules = SplitRules(
            settings.languages,
            {"tune": settings.tune_size, "test": settings.test_size},
            settings.max_length,
            (settings.held_out_min_length, settings.held_out_max_length),
            settings.data_seed,
        )
        return create_task("splitting", split_corpus, files=self.tokenised, rules=rules)

    def _read_target_text(self, path: Path) -> list[str]:
        return read_side(path, self.settings.language_tags[1], self.settings.encoding)

    def _plan_target_text(self, lines: list[str]) -> list[TaskOutput]:
        return plan_tokenisation(lines, self.settings.languages[1], self.settings.tokenized)

    @cached_property
    def _extra_references(self) -> list[tuple[Path, list[str]]]:
        count, extra = len(self.lines[self.get_origin("test")].target), []
        for path in self.settings.extra_references or []:
            lines = self._read_target_text(path)
            if len(lines) < count or any(line.strip() for line in lines[count:]):
                raise InputError(
                    f"{path} has {len(lines):,} lines, but the file that the test set's first "
                    f"references come from has {count:,}."
                )
            extra.append((path, lines))
        return extra

    @cached_property
    def _lm_lines(self) -> list[str]:
        path = self.settings.lm_text
        return self._read_target_text(path) if path else []

    @cached_property
    def references(self) -> TaskOutput:
        extra = [self._plan_target_text(lines) for _, lines in self._extra_references]
        return create_task(
            "splitting",
            gather_references,
            test=self.corpus["test"],
            words=self.corpus["words"],
            extra=extra,
            language=self.settings.languages[1],
        )

    @cached_property
    def lm_text(self) -> TaskOutput | None:
        if not self.settings.lm_text:
            return None
        shards = self._plan_target_text(self._lm_lines)
        return create_task(
            "language model",
            encode_lm_text,
            words=self.corpus["words"],
            shards=shards,
            language=self.settings.languages[1],
            tune=self.corpus["tune"]["target"],
            references=self.references,
        )

    # Trees and alignments that are given

    @cached_property
    def parser(self) -> tuple[ModuleType, HashedArgument]:
        """The parser's module and its model directory."""
        settings = self.settings
        return locate_parser(settings.parser, settings.parser_model, settings.language_tags[0])

    def list_tree_loaders(self) -> list[Callable[[], object]]:
        """Return a function for each model that parsing may have to download."""
        return [lambda: self.settings.has_parser and self.parser, lambda: self.wordnet]

    @cached_property
    def given_trees(self) -> dict[str, TaskOutput]:
        """The trees that come with the corpus: the user's, or the demo's."""
        language, trees = self.settings.languages[0], {}
        for split, files in self.tokenised.items():
            text = {"shards": files.source, "language": language}
            if path := self.settings.get_file(split, "trees"):
                trees[split] = create_task("trees", read_trees, path=hash_path(path), **text)
            elif self._demo and split == "train":
                lines = self._demo.trees
                trees[split] = create_task("trees", match_trees, lines=lines, name="demo", **text)
        return trees

    @cached_property
    def wordnet(self) -> dict[str, HashedArgument]:
        is_needed = self.settings.languages[0] == "en" and not self._demo
        indexes: dict[str, Path] = {}
        if is_needed or self.settings.wordnet:
            indexes = locate_wordnet(self.settings.wordnet)
        return {name: hash_path(path) for name, path in indexes.items()}

    def plan_given_links(
        self, split: str, lines: TaskOutput, path: Path | None = None
    ) -> TaskOutput | None:
        """Plan reading the alignment of `lines`, the line indices of `split`, from `path`.

        By default that is the settings' file, if they name one.
        """
        origin = self.get_origin(split)
        if not (path := path or self.settings.get_file(origin, "alignment")):
            return None
        # bytes.split ignores no-break spaces, as aligners do and the tokeniser does not.
        lengths = [[len(line.encode().split()) for line in side] for side in self.lines[origin]]
        return create_task(
            "links",
            read_alignment,
            path=hash_path(path),
            files=self.tokenised[origin],
            raw_lengths=lengths,
            line_indices=lines,
        )

    # Recasing and detokenising

    @cached_property
    def postprocessing(self) -> dict[str, TaskOutput]:
        """The models of Postprocessor, by their field names in SystemData."""
        text = {
            "shards": self.tokenised["train"].target,
            "lines": self.corpus["train"]["lines"],
            "language": self.settings.languages[1],
        }
        raw_lines = _hash_text(self.lines["train"].target)
        return {
            "case_model": create_task("recasing", train_case_model, **text),
            "spacing_model": create_task(
                "recasing", train_spacing_model, raw_lines=raw_lines, **text
            ),
        }

    def plan_test_set(self, size: int | None = None) -> TestSet:
        """Plan the whole test set, or a random `size` of its sentences."""
        rows, lines, references = None, self.corpus["test"]["lines"], self.references
        if size:
            arguments = {"lines": lines, "references": references, "size": size}
            subset = create_task(
                "splitting", select_test_set, **arguments, seed=self.settings.data_seed
            )
            rows, lines, references = subset["rows"], subset["lines"], subset["references"]
        return TestSet(rows, lines, references, self._plan_raw_text(lines))

    @cached_property
    def _documents(self) -> HashedArgument | None:
        """The index of each line's document, in the file that the test set comes from."""
        paths = self.settings.get_files(self.get_origin("test"))
        names = read_documents(paths[0], self.settings.encoding) if paths else []
        distinct, indices = np.unique(names, return_inverse=True)
        return hash_array(indices) if len(distinct) >= MIN_TEST_ITEMS else None

    @cached_property
    def near_duplicates(self) -> TaskOutput:
        """For each test sentence, whether its source nearly occurs in the training set."""
        sources = {split: self.corpus[split]["source"] for split in ("test", "train")}
        return create_task("splitting", find_near_duplicates, **sources)

    def plan_grouping(self, is_excluded: TaskOutput | None = None) -> Grouping | None:
        """Group the test set by document, without the sentences `is_excluded`; None if neither."""
        if not (self._documents or is_excluded):
            return None
        arguments = {"documents": self._documents, "is_excluded": is_excluded}
        lines = self.corpus["test"]["lines"]
        groups = create_task("splitting", index_groups, lines=lines, **arguments)
        name = "test documents" if self._documents else "test sentences"
        return Grouping({self.corpus.task.key, lines.task.key}, groups, name)

    def _plan_raw_text(self, indices: TaskOutput) -> TaskOutput:
        source, target = self.lines[self.get_origin("test")]
        references = [target, *(lines for _, lines in self._extra_references)]
        return create_task(
            "splitting",
            select_raw_test_set,
            sources=_hash_text(source),
            references=list(map(_hash_text, references)),
            indices=indices,
        )

    @cached_property
    def bleu_tokenizer(self) -> str:
        """Raises InputError if the test set cannot be scored."""
        settings, references = self.settings, self.lines[self.get_origin("test")].target
        return select_tokenizer(settings.bleu_tokenizer, settings.languages[1], references)

    # Further metrics

    @cached_property
    def scorers(self) -> dict[str, SentenceScorer]:
        return self.settings.plan_scorers(self.settings.metrics or [], self.settings.device)

    def plan_scorer_trials(self) -> list[TaskOutput]:
        """Plan scoring two references against themselves, which finds a scorer's faults early."""
        source, target = (side[:2] for side in self.lines[self.get_origin("test")])
        text = {"lines": target, "sources": source, "references": [target]}
        indices = hash_array(np.arange(len(target))[None])
        return [
            create_task(
                "neural metrics", score_distinct_lines, scorer=scorer, line_indices=indices, **text
            )
            for scorer in self.scorers.values()
        ]
