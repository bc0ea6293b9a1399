"""Features that use no syntax: lengths, and the 17 baseline features of WMT12's task."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.nlp.estimation.ibm1 import count_translations
from drm_core.nlp.language_model.kneser_ney import train_language_model
from drm_core.nlp.language_model.sentences import compute_log_probabilities
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import Vocabulary

_LM_ORDER = 3
_PUNCTUATION = regex.compile(r"\p{P}+")


class EncodedTexts(NamedTuple):
    words: list[str]
    corpus: list[Ragged]  # source and target; empty without parallel text
    segments: list[Ragged]  # source and translation


def encode_texts(
    shards: list[list[list[str]]], segments: list[list[str]], languages: tuple[str, str]
) -> EncodedTexts:
    """Exclude each pair whose source is a segment's, since its target may be the reference."""

    def lowercase_sides(sides: list[list[str]]) -> list[pd.Series]:
        return [
            pd.Series([lowercase_text(line, language) for line in lines], dtype="str")
            for lines, language in zip(sides, languages, strict=True)
        ]

    vocabulary, segment_sides, corpus = Vocabulary(), lowercase_sides(segments), []
    if shards:
        source, target = lowercase_sides([list(chain(*side)) for side in shards])
        keep_mask = ~source.isin(segment_sides[0])
        for side in (source, target):
            keep_mask &= (side != "") & (side.str.count(" ") < MAX_TOKENS)
        if not keep_mask.any():
            raise InputError(
                "The parallel text has no usable pair beside the segments themselves. "
                "Give other text in `source` and `target`."
            )
        corpus = [vocabulary.encode_lines(side[keep_mask].array) for side in (source, target)]
    encoded_segments = [vocabulary.encode_lines(side.array) for side in segment_sides]
    return EncodedTexts(vocabulary.words, corpus, encoded_segments)


def compute_length_features(segments: list[list[str]]) -> pd.DataFrame:
    """Return the token counts of the source and the translation, and the log of their ratio."""
    source, mt = (np.array([len(sentence.split()) for sentence in side]) for side in segments)
    log_ratio = np.log((mt + 1) / (source + 1))
    return pd.DataFrame({"source_tokens": source, "target_tokens": mt, "log_ratio": log_ratio})


def compute_baseline_features(texts: EncodedTexts) -> pd.DataFrame:
    """Return WMT12's 17 features or, without parallel text, the 6 that need none."""
    source, mt = texts.segments
    word_lengths = np.array(list(map(len, texts.words)))
    is_punctuation = np.array([bool(_PUNCTUATION.fullmatch(word)) for word in texts.words])

    def count_punctuation(sentences: Ragged) -> Array:
        weights = is_punctuation[sentences.values]
        return np.bincount(sentences.get_row_indices(), weights, sentences.size)

    features = {
        "source_tokens": source.lengths,
        "target_tokens": mt.lengths,
        "source_token_length": _average_rows(source, word_lengths[source.values]),
        "target_repetition": [len(row) / max(len(set(row)), 1) for row in mt.rows()],
        "source_punctuation": count_punctuation(source),
        "target_punctuation": count_punctuation(mt),
    }
    return pd.DataFrame(features | dict(_compute_corpus_features(texts) if texts.corpus else ()))


def append_columns(features: pd.DataFrame, scores: Array) -> pd.DataFrame:
    """`scores` is [segments, columns]."""
    return features.join(pd.DataFrame(scores).add_prefix("score_"))


def _average_rows(sentences: Ragged, values: Array, row_indices: Array | None = None) -> Array:
    row_indices = sentences.get_row_indices() if row_indices is None else row_indices
    sums, counts = (np.bincount(row_indices, weights, sentences.size) for weights in (values, None))
    return sums / np.maximum(counts, 1)


def _compute_corpus_features(texts: EncodedTexts) -> Iterator[tuple[str, Array]]:
    (corpus_source, corpus_target), source = texts.corpus, texts.segments[0]
    for side, text, sentences in zip(("source", "target"), *texts[1:], strict=True):
        model = train_language_model(text, _LM_ORDER).model
        yield f"{side}_lm", compute_log_probabilities(model, sentences) / np.log(10)
    frequencies = np.bincount(corpus_source.values, minlength=len(texts.words))[source.values]
    counts = count_translations(corpus_source, corpus_target, len(texts.words), (0.2, 0.01))
    likely, possible = counts[:, source.values]
    yield "translations", _average_rows(source, likely)
    yield "translations_by_frequency", _average_rows(source, possible / np.maximum(frequencies, 1))
    yield "seen_words", _average_rows(source, frequencies > 0)
    yield from _compute_ngram_fractions(corpus_source, source)


def _compute_ngram_fractions(corpus: Ragged, source: Ragged) -> Iterator[tuple[str, Array]]:
    """As in QuEst, a quartile has a quarter of the corpus's occurrences, from rare to common."""
    joined, boundary = Ragged.join([corpus, source]), len(corpus.values)
    ids, positions = joined.values.astype(np.int64), joined.get_positions()
    for order in (1, 2, 3):
        if order > 1:  # the id of the n-gram that ends at each position
            ids = pd.factorize(np.roll(ids, 1) << 32 | joined.values)[0]
        is_complete = positions >= order - 1
        counts = np.bincount(ids[:boundary][is_complete[:boundary]], minlength=ids.max() + 1)
        ranked = np.sort(counts)
        low, high = ranked[np.searchsorted(ranked.cumsum(), np.array([0.25, 0.75]) * counts.sum())]
        source_counts = counts[ids[boundary:][is_complete[boundary:]]]
        row_indices = source.get_row_indices()[is_complete[boundary:]]
        is_rare = (source_counts > 0) & (source_counts <= low)
        yield f"rare_{order}grams", _average_rows(source, is_rare, row_indices)
        yield f"common_{order}grams", _average_rows(source, source_counts > high, row_indices)
