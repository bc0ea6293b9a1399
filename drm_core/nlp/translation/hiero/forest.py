"""The chart search's inputs and its result."""

from typing import NamedTuple

import numpy as np

from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.translation.hiero.table import RuleTable
from drm_core.utils.arrays import Array, Ragged

HYPOTHESIS = np.dtype(
    [
        ("score", np.float32),
        ("left", np.int32),  # LM states
        ("right", np.int32),
        ("lm", np.float32),  # the log probability that this step adds to its rule's own
        ("edge", np.uint32),  # numba checks a signed index for wraparound
        ("choice", np.uint32),
        ("child", np.uint32, 2),  # the hypotheses in the gaps, in source order, or NO_CHILD
        ("next_recombined", np.int32),  # the next best hypothesis with the same state, or NONE
    ],
    align=True,
)
NO_CHILD = 0  # a sentinel hypothesis with score 0


class SearchModel(NamedTuple):
    """All that the search reads, for one set of weights."""

    lm: LanguageModel
    table: RuleTable
    choices: Ragged
    weights: Array
    max_span: int
    pop_limit: int
    beam: float


class Forest(NamedTuple):
    """Hypotheses, cell by cell; in a cell the best of each state come first, best to worst."""

    edges: Array
    choices: Array  # each edge's rules, in the order of their scores on that edge
    hypotheses: Array
    unaligned: Array  # for each hypothesis, `blocks` integers: its set of open unaligned words
    blocks: int
    spans: Array  # [cells, 2]: where a cell's best of each state start and end
