"""The parts of a report that quote the corpus. They get None unless `include_text` allows it."""

from typing import Any

import pandas as pd

from drm_core.reporting.tables import show_table
from drm_core.reporting.text import show_note
from drm_core.studies.reordering.columns import COLUMNS
from drm_core.studies.reordering.data_tables import Example
from drm_core.studies.reordering.tree_figure import plot_aligned_tree

_WITHHELD = "The example is left out, so that the report quotes no text. `include_text` adds it."


def list_example_outputs(example: Example | None) -> list[Any]:
    if example is None:
        return [show_note(_WITHHELD)]
    caption = "The word pairs of that sentence."
    table = show_table(example.pairs, "example_pairs", caption, columns=COLUMNS)
    return [plot_aligned_tree(example), table]


def show_example_translations(versions: pd.DataFrame | None) -> Any:
    """`versions` has a row for each sentence, by its line number."""
    if versions is None:
        return show_note(_WITHHELD)
    if versions.empty:
        return show_note("No classifier scores above the baseline, so there is no example.")
    return show_table(
        versions.stack().rename_axis(["line", "version"]).reset_index(name="text"),
        "example_translations",
        "The first test sentences that the best system and the baseline translate differently.",
    )
