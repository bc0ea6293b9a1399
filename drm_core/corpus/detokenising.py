"""Joining tokens into ordinary text, by Moses's rules."""

from functools import cache, lru_cache

import regex
from sacremoses import MosesDetokenizer

_PLACEHOLDER = "\u01c2"  # a rare letter
_WORD = r"[[\p{L}\p{M}\u200c\u200d]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]]+"
# Consecutive plain words, which no rule separates or joins. A final "s" decides a possessive.
_WORD_RUN = regex.compile(
    rf"(?V1)((?<![^ ])(?:{_WORD} )*{_WORD}(?:(?=s '(?: |$))|(?<!s(?= '(?: |$)))(?![^ ]))"
    rf"|{_PLACEHOLDER})"
)
_CLOSING_MARKS = regex.compile(r" (?=[،؛؟»।۔](?: |$))|(?<=(?:^| )«) ")  # unknown to Moses
_ENGLISH_NEGATION = regex.compile(r"(?<=\w) (?=n't\b)", regex.IGNORECASE)

_load_detokeniser = cache(MosesDetokenizer)


def detokenise_line(line: str, language: str) -> str:
    """Return `line`, whose tokens are separated by single spaces, with ordinary spacing."""
    parts = _WORD_RUN.split(line)
    parts[::2] = _detokenise_skeleton(_PLACEHOLDER.join(parts[::2]), language.partition("-")[0])
    return "".join(parts)


@lru_cache(maxsize=2**16)
def _detokenise_skeleton(skeleton: str, language: str) -> tuple[str, ...]:
    """Moses is slow, but most sentences are alike once their plain words are taken out."""
    if language == "en":
        skeleton = _ENGLISH_NEGATION.sub("", skeleton)
    if language not in ("fr", "de"):  # French spaces its guillemets, and German reverses them
        skeleton = _CLOSING_MARKS.sub("", skeleton)
    # sacremoses's rules for Czech raise an exception.
    detokeniser = _load_detokeniser("" if language == "cs" else language)
    text = detokeniser.detokenize(skeleton.split(), unescape=False)
    return tuple(text.split(_PLACEHOLDER))
