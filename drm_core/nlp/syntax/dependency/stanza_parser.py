"""Dependency trees from Stanza."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
from langcodes import Language

from drm_core.nlp.syntax.dependency.parsing import parse_lines
from drm_core.nlp.syntax.dependency.trees import Token
from drm_core.utils.devices import check_device

PROCESSORS = "tokenize,pos,lemma,depparse"
# A canonical tag names the macrolanguage, and Stanza the member that it has a treebank of.
_MEMBER_LANGUAGES = {"no": "nb", "ku": "kmr", "bua": "bxr", "kv": "kpv"}


def get_model_language(tag: str) -> str:
    """Return Stanza's name for a language tag: it has zh-hans, zh-hant and nb, but no zh or no."""
    language = Language.get(tag).maximize()
    if language.language == "zh":
        return f"zh-{language.script}".lower()
    return _MEMBER_LANGUAGES.get(code := str(language.language), code)


def parse(
    lines: list[str],
    first_line: int,
    max_length: int,
    model: Path,
    language: str,
    device: str = "cpu",
) -> pd.DataFrame:
    pipeline = _load_pipeline(model, get_model_language(language), device)
    return parse_lines(partial(_parse_sentences, pipeline), lines, first_line, max_length)


@cache
def _load_pipeline(model: Path, language: str, device: str) -> Any:
    import stanza
    import torch

    torch.set_num_threads(1)
    check_device(device)
    return stanza.Pipeline(
        language,
        dir=str(model),
        processors=PROCESSORS,
        tokenize_pretokenized=True,
        download_method=None,
        device=device,
        logging_level="ERROR",
    )


def _parse_sentences(pipeline: Any, sentences: list[list[str]]) -> list[list[Token]]:
    return [
        [
            Token(word.head - 1, word.deprel, word.upos, word.lemma or word.text)
            for word in parsed.words
        ]
        for parsed in pipeline(sentences).sentences
    ]
