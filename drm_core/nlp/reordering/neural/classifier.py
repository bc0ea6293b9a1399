"""The neural classifier: `rich` for each pair type, and one network that corrects both."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from drm_core.nlp.reordering.catalogue import RICH, ClassifierSpec
from drm_core.nlp.reordering.features import FeatureIndex, hash_templates
from drm_core.nlp.reordering.maxent import MaxEntClassifier, train_classifier
from drm_core.nlp.reordering.orientation import IN_ORDER, SWAPPED, UNDEFINED
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.seeds import create_rng

_FOLD_COUNT = 5
_MIN_COUNT, _MAX_VALUES = 10, 2000  # of the values of one feature that get an embedding
_WORD_TEMPLATES = ["lex", "tag", "relation", "size_subtree", "head_offset"]
_PAIR_TEMPLATES = {
    "hd": ["direction+distance", "direction+rel_dep", "direction+tag_head+tag_dep"],
    "dd": ["direction+distance", "direction+rel_dep1+rel_dep2", "direction+tag_dep1+tag_dep2"],
}


class NeuralClassifier(NamedTuple):
    rich: list[MaxEntClassifier]  # for each of PAIR_TYPES, as are all lists here
    word_index: FeatureIndex
    pair_indexes: list[FeatureIndex]
    parameters: dict[str, Array]
    instances: int


def select_vectors(shards: list[Ragged], lines: Array) -> Ragged:
    """Return the rows `lines`, which are ascending, of the concatenation of `shards`."""
    starts = np.cumsum([0, *(shard.size for shard in shards)])
    lengths = np.concatenate([shard.lengths for shard in shards])[lines]
    first = shards[0].values
    vectors = Ragged.from_lengths(np.empty((lengths.sum(), first.shape[1]), first.dtype), lengths)
    borders = np.searchsorted(lines, starts)
    for shard, start, low, high in zip(shards, starts, borders, borders[1:], strict=False):
        selected = shard.take(lines[low:high] - start).values
        vectors.values[vectors.starts[low] : vectors.starts[high]] = selected
    return vectors


def _hash_word_features(words: pd.DataFrame) -> list[Array]:
    head = words["head"].to_numpy()
    offset = np.where(head == ROOT, 0, np.clip(head - np.arange(len(head)), -6, 6))
    return hash_templates(
        words.assign(size_subtree=words["size"], head_offset=offset), _WORD_TEMPLATES
    )


def _index_frequent_values(columns: list[Array]) -> FeatureIndex:
    rows = []
    for column in columns:
        counts = pd.Series(column).value_counts()
        value_count = np.clip((counts >= _MIN_COUNT).sum(), 1, _MAX_VALUES)
        rows.append(np.sort(counts.index.to_numpy()[:value_count]))
    return FeatureIndex(Ragged.stack(rows))


def _build_inputs(
    classifier: NeuralClassifier,
    vectors: Ragged,
    words: pd.DataFrame,
    tables: list[pd.DataFrame],
    log_odds: list[Array],
) -> tuple[tuple[Ragged, Array, Ragged, Array, Array], Array]:
    """Return the fields of NetworkInputs, and the order of `tables`' concatenated rows in them."""
    # Embedding 0 stands for a rare value. Each pair type has its own range, and its own 0.
    word_features = classifier.word_index.find_indices(_hash_word_features(words)) + 1
    positions, features, first_index = [], [], 1
    for pair_type, table, index in zip(PAIR_TYPES, tables, classifier.pair_indexes, strict=True):
        offset = vectors.starts[table["sentence"].to_numpy()]
        first, second = table["first"].to_numpy(), table["second"].to_numpy()
        head = words["head"].to_numpy()[offset + first] - offset
        if pair_type == "hd":
            head = np.where(head == second, second, first)
        positions.append(np.column_stack([first, second, head]))
        hashes = hash_templates(table, _PAIR_TEMPLATES[pair_type])
        features.append(index.find_indices(hashes) + first_index)
        first_index += index.value_count + 1
    sentences = np.concatenate([table["sentence"] for table in tables])
    order = np.argsort(sentences, kind="stable")
    pair_words = Ragged.from_lengths(
        np.concatenate(positions)[order], np.bincount(sentences, minlength=vectors.size)
    )
    pair_arrays = np.concatenate(features)[order], np.concatenate(log_odds)[order]
    return (vectors, word_features, pair_words, *pair_arrays), order


def _cross_fit_rich(
    pairs: pd.DataFrame, labels: Array, lines: Array, pair_type: str, seed: int
) -> Array:
    """Return each pair's log odds under a `rich` that was not trained on its sentence."""
    folds = create_rng(seed, "folds").integers(_FOLD_COUNT, size=len(lines))[pairs["sentence"]]
    log_odds = np.zeros(len(pairs))
    for fold in range(_FOLD_COUNT):
        fold_labels = np.where(folds == fold, UNDEFINED, labels)
        if IN_ORDER in fold_labels and SWAPPED in fold_labels:
            spec = ClassifierSpec(pair_type, RICH, 1.0)
            classifier = train_classifier(pairs, fold_labels, lines, spec, seed)
            log_odds[folds == fold] = classifier.compute_log_odds(pairs[folds == fold])
    return log_odds


def train_neural_classifier(
    rich: list[MaxEntClassifier],
    shards: list[Ragged],
    lines: Array,
    words: pd.DataFrame,
    pairs: list[pd.DataFrame],
    labels: list[Array],
    seed: int,
    device: str,
) -> NeuralClassifier:
    """`shards` has the encoder's vectors of the corpus, of which `lines` are the training set."""
    from drm_core.nlp.reordering.neural.network import NetworkInputs, fit_network

    tables = [table[each != UNDEFINED] for table, each in zip(pairs, labels, strict=True)]
    labels = [each[each != UNDEFINED] for each in labels]
    log_odds, pair_indexes = [], []
    for pair_type, table, each in zip(PAIR_TYPES, tables, labels, strict=True):
        log_odds.append(_cross_fit_rich(table, each, lines, pair_type, seed))
        hashes = hash_templates(table, _PAIR_TEMPLATES[pair_type])
        pair_indexes.append(_index_frequent_values(hashes))
    word_index = _index_frequent_values(_hash_word_features(words))
    classifier = NeuralClassifier(rich, word_index, pair_indexes, {}, sum(map(len, labels)))
    vectors = select_vectors(shards, lines)
    inputs, order = _build_inputs(classifier, vectors, words, tables, log_odds)
    value_counts = word_index.value_count + 1, sum(index.value_count + 1 for index in pair_indexes)
    is_swapped = np.concatenate(labels)[order] == SWAPPED
    parameters = fit_network(NetworkInputs(*inputs), is_swapped, value_counts, seed, device)
    return classifier._replace(parameters=parameters)


def predict_neural_swaps(
    classifier: NeuralClassifier,
    shards: list[Ragged],
    lines: Array,
    words: pd.DataFrame,
    pairs: list[pd.DataFrame],
    device: str,
) -> dict[str, Array]:
    """Map each pair type to its pairs' probabilities of a swap."""
    from drm_core.nlp.reordering.neural.network import NetworkInputs, run_network

    log_odds = [
        rich.compute_log_odds(table) for rich, table in zip(classifier.rich, pairs, strict=True)
    ]
    inputs, order = _build_inputs(classifier, select_vectors(shards, lines), words, pairs, log_odds)
    swaps = np.empty(len(order))
    swaps[order] = run_network(classifier.parameters, NetworkInputs(*inputs), device)
    return dict(zip(PAIR_TYPES, np.split(swaps, [len(pairs[0])]), strict=True))
