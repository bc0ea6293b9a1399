"""From derivations to words, word alignments and feature values."""

import numpy as np

from drm_core.nlp.reordering.orientation import NOT_ALIGNED
from drm_core.nlp.translation.hiero.features import (
    GLUE,
    GLUE_VALUE,
    LM,
    PHRASE_PENALTY,
    TABLE,
    UNKNOWN_WORDS,
    WORD_PENALTY,
)
from drm_core.nlp.translation.hiero.forest import Forest
from drm_core.nlp.translation.hiero.matching import JOIN
from drm_core.nlp.translation.hiero.reordering import get_symbol_start
from drm_core.nlp.translation.search.decoder import COPY, UNKNOWN_WORD_COST, NBest
from drm_core.nlp.translation.search.targets import (
    TargetSides,
    get_target_length,
    get_target_symbol,
)
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import ensure_capacity
from drm_core.utils.jit import inner, step

MAX_TARGET_SYMBOLS = 127  # of a rule


@step
def read_translations(
    forest: Forest,
    pool: Array,
    best: Array,
    targets: TargetSides,
    log_scores: Array,
    rules: Array,
    source: Array,
) -> NBest:
    """Fill in everything but the pair features."""
    count, length = len(best), len(source)
    words = np.empty(0, np.int32)
    nbest = NBest(
        Ragged(words, np.zeros(count + 1, np.int64)),
        np.empty(count),
        np.zeros((count, TABLE + log_scores.shape[1]), np.float32),
        np.full((count, length), NOT_ALIGNED, np.int16),
        np.empty((count, length), np.int16),
        np.empty((length * MAX_TARGET_SYMBOLS, 2), np.int32),
        np.empty((2 * length + 2, 5), np.int32),
    )
    stack, starts = np.empty((2 * length + 4, 2), np.int64), nbest.words.starts
    links = steps = 0
    for row in range(count):
        words = ensure_capacity(words, starts[row], length * MAX_TARGET_SYMBOLS)
        stack[0, 0], stack[0, 1] = best[row], 0
        written, row_links, row_steps = _read_derivation(
            forest,
            pool,
            targets,
            log_scores,
            rules,
            source,
            stack,
            nbest,
            row,
            words[starts[row] :],
        )
        starts[row + 1] = starts[row] + written
        links, steps = links + row_links, steps + row_steps
        nbest.scores[row] = pool[best[row]].score
    words = words[: starts[-1]].copy()
    return NBest(
        Ragged(words, starts),
        nbest.scores,
        nbest.features,
        nbest.leftmost,
        nbest.segments,
        nbest.links[:links].copy(),
        nbest.steps[:steps],
    )


@inner
def _read_derivation(
    forest: Forest,
    pool: Array,
    targets: TargetSides,
    log_scores: Array,
    rules: Array,
    source: Array,
    stack: Array,  # [depth, 2]: a derivation, and the next of its target symbols
    nbest: NBest,
    row: int,
    words: Array,
) -> tuple[int, int, int]:
    """Returns the numbers of words, links and steps written. Only row 0 writes the last two."""
    features = nbest.features[row]
    written, link_count, step_count, depth = 0, 0, 0, 1
    while depth:
        derivation, position = pool[stack[depth - 1, 0]], stack[depth - 1, 1]
        hypothesis = forest.hypotheses[derivation.hypothesis]
        edge, rule = forest.edges[hypothesis.edge], forest.choices[hypothesis.choice].rule
        stack[depth - 1, 1] += 1
        if row == 0 and position == 0:
            record, step_count = nbest.steps[step_count], step_count + 1
            record[0], record[1], record[2], record[3], record[4] = (
                rule,
                edge.side,
                edge.start,
                edge.end,
                depth,
            )
        if position < get_target_length(targets, rule, edge.gaps):
            symbol, links = get_target_symbol(targets, rule, position, source, edge.start)
            if symbol < 0:
                stack[depth, 0], stack[depth, 1] = derivation.child[-1 - symbol], 0
                depth += 1
                continue
            linked = 0
            while links >> linked:
                if links >> linked & 1:
                    word = get_symbol_start(edge, linked)
                    nbest.leftmost[row, word] = min(nbest.leftmost[row, word], written)
                    if row == 0:
                        nbest.links[link_count, 0], nbest.links[link_count, 1] = word, written
                        link_count += 1
                linked += 1
            words[written] = symbol
            written += 1
            continue

        depth -= 1
        features[LM] += hypothesis.lm
        features[PHRASE_PENALTY] += 1
        if rule >= 0:
            features[LM] += rules[rule].lm
            for column in range(log_scores.shape[1]):
                features[TABLE + column] += log_scores[rule, column]
        elif rule == COPY:
            features[UNKNOWN_WORDS] += UNKNOWN_WORD_COST
        elif rule == JOIN:
            features[GLUE] += GLUE_VALUE
            for word in range(edge.gap_start[1], edge.end):
                nbest.segments[row, word] = edge.gap_start[1]
    features[WORD_PENALTY] = -(written + 2)  # Moses counts <s> and </s>
    return written, link_count, step_count
