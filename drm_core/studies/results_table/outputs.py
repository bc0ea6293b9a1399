"""From a results table's rows to the scores of its outputs, systems and checkpoints.

An output is one run of one system, at one step if the table has steps.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.statistics.resampling import Scores, average_runs, resample_scores
from drm_core.studies.results_table.rows import Rows, format_list
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

SEED = 1
MAX_SYSTEMS, MAX_RUNS = 1000, 1000
MIN_SEGMENTS, MAX_RESAMPLED_OUTPUTS, MAX_GRID_CELLS = 5, 10_000, 5_000_000
_MAX_LIKELY_SEEDS = 30


class Outputs(NamedTuple):
    """`keys` has a row for each output: system, group, run (from 0 in its system), seed, step."""

    keys: pd.DataFrame
    scores: dict[str, Scores]  # for each metric, [outputs, 1]
    notes: list[str]
    replicates: str = "runs"  # what the repeated scores of a system are: runs, segments or rows


def place_scores(scores: Scores, shape: tuple[int, int], rows: Array, columns: Array) -> Scores:
    """Put `scores` [outputs, 1] at the cells (`rows`, `columns`) of a grid of NaN."""

    def place_values(values: Array) -> Array:
        grid = np.full((*values.shape[:-2], *shape), np.nan)
        grid[..., rows, columns] = values[..., 0]
        return grid

    resampled = None if scores.resampled is None else place_values(scores.resampled)
    return Scores(place_values(scores.runs), resampled, None, scores.segment_count, True)


def _resample_segments(values: Array) -> Scores:
    """Bootstrap the row means of `values` [outputs, segments], which is NaN where it is empty."""
    means, is_present = average_runs(values), np.isfinite(values)
    # All outputs go on the statistics' axis, which makes the bootstrap one matrix product.
    statistics = np.vstack([np.where(is_present, values - means[:, None], 0), is_present]).T
    totals = resample_scores(statistics[None, None], lambda totals: totals, SEED).resampled
    assert totals is not None
    sums, counts = np.split(totals[:, 0, 0], 2, axis=1)
    resampled, sizes = means + sums / np.maximum(counts, 1), is_present.sum(axis=1)
    size = round(1 / np.mean(1 / sizes[sizes > 0]))  # groups may have different test sets
    return Scores(means[:, None], resampled[..., None], None, size, True)


def _score_segments(rows: Rows, output_indices: Array, notes: list[str]) -> dict[str, Scores]:
    """Average each metric over the segments that all outputs of a group have."""
    groups, segments = (
        pd.factorize(rows.keys[name], sort=True)[0] for name in ("group", "segment")
    )
    positions = pd.Series(segments).groupby(groups).rank("dense").to_numpy(int) - 1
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
            if is_complete.sum() < MIN_SEGMENTS:
                raise InputError(
                    f"{rows.source}: only {is_complete.sum()} segments have {name} for every "
                    f"system and run, and {MIN_SEGMENTS} are needed. If the systems have different "
                    "segments, omit --segment."
                )
        is_dropped = column.notna().to_numpy() & np.isnan(values[output_indices, positions])
        if dropped := rows.keys["segment"][is_dropped].unique().tolist():
            notes.append(
                f"Left out of {name} for all systems, since some lack them: {len(dropped):,} "
                f"segment{'s' * (len(dropped) > 1)} ({format_list(dropped)})."
            )
        scores[name] = _resample_segments(values)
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
    if "segment" not in keys or "step" in keys:
        return False
    cells = keys[["group", "segment", "system"]].drop_duplicates()
    return not cells.duplicated(["group", "segment"]).any()


def collect_outputs(rows: Rows) -> Outputs:
    keys, values, notes = rows.keys, rows.values, list[str]()
    if (system_count := keys["system"].nunique()) > MAX_SYSTEMS:
        raise InputError(
            f"{rows.source} has {system_count:,} systems, over the limit of {MAX_SYSTEMS:,}."
        )
    if is_unpaired := _has_unpaired_segments(keys):
        notes.append("No two systems share a segment, so segments are independent, not paired.")
        units = [keys[name] for name in ("system", "group", "segment")]
        values = values.groupby(units, sort=False).mean()
        keys = values.index.to_frame(index=False).drop(columns="segment")
    if "segment" in keys:
        levels = [name for name in keys if name != "segment"]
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
    replicates = "segments" if is_unpaired else "runs"
    if not is_unpaired and "seed" not in keys and runs.max() >= _MAX_LIKELY_SEEDS:
        replicates = "rows"
    if "seed" not in keys and runs.any() and not is_unpaired:
        notes.append("Rows that share a system's name are independent measurements of it.")
    return Outputs(keys.assign(run=runs), scores, notes, replicates)


def select_final_outputs(outputs: Outputs) -> Array:
    """Return the index of each run's last checkpoint, among those with the most metrics."""
    if "step" not in outputs.keys:
        return np.arange(len(outputs.keys))
    keys = outputs.keys.reset_index(drop=True)
    keys["metric_count"] = sum(scores.run_counts for scores in outputs.scores.values())
    order = keys.sort_values(["metric_count", "step"], kind="stable")
    return np.sort(order.drop_duplicates(["system", "run"], keep="last").index)
