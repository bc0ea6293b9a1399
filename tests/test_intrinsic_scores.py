"""AER, attachment score and perplexity, against hand counts and other programs' figures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TREES, parse_links, write_lines

from drm_core import InputError
from drm_core.io.text import read_lines
from drm_core.nlp.alignment.gold import (
    AlignmentStatistics,
    choose_alpha,
    count_links,
    read_gold_alignment,
)
from drm_core.nlp.language_model.kneser_ney import train_language_model
from drm_core.nlp.language_model.perplexity import PerplexityStatistics, count_log_losses
from drm_core.nlp.language_model.sentences import compute_log_probabilities
from drm_core.nlp.syntax.dependency.attachment import AttachmentStatistics, count_attachments
from drm_core.nlp.syntax.dependency.converted_parser import convert_tree, convert_treebank
from drm_core.nlp.syntax.dependency.random_trees import parse_randomly
from drm_core.nlp.syntax.dependency.trees import Token, find_tree_error
from drm_core.nlp.translation.moses.arpa import read_arpa
from drm_core.utils.arrays import Ragged
from drm_core.utils.vocabulary import MARKERS, Vocabulary


def read_gold(directory, links, source=("a b c", "a b"), target=("x y z", "x y")):
    files = {"gold.en": source, "gold.fr": target, "gold.links": links}
    paths = [write_lines(directory / name, lines) for name, lines in files.items()]
    return read_gold_alignment(paths, ["en", "fr"], "utf-8", MARKERS)


def score_total(statistics):
    return statistics.score(statistics.gather(slice(None)).sum(axis=2))[0, 0]


def test_alignment_scores_equal_a_hand_count(tmp_path):
    gold = read_gold(tmp_path, ["0-0 1-1 2?2 2p1", "0-1 1-0\r", ""])
    counts = [count_links(parse_links(["0-0 2-2 1-2 2-1", "0-1"]), gold)]
    # 5 links and 4 sure ones; 2 of the links are sure, and 4 are at least possible.
    expected = {"aer": 1 - 6 / 9, "precision": 4 / 5, "recall": 2 / 4}
    expected["f_alpha"] = 1 / (0.3 / (4 / 5) + 0.7 / (2 / 4))
    for metric, value in expected.items():
        assert score_total(AlignmentStatistics(counts, metric, 0.3)) == pytest.approx(100 * value)


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (["1-1 3-3", "1-1"], "line 1: the link 3-3 lies outside.*counted from 0"),
        (["0-0"], "has 1 lines, but .* has 2"),
        (["0?0", "0?1"], "no sure link"),
        (["0:0", "0-0"], "not a link"),
    ],
)
def test_unusable_gold_links_are_refused(tmp_path, links, message):
    with pytest.raises(InputError, match=message):
        read_gold(tmp_path, links)


@pytest.mark.parametrize("alpha", [0.2, 0.7])
def test_alpha_is_recovered_from_tuning_scores_that_follow_it(alpha):
    found = np.random.default_rng(0).integers(40, 100, (9, 2))
    counts = [np.array([[100, 100, *row]]) for row in found]
    bleu = 1 / (alpha / found[:, 1] + (1 - alpha) / found[:, 0])
    assert choose_alpha(counts, bleu[:, None].tolist()) == alpha


def test_the_attachment_score_equals_a_hand_count():
    gold = convert_treebank(
        ["(ROOT (S (NP (DT the) (NN dog)) (VP (VBZ sits) (PP (IN on) (NP (NNS mats)))) (. .)))"],
        "en",
    )
    assert gold["trees"]["head"].tolist() == [1, 2, -1, 2, 3, 2]
    assert gold["trees"]["tag"].tolist() == ["DT", "NOUN", "VERB", "ADP", "NOUN", "PUNCT"]
    parsed = gold["trees"].assign(head=[1, 2, -1, 1, 2, 0])  # the full stop is not scored
    counts = count_attachments(gold["lines"], gold["trees"], parsed)
    assert score_total(AttachmentStatistics([counts])) == pytest.approx(100 * 3 / 5)


@given(TREES, st.integers(0, 99))
def test_converted_and_random_trees_are_trees(tree, seed):
    tokens = convert_tree(tree, "en")
    assert find_tree_error(tokens) is None
    table = parse_randomly(["", " ".join(token.lemma for token in tokens)], 0, 80, seed)
    assert find_tree_error([Token(head, "", "", "") for head in table["head"]]) is None
    assert len(table) == len(tokens)


@given(st.lists(st.lists(st.integers(3, 8), max_size=5), min_size=1, max_size=9))
def test_a_model_of_any_text_is_a_distribution_over_the_padded_vocabulary(rows):
    """The vocabulary has UNKNOWN, END and the words 3 to 11."""
    model = train_language_model(Ragged.from_rows(rows), 1, vocabulary_size=11).model
    end, *words = compute_log_probabilities(
        model, Ragged.from_rows([[], [0], *([n] for n in range(3, 12))])
    )
    assert np.exp(end) + np.exp(np.array(words) - end).sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("corpus", "text", "expected"),
    [("tatoeba-entr", "test.tr", 94.459276), ("europarl-ende", "test50.de", 181.69863)],
)
def test_perplexity_is_kenlms(shared, corpus, text, expected):
    """`expected` is from KenLM's query, with unknown words and end markers."""
    directory, vocabulary = shared / "data/moses" / corpus, Vocabulary()
    model = read_arpa(directory / "lm.arpa.gz", vocabulary)
    counts = count_log_losses(model, vocabulary.encode_lines(read_lines(directory / text)))
    assert score_total(PerplexityStatistics([counts])) == pytest.approx(expected, rel=1e-5)
