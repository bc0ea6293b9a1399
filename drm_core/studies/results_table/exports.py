"""Reshape the metric histories that experiment trackers export, to a row for each run and step."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from drm_core.io.table_formats import normalise_heading
from drm_core.io.tables import Columns, read_columns
from drm_core.utils.errors import InputError

_MLFLOW_HEADER = ["run_id", "key", "value", "step"]
_WANDB_SEPARATOR = " - "  # in "RUN - METRIC", which has a twin that ends in "__MIN"


class History(NamedTuple):
    tracker: str
    table: pd.DataFrame  # the run, the step, then a column for each metric


def _pivot_metrics(
    source: str, entries: pd.DataFrame, metrics: list[str], available: list[str]
) -> pd.DataFrame:
    """`entries` has a run, a step, a metric and a value. A resumed run's later value counts."""
    run, step, metric, value = entries.columns
    keys = entries[metric].map({name: normalise_heading(name) for name in available})
    for name in metrics:
        if not (keys == normalise_heading(name)).any():
            raise InputError(f"{source} has no metric {name!r} among {available[:20]}.")
    entries = entries.assign(**{metric: keys})[keys.isin(list(map(normalise_heading, metrics)))]
    entries = entries.dropna().drop_duplicates([run, step, metric], keep="last")
    return entries.pivot(index=[run, step], columns=metric, values=value)


def _read_mlflow(columns: Columns, metrics: list[str]) -> pd.DataFrame:
    run, key = columns.get_text("run_id"), columns.get_text("key")
    is_requested = key.str.lower().isin([name.lower() for name in metrics])
    requested = Columns(columns.source, columns.cells[is_requested], columns.separator)
    numbers = {name: requested.parse_numbers(name) for name in ("step", "value")}
    entries = pd.DataFrame({"run_id": run, "step": numbers["step"], "key": key} | numbers)
    return _pivot_metrics(columns.source, entries, metrics, key.unique().tolist())


def _read_wandb(columns: Columns, step: str, series: list[str], metrics: list[str]) -> pd.DataFrame:
    steps, keys = columns.parse_numbers(step), list(map(normalise_heading, metrics))
    parts, available = [], {}
    for heading in series:
        run, _, metric = heading.rpartition(_WANDB_SEPARATOR)
        available[metric] = True
        values = columns.parse_numbers(heading) if normalise_heading(metric) in keys else steps[:0]
        entries = {"run": run, step: steps[values.index], "metric": metric, "value": values}
        parts.append(pd.DataFrame(entries))
    entries_table = pd.concat(parts, ignore_index=True)
    return _pivot_metrics(columns.source, entries_table, metrics, list(available))


def read_history(
    table: Path | pd.DataFrame, header: list[str], metrics: list[str], encoding: str
) -> History | None:
    """Return None unless `header` is that of MLflow's metric export or a W&B chart's export."""
    header = [heading.strip() for heading in header]
    if set(_MLFLOW_HEADER) <= set(header):
        columns = read_columns(table, _MLFLOW_HEADER, encoding, [])
        return History("MLflow", _read_mlflow(columns, metrics).reset_index())
    headings = set(header)
    series = [name for name in header if _WANDB_SEPARATOR in name and f"{name}__MIN" in headings]
    if not series:
        return None
    columns = read_columns(table, [header[0], series[0]], encoding, series)
    return History(
        "Weights & Biases", _read_wandb(columns, header[0], series, metrics).reset_index()
    )
