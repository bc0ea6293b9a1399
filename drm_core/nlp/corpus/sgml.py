"""Test sets in NIST's mteval format, with a file for each language, as WMT and IWSLT published.

An XML parser would reject WMT's files, whose segments contain a bare `&` or `<`.
"""

import re
from codecs import BOM_UTF8
from itertools import zip_longest
from xml.sax.saxutils import unescape

from drm_core.io.text import Readable, get_format, open_bytes, read_text
from drm_core.utils.errors import InputError

_ROOT = re.compile(rb"\s*(?:<[?!][^>]*>\s*)*<(?:mteval|srcset|refset|tstset)\b", re.IGNORECASE)
_TAG = re.compile(r"<(doc|seg|/seg)(\s[^<>]*)?>", re.IGNORECASE)
_ID = re.compile(r"""\b(?:doc)?id\s*=\s*("[^"]*"|'[^']*'|[^\s/]+)""", re.IGNORECASE)
_ENTITIES = {"&quot;": '"', "&apos;": "'"}  # beside &amp;, &lt; and &gt;


def is_sgml(file: Readable) -> bool:
    with open_bytes(file) as stream:
        start = stream.read(4096).removeprefix(BOM_UTF8)
    return get_format(file) in ("sgm", "sgml") or bool(_ROOT.match(start))


def read_sgml(file: Readable, encoding: str) -> tuple[list[str], list[str]]:
    """Return each segment's identifier, as `document/segment`, and its text."""
    text, document = read_text(file, encoding), ""
    identifiers, segments = [], []
    tags = _TAG.finditer(text)
    for tag in tags:
        name, attributes = tag[1].lower(), tag[2] or ""
        identifier = match[1].strip("\"'") if (match := _ID.search(attributes)) else ""
        if name == "doc":
            document = identifier
            continue
        end = tag if attributes.endswith("/") else next(tags, None)
        if name != "seg" or not end or (end is not tag and end[1].lower() != "/seg"):
            line = text.count("\n", 0, tag.start()) + 1
            raise InputError(f"{file}, line {line}: <seg> and </seg> do not match.")
        identifiers.append(f"{document}/{identifier}")
        segments.append(" ".join(unescape(text[tag.end() : end.start()], _ENTITIES).split()))
    return identifiers, segments


def check_segment_ids(source: Readable, target: Readable, encoding: str) -> None:
    identifiers = (read_sgml(file, encoding)[0] for file in (source, target))
    for number, (first, second) in enumerate(zip_longest(*identifiers, fillvalue="absent"), 1):
        if first != second:
            raise InputError(
                f"Segment {number} is {first} in {source}, but {second} in {target}. Both files "
                "must list the same documents and segments, once and in the same order."
            )
