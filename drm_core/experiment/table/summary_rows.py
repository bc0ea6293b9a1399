"""Tell rows such as "Mean" and "Std" from systems that have such a name."""

import re

import numpy as np
import pandas as pd

from drm_core.io.tables import Columns
from drm_core.utils.errors import InputError

_STATISTICS = {  # the name of a pandas reduction for each word
    **dict.fromkeys(["mean", "average", "avg", "overall"], "mean"),
    **dict.fromkeys(["sum", "total", "totals", "subtotal"], "sum"),
    **dict.fromkeys(["std", "sd", "stdev", "stddev", "deviation"], "std"),
    **dict.fromkeys(["min", "minimum"], "min"),
    **dict.fromkeys(["max", "maximum"], "max"),
    **dict.fromkeys(["var", "variance"], "var"),
    **dict.fromkeys(["sem", "stderr"], "sem"),
    "median": "median",
    "count": "count",
}
_MODIFIERS = {"grand", "macro", "micro", "all", "of", "standard", "dev", "systems", "models"}


def find_statistic(name: str) -> str | None:
    """Return the reduction that a row called `name` would hold, if it were a summary."""
    words = [word for word in re.findall(r"[^\W_]+", name.lower()) if word not in _MODIFIERS]
    return _STATISTICS[words[-1]] if words and set(words) <= _STATISTICS.keys() else None


def map_statistics(names: pd.Series) -> pd.Series:
    """Apply `find_statistic`, and keep only the rows that have one."""
    statistics = {name: find_statistic(name) for name in names.unique() if not name.isdigit()}
    return names[names.isin([name for name in statistics if statistics[name]])].map(statistics)


def _match_columns(
    columns: Columns, row: pd.Series, statistic: str, candidates: list[pd.DataFrame]
) -> list[bool]:
    """For each value of `row`, whether it is that statistic of some candidate, as rounded."""
    matches = []
    for name, value in row.dropna().items():
        digits = re.findall(r"[.,](\d*)", columns.get_text(str(name))[row.name])
        tolerance = 0.51 * 10.0 ** -min(len("".join(digits)), 9)
        expected = np.array([table[name].agg(statistic) for table in candidates], float)
        matches.append(bool((abs(expected - value) <= tolerance).any()))
    return matches


def find_summary_rows(
    columns: Columns, values: pd.DataFrame, keys: pd.DataFrame, keep: list[str]
) -> tuple[list[int], list[str]]:
    """Return the lines of the summary rows, and the summary-like names that are systems.

    A row is a summary if its values are that statistic of the ordinary rows, or if it ends the
    table beside such a row. It is a system if no value is and ordinary rows follow. Otherwise
    it is refused.
    """
    statistics = map_statistics(keys["system"][~keys["system"].isin(keep)])
    ordinary, systems = values.drop(statistics.index), keys["system"].drop(statistics.index)
    matches = {}
    for name, rows in statistics.groupby(keys["system"][statistics.index], sort=False):
        for line in rows.index[:100]:  # enough to decide on a system that has many rows
            candidates = [ordinary, ordinary.groupby(systems).mean()]
            candidates.append(ordinary[keys["group"][ordinary.index] == keys["group"][line]])
            row_matches = _match_columns(columns, values.loc[line], rows[line], candidates)
            matches[line] = name, row_matches
    last_ordinary = ordinary.index.max() if len(ordinary) else np.inf
    confirmed = {line for line, (_, row) in matches.items() if row and all(row)}
    has_footer = any(line > last_ordinary for line in confirmed)
    summary_names: dict[str, int] = {}
    system_names: dict[str, int] = {}
    for line, (name, row) in matches.items():
        is_summary = line in confirmed or (has_footer and line > last_ordinary)
        is_system = not any(row) and line < last_ordinary
        (summary_names if is_summary else system_names)[name] = line
        if not (is_summary or is_system) or (name in summary_names and name in system_names):
            raise InputError(
                f"{columns.source}, line {line}: {name!r} may be a system or a summary of the "
                f"others. Name it with --keep or with --exclude."
            )
    is_summary_row = keys["system"][statistics.index].isin(list(summary_names))
    return list(statistics.index[is_summary_row]), list(system_names)
