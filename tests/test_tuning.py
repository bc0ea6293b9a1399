import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from drm_core import Study
from drm_core.nlp.translation.hiero.decoder import HieroDecoder
from drm_core.nlp.translation.hiero.features import (
    COHERENCE,
    MONOTONE,
    SWAP,
    UNALIGNED,
    UNKNOWN_WORDS,
)
from drm_core.nlp.translation.moses.config import read_config
from drm_core.nlp.translation.replicates import SearchConfig, translate_sentences
from drm_core.nlp.translation.tuning import search_width
from drm_core.nlp.translation.tuning import weights as tuning
from drm_core.nlp.translation.tuning.bleu import compute_bleu, count_matches
from drm_core.nlp.translation.tuning.candidates import (
    Candidates,
    collect_candidates,
    merge_candidates,
    rescore_candidates,
)
from drm_core.nlp.translation.tuning.mira import optimise_weights
from drm_core.nlp.translation.tuning.search_width import MAX_BLEU_LOSS, WIDENING
from drm_core.nlp.translation.tuning.weights import (
    DIVERGENCE_MARGIN,
    TuningConfig,
    draw_tuning_sample,
    tune_initial_state,
    tune_weights,
)
from drm_core.utils.arrays import Ragged
from drm_core.utils.vocabulary import decode_tokens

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
    weights = optimise_weights(pool, np.array([-0.2, 0.2, 0.5]), np.arange(200), rng)
    assert weights @ truth / np.linalg.norm(weights) / np.linalg.norm(truth) > 0.98


def test_rescoring_gives_the_features_of_decoding_with_the_pairs(demo):
    outputs = [demo.pipeline.model, demo.get_pipeline("baseline").weights[0]]
    model, weights, pairs = demo.runner.get(
        [*outputs, demo.get_pipeline("dd-lex").plan_decoder_pairs("tune", 1)]
    )
    assert not weights[[COHERENCE, MONOTONE, SWAP, UNALIGNED]].any()
    (source, references, lines), decoder = demo.corpus.tune, HieroDecoder(model, weights, 50)
    rows = np.arange(len(lines))
    lists = [decoder.translate(source.row(row), pairs.row(row), 20) for row in rows]
    actual = collect_candidates(lists, references)
    blank = rescore_candidates(actual, Ragged(pairs.values[:0], 0 * pairs.starts), rows, COHERENCE)
    assert actual.features[:, SWAP].any()
    assert not blank.features[:, SWAP].any()
    np.testing.assert_array_equal(
        rescore_candidates(blank, pairs, rows, COHERENCE).features, actual.features
    )


def test_coherence_can_be_turned_off(demo):
    model, pairs = demo.runner.get(
        [demo.pipeline.model, demo.get_pipeline("hd-lex").plan_decoder_pairs("tune", 1)]
    )
    data, config = (model, *demo.corpus.tune[:2]), TuningConfig(1, SearchConfig(50), 20, 1)
    start = tune_initial_state(*data, config)
    assert tune_weights(*data, {"1": pairs}, True, start, config)["1"].weights[COHERENCE] != 0
    assert tune_weights(*data, {"1": pairs}, False, start, config)["1"].weights[COHERENCE] == 0


def test_tuned_weights_have_the_scale_of_moses(demo, shared):
    moses = read_config(shared / "data/moses/tatoeba-entr/moses.ini").weights
    ours = demo.runner.get(demo.get_pipeline("hd-lex").weights[0])
    assert ours[UNKNOWN_WORDS] == moses[UNKNOWN_WORDS]
    assert np.abs(ours).sum() == pytest.approx(np.abs(moses).sum())


def score_weights(demo, weights, pairs=None, pop_limit=50, split="tune"):
    text, model = getattr(demo.corpus, split), demo.runner.get(demo.pipeline.model)
    output = translate_sentences(model, text.source, {"1": pairs}, [weights], pop_limit)["1"]
    lines, references = (decode_tokens(side, demo.corpus.words) for side in (output, text.target))
    return sacrebleu.corpus_bleu(lines, [references], tokenize="none", force=True).score


@given(st.lists(st.tuples(sentences, sentences), max_size=5))
def test_corpus_bleu_is_sacrebleus(pairs):
    pairs = [([0, 1, 2, 3], [0, 1, 2, 3]), *pairs]  # so that no order needs smoothing
    counts = [count_matches(Ragged.from_rows([h]), np.array(r, np.int32)) for h, r in pairs]
    actual = compute_bleu(np.concatenate(counts), np.array([len(r) for _, r in pairs]))
    lines, references = ([join_words(pair[side]) for pair in pairs] for side in (0, 1))
    expected = sacrebleu.corpus_bleu(lines, [references], tokenize="none", force=True)
    assert actual == pytest.approx(expected.score)


def test_the_tuning_score_is_that_of_the_final_weights(demo):
    rich = demo.get_pipeline("rich")
    weights, pairs = demo.runner.get([rich.weights[0], rich.plan_decoder_pairs("tune", 1)])
    actual = demo.tuning_scores.set_index("system").loc["rich", "tuning_bleu"]
    assert actual == pytest.approx(score_weights(demo, weights, pairs), abs=1)  # on shared charts
    alone = Study(demo.settings.model_copy(update={"shared_search": False, "systems": ["rich"]}))
    weights = alone.runner.get(alone.get_pipeline("rich").weights[0])
    assert alone.tuning_scores["tuning_bleu"][1] == pytest.approx(
        score_weights(demo, weights, pairs)
    )


def test_diverging_tuning_keeps_its_initial_weights(demo, monkeypatch):
    model = demo.runner.get(demo.pipeline.model)
    data, config = (model, *demo.corpus.tune[:2]), TuningConfig(1, SearchConfig(50), 20, 1)
    start = tune_initial_state(*data, config)
    monkeypatch.setattr(tuning, "optimise_weights", lambda pool, weights, *_: -abs(weights))

    tuned = tune_weights(*data, {"1": None}, True, start, config)["1"]

    assert (
        score_weights(demo, tuned.weights)
        >= score_weights(demo, start.weights) - DIVERGENCE_MARGIN
        > 10
    )


def test_each_further_run_redraws_the_tuning_sentences():
    first, second, third = (draw_tuning_sample(2000, 1, run) for run in (1, 2, 3))
    assert first.tolist() == list(range(2000))
    assert len(second) == len(third) == 2000
    assert len(set(second)) == pytest.approx(2000 * (1 - 1 / np.e), rel=0.05)
    assert set(second) != set(third)


def test_the_chosen_pop_limit_loses_little_on_other_sentences(demo, monkeypatch):
    """The demo's search is easy, so its candidates are scaled down."""
    monkeypatch.setattr(search_width, "POP_LIMITS", (3, 10, 30, 100, 300))
    monkeypatch.setattr(search_width, "_NARROW_POP_LIMIT", 1)
    model, weights = demo.runner.get(
        [demo.pipeline.model, demo.get_pipeline("baseline").weights[0]]
    )

    limit, trials = search_width.choose_pop_limit(model, *demo.corpus.tune[:2], weights)

    def measure_loss(limit):
        narrow, wide = (
            score_weights(demo, weights, None, each, "test") for each in (limit, WIDENING * limit)
        )
        return wide - narrow

    assert trials["pop_limit"].iloc[-1] == limit
    assert measure_loss(limit) < MAX_BLEU_LOSS < measure_loss(3)
