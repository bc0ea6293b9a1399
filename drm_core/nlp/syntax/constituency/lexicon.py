"""P(tag | word) from the word's counts, with backoff to its signatures if it is rare or unseen."""

from collections import Counter
from functools import cache

import numpy as np
import pandas as pd

from drm_core.utils.arrays import Array

MAX_RARE_COUNT = 10  # signatures are estimated from words with at most this count
MIN_EMISSION_COUNT = 3  # of a word with a tag, to get its own state-specific probabilities
SIGNATURE_PRIOR, WORD_PRIOR = 5.0, 0.3  # pseudo-counts of the next less specific estimate
_PENN_QUOTES = {"``": '"', "''": '"', "`": "'"}


def _get_shape(word: str, is_first: bool) -> str:
    capital = "A" if word.isupper() else "S" if is_first else "C"
    flags = (
        capital if word[0].isupper() else "",
        "m" if word[1:] != word[1:].lower() else "",
        "9" if any(map(str.isdigit, word)) else "",
        "a" if any(map(str.isalpha, word)) else "",
        "-" if "-" in word else "",
    )
    return "".join(flags)


def list_signatures(word: str, is_first: bool) -> list[str]:
    """List from least to most specific. Each contains a space, so none equals a word."""
    shape, lower = _get_shape(word, is_first), word.lower()
    endings = [lower[-length:] for length in (1, 2, 3, 4) if length < len(word)]
    return [" ", *(f"{shape} {ending}" for ending in ("", *endings))]


def list_spellings(word: str) -> list[str]:
    word = _PENN_QUOTES.get(word, word)
    return [f"{word.lower()}  ", word]


def list_emission_classes(word: str, is_first: bool) -> list[str]:
    """List the classes that a latent state can emit for `word`, most specific first."""
    return [list_spellings(word)[0], *list_signatures(word, is_first)[1::-1]]


Token = tuple[str, bool, int]  # a word, whether it opens its sentence, and its tag


def assign_classes(tokens: Counter[Token]) -> dict[Token, str]:
    """Map each token to its most specific class that is frequent enough with its tag."""
    assigned, unassigned = {}, {token: list_emission_classes(*token[:2]) for token in tokens}
    for level, min_count in enumerate((MIN_EMISSION_COUNT, MIN_EMISSION_COUNT, 0)):
        counts: Counter[tuple[str, int]] = Counter()
        for token, names in unassigned.items():
            counts[names[level], token[2]] += tokens[token]
        for token, names in list(unassigned.items()):
            if counts[names[level], token[2]] >= min_count:
                assigned[token] = unassigned.pop(token)[level]
    return assigned


def count_tags(tokens: Counter[Token]) -> pd.DataFrame:
    """Return key, tag, count. Key "" counts all tokens; signatures count rare word types."""
    frequencies: Counter[str] = Counter()
    for (word, _, _), count in tokens.items():
        frequencies[word] += count
    counts: Counter[tuple[str, int]] = Counter()
    for (word, is_first, tag), count in tokens.items():
        for key in ("", *list_spellings(word)):
            counts[key, tag] += count
        if frequencies[word] <= MAX_RARE_COUNT:
            counts.update((key, tag) for key in dict.fromkeys(list_signatures(word, is_first)))
    return pd.DataFrame([(*key, n) for key, n in counts.items()], columns=["key", "tag", "count"])


class Lexicon:
    def __init__(
        self, tag_counts: pd.DataFrame, emissions: pd.DataFrame, symbol_count: int
    ) -> None:
        """`emissions` has the key, tag and rule of each lexical rule."""
        self._symbol_count = symbol_count
        self._counts, self._rules = (
            _group_by_key(tag_counts, "count"),
            _group_by_key(emissions, "rule"),
        )
        totals = np.bincount(*self._counts[""], minlength=symbol_count)
        self._prior = totals / totals.sum()
        self.look_up = cache(self._look_up)

    def _look_up(self, word: str, is_first: bool) -> tuple[Array, Array]:
        """Return, by symbol, P(tag | word) / P(tag) and the id of the lexical rule."""
        probabilities = self._prior
        for keys, prior in (
            (list_signatures(word, is_first), SIGNATURE_PRIOR),
            (list_spellings(word), WORD_PRIOR),
        ):
            for key in keys:
                if key in self._counts:
                    counts = np.bincount(*self._counts[key], minlength=self._symbol_count)
                    probabilities = (counts + prior * probabilities) / (counts.sum() + prior)
        rules = np.zeros(self._symbol_count, np.int32)
        for key in reversed(list_emission_classes(word, is_first)):
            tags, rule_ids = self._rules.get(key, ([], []))
            rules[tags] = rule_ids
        return probabilities / np.maximum(self._prior, 1e-30), rules


def _group_by_key(table: pd.DataFrame, column: str) -> dict[str, tuple[list[int], list[int]]]:
    groups: dict[str, tuple[list[int], list[int]]] = {}
    for key, tag, value in zip(*(table[c].tolist() for c in ("key", "tag", column)), strict=True):
        tags, values = groups.setdefault(key, ([], []))
        tags.append(tag)
        values.append(value)
    return groups
