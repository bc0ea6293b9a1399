import numpy as np
import pytest
from support import write_lines

from drm_core import InputError, Study
from drm_core.io.text import read_lines
from drm_core.nlp.alignment.aligner import align_direction, symmetrise_links
from drm_core.utils.arrays import Ragged
from drm_core.utils.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("aligner", "max_length", "max_error"), [("eflomal", 30, 0.19), ("ibm4", 20, 0.31)]
)
def test_unseen_hansard_pairs_agree_with_the_gold_alignment(shared, aligner, max_length, max_error):
    directory, vocabulary = shared / "data/alignment/hansards-enfr", Vocabulary()
    train, test = (
        [
            vocabulary.encode_lines(
                [line.lower() for line in read_lines(directory / f"{name}.{n}")]
            )
            for n in ("en", "fr")
        ]
        for name in ("train", "test")
    )
    rows = np.flatnonzero(np.maximum(*(side.lengths for side in train)) <= max_length)
    sides = [{"train": a.take(rows), "test": b} for a, b in zip(train, test, strict=True)]
    links = symmetrise_links(
        *(align_direction(*pair, aligner, 1)["test"] for pair in (sides, sides[::-1]))
    )
    predicted = {(line, f"{i}-{j}") for line, row in enumerate(links.rows()) for i, j in row}
    gold = [
        (n, x) for n, row in enumerate(read_lines(directory / "test.gold")) for x in row.split()
    ]
    sure = {link for link in gold if "-" in link[1]}
    possible = {(line, link.replace("?", "-")) for line, link in gold}
    error = 1 - (len(predicted & sure) + len(predicted & possible)) / (len(predicted) + len(sure))
    assert error < max_error


def test_training_links_follow_the_seed_and_ignore_the_test_set():
    rng, vocabulary = np.random.default_rng(0), Vocabulary()
    sides = [
        vocabulary.encode_lines([" ".join(rng.choice(list(letters), 4)) for _ in range(40)])
        for letters in ("abcdef", "uvwxyz")
    ]

    def align_training_set(seed, test_rows):
        splits = ({"train": side, "test": side.take(np.array(test_rows))} for side in sides)
        return align_direction(*splits, "eflomal", seed)["train"].values.tolist()

    assert (
        align_training_set(1, [0]) == align_training_set(1, [3, 4, 5]) != align_training_set(2, [0])
    )


@pytest.mark.parametrize("aligner", ["eflomal", "ibm4"])
def test_the_longest_sentence_allowed_is_aligned(aligner):
    short = [[10 + n, 10 + (n + 1) % 200] for n in range(200)] + [[10 + n] for n in range(200)]
    splits = {"train": Ragged.from_rows(short), "test": Ragged.from_rows([range(10, 210)])}
    links = align_direction(splits, splits, aligner, 1)["test"].row(0)
    assert (links == np.arange(1, 201)).mean() > 0.9


def test_grow_diag_final_and():
    # Both directions have 0-0. 1-1 and 1-2 grow from it, and 4-4 joins two unaligned words.
    # 3-0 touches nothing, and its target word is already aligned.
    forward, backward = Ragged.from_rows([[1, 2, 2, 0, 5]]), Ragged.from_rows([[1, 0, 0, 1, 0]])
    assert symmetrise_links(forward, backward).row(0).tolist() == [[0, 0], [1, 1], [1, 2], [4, 4]]


def load_study_with_links(directory, links, source=None):
    source = source or ["" if n == 2 else " ".join(f"w{n}" for _ in range(n + 1)) for n in range(8)]
    return Study.load(
        source=write_lines(directory / "a.en", source),
        target=write_lines(directory / "a.de", ["x"] * 8),
        alignment=write_lines(directory / "links", links),
        tune_size=2,
        test_size=2,
        jobs=1,
        cache_dir=directory,
    )


def test_the_users_links_stay_with_their_pairs(tmp_path):
    study = load_study_with_links(tmp_path, [f"{n}-0" for n in range(8)])
    for split, links in study.runner.get(study.pipeline.links).items():
        lines = getattr(study.corpus, split).lines
        assert [row.tolist() for row in links.rows()] == [[[n, 0]] for n in lines]
    assert "aligning" not in set(study.runner.timings()["stage"])


@pytest.mark.parametrize(
    ("links", "source", "message"),
    [
        (["0-0"] * 7, None, r"links has 7 lines, but .*a.en has 8"),
        (["0-1"] * 8, None, r"links, line \d: the link 0-1 lies outside"),
        (["0:0"] * 8, None, r"links, line \d: '0:0' is not a link"),
        (["0-0"] * 8, [f"word {n}!" for n in range(8)], r"a.en, line \d: .*`tokenized`"),
        (["0-0"] * 8, [f"{n}\u00a0000 words" for n in range(8)], r"a.en, line \d: .*no-break"),
    ],
)
def test_links_that_do_not_match_the_text_are_refused(tmp_path, links, source, message):
    study = load_study_with_links(tmp_path, links, source)
    with pytest.raises(InputError, match=message):
        study.runner.get(study.pipeline.links)
