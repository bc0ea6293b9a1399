"""A methods paragraph cites `references.bib` as `[@key]`, or as `[@key; @key]`."""

import re
from functools import cache
from importlib.resources import files

from drm_core.reporting.latex import escape_latex

_CITATION = re.compile(r"\[(@\w+(?:; @\w+)*)\]")


@cache
def _read_entries() -> dict[str, tuple[str, str]]:
    """Map each key to its author-year label, the comment above its entry, and to the entry."""
    text = files(__package__).joinpath("references.bib").read_text(encoding="utf-8")
    matches = re.findall(r"^% ([^\n]+)\n(@\w+\{(\w+),.*?^\})", text, re.MULTILINE | re.DOTALL)
    return {key: (label, entry) for label, entry, key in matches}


def _parse_keys(citation: str) -> list[str]:
    return re.findall(r"\w+", citation)


def _split_citations(methods: str) -> list[tuple[str, list[str]]]:
    """Return each run of text with the keys cited after it. An unknown key is left as text."""
    runs, start = [], 0
    for match in _CITATION.finditer(methods):
        if all(key in _read_entries() for key in _parse_keys(match[1])):
            runs.append((methods[start : match.start()], _parse_keys(match[1])))
            start = match.end()
    return [*runs, (methods[start:], [])]


def format_methods_text(methods: str) -> str:
    return "".join(
        text + (f"({'; '.join(_read_entries()[key][0] for key in keys)})" if keys else "")
        for text, keys in _split_citations(methods)
    )


def format_methods_latex(methods: str) -> str:
    """The citations use natbib's `\\citep`."""
    runs = (
        escape_latex(text) + (rf"~\citep{{{','.join(keys)}}}" if keys else "")
        for text, keys in _split_citations(methods)
    )
    return re.sub(r"(\\citep\{[^}]*\}) (?=[.,;:)])", r"\1", " ".join(runs)).strip() + "\n"


def format_bibtex(methods: str) -> str:
    """Return the entries that `methods` cites, and drm's own."""
    keys = [key for _, keys in _split_citations(methods) for key in keys]
    return "\n".join(_read_entries()[key][1] + "\n" for key in dict.fromkeys([*keys, "drm"]))
