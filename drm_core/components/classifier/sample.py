"""A few parsed training sentences, which exist long before the corpus is parsed and aligned."""

from pathlib import Path

import numpy as np
import pandas as pd

from drm_core.nlp.reordering.words import annotate_words
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.shards import plan_parsing
from drm_core.systems.translation.pipeline import TranslationPipeline
from drm_core.utils.arrays import Array, Ragged

SAMPLE_SENTENCES = 300


def plan_sample(pipeline: TranslationPipeline) -> TaskOutput:
    """Plan the table of words of the training sentences among the corpus's first lines."""
    settings = pipeline.settings
    trees = pipeline.inputs.given_trees.get("train")
    if trees is None:
        lines = create_task(
            "tokenising", _take_first_lines, lines=pipeline.inputs.tokenised["train"].source[0]
        )
        (trees,) = plan_parsing(
            [lines],
            pipeline.inputs.parser,
            str(settings.source_lang),
            settings.max_length,
            settings.device,
        )
    return create_task(
        "trying classifiers",
        _annotate_sample,
        source=pipeline.plan_source("train"),
        lines=pipeline.splits["train"]["lines"],
        vocabulary=pipeline.inputs.corpus["words"],
        trees=trees,
        wordnet=pipeline.inputs.wordnet,
        fold_prepositions=settings.fold_prepositions,
        keep_punctuation=settings.keep_punctuation,
    )


def _take_first_lines(lines: list[str]) -> list[str]:
    return lines[:SAMPLE_SENTENCES]


def _annotate_sample(
    source: Ragged,
    lines: Array,
    vocabulary: list[str],
    trees: pd.DataFrame,
    wordnet: dict[str, Path],
    fold_prepositions: bool,
    keep_punctuation: bool,
) -> pd.DataFrame:
    rows = np.flatnonzero(np.isin(lines, trees["line"]))[:SAMPLE_SENTENCES]
    options = fold_prepositions, keep_punctuation
    return annotate_words(source.take(rows), lines[rows], vocabulary, [trees], wordnet, *options)
