"""Cleaning a corpus, and holding out its tuning and test sets."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.seeds import create_rng
from drm_core.utils.vocabulary import Vocabulary

SPLITS = ("train", "tune", "test")
MAX_RATIO = 9  # between the lengths of a training pair, as for GIZA++
PAPER_SIZES = {"tune": 2000, "test": 1000}
# The default test set's source tokens. Decoding time and BLEU's precision both follow the tokens.
TEST_TOKENS = 160_000


class Tokenised(NamedTuple):
    """A pair of files, in shards of tokenised lines."""

    source: list[list[str]]
    target: list[list[str]]
    names: tuple[str, str]  # for messages


class SplitRules(NamedTuple):
    languages: tuple[str, str]
    sizes: dict[str, int | str | None]  # of the splits to draw: a count, "paper" or the default
    max_length: int
    held_out_lengths: tuple[int, int]
    seed: int


class Split(NamedTuple):
    source: Ragged
    target: Ragged
    lines: Array  # each pair's line in its file, counted from 0


class Corpus(NamedTuple):
    words: list[str]
    train: Split
    tune: Split
    test: Split
    dropped: pd.DataFrame  # split, reason, pairs


def split_corpus(files: dict[str, Tokenised], rules: SplitRules) -> Corpus:
    """`files` has the corpus under "train", and the user's own "tune" and "test" if any."""
    dropped: list[tuple[str, str, int]] = []
    splits = {
        name: _build_pair_table(tokenised, rules.languages) for name, tokenised in files.items()
    }

    def drop_pairs(name: str, reason: str, unusable: pd.Series) -> None:
        dropped.append((name, reason, int(unusable.sum())))
        splits[name] = splits[name][~unusable]

    for name in files:
        drop_pairs(name, "an empty side", splits[name]["shorter"] == 0)
        if name != "train":
            _check_held_out(splits[name], files[name].names)
    drop_pairs(
        "train", f"over {rules.max_length} tokens", splits["train"]["longer"] > rules.max_length
    )
    is_unbalanced = splits["train"]["longer"] > MAX_RATIO * splits["train"]["shorter"]
    drop_pairs("train", f"one side over {MAX_RATIO} times as long", is_unbalanced)
    if "tune" in files and "test" in files:
        is_repeated = splits["tune"]["source"].isin(splits["test"]["source"])
        drop_pairs("tune", "source is in the test set", is_repeated)

    splits |= _draw_held_out(splits, rules)
    held_out = pd.concat([splits["tune"]["source"], splits["test"]["source"]])
    drop_pairs("train", "source is held out", splits["train"]["source"].isin(held_out))
    for name in SPLITS:
        if splits[name].empty:
            counts = "; ".join(f"{why}: {count:,}" for of, why, count in dropped if of == name)
            raise InputError(f"No usable pair is left in the {name} set. Dropped for {counts}.")

    vocabulary = Vocabulary()
    train, tune, test = (
        Split(
            vocabulary.encode_lines(splits[name]["source"].array),
            vocabulary.encode_lines(splits[name]["target"].array),
            splits[name].index.to_numpy(),
        )
        for name in SPLITS
    )
    table = pd.DataFrame(dropped, columns=["split", "reason", "pairs"])
    return Corpus(vocabulary.words, train, tune, test, table)


def _build_pair_table(files: Tokenised, languages: tuple[str, str]) -> pd.DataFrame:
    source, target = (
        pd.Series([lowercase_text(line, language) for line in chain(*shards)], dtype="str")
        for shards, language in zip((files.source, files.target), languages, strict=True)
    )
    lengths = [side.str.count(" ") + (side != "") for side in (source, target)]
    return pd.DataFrame(
        {
            "source": source,
            "target": target,
            "length": lengths[0],
            "shorter": np.minimum(*lengths),
            "longer": np.maximum(*lengths),
        }
    )


def _check_held_out(pairs: pd.DataFrame, names: tuple[str, str]) -> None:
    overlong = pairs[pairs["longer"] > MAX_TOKENS]
    if len(overlong):
        first = overlong.iloc[0]
        raise InputError(
            f"{names[int(first['length'] <= MAX_TOKENS)]}, line {overlong.index[0] + 1}: "
            f"{first['longer']:,} tokens, where a tuning or test sentence may have {MAX_TOKENS}."
        )


def _draw_held_out(splits: dict[str, pd.DataFrame], rules: SplitRules) -> dict[str, pd.DataFrame]:
    """Draw the missing splits from the training set: random pairs with distinct sources."""
    train = splits["train"]
    eligible = train[train["length"].between(*rules.held_out_lengths)]
    for name in splits.keys() - {"train"}:
        eligible = eligible[~eligible["source"].isin(splits[name]["source"])]
    order = create_rng(rules.seed, "split").permutation(len(eligible))
    eligible = eligible.iloc[order].drop_duplicates("source")
    sizes = {
        name: _choose_size(name, rules.sizes[name], len(train), eligible["length"])
        for name in ("test", "tune")
        if name not in splits
    }
    if sum(sizes.values()) > min(len(eligible), len(train) - 1):
        requested = " and ".join(f"{name}_size {size:,}" for name, size in sizes.items())
        raise InputError(
            f"The corpus is too small for {requested} and a training set: it has {len(train):,} "
            f"usable pairs, and {len(eligible):,} distinct source sentences that can be held out."
        )
    samples = {}
    for name, size in sizes.items():
        samples[name], eligible = eligible[:size].sort_index(), eligible[size:]
        train = train.drop(samples[name].index)
    return samples | {"train": train}


def _choose_size(
    split: str, requested: int | str | None, pair_count: int, lengths: pd.Series
) -> int:
    """`lengths` has the source lengths of the pairs that can be held out."""
    if isinstance(requested, int):
        return requested
    paper_size = min(PAPER_SIZES[split], max(pair_count // 10, 1))
    if split == "tune" or requested == "paper" or lengths.empty:
        return paper_size
    size = int(min(TEST_TOKENS / lengths.mean(), pair_count / 5, len(lengths) / 2))
    return max(size // 100 * 100, paper_size)
