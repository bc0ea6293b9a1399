"""Plan the tasks from the user's files to labelled word pairs."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from types import ModuleType

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.alignment.aligner import align_direction, symmetrise_links
from drm_core.nlp.alignment.pharaoh import read_alignment
from drm_core.nlp.corpus.comtrans import read_comtrans
from drm_core.nlp.corpus.extras import add_lm_text, gather_references
from drm_core.nlp.corpus.opus import RELEASES, fetch_release
from drm_core.nlp.corpus.reading import ParallelLines, read_corpus, read_side
from drm_core.nlp.corpus.splitting import SPLITS, SplitRules, Tokenised, split_corpus
from drm_core.nlp.corpus.synthetic import Demo, generate_demo
from drm_core.nlp.corpus.validation import check_parallel_text, check_text
from drm_core.nlp.reordering.exchange import identify_pairs
from drm_core.nlp.reordering.pairs import find_pairs, label_pairs
from drm_core.nlp.reordering.words import annotate_words
from drm_core.nlp.syntax.dependency.conllu_trees import join_spaced_words, match_trees, read_trees
from drm_core.nlp.syntax.dependency.wordnet import locate_wordnet
from drm_core.pipeline.tasks import HashedArgument, Task, TaskOutput, create_task, hash_path
from drm_core.studies.reordering.settings import Settings
from drm_core.studies.shards import locate_parser, plan_parsing, plan_tokenisation
from drm_core.utils.errors import InputError
from drm_core.utils.seeds import create_rng

HELD_OUT = ("tune", "test")


def _hash_text(text: ParallelLines | list[str]) -> HashedArgument:
    return HashedArgument(text, hashlib.sha256(json.dumps(text).encode()).hexdigest())


class DataPlan:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def replicate_seeds(self) -> list[int]:
        """The seed of each tuning run's classifiers. The first is the study's own."""
        seed, runs = self.settings.seed, range(2, self.settings.tuning_runs + 1)
        return [seed, *(int(create_rng(seed, "replicate", run).integers(2**31)) for run in runs)]

    # The corpus

    @cached_property
    def _demo(self) -> Demo | None:
        return generate_demo(self.settings.seed) if self.settings.corpus == "demo" else None

    def _list_files(self, split: str) -> list[Path]:
        if split == "train" and self.settings.corpus in RELEASES:
            return [
                fetch_release(RELEASES[str(self.settings.corpus)], self.settings.download_directory)
            ]
        return self.settings.get_files(split)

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
        origin = self._get_origin("test")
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

    def _get_origin(self, split: str) -> str:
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
                shards[0] = [
                    create_task(
                        "tokenising",
                        join_spaced_words,
                        path=hash_path(trees),
                        shards=shards[0],
                        language=languages[0],
                    )
                ]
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
            settings.seed,
        )
        return create_task("splitting", split_corpus, files=self.tokenised, rules=rules)

    def plan_source(self, split: str) -> TaskOutput:
        return self.corpus[split]["source"]

    def plan_target(self, split: str) -> TaskOutput:
        return self.corpus[split]["target"]

    def _read_target_text(self, path: Path) -> list[str]:
        return read_side(path, self.settings.language_tags[1], self.settings.encoding)

    def _plan_target_text(self, lines: list[str]) -> list[TaskOutput]:
        return plan_tokenisation(lines, self.settings.languages[1], self.settings.tokenized)

    @cached_property
    def _extra_references(self) -> list[tuple[Path, list[str]]]:
        count, extra = len(self.lines[self._get_origin("test")].target), []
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
            add_lm_text,
            target=self.plan_target("train"),
            words=self.corpus["words"],
            shards=shards,
            language=self.settings.languages[1],
            tune=self.plan_target("tune"),
            references=self.references,
        )

    # Trees and alignments

    @cached_property
    def parser(self) -> tuple[ModuleType, HashedArgument]:
        """The parser's module and its model directory."""
        settings = self.settings
        return locate_parser(settings.parser, settings.parser_model, settings.language_tags[0])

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
    def trees(self) -> dict[str, list[TaskOutput]]:
        """Files are parsed before they are split, so that another split reuses the trees."""
        settings = self.settings
        return {
            split: [self.given_trees[split]]
            if split in self.given_trees
            else plan_parsing(
                files.source,
                self.parser,
                language=settings.language_tags[0],
                max_length=settings.max_length if split == "train" else MAX_TOKENS,
                device=settings.device,
            )
            for split, files in self.tokenised.items()
        }

    @cached_property
    def wordnet(self) -> dict[str, HashedArgument]:
        is_needed = self.settings.languages[0] == "en" and not self._demo
        indexes: dict[str, Path] = {}
        if is_needed or self.settings.wordnet:
            indexes = locate_wordnet(self.settings.wordnet)
        return {name: hash_path(path) for name, path in indexes.items()}

    @cached_property
    def given_links(self) -> dict[str, TaskOutput]:
        links = {}
        for split in SPLITS:
            origin = self._get_origin(split)
            if path := self.settings.get_file(origin, "alignment"):
                # bytes.split ignores no-break spaces, as aligners do and the tokeniser does not.
                lengths = [
                    [len(line.encode().split()) for line in side] for side in self.lines[origin]
                ]
                links[split] = create_task(
                    "links",
                    read_alignment,
                    path=hash_path(path),
                    files=self.tokenised[origin],
                    raw_lengths=lengths,
                    line_indices=self.corpus[split]["lines"],
                )
        return links

    @cached_property
    def links(self) -> dict[str, TaskOutput]:
        """Word alignments by split. Those of the tuning and test sets only label pairs."""
        forward, backward = (
            create_task(
                "aligning",
                align_direction,
                given=list(map(given, SPLITS)),
                predicted=list(map(predicted, SPLITS)),
                name=self.settings.aligner,
                seed=self.settings.seed,
            )
            for given, predicted in (
                (self.plan_source, self.plan_target),
                (self.plan_target, self.plan_source),
            )
        )
        return {
            split: create_task(
                "links", symmetrise_links, forward=forward[split], backward=backward[split]
            )
            for split in SPLITS
        } | self.given_links

    # Pairs

    @cached_property
    def words(self) -> dict[str, TaskOutput]:
        return {
            split: create_task(
                "pairs",
                annotate_words,
                source=self.plan_source(split),
                lines=self.corpus[split]["lines"],
                vocabulary=self.corpus["words"],
                shards=self.trees[self._get_origin(split)],
                wordnet=self.wordnet,
                fold_prepositions=self.settings.fold_prepositions,
                keep_punctuation=self.settings.keep_punctuation,
            )
            for split in SPLITS
        }

    def plan_pairs(self, split: str, pair_type: str) -> TaskOutput:
        return create_task("pairs", find_pairs, words=self.words[split], pair_type=pair_type)

    def plan_labels(self, split: str, pair_type: str) -> TaskOutput:
        pairs = self.plan_pairs(split, pair_type)
        return create_task(
            "pairs",
            label_pairs,
            pairs=pairs,
            source=self.plan_source(split),
            links=self.links[split],
        )

    def identified_pairs(self, split: str, pair_type: str) -> TaskOutput:
        return create_task(
            "pairs",
            identify_pairs,
            pairs=self.plan_pairs(split, pair_type),
            pair_type=pair_type,
            source=self.plan_source(split),
            lines=self.corpus[split]["lines"],
            words=self.corpus["words"],
        )
