"""Refuse a table whose rows would pass for independent and comparable, but may not be."""

import re

import numpy as np
import pandas as pd

from drm_core.experiment.table.options import TableOptions
from drm_core.experiment.table.steps import STEP_HEADINGS, remove_checkpoint
from drm_core.io.languages import find_languages_in_name
from drm_core.io.table_formats import normalise_heading
from drm_core.io.tables import Columns
from drm_core.utils.errors import InputError

SEGMENT_HEADINGS = ["segment", "segment_id", "seg_id", "sentence", "sentence_id", "sent_id"]
DOCUMENT_HEADINGS = ["document", "document_id", "doc", "doc_id", "docid", "doc_name", "docname"]
GROUP_HEADINGS = [
    *("lp", "langpair", "lang_pair", "language_pair", "pair", "direction"),
    *("lang", "language", "src_lang", "tgt_lang", "trg_lang"),
    *("source_lang", "target_lang", "source_language", "target_language"),
    *("testset", "test_set", "eval_set", "dataset"),
    *("domain", "task", "benchmark", "split"),
]
INDEX_HEADINGS = ["", "unnamed: 0"]  # pandas' index
NUMERIC_TEXT = r"[-+−\d.,eE% ]*"
_MAX_DUPLICATE_SHARE = 0.25  # rounded scores of separate runs do coincide
_MIN_ITEM_ROWS = 30  # a system with this many rows has scores of items, which are often discrete


def list_unused(columns: Columns, options: TableOptions) -> list[str]:
    """Return the unique headings that no option names, normalised."""
    used = map(normalise_heading, options.intrinsic + options.extrinsic + options.key_columns)
    headings = columns.cells.columns
    return list(
        headings[~headings.duplicated(keep=False) & ~headings.isin([*used, *INDEX_HEADINGS])]
    )


def _check_replicate_columns(columns: Columns, options: TableOptions, keys: pd.DataFrame) -> None:
    """If a seed, step or segment is named, `merge_repeated_rows` finds the others instead."""
    has_names = options.system or "system" in columns or "model" in columns
    units = [keys["group"], keys["system"]] if has_names else keys["group"]
    for option, headings in (
        ("step", STEP_HEADINGS),
        ("segment", SEGMENT_HEADINGS),
        ("document", DOCUMENT_HEADINGS),
    ):
        for name in (name for name in headings if name in list_unused(columns, options)):
            if (columns.get_text(name).groupby(units).nunique() > 1).any():
                raise InputError(
                    f"{columns.source}: the rows differ in {name!r}. If they are "
                    f"{'checkpoints' if option == 'step' else f'test {option}s'}, name that column "
                    f"with --{option}. If they are independent, name it with --ignore."
                )


def _check_checkpoint_names(columns: Columns, options: TableOptions, keys: pd.DataFrame) -> None:
    systems = keys[["group", "system"]].drop_duplicates()
    runs = systems.assign(run=systems["system"].map(remove_checkpoint)).dropna()
    names = runs["system"][runs.duplicated(["group", "run"], keep=False)].tolist()
    if names and not {*names} & {*options.keep}:
        raise InputError(
            f"{columns.source}: systems such as {names[0]!r} and {names[1]!r} seem to be "
            "checkpoints of a run, which are not independent. Name their column with --step. If "
            "they were trained separately, name one of them with --keep."
        )


def _check_groups(
    columns: Columns, options: TableOptions, keys: pd.DataFrame, notes: list[str]
) -> None:
    """Refuse a column of language pairs or test sets. Report other possible groups."""
    system_count = keys["system"].nunique()
    for name in list_unused(columns, options):
        cells, heading = columns.get_text(name), columns.headings[name]
        cells = cells[cells != ""]
        values = cells.unique()
        if len(values) > len(keys) - 1 or not (cells.groupby(keys["group"]).nunique() > 1).any():
            continue
        # A column with one system for each value describes the systems, and cannot group them.
        if system_count > 1 and keys["system"].groupby(cells).nunique().max() == 1:
            continue
        is_group = re.sub("[- ]", "_", name) in GROUP_HEADINGS or all(
            len(value) < 20 and find_languages_in_name(value) for value in values
        )
        # With --segment, a column such as `domain` may divide one test set.
        if "segment" in keys and _divides_segments(cells, keys):
            continue
        if is_group:
            remedy = (
                f"combine it with {options.group!r} in one column, and " if options.group else ""
            )
            raise InputError(
                f"{columns.source}: the rows differ in {heading!r} ({', '.join(values[:3])}). "
                "Scores on different language pairs or test sets are not comparable, so "
                f"{remedy}name that column with --group. If it only describes how the systems "
                "were trained, name it with --ignore."
            )
        if 2 * len(values) <= system_count and not cells.str.fullmatch(NUMERIC_TEXT).all():
            notes.append(
                f"Systems are compared across the values of {heading!r}. To compare them only "
                "within each value, name it with --group."
            )


def _divides_segments(cells: pd.Series, keys: pd.DataFrame) -> bool:
    """Whether `cells` varies within every system, but not within a segment."""
    segments = [keys[name] for name in ("group", "document", "segment") if name in keys]
    return bool(
        cells.groupby(keys["system"]).nunique().min() > 1
        and cells.groupby(segments).nunique().max() == 1
    )


def _check_duplicates(columns: Columns, keys: pd.DataFrame, notes: list[str]) -> None:
    """Without a seed, step or segment, a copy of a row would count as a further measurement."""
    cells = columns.cells.drop(columns=INDEX_HEADINGS, errors="ignore").astype("str").fillna("")
    codes = pd.util.hash_pandas_object(cells, index=False)
    if not (is_copy := codes.duplicated()).any():
        return
    has_items = keys["system"].value_counts().max() >= _MIN_ITEM_ROWS
    is_table_repeated = np.gcd.reduce(codes.value_counts()) > 1
    line = is_copy.idxmax()
    example = f"line {line} repeats line {(codes == codes[line]).idxmax()}"
    if is_table_repeated or (is_copy.mean() > _MAX_DUPLICATE_SHARE and not has_items):
        raise InputError(
            f"{columns.source}: {is_copy.sum():,} of {len(codes):,} rows are duplicates; "
            f"{example}. Remove them. If they are separate measurements, add a column that "
            "numbers them, and name it with --seed or --segment."
        )
    notes.append(f"Kept duplicate rows as separate measurements: {is_copy.sum():,} ({example}).")


def check_structure(
    columns: Columns, options: TableOptions, keys: pd.DataFrame, notes: list[str]
) -> None:
    """Raise InputError for undeclared groups, checkpoints or segments, and for duplicate rows."""
    if options.system and normalise_heading(options.system) in STEP_HEADINGS:
        is_step = columns.get_text(options.system).str.fullmatch(NUMERIC_TEXT).all()
        if (
            is_step
            and options.intrinsic
            and not options.seed
            and not {*options.keep} & {*keys["system"]}
        ):
            raise InputError(
                f"{columns.source}: {options.system!r} seems to number the checkpoints of a run, "
                "which are not independent systems. Omit --system, and name the steps with --step. "
                "If each was trained separately, name one of them with --keep."
            )
    _check_groups(columns, options, keys, notes)
    if options.intrinsic and "step" not in keys:
        _check_checkpoint_names(columns, options, keys)
    if {*keys} == {"system", "group"}:
        _check_replicate_columns(columns, options, keys)
        _check_duplicates(columns, keys, notes)
