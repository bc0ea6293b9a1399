"""The tokenised sample of Europarl (Koehn 2005) that Reinhard Rapp made for COMTRANS."""

from drm_core.io.nltk_data import fetch_corpus
from drm_core.io.text import read_lines
from drm_core.nlp.corpus.reading import ParallelLines
from drm_core.utils.errors import InputError

# Target language: the file, and the index of English in its three-line records.
_FILES = {"de": ("alignment-de-en.txt", 1), "fr": ("alignment-en-fr.txt", 0)}


def read_comtrans(target_language: str = "de") -> ParallelLines:
    """Return 33,334 pairs with an English source, downloading them on first use."""
    if target_language not in _FILES:
        raise InputError(
            f"The Europarl sample has no target_lang {target_language!r}. Choose de (German) or "
            "fr (French), or name your own files in `source` and `target`."
        )
    file_name, english_index = _FILES[target_language]
    lines = read_lines(fetch_corpus("comtrans") / file_name, "latin-1")
    english = [line.replace(" ' s ", " 's ") for line in lines[english_index::3]]
    return ParallelLines(english, lines[1 - english_index :: 3])
