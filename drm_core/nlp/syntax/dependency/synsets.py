"""syn(w): the first WordNet sense of a lemma with its part of speech."""

from functools import lru_cache
from pathlib import Path

import pandas as pd

from drm_core.io.text import read_lines

INDEX_OF_TAG = {"NOUN": "noun", "PROPN": "noun", "VERB": "verb", "ADJ": "adj", "ADV": "adv"}


def look_up_synsets(trees: pd.DataFrame, indexes: dict[str, Path]) -> pd.Series:
    """Return each token's `synset` if it has one, else its first sense, else its tag."""
    senses = {
        tag: _read_senses(indexes[name], indexes[name].stat().st_mtime_ns)
        for tag, name in INDEX_OF_TAG.items()
        if name in indexes
    }
    key_indices, keys = pd.factorize(trees["tag"] + " " + trees["lemma"].str.lower())
    key_senses = [
        senses.get(tag, {}).get(lemma, tag)
        for tag, _, lemma in (key.partition(" ") for key in keys)
    ]
    token_senses = pd.array(key_senses, dtype="str").take(key_indices)
    return trees["synset"].where(trees["synset"] != "", token_senses)


@lru_cache(maxsize=len(set(INDEX_OF_TAG.values())))
def _read_senses(path: Path, modification_time: int) -> dict[str, str]:
    """Map each lemma of an index file to its first sense. `modification_time` keys the cache."""
    senses = {}
    for fields in (line.split() for line in read_lines(path) if not line.startswith(" ")):
        lemma, letter, count = fields[:3]  # the line ends with `count` synsets, commonest first
        senses[lemma] = f"SID-{fields[-int(count)]}-{letter.upper()}"
    return senses
