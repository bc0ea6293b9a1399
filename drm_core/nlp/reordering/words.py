"""The source words of one split, with the tree that their pairs are read from."""

from pathlib import Path

import numpy as np
import pandas as pd

from drm_core.nlp.syntax.dependency.synsets import look_up_synsets
from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.utils.arrays import Array, Ragged

# Multiword prepositions whose first word spaCy often attaches as a modifier or a particle.
_SPACY_BIGRAMS = ["because of", "due to", "instead of", "out of", "prior to", "such as"]
_UD_OBJECTS = ["obl", "nmod", "conj"]


def annotate_words(
    source: Ragged,
    lines: Array,
    vocabulary: list[str],
    shards: list[pd.DataFrame],
    wordnet: dict[str, Path],
    fold_prepositions: bool,
    keep_punctuation: bool,
) -> pd.DataFrame:
    """Return a row for each token: sentence, position, lex, syn, tag, relation, head, size.

    `head` is a row index, or ROOT for the root, removed punctuation and folded prepositions.
    """
    trees = pd.concat([shard[shard["line"].isin(lines)] for shard in shards], ignore_index=True)
    sentence = source.get_row_indices()
    if not np.array_equal(trees["line"], lines[sentence]):
        raise RuntimeError("The trees do not cover the tokens.")
    lex = pd.Categorical.from_codes(source.values, vocabulary)
    head = np.where(trees["head"] == ROOT, ROOT, trees["head"] + source.starts[sentence])
    relation = trees["relation"].copy()
    is_removed = np.zeros(len(head), bool)
    if fold_prepositions:
        _fold_spacy(head, relation, is_removed, lex, trees["tag"], sentence)
        _fold_universal(head, relation, is_removed, lex, trees["tag"])
    if not keep_punctuation:
        is_removed |= ((trees["relation"] == "punct") | (trees["tag"] == "PUNCT")).to_numpy()
    while (orphans := (head != ROOT) & is_removed[head]).any():
        head[orphans] = head[head[orphans]]
    head = np.where(is_removed, ROOT, head).astype(np.int32)
    return pd.DataFrame(
        {
            "sentence": sentence,
            "position": source.get_positions().astype(np.int16),
            "lex": lex.remove_unused_categories(),
            "syn": look_up_synsets(trees, wordnet).astype("category"),
            "tag": trees["tag"].astype("category"),
            "relation": relation.astype("category"),
            "head": head,
            "size": _compute_subtree_sizes(head),
        }
    )


def count_folded_prepositions(words: pd.DataFrame) -> int:
    """Count them in a table of `annotate_words`. A multiword preposition counts once."""
    return int(words["relation"].str.startswith("prep-").sum())


def _compute_subtree_sizes(head: Array) -> Array:
    sizes, ancestors = np.ones(len(head), np.int16), head
    while len(ancestors := ancestors[ancestors != ROOT]):
        np.add.at(sizes, ancestors, np.int16(1))
        ancestors = head[ancestors]
    return sizes


def _join_words(lex: pd.Categorical, indices: Array, groups: Array) -> pd.Series:
    """Return the relation `prep-out_of` for each group, from its words at the sorted `indices`."""
    return "prep-" + ("_" + pd.Series(lex[indices]).astype("str")).groupby(groups).sum().str[1:]


def _find_tiger_objects(head: Array, relation: pd.Series, tag: pd.Series) -> Array:
    """Return each preposition's object. An article or adjective can be its kernel too."""
    has_head = head != ROOT
    is_preposition = (tag == "ADP").to_numpy() & has_head
    kernels = np.flatnonzero((relation == "nk").to_numpy() & has_head & is_preposition[head])
    is_noun = tag.iloc[kernels].isin(["NOUN", "PROPN", "PRON"]).to_numpy()
    kernels = kernels[np.argsort(is_noun, kind="stable")]
    return kernels[~pd.Series(head[kernels]).duplicated(keep="last").to_numpy()]


def _fold_spacy(
    head: Array,
    relation: pd.Series,
    is_removed: Array,
    lex: pd.Categorical,
    tag: pd.Series,
    sentence: Array,
) -> None:
    """In spaCy's trees a preposition heads its object: a noun (pobj) or a clause (pcomp).

    The German models have the TIGER treebank's labels, in which the object is a noun kernel (nk).
    """
    index, has_head = np.arange(len(head)), head != ROOT
    is_adposition, is_pcomp = (tag == "ADP").to_numpy(), (relation == "pcomp").to_numpy()
    is_object = has_head & ((relation == "pobj").to_numpy() | (is_pcomp & ~is_adposition))
    kernels = _find_tiger_objects(head, relation, tag)
    is_object[kernels] = True
    has_object = np.zeros(len(head), bool)
    has_object[head[is_object]] = True
    is_preposition = relation.isin(["prep", "agent"]).to_numpy() | (
        relation.isin(["dative", "conj", "cc", "pcomp"]).to_numpy() & (is_adposition | has_object)
    )
    is_preposition[head[kernels]] = True
    # True where a preposition and the preceding word form one multiword preposition.
    is_continuation = is_preposition & has_head & (head == index - 1) & is_preposition[head]
    for first, second in map(str.split, _SPACY_BIGRAMS):
        is_continuation[1:] |= (
            (lex[:-1] == first)
            & (lex[1:] == second)
            & is_preposition[1:]
            & has_head[:-1]
            & ~is_object[:-1]
            & (sentence[:-1] == sentence[1:])
        )
    group = np.cumsum(~is_continuation)
    objects = np.flatnonzero(is_object & is_preposition[head])
    parts = np.flatnonzero(np.isin(group, group[head[objects]]))
    is_removed[parts] = True
    relation.iloc[objects] = _join_words(lex, parts, group[parts]).loc[group[head[objects]]].array


def _fold_universal(
    head: Array, relation: pd.Series, is_removed: Array, lex: pd.Categorical, tag: pd.Series
) -> None:
    """In UD trees a preposition depends on its object."""
    is_object = relation.str.replace(":.*", "", regex=True).isin(_UD_OBJECTS).to_numpy()
    has_head = head != ROOT
    is_case = ((relation == "case") & (tag != "PART")).to_numpy() & has_head & is_object[head]
    is_fixed = (relation == "fixed").to_numpy() & has_head & is_case[head]
    parts = np.flatnonzero(is_case | is_fixed)
    objects = np.where(is_case[parts], head[parts], head[head[parts]])
    is_removed[parts] = True
    relations = _join_words(lex, parts, objects)
    relation.iloc[relations.index.to_numpy()] = relations.array
