import itertools
import math
from random import Random

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_lines

from drm_core.nlp.reordering.orientation import NOT_ALIGNED
from drm_core.nlp.translation.hiero.decoder import HieroDecoder, HieroModel
from drm_core.nlp.translation.hiero.features import LM, NAMES, UNKNOWN_WORDS
from drm_core.nlp.translation.hiero.table import index_rules
from drm_core.nlp.translation.moses.arpa import read_arpa
from drm_core.nlp.translation.moses.rule_table import read_rule_table
from drm_core.nlp.translation.search.pair_features import PAIR
from drm_core.utils.vocabulary import Vocabulary, decode_tokens

SOURCE_WORDS, TARGET_WORDS = "abc", "uvwx"
SHAPES = ["w", "w", "w", "ww", "w0", "0w", "w0w", "0w1", "0w1", "w0w1", "0ww1", "w0w1w"]


def random_rule(random):
    shape = random.choice(SHAPES)
    source = tuple(random.choice(SOURCE_WORDS) if x == "w" else int(x) for x in shape)
    target = [x for x in source if x in (0, 1)]
    target += random.choices(TARGET_WORDS + "z", k=random.randint(1, 3))  # the LM lacks z
    random.shuffle(target)
    words = ([i for i, x in enumerate(side) if x not in (0, 1)] for side in (source, target))
    links = tuple(link for link in itertools.product(*words) if random.random() < 0.45)
    scores = tuple(round(random.uniform(0.01, 1), 3) for _ in range(4))
    return oracles.Rule(source, tuple(target), links, scores)


class Case:
    """A random grammar, language model, sentence, classifier and weights."""

    def __init__(self, seed, length, directory, rule_count=14):
        random = Random(seed)
        self.rules = [random_rule(random) for _ in range(rule_count)]
        self.ngrams = oracles.random_ngrams(random, TARGET_WORDS, order=random.randint(1, 5))
        self.sentence = random.choices(SOURCE_WORDS, k=length)
        self.pairs = [
            (first, second, random.random(), random.random())
            for first, second in itertools.combinations(range(length), 2)
            if random.random() < 3 / length
        ]
        self.weights = np.array([random.uniform(-1.5, 1.5) for _ in NAMES])
        self.weights[[LM, UNKNOWN_WORDS]] = random.uniform(0.1, 1), 0.02

        self.vocabulary = Vocabulary()
        arpa = write_lines(directory / "lm", oracles.format_arpa(self.ngrams))
        lm = read_arpa(arpa, self.vocabulary)
        grammar = read_rule_table(write_lines(directory / "rules", self.rules), self.vocabulary, 4)
        self.model = HieroModel(grammar, lm, index_rules(grammar, lm))

    def decode(self, size, pop_limit, **options):
        decoder = HieroDecoder(self.model, self.weights, pop_limit, **options)
        words = self.vocabulary.encode(self.sentence)
        return decoder.translate(words, np.array(self.pairs, PAIR), size)


def layout(nbest, row):
    leftmost = {i: int(t) for i, t in enumerate(nbest.leftmost[row]) if t != NOT_ALIGNED}
    borders = [*sorted(set(nbest.segments[row].tolist())), nbest.segments.shape[1]]
    return leftmost, tuple(itertools.pairwise(borders))


def assert_features_are_recounts(nbest, pairs, weights):
    for row, values in enumerate(nbest.features):
        expected = oracles.recount(pairs, *layout(nbest, row))
        found = {name: values[NAMES.index(name)] for name in expected}
        assert found == pytest.approx(expected, abs=1e-4)
    # The search added up its scores rule by rule, without seeing these totals.
    np.testing.assert_allclose(nbest.scores, nbest.features @ weights, rtol=1e-5, atol=2e-3)


@settings(max_examples=200)
@given(seed=st.integers(0, 10**9), length=st.integers(0, 6))
def test_without_pruning_the_nbest_list_is_brute_forces(tmp_path_factory, seed, length):
    case = Case(seed, length, tmp_path_factory.mktemp("case"))
    by_text = {}
    for derivation in oracles.all_derivations(case.rules, case.sentence):
        values = oracles.features(derivation, case.ngrams, case.pairs)
        vector = np.array([values[name] for name in NAMES])
        text = " ".join(word for word, _ in derivation.words)
        by_text.setdefault(text, []).append((vector @ case.weights, vector, derivation))
    best = {text: max(score for score, _, _ in found) for text, found in by_text.items()}

    nbest = case.decode(25, 100_000, beam=math.inf)

    texts = decode_tokens(nbest.words, case.vocabulary.words)
    assert len(set(texts)) == len(texts)
    assert nbest.scores == pytest.approx(sorted(best.values(), reverse=True)[:25], abs=1e-3)
    for row, text in enumerate(texts):
        assert nbest.scores[row] == pytest.approx(best[text], abs=1e-3)
        assert any(
            np.allclose(vector, nbest.features[row], atol=1e-3)
            and (oracles.leftmost_positions(derivation), derivation.glue_segments)
            == layout(nbest, row)
            for _, vector, derivation in by_text[text]
        )


@settings(max_examples=25)
@given(seed=st.integers(0, 10**9), length=st.integers(20, 200), pop_limit=st.sampled_from([1, 30]))
def test_features_are_recounts_in_long_pruned_searches(tmp_path_factory, seed, length, pop_limit):
    case = Case(seed, length, tmp_path_factory.mktemp("case"), rule_count=40)
    nbest = case.decode(10, pop_limit)
    assert_features_are_recounts(nbest, case.pairs, case.weights)
    for text, values in zip(
        decode_tokens(nbest.words, case.vocabulary.words), nbest.features, strict=True
    ):
        expected = oracles.log_probability(case.ngrams, text.split())
        assert values[LM] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("system", ["hd-both", "dd-both"])
def test_features_are_recounts_for_every_entry_of_a_tuned_system(demo, system):
    pipeline = demo.get_pipeline(system)
    pairs = pipeline.plan_decoder_pairs("test", 1)
    model, weights, pairs, output = demo.runner.get(
        [pipeline.model, pipeline.weights[0], pairs, pipeline.translations[0]]
    )
    decoder = HieroDecoder(model, weights, demo.settings.pop_limit)
    seen = np.zeros(len(NAMES), bool)
    for sentence, words in enumerate(demo.corpus.test.source.rows()):
        nbest = decoder.translate(words, pairs.row(sentence), 30)
        assert_features_are_recounts(nbest, pairs.row(sentence).tolist(), weights)
        assert nbest.words.row(0).tolist() == output.row(sentence).tolist()
        seen |= nbest.features.any(axis=0)
    assert np.delete(seen, UNKNOWN_WORDS).all()


def test_a_sentence_is_translated_whatever_the_weights(tmp_path):
    case = Case(3, 12, tmp_path)
    case.weights[:] = 0
    assert case.decode(1, 10).scores.tolist() == [0]
