"""The parts of a report that quote the corpus, if `include_text` allows it."""

from typing import Any

import pandas as pd

from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.reporting.tables import show_table
from drm_core.reporting.text import show_note
from drm_core.studies.reordering.columns import COLUMNS
from drm_core.studies.reordering.study import Study
from drm_core.studies.reordering.tasks.predictors import UPPER_BOUND
from drm_core.studies.reordering.tree_figure import plot_aligned_tree
from drm_core.utils.vocabulary import decode_tokens

_WITHHELD = "The example is left out, so that the report quotes no text. `include_text` adds it."


def show_example_tree(study: Study) -> Any:
    if not study.settings.quotes_text:
        return show_note(_WITHHELD)
    return plot_aligned_tree(study.example())


def show_example_pairs(study: Study) -> Any:
    if not study.settings.quotes_text:
        return None
    caption = "The word pairs of that sentence."
    return show_table(study.example().pairs, "example_pairs", caption, columns=COLUMNS)


def show_example_translations(study: Study, count: int = 4) -> Any:
    """The first test sentences on which the best system differs from the baseline, in run 1."""
    if not study.settings.quotes_text:
        return show_note(_WITHHELD)
    means = study.system_means.set_index("system")
    best = means.loc[means["kind"] != UPPER_BOUND, "bleu"].idxmax()
    versions = pd.DataFrame(
        {
            "source": decode_tokens(study.corpus.test.source, study.corpus.words),
            "reference": study.references[0],
            BASELINE: study.translations(BASELINE),
            best: study.translations(best),
        }
    )
    versions.index += 1
    differing = versions[versions[BASELINE] != versions[best]].head(count)
    if differing.empty:
        return show_note("No classifier scores above the baseline, so there is no example.")
    return show_table(
        differing.stack().rename_axis(["line", "version"]).reset_index(name="text"),
        "example_translations",
        "The first test sentences that the best system and the baseline translate differently.",
    )
