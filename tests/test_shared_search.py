"""Rescoring a stored chart, against searching anew."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_decoder import assert_features_are_recounts

from drm_core import Study, TranslationSystem
from drm_core.nlp.translation.hiero import rescoring
from drm_core.nlp.translation.hiero.rescoring import ChartDecoder
from drm_core.studies.reordering.explorer.explorer import Explorer
from drm_core.utils.vocabulary import decode_tokens


def load_system(demo, name):
    pipeline = demo.get_pipeline(name)
    pairs = [pipeline.plan_decoder_pairs("test", run) for run in (1, 2)]
    return demo.runner.get([pipeline.model, pipeline.weights, pairs])


@settings(max_examples=15)
@given(st.integers(0, 899), st.integers(0, 999))
def test_rescored_lists_are_sorted_and_their_features_are_recounts(demo, row, seed):
    model, (guide, *_), (guide_pairs, pairs) = load_system(demo, "curve-4")
    weights = guide * np.random.default_rng(seed).normal(1, 0.7, len(guide))
    decoder, words = ChartDecoder(model, guide, 50), demo.corpus.test.source.row(row)
    best, chart = decoder.search(words, guide_pairs.row(row))
    nbest = decoder.rescore(chart, weights, words, pairs.row(row), 20)
    assert_features_are_recounts(nbest, pairs.row(row).tolist(), weights)
    assert (np.diff(nbest.scores) < 1e-4).all()
    own = decoder.rescore(chart, guide, words, guide_pairs.row(row))
    assert own.scores[0] == pytest.approx(best.scores[0], abs=1e-4)


def test_an_unpruned_chart_gives_the_lists_of_a_wide_search_with_other_weights(demo, monkeypatch):
    monkeypatch.setattr(rescoring, "_MIN_CHART_SIZE", 10**5)
    model, (guide, weights, _), (guide_pairs, pairs) = load_system(demo, "curve-4")
    shared, alone = ChartDecoder(model, guide, 10_000), model.create_decoder(weights, 10_000)
    source = demo.corpus.test.source
    for row in np.flatnonzero(source.lengths <= 6)[:40]:
        words, sentence_pairs = source.row(row), pairs.row(row)
        chart = shared.search(words, guide_pairs.row(row))[1]
        actual = shared.rescore(chart, weights, words, sentence_pairs, 3)
        expected = alone.translate(words, sentence_pairs, 3)
        np.testing.assert_allclose(actual.scores, expected.scores, atol=1e-3)


def test_a_chart_of_tied_derivations_stays_within_its_limit(demo):
    model, (weights, *_), (pairs, _) = load_system(demo, "curve-4")
    source = demo.corpus.test.source
    words, sentence_pairs = (each.row(source.lengths.argmax()) for each in (source, pairs))
    decoder = ChartDecoder(model, 0 * weights, 500)
    chart = decoder.search(words, sentence_pairs)[1]
    assert len(chart.hypotheses) <= 6 * len(words) ** 2 + 1
    assert decoder.rescore(chart, weights, words, sentence_pairs).words.size == 1


def test_sharing_leaves_a_systems_mean_bleu_within_its_tuning_noise(demo):
    changes = {"shared_search": False, "systems": ["curve-7"]}
    alone = Study(demo.settings.model_copy(update=changes)).systems.groupby("system")["bleu"]
    shared = demo.system_means.set_index("system")["bleu"]
    assert ((shared - alone.mean()).dropna().abs() < 2 * alone.std().max()).all()


def test_a_later_run_translates_as_it_was_scored_when_saved_or_explored(demo, tmp_path):
    expected = demo.translations("curve-4", 2)
    assert expected != demo.translations("curve-4", 1)
    system = demo.system("curve-4", 2)
    source = decode_tokens(demo.corpus.test.source, demo.corpus.words)
    assert system.translate(source, tokenized=True) == expected
    explorer = Explorer(demo, 2)
    assert [" ".join(explorer.explain("curve-4", row).words) for row in range(200)] == expected[
        :200
    ]
    demo.system("baseline", 3).save(tmp_path / "saved")
    loaded = TranslationSystem.load(tmp_path / "saved")
    assert loaded.translate(source, tokenized=True) == demo.translations("baseline", 3)
