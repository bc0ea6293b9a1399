"""Splitting Chinese, Japanese and Thai into words, with the libraries of the extra `segment`."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version

import regex

from drm_core.io.languages import get_base_language, get_language_name
from drm_core.nlp.corpus.unspaced_text import SEGMENTER_LIBRARIES, sample_lines
from drm_core.utils.errors import InputError

# Only these reach a segmenter, which would also split addresses and hyphenated Latin words.
_UNSPACED_RUN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}]+")
_MAX_MEAN_WORD_LENGTHS = {"zh": 3, "ja": 4, "th": 9}  # characters; about twice the usual mean


def needs_segmentation(lines: list[str], language: str) -> bool:
    """Text that the user has segmented keeps its words."""
    if (base := get_base_language(language)) not in SEGMENTER_LIBRARIES:
        return False
    runs = _UNSPACED_RUN.findall("\n".join(sample_lines(lines)))
    return sum(map(len, runs)) > _MAX_MEAN_WORD_LENGTHS[base] * len(runs)


def get_segmenter_versions(language: str) -> dict[str, str]:
    """Raises InputError if a library is not installed."""
    libraries = SEGMENTER_LIBRARIES[get_base_language(language)]
    try:
        return {name: version(name) for name in libraries}
    except PackageNotFoundError:
        raise InputError(
            f"The {get_language_name(language)} text has no spaces between its words. To segment "
            f"it, install the optional extra `segment`: pip install {' '.join(libraries)}"
        ) from None


@cache
def _load_segmenter(language: str) -> Callable[[str], list[str]]:
    get_segmenter_versions(language)
    # Not import statements: a cache key needs the version of every library that those name.
    if language == "zh":
        return import_module("rjieba").cut
    if language == "th":
        return partial(import_module("pythainlp.tokenize").word_tokenize, engine="newmm")
    tagger = import_module("MeCab").Tagger(f"{import_module('ipadic').MECAB_ARGS} -Owakati")
    return lambda text: tagger.parse(text).split()


def segment_lines(lines: list[str], language: str) -> list[str]:
    split_words = _load_segmenter(get_base_language(language))

    def segment_run(run: regex.Match[str]) -> str:
        return f" {' '.join(split_words(run[0]))} "

    return [" ".join(_UNSPACED_RUN.sub(segment_run, line).split()) for line in lines]
