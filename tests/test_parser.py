"""The PCFG-LA parser."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TREES

from drm_core.nlp.estimation.forests import extract_sentences
from drm_core.nlp.estimation.synthetic import generate_quality_demo
from drm_core.nlp.syntax.constituency.binarising import binarise_trees, share_subtrees
from drm_core.nlp.syntax.constituency.brackets import extract_words
from drm_core.nlp.syntax.constituency.chart import (
    allocate_edges,
    build_coarse_grammar,
    compute_inside,
    prune_chart,
)
from drm_core.nlp.syntax.constituency.grammar import NO_SYMBOL, split_states
from drm_core.nlp.syntax.constituency.hypergraph import run_inside_outside
from drm_core.nlp.syntax.constituency.lexicon import Lexicon
from drm_core.nlp.syntax.constituency.parser import parse_sentences
from drm_core.nlp.syntax.constituency.parseval import compute_f1, count_brackets
from drm_core.nlp.syntax.constituency.training import run_em_step, train_parser
from drm_core.nlp.syntax.constituency.treebank import parse_trees, read_trees

NO_GRADIENT = np.empty(0, np.float32)


@pytest.fixture(scope="module")
def trees():
    return generate_quality_demo(1).treebanks[1]


def test_em_never_lowers_the_likelihood_between_smoothings(trees):
    graph, grammar = binarise_trees(trees[:300]).graph, train_parser(trees, 300, 0, 1).grammars[0]
    is_splittable, rng = np.ones(len(grammar.states), bool), np.random.default_rng(0)
    is_splittable[[0, -1]] = False
    for _ in range(3):
        grammar, no_smoothing = (
            split_states(grammar, is_splittable, rng),
            np.zeros(len(grammar.rules)),
        )
        run_em_step(graph, grammar, no_smoothing + 0.1)
        history = np.array(
            [run_em_step(graph, grammar, no_smoothing).log_likelihood for _ in range(40)]
        )
        assert np.diff(history).min() > -1e-6 * abs(history[0])  # float32's rounding
        assert history[-1] > history[0] + 20


def test_each_states_probabilities_sum_to_one_and_half_of_the_splits_are_merged(trees):
    grammars = train_parser(trees, 200, 2, 1).grammars
    for before, after in pairwise(grammars):
        splits = before.states.sum() - 2
        assert after.states.sum() == before.states.sum() + splits - splits // 2
        totals = [np.zeros(count) for count in after.states]
        for rule, tensor in after.iterate_tensors():
            totals[rule[0]] += tensor.sum(axis=(1, 2))
        assert np.concatenate(totals[1:]) == pytest.approx(1, abs=0.1)  # smoothing differs by rule


@given(st.lists(TREES, min_size=1, max_size=5))
def test_the_chart_sums_what_plain_recursion_over_all_trees_does(trees):
    model, words = train_parser(trees, len(trees), 1, 1), extract_words(trees[0])[:4]
    coarse, fine = model.grammars
    lexicon = Lexicon(model.tag_counts, model.emissions, len(model.symbols))
    tags, rules = map(np.array, zip(*(lexicon.look_up(w, False) for w in words), strict=True))
    tensors = [(*rule, tensor.astype(float)) for rule, tensor in fine.iterate_tensors()]

    @cache
    def compute_expected_inside(symbol, start, end):
        total = np.zeros(fine.states[symbol])
        if end - start == 1 and tags[start, symbol]:
            rule = rules[start, symbol]
            total += (
                tags[start, symbol] * tensors[rule][3].ravel() / coarse.probabilities.values[rule]
            )
        for parent, left, right, tensor in tensors:
            if parent == symbol and right != NO_SYMBOL:
                for middle in range(start + 1, end):
                    total += (
                        tensor
                        @ compute_expected_inside(right, middle, end)
                        @ compute_expected_inside(left, start, middle)
                    )
            elif parent == symbol and left != NO_SYMBOL:
                total += tensor[:, :, 0] @ compute_expected_inside(left, start, end)
        return total

    coarse_grammar = build_coarse_grammar(coarse)
    chart = compute_inside(coarse_grammar, np.array([tags[::-1], tags]))[1]
    graph = prune_chart(coarse_grammar, chart, tags, rules, 0.0, allocate_edges())
    scores = run_inside_outside(graph, fine, NO_GRADIENT)
    expected = compute_expected_inside(len(model.symbols) - 1, 0, len(words))[0]
    assert np.exp(scores.log_likelihood) == pytest.approx(expected, rel=1e-4)
    if expected:  # every tree has one lexical edge for each word
        lexical = scores.edge_posteriors[graph.edges["left"] == 0]
        assert lexical.sum() == pytest.approx(len(words), rel=1e-3)


def test_shared_subtrees_give_the_same_likelihood_and_em_step(trees):
    graph = binarise_trees(trees[:100] + trees[:10]).graph
    shared_graph, results = share_subtrees(graph), []
    assert len(shared_graph.edges) < len(graph.edges) / 2
    for hypergraph in (graph, shared_graph):
        grammar = train_parser(trees[:100] + trees[:10], 110, 1, 1).grammars[1]
        scores = run_em_step(hypergraph, grammar, np.zeros(len(grammar.rules)))
        results.append(np.append(grammar.probabilities.values, scores.log_likelihood))
    assert results[1] == pytest.approx(results[0], rel=1e-3, abs=1e-6)


def test_any_sentence_gets_a_tree_over_its_words_and_failures_are_counted(trees):
    sentences = ["kapito ( 5%s ) .", "", "w " * 201, *extract_sentences(trees[-5:])]
    parses = parse_sentences(train_parser(trees, 100, 2, 1), sentences, [0, 99]).last_cycle
    assert parses.failed.tolist()[1:] == [True, True] + [False] * 5
    assert extract_sentences(parses.trees) == [
        "kapito -LRB- 5%s -RRB- .",
        "",
        ("w " * 201).strip(),
        *sentences[3:],
    ]
    assert parse_trees("\n".join(parses.trees[2:]), "", "en") == parses.trees[2:]


def test_a_parse_depends_on_neither_its_batch_nor_the_later_cycles(trees):
    model, sentences = train_parser(trees, 100, 3, 1), extract_sentences(trees[-60:])
    together = parse_sentences(model, sentences, [0, 60])
    alone = [parse_sentences(model, sentences, [row, row + 1]) for row in range(0, 60, 6)]
    assert [parses.last_cycle.trees[0] for parses in alone] == together.last_cycle.trees[::6]
    one_cycle = parse_sentences(train_parser(trees, 100, 1, 1), sentences, [0, 60])
    assert one_cycle.last_cycle.trees == together.first_cycle.trees != together.last_cycle.trees


def test_more_trees_and_more_cycles_parse_french_better(shared):
    directory = shared / "data/treebanks/fr-sequoia"
    train, dev = (read_trees(directory / f"{name}.mrg.gz", "fr") for name in ("train", "dev"))
    (_, small), (first_cycle, large) = (
        [
            compute_f1(count_brackets(dev, parses.trees).sum(axis=0))
            for parses in parse_sentences(model, extract_sentences(dev), [0, len(dev)])
        ]
        for model in (train_parser(train, size, 3, 1) for size in (200, len(train)))
    )
    assert large > max(78, first_cycle + 5, small + 5)
