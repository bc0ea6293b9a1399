"""Build each decoder's model for new sentences. An entry in MODEL_BUILDERS adds a decoder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.translation.grammar.extraction import extract_grammar
from drm_core.nlp.translation.grammar.on_demand import (
    RuleIndex,
    ScoreFunction,
    build_rule_index,
    query_grammar,
)
from drm_core.nlp.translation.grammar.rules import HIERO_LIMITS, PHRASE_LIMITS, Grammar, RuleLimits
from drm_core.nlp.translation.hiero.decoder import HieroModel
from drm_core.nlp.translation.hiero.table import index_rules
from drm_core.nlp.translation.phrase.decoder import PhraseModel
from drm_core.nlp.translation.phrase.extraction import add_reordering_scores, extract_phrase_table
from drm_core.nlp.translation.phrase.table import index_phrases
from drm_core.nlp.translation.search.decoder import TranslationModel
from drm_core.utils.arrays import Ragged


class ModelBuilder(NamedTuple):
    model_type: Callable[..., Any]  # a TranslationModel with the fields grammar, lm and table
    extract_grammar: Callable[..., Grammar]  # for known sentences, in one pass over the corpus
    index_grammar: Callable[[Grammar, LanguageModel], Any]  # returns `table`
    limits: RuleLimits
    add_scores: ScoreFunction | None  # the score columns beyond the standard four


MODEL_BUILDERS = {
    "hiero": ModelBuilder(HieroModel, extract_grammar, index_rules, HIERO_LIMITS, None),
    "phrase": ModelBuilder(
        PhraseModel, extract_phrase_table, index_phrases, PHRASE_LIMITS, add_reordering_scores
    ),
}


class ModelIndex(NamedTuple):
    """Everything needed to build the model for any sentence."""

    decoder: str
    rules: RuleIndex
    lm: LanguageModel


def build_model_index(
    decoder: str,
    source: Ragged,
    target: Ragged,
    links: Ragged,
    model: HieroModel | PhraseModel,
    rules_per_source: int | None,
    temporary_directory: Path | None = None,
) -> ModelIndex:
    """Index the corpus from which `model` was built, with the same `rules_per_source`."""
    limits = MODEL_BUILDERS[decoder].limits
    rules = build_rule_index(
        source, target, links, model.grammar, limits, rules_per_source, temporary_directory
    )
    return ModelIndex(decoder, rules, model.lm)


def query_model(
    index: ModelIndex, sentences: Ragged, temporary_directory: Path | None = None
) -> TranslationModel:
    """Return a model that translates `sentences` as one built for them from the corpus does."""
    builder = MODEL_BUILDERS[index.decoder]
    grammar = query_grammar(index.rules, sentences, temporary_directory, builder.add_scores)
    return builder.model_type(grammar, index.lm, builder.index_grammar(grammar, index.lm))
