"""Read and label a table of segments: the user's own, MLQE-PE's or WMT's direct assessments."""

import re
import tarfile
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from drm_core.io.limits import MAX_SEGMENTS, MAX_TREE_WORDS, TEXT_LIMIT
from drm_core.io.table_formats import MissingColumnError
from drm_core.io.tables import Columns, read_columns
from drm_core.io.text import read_lines
from drm_core.nlp.estimation.partition import SPLIT_NAMES
from drm_core.nlp.metrics.registry import METRICS
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

MIN_SEGMENTS = 45
_TEXT_HEADINGS = ("source", "mt"), ("original", "translation"), ("src", "mt")  # drm, MLQE-PE, WMT
_REFERENCE_HEADINGS = "reference", "ref"
_HUMAN_SCORE_HEADINGS = "score", "z_mean"
_DOCUMENT_HEADINGS = "doc", "document", "doc_id", "docid", "document_id"
_SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "avg"}
_TABLE_NAME = re.compile(r".*\.(tsv|csv|txt|xlsx|tar)(\.(gz|bz2|xz))?", re.IGNORECASE)
_MLQE_PE_PAIR = re.compile(r"\.([a-z]{2})([a-z]{2})\.df\.")  # as in train.roen.df.short.tsv


class Segments(NamedTuple):
    table: pd.DataFrame  # file, line, source, mt, document, split, and reference or score
    label: str  # a metric's name, or the heading of the scores
    scores: pd.DataFrame  # the columns that `score_columns` names


class ReadOptions(NamedTuple):
    languages: tuple[str, str]
    label: str | None = None
    score_columns: Sequence[str] = ()
    encoding: str = "utf-8"


def list_segment_files(path: Path, languages: tuple[str, str]) -> list[Path]:
    """Return the table, or a directory's train, dev and test tables, then their document ids."""
    tables = list(_find_tables(path, languages).values())
    return tables + [ids for table in tables if (ids := _find_document_ids(table))]


def _find_tables(path: Path, languages: tuple[str, str]) -> dict[str, Path]:
    if not path.is_dir():
        return {"": path}
    files = [file for file in sorted(path.rglob("[!.]*")) if _TABLE_NAME.fullmatch(file.name)]
    pair_pattern = re.compile(r"(?<![a-z]){}-?{}(?![a-z])".format(*languages))
    tables = {}
    for split in SPLIT_NAMES:
        matches = [f for f in files if re.search(rf"(?<![a-z]){split}(?![a-z])", f.name.lower())]
        matches = [file for file in matches if pair_pattern.search(file.name)] or matches
        matches = [file for file in matches if ".tar" not in file.suffixes] or matches
        if len(matches) != 1:
            raise InputError(
                f"The `segments` directory {path} needs one table with '{split}' in its name, "
                f"such as {split}.tsv, but has {[file.name for file in matches[:5]] or 'none'}."
            )
        tables[split] = matches[0]
    return tables


def _find_document_ids(table: Path) -> Path | None:
    """MLQE-PE has train.doc_ids beside train.roen.df.short.tsv."""
    stem = table.name.partition(".")[0]
    paths = (table.with_name(f"{stem}.doc_ids{suffix}") for suffix in ("", ".gz"))
    return next(filter(Path.is_file, paths), None)


def read_segments(path: Path, options: ReadOptions) -> Segments:
    """Read one table, or a directory with a train, a dev and a test table."""
    parts = [
        (_read_archive if ".tar" in file.suffixes else _read_table)(file, split, options)
        for split, file in _find_tables(path, options.languages).items()
    ]
    tables, labels, scores = zip(*parts, strict=True)
    if len({(part.label, "score" in part.table) for part in parts}) > 1:
        raise InputError(f"The tables in {path} have different labels: {labels}. Set `label`.")
    if not MIN_SEGMENTS <= (count := sum(map(len, tables))) <= MAX_SEGMENTS:
        raise InputError(
            f"{path} has {count:,} segments. A study takes from {MIN_SEGMENTS} to {MAX_SEGMENTS:,}."
        )
    table, score_table = (pd.concat(frames, ignore_index=True) for frames in (tables, scores))
    return Segments(table, labels[0], score_table)


def _read_archive(path: Path, split: str, options: ReadOptions) -> Segments:
    """Read one of MLQE-PE's archives, which has a table and its document ids."""
    with TemporaryDirectory() as name:
        directory = Path(name)
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    is_data = re.search(r"(^|/)[^./][^/]*\.(tsv|doc_ids)$", member.name)
                    if is_data and member.isfile() and member.size <= TEXT_LIMIT.byte_count:
                        archive.extract(member.replace(name=Path(member.name).name), directory)
        except (tarfile.TarError, EOFError, OSError) as error:
            raise InputError(f"Cannot read {path}: {error}.") from None
        if len(tables := list(directory.glob("*.tsv"))) != 1:
            raise InputError(f"{path} has {len(tables)} .tsv files. Unpack it, and name one.")
        try:
            return _read_table(tables[0], split, options)
        except InputError as error:
            raise InputError(str(error).replace(name, str(path))) from None


def _read_columns(path: Path, encoding: str) -> tuple[Columns, tuple[str, str]]:
    errors = []
    for headings in _TEXT_HEADINGS:
        try:
            return read_columns(path, list(headings), encoding), headings
        except MissingColumnError as error:
            errors.append(error)
    alternatives = ", or ".join(f"`{source}` and `{mt}`" for source, mt in _TEXT_HEADINGS)
    raise InputError(f"{errors[0]} Segments need the headings {alternatives}.")


def _find_heading(columns: Columns, candidates: Iterable[str]) -> str | None:
    return next((name for name in candidates if name in columns), None)


def _select_language_pair(path: Path, columns: Columns, languages: tuple[str, str]) -> None:
    """Keep the study's rows of a WMT table, and refuse an MLQE-PE file of other languages."""
    pair, held_pairs = "-".join(languages), []
    if "lp" in columns:
        pairs = columns.get_text("lp").str.lower()
        columns.cells, held_pairs = columns.cells[pairs == pair], sorted(set(pairs))
    elif match := _MLQE_PE_PAIR.search(path.name):
        held_pairs = ["-".join(match.groups())]
    if held_pairs and pair not in held_pairs:
        raise InputError(
            f"{path} has segments for {', '.join(held_pairs[:20])}, but the study is {pair}. "
            "Set `source_lang` and `target_lang`."
        )


def _read_table(path: Path, split: str, options: ReadOptions) -> Segments:
    columns, (source_heading, mt_heading) = _read_columns(path, options.encoding)
    documents = _read_documents(path, columns)
    _select_language_pair(path, columns, options.languages)
    reference_heading = _find_heading(columns, _REFERENCE_HEADINGS)
    human_heading = (
        None if "reference" in columns else _find_heading(columns, _HUMAN_SCORE_HEADINGS)
    )
    label = options.label or human_heading or "bleu"
    is_metric = label.lower() in METRICS and reference_heading is not None
    for name in [label] * (not is_metric) + list(options.score_columns):
        if name not in columns:
            required = "`reference` or `score`" if name.lower() in METRICS else f"`{name}`"
            raise InputError(f"{path} has no column {required} among {list(columns.cells)[:20]}.")
    if label.casefold() in map(str.casefold, options.score_columns) and not is_metric:
        raise InputError(f"`score_columns` includes `{label}`, which is the label to predict.")

    table = pd.DataFrame({"file": path.name, "line": columns.cells.index}, columns.cells.index)
    table["source"], table["mt"] = map(columns.get_text, (source_heading, mt_heading))
    table["document"] = documents
    table["split"] = split or (columns.get_text("split").str.lower() if "split" in columns else "")
    if is_metric and reference_heading:
        table["reference"] = columns.get_text(reference_heading)
    else:
        table["score"] = columns.parse_numbers(label)
    scores = pd.DataFrame(
        {name: columns.parse_numbers(name) for name in options.score_columns}, table.index
    )
    is_summary = table["source"].str.casefold().isin(_SUMMARY_ROWS) & (table["mt"] == "")
    if is_summary.any():
        raise InputError(f"{path}, line {is_summary.idxmax()}: this row is a summary. Remove it.")
    for name, cells in chain(
        table.filter(["source", "reference", "score"]).items(), scores.items()
    ):
        if (is_empty := cells.isna() | (cells == "")).any():
            raise InputError(f"{path}, line {is_empty.idxmax()}: the {name} is empty.")
    return Segments(table, label.lower() if is_metric else label, scores)


def _read_documents(path: Path, columns: Columns) -> pd.Series:
    if heading := _find_heading(columns, _DOCUMENT_HEADINGS):
        return columns.get_text(heading)
    if not (ids_path := _find_document_ids(path)):
        return pd.Series("", columns.cells.index)
    names = [line.strip() for line in read_lines(ids_path)[1:]]
    if len(names) != len(columns.cells):
        raise InputError(
            f"{ids_path} has {len(names):,} lines after its header, but {path.name} has "
            f"{len(columns.cells):,} segments."
        )
    return pd.Series(names, columns.cells.index)


def join_shards(shards: list[list[str]], locations: list[str]) -> list[str]:
    """Return the tokenised segments of one side. `locations` has each one's file and line."""
    sentences = list(chain(*shards))
    for location, sentence in zip(locations, sentences, strict=True):
        if sentence.count(" ") >= MAX_TREE_WORDS:
            raise InputError(f"{location}: a segment may have at most {MAX_TREE_WORDS:,} tokens.")
    return sentences


def compute_labels(
    translations: list[str], references: list[str], metric: str, tokenizer: str
) -> Array:
    """Return sentence scores divided by 100. BLEU and TER see the cased tokens of `tokenizer`."""
    translations, references = (
        [unicodedata.normalize("NFC", text) for text in side] for side in (translations, references)
    )
    return METRICS[metric].score_sentences(translations, [references], "uniform", tokenizer) / 100
