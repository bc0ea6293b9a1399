"""Tables about a pipeline's corpus, its pairs and its model."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.corpus.splitting import SPLITS, Corpus
from drm_core.nlp.reordering.orientation import IN_ORDER, SWAPPED, UNDEFINED
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.nlp.translation.serving.system_format import check_destination
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import TaskOutput
from drm_core.systems.translation.pipeline import TranslationPipeline
from drm_core.utils.arrays import Array
from drm_core.utils.temporary import create_temporary_directory

_ORIENTATIONS = {IN_ORDER: "monotone", SWAPPED: "swap", UNDEFINED: "unaligned"}


class Example(NamedTuple):
    """One test sentence."""

    words: pd.DataFrame  # lex, syn, relation, head (a position, or ROOT)
    target: list[str]
    links: Array
    pairs: pd.DataFrame  # indexed by their source positions i < j


def compute_corpus_statistics(corpus: Corpus, languages: tuple[str, str]) -> pd.DataFrame:
    """Table 5, with the percentage of tokens that the training set lacks."""
    rows = []
    for split in SPLITS:
        for side, language in zip(("source", "target"), languages, strict=True):
            text = getattr(getattr(corpus, split), side)
            seen = np.isin(text.values, getattr(corpus.train, side).values, kind="table")
            counts = text.size, len(text.values), np.count_nonzero(np.bincount(text.values))
            rows.append((split, side, language, *counts, 100 * (1 - seen.mean())))
    columns = ["split", "side", "language", "sentences", "words", "types", "unseen_percent"]
    return pd.DataFrame(rows, columns=columns)


def load_pairs(
    pipeline: TranslationPipeline, runner: Runner, pair_type: str, split: str
) -> pd.DataFrame:
    """The "hd" or "dd" pairs of a split, with their features and orientation."""
    outputs = [pipeline.plan_pairs(split, pair_type), pipeline.plan_labels(split, pair_type)]
    pairs, labels = runner.get(outputs)
    return pairs.assign(orientation=pd.Categorical(labels, list(_ORIENTATIONS)).map(_ORIENTATIONS))


def count_orientations(pipeline: TranslationPipeline, runner: Runner) -> pd.DataFrame:
    """Table 6. The percentages are among the training pairs whose words are both aligned."""
    labels = runner.get({kind: pipeline.plan_labels("train", kind) for kind in PAIR_TYPES})
    table = pd.DataFrame(
        {"pair_type": kind}
        | {name: int((split_labels == code).sum()) for code, name in _ORIENTATIONS.items()}
        for kind, split_labels in labels.items()
    )
    swaps = 100 * table["swap"] / (table["monotone"] + table["swap"])
    return table.assign(monotone_percent=100 - swaps, swap_percent=swaps)


def build_example(pipeline: TranslationPipeline, runner: Runner, sentence: int | None) -> Example:
    """A test sentence, from 0; by default one of about ten words with few unaligned pairs."""
    corpus = runner.get(pipeline.inputs.corpus)
    test = corpus.test
    pairs = pd.concat(
        {kind: load_pairs(pipeline, runner, kind, "test") for kind in PAIR_TYPES},
        names=["pair_type"],
    )
    if sentence is None:
        counts = pd.crosstab(pairs["sentence"].array, pairs["orientation"].array, dropna=False)
        counts = counts.reindex(range(test.source.size), fill_value=0)
        penalty = counts["unaligned"] + 5 * (counts["swap"] < 2) + abs(test.source.lengths - 10)
        sentence = int(penalty.idxmin())
    words, links = runner.get([pipeline.words["test"], pipeline.links["test"]])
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
        [corpus.words[word] for word in test.target.row(sentence)],
        links.row(sentence),
        pairs[["pair_type", "head", "first", "second", "orientation"]],
    )


def write_pairs(pipeline: TranslationPipeline, runner: Runner, directory: str | Path) -> None:
    """Write <split>-<pair type>.parquet for an outside model. Only training has labels."""
    Path(directory).mkdir(parents=True, exist_ok=True)
    outputs = {
        (split, kind): pipeline.plan_identified_pairs(split, kind)
        for split in SPLITS
        for kind in PAIR_TYPES
    }
    runner.compute([pipeline.links["train"], *outputs.values()])
    for (split, kind), output in outputs.items():
        pairs = runner.get(output)
        if split == "train":
            pairs["orientation"] = load_pairs(pipeline, runner, kind, split)["orientation"]
        pairs.to_parquet(Path(directory, f"{split}-{kind}.parquet"))


def copy_directories(
    runner: Runner, outputs: dict[str, TaskOutput], references: TaskOutput, directory: Path
) -> None:
    """Copy each of `outputs` to a new directory of its name, and add the test references."""
    directory = directory.expanduser().absolute()
    for name in outputs:
        check_destination(directory / name)
    for name, source in runner.get(outputs).items():
        with create_temporary_directory(directory) as temporary_directory:
            copy = Path(shutil.copytree(source, temporary_directory / name))
            text = "\n".join([*runner.get(references)[0], ""])
            (copy / "test.target").write_text(text, encoding="utf-8")
            copy.replace(directory / name)


def count_model_sizes(pipeline: TranslationPipeline, runner: Runner) -> pd.DataFrame:
    rule_scores, lm = runner.get([pipeline.grammar["log_scores"], pipeline.language_model])
    rows = [("rules that can apply to the tuning and test sets", len(rule_scores))]
    for order, count in enumerate(lm.ngram_counts, 1):
        note = " (too little text to estimate discounts: 0.5, 1 and 1.5 were used)"
        rows.append((f"{order}-grams{note if order in lm.fallback_orders else ''}", count))
    if extra := pipeline.inputs.lm_text:
        added, removed = runner.get([extra["added"], extra["held_out"]])
        rows += [("lines added from lm_text", added), ("left out as references", removed)]
    return pd.DataFrame(rows, columns=["part", "count"])
