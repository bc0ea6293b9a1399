import itertools
import math
from random import Random

import numpy as np
import oracles
import phrase_oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_lines

from drm_core import Study
from drm_core.nlp.translation.moses.arpa import read_arpa
from drm_core.nlp.translation.moses.rule_table import read_phrase_table
from drm_core.nlp.translation.phrase.decoder import PhraseDecoder, PhraseModel
from drm_core.nlp.translation.phrase.features import LM, NAMES, UNKNOWN_WORDS
from drm_core.nlp.translation.phrase.table import index_phrases
from drm_core.nlp.translation.search.decoder import COPY
from drm_core.nlp.translation.search.pair_features import PAIR
from drm_core.utils.vocabulary import Vocabulary, decode_tokens

SEEDS = st.integers(0, 10**9)
NO_PRUNING = {"pop_limit": 100_000, "beam": math.inf}


def draw_phrase_pair(rng):
    source = tuple(rng.choices("abc", k=rng.choice([1, 1, 2, 2, 3])))
    target = tuple(rng.choices("uvwxz", k=rng.randint(1, 3)))  # the LM lacks z
    points = itertools.product(range(len(source)), range(len(target)))
    links = tuple(point for point in points if rng.random() < 0.4)
    scores = [round(rng.uniform(0.01, 1), 3) for _ in range(4)]
    reordering = rng.choices([0.2, 0.6], k=6) if rng.random() < 0.8 else []
    return phrase_oracle.PhrasePair(source, target, links, tuple(scores), tuple(reordering))


class RandomTask:
    """A random phrase table, language model, sentence, classifier and weights."""

    def __init__(self, seed, length, directory, pair_count=9):
        rng = Random(seed)
        drawn_pairs = [draw_phrase_pair(rng) for _ in range(pair_count)]
        self.table = list({pair[:2]: pair for pair in drawn_pairs}.values())
        self.ngrams = oracles.random_ngrams(rng, "uvwx", order=rng.randint(1, 5))
        self.sentence = rng.choices("abc", k=length)
        positions = [
            p for p in itertools.combinations(range(length), 2) if rng.random() < 3 / length
        ]
        self.pairs = np.array([(*pair, rng.random(), rng.random()) for pair in positions], PAIR)
        self.weights = np.array([rng.uniform(-1.5, 1.5) for _ in NAMES])
        self.weights[[LM, UNKNOWN_WORDS]] = rng.uniform(0.1, 1), 0.02

        self.vocabulary = Vocabulary()
        arpa = write_lines(directory / "lm", oracles.format_arpa(self.ngrams))
        lm = read_arpa(arpa, self.vocabulary)
        phrase_lines = [pair.format_line(pair.scores) for pair in self.table]
        reordering_lines = [p.format_line(p.reordering) for p in self.table if p.reordering]
        grammar = read_phrase_table(
            write_lines(directory / "phrases", phrase_lines),
            write_lines(directory / "reordering", reordering_lines) if reordering_lines else None,
            self.vocabulary,
            4,
        )
        self.model = PhraseModel(grammar, lm, index_phrases(grammar, lm))
        self.words = self.vocabulary.encode(self.sentence)

    def create_decoder(self, **options):
        return PhraseDecoder(self.model, self.weights, **options)

    def score_derivation(self, derivation, pairs):
        text, values = phrase_oracle.compute_features(derivation, self.ngrams, pairs.tolist())
        return text, np.array([values[name] for name in NAMES])

    def enumerate_translations(self, distortion_limit, pairs):
        """Map each translation to the feature vectors of its derivations."""
        options = phrase_oracle.list_options(self.table, self.sentence)
        positions, vectors = set(range(len(self.sentence))), {}
        for derivation in phrase_oracle.generate_derivations(options, positions, distortion_limit):
            text, vector = self.score_derivation(derivation, pairs)
            vectors.setdefault(text, []).append(vector)
        return vectors

    def read_derivation(self, nbest):
        options = phrase_oracle.list_options(self.table, self.sentence)
        by_text = {(start, end, pair.target): pair for start, end, pair in options}
        for rule, _, start, end, _ in nbest.steps.tolist():
            ids = self.words[start:end] if rule == COPY else self.model.grammar.targets.row(rule)
            yield start, end, by_text[start, end, tuple(self.vocabulary.words[i] for i in ids)]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("model")


@settings(max_examples=100)
@given(SEEDS, st.integers(0, 5), st.sampled_from([0, 2, 3, 4, 62]))
def test_unpruned_nbest_list_equals_brute_force(directory, seed, length, distortion_limit):
    task = RandomTask(seed, length, directory, pair_count=9 if length < 5 else 5)
    vectors = task.enumerate_translations(distortion_limit, task.pairs)
    best_scores = {text: max(rows @ task.weights) for text, rows in vectors.items()}

    decoder = task.create_decoder(distortion_limit=distortion_limit, **NO_PRUNING)
    nbest = decoder.translate(task.words, task.pairs, 25)

    texts = decode_tokens(nbest.words, task.vocabulary.words)
    assert len(set(texts)) == len(texts)
    assert nbest.scores == pytest.approx(sorted(best_scores.values(), reverse=True)[:25], abs=1e-3)
    assert nbest.features @ task.weights == pytest.approx(nbest.scores, abs=1e-3)
    for text, score, features in zip(texts, nbest.scores, nbest.features, strict=True):
        assert score == pytest.approx(best_scores[text], abs=1e-3)
        assert np.isclose(vectors[text], features, atol=1e-3).all(axis=1).any()


@settings(max_examples=30)
@given(SEEDS, st.integers(20, 200), st.sampled_from([1, 3, 40]), st.sampled_from([6, 62]))
def test_pruned_search_of_a_long_sentence_equals_a_recount(
    directory, seed, length, pop_limit, distortion_limit
):
    task = RandomTask(seed, length, directory, pair_count=30)
    decoder = task.create_decoder(pop_limit=pop_limit, distortion_limit=distortion_limit)
    for size in (1, 10):
        nbest = decoder.translate(task.words, task.pairs, size)
        derivation = list(task.read_derivation(nbest))
        positions = [i for start, end, _ in derivation for i in range(start, end)]
        assert sorted(positions) == list(range(length))
        text, expected = task.score_derivation(derivation, task.pairs)
        assert decode_tokens(nbest.words, task.vocabulary.words)[0] == text
        assert nbest.features[0] == pytest.approx(expected, rel=1e-4, abs=1e-3)
        # The search added up its scores phrase by phrase, without these totals.
        assert nbest.scores == pytest.approx(nbest.features @ task.weights, rel=1e-5, abs=3e-3)
        assert all(nbest.leftmost[0, s] <= t for s, t in nbest.links)
        assert len(nbest.links) == sum(len(pair.links) for _, _, pair in derivation)


def test_zero_weights_still_give_a_translation(directory):
    task = RandomTask(3, 12, directory)
    task.weights[:] = 0
    assert task.create_decoder(pop_limit=10).translate(task.words).scores.tolist() == [0]


def test_a_classifier_improves_the_phrase_based_demo(cache_dir):
    study = Study.load(
        "demo", decoder="phrase", systems=["rich"], tuning_runs=1, cache_dir=cache_dir
    )
    bleu = study.systems.set_index("system")["bleu"]
    assert 45 < bleu["baseline"] < bleu["rich"] - 2
    assert set(NAMES) <= set(study.weights.columns)
