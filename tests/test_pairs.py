import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import format_conllu, parse_links

from drm_core.nlp.reordering.pairs import find_pairs, label_pairs
from drm_core.nlp.reordering.words import annotate_words, count_folded_prepositions
from drm_core.nlp.syntax.dependency.conllu_trees import match_trees
from drm_core.utils.vocabulary import Vocabulary

FOX, JUMPED, DOG = "Synset=SID-02097711-N", "Synset=SID-01945853-V", "Synset=SID-02064081-N"
SUBJECT = (
    "The/DET/4/det quick/ADJ/4/amod brown/ADJ/4/amod "
    f"fox/NOUN/5/nsubj/{FOX} jumped/VERB/0/root/{JUMPED}"
)
FIGURE_1 = {
    "universal": f"{SUBJECT} over/ADP/9/case the/DET/9/det lazy/ADJ/9/amod "
    f"dog/NOUN/5/obl/{DOG} ./PUNCT/5/punct",
    "spacy": f"{SUBJECT} over/ADP/5/prep the/DET/9/det lazy/ADJ/9/amod "
    f"dog/NOUN/6/pobj/{DOG} ./PUNCT/5/punct",
}
# The Farsi order: the fox quick brown over the dog lazy jumped .
LINKS = "0-0 1-2 2-3 3-1 4-8 5-4 6-5 7-7 8-6 9-9"
TABLE_1 = {
    # The paper prints S for (jumped, fox), against its own rows for (jumped, dog) and (dog, fox).
    "hd": "fox the M, fox brown S, fox quick S, jumped fox M, jumped dog S, dog lazy S, dog the M",
    "dd": "the brown M, the quick M, brown quick M, the lazy M, dog fox M",
}


def build_words(tree, fold=True, punctuation=False):
    forms = [word.split("/")[0].lower() for word in tree.split()]
    vocabulary = Vocabulary()
    source = vocabulary.encode_lines([" ".join(forms)])
    trees = match_trees(format_conllu(tree), "trees", [[" ".join(forms)]], "en")
    words = annotate_words(source, np.array([0]), vocabulary.words, [trees], {}, fold, punctuation)
    return forms, source, words


def build_pairs(tree, pair_type, links="", fold=True, punctuation=False):
    forms, source, words = build_words(tree, fold, punctuation)
    pairs = find_pairs(words, pair_type)
    return pairs.assign(
        words=[sorted([forms[a], forms[b]]) for a, b in pairs[["first", "second"]].to_numpy()],
        label=["MS?"[label] for label in label_pairs(pairs, source, parse_links([links]))],
    )


@pytest.mark.parametrize("scheme", FIGURE_1)
@pytest.mark.parametrize("pair_type", TABLE_1)
def test_table_1(scheme, pair_type):
    pairs = build_pairs(FIGURE_1[scheme], pair_type, LINKS)
    expected = [(sorted(row[:2]), row[2]) for row in map(str.split, TABLE_1[pair_type].split(","))]
    assert sorted(zip(pairs["words"], pairs["label"], strict=True)) == sorted(expected)


def test_german_prepositions_are_folded_and_counted():
    tree = (
        "er/PRON/2/sb springt/VERB/0/root über/ADP/2/mo den/DET/3/nk Hund/NOUN/3/nk "
        "da/ADV/3/nk mit/ADP/5/mnr dem/DET/9/nk Ball/NOUN/7/nk"
    )
    words = build_words(tree)[2]
    assert words["relation"][[4, 8]].tolist() == ["prep-über", "prep-mit"]
    assert words["head"].tolist() == [1, -1, -1, 1, 1, 1, -1, 8, 4]
    assert count_folded_prepositions(words) == 2
    assert count_folded_prepositions(build_words(tree, fold=False)[2]) == 0
    assert count_folded_prepositions(build_words(tree.replace("/nk", "/other"))[2]) == 0


@pytest.mark.parametrize("scheme", FIGURE_1)
def test_table_3(scheme):
    pairs = build_pairs(FIGURE_1[scheme], "dd")
    (features,) = (
        pairs[pairs["lex_head"] == "jumped"].filter(regex="^(lex|syn|rel)_").to_dict("records")
    )
    assert features == {
        "lex_head": "jumped",
        "lex_dep1": "fox",
        "lex_dep2": "dog",
        "syn_head": "SID-01945853-V",
        "syn_dep1": "SID-02097711-N",
        "syn_dep2": "SID-02064081-N",
        "rel_dep1": "nsubj",
        "rel_dep2": "prep-over",
    }


def list_relations(tree, **options):
    pairs = build_pairs(tree, "hd", **options)
    return {" ".join(row) for row in pairs[["lex_head", "rel_dep", "lex_dep"]].to_numpy()}


def test_options_keep_prepositions_and_punctuation():
    relations = list_relations(FIGURE_1["universal"], fold=False, punctuation=True)
    assert {"jumped obl dog", "dog case over", "jumped punct ."} < relations
    assert len(relations) == 9


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (
            "left/VERB/0/root because/ADP/4/case of/ADP/2/fixed rain/NOUN/1/obl",
            {"left prep-because_of rain"},
        ),
        (
            "Tom/PROPN/3/nmod:poss 's/PART/1/case hat/NOUN/0/root",
            {"hat nmod:poss tom", "tom case 's"},
        ),
        (
            "sat/VERB/0/root just/ADV/3/advmod on/ADP/1/prep it/PRON/3/pobj",
            {"sat advmod just", "sat prep-on it"},
        ),
        (
            "came/VERB/0/root out/ADP/1/prep of/ADP/2/prep house/NOUN/3/pobj",
            {"came prep-out_of house"},
        ),
        (
            "came/VERB/0/root out/ADP/1/prt of/ADP/1/prep house/NOUN/3/pobj",
            {"came prep-out_of house"},
        ),
        (
            "left/VERB/0/root because/SCONJ/1/prep of/ADP/2/pcomp rain/NOUN/2/pobj",
            {"left prep-because_of rain"},
        ),
        (
            "pets/NOUN/0/root such/ADJ/3/amod as/ADP/1/prep cats/NOUN/3/pobj",
            {"pets prep-such_as cats"},
        ),
        (
            "insist/VERB/0/root on/ADP/1/prep going/VERB/2/pcomp to/ADP/3/prep bed/NOUN/4/pobj",
            {"insist prep-on going", "going prep-to bed"},
        ),
        (
            "ran/VERB/0/root from/ADP/1/prep a/NOUN/2/pobj to/ADP/2/prep b/NOUN/4/pobj",
            {"ran prep-from a", "ran prep-to b"},
        ),
        (
            "ate/VERB/0/root went/VERB/1/conj to/ADP/2/prep bed/NOUN/3/pobj",
            {"ate conj went", "went prep-to bed"},
        ),
        (
            "tea/NOUN/0/root instead/ADV/3/advmod of/ADP/1/cc milk/NOUN/3/pobj",
            {"tea prep-instead_of milk"},
        ),
        ("in/ADP/0/root time/NOUN/1/pobj", {"in pobj time"}),
        ("go/VERB/0/root -/PUNCT/1/punct now/ADV/2/dep", {"go dep now"}),
    ],
)
def test_folding(tree, expected):
    assert list_relations(tree) == expected


@pytest.mark.parametrize(
    ("links", "label"),
    [("0-0 1-0", "M"), ("0-0 0-2 1-1", "M"), ("0-1 1-0 1-2", "S"), ("0-0", "?")],
)
def test_orientation_goes_by_the_leftmost_link(links, label):
    assert build_pairs("a/X/0/root b/X/1/dep", "hd", links)["label"].tolist() == [label]


@given(st.permutations(range(8)), st.lists(st.integers(0, 99), min_size=8, max_size=8))
def test_pairs_are_all_the_edges_and_all_the_siblings(order, choices):
    heads = {word: order[choices[i] % i] if i else -1 for i, word in enumerate(order)}
    tree = " ".join(f"w{word}/X/{heads[word] + 1}/dep" for word in range(8))
    combinations = list(itertools.combinations(range(8), 2))
    expected = {
        "hd": [(a, b) for a, b in combinations if heads[a] == b or heads[b] == a],
        "dd": [(a, b) for a, b in combinations if heads[a] == heads[b]],
    }
    for pair_type, pairs in expected.items():
        actual = build_pairs(tree, pair_type)
        assert sorted(zip(actual["first"], actual["second"], strict=True)) == pairs


def test_features_for_richer_classifiers():
    pairs = build_pairs(FIGURE_1["universal"], "dd")
    columns = [
        "direction",
        "distance",
        "attachment",
        "tag_head",
        "size_head",
        "size_dep1",
        "size_dep2",
    ]
    actual = pairs.loc[pairs["lex_head"] == "jumped", columns]
    assert actual.to_numpy().tolist() == [[1, 5, "root", "VERB", 8, 4, 3]]
