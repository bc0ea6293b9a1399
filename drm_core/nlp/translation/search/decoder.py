"""What tuning and translating need from a decoder, whatever its search."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from drm_core.utils.arrays import Array, Ragged

COPY = -1  # the built-in rule that copies a word which has no rule of its own
UNKNOWN_WORD_COST = -100.0  # its feature value


class NBest(NamedTuple):
    """Translations of one sentence."""

    words: Ragged
    scores: Array  # as the search added them up
    features: Array  # float32 [translations, features]
    leftmost: Array  # int16 [translations, source words]: target position, or NOT_ALIGNED
    # int16 [translations, source words]: the start of the span that the word was translated in.
    # Two words of one span count towards the coherence feature.
    segments: Array
    links: Array  # of the first translation: [links, 2], source and target position
    steps: Array  # its derivation, parents first: [rules, 5] of rule, side, start, end and depth


class Decoder(Protocol):
    """Translates sentences of word ids with one set of weights. Threads may share it."""

    def translate(self, words: Array, pairs: Array = ..., size: int = 1) -> NBest:
        """Up to `size` distinct translations, from best to worst, given the sentence's PAIRs."""
        ...


class TranslationModel(Protocol):
    """The tables and language model that all systems of a study share."""

    @property
    def feature_names(self) -> Sequence[str]:
        """The layout of feature and weight vectors. It includes PAIR_FEATURES."""
        ...

    @property
    def fixed_features(self) -> Sequence[str]:
        """The features whose weights are not tuned."""
        ...

    def create_default_weights(self) -> Array:
        """The weights that tuning starts from, with zero for PAIR_FEATURES."""
        ...

    def create_decoder(self, weights: Array, pop_limit: int) -> Decoder: ...
