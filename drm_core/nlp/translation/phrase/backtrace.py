"""From derivations to words, word alignments and feature values."""

import numpy as np

from drm_core.nlp.reordering.orientation import NOT_ALIGNED
from drm_core.nlp.translation.phrase.coverage import get_orientation
from drm_core.nlp.translation.phrase.features import (
    BACKWARD,
    DISTORTION,
    FORWARD,
    LM,
    PHRASE_PENALTY,
    REORDERING_SCORE_COUNT,
    TABLE,
    UNKNOWN_WORDS,
    WORD_PENALTY,
)
from drm_core.nlp.translation.phrase.options import ROOT
from drm_core.nlp.translation.phrase.search import Lattice
from drm_core.nlp.translation.phrase.table import LINKED_WORD_COUNT
from drm_core.nlp.translation.search.decoder import COPY, UNKNOWN_WORD_COST, NBest
from drm_core.nlp.translation.search.targets import (
    TargetSides,
    get_target_length,
    get_target_symbol,
)
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import inner, step


@step
def read_translations(
    lattice: Lattice,
    pool: Array,
    roots: Array,
    targets: TargetSides,
    log_scores: Array,
    source: Array,
) -> NBest:
    """Read the derivations `pool[roots]`. The pair features are left at 0."""
    count, length = len(roots), len(source)
    paths, path_lengths = np.empty((count, length + 1), np.int32), np.zeros(count, np.int64)
    starts, scores = np.zeros(count + 1, np.int64), np.empty(count)
    for row in range(count):
        derivation, starts[row + 1] = pool[roots[row]], starts[row]
        scores[row] = derivation.score
        while derivation.hypothesis != ROOT:
            paths[row, path_lengths[row]] = derivation.hypothesis
            path_lengths[row] += 1
            rule = lattice.choices[lattice.hypotheses[derivation.hypothesis].choice].rule
            starts[row + 1] += get_target_length(targets, rule, 1)
            derivation = pool[derivation.child[0]]

    words = Ragged(np.empty(starts[-1], np.int32), starts)
    feature_count = TABLE + log_scores.shape[1] - REORDERING_SCORE_COUNT
    features = np.zeros((count, feature_count), np.float32)
    leftmost = np.full((count, length), NOT_ALIGNED, np.int16)
    segments = np.empty((count, length), np.int16)
    links = np.empty((starts[1] * LINKED_WORD_COUNT, 2), np.int32)
    steps = np.empty((path_lengths[0], 5), np.int32)
    nbest, link_count = NBest(words, scores, features, leftmost, segments, links, steps), 0
    for row in range(count):
        path = paths[row, : path_lengths[row]]
        link_count += _read_words(lattice, path, targets, source, nbest, row)
        _sum_features(lattice, path, log_scores, features[row])
        features[row, WORD_PENALTY] = starts[row] - starts[row + 1]
    return NBest(words, scores, features, leftmost, segments, links[:link_count], steps)


@inner
def _read_words(
    lattice: Lattice, path: Array, targets: TargetSides, source: Array, nbest: NBest, row: int
) -> int:
    """Read the hypotheses `path`, which run backwards. Return the number of links written."""
    position = link_count = 0
    for index in range(len(path)):
        hypothesis = lattice.hypotheses[path[len(path) - 1 - index]]
        span, rule = lattice.edges[hypothesis.edge], lattice.choices[hypothesis.choice].rule
        for word in range(span.start, span.end):
            nbest.segments[row, word] = span.start
        if row == 0:
            record = nbest.steps[index]
            record[0], record[1], record[2], record[3] = rule, span.side, span.start, span.end
            record[4] = 1
        for offset in range(get_target_length(targets, rule, 1)):
            symbol, bits = get_target_symbol(targets, rule, offset, source, span.start)
            nbest.words.values[nbest.words.starts[row] + position] = symbol
            for word in range(span.start, min(span.end, span.start + LINKED_WORD_COUNT)):
                if bits >> (word - span.start) & 1:
                    nbest.leftmost[row, word] = min(nbest.leftmost[row, word], position)
                    if row == 0:
                        nbest.links[link_count, 0], nbest.links[link_count, 1] = word, position
                        link_count += 1
            position += 1
    return link_count


@inner
def _sum_features(lattice: Lattice, path: Array, log_scores: Array, features: Array) -> None:
    score_count = len(features) - TABLE
    features[LM], features[PHRASE_PENALTY] = lattice.hypotheses[ROOT].lm, len(path)
    for index in range(len(path)):
        hypothesis = lattice.hypotheses[path[index]]
        previous = lattice.hypotheses[path[index + 1] if index + 1 < len(path) else ROOT]
        span, previous_span = lattice.edges[hypothesis.edge], lattice.edges[previous.edge]
        orientation = get_orientation(previous_span.start, previous_span.end, span)
        features[LM] += hypothesis.lm
        features[DISTORTION] -= abs(span.start - previous_span.end)
        rule = lattice.choices[hypothesis.choice].rule
        if rule == COPY:
            features[UNKNOWN_WORDS] += UNKNOWN_WORD_COST
        else:
            for column in range(score_count):
                features[TABLE + column] += log_scores[rule, column]
            features[BACKWARD + orientation] += log_scores[rule, score_count + orientation]
        previous_rule = lattice.choices[previous.choice].rule
        if previous_rule >= 0:
            column = score_count + FORWARD - BACKWARD + orientation
            features[FORWARD + orientation] += log_scores[previous_rule, column]
