"""Joining tokens into ordinary text: default rules, and exceptions learnt from a corpus.

A *boundary* lies between two adjacent tokens. It is either joined or has a space.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

import regex

from drm_core.io.languages import get_base_language
from drm_core.nlp.corpus.quotation_marks import CLOSING, OPENING, label_quotation_marks
from drm_core.nlp.corpus.tokenising import lowercase_text, normalise_text
from drm_core.nlp.corpus.unspaced_text import SEGMENTER_LIBRARIES, remove_segmentation
from drm_core.utils.arrays import Array

MAX_TRAINING_LINES = 30_000
# An exception needs this many corrected training boundaries, and two more for each that it breaks.
_MIN_CORRECTION_COUNT, _ERROR_COST = 3, 2
_MIN_JOINED_FRACTION = 0.1  # ordinary text has about 0.5; below this, a corpus came tokenised

_PLAIN_WORD = regex.compile(r"(?!n't$)[\p{L}\p{N}](?:.*[\p{L}\p{M}\p{N}])?", regex.IGNORECASE)
_ALPHANUMERIC_RUN = regex.compile(r"[\p{L}\p{M}\u200c\u200d]+|\p{N}+")
_UNSPACED_LETTER = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")
_CLOSING_PUNCTUATION = regex.compile(r"[\p{Term}\p{Pe}%٪‰]+")
_OPENING_PUNCTUATION = regex.compile(r"[\p{Ps}¿¡#@]+")
_CONNECTOR = regex.compile(r"['/\\_·׳״]")
_SUFFIX = regex.compile(r"(?i)'\p{L}|n't$|[\p{M}\p{Emoji_Modifier}°]")
_ELISION = regex.compile(r".*\p{L}'")
_CURRENCY = regex.compile(r"\p{Sc}")
_FRENCH_SPACED_PUNCTUATION = frozenset(":;!?%")

# The two tokens before a boundary and the two after it, with "" beyond the ends of the line.
Context = tuple[str, str, str, str]


class SpacingModel(NamedTuple):
    """The keys of `_list_keys` at which a corpus departs from the default rules."""

    joined_keys: list[str]
    spaced_keys: list[str]


def _list_boundaries(tokens: list[str], language: str) -> Iterator[tuple[int, Context]]:
    """Yield the boundaries that are not between two plain words, by their second token's index."""
    is_plain = [token.isalnum() or bool(_PLAIN_WORD.fullmatch(token)) for token in tokens]
    if language in SEGMENTER_LIBRARIES:  # there, plain words can be joined too
        is_plain = [False] * len(tokens)
    padded = ["", *label_quotation_marks(tokens, language), ""]
    for index in range(1, len(tokens)):
        if not (is_plain[index - 1] and is_plain[index]):
            yield index, (padded[index - 1], padded[index], padded[index + 1], padded[index + 2])


def _is_infix(left: str, token: str, right: str) -> bool:
    """Whether `token` is joined on both sides, as in `and/or`, `14:45`, `M&S` and an address."""
    match token:
        case ":" | "–":
            return left[-1:].isdigit() and right[:1].isdigit()
        case "&":
            return max(len(left), len(right)) <= 2
        case "°":
            return right in ("C", "F")
        case "@":
            return "." in right
    return bool(_CONNECTOR.fullmatch(token))


def _is_joined_by_default(context: Context, language: str) -> bool:
    before, left, right, after = context
    if language == "fr" and (
        right in _FRENCH_SPACED_PUNCTUATION or left == "«" + OPENING or right == "»" + CLOSING
    ):
        return False
    if left.endswith(OPENING) or right.endswith(CLOSING):
        return True
    if right == "%" and language == "tr":
        return not after[:1].isdigit()
    if _CLOSING_PUNCTUATION.fullmatch(right) or _OPENING_PUNCTUATION.fullmatch(left):
        return True
    if left.endswith(CLOSING) or right.endswith(OPENING):
        return left == "'" or bool(_ELISION.fullmatch(left))
    if right[0].isdigit() and (left == "%" or _CURRENCY.fullmatch(left)):
        return not before[-1:].isdigit()
    return bool(
        _is_infix(before, left, right)
        or _is_infix(left, right, after)
        or _SUFFIX.match(right)
        or _ELISION.fullmatch(left)
    )


def _abbreviate_run(match: regex.Match[str]) -> str:
    run = match[0]
    if _UNSPACED_LETTER.match(run):
        return "h"
    if run[0].isnumeric():
        return "0"
    return "U" if run.isupper() else "A" if run[0].isupper() else "a"


@lru_cache(maxsize=2**16)
def _compute_shape(token: str) -> str:
    """Return `A` for `Tom`, `U` for `EU`, `a'` for `qu'` and `0,0` for `3,14`."""
    return _ALPHANUMERIC_RUN.sub(_abbreviate_run, token)


def _list_keys(context: Context, language: str) -> list[str]:
    """Describe a boundary in several ways, from the most general to the most specific."""
    before, left, right, after = lowercase_text(" ".join(context), language).split(" ")
    shapes = list(map(_compute_shape, context))
    before_shape, left_shape, right_shape, after_shape = (
        " ".join(shapes).replace("U", "A").lower().split(" ")
    )
    return [
        f"0 {left_shape}",
        f"1 {right_shape}",
        f"2 {left_shape} {right_shape}",
        f"3 {before_shape} {left_shape} {right_shape}",
        f"4 {left_shape} {right_shape} {after_shape}",
        f"5 {shapes[1]} {shapes[2]}",
        f"6 {shapes[0]} {shapes[1]} {shapes[2]}",
        f"7 {shapes[1]} {shapes[2]} {shapes[3]}",
        f"8 {left} {right_shape}",
        f"9 {left_shape} {right}",
        f"10 {before} {left} {right_shape}",
        f"11 {left_shape} {right} {after}",
        f"12 {left} {right}",
    ]


def _count_boundaries(
    lines: Iterator[tuple[str, str]], language: str
) -> Counter[tuple[Context, bool]]:
    """`lines` has each line's tokens and its raw text. The flag says if a boundary is joined."""
    counts: Counter[tuple[Context, bool]] = Counter()
    for line, raw_line in lines:
        tokens, words = line.split(), normalise_text(raw_line, language).split()
        if "".join(tokens) == "".join(words):
            starts = [0, *accumulate(map(len, tokens))]
            word_starts = set(accumulate(map(len, words)))
            counts.update(
                (context, starts[index] not in word_starts)
                for index, context in _list_boundaries(tokens, language)
            )
    return counts


def train_spacing_model(
    shards: list[list[str]], raw_lines: list[str], lines: Array, language: str
) -> SpacingModel:
    """Learn from the `lines` of `raw_lines`, which `shards` has tokenised and cased."""
    text, language = list(chain(*shards)), get_base_language(language)
    sample = lines[:: len(lines) // MAX_TRAINING_LINES + 1].tolist()
    counts = _count_boundaries(((text[line], raw_lines[line]) for line in sample), language)
    joined_count = sum(count for (_, is_joined), count in counts.items() if is_joined)
    if joined_count < _MIN_JOINED_FRACTION * counts.total():
        return SpacingModel([], [])
    predictions = [_is_joined_by_default(context, language) for context, _ in counts]
    exceptions: dict[bool, list[str]] = {True: [], False: []}
    # Each level corrects the errors that the more general ones leave.
    for keys in zip(*(_list_keys(context, language) for context, _ in counts), strict=True):
        gains: Counter[tuple[str, bool]] = Counter()
        for key, prediction, ((_, is_joined), count) in zip(
            keys, predictions, counts.items(), strict=True
        ):
            gains[key, not prediction] += count if prediction != is_joined else -_ERROR_COST * count
        accepted = {change for change, gain in gains.items() if gain >= _MIN_CORRECTION_COUNT}
        for key, is_joined in sorted(accepted):
            exceptions[is_joined].append(key)
        predictions = [
            prediction ^ ((key, not prediction) in accepted)
            for key, prediction in zip(keys, predictions, strict=True)
        ]
    return SpacingModel(exceptions[True], exceptions[False])


class Detokeniser:
    def __init__(self, model: SpacingModel, language: str) -> None:
        self._language = get_base_language(language)
        # The keys that reverse a prediction, by that prediction.
        self._exceptions = {False: set(model.joined_keys), True: set(model.spaced_keys)}
        self._is_joined = lru_cache(maxsize=2**17)(self._predict_joined)

    def _predict_joined(self, context: Context) -> bool:
        is_joined = _is_joined_by_default(context, self._language)
        for key in _list_keys(context, self._language):
            is_joined ^= key in self._exceptions[is_joined]
        return is_joined

    def join_tokens(self, tokens: list[str]) -> str:
        parts = [" " + token for token in tokens]
        for index, context in _list_boundaries(tokens, self._language):
            if self._is_joined(context):
                parts[index] = tokens[index]
        return remove_segmentation("".join(parts)[1:])
