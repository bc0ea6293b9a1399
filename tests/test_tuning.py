import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from drm_core.translation.hiero.decoder import HieroDecoder
from drm_core.translation.hiero.features import (
    COHERENCE,
    MONOTONE,
    SWAP,
    UNALIGNED,
    UNKNOWN_WORDS,
)
from drm_core.translation.moses.config import read_config
from drm_core.translation.tuning.bleu import count_matches
from drm_core.translation.tuning.candidates import (
    Candidates,
    decode_candidates,
    merge_candidates,
    rescore_candidates,
)
from drm_core.translation.tuning.mira import optimise_weights
from drm_core.translation.tuning.weights import TuningConfig, tune_initial_state, tune_weights
from drm_core.utils.arrays import Ragged

sentences = st.lists(st.integers(0, 3), min_size=1, max_size=12)
WORDS = ["ab", "cde", "f.", "ghi"]


def join_words(words):
    return " ".join(WORDS[word] for word in words)


@given(st.lists(sentences, min_size=1, max_size=4), sentences)
def test_match_counts_are_sacrebleus(hypotheses, reference):
    actual = count_matches(Ragged.from_rows(hypotheses), np.array(reference, np.int32))
    for row, words in zip(actual.tolist(), hypotheses, strict=True):
        expected = sacrebleu.sentence_bleu(
            join_words(words), [join_words(reference)], tokenize="none"
        )
        assert row == [*expected.counts, expected.sys_len]


def test_mira_recovers_the_weights_that_decide_bleu():
    rng = np.random.default_rng(0)
    truth, features = np.array([1.0, -0.5, 0.0]), rng.normal(size=(200 * 30, 3))
    correct = np.clip(np.round(10 + 2.5 * features @ truth), 4, 20)
    matches = np.column_stack([*(correct - n for n in range(4)), np.full(len(correct), 20)])
    starts = np.arange(0, len(correct) + 1, 30)
    lists = Candidates(starts, features.astype(np.float32), matches.astype(np.int16), None)
    pool = merge_candidates([lists, lists], np.arange(3), Ragged.from_rows([[0] * 20] * 200))
    assert pool.starts.tolist() == starts.tolist()
    weights = optimise_weights(pool, np.array([-0.2, 0.2, 0.5]), rng)
    assert weights @ truth / np.linalg.norm(weights) / np.linalg.norm(truth) > 0.98


def test_rescoring_gives_the_features_of_decoding_with_the_pairs(demo):
    outputs = [demo.plan.model_plan.model, demo.plan.plan_weights("baseline", 1)]
    model, weights, pairs = demo.runner.get([*outputs, demo.plan.plan_pairs("dd-lex", "tune")])
    assert not weights[[COHERENCE, MONOTONE, SWAP, UNALIGNED]].any()
    actual = decode_candidates(HieroDecoder(model, weights, 50), *demo.corpus.tune[:2], pairs, 20)
    blank = rescore_candidates(actual, Ragged(pairs.values[:0], 0 * pairs.starts), COHERENCE)
    assert actual.features[:, SWAP].any()
    assert not blank.features[:, SWAP].any()
    np.testing.assert_array_equal(
        rescore_candidates(blank, pairs, COHERENCE).features, actual.features
    )


def test_coherence_can_be_turned_off(demo):
    model, pairs = demo.runner.get(
        [demo.plan.model_plan.model, demo.plan.plan_pairs("hd-lex", "tune")]
    )
    data, config = (model, *demo.corpus.tune[:2]), TuningConfig(1, 50, 20, 1, 1)
    start = tune_initial_state(*data, config)
    assert tune_weights(*data, [pairs], True, start, config)[COHERENCE] != 0
    assert tune_weights(*data, [pairs], False, start, config)[COHERENCE] == 0


def test_tuned_weights_have_the_scale_of_moses(demo, shared):
    moses = read_config(shared / "data/moses/tatoeba-entr/moses.ini").weights
    ours = demo.runner.get(demo.plan.plan_weights("hd-lex", 1))
    assert ours[UNKNOWN_WORDS] == moses[UNKNOWN_WORDS]
    assert np.abs(ours).sum() == pytest.approx(np.abs(moses).sum())
