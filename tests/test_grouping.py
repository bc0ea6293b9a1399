"""Test sets that are resampled by document, or without their near-duplicates."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drm_core import Study
from drm_core.experiment.grouping import GroupedStatistics, index_groups
from drm_core.nlp.corpus.near_duplicates import find_near_duplicates
from drm_core.nlp.corpus.synthetic import generate_demo
from drm_core.utils.arrays import Ragged


@cache
def count_edits(first, second):
    if not (first and second):
        return len(first) + len(second)
    return min(
        count_edits(first[1:], second[1:]) + (first[0] != second[0]),
        count_edits(first[1:], second) + 1,
        count_edits(first, second[1:]) + 1,
    )


SENTENCES = st.lists(
    st.lists(st.integers(0, 2), min_size=1, max_size=12).map(tuple), min_size=1, max_size=15
)


@settings(deadline=None, derandomize=True)
@given(SENTENCES, SENTENCES)
def test_near_duplicates_equal_brute_force(test, train):
    test = [*test, (*train[0], 3), (*train[-1][1:], 4, 4)]
    expected = [any(count_edits(a, b) <= len(a) // 5 for b in train) for a in test]
    assert find_near_duplicates(*map(Ragged.from_rows, (test, train))).tolist() == expected


class Counts:
    def gather(self, variants):
        return np.array([1, 20_000, 4, 30_000, 16], np.int16).reshape(1, 1, 5, 1)[variants]


def test_items_are_summed_by_document_without_the_excluded():
    documents, is_excluded = np.array([9, 7, 3, 7, 3, 7]), np.array([0, 0, 1, 0, 0], bool)
    groups = index_groups(np.arange(1, 6), documents, is_excluded)
    assert GroupedStatistics(Counts(), groups).gather([0]).ravel().tolist() == [50_000, 17]


def format_documents(sides, document_size, template, segment):
    starts = range(0, len(sides[0]), document_size)
    bodies = (
        [
            "".join(
                segment.format(n, text)
                for n, text in enumerate(side[start : start + document_size], 1)
            )
            for side in sides
        ]
        for start in starts
    )
    return "".join(
        template.format(start, *body) for start, body in zip(starts, bodies, strict=True)
    )


@pytest.mark.parametrize(
    ("form", "document_size", "expected"), [("xml", 5, 12), ("sgm", 4, 15), ("sgm", 30, 60)]
)
def test_a_test_sets_documents_are_resampled_whole(tmp_path, form, document_size, expected):
    """Two documents are too few, so their sentences are resampled."""
    lines = generate_demo(1).lines
    sides, segment = [side[-60:] for side in lines], '<seg id="{}">{}</seg>\n'
    parameters = {"source_lang": "en", "target_lang": "xx", "systems": ["baseline"]}
    for name, side, held_out in zip(("source", "target"), lines, sides, strict=True):
        parameters[name] = tmp_path / name
        parameters[name].write_text("\n".join(side[:300]))
        if form == "sgm":
            parameters[f"test_{name}"] = path = tmp_path / f"{name}.sgm"
            path.write_text(
                format_documents([held_out], document_size, '<doc docid="{}">{}</doc>', segment)
            )
    if form == "xml":
        template = '<doc id="{}"><src lang="en">{}</src><ref lang="xx">{}</ref></doc>'
        parameters["test_source"] = path = tmp_path / "test.xml"
        path.write_text(
            f"<dataset>{format_documents(sides, document_size, template, segment)}</dataset>"
        )
    study = Study.load(
        **parameters, cache_dir=tmp_path, jobs=1, tuning_runs=1, pop_limit=20, check_corpus=False
    )
    result = study.experiment.run(study.runner, ["bleu"])
    assert result.scores["bleu"].segment_count == expected
    assert result.terms.segments == ("test documents" if expected < 60 else "test sentences")
