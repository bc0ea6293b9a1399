"""Normalising, tokenising and lower-casing, by language."""

import html
import re
import unicodedata
from functools import cache, lru_cache, partial
from typing import Any

import regex

_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|amp|lt|gt|quot|apos|nbsp);")
# Control and format characters, but not spaces, nor the joiners inside a word.
_INVISIBLE = regex.compile(r"[^\P{Cc}\s\x1c-\x1f]|[^\P{Cf}\u200c\u200d]")
_LOOSE_JOINER = regex.compile(
    r"(?<![\p{L}\p{M}\u200c\u200d])[\u200c\u200d]+|[\u200c\u200d]+(?![\p{L}\p{M}])"
)
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdf9\ufe70-\ufefc]+")
_PUNCTUATION: dict[int, str | None] = (
    dict.fromkeys(map(ord, "‘’"), "'") | dict.fromkeys(map(ord, "“”„"), '"') | {ord("…"): "..."}  # type: ignore[dict-item]
)
_ARABIC_DIACRITICS = dict.fromkeys([0x0640, *range(0x064B, 0x0653), 0x0670])  # and tatweel
_LETTERS: dict[str, dict[int, str | None]] = {
    "ar": _ARABIC_DIACRITICS | {0x06CC: "\u064a", 0x06A9: "\u0643"},
    "fa": _ARABIC_DIACRITICS | {0x064A: "\u06cc", 0x0649: "\u06cc", 0x0643: "\u06a9"},
}
_DOTLESS_I = {"tr", "az"}
_NEGATION = re.compile(r"(?<=\w)(n) ('t)\b", re.IGNORECASE)
_SUFFIX_APOSTROPHE = regex.compile(r"(?<![\p{L}\p{N}])'|'(?!\p{L})")
# Consecutive words that contain punctuation, and the first character of the next word.
_PUNCTUATED_SPAN = regex.compile(r"(?<![^ ])(?:[\p{L}\p{M}\p{N}\u200c\u200d]*+[^ ]++ ?)++(?=(.?))")


@cache
def _load_tokeniser(language: str) -> Any:
    from sacremoses import MosesTokenizer

    tokeniser = MosesTokenizer(language)
    # Moses would split words at combining marks and at the zero-width non-joiner.
    tokeniser.PAD_NOT_ISALNUM = regex.compile(r"([^\p{L}\p{M}\p{N}\u200c\u200d\s.'`,-])"), r" \1 "
    if language in _DOTLESS_I:  # a suffix stays on its word, after an apostrophe too
        tokeniser.NON_SPECIFIC_APOSTROPHE = _SUFFIX_APOSTROPHE, " ' "
    # sacremoses's own methods rebuild these two sets on every call.
    lower_case, letters = frozenset(tokeniser.IsLower), frozenset(tokeniser.IsAlpha)
    tokeniser.islower = lower_case.issuperset
    tokeniser.isanyalpha = lambda text: not letters.isdisjoint(text)
    return tokeniser


@cache
def _strip_subtags(language: str) -> str:
    return language.partition("-")[0]


def normalise_text(text: str, language: str) -> str:
    """Unescape entities, remove invisible characters, and unify Unicode forms and quotes."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    is_printable = text.isprintable()
    if is_printable and text.isascii():
        return text
    text = _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    text = unicodedata.normalize("NFC", text if is_printable else _INVISIBLE.sub("", text))
    pattern, replacements = _get_replacements(_strip_subtags(language))
    text = pattern.sub(lambda character: replacements[ord(character[0])] or "", text)
    return text if is_printable else _LOOSE_JOINER.sub("", text)


@cache
def _get_replacements(language: str) -> tuple[re.Pattern[str], dict[int, str | None]]:
    """A pattern is several times faster than `str.translate` on non-ASCII text."""
    replacements = _PUNCTUATION | _LETTERS.get(language, {})
    return re.compile(f"[{''.join(map(chr, replacements))}]"), replacements


def normalise_token(token: str, language: str) -> str:
    """Return exactly one token, since the user's trees and alignments index the tokens."""
    return "".join(normalise_text(token, language).split()) or token


def lowercase_text(text: str, language: str) -> str:
    if _strip_subtags(language) in _DOTLESS_I:
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def tokenise_lines(lines: list[str], language: str, tokenized: bool) -> list[str]:
    """Return each line's tokens, with their case, joined by single spaces."""
    language = _strip_subtags(language)
    if tokenized:
        normalise_cached = cache(partial(normalise_token, language=language))
        return [" ".join(map(normalise_cached, line.split())) for line in lines]

    def tokenise_match(match: regex.Match[str]) -> str:
        span, following = match[0], match[1]
        if following and "." not in span:  # only a full stop depends on the next word
            following = "x"
        return _tokenise_span("x " if match.start() else "", span, following, language)

    normalised = (" ".join(normalise_text(line, language).split()) for line in lines)
    return [_PUNCTUATED_SPAN.sub(tokenise_match, line) for line in normalised]


@lru_cache(maxsize=2**17)
def _tokenise_span(preceding: str, span: str, following: str, language: str) -> str:
    """Tokenise `span` in its context. Moses changes no other word, and most spans recur."""
    text: str = _load_tokeniser(language).tokenize(
        preceding + span + following, escape=False, return_str=True
    )
    text = text[len(preceding) : len(text) - len(following)]
    # English parsers are trained on "does n't", where Moses writes "doesn 't".
    return _NEGATION.sub(r" \1\2", text) if language == "en" else text
