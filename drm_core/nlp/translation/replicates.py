"""Translating with the replicates of one system, which may share their searches.

Only a system's own replicates share a search. One that a stronger classifier has pruned would
raise a weaker classifier's BLEU, by up to 0.2 on English to Turkish.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drm_core.nlp.translation.hiero.decoder import HieroModel
from drm_core.nlp.translation.hiero.pruning import Chart
from drm_core.nlp.translation.hiero.rescoring import ChartDecoder
from drm_core.nlp.translation.search.decoder import NBest, TranslationModel
from drm_core.nlp.translation.search.pair_features import create_empty_pairs
from drm_core.utils.arrays import Array, Ragged


class SearchConfig(NamedTuple):
    pop_limit: int
    is_shared: bool = False  # only for a HieroModel


class RepeatedSearch:
    """Translates the sentences `source` many times. If the search is shared, the first call must
    have all rows, and its weights and pairs are the guide of every call.
    """

    def __init__(self, model: TranslationModel, source: Ragged, config: SearchConfig) -> None:
        self._model, self._sentences, self._config = model, list(source.rows()), config
        self._charts: list[Chart] = []

    def translate(self, weights: Array, pairs: Ragged, rows: Array, size: int) -> list[NBest]:
        model, sentences, (pop_limit, is_shared) = self._model, self._sentences, self._config
        if not is_shared:
            decoder = model.create_decoder(weights, pop_limit)
            return [decoder.translate(sentences[row], pairs.row(row), size) for row in rows]
        if not self._charts:
            self._decoder = _create_chart_decoder(model, weights, pop_limit)
            inputs = zip(sentences, pairs.rows(), strict=True)
            self._charts = [self._decoder.search(*sentence)[1] for sentence in inputs]
        return [
            self._decoder.rescore(self._charts[row], weights, sentences[row], pairs.row(row), size)
            for row in rows
        ]


def _create_chart_decoder(model: TranslationModel, weights: Array, pop_limit: int) -> ChartDecoder:
    assert isinstance(model, HieroModel), "only Hiero's search can be shared"
    return ChartDecoder(model, weights, pop_limit)


class ReplicateDecoder:
    """Searches with the first of `weights`, and rescores that search with each of the others."""

    def __init__(self, model: TranslationModel, weights: Sequence[Array], pop_limit: int) -> None:
        guide, *self._others = (np.array(each, np.float64) for each in weights)
        if self._others:
            self._chart_decoder = _create_chart_decoder(model, guide, pop_limit)
        else:
            self._decoder = model.create_decoder(guide, pop_limit)

    def translate(self, words: Array, pairs: Sequence[Array]) -> list[NBest]:
        """Return each replicate's best translation, given its `pairs`."""
        if not self._others:
            return [self._decoder.translate(words, pairs[0])]
        best, chart = self._chart_decoder.search(words, pairs[0])
        others = zip(self._others, pairs[1:], strict=True)
        return [best, *(self._chart_decoder.rescore(chart, w, words, p) for w, p in others)]


def iterate_translations(
    model: TranslationModel,
    source: Ragged,
    pairs: Sequence[Ragged | None],
    weights: Sequence[Array],
    pop_limit: int,
) -> Iterator[list[NBest]]:
    """Yield `ReplicateDecoder.translate` for each sentence. The baseline's `pairs` are None."""
    decoder = ReplicateDecoder(model, weights, pop_limit)
    rows = ((each or create_empty_pairs(source.size)).rows() for each in pairs)
    for words, *sentence_pairs in zip(source.rows(), *rows, strict=True):
        yield decoder.translate(words, sentence_pairs)


def translate_sentences(
    model: TranslationModel,
    source: Ragged,
    pairs: dict[str, Ragged | None],
    weights: list[Array],
    pop_limit: int,
    rows: Array | None = None,
) -> dict[str, Ragged]:
    """Map each run's number to its translations of `source`, or of its `rows`, from one search."""
    rows = np.arange(source.size) if rows is None else rows
    selected = [each.take(rows) if each else None for each in pairs.values()]
    translations = iterate_translations(model, source.take(rows), selected, weights, pop_limit)
    words = ([best.words.values for best in sentence] for sentence in translations)
    return dict(zip(pairs, map(Ragged.stack, zip(*words, strict=True)), strict=True))
