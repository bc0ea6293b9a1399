"""Target sides read from shared segments equal the rows that they were made from."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from drm_core.nlp.translation.grammar.rules import GAP, SECOND_GAP
from drm_core.nlp.translation.search.targets import (
    get_target_length,
    get_target_symbol,
    segment_targets,
)
from drm_core.utils.arrays import Ragged

LINKED_WORDS = st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0, 1, 255])), max_size=4)
TARGET_SIDES = st.tuples(LINKED_WORDS, st.integers(0, 2)).flatmap(
    lambda side: st.permutations([*side[0], *[(GAP, 0), (SECOND_GAP, 0)][: side[1]]])
)


@given(st.lists(TARGET_SIDES, max_size=30))
def test_segments_join_to_the_original_rows_and_are_distinct(rows):
    symbols = Ragged.from_rows([[symbol for symbol, _ in row] for row in rows])
    links = np.array([link for row in rows for _, link in row], np.uint8)
    targets = segment_targets(symbols, links, 2)
    for rule, row in enumerate(rows):
        assert get_target_length.py_func(targets, rule, 0) == len(row)
        positions = range(len(row))
        assert [get_target_symbol.py_func(targets, rule, n, None, 0) for n in positions] == row
    link_rows = Ragged(targets.links, targets.segments.starts).rows()
    segments = [(*a, *b) for a, b in zip(targets.segments.rows(), link_rows, strict=True)]
    assert len(set(segments)) == len(segments)
