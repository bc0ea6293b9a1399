"""The layout of feature and weight vectors: the fixed features, then the rule table's scores."""

import numpy as np

from drm_core.utils.arrays import Array

FIXED_NAMES = [
    "lm",
    "word_penalty",
    "phrase_penalty",
    "glue",
    "unknown_words",
    "coherence",
    "monotone",
    "swap",
    "unaligned",
]
LM, WORD_PENALTY, PHRASE_PENALTY, GLUE, UNKNOWN_WORDS = 0, 1, 2, 3, 4
COHERENCE, MONOTONE, SWAP, UNALIGNED = 5, 6, 7, 8
TABLE = len(FIXED_NAMES)
NAMES = [*FIXED_NAMES, "p_source", "lex_source", "p_target", "lex_target"]

GLUE_VALUE = float(np.log(2.718))  # what Moses's glue grammar holds in place of e


def create_default_weights() -> Array:
    """Moses's starting weights, with the reordering features at zero."""
    weights = np.zeros(len(NAMES))
    weights[[LM, WORD_PENALTY, PHRASE_PENALTY, GLUE, UNKNOWN_WORDS]] = 0.5, -1, 0.2, 1, 1
    weights[TABLE:] = 0.2
    return weights
