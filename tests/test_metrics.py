import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER

from drm_core.experiment.evaluation import compute_p_values, resample_statistics
from drm_core.io.text import read_lines
from drm_core.nlp.metrics import scoring
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.scoring import (
    TranslationStatistics,
    expand_statistics,
    score_text_outputs,
    score_token_outputs,
)
from drm_core.nlp.metrics.segments import MAX_SEGMENT_TOKENS
from drm_core.statistics.significance import compute_spreads
from drm_core.utils.arrays import Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import Vocabulary

WORDS = ["ab", "cde", "f.", "ğhi"]
SENTENCES = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join)
RAW_LINES = st.text("aAb.,? \t\u00a0&İ😀", max_size=20)


def score_corpus(shards, metric):
    return METRICS[metric].score(expand_statistics(shards, metric).sum(axis=2))[:, 0]


def score_sentence(metric, hypothesis, reference, form="tokenised"):
    return METRICS[metric].score_sentences([hypothesis], [[reference]], form)[0]


@given(st.lists(st.tuples(SENTENCES | st.just(""), *[SENTENCES] * 3), min_size=3, max_size=6))
def test_sharded_scores_equal_sacrebleus_with_several_references(rows):
    *references, first, second = map(list, zip(*rows, strict=True))
    outputs, vocabulary = [first, second, first], Vocabulary()
    data = [vocabulary.encode_lines(output) for output in outputs], references, vocabulary.words
    shards = [score_token_outputs(*data, 0, 2), score_token_outputs(*data, 2, 100)]
    present = [[line or None for line in lines] for lines in references]
    oracles = {
        "bleu": BLEU(lowercase=True, tokenize="none"),
        "ter": TER(),
        "chrf": CHRF(lowercase=True),
    }
    for name, oracle in oracles.items():
        expected = [oracle.corpus_score(output, present).score for output in outputs]
        assert score_corpus(shards, name) == pytest.approx(expected)
        signature = METRICS[name].format_signature(references, "tokenised")
        assert signature == f"{oracle.get_signature()}|input:tokenised"


@given(st.lists(st.tuples(RAW_LINES, RAW_LINES), min_size=1, max_size=4))
@example([("", "")])
@example([("a", "")])
def test_raw_text_gets_sacrebleus_default_scores_and_signatures(rows):
    output, reference = map(list, zip(*rows, strict=True))
    shards = [score_text_outputs([output], [reference])]
    for name, oracle in {"bleu": BLEU(), "ter": TER(), "chrf": CHRF()}.items():
        expected = oracle.corpus_score(output, [reference]).score
        assert score_corpus(shards, name) == pytest.approx([expected])
        assert METRICS[name].format_signature([reference], "raw") == str(oracle.get_signature())
    smoothed = BLEU(smooth_method="add-k", effective_order=True)
    assert METRICS["bleu"].score_sentences(output, [reference], "raw") == pytest.approx(
        [smoothed.sentence_score(line, [other]).score for line, other in rows]
    )


@pytest.mark.parametrize("name", METRICS)
def test_signatures_say_that_the_studys_text_is_lower_cased_and_tokenised(name):
    fields = METRICS[name].format_signature([["a"]], "tokenised").split("|")
    assert {"nrefs:1", "case:lc", "input:tokenised"} <= set(fields)


def test_uniform_ter_is_tokenised_and_cased_like_bleu():
    assert score_sentence("ter", "Vraiment ?", "Vraiment?", "uniform") == 0
    assert score_sentence("ter", "vraiment?", "Vraiment?", "uniform") == 50
    assert "|case:mixed|tok:13a|" in METRICS["ter"].format_signature([["a"]], "uniform")


@pytest.mark.parametrize(
    ("length", "reference_length", "word_count", "repeats"),
    [
        (14, 12, 7, 60),
        (30, 30, 2, 2),  # exhausts the shift candidates
        (60, 20, 25, 2),
        (4, 130, 40, 5),  # leaves the band
        (2, 130, 40, 5),  # widens the band
        (130, 3, 40, 5),
        (75, 80, 250, 2),  # has matches beyond the shift distance
    ],
)
def test_ter_equals_sacrebleus_at_its_search_limits(length, reference_length, word_count, repeats):
    rng = np.random.default_rng(length)
    for _ in range(repeats):
        hypothesis, reference = (
            " ".join(map(str, rng.integers(word_count, size=size)))
            for size in (length, reference_length)
        )
        expected = TER().sentence_score(hypothesis, [reference]).score
        assert score_sentence("ter", hypothesis, reference) == pytest.approx(expected)


def test_a_long_segment_is_scored_and_one_over_the_limit_is_refused():
    words = [str(number) for number in range(MAX_SEGMENT_TOKENS)]
    reference, shifted = " ".join(words), " ".join(words[5:20] + words[:5] + words[20:])
    assert score_sentence("ter", shifted, reference) == pytest.approx(100 / len(words))
    assert score_sentence("chrf", reference, reference) == 100  # its counts overflow int16
    with pytest.raises(InputError, match="has 10,001 tokens; the limit for scoring is 10,000"):
        score_sentence("ter", f"{reference} a", reference)


def test_scoring_refuses_an_output_of_another_length():
    with pytest.raises(ValueError, match="one translation for each reference"):
        score_token_outputs([Ragged.from_rows([[0]])], [["a", "b"]], WORDS)
    with pytest.raises(ValueError, match="one translation for each reference"):
        score_text_outputs([["a", "b"]], [["a"], ["b"]])


def test_multevals_published_table(shared):
    directory = shared / "data/scorers/multeval"
    names = [f"{system}.opt{run}" for system in ("baseline", "sys1", "sys2") for run in range(3)]
    outputs = [read_lines(directory / f"hyps.lc.tok.en.{name}") for name in names]
    references = [read_lines(directory / "refs.test2010.lc.tok.en.0")]
    published = {  # mean, s_sel and s_opt
        "bleu": [[18.5, 0.3, 0.1], [18.8, 0.3, 0.3], [18.5, 0.3, 0.1]],
        "ter": [[65.7, 0.4, 0.2], [64.8, 0.4, 0.6], [65.7, 0.4, 0.2]],
    }
    shards = [score_text_outputs(outputs, references, list(published), "tokenised")]
    for name, rows in published.items():
        statistics = TranslationStatistics(shards, name, 3)
        scores = resample_statistics(statistics, seed=1, count=1000)
        assert np.column_stack([scores.means, *compute_spreads(scores)]).round(1).tolist() == rows
        _, different, identical = compute_p_values(statistics, statistics, 0, seed=1)
        assert different < 0.05
        assert identical == 1


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        ("a b c d", "a b c d", 1),
        ("d c b a", "a b c d", 0),
        # Two clauses are swapped, so 21 of the 55 pairs of words stay in order.
        ("x r s t because y a b c d e", "y a b c d e because x r s t", 21 / 55),
        ("a b z", "a b c d", (2 / 3) ** 0.25 * np.exp(1 - 4 / 3) ** 0.1),
        # The left context puts x at 1, between a and b; the right one would put it at 3.
        ("a x b c", "a x c x b", 5 / 6 * np.exp(1 - 5 / 4) ** 0.1),
        ("a", "a", 1),
        ("", "a", 0),
    ],
)
def test_ribes_examples(hypothesis, reference, expected):
    assert score_sentence("ribes", hypothesis, reference) == pytest.approx(100 * expected)


def match_by_brute_force(words, reference):
    def find_starts(ngram, sentence):
        return [i for i in range(len(sentence)) if sentence[i : i + len(ngram)] == ngram]

    for index in range(len(words)):
        spans = [(s, s + n + 1) for n in range(len(words)) for s in (index - n, index)]
        for start, end in spans:
            if start >= 0 and end <= len(words):
                starts = find_starts(words[start:end], reference)
                if len(starts) == len(find_starts(words[start:end], words)) == 1:
                    yield starts[0] + index - start
                    break


@given(SENTENCES, SENTENCES)
def test_ribes_equals_brute_force(hypothesis, reference):
    words, reference_words = hypothesis.split(), reference.split()
    positions = list(match_by_brute_force(words, reference_words))
    is_ascending = [a < b for a, b in combinations(positions, 2)]
    tau = np.mean(is_ascending or [len(positions) == len(reference_words) == 1])
    brevity_penalty = min(1, math.exp(1 - len(reference_words) / len(words)))
    expected = 100 * tau * (len(positions) / len(words)) ** 0.25 * brevity_penalty**0.1
    assert score_sentence("ribes", hypothesis, reference) == pytest.approx(expected)


def test_each_distinct_translation_of_a_segment_is_decoded_and_scored_once(monkeypatch):
    decoded, decode_tokens = [], scoring.decode_tokens

    def record_lines(sentences, words):
        decoded.extend(decode_tokens(sentences, words))
        return decoded

    monkeypatch.setattr(scoring, "decode_tokens", record_lines)
    outputs = [Ragged.from_rows([[word], [0]]) for word in (0, 1, 0, 0, 1)]
    statistics = score_token_outputs(outputs, [["ab", "cde"]], WORDS)
    assert decoded == ["ab", "ab", "cde"]
    assert statistics.rows["ter"][:, 0].tolist() == [0, 1, 1]
    assert statistics.row_indices.T.tolist() == [[0, 2, 0, 0, 2], [1] * 5]
