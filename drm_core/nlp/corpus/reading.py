"""Read a parallel text: a file for each language, or one table, XML file or OPUS zip."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from drm_core.io.languages import (
    get_base_language,
    infer_file_language,
    match_language,
    remove_region,
)
from drm_core.io.limits import TEXT_LIMIT
from drm_core.io.table_formats import RECORD_FORMATS
from drm_core.io.text import Readable, check_size, get_format, list_members, read_lines
from drm_core.nlp.corpus.columns import Columns, list_table_languages, read_table, read_text_column
from drm_core.nlp.corpus.sgml import check_segment_ids, is_sgml, read_sgml
from drm_core.nlp.corpus.xml_formats import is_tmx, list_xml_documents, list_xml_languages, read_xml
from drm_core.utils.errors import InputError

OptionalLanguages = tuple[str | None, str | None]
_FORMAT_SUFFIX = re.compile(rf"\.(?:sgml?|xml|{'|'.join(RECORD_FORMATS)})\b", re.IGNORECASE)


class ParallelLines(NamedTuple):
    source: list[str]
    target: list[str]


def _is_multilingual_xml(file: Readable) -> bool:
    return is_tmx(file) or (get_format(file) == "xml" and not is_sgml(file))


def _infer_side_language(file: Readable) -> str | None:
    return infer_file_language(Path(_FORMAT_SUFFIX.sub("", file.name)))


def _index_members(members: list[Readable], archive: Path) -> dict[str, Readable]:
    """Map tags to members such as TEP.en-fa.fa. OPUS adds a README, a licence and sentence ids."""
    tagged = [(tag, file) for file in members if (tag := infer_file_language(Path(file.name)))]
    if len(dict(tagged)) < len(tagged):
        raise InputError(
            f"{archive} contains several corpora. Extract it, and set `source` and `target`."
        )
    return dict(tagged)


def _list_languages(path: Path, encoding: str, columns: Columns | None) -> list[str]:
    members = list_members(path)
    if len(members) != 1:
        return list(_index_members(members, path))
    if _is_multilingual_xml(members[0]):
        return list_xml_languages(members[0])
    return list_table_languages(members[0], encoding, columns)


def infer_languages(
    paths: Sequence[Path], declared: OptionalLanguages, encoding: str, columns: Columns | None
) -> OptionalLanguages:
    """Complete the `declared` source and target tags from a corpus's one or two files.

    In a single file English is the source, unless `declared` or `columns` says otherwise.
    """
    if all(declared) or not paths:
        return declared
    inferred: Sequence[str | None]
    if len(paths) == 2:
        inferred = [tag and remove_region(tag) for tag in map(_infer_side_language, paths)]
    else:
        full_tags = _list_languages(paths[0], encoding, columns)
        tags = list(dict.fromkeys(map(remove_region, full_tags)))
        tags = full_tags if len(tags) == 1 else tags  # the regions distinguish pt-PT from pt-BR
        if len(tags) != 2:
            inferred = ["en" if "en" in tags else None, None]
        else:
            if not columns:
                tags.sort(key=lambda tag: get_base_language(tag) != "en")
            is_reversed = any(
                language and match_language(language, tags) == [other]
                for language, other in zip(declared, tags[::-1], strict=True)
            )
            inferred = tags[::-1] if is_reversed else tags
    return declared[0] or inferred[0], declared[1] or inferred[1]


def read_corpus(
    paths: Sequence[Path],
    languages: tuple[str, str],
    encoding: str,
    columns: Columns | None = None,
    is_only_corpus: bool = True,
) -> ParallelLines:
    """Read one or two files. `languages` has full tags, and `columns` applies to a table.

    Unless `is_only_corpus`, a two-column table ignores `columns` that describe a wider table.
    """
    if len(paths) == 2:
        return read_parallel(paths[0], paths[1], languages, encoding)
    members = list_members(paths[0])
    if len(members) != 1:
        files = _index_members(members, paths[0])
        source, target = (
            _select_member(files, language, side, paths[0])
            for language, side in zip(languages, ("source", "target"), strict=True)
        )
        return read_parallel(source, target, languages, encoding)
    if _is_multilingual_xml(members[0]):
        return ParallelLines(
            *read_xml(members[0], {"source": languages[0], "target": languages[1]})
        )
    return ParallelLines(*read_table(members[0], languages, encoding, columns, is_only_corpus))


def _select_member(files: dict[str, Readable], language: str, side: str, archive: Path) -> Readable:
    tags = match_language(language, files)
    if not tags:
        raise InputError(
            f"{archive} contains no file whose name ends in .{language}. "
            "If one of its files has both languages, extract that one."
        )
    if len(tags) > 1:
        raise InputError(
            f"{archive}: '{language}' matches {' and '.join(tags)}. "
            f"Set `{side}_lang` to one of them."
        )
    return files[tags[0]]


def read_side(file: Readable, language: str, encoding: str, side: str = "target") -> list[str]:
    """Return the segments in `language` of plain text, SGML, XML, JSON or Parquet."""
    if get_format(file) in RECORD_FORMATS:
        return read_text_column(file, language, encoding)
    if _is_multilingual_xml(file):
        return read_xml(file, {side: language})[0]
    return read_sgml(file, encoding)[1] if is_sgml(file) else read_lines(file, encoding)


def read_documents(file: Readable, encoding: str) -> list[str] | list[int]:
    """Return each segment's document in WMT's XML or SGML, and nothing for another format."""
    if _is_multilingual_xml(file):
        return [] if is_tmx(file) else list_xml_documents(file)
    identifiers = read_sgml(file, encoding)[0] if is_sgml(file) else []
    return [identifier.rpartition("/")[0] for identifier in identifiers]


def read_parallel(
    source: Readable, target: Readable, languages: tuple[str, str], encoding: str
) -> ParallelLines:
    # Refuse a large target before the source is loaded.
    check_size(target, has_lines=False, limit=TEXT_LIMIT)
    sides = [
        read_side(source, languages[0], encoding, "source"),
        read_side(target, languages[1], encoding),
    ]
    if is_sgml(source) and is_sgml(target):
        check_segment_ids(source, target, encoding)
    pair_count = min(map(len, sides))
    if any(line.strip() for lines in sides for line in lines[pair_count:]):
        raise InputError(
            f"{source} has {len(sides[0]):,} lines, but {target} has {len(sides[1]):,}. "
            "Each line of one must translate the same line of the other."
        )
    if not pair_count:
        raise InputError(f"{source} and {target} contain no text.")
    return ParallelLines(sides[0][:pair_count], sides[1][:pair_count])
