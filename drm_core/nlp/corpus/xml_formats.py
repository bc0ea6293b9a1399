"""Corpora in XML with several languages: translation memories (TMX) and WMT's test sets."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from lxml import etree

from drm_core.io.languages import match_language, parse_language_tag
from drm_core.io.limits import FILE_LIMIT, MAX_LINE_BYTES, TEXT_LIMIT, SizeLimit
from drm_core.io.text import Readable, check_size, open_bytes
from drm_core.utils.errors import InputError

XML_LIMIT = SizeLimit(2 * TEXT_LIMIT.byte_count, FILE_LIMIT.line_count)
MAX_UNIT_BYTES = 2 * MAX_LINE_BYTES
MAX_DOCUMENT_BYTES = 50 * MAX_LINE_BYTES  # a WMT document may hold every system's translation
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_INLINE_CODES = [f"{{*}}{name}" for name in ("bpt", "ept", "it", "ph", "ut")]
# The types, and the HTML, Word and RTF markup, of inline codes that separate words.
_BREAK_TYPE = re.compile(r"(?:x-)?(?:lb|pb|cb|br|tab|(?:line|page)-?break)", re.IGNORECASE)
_BREAK_MARKUP = re.compile(
    r"</?(?:\w+:)?(?:br|p|div|li|t[dhr]|h[1-6]|tab)\b|\\(?:line|par|tab|[nt])\b|&nbsp;|^\s+$",
    re.IGNORECASE,
)


def is_tmx(file: Readable) -> bool:
    return ".tmx" in file.name.lower()


def _iterate_units(file: Readable) -> Iterator[dict[str, str]]:
    """Yield each translation unit's text by language tag."""
    return chain.from_iterable(_iterate_documents(file))


def list_xml_documents(file: Readable) -> list[int]:
    """Return the index of each unit's document."""
    return [index for index, units in enumerate(_iterate_documents(file)) for _ in units]


def _iterate_documents(file: Readable) -> Iterator[list[dict[str, str]]]:
    """In a translation memory, each unit stands alone."""
    parser = etree.XMLPullParser(tag=("{*}tu", "doc"), remove_comments=True, remove_pis=True)
    pending_bytes = 0
    max_bytes = MAX_UNIT_BYTES if is_tmx(file) else MAX_DOCUMENT_BYTES
    with open_bytes(file) as stream:
        try:
            while chunk := stream.read(2**16):
                parser.feed(chunk)
                pending_bytes += len(chunk)
                for _, unit in parser.read_events():
                    if unit.tag == "doc":
                        yield _extract_document(unit, file)
                    else:
                        yield [_extract_segments(unit, file)]
                    unit.clear()
                    while unit.getprevious() is not None:
                        del unit.getparent()[0]
                    pending_bytes = 0
                if pending_bytes > max_bytes:
                    raise InputError(f"{file} has a unit of over {max_bytes:,} bytes.")
            parser.close()
        except etree.XMLSyntaxError as error:
            raise InputError(f"{file} is not well-formed XML: {error.msg}.") from None


def _extract_segments(unit: Any, file: Readable) -> dict[str, str]:
    for code in list(unit.iter(*_INLINE_CODES)):
        is_break = _BREAK_TYPE.fullmatch(code.get("type", "")) or _BREAK_MARKUP.search(
            code.text or ""
        )
        code.clear(keep_tail=True)
        code.text = " " if is_break else None
    segments: dict[str, str] = {}
    for variant in unit.iterchildren("{*}tuv"):
        tag = _parse_language(variant, file)
        for segment in variant.iterchildren("{*}seg"):
            segments.setdefault(tag, _get_text(segment))
    return segments


def _extract_document(document: Any, file: Readable) -> list[dict[str, str]]:
    """Pair a WMT document's source with its first reference in each language, by segment id."""
    units: dict[str, dict[str, str]] = {}
    languages = set()
    for side in document.iterchildren("src", "ref"):
        if (tag := _parse_language(side, file)) in languages:
            continue
        languages.add(tag)
        for number, segment in enumerate(side.iter("seg"), 1):
            unit = units.setdefault(segment.get("id", str(number)), {})
            if tag in unit:
                raise InputError(
                    f"{file}, line {segment.sourceline}: this segment's id is repeated."
                )
            unit[tag] = _get_text(segment)
    return list(units.values())


def _parse_language(element: Any, file: Readable) -> str:
    language = element.get(_XML_LANG, element.get("lang", ""))
    try:
        return parse_language_tag(language)
    except ValueError as error:
        raise InputError(
            f"{file}, line {element.sourceline}: the language is {language!r}; {error}."
        ) from None


def _get_text(segment: Any) -> str:
    return " ".join("".join(segment.itertext()).split())


def list_xml_languages(file: Readable) -> list[str]:
    """Return the tags of the first 1,000 units, in order of occurrence."""
    return list({tag: None for unit in islice(_iterate_units(file), 1000) for tag in unit})


def read_xml(file: Readable, languages: Mapping[str, str]) -> list[list[str]]:
    """Return each language's lines, one for each unit. A missing segment is an empty line.

    `languages` maps `source`, `target` or both to a tag.
    """
    check_size(file, has_lines=False, limit=XML_LIMIT)
    sides: list[list[str]] = [[] for _ in languages]
    for number, unit in enumerate(_iterate_units(file), 1):
        for lines, (side, language) in zip(sides, languages.items(), strict=True):
            tags = match_language(language, unit)
            if len(tags) > 1:
                raise InputError(
                    f"{file}, unit {number}: '{language}' matches {' and '.join(tags)}. "
                    f"Set `{side}_lang` to one of them."
                )
            lines.append(unit[tags[0]] if tags else "")
    for lines, language in zip(sides, languages.values(), strict=True):
        if not any(lines):
            available = ", ".join(list_xml_languages(file)) or "no language"
            raise InputError(f"{file} has no text in '{language}'. It has {available}.")
    return sides
