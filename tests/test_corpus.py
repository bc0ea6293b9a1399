import pytest
from hypothesis import given
from hypothesis import strategies as st

from drm_core import InputError
from drm_core.io.nltk_data import find_corpus
from drm_core.nlp.corpus.comtrans import read_comtrans
from drm_core.nlp.corpus.splitting import SPLITS, SplitRules, Tokenised, split_corpus
from drm_core.utils.vocabulary import decode_tokens


def split(pairs_by_split, tune=None, test=None, seed=1, lengths=(1, 200)):
    files = {
        name: Tokenised(*([list(side)] for side in zip(*pairs, strict=True)), ("a.en", "a.tr"))
        for name, pairs in pairs_by_split.items()
    }
    rules = SplitRules(("en", "tr"), {"tune": tune, "test": test}, 20, lengths, seed)
    corpus = split_corpus(files, rules)
    texts = {
        name: list(
            zip(
                *(decode_tokens(side, corpus.words) for side in getattr(corpus, name)[:2]),
                strict=True,
            )
        )
        for name in SPLITS
    }
    dropped = {(name, reason): count for name, reason, count in corpus.dropped.to_numpy() if count}
    return corpus, texts, dropped


@given(st.lists(st.integers(0, 14), max_size=60), st.integers(0, 99))
def test_splits_share_no_source_and_every_pair_is_accounted_for(repeats, seed):
    numbers = [*range(15), *repeats]
    pairs = [(f"{'Ss'[line % 2]} {number}", f"t {line}") for line, number in enumerate(numbers)]
    corpus, texts, dropped = split({"train": pairs}, tune=3, test=4, seed=seed)
    train, tune, test = ({source for source, _ in texts[name]} for name in SPLITS)
    assert (len(tune), len(test)) == (3, 4)
    assert not (train & tune or train & test or tune & test)
    assert sum(map(len, texts.values())) + sum(dropped.values()) == len(pairs)
    for name in SPLITS:
        assert texts[name] == [(f"s {numbers[n]}", f"t {n}") for n in getattr(corpus, name).lines]


def test_unusable_pairs_and_overlaps_with_own_splits_are_counted():
    long = " ".join("w" * 21)
    unusable = [("", "x"), ("a", ""), (long, long), ("b", " ".join("w" * 10))]
    _, texts, dropped = split(
        {
            "train": [*unusable, ("c", "x"), ("D", "x"), ("e", "x")],
            "tune": [("c", "y"), ("d", "y")],
            "test": [("d", "z"), (long, "z"), ("f", "")],
        }
    )
    assert texts == {"train": [("e", "x")], "tune": [("c", "y")], "test": [("d", "z"), (long, "z")]}
    assert dropped == {
        ("train", "an empty side"): 2,
        ("train", "over 20 tokens"): 1,
        ("train", "one side over 9 times as long"): 1,
        ("train", "source is held out"): 2,
        ("tune", "source is in the test set"): 1,
        ("test", "an empty side"): 1,
    }


def test_held_out_sentences_have_the_lengths_asked_for():
    pairs = [(" ".join("w" * length), "x y") for length in range(1, 15)]
    corpus, _, _ = split({"train": pairs}, tune=2, test=2, lengths=(5, 8))
    assert sorted([*corpus.tune.source.lengths, *corpus.test.source.lengths]) == [5, 6, 7, 8]


def test_what_cannot_be_split_is_refused():
    with pytest.raises(InputError, match="too small for test_size 2 and tune_size 2"):
        split({"train": [("a", "x"), ("b", "x"), ("c", "x")]}, tune=2, test=2)
    with pytest.raises(InputError, match=r"a.tr, line 2: 201 tokens"):
        split({"train": [("a", "x")], "test": [("b", "x"), ("c", " ".join("w" * 201))]})


@pytest.mark.skipif(not find_corpus("comtrans"), reason="conda-forge's nltk_data is not installed")
def test_comtrans_is_english_to_german():
    lines = read_comtrans()
    assert len(lines.source) == len(lines.target) == 33_334
    assert sum(" the " in line for line in lines.source) > 15_000
    assert sum(" für " in line for line in lines.target) > 3_000
