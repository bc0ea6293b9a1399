"""A scored grammar as flat arrays. A phrase table is a grammar without gaps."""

from typing import NamedTuple

import numpy as np

from drm_core.utils.arrays import Array, Ragged

# Symbols are word ids or gaps. A source side encodes both gaps as GAP; a target side encodes the
# source's first gap as GAP and its second as SECOND_GAP.
GAP, SECOND_GAP = -1, -2

# Moses's defaults for hierarchical models.
MAX_PHRASE_LENGTH = 10  # words on each side of an initial phrase pair
MAX_SYMBOLS = 5  # on the source side of an extracted rule
MIN_GAP_WORDS = 2  # source words that a gap replaces in extraction
MAX_SPAN = 20  # source words that a rule may cover in decoding


class RuleLimits(NamedTuple):
    """Which rules are extracted. `max_words * max_symbols` link bits must fit in an int64."""

    max_words: int  # on each side of an initial phrase pair; at most MAX_PHRASE_LENGTH
    max_symbols: int  # on the source side of a rule
    max_gaps: int  # 0 or 2


HIERO_LIMITS = RuleLimits(max_words=MAX_PHRASE_LENGTH, max_symbols=MAX_SYMBOLS, max_gaps=2)
PHRASE_LIMITS = RuleLimits(max_words=7, max_symbols=7, max_gaps=0)


class Grammar(NamedTuple):
    """Rules, grouped by source side."""

    sources: Ragged  # int32, the distinct source sides
    first_rule: Array  # int64 [sources + 1]
    targets: Ragged  # int32, a row for each rule
    links: Array  # uint8, for each of targets.values: bit s is set if it links to source symbol s
    log_scores: Array  # float32 [rules, 4]: p(f|e), lex(f|e), p(e|f), lex(e|f)


def select_source_sides(grammar: Grammar, side_indices: Array) -> Grammar:
    """Return the grammar of the source sides `side_indices`, each with all its rules."""
    first_rules = grammar.first_rule[side_indices]
    rule_counts = grammar.first_rule[side_indices + 1] - first_rules
    groups = Ragged.from_lengths(np.repeat(first_rules, rule_counts), rule_counts)
    rule_indices = groups.values + groups.get_positions()
    return Grammar(
        grammar.sources.take(side_indices),
        groups.starts,
        grammar.targets.take(rule_indices),
        Ragged(grammar.links, grammar.targets.starts).take(rule_indices).values,
        grammar.log_scores[rule_indices],
    )
