"""From tokenised sentences to a classifier's scores for their word pairs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.nlp.encoders import locate_encoder
from drm_core.nlp.reordering.features import hash_templates
from drm_core.nlp.reordering.maxent import MaxEntClassifier
from drm_core.nlp.reordering.neural.classifier import NeuralClassifier, predict_neural_swaps
from drm_core.nlp.reordering.neural.encoder import encode_sentences
from drm_core.nlp.reordering.pairs import find_pairs
from drm_core.nlp.reordering.words import annotate_words
from drm_core.nlp.syntax.dependency import spacy_parser, stanza_parser
from drm_core.nlp.syntax.dependency.parser_models import locate_spacy_model, locate_stanza_model
from drm_core.nlp.translation.search.pair_features import build_decoder_pairs
from drm_core.utils.arrays import Ragged
from drm_core.utils.vocabulary import Vocabulary

# Returns the tree table of tokenised lines, which it numbers from 0.
TreeSource = Callable[[list[str]], pd.DataFrame]


class SourceSettings(NamedTuple):
    language: str  # a tag, such as zh-Hans
    is_tokenized: bool  # whether the corpus came tokenised
    parser: str | None  # None if the corpus came with its trees
    parser_model: str | None
    fold_prepositions: bool
    keep_punctuation: bool
    pair_types: list[str]  # empty for the baseline
    log_probabilities: bool
    encoder: str | None
    is_segmented: bool = False  # whether drm split the corpus into words; version 2 never did


def create_parser(settings: SourceSettings, device: str) -> TreeSource:
    is_spacy = settings.parser == "spacy"
    locate_model = locate_spacy_model if is_spacy else locate_stanza_model
    parse = spacy_parser.parse if is_spacy else stanza_parser.parse
    model = locate_model(settings.parser_model, settings.language)
    return lambda lines: parse(lines, 0, MAX_TOKENS, model, settings.language, device)


def score_pairs(
    lines: list[str],
    trees: pd.DataFrame,
    classifiers: Sequence[Any],
    settings: SourceSettings,
    wordnet: dict[str, Path],
    device: str,
) -> Ragged:
    """Return each line's PAIRs, scored by the `classifiers` of one system."""
    vocabulary, numbers = Vocabulary(), np.arange(len(lines))
    source = vocabulary.encode_lines([lowercase_text(line, settings.language) for line in lines])
    options = settings.fold_prepositions, settings.keep_punctuation
    words = annotate_words(source, numbers, vocabulary.words, [trees], wordnet, *options)
    tables = [find_pairs(words, pair_type) for pair_type in settings.pair_types]
    if isinstance(classifiers[0], NeuralClassifier):
        encoder = locate_encoder(str(settings.encoder))
        shards = [encode_sentences(lines, MAX_TOKENS, encoder, device)]
        swaps = list(
            predict_neural_swaps(classifiers[0], shards, numbers, words, tables, device).values()
        )
    else:
        swaps = list(map(_predict_swaps, classifiers, tables, strict=True))
    return build_decoder_pairs(source, tables, swaps, settings.log_probabilities)


def _predict_swaps(classifier: Any, pairs: pd.DataFrame) -> Any:
    if not isinstance(classifier, MaxEntClassifier):
        return classifier.predict_swaps(pairs)
    features = hash_templates(pairs, list(classifier.templates))
    return expit(classifier.sum_weights(features, len(pairs)))
