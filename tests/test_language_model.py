import math

import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drm_core.io.text import read_lines, read_text
from drm_core.nlp.language_model.kneser_ney import estimate_ngrams
from drm_core.utils.vocabulary import Vocabulary


def estimate_from_lines(lines, order):
    vocabulary = Vocabulary()
    orders, fallback_orders = estimate_ngrams(vocabulary.encode_lines(lines), order)
    words = [word.strip() for word in vocabulary.words]
    ngrams = {
        tuple(words[word] for word in gram): (log_prob / math.log(10), backoff / math.log(10))
        for ngrams in orders
        for gram, log_prob, backoff in zip(*ngrams, strict=True)
    }
    return ngrams, fallback_orders


def test_probabilities_and_backoffs_match_lmplz(shared):
    directory = shared / "data/moses/tiny"
    actual, fallback_orders = estimate_from_lines(read_lines(directory / "lm-train.ja"), 5)
    expected = oracles.parse_arpa(read_text(directory / "lm.arpa.gz"))
    assert actual.keys() == expected.keys()
    assert max(abs(actual[g][i] - expected[g][i]) for g in actual for i in (0, 1)) < 1e-4
    assert fallback_orders == []


sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=7)


@given(st.lists(sentences, min_size=1, max_size=30), st.integers(1, 5), sentences)
def test_probabilities_sum_to_one_in_every_context(corpus, order, context):
    ngrams, _ = estimate_from_lines([" ".join(words) for words in corpus], order)
    history = ["<s>", *(word if (word,) in ngrams else "<unk>" for word in context)]
    total = sum(
        10 ** oracles.log10_next(ngrams, (*history, gram[0]))
        for gram in ngrams
        if len(gram) == 1 and gram != ("<s>",)
    )
    assert total == pytest.approx(1)


def test_a_small_corpus_reports_the_orders_with_fallback_discounts():
    assert estimate_from_lines(["a b", "a c", "b c", "c a"], 3)[1] == [1, 2, 3]
