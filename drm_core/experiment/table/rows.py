"""Read a results table, and decide which system, run, step and segment each row belongs to."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from drm_core.experiment.result import MIN_SYSTEMS
from drm_core.experiment.table.exports import load_columns
from drm_core.experiment.table.options import TableOptions
from drm_core.experiment.table.steps import STEP_HEADINGS, parse_steps, remove_checkpoint
from drm_core.experiment.table.structure import (
    DOCUMENT_HEADINGS,
    GROUP_HEADINGS,
    INDEX_HEADINGS,
    NUMERIC_TEXT,
    check_structure,
    list_unused,
)
from drm_core.experiment.table.summary_rows import find_summary_rows, map_statistics
from drm_core.io.table_formats import normalise_heading
from drm_core.io.tables import Columns
from drm_core.utils.errors import InputError
from drm_core.utils.text import format_list

MAX_MAGNITUDE = 1e30  # the statistics take fourth powers of a ratio of two columns
_MAX_LISTED = 12


class Rows(NamedTuple):
    """The rows that have a score, indexed by line number."""

    source: str
    keys: pd.DataFrame  # system and group; seed, step, segment and document if the table has them
    values: pd.DataFrame  # the numeric columns; NaN for an empty cell
    paths: pd.Series | None  # of the translations
    notes: list[str]


def _format_lines(lines: pd.Index) -> str:
    return f"line{'s' * (len(lines) > 1)} {format_list(lines.tolist())}"


def _find_system_column(columns: Columns, options: TableOptions) -> str | None:
    """Without --system, accept only a column called `system`, or an unambiguous first column."""
    unused, cells = list_unused(columns, options), columns.cells
    if options.system or "system" in unused:
        return options.system or "system"
    if options.step:
        steps = columns.get_text(options.step).drop_duplicates()
        if steps.map(remove_checkpoint).nunique() > 1:  # as in big/checkpoint-500
            return options.step
    unused = [name for name in unused if name not in STEP_HEADINGS]
    counts = {name: columns.get_text(name).nunique() for name in unused}
    first_heading = cells.columns.drop(INDEX_HEADINGS, errors="ignore")[0]
    first = first_heading if first_heading in unused else None
    if first and options.step and (columns.get_text(first) == "").mean() >= 0.5:
        first = None  # a logger's column of another metric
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
        and not columns.get_text(name).str.fullmatch(NUMERIC_TEXT).all()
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
        if normalise_heading(system) == normalise_heading(options.step or ""):
            runs = {name: remove_checkpoint(name) or "system" for name in keys["system"].unique()}
            keys["system"] = keys["system"].map(runs)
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
        names = (name for name in list_unused(columns, options) if name in DOCUMENT_HEADINGS)
        roles["document"] = next((n for n in names if columns.get_text(n).nunique() > 1), None)
    for role, name in roles.items():
        if name:
            keys[role] = (
                _read_names(columns, name, options.keep)
                if role == "group"
                else columns.get_text(name)
            )
            notes.append(f"The column {name!r} names the {role}s.")
    return keys


def _parse_scores(columns: Columns, name: str) -> pd.Series:
    scores = columns.parse_numbers(name)
    limits = f"{1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}"
    is_tiny = (scores.abs() > 0) & (scores.abs().max() < 1 / MAX_MAGNITUDE)
    columns.check_cells(
        name,
        is_tiny | (scores.abs() > MAX_MAGNITUDE),
        f"but magnitudes must be from {limits}. Empty a failed run's cell, or rescale the column",
    )
    return scores


def read_rows(table: Path | pd.DataFrame, options: TableOptions) -> Rows:
    notes: list[str] = []
    # Tables of segments or checkpoints can be large, so their other columns are not loaded.
    is_large = options.system and (options.segment or options.step)
    optional = ["seed", *DOCUMENT_HEADINGS, *GROUP_HEADINGS] if is_large else None
    columns, options = load_columns(table, options, optional, notes)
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
    values = pd.DataFrame(
        {name: _parse_scores(columns, name) for name in options.numeric_columns}, keys.index
    )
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
    check_structure(columns, options, keys, notes)
    if options.step:
        keys["step"] = parse_steps(columns, options.step)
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
