"""Read and index the tables of a Moses model, in a form that the cache can store."""

from pathlib import Path
from typing import NamedTuple

from drm_core.nlp.translation.grammar.rules import Grammar
from drm_core.nlp.translation.hiero.table import RuleTable, index_rules
from drm_core.nlp.translation.moses.arpa import LoadedLanguageModel
from drm_core.nlp.translation.moses.rule_table import read_phrase_table, read_rule_table
from drm_core.nlp.translation.phrase.table import PhraseTable, index_phrases
from drm_core.utils.vocabulary import Vocabulary


class LoadedRules(NamedTuple):
    words: list[str]  # the language model's vocabulary, then the table's other words
    grammar: Grammar
    table: RuleTable | PhraseTable


def load_rules(path: Path, lm: LoadedLanguageModel, score_count: int) -> LoadedRules:
    vocabulary = Vocabulary(lm.words)
    grammar = read_rule_table(path, vocabulary, score_count)
    return LoadedRules(vocabulary.words, grammar, index_rules(grammar, lm.model))


def load_phrases(
    path: Path, reordering_path: Path | None, lm: LoadedLanguageModel, score_count: int
) -> LoadedRules:
    vocabulary = Vocabulary(lm.words)
    grammar = read_phrase_table(path, reordering_path, vocabulary, score_count)
    return LoadedRules(vocabulary.words, grammar, index_phrases(grammar, lm.model))
