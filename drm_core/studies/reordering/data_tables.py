"""Tables about a study's corpus and its pairs."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.corpus.splitting import SPLITS
from drm_core.nlp.reordering.orientation import IN_ORDER, SWAPPED, UNDEFINED
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.utils.arrays import Array

if TYPE_CHECKING:
    from drm_core.studies.reordering.study import Study

_ORIENTATIONS = {IN_ORDER: "monotone", SWAPPED: "swap", UNDEFINED: "unaligned"}


class Example(NamedTuple):
    """One test sentence."""

    words: pd.DataFrame  # lex, syn, relation, head (a position, or ROOT)
    target: list[str]
    links: Array
    pairs: pd.DataFrame  # indexed by their source positions i < j


def compute_corpus_statistics(study: Study) -> pd.DataFrame:
    """Table 5, with the percentage of tokens that the training set lacks."""
    rows = []
    for split in SPLITS:
        for side, language in zip(("source", "target"), study.settings.languages, strict=True):
            text = getattr(getattr(study.corpus, split), side)
            seen = np.isin(text.values, getattr(study.corpus.train, side).values, kind="table")
            counts = text.size, len(text.values), np.count_nonzero(np.bincount(text.values))
            rows.append((split, side, language, *counts, 100 * (1 - seen.mean())))
    columns = ["split", "side", "language", "sentences", "words", "types", "unseen_percent"]
    return pd.DataFrame(rows, columns=columns)


def load_pairs(study: Study, pair_type: str, split: str) -> pd.DataFrame:
    """The "hd" or "dd" pairs of a split, with their features and orientation."""
    outputs = [study.data.plan_pairs(split, pair_type), study.data.plan_labels(split, pair_type)]
    pairs, labels = study.runner.get(outputs)
    return pairs.assign(orientation=pd.Categorical(labels, list(_ORIENTATIONS)).map(_ORIENTATIONS))


def count_orientations(study: Study) -> pd.DataFrame:
    """Table 6. The percentages are among the training pairs whose words are both aligned."""
    labels = study.runner.get({kind: study.data.plan_labels("train", kind) for kind in PAIR_TYPES})
    table = pd.DataFrame(
        {"pair_type": kind}
        | {name: int((split_labels == code).sum()) for code, name in _ORIENTATIONS.items()}
        for kind, split_labels in labels.items()
    )
    swaps = 100 * table["swap"] / (table["monotone"] + table["swap"])
    return table.assign(monotone_percent=100 - swaps, swap_percent=swaps)


def build_example(study: Study, sentence: int | None) -> Example:
    """A test sentence, from 0; by default one of about ten words with few unaligned pairs."""
    test = study.corpus.test
    pairs = pd.concat({kind: study.pairs(kind) for kind in PAIR_TYPES}, names=["pair_type"])
    if sentence is None:
        counts = pd.crosstab(pairs["sentence"].array, pairs["orientation"].array, dropna=False)
        counts = counts.reindex(range(test.source.size), fill_value=0)
        penalty = counts["unaligned"] + 5 * (counts["swap"] < 2) + abs(test.source.lengths - 10)
        sentence = int(penalty.idxmin())
    words, links = study.runner.get([study.data.words["test"], study.data.links["test"]])
    words = words[words["sentence"] == sentence]
    heads = words["head"].where(words["head"] == ROOT, words["head"] - words.index[0])
    words = words.assign(head=heads).set_index("position").drop(columns="sentence")
    pairs = pairs[pairs["sentence"] == sentence].reset_index("pair_type")
    pair_words = {name: words["lex"].array[pairs[name]] for name in ("first", "second")}
    pairs = pairs.assign(head=pairs["lex_head"], **pair_words).set_index(
        [pairs["first"].rename("i"), pairs["second"].rename("j")]
    )
    return Example(
        words,
        [study.corpus.words[word] for word in test.target.row(sentence)],
        links.row(sentence),
        pairs[["pair_type", "head", "first", "second", "orientation"]],
    )


def write_pairs(study: Study, directory: str | Path) -> None:
    """Write <split>-<pair type>.parquet for an outside model. Only training has labels."""
    Path(directory).mkdir(parents=True, exist_ok=True)
    outputs = {
        (split, kind): study.data.identified_pairs(split, kind)
        for split in SPLITS
        for kind in PAIR_TYPES
    }
    study.runner.compute([study.data.links["train"], *outputs.values()])
    for (split, kind), output in outputs.items():
        pairs = study.runner.get(output)
        if split == "train":
            pairs["orientation"] = study.pairs(kind, split)["orientation"]
        pairs.to_parquet(Path(directory, f"{split}-{kind}.parquet"))
