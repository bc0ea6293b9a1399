"""Finding the test sentences that nearly occur in the training set."""

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import inner, kernel

TOKENS_PER_EDIT = 5  # a near-duplicate differs in at most one of this many tokens


def find_near_duplicates(test: Ragged, train: Ragged) -> Array:
    """Mark each test sentence whose edit distance from a training sentence is within the limit."""
    counts = np.bincount(train.values, minlength=int(test.values.max()) + 1)
    rows = train.get_row_indices()[np.argsort(train.values, kind="stable")]
    return _search_sentences(test, train, Ragged.from_lengths(rows, counts))


@inner
def _is_within_distance(first: Array, second: Array, limit: int, costs: Array) -> bool:
    for column in range(len(second) + 1):
        costs[column] = column
    for row in range(len(first)):
        diagonal, costs[0], lowest = costs[0], row + 1, row + 1
        for column in range(1, len(second) + 1):
            substitution = diagonal + (first[row] != second[column - 1])
            diagonal = costs[column]
            costs[column] = min(substitution, diagonal + 1, costs[column - 1] + 1)
            lowest = min(lowest, costs[column])
        if lowest > limit:
            return False
    return bool(costs[len(second)] <= limit)


@kernel
def _search_sentences(test: Ragged, train: Ragged, occurrences: Ragged) -> Array:
    """`occurrences` has, for each word, the training sentences that contain it."""
    is_found = np.zeros(len(test.starts) - 1, np.bool_)
    last_visitor = np.full(len(train.starts) - 1, -1)
    counts, costs = np.diff(occurrences.starts), np.empty(np.diff(train.starts).max() + 1, np.int64)
    for index in range(len(is_found)):
        words = test.values[test.starts[index] : test.starts[index + 1]]
        limit = len(words) // TOKENS_PER_EDIT
        # `limit` edits leave one of any `limit + 1` tokens, so the rarest ones suffice.
        for position in np.argsort(counts[words])[: limit + 1]:
            word = words[position]
            for row in occurrences.values[occurrences.starts[word] : occurrences.starts[word + 1]]:
                if is_found[index]:
                    break
                other = train.values[train.starts[row] : train.starts[row + 1]]
                if last_visitor[row] != index and abs(len(other) - len(words)) <= limit:
                    last_visitor[row] = index
                    is_found[index] = _is_within_distance(words, other, limit, costs)
    return is_found
