"""Properties of the readers of ARPA files, rule tables and moses.ini."""

import math
from contextlib import suppress
from random import Random

import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_lines
from test_moses import FILES, PHRASE_INI

from drm_core import InputError
from drm_core.cli.moses_model import load_translator
from drm_core.nlp.language_model.sentences import compute_log_probabilities
from drm_core.nlp.translation.grammar.rules import GAP, SECOND_GAP
from drm_core.nlp.translation.moses.arpa import read_arpa
from drm_core.nlp.translation.moses.config import read_config
from drm_core.nlp.translation.moses.rule_table import read_rule_table
from drm_core.utils.vocabulary import Vocabulary

WORDS = ["a", "ü", "1.5", "-", "&#91;", "x\u00a0y"]
words = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("model")


@given(st.integers(0, 999), st.integers(1, 4), words, st.sampled_from(["\t", " "]))
def test_arpa_scores_equal_the_backoff_formula(directory, seed, order, sentence, space):
    ngrams, vocabulary = oracles.random_ngrams(Random(seed), WORDS[1:], order), Vocabulary()
    lines = [line.replace("\t", space) for line in oracles.format_arpa(ngrams)]
    model = read_arpa(write_lines(directory / "lm", lines), vocabulary)
    actual = compute_log_probabilities(model, vocabulary.encode_lines([" ".join(sentence)]))
    assert actual[0] == pytest.approx(oracles.log_probability(ngrams, sentence), rel=1e-5)


@st.composite
def rules(draw):
    gaps = [GAP, SECOND_GAP][: draw(st.integers(0, 2))]
    source, target = gaps[:1] + draw(words) + gaps[1:], draw(st.permutations(gaps + draw(words)))
    return source, target, draw(st.sampled_from([1, 0.5, 1e-07]))


@given(st.lists(rules(), min_size=1, max_size=6))
def test_rule_tables_round_trip(directory, table):
    def format_line(source, target, score):
        sides = [
            " ".join(w if isinstance(w, str) else "[X][X]" for w in side)
            for side in (source, target)
        ]
        links = [f"{source.index(g)}-{target.index(g)}" for g in (GAP, SECOND_GAP) if g in source]
        return (
            f"{sides[0]} [X] ||| {sides[1]} [X] ||| {score} ||| {' '.join(links)} ||| 1 1 1 ||| |||"
        )

    vocabulary = Vocabulary()
    grammar = read_rule_table(
        write_lines(directory / "table", [format_line(*r) for r in table]), vocabulary, 1
    )

    def decode_symbols(row):
        return [vocabulary.words[symbol] if symbol >= 0 else symbol for symbol in row.tolist()]

    actual = [
        (
            decode_symbols(source),
            decode_symbols(grammar.targets.row(rule)),
            round(float(grammar.log_scores[rule, 0]), 3),
        )
        for side, source in enumerate(grammar.sources.rows())
        for rule in range(*grammar.first_rule[side : side + 2])
    ]
    expected = [
        ([GAP if w == SECOND_GAP else w for w in source], target, round(math.log(score), 3))
        for source, target, score in table
    ]
    assert sorted(actual, key=str) == sorted(expected, key=str)


@given(st.lists(st.floats(-9, 9), min_size=8, max_size=8), st.randoms())
def test_weights_are_matched_by_name_in_any_order(directory, values, rng):
    weights = {"LM0": values[:1], "WordPenalty0": values[1:2], "PhrasePenalty0": values[2:3]}
    weights |= {"TranslationModel0": values[3:7], "TranslationModel1": values[7:]}
    lines = [f" {name}= {' '.join(map(str, row))} # note" for name, row in weights.items()]
    rng.shuffle(lines)
    for name, text in FILES.items():
        write_lines(directory / name, [text])
    features = FILES["moses.ini"].partition("[weight]")[0]
    config = read_config(write_lines(directory / "moses.ini", ["[weight]", *lines, features]))
    assert {name: config.weights[row].tolist() for name, row in config.columns.items()} == weights


@pytest.mark.parametrize(
    "damaged", ["moses.ini", "rules", "lm.arpa", PHRASE_INI, "phrases", "reordering"]
)
@settings(max_examples=25)
@given(st.floats(0, 1), st.integers(0, 8), st.text("[]X|\\-=\n\t 019e.", max_size=4))
def test_a_damaged_model_loads_or_is_refused_with_a_message(
    directory, damaged, fraction, deleted_count, inserted
):
    for name, text in FILES.items():
        offset = int(fraction * len(text))
        write_lines(
            directory / name,
            [
                text[:offset] + inserted + text[offset + deleted_count :]
                if name == damaged
                else text
            ],
        )
    is_phrase_based = damaged in (PHRASE_INI, "phrases", "reordering")
    path = directory / (PHRASE_INI if is_phrase_based else "moses.ini")
    with suppress(InputError):
        assert "zz" in load_translator(path, 10, directory).translate(0, "house zz")[0]
