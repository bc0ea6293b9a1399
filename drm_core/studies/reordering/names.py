"""The names that reports give to a reordering study's languages, corpus and decoder."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from drm_core.io.languages import get_language_name
from drm_core.nlp.reordering.curve import BOTH_PAIR_TYPES
from drm_core.nlp.reordering.pairs import PAIR_TYPES

CORPUS_NAMES = {
    "demo": "synthetic demo",
    "comtrans": "Europarl",
    "tatoeba-tr": "Tatoeba",
    "tatoeba-ar": "Tatoeba",
    "bible-fa": "The Bible",
    "tep": "TEP subtitles",
    "news-commentary": "News Commentary",
    "setimes": "SETimes",
}
PAIR_TYPE_NAMES = {name: f"{text} pairs" for name, text in PAIR_TYPES.items()}
PAIR_TYPE_NAMES[BOTH_PAIR_TYPES] = "both pair types"
DECODER_NAMES = {"hiero": "Hiero", "phrase": "phrase-based"}


def format_language_pair(languages: Sequence[str]) -> str:
    """Return "English to Turkish". The demo's target language has the code `xx`."""
    return " to ".join(
        "an invented language" if code == "xx" else get_language_name(code) for code in languages
    )


def get_corpus_name(parameters: Mapping[str, Any]) -> str | None:
    """Return a bundled corpus's name, or the name of the source file."""
    if source := parameters.get("source"):
        return PurePath(str(source)).name
    corpus = parameters.get("corpus")
    return CORPUS_NAMES.get(str(corpus), corpus)
