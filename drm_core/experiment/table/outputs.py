"""From a results table's rows to the scores of its outputs, systems and checkpoints.

An output is one run of one system, at one step if the table has steps.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.experiment.result import MAX_SYSTEMS
from drm_core.experiment.table.rows import Rows
from drm_core.statistics.resampling import Scores, resample_scores
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.text import format_list

SEED = 1
MAX_RUNS = 1000
MIN_SEGMENTS, MAX_RESAMPLED_OUTPUTS, MAX_GRID_CELLS = 5, 10_000, 5_000_000
_MAX_LIKELY_SEEDS = 30
_ITEM_KEYS = ["document", "segment"]  # the first that a table has is the unit of resampling
_REMEDIES = {
    "segment": "If the systems have different segments, omit --segment.",
    "document": "If the segments are independent, name their column with --document as well.",
}


class Outputs(NamedTuple):
    """`keys` has a row for each output: system, group, run (from 0 in its system), seed, step."""

    keys: pd.DataFrame
    scores: dict[str, Scores]  # for each metric, [outputs, 1]
    notes: list[str]
    replicates: str = "runs"  # what the repeated scores of a system are, in the plural
    test_units: str = "test segments"  # what the bootstrap draws


def resample_units(sums: Array, sizes: Array) -> Scores:
    """Bootstrap each output's mean over its segments, by drawing segments or whole documents.

    `sums` and `sizes` [outputs, units] are each unit's total score and its number of segments.
    """
    totals, unit_counts = sizes.sum(axis=1, keepdims=True), (sizes > 0).sum(axis=1, keepdims=True)
    means = sums.sum(axis=1, keepdims=True) / np.where(totals, totals, np.nan)
    # A long document pulls the mean towards itself, which shrinks its residual. This factor undoes
    # that as the jackknife does, and is 1 if all units have the same size.
    factors = (1 - 1 / np.maximum(unit_counts, 1)) / (1 - sizes / np.maximum(totals, 1))
    residuals = np.where(sizes, (sums - sizes * means) * factors, 0)
    # All outputs go on the statistics' axis, which makes the bootstrap one matrix product.
    statistics = np.vstack([residuals, sizes]).T
    drawn = resample_scores(statistics[None, None], lambda totals: totals, SEED).resampled
    assert drawn is not None
    drawn_residuals, drawn_sizes = np.split(drawn[:, 0, 0], 2, axis=1)
    resampled = means[:, 0] + drawn_residuals / np.maximum(drawn_sizes, 1)
    count = round(1 / np.mean(1 / unit_counts[unit_counts > 0]))  # groups may differ in test set
    return Scores(means, resampled[..., None], None, count, True)


def _number_within_groups(keys: pd.DataFrame, groups: Array) -> Array:
    """Number the distinct rows of `keys` from 0 in each group, whatever the order of the rows."""
    codes = keys.groupby([*keys]).ngroup().to_numpy()
    return pd.Series(codes).groupby(groups).rank("dense").to_numpy(int) - 1


def _score_segments(rows: Rows, output_indices: Array, notes: list[str]) -> dict[str, Scores]:
    """Average each metric over the segments that all outputs of a group have."""
    item_keys = rows.keys.filter(_ITEM_KEYS)
    unit_name, groups = item_keys.columns[0], pd.factorize(rows.keys["group"], sort=True)[0]
    positions = units = _number_within_groups(item_keys, groups)
    if len(item_keys.columns) > 1:
        units = _number_within_groups(item_keys[[unit_name]], groups)
    shape = output_indices.max() + 1, positions.max() + 1
    check_grid(rows.source, shape[0], shape[1], True)
    output_groups = np.zeros(shape[0], int)
    output_groups[output_indices] = groups
    scores = {}
    for name, column in rows.values.items():
        values = np.full(shape, np.nan)
        values[output_indices, positions] = column
        lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        if not (highest > lowest).any():  # a score of the whole output, such as a validation loss
            scores[name] = Scores(highest[:, None])
            continue
        is_present = np.isfinite(values)
        for group in range(groups.max() + 1):
            members = (output_groups == group) & is_present.any(axis=1)
            is_complete = is_present[members].all(axis=0)
            values[np.ix_(members, ~is_complete)] = np.nan
        is_used = np.isfinite(values[output_indices, positions])
        sums, sizes = np.zeros((2, shape[0], units.max() + 1))
        cells = output_indices[is_used], units[is_used]
        np.add.at(sums, cells, column.to_numpy()[is_used])
        np.add.at(sizes, cells, 1)
        if (count := (sizes > 0).sum(axis=1)[is_present.any(axis=1)].min()) < MIN_SEGMENTS:
            raise InputError(
                f"{rows.source}: only {count} {unit_name}s have {name} for every system and run, "
                f"and {MIN_SEGMENTS} are needed. {_REMEDIES[unit_name]}"
            )
        items = item_keys[column.notna().to_numpy() & ~is_used].drop_duplicates()
        if dropped := list(map(":".join, items.to_numpy())):
            notes.append(
                f"Left out of {name} for all systems, since some lack them: {len(dropped):,} "
                f"{item_keys.columns[-1]}{'s' * (len(dropped) > 1)} ({format_list([*dropped])})."
            )
        scores[name] = resample_units(sums, sizes)
    return scores


def check_grid(source: str, row_count: int, column_count: int, is_resampled: bool) -> None:
    if row_count * column_count > MAX_GRID_CELLS:
        raise InputError(
            f"{source}: the systems have such different numbers of rows that they need "
            f"{row_count * column_count:,} cells, over the limit of {MAX_GRID_CELLS:,}."
        )
    if is_resampled and row_count > MAX_RESAMPLED_OUTPUTS:
        raise InputError(
            f"{source} has {row_count:,} runs or checkpoints. With per-segment scores, the limit "
            f"is {MAX_RESAMPLED_OUTPUTS:,}."
        )


def _has_unpaired_segments(keys: pd.DataFrame) -> bool:
    item_keys = [*keys.filter(_ITEM_KEYS)]
    if not item_keys or "step" in keys:
        return False
    cells = keys[["group", *item_keys, "system"]].drop_duplicates()
    return not cells.duplicated(["group", *item_keys]).any()


def collect_outputs(rows: Rows) -> Outputs:
    keys, values, notes = rows.keys, rows.values, list[str]()
    if (system_count := keys["system"].nunique()) > MAX_SYSTEMS:
        raise InputError(
            f"{rows.source} has {system_count:,} systems, over the limit of {MAX_SYSTEMS:,}."
        )
    unit_name = "document" if "document" in keys else "segment"
    if is_unpaired := _has_unpaired_segments(keys):
        notes.append(
            f"No two systems share a segment, so {unit_name}s are independent, not paired."
        )
        units = [keys[name] for name in ("system", "group", unit_name)]
        values = values.groupby(units, sort=False).mean()
        keys = values.index.to_frame(index=False).drop(columns=unit_name)
    if unit_name in keys:
        levels = [name for name in keys if name not in _ITEM_KEYS]
        output_indices = keys.groupby(levels, sort=False).ngroup().to_numpy()
        scores = _score_segments(rows, output_indices, notes)
        keys = keys.iloc[np.unique(output_indices, return_index=True)[1]][levels]
    else:
        scores = {name: Scores(column.to_numpy()[:, None]) for name, column in values.items()}
    if "seed" in keys:
        seeds = pd.Series(pd.factorize(keys["seed"])[0], keys.index)
        runs = seeds.groupby(keys["system"]).rank("dense").astype(int) - 1
    else:
        runs = keys.groupby("system").cumcount() * ("step" not in keys)
    if runs.max() >= MAX_RUNS and not is_unpaired:
        raise InputError(
            f"{rows.source} has {runs.max() + 1:,} runs of one system, over the limit of "
            f"{MAX_RUNS:,}. If the rows are test segments or checkpoints, name their column with "
            "--segment or --step."
        )
    replicates = f"{unit_name}s" if is_unpaired else "runs"
    if not is_unpaired and "seed" not in keys and runs.max() >= _MAX_LIKELY_SEEDS:
        replicates = "rows"
    if "seed" not in keys and runs.any() and not is_unpaired:
        notes.append("Rows that share a system's name are independent measurements of it.")
    return Outputs(keys.assign(run=runs), scores, notes, replicates, f"test {unit_name}s")


def select_final_outputs(outputs: Outputs) -> Array:
    """Return the index of each run's last checkpoint, among those with the most metrics."""
    if "step" not in outputs.keys:
        return np.arange(len(outputs.keys))
    keys = outputs.keys.reset_index(drop=True)
    keys["metric_count"] = sum(scores.run_counts for scores in outputs.scores.values())
    order = keys.sort_values(["metric_count", "step"], kind="stable")
    return np.sort(order.drop_duplicates(["system", "run"], keep="last").index)
