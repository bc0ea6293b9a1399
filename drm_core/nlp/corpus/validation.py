"""Refuse a parallel text that cannot work: wrong language, no word boundaries, or shifted lines.

Each check needs strong evidence, so a small or noisy corpus passes.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex
from babel import localedata

from drm_core.io.languages import get_base_language, get_language_name, get_script, remove_region
from drm_core.nlp.corpus.reading import ParallelLines
from drm_core.nlp.corpus.unspaced_text import SEGMENTER_LIBRARIES, find_unspaced_text, sample_lines
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

_OVERRIDE = "If the text is correct, set `check_corpus` to false."

_MIN_IDENTIFIED_LINES = 10
_MIN_LINE_LETTERS = 12  # shorter lines are often misidentified
# The identifier confuses the languages of a group, and labels by the first one's code.
_SIMILAR_LANGUAGES = [
    "no nb nn da",
    "hr bs sr",
    "id ms",
    "tl fil",
    "zh yue wuu",
    "ar ary arz",
    "uz uzs",
]
_GROUPS = {code: group.split()[0] for group in _SIMILAR_LANGUAGES for code in group.split()}
# The scripts that serve as the second script of several languages.
_SHARED_SCRIPTS = {"Latn": "Latin", "Cyrl": "Cyrillic", "Arab": "Arabic", "Deva": "Devanagari"}
_NO_LANGUAGE = "zxx"

_MAX_LOCAL_OFFSET = 3
_MIN_SHIFTED_LINES = 25
_MIN_UNRELATED_LINES = 1000


class Shift(NamedTuple):
    """From source index `start` to `end`, line i is translated by target line i + offset."""

    start: int
    end: int
    offset: int


def _find_other_script(lines: list[str], language: str) -> str | None:
    """Return the shared script of most letters in `lines`, unless it is that of `language`."""
    letters = "".join(filter(str.isalpha, "".join(sample_lines(lines))))
    for script in _SHARED_SCRIPTS.keys() - {get_script(language)}:
        if 2 * len(regex.findall(rf"\p{{{script}}}", letters)) > len(letters):
            return script
    return None


def identify_wrong_language(lines: list[str], language: str) -> str | None:
    """Return the language that most of `lines` are in, if almost none is in `language`."""
    sample = [
        line for line in sample_lines(lines) if sum(map(str.isalpha, line)) >= _MIN_LINE_LETTERS
    ]
    base = get_base_language(language)
    # The identifier knows most languages only in their usual script.
    if len(sample) < _MIN_IDENTIFIED_LINES or remove_region(language) not in (base, "zh-Hant"):
        return None
    # Kurdish, Punjabi and Uzbek have a second standard script. Latin text is more often English.
    script = _find_other_script(sample, language)
    if script not in (None, "Latn") and localedata.exists(f"{base}_{script}"):
        return None
    import py3langid

    expected = _GROUPS.get(base, base)
    if expected not in dict(py3langid.rank("")):
        return None
    labels = Counter(py3langid.classify(line)[0] for line in sample)
    groups = Counter(_GROUPS.get(label, label) for label in labels.elements())
    is_wrong = groups[expected] < 0.1 * len(sample) and max(groups.values()) > 0.6 * len(sample)
    return str(labels.most_common(1)[0][0]) if is_wrong else None


def _check_segmentation(lines: list[str], name: str, language: str) -> None:
    if get_base_language(language) not in SEGMENTER_LIBRARIES and (
        example := find_unspaced_text(lines)
    ):
        raise InputError(
            f"There are no spaces between the words in {name}, as in {example!r}, so whole "
            "clauses would be single tokens. Segment the text first: drm does that only for "
            f"Chinese (zh), Japanese (ja) and Thai (th). {_OVERRIDE}"
        )


def check_text(lines: list[str], name: str, language: str) -> None:
    """Raise InputError if `lines` are not in `language`, or cannot be split into words."""
    if actual := identify_wrong_language(lines, language):
        raise InputError(_describe_wrong_language(lines, name, language, actual))
    _check_segmentation(lines, name, language)


def _describe_wrong_language(lines: list[str], name: str, expected: str, actual: str) -> str:
    language_name = get_language_name(expected)
    found = f"{get_language_name(actual)} ('{actual}')"
    sentences = [
        f"Expected {language_name} ('{expected}') in {name}, but its text is in "
        f"{'no recognised language' if actual == _NO_LANGUAGE else found}.",
        "Check the file, and `source_lang` and `target_lang`.",
    ]
    if script := _find_other_script(lines, expected):
        sentences.append(
            f"For {language_name} in {_SHARED_SCRIPTS[script]} script, use the tag "
            f"{get_base_language(expected)}-{script}."
        )
    return " ".join([*sentences, _OVERRIDE])


def _measure_lengths(lines: list[str]) -> Array:
    """Return each line's length in characters, or NaN for an empty line."""
    lengths = np.fromiter((len(line.strip()) for line in lines), np.float64, len(lines))
    return np.where(lengths > 0, lengths, np.nan)


def _compute_ranks(values: Array) -> Array:
    """Return percentile ranks centred on 0, which outliers and the scripts' widths do not bias."""
    return pd.Series(values).rank(pct=True).to_numpy() - 0.5


def _shift_values(values: Array, offset: int) -> Array:
    return pd.Series(values).shift(-offset).to_numpy()


def _correlate(first: Array, second: Array) -> float:
    is_valid = ~np.isnan(first + second)
    first, second = first[is_valid], second[is_valid]
    if len(first) < 3 or not first.std() or not second.std():
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def _list_offsets(source: Array, target: Array) -> list[int]:
    """Return the small offsets, and the larger one with the highest cross-correlation."""
    size = 1 << (2 * len(source)).bit_length()
    spectra = [np.fft.rfft(np.nan_to_num(ranks), size) for ranks in (source, target)]
    products = np.fft.irfft(spectra[0].conj() * spectra[1], size)
    offsets = [sign * n for n in range(1, _MAX_LOCAL_OFFSET + 1) for sign in (1, -1)]
    products[[0, *offsets]] = -np.inf
    peak = int(products.argmax())
    return [*offsets, peak if peak < size // 2 else peak - size]


def _mark_questions(lines: list[str]) -> Array:
    return np.fromiter((line.rstrip().endswith(("?", "؟", "？")) for line in lines), np.float64)


def find_shift(source_values: Array, target_values: Array) -> Shift | None:
    """Find the first long range in which a property of the lines agrees only at an offset."""
    source, target = _compute_ranks(source_values), _compute_ranks(target_values)
    # Real corpora have short misaligned passages, which do little harm.
    min_size = max(_MIN_SHIFTED_LINES, min(len(source) // 20, 1000))
    if len(source) < min_size:
        return None
    candidates = []
    for offset in _list_offsets(source, target):
        shifted = _shift_values(target, offset)
        gains = np.nan_to_num(np.abs(source - target) - np.abs(source - shifted))
        # The range with the largest total gain. The penalty excludes ranges that gain by chance.
        totals = np.concatenate([[0], np.cumsum(gains - 0.25 * np.abs(gains).mean())])
        end = int((totals - np.minimum.accumulate(totals)).argmax())
        start = int(totals[: end + 1].argmin())
        rows = slice(start, end)
        if (
            end - start < min_size
            or gains[rows].sum() < 5 * gains[rows].std() * (end - start) ** 0.5
        ):
            continue
        correlation = _correlate(source[rows], shifted[rows])
        # Neighbouring lines have similar lengths, so a shifted range can still correlate.
        if correlation > max(0.5, (1 + _correlate(source[rows], target[rows])) / 2):
            candidates.append(Shift(start, end, offset))
    return min(candidates, default=None)


def _are_unrelated(source_lengths: Array, target_lengths: Array) -> bool:
    is_valid = ~np.isnan(source_lengths + target_lengths)
    sides = source_lengths[is_valid], target_lengths[is_valid]
    return (
        is_valid.sum() >= _MIN_UNRELATED_LINES
        and all(lengths.std() > 0.25 * lengths.mean() for lengths in sides)
        and _correlate(*map(_compute_ranks, sides)) < 0.1
    )


def check_parallel_text(
    lines: ParallelLines, paths: Sequence[object], languages: tuple[str, str]
) -> None:
    """Raise InputError if `lines` cannot be a translation. `paths` has its one or two files."""
    names = [str(path) for path in paths]
    if len(names) == 1:
        names = [f"the {side} side of {paths[0]}" for side in lines._fields]
    actual = [identify_wrong_language(*side) for side in zip(lines, languages, strict=True)]
    if actual == [get_base_language(language) for language in languages[::-1]]:
        source_name, target_name = map(get_language_name, languages)
        remedy = "Swap the two files" if len(paths) == 2 else "Set `columns`, source first"
        raise InputError(
            f"The sides are swapped: {names[0]} is in {target_name}, and {names[1]} is in "
            f"{source_name}. {remedy}, or correct `source_lang` and `target_lang`. {_OVERRIDE}"
        )
    for side, name, expected, identified in zip(lines, names, languages, actual, strict=True):
        if identified:
            raise InputError(_describe_wrong_language(side, name, expected, identified))
        _check_segmentation(side, name, expected)
    lengths = [_measure_lengths(side) for side in lines]
    # A translation's length follows its source's (Gale and Church 1993). In a corpus that is
    # sorted by length, only the question marks reveal a shift.
    if shift := find_shift(*lengths) or find_shift(*map(_mark_questions, lines)):
        index, count = (shift.start + shift.end) // 2, abs(shift.offset)
        raise InputError(
            f"The lines of {names[1]} are shifted by {count:,} against those of "
            f"{names[0]}, from about line {shift.start + 1:,} to about line {shift.end:,}: "
            f"source line {index + 1:,} seems to be translated by target line "
            f"{index + shift.offset + 1:,}. Look for a missing or extra line near line "
            f"{shift.start + 1:,}. {_OVERRIDE}"
        )
    if _are_unrelated(*lengths):
        raise InputError(
            f"The lines of {names[1]} do not translate those of {names[0]}: their lengths are "
            f"uncorrelated. Check that the two were not shuffled or sorted separately. {_OVERRIDE}"
        )
