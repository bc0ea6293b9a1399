"""Spans of the source that the tokeniser splits, and that a translation should have unchanged."""

from collections.abc import Iterator
from functools import lru_cache

import regex

from drm_core.nlp.corpus.tokenising import lowercase_text, normalise_text

# At a span's edges, these belong to the sentence, and the target language decides their spacing.
_EDGE = r"\s\p{Term}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Sc}\"'<>…¿¡%–—"
_COMPOUND = regex.compile(rf"[^{_EDGE}]\S*[^{_EDGE}]")
# Never translated: URLs, e-mail addresses, identifiers with an underscore, and emoji.
_VERBATIM = regex.compile(
    rf"\b(?:[a-z]++://|www\.)\S*[^{_EDGE}]"
    r"|(?<![\w.+-])[\w.+-]++@\w[\w.-]*\w"
    r"|\b[^\W_]++_[\w.-]*\w"
    r"|(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])(?![©®™])\X)+",
    regex.IGNORECASE,
)


@lru_cache(maxsize=2**15)  # a study restores many translations of each sentence
def _list_spans(raw_source: str, language: str) -> list[tuple[str, str, bool]]:
    """Return each span, its concatenated lower-cased tokens and whether it is verbatim.

    The longest is first.
    """
    verbatim = _VERBATIM.findall(raw_source)
    compounds = [span for span in _COMPOUND.findall(raw_source) if not span.isalnum()]
    spans = sorted(dict.fromkeys(verbatim + compounds), key=len, reverse=True)
    texts = (lowercase_text(normalise_text(span, language), language) for span in spans)
    return [
        (span, "".join(text.split()), span in verbatim)
        for span, text in zip(spans, texts, strict=True)
    ]


def _find_token_ranges(tokens: list[str], key: str) -> Iterator[range]:
    """Yield the disjoint ranges of `tokens` whose concatenation is `key`.

    A full stop may follow, because the tokeniser takes `report.pdf.` for an abbreviation.
    """
    start, extended_key = 0, key + "."
    while start < len(tokens):
        end, text = start, ""
        while end < len(tokens) and text != key and extended_key.startswith(text + tokens[end]):
            text, end = text + tokens[end], end + 1
        if text and text in (key, extended_key):
            yield range(start, end)
            start = end
        else:
            start += 1


def find_copied_spans(tokens: list[str], raw_source: str, language: str) -> dict[range, str]:
    """Map disjoint ranges of the lower-cased `tokens` to their original in `raw_source`."""
    spans: dict[range, str] = {}
    covered: set[int] = set()
    for span, key, is_verbatim in _list_spans(raw_source, language):
        for indices in _find_token_ranges(tokens, key):
            # A single ordinary token, such as `e-mail`, takes the target language's case.
            if (len(indices) > 1 or is_verbatim) and covered.isdisjoint(indices):
                spans[indices] = span + ("." if tokens[indices[-1]].endswith(".") else "")
                covered.update(indices)
    return spans


def copy_verbatim_spans(
    tokens: list[str], links: list[list[int]], source: list[str], raw_source: str, language: str
) -> list[str]:
    """Undo any translation or reordering inside a URL, address, identifier or emoji.

    Another span, such as a time, is only put back in order, and only if all of it was copied.
    `links` has the alignment of the lower-cased `source` and `tokens`, as (source, target) indices.
    """
    replacements = [[token] for token in tokens]
    insertions: list[list[str]] = [[] for _ in range(len(tokens) + 1)]
    covered: set[int] = set()
    for _, key, is_verbatim in _list_spans(raw_source, language):
        for indices in _find_token_ranges(source, key):
            inside = {target for index, target in links if index in indices}
            is_copied = {tokens[t] for t in inside} == {source[index] for index in indices}
            if not ((is_verbatim or is_copied) and covered.isdisjoint(indices)):
                continue
            covered.update(indices)
            outside = {target for index, target in links if index not in indices}
            for target in inside - outside:
                replacements[target] = []
            insertions[min(inside, default=len(tokens))] += source[indices.start : indices.stop]
    return [
        token
        for inserted, replacement in zip(insertions, [*replacements, []], strict=True)
        for token in inserted + replacement
    ]
