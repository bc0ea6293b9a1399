"""The test set's translations as cased, detokenised text, scored as sacrebleu's command does."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.corpus.detokenising import SpacingModel
from drm_core.nlp.corpus.recasing import CaseModel, Postprocessor
from drm_core.nlp.corpus.unspaced_text import remove_segmentation
from drm_core.nlp.metrics.scoring import SegmentStatistics, score_text_outputs
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.vocabulary import decode_tokens


class RestoredOutputs(NamedTuple):
    lines: list[str]  # each distinct translation of a sentence
    line_indices: Array  # [outputs, sentences], into `lines`
    statistics: SegmentStatistics  # of BLEU


class RawTestSet(NamedTuple):
    sources: list[str]
    references: list[list[str]]  # unsegmented, as the translations are


def select_raw_test_set(
    sources: list[str], references: list[list[str]], indices: Array
) -> RawTestSet:
    """Return the lines `indices` of the user's files."""

    def select_lines(lines: list[str]) -> list[str]:
        return [lines[index].replace("\n", " ").strip() for index in indices.tolist()]

    selected = list(map(select_lines, references))
    # sacrebleu's command has no missing references, and a duplicate changes no count.
    filled = [
        [remove_segmentation(line or first) for line, first in zip(lines, selected[0], strict=True)]
        for lines in selected
    ]
    return RawTestSet(select_lines(sources), filled)


def restore_and_score(
    outputs: list[Ragged],
    words: list[str],
    source_shards: list[list[str]],
    source_lines: Array,
    raw_sources: list[str],
    source_language: str,
    case_model: CaseModel,
    spacing_model: SpacingModel,
    references: list[list[str]],
    tokenizer: str,
) -> RestoredOutputs:
    """Recase, detokenise and score each distinct translation in `outputs` once."""
    sources = np.array(list(chain(*source_shards)), object)[source_lines]
    texts = pd.concat([pd.Series(decode_tokens(output, words), dtype="str") for output in outputs])
    text_indices, distinct_texts = pd.factorize(texts)
    line_indices, keys = pd.factorize(text_indices * len(sources) + texts.index.to_numpy())
    postprocessor = Postprocessor(case_model, spacing_model, source_language)
    translations = distinct_texts.take(keys // len(sources)).tolist()
    lines = [
        postprocessor.restore_text(translation, sources[sentence], raw_sources[sentence])
        for translation, sentence in zip(translations, (keys % len(sources)).tolist(), strict=True)
    ]
    line_indices = line_indices.astype(np.int32).reshape(len(outputs), len(sources))
    restored = np.array(lines, object)[line_indices].tolist()
    statistics = score_text_outputs(restored, references, ["bleu"], "raw", tokenizer)
    return RestoredOutputs(lines, line_indices, statistics)
