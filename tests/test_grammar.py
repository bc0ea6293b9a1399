import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import parse_links

from drm_core.io.text import read_lines
from drm_core.nlp.language_model.kneser_ney import train_language_model
from drm_core.nlp.translation.grammar import extraction
from drm_core.nlp.translation.grammar.extraction import extract_grammar
from drm_core.nlp.translation.grammar.on_demand import build_rule_index, query_grammar
from drm_core.nlp.translation.grammar.rules import HIERO_LIMITS
from drm_core.nlp.translation.model_builders import MODEL_BUILDERS, build_model_index, query_model
from drm_core.nlp.translation.moses.rule_table import read_phrase_table, read_rule_table
from drm_core.nlp.translation.phrase.extraction import extract_phrase_table
from drm_core.utils.arrays import Ragged
from drm_core.utils.vocabulary import Vocabulary


def convert_to_dict(grammar):
    """{(source, target): (scores, links)}"""
    rules = {}
    for side, source in enumerate(grammar.sources.rows()):
        for rule in range(*grammar.first_rule[side : side + 2]):
            links = grammar.links[slice(*grammar.targets.starts[rule : rule + 2])]
            key = tuple(source.tolist()), tuple(grammar.targets.row(rule).tolist())
            rules[key] = np.exp(grammar.log_scores[rule]), links.tolist()
    assert len(rules) == len(grammar.log_scores)
    return rules


def assert_same_rules(actual, expected):
    assert actual.keys() == expected.keys()
    scores = [[rules[key][0] for key in actual] for rules in (actual, expected)]
    np.testing.assert_allclose(*scores, rtol=1e-4)
    assert [actual[key][1] for key in actual] == [expected[key][1] for key in actual]


def read_aligned_text(directory, vocabulary):
    source, target = (
        vocabulary.encode_lines(read_lines(directory / f"train.{x}")) for x in ("en", "ja")
    )
    return source, target, parse_links(read_lines(directory / "train.align"))


@pytest.fixture(scope="module")
def tiny(shared):
    directory, vocabulary = shared / "data/moses/tiny", Vocabulary()
    text = read_aligned_text(directory, vocabulary)
    moses = convert_to_dict(read_rule_table(directory / "rule-table.gz", vocabulary, 4))
    return text, moses


def test_rules_scores_and_links_match_moses(tiny):
    text, moses = tiny
    assert len(moses) == 11_662
    assert_same_rules(convert_to_dict(extract_grammar(*text)), moses)


def test_phrase_pairs_and_reordering_scores_match_moses(shared):
    directory, vocabulary = shared / "data/moses/tiny", Vocabulary()
    text = read_aligned_text(directory, vocabulary)
    paths = directory / "phrase/phrase-table.gz", directory / "phrase/reordering-table.gz"
    moses = convert_to_dict(read_phrase_table(*paths, vocabulary, 4))
    assert len(moses) == 3219
    assert_same_rules(convert_to_dict(extract_phrase_table(*text)), moses)

    sentences = text[0].take(np.arange(12))
    ngrams = {
        tuple(row[i : i + n]) for row in sentences.rows() for i in range(len(row)) for n in range(8)
    }
    expected = {key: rule for key, rule in moses.items() if key[0] in ngrams}
    assert_same_rules(convert_to_dict(extract_phrase_table(*text, [sentences])), expected)


def matches_prefix(symbols, words):
    if not symbols or not words:
        return not symbols
    if symbols[0] < 0:
        return any(matches_prefix(symbols[1:], words[n:]) for n in range(1, len(words) + 1))
    return symbols[0] == words[0] and matches_prefix(symbols[1:], words[1:])


def test_filtering_and_partitioning_keep_every_usable_rule_with_its_scores(tiny, monkeypatch):
    text, moses = tiny
    monkeypatch.setattr(extraction, "_BATCH_SIZE", 500)
    monkeypatch.setattr(extraction, "_PHRASES_PER_PARTITION", 300)
    held_out = text[0].take(np.arange(12))
    # Four sentences in a row make one that is longer than a rule may span.
    held_out = held_out._replace(starts=np.delete(held_out.starts, [1, 2, 3]))
    windows = [row[i : i + 20].tolist() for row in held_out.rows() for i in range(len(row))]
    usable = {
        source
        for source in {source for source, _ in moses}
        if any(matches_prefix(source, window) for window in windows)
    }
    expected = {key: rule for key, rule in moses.items() if key[0] in usable}
    assert 1000 < len(expected) < len(moses) / 2
    assert_same_rules(convert_to_dict(extract_grammar(*text, [held_out])), expected)
    grammar = extract_grammar(*text, [text[0].take(np.arange(8, 60))])
    index = build_rule_index(*text, grammar, HIERO_LIMITS, None)
    assert len(index.stored_keys) > 10
    assert_same_rules(convert_to_dict(query_grammar(index, held_out)), expected)


_WORDS = st.lists(st.integers(3, 6), min_size=1, max_size=7)


@given(
    st.lists(st.tuples(_WORDS, _WORDS), min_size=1, max_size=8),
    _WORDS,
    _WORDS,
    st.sampled_from(list(MODEL_BUILDERS)),
    st.randoms(),
)
def test_on_demand_extraction_gives_the_same_rules_in_the_same_order(
    pairs, seen, sentence, decoder, rng
):
    links = [
        " ".join(f"{i}-{rng.randrange(len(target))}" for i in range(len(source)))
        for source, target in pairs
    ]
    text = *map(Ragged.from_rows, zip(*pairs, strict=True)), parse_links(links)
    seen, sentence = Ragged.from_rows([seen]), Ragged.from_rows([sentence])
    builder, lm = MODEL_BUILDERS[decoder], train_language_model(text[1], 2).model
    model = builder.model_type(builder.extract_grammar(*text, [seen], 2), lm, None)
    actual = query_model(build_model_index(decoder, *text, model, 2), sentence).grammar
    expected = builder.extract_grammar(*text, [sentence], 2)
    np.testing.assert_equal(list_rules(actual), list_rules(expected))


def list_rules(grammar):
    """Sort by source side only, which keeps each side's ranking."""
    return sorted(convert_to_dict(grammar).items(), key=lambda item: item[0][0])


def test_a_swapped_pair_gives_the_rules_of_a_manual_derivation():
    vocabulary = Vocabulary()
    source, target = vocabulary.encode_lines(["a b c"]), vocabulary.encode_lines(["z x y"])
    grammar = extract_grammar(source, target, parse_links(["0-1 1-2 2-0"]))
    words = [*vocabulary.words, "X2", "X1"]
    decoded = {
        tuple(" ".join(words[x] for x in side) for side in key) for key in convert_to_dict(grammar)
    }
    assert decoded == {
        ("a", "x"),
        ("b", "y"),
        ("c", "z"),
        ("a b", "x y"),
        ("a b c", "z x y"),
        ("X1 c", "z X1"),
    }


def test_a_limit_keeps_each_source_sides_best_rules_with_their_scores(tiny):
    text, moses = tiny
    actual = convert_to_dict(extract_grammar(*text, rules_per_source=2))
    assert_same_rules(actual, {key: moses[key] for key in actual})

    def get_top_two_scores(rules):
        products = {}
        for (source, _), (scores, _) in rules.items():
            products.setdefault(source, []).append(np.log(scores).sum())
        return [value for source in sorted(products) for value in sorted(products[source])[-2:]]

    assert len(actual) == len(get_top_two_scores(moses)) < len(moses)
    assert get_top_two_scores(actual) == pytest.approx(get_top_two_scores(moses), abs=1e-3)
