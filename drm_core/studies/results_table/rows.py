"""Read a results table, and decide which system, run, step and segment each row belongs to."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from drm_core.io.table_formats import MissingColumnError, normalise_heading
from drm_core.io.tables import Columns, read_columns
from drm_core.studies.results_table.exports import read_history
from drm_core.studies.results_table.options import TableOptions
from drm_core.studies.results_table.summary_rows import find_summary_rows, map_statistics
from drm_core.utils.errors import InputError

MIN_SYSTEMS = 3
_STRUCTURE_HEADINGS = {
    "step": "step steps _step global_step train/global_step trainer/global_step epoch train/epoch "
    "checkpoint ckpt iteration updates",
    "segment": "segment segment_id seg_id sentence sentence_id sent_id",
    "document": "document document_id doc doc_id docid doc_name docname",
}
_MAX_LISTED = 12


class Rows(NamedTuple):
    """The rows that have a score, indexed by line number."""

    source: str
    keys: pd.DataFrame  # system and group; seed, step, segment and document if the table has them
    values: pd.DataFrame  # the numeric columns; NaN for an empty cell
    paths: pd.Series | None  # of the translations
    notes: list[str]


def format_list(items: list[object]) -> str:
    listed = ", ".join(map(str, items[:_MAX_LISTED]))
    return listed + f" and {len(items) - _MAX_LISTED:,} more" * (len(items) > _MAX_LISTED)


def _format_lines(lines: pd.Index) -> str:
    return f"line{'s' * (len(lines) > 1)} {format_list(lines.tolist())}"


def _load_columns(
    table: Path | pd.DataFrame, options: TableOptions, notes: list[str]
) -> tuple[Columns, TableOptions]:
    """A tracker's history names its own run and step columns, in the options that are returned."""
    metrics = options.intrinsic + options.extrinsic
    structure = ["system", "seed", *" ".join(_STRUCTURE_HEADINGS.values()).split()]
    try:
        optional = structure if options.system else None
        return read_columns(
            table, metrics + options.key_columns, options.encoding, optional
        ), options
    except MissingColumnError as error:
        if not (history := read_history(table, error.header, metrics, options.encoding)):
            raise
    run, step = history.table.columns[:2]
    notes.append(f"Read as a metric history from {history.tracker}.")
    system = options.system or (None if options.seed else run)
    options = options.model_copy(update={"system": system, "step": options.step or step})
    return read_columns(history.table, metrics + options.key_columns), options


def _find_system_column(columns: Columns, options: TableOptions) -> str | None:
    """Without --system, accept only a column called `system`, or an unambiguous first column."""
    used = {*map(normalise_heading, options.intrinsic + options.extrinsic + options.key_columns)}
    if options.system or ("system" in columns and "system" not in used):
        return options.system or "system"
    cells = columns.cells.loc[:, ~columns.cells.columns.duplicated(keep=False)]
    cells = cells.drop(columns=["", "unnamed: 0"], errors="ignore")  # pandas' index
    unused = [name for name in cells if name not in used]
    counts = {name: columns.get_text(name).nunique() for name in unused}
    first = unused[0] if unused and unused[0] == cells.columns[0] else None
    is_unique = first is not None and counts[first] == len(cells)
    if is_unique and first == "model":
        return first
    # These columns could name systems that each have several rows.
    minimum = 2 if options.step else MIN_SYSTEMS
    candidates = [
        name
        for name in unused
        if minimum <= counts[name] < len(cells)
        and name != "seed"
        and not columns.get_text(name).str.fullmatch(r"[-+−\d.,eE% ]*").all()
    ]
    if first and not is_unique and not (options.step and (first == "seed" or counts[first] == 1)):
        candidates.insert(0, first)
    has_seeds = options.seed or counts.get("seed", 0) > 1
    if candidates or options.segment or (has_seeds and not options.step):
        headings = [columns.headings[name] for name in dict.fromkeys(candidates or unused)]
        hint = f" It could be one of {headings[:_MAX_LISTED]}." * bool(headings)
        raise InputError(
            f"{columns.source} has no column 'system'. Name the systems' column with --system; "
            f"rows that share a name are that system's runs.{hint}"
        )
    return first if is_unique and not options.step else None


def _check_undeclared_structure(
    columns: Columns, options: TableOptions, keys: pd.DataFrame
) -> None:
    """Checkpoints and segments must not pass for independent runs or systems.

    If a seed, step or segment is named, `merge_repeated_rows` detects that instead.
    """
    if {"seed", "step", "segment", "document"} & {*keys}:
        return
    has_names = options.system or "system" in columns or "model" in columns
    units = [keys["group"], keys["system"]] if has_names else keys["group"]
    declared = {*map(normalise_heading, options.key_columns)}
    for option, headings in _STRUCTURE_HEADINGS.items():
        for name in (name for name in headings.split() if name in columns and name not in declared):
            if (columns.get_text(name).groupby(units).nunique() > 1).any():
                raise InputError(
                    f"{columns.source}: the rows differ in {name!r}. If they are "
                    f"{'checkpoints' if option == 'step' else 'test segments'}, name that column "
                    f"with --{option}. If they are independent, name the columns that identify "
                    "them with --system and --seed."
                )


def _read_names(columns: Columns, heading: str, keep: list[str]) -> pd.Series:
    """Return names in Unicode's composed form. Two that differ only in case are ambiguous."""
    codes, names = pd.factorize(columns.get_text(heading))
    names, spellings = names.str.normalize("NFC"), dict[str, str]()
    for name in names:
        if (other := spellings.setdefault(name.casefold(), name)) != name and not {name, other} & {
            *keep
        }:
            raise InputError(
                f"{columns.source}: {heading} has both {other!r} and {name!r}. Spell them alike, "
                "or name one with --keep if they are different."
            )
    return pd.Series(names.take(codes), columns.cells.index)


def _read_keys(columns: Columns, options: TableOptions, notes: list[str]) -> pd.DataFrame:
    index, system = columns.cells.index, _find_system_column(columns, options)
    keys = pd.DataFrame({"system": "system", "group": "all"}, index, dtype="str")
    if system:
        keys["system"] = _read_names(columns, system, options.keep)
        heading = columns.headings[normalise_heading(system)]
        notes.append(f"The column {heading!r} names the systems.")
    elif options.step:
        notes.append("No column names the systems, so all runs are of one system.")
    else:
        keys["system"] = "line " + index.astype("str")
        notes.append("No column names the systems, so each row is one.")
    is_seed_free = "seed" not in map(normalise_heading, options.key_columns + options.intrinsic)
    seed = options.seed or ("seed" if is_seed_free and "seed" in columns else None)
    roles = {"group": options.group, "seed": seed, "step": options.step, "segment": options.segment}
    roles["document"] = options.document
    if options.segment and not options.document:
        declared = {*map(normalise_heading, options.key_columns)}
        names = (n for n in _STRUCTURE_HEADINGS["document"].split() if n not in declared)
        roles["document"] = next(
            (n for n in names if n in columns and columns.get_text(n).nunique() > 1), None
        )
    for role, name in roles.items():
        if name:
            keys[role] = (
                _read_names(columns, name, options.keep)
                if role == "group"
                else columns.get_text(name)
            )
            notes.append(f"The column {name!r} names the {role}s.")
    return keys


def _parse_steps(steps: pd.Series, source: str, name: str) -> pd.Series:
    """A step is a number, or a name that holds exactly one, such as "checkpoint-500"."""
    numbers = {}
    for text in steps.unique():
        matches = re.findall(r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", text)
        if len(matches) != 1:
            line = (steps == text).idxmax()
            raise InputError(f"{source}, line {line}: {name} is {text!r}, which is not one number.")
        numbers[text] = float(matches[0])
    return steps.map(numbers).astype(float)


def read_rows(table: Path | pd.DataFrame, options: TableOptions) -> Rows:
    notes: list[str] = []
    columns, options = _load_columns(table, options, notes)
    keys, source = _read_keys(columns, options, notes), columns.source
    names = {*keys["system"].unique(), *keys["group"].unique()}
    for name in sorted({*options.exclude, *options.keep} - names):
        raise InputError(f"{source} has no system {name!r} to exclude or keep.")

    def drop_rows(lines: pd.Index, reason: str) -> None:
        nonlocal keys
        if len(lines):
            notes.append(f"Left out {reason}: {_format_lines(lines)}.")
            keys, columns.cells = keys.drop(lines), columns.cells.drop(lines)

    drop_rows(keys.index[keys["system"].isin(options.exclude)], "as excluded")
    if "seed" in keys and options.seed != (options.system or ""):
        drop_rows(map_statistics(keys["seed"]).index, "as summaries of seeds")
    values = pd.DataFrame({name: columns.parse_numbers(name) for name in options.numeric_columns})
    is_present = values.notna()
    if options.reference:
        is_present[options.extrinsic[0]] = columns.get_text(options.extrinsic[0]) != ""
    drop_rows(keys.index[~is_present.any(axis=1)], "for having no score")
    summaries, kept_names = find_summary_rows(columns, values.loc[keys.index], keys, options.keep)
    drop_rows(
        pd.Index(summaries), f"as summaries ({format_list([*keys['system'][summaries].unique()])})"
    )
    if kept_names:
        notes.append(
            f"Kept as systems, since they summarise no rows: {format_list([*kept_names])}."
        )
    if (is_blank := (keys.drop(columns="seed", errors="ignore") == "")).any(axis=None):
        line = is_blank.any(axis=1).idxmax()
        raise InputError(f"{source}, line {line}: the {is_blank.loc[line].idxmax()} is empty.")
    for name, column in is_present.loc[keys.index].items():
        if not column.all():
            notes.append(
                f"Left out for {name} only, which is empty: {_format_lines(column.index[~column])}."
            )
    _check_undeclared_structure(columns, options, keys)
    if options.step:
        keys["step"] = _parse_steps(keys["step"], source, options.step)
    if keys[["system", "group"]].drop_duplicates()["system"].duplicated().any():
        keys["system"] += " (" + keys["group"] + ")"
    paths = columns.get_text(options.extrinsic[0]) if options.reference else None
    return Rows(source, keys, values.loc[keys.index], paths, notes)


def merge_repeated_rows(rows: Rows) -> Rows:
    """Merge rows that have the same keys. Loggers write each metric of a step on its own row."""
    if len(rows.keys.columns) == 2 or not (is_repeat := rows.keys.duplicated()).any():
        return rows
    values = (
        rows.values
        if rows.paths is None
        else rows.values.assign(
            **{"\0path": rows.paths.map({path: n for n, path in enumerate(rows.paths) if path})}
        )
    )
    merged = values.groupby([rows.keys[name] for name in rows.keys]).transform("first")
    if (is_conflict := (values.notna() & (values != merged)).any(axis=1)).any():
        line, roles = is_conflict.idxmax(), [name for name in rows.keys if name != "group"]
        flags = [f"--{role}" for role in ("seed", "step", "segment") if role not in roles]
        remedy = f"Name the column that tells them apart with {' or '.join(flags)}, or remove"
        raise InputError(
            f"{rows.source}, line {line}: an earlier row has the same {' and '.join(roles)}, but "
            f"other scores. {remedy if flags else 'Remove'} one of them."
        )
    paths = rows.paths
    if paths is not None:
        paths = paths.groupby([rows.keys[name] for name in rows.keys]).transform("max")[~is_repeat]
    notes = [*rows.notes, f"Merged {is_repeat.sum():,} rows into earlier rows with the same keys."]
    return Rows(
        rows.source, rows.keys[~is_repeat], merged[rows.values.columns][~is_repeat], paths, notes
    )
