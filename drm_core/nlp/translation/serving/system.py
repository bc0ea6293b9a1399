"""A complete translation system, from raw source text to cased target text."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import numpy as np

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.corpus.copied_spans import copy_verbatim_spans
from drm_core.nlp.corpus.recasing import Postprocessor
from drm_core.nlp.corpus.segmenting import segment_lines
from drm_core.nlp.corpus.tokenising import lowercase_text, tokenise_lines
from drm_core.nlp.reordering.stored_estimator import StoredEstimator
from drm_core.nlp.syntax.dependency.conllu_trees import join_spaced_words, read_trees
from drm_core.nlp.translation.model_builders import query_model
from drm_core.nlp.translation.replicates import iterate_translations
from drm_core.nlp.translation.search.decoder import COPY, NBest
from drm_core.nlp.translation.serving.source_analysis import TreeSource, create_parser, score_pairs
from drm_core.nlp.translation.serving.system_format import (
    Guide,
    SystemData,
    read_system,
    write_system,
)
from drm_core.utils.arrays import Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import Vocabulary

BATCH_SIZE = 2000  # lines whose rules are extracted together


class Translation(NamedTuple):
    text: str  # cased and detokenised
    tokens: list[str]  # lower-cased, as the study scores them
    is_copied: list[bool]  # for each token, whether it is a source word that no rule translates

    def format_line(self, tokenized: bool) -> str:
        return " ".join(self.tokens) if tokenized else self.text


def mark_copied_words(nbest: NBest) -> list[bool]:
    """Return, for each word of the best translation, whether the rule COPY produced it."""
    copied_sources = nbest.steps[nbest.steps[:, 0] == COPY, 2]
    is_copied = np.zeros(nbest.words.lengths[0], bool)
    is_copied[nbest.leftmost[0, copied_sources]] = True
    return is_copied.tolist()


class TranslationSystem:
    """Get one from `Study.system`, or `load` one that was saved."""

    def __init__(
        self,
        data: SystemData,
        wordnet: dict[str, Path],
        *,
        device: str = "cpu",
        trust_code: bool = False,
        find_trees: TreeSource | None = None,
    ) -> None:
        """`find_trees` replaces the parser. `trust_code` lets a user's classifier import code."""
        self.name, self._data, self._wordnet = data.name, data, wordnet
        self._device, self._trust_code, self._find_trees = device, trust_code, find_trees
        self._vocabulary = Vocabulary(data.words)
        self._postprocessor = Postprocessor(
            data.case_model, data.spacing_model, data.source.language
        )

    @classmethod
    def load(
        cls,
        directory: str | Path,
        *,
        parser_model: str | Path | None = None,
        encoder: str | Path | None = None,
        device: str = "cpu",
        trust_code: bool = False,
    ) -> Self:
        """`parser_model` and `encoder` say where those models are on this machine."""
        data, wordnet = read_system(Path(directory).expanduser().absolute())
        models = {"parser_model": parser_model, "encoder": encoder}
        locations: dict[str, Any] = {name: str(path) for name, path in models.items() if path}
        data = data._replace(source=data.source._replace(**locations))
        return cls(data, wordnet, device=device, trust_code=trust_code)

    def save(self, directory: str | Path) -> None:
        """Write everything but the parser's and the encoder's models to a new `directory`."""
        data = _prepare_for_saving(self._data)
        if data.guide:
            data = data._replace(guide=_prepare_for_saving(data.guide))
        write_system(data, self._wordnet, Path(directory).expanduser().absolute())

    @overload
    def translate(
        self, text: str, *, tokenized: bool = ..., trees: str | Path | None = ...
    ) -> str: ...
    @overload
    def translate(
        self, text: list[str], *, tokenized: bool = ..., trees: str | Path | None = ...
    ) -> list[str]: ...
    def translate(
        self, text: str | Iterable[str], *, tokenized: bool = False, trees: str | Path | None = None
    ) -> str | list[str]:
        """Translate a list of sentences, or a string with one sentence on each line.

        `tokenized` returns lower-cased tokens. `trees` is a CoNLL-U file in place of the parser.
        """
        lines = text.split("\n") if isinstance(text, str) else list(text)
        translations = self.translate_lines(lines, tokenized=tokenized, trees=trees)
        output = [translation.format_line(tokenized) for translation in translations]
        return "\n".join(output) if isinstance(text, str) else output

    def translate_lines(
        self,
        lines: list[str],
        *,
        tokenized: bool = False,
        trees: str | Path | None = None,
        first_number: int = 1,
    ) -> Iterator[Translation]:
        """Yield each line's translation. Messages count lines from `first_number`."""
        settings, raw_lines = self._data.source, lines
        if settings.is_segmented:
            lines = segment_lines(lines, settings.language)
        # A corpus that came tokenised may not follow our tokeniser, so neither does its test set.
        lines = tokenise_lines(lines, settings.language, settings.is_tokenized and tokenized)
        tree_table = None
        if trees:
            path = Path(trees).expanduser()
            lines = join_spaced_words(path, [lines], settings.language)
            tree_table = read_trees(path, [lines], settings.language)
        for number, line in enumerate(lines, first_number):
            if (token_count := line.count(" ") + 1) > MAX_TOKENS:
                raise InputError(
                    f"Input line {number} has {token_count:,} tokens, and the limit is "
                    f"{MAX_TOKENS}. Put each sentence on its own line."
                )
        for indices in batched(range(len(lines)), BATCH_SIZE, strict=False):
            rows = [index for index in indices if lines[index]]
            batch_trees = None
            if tree_table is not None:
                batch_trees = tree_table[tree_table["line"].isin(rows)]
                batch_trees = batch_trees.assign(line=np.searchsorted(rows, batch_trees["line"]))
            translations = self._translate_batch(
                [lines[row] for row in rows], [raw_lines[row] for row in rows], batch_trees
            )
            for index in indices:
                yield next(translations) if lines[index] else Translation("", [], [])

    @property
    def _replicates(self) -> list[Guide | SystemData]:
        return [*filter(None, [self._data.guide]), self._data]

    @cached_property
    def _classifiers(self) -> list[list[Any]]:
        return [
            [_restore_classifier(each, self._trust_code) for each in replicate.classifiers]
            for replicate in self._replicates
        ]

    def _score_pairs(self, lines: list[str], trees: Any) -> list[Ragged | None]:
        """Return the PAIRs of each of `_replicates`."""
        settings, replicates = self._data.source, self._classifiers
        if not self._data.classifiers:
            return [None] * len(replicates)
        if trees is None:
            if not (self._find_trees or settings.parser):
                raise create_missing_tree_error(self.name, lines[0])
            self._find_trees = self._find_trees or create_parser(settings, self._device)
            trees = self._find_trees(lines)
        return [
            score_pairs(lines, trees, classifiers, settings, self._wordnet, self._device)
            for classifiers in replicates
        ]

    def _translate_batch(
        self, lines: list[str], raw_lines: list[str], trees: Any
    ) -> Iterator[Translation]:
        data = self._data
        pairs = self._score_pairs(lines, trees)
        lowered = [lowercase_text(line, data.source.language) for line in lines]
        source = self._vocabulary.encode_lines(lowered)
        model, words = query_model(data.model_index, source), self._vocabulary.words
        weights = [replicate.weights for replicate in self._replicates]
        translations = iterate_translations(model, source, pairs, weights, data.pop_limit)
        for row, (*_, nbest) in enumerate(translations):
            line, raw_line = lines[row], raw_lines[row]
            tokens = [words[word] for word in nbest.words.values.tolist()]
            repaired = copy_verbatim_spans(
                tokens, nbest.links.tolist(), lowered[row].split(), raw_line, data.source.language
            )
            text = self._postprocessor.restore_text(" ".join(repaired), line, raw_line)
            yield Translation(text, tokens, mark_copied_words(nbest))


def create_missing_tree_error(system: str, line: str) -> InputError:
    return InputError(
        f"The system {system} has no tree for {line[:60]!r}: its corpus came with trees, and not "
        "from a parser. Give the input's `trees` in CoNLL-U, or choose the system baseline."
    )


def _restore_classifier(classifier: Any, trust_code: bool) -> Any:
    return classifier.restore(trust_code) if isinstance(classifier, StoredEstimator) else classifier


def _prepare_for_saving[Replicate: (Guide, SystemData)](replicate: Replicate) -> Replicate:
    return replicate._replace(classifiers=list(map(_store_classifier, replicate.classifiers)))


def _store_classifier(classifier: Any) -> Any:
    if hasattr(classifier, "estimator"):  # fitted in this process
        classifier = StoredEstimator.from_classifier(classifier, None)
    if isinstance(classifier, StoredEstimator):
        classifier.check_complete()
    return classifier
