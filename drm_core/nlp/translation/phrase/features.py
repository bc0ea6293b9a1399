"""The layout of feature and weight vectors: the fixed features, then the phrase table's scores."""

import numpy as np

from drm_core.nlp.translation.search.pair_features import PAIR_FEATURES
from drm_core.utils.arrays import Array

# The lexicalised reordering model scores a phrase's orientation to the phrase that precedes it in
# the translation (backward), and that of the phrase that follows it (forward).
ORIENTATIONS = ("monotone", "swap", "discontinuous")
ADJACENT, SWAPPED, DISCONTINUOUS = range(3)
SENTENCE_END = 3  # follows the last phrase, and has no score
REORDERING_SCORE_COUNT = 2 * len(ORIENTATIONS)

FIXED_NAMES = [
    "lm",
    "word_penalty",
    "phrase_penalty",
    "distortion",
    "unknown_words",
    *PAIR_FEATURES,
    *(f"{direction}_{name}" for direction in ("backward", "forward") for name in ORIENTATIONS),
]
LM, WORD_PENALTY, PHRASE_PENALTY, DISTORTION, UNKNOWN_WORDS, COHERENCE = range(6)
BACKWARD = COHERENCE + len(PAIR_FEATURES)
FORWARD = BACKWARD + len(ORIENTATIONS)
TABLE = len(FIXED_NAMES)
NAMES = [*FIXED_NAMES, "p_source", "lex_source", "p_target", "lex_target"]


def create_default_weights() -> Array:
    """Return Moses's initial weights, with 0 for the pair features."""
    weights = np.zeros(len(NAMES))
    weights[:COHERENCE] = 0.5, -1, 0.2, 0.3, 1
    weights[BACKWARD:TABLE] = 0.3
    weights[TABLE:] = 0.2
    return weights
