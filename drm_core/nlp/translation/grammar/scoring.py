"""Turn counted rules into a grammar with Moses's four scores."""

import numpy as np

from drm_core.nlp.translation.grammar.counting import COUNT_BINS
from drm_core.nlp.translation.grammar.phrases import AlignedText, read_symbols
from drm_core.nlp.translation.grammar.rules import MAX_PHRASE_LENGTH, Grammar, RuleLimits
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import kernel


def score_rules(
    rules: Array,
    phrases: Array,
    text: AlignedText,
    limits: RuleLimits,
    count_of_counts: Array,
    rules_per_source: int | None,
) -> Grammar:
    """Score and rank `rules`, which must include every rule of each of their source sides."""
    side_indices = np.unique(rules["source"], return_inverse=True)[1]
    source_counts = np.bincount(side_indices, rules["count"]).astype(np.float32)[side_indices]
    discounted = _discount_counts(rules["count"], count_of_counts)
    log_scores = np.column_stack(
        [
            np.log(discounted / rules["target_count"]),
            rules["log_lex_source"],
            np.log(discounted / source_counts),
            rules["log_lex_target"],
        ]
    )
    # Non-negative floats sort as their bit patterns do, so one key holds cost and tie-breaker.
    costs = np.abs(log_scores.sum(axis=1)).view(np.uint32).astype(np.uint64)
    order = np.lexsort((costs << 32 | rules["tie_breaker"], side_indices))
    ranked = Ragged.from_lengths(order, np.bincount(side_indices))
    limit = rules_per_source or len(rules)
    selected, first_rule = Ragged.from_lengths(
        ranked.values[ranked.get_positions() < limit], np.minimum(ranked.lengths, limit)
    )
    stride, best_rules = limits.max_symbols, rules.take(selected[first_rule[:-1]])
    sources, _ = _read_sides(best_rules, phrases, text.source, stride, False)
    targets, links = _read_sides(rules.take(selected), phrases, text.target, stride, True)
    return Grammar(sources, first_rule, targets, links, log_scores[selected])


def _discount_counts(counts: Array, count_of_counts: Array) -> Array:
    """Apply Good-Turing discounts to counts of up to 8. Like Moses, round fractional counts up."""
    k = np.arange(1, COUNT_BINS)
    ratios = (k + 1) / k * (count_of_counts[2:] + 0.1) / (count_of_counts[1:-1] + 0.1)
    discounts = np.maximum.accumulate([0.01, *np.minimum(ratios, 1)])
    discounts[COUNT_BINS - 1] = 1
    bins = np.minimum(counts + np.float32(0.99998), COUNT_BINS - 1).astype(np.int8)
    return counts * discounts.astype(np.float32)[bins]


@kernel
def _read_sides(
    rules: Array, phrases: Array, text: Ragged, stride: int, on_target: bool
) -> tuple[Ragged, Array]:
    """Return one side of each rule and, for target sides, each symbol's link bits."""
    symbols = np.empty(len(rules) * MAX_PHRASE_LENGTH, np.int32)
    links = np.empty(len(symbols), np.uint8)
    starts = np.zeros(len(rules) + 1, np.int64)
    positions = np.empty(MAX_PHRASE_LENGTH, np.int32)
    for index in range(len(rules)):
        start = starts[index]
        length = read_symbols(phrases, rules[index], text, on_target, symbols[start:], positions)
        for t in range(length):
            links[start + t] = rules[index].links >> (t * stride) & ((1 << stride) - 1)
        starts[index + 1] = start + length
    return Ragged(symbols[: starts[-1]].copy(), starts), links[: starts[-1]].copy()
