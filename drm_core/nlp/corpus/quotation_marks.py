"""Decide which quotation marks of a tokenised line open a quotation, and which close one."""

import regex

OPENING, CLOSING = "\x02", "\x03"  # suffixes of a mark; normalised text has no control characters
_MARKS = frozenset("\"'«»")
_CLOSING_PUNCTUATION = regex.compile(r"\.\.|[\p{Term}\p{Pe}]")
_UNPAIRED_COST = 3  # on the scale of `_score_opening`
# The tokeniser splits at every apostrophe, except inside a word of these languages.
_ATTACHED_APOSTROPHE_LANGUAGES = ("en", "fr", "it", "tr", "az")

# For each mark, the evidence for each suffix. The empty suffix is an apostrophe's.
Evidence = dict[str, float]


def _score_opening(left: str, right: str) -> float:
    """Return the evidence that a mark between these tokens opens a quotation."""
    if not (left and right):
        return 9 if right else -9
    if _CLOSING_PUNCTUATION.fullmatch(right):
        return -5
    if left in (":", "(", "["):
        return 5
    if left == ",":
        return -0.5 if right[0].islower() else 0.5
    if _CLOSING_PUNCTUATION.fullmatch(left):
        return -1 if right[0].islower() else 0.1
    return 0.5 if right[0].isupper() else 0.1


def _score_apostrophe(left: str, right: str, language: str) -> float:
    """Return the evidence that a `'` between these tokens is part of a word."""
    if not (left[-1:].isalnum() and (right[:1].isalnum() or right in _MARKS)):
        return -99
    if language in ("uk", "be"):  # it is a letter there
        return 9
    if right in _MARKS:
        return 4 if len(left) == 1 else -1
    if language in _ATTACHED_APOSTROPHE_LANGUAGES:
        return -0.1 if left.endswith("s") else -0.5
    return 2 if 1 in (len(left), len(right)) else -0.5


def _select_suffixes(marks: list[Evidence]) -> list[str]:
    """Return the sequence of suffixes with the most evidence, by the Viterbi algorithm.

    Marks usually alternate, but a quotation may begin or end on another line, or be nested.
    """
    paths: dict[str, tuple[float, list[str]]] = {CLOSING: (0, [])}  # by the last quotation mark
    for evidence in marks:
        candidates = [
            (total + score - _UNPAIRED_COST * (suffix == last), [*suffixes, suffix], suffix or last)
            for last, (total, suffixes) in paths.items()
            for suffix, score in evidence.items()
        ]
        paths = {last: (total, suffixes) for total, suffixes, last in sorted(candidates)}
    return max(
        (total - _UNPAIRED_COST * (last == OPENING), suffixes)
        for last, (total, suffixes) in paths.items()
    )[1]


def label_quotation_marks(tokens: list[str], language: str) -> list[str]:
    """Return `tokens`, with OPENING or CLOSING appended to each quotation mark."""
    if _MARKS.isdisjoint(tokens):
        return tokens
    labelled, padded = list(tokens), ["", *tokens, ""]
    word_indices = [index for index, token in enumerate(tokens) if token not in _MARKS] or [0]
    for kind in (['"'], ["'"], ["«", "»"]):
        marks = {}
        for index in (index for index, token in enumerate(tokens) if token in kind):
            left, mark, right = padded[index : index + 3]
            # Nested marks at an end of the line all open, or all close.
            left, right = (
                left if index > word_indices[0] else "",
                right if index < word_indices[-1] else "",
            )
            # A guillemet's direction is only evidence: German and Danish quote »like this«.
            score = _score_opening(left, right) + {"«": 1.5, "»": -1.5}.get(mark, 0)
            marks[index] = {OPENING: score, CLOSING: -score}
            if mark == "'":
                marks[index][""] = _score_apostrophe(left, right, language)
        evidence = list(marks.values())
        if kind == ["'"] and tokens[-1][1:].endswith("'"):  # the tokeniser leaves a final one
            evidence.append({CLOSING: 0})
        for index, suffix in zip(marks, _select_suffixes(evidence), strict=False):
            is_word_final = language in _ATTACHED_APOSTROPHE_LANGUAGES and not suffix
            is_word_final = is_word_final and padded[index + 2] not in _MARKS
            labelled[index] += CLOSING if is_word_final else suffix
    return labelled
