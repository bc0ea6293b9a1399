"""Reshape long tables and trackers' exports, so that each metric has its own column."""

from itertools import chain
from pathlib import Path

import pandas as pd

from drm_core.experiment.table.options import TableOptions
from drm_core.experiment.table.steps import STEP_HEADINGS
from drm_core.experiment.table.structure import GROUP_HEADINGS
from drm_core.io.table_formats import normalise_heading
from drm_core.io.tables import Columns, list_missing, read_columns
from drm_core.utils.errors import InputError

_METRIC_HEADINGS = "metric", "metric_name", "key", "tag", "variable", "measure"
_VALUE_HEADINGS = "value", "score", "metric_value"
_KEY_HEADINGS = ["system", "model", "name", "run", "seed", *STEP_HEADINGS, *GROUP_HEADINGS]
# The headings of the run's name, its identifier and the step, then the others that must be present.
_MLFLOW_HEADERS = (
    ["run_id", "run_id", "step", "key", "value"],
    ["Run", "Run ID", "step", "metric", "value", "timestamp"],
    ["Group", "Run ID", "step", "metric", "value", "timestamp"],
)
_WANDB_SEPARATOR = " - "  # in "RUN - METRIC", which has a twin that ends in "__MIN"


def _find_long_headings(header: list[str]) -> tuple[str, str] | None:
    """Return the headings of the metrics' names and of their values, if the table is long."""
    keys = set(map(normalise_heading, header))
    metrics, values = (
        [n for n in names if n in keys] for names in (_METRIC_HEADINGS, _VALUE_HEADINGS)
    )
    return (metrics[0], values[0]) if metrics and len(values) == 1 else None


def _list_wandb_series(header: list[str]) -> list[str]:
    headings = dict.fromkeys(map(str.strip, header))
    return [name for name in headings if _WANDB_SEPARATOR in name and f"{name}__MIN" in headings]


def _check_metrics(source: str, metrics: list[str], available: list[str]) -> None:
    if missing := list_missing(metrics, available):
        raise InputError(f"{source} has no metric {missing[0]!r} among {available[:20]}.")


def _melt_wandb(columns: Columns, series: list[str], metrics: list[str]) -> Columns:
    """Convert a chart's export to a long table. Its first column is the step."""
    step = next(iter(columns.headings.values()))
    parts = {heading: heading.rpartition(_WANDB_SEPARATOR) for heading in series}
    _check_metrics(columns.source, metrics, list({metric: 0 for _, _, metric in parts.values()}))
    steps = columns.parse_numbers(step)
    entries = pd.concat(
        pd.DataFrame(
            {"run": run, step: steps, "metric": metric, "value": columns.parse_numbers(heading)}
        ).dropna()
        for heading, (run, _, metric) in parts.items()
        if not list_missing([metric], metrics)
    )
    return Columns(columns.source, entries.set_axis(pd.RangeIndex(1, len(entries) + 1)))


def _pivot_metrics(
    columns: Columns, metrics: list[str], options: TableOptions, history_keys: list[str] | None
) -> Columns:
    """Give each of `metrics` a column. A new row has the line number of its first old row.

    In a tracker's history, the last value for `history_keys` counts, as a run may be resumed.
    Otherwise the n-th value of one metric is paired with the n-th value of each other one.
    """
    metric, value = _find_long_headings([*columns.headings]) or ("", "")
    names = columns.get_text(metric)
    _check_metrics(columns.source, metrics, names.unique().tolist())
    names = names.map({name: normalise_heading(name) for name in names.unique()})
    others = [name for name in columns.headings if name not in (metric, value)]
    cells = pd.DataFrame({columns.headings[n]: columns.get_text(n) for n in others}, names.index)
    values = {}
    for name in metrics:
        rows = Columns(
            columns.source, columns.cells[names == normalise_heading(name)], columns.separator
        )
        is_numeric = name in options.numeric_columns
        values[name] = (rows.parse_numbers(value) if is_numeric else rows.get_text(value)).dropna()
    declared = [*options.intrinsic, *options.extrinsic, *options.key_columns, *(history_keys or [])]

    def is_key(heading: str) -> bool:
        """A timestamp, a signature or a standard error differs between the metrics of a run."""
        if not list_missing([heading], declared + _KEY_HEADINGS):
            return True
        sets = [set(cells[heading][column.index].unique()) for column in values.values()]
        return not history_keys and 2 * len(set.intersection(*sets)) >= min(map(len, sets))

    cells = cells[list(filter(is_key, cells))]
    units = cells.groupby([*cells], sort=False).ngroup() if cells.size else 0 * names.str.len()
    occurrences = units.groupby([units, names]).cumcount() * (not history_keys)
    lines = names.index.to_series()[sorted({*chain(*(v.index for v in values.values()))})]
    first_lines = lines.groupby([units[lines], occurrences[lines]]).transform("first")
    wide = {
        name: column.groupby(first_lines[column.index]).last() for name, column in values.items()
    }
    table = cells.loc[first_lines.unique()].assign(**wide)
    is_merged_later = history_keys or options.step or options.segment or options.seed
    if len(table) and not is_merged_later and table[metrics].isna().any(axis=1).all():
        raise InputError(
            f"{columns.source}: no rows have the same {[*cells]} for all of {metrics}. Name "
            "a column that differs between a system's metrics with --ignore."
        )
    return Columns(columns.source, table, columns.separator)


def load_columns(
    table: Path | pd.DataFrame, options: TableOptions, optional: list[str] | None, notes: list[str]
) -> tuple[Columns, TableOptions]:
    """A tracker's history names its own run and step columns, in the options that are returned."""
    metrics = options.intrinsic + options.extrinsic
    columns = read_columns(
        table,
        metrics + options.key_columns + options.ignore,
        options.encoding,
        optional,
        lambda header: _find_long_headings(header) or _list_wandb_series(header),
    )
    columns.drop_columns(options.ignore)
    header, history_keys = [*columns.headings.values()], None
    if missing := list_missing(metrics, header):
        if series := _list_wandb_series(header):
            notes.append("Read as a metric history from Weights & Biases.")
            columns, history_keys = _melt_wandb(columns, series, missing), ["run", "run", header[0]]
        elif mlflow_headers := [names for names in _MLFLOW_HEADERS if set(names) <= set(header)]:
            notes.append("Read as a metric history from MLflow.")
            history_keys = mlflow_headers[0][:3]
        elif _find_long_headings(header):
            notes.append("Read as a long table, with a row for each metric.")
        else:  # --ignore removed a column that is needed
            columns.check_names(missing)
        columns = _pivot_metrics(columns, missing, options, history_keys)
    if history_keys:
        run, identifier, step = history_keys
        update = {"system": options.system or (None if options.seed else run)}
        if columns.get_text(identifier).groupby(columns.get_text(run)).nunique().max() > 1:
            update["seed"] = options.seed or identifier
        options = options.model_copy(update=update | {"step": options.step or step})
    columns.check_names(options.key_columns)
    return columns, options
