"""Reading bracketed trees, Parseval and head rules."""

import conllu
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TREES, write_lines

from drm_core import InputError
from drm_core.io.text import read_lines, read_text
from drm_core.nlp.syntax.constituency.brackets import extract_words
from drm_core.nlp.syntax.constituency.heads import convert_to_dependencies, find_heads
from drm_core.nlp.syntax.constituency.parseval import compute_f1, count_brackets
from drm_core.nlp.syntax.constituency.random_trees import generate_random_trees
from drm_core.nlp.syntax.constituency.treebank import parse_trees, read_treebank, read_trees

PENN = """*x* a banner *x*
( (S
    (NP-SBJ-1 (DT The) (NN dog) )
    (VP (VBD tried)
      (S (NP-SBJ (-NONE- *-1) )
        (VP (TO to) (VP (VB pay) (NP=2 (# #) (CD 5) )))))
    (. .) ))
"""
CLEANED = (
    "(ROOT (S (NP (DT The) (NN dog)) (VP (VBD tried) "
    "(S (VP (TO to) (VP (VB pay) (NP (# #) (CD 5)))))) (. .)))"
)


def test_traces_function_tags_and_layout_are_removed():
    bare = CLEANED.removeprefix("(ROOT ")[:-1]
    text = f"{PENN}\n# a comment\n{bare}\r\n(TOP {bare}){CLEANED}"
    assert parse_trees(text, "a.mrg", "en") == [CLEANED] * 4


@given(st.lists(TREES, min_size=1, max_size=4), st.sampled_from([" ", "\n  ", "\t", "\r\n "]))
def test_any_trees_are_read_back_in_any_layout(trees, space):
    text = "\n".join(trees).replace(" (", f"{space}(").replace("))", f"){space})")
    assert parse_trees(text, "a.mrg", "en") == trees


@given(st.text("()\n A-=b", max_size=40))
def test_any_text_gives_proper_trees_or_a_message(text):
    try:
        trees = parse_trees(text, "a.mrg", "en")
    except InputError as error:
        assert str(error).startswith("a.mrg")
    else:
        assert parse_trees("\n".join(trees), "a.mrg", "en") == trees


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("(ROOT (S (NN a)", "not closed before the next"),
        ("(S (NN a)))", "outside any tree"),
        ("(S (NN a) b)", "no tag of its own"),
        ("(S (NN a) (X ))", "empty"),
        ("(S ((NN a)))", "no label"),
        ("(A " * 100_000, "over 500 brackets deep"),
        ("(S " + "(NN a) " * 1001 + ")", "within 1,000 words"),
    ],
    ids=range(7),
)
def test_a_bad_tree_is_named_by_file_and_line(tmp_path, tree, message):
    path = write_lines(tmp_path / "a.mrg", [CLEANED, tree, CLEANED])
    with pytest.raises(InputError, match=f"a.mrg, line 2: .*{message}"):
        read_trees(path, "en")


def test_a_file_is_split_and_a_directory_keeps_its_splits(tmp_path):
    trees = [f"(ROOT (NN w{index}))" for index in range(100)]
    sampled = read_treebank(write_lines(tmp_path / "all.mrg", trees), "en", "utf-8", 1)
    assert [len(split) for split in sampled] == [80, 10, 10]
    assert {tree for split in sampled for tree in split} == set(trees)
    for name, part in (("en-train.mrg", trees[:50]), ("dev.txt", trees[50:60])):
        write_lines(tmp_path / name, part)
    with pytest.raises(InputError, match=r"no file such as test\.mrg"):
        read_treebank(tmp_path, "en", "utf-8", 1)
    write_lines(tmp_path / "test.mrg", trees[60:])
    write_lines(tmp_path / "test.conllu", ["1\tother"])
    assert read_treebank(tmp_path, "en", "utf-8", 1)[1:] == (trees[50:60], trees[60:])


def test_parseval_gives_evalbs_sample_result(shared):
    directory = shared / "data/scorers/evalb"
    gold, test = (read_lines(directory / f"sample.{suffix}") for suffix in ("gld", "tst"))
    # EVALB skips an empty line, and reads a line of several trees as one without a bracket.
    wrapped = [f"(TOP {tree})" for tree in test]
    counts = count_brackets(gold, wrapped, frozenset(["TOP", "-NONE-", ",", ":", "``", "''"]))
    published = [line.split()[5:8] for line in read_lines(directory / "sample.rsl")[3:27]]
    assert counts.tolist() == np.array(published, float).tolist()
    assert compute_f1(counts.sum(axis=0)) == pytest.approx(2 / (1 / 87.76 + 1 / 90.53), abs=0.01)


def test_footnote_8s_form_in_both_languages():
    assert convert_to_dependencies(CLEANED, "en") == (
        "(ROOT (tried (nsubj (dog (det The))) (xcomp (pay (aux to) (dobj (5 (dep #))))) (punct .)))"
    )
    french = (
        "(ROOT (SENT (NP (DET Le) (NC chat)) (VN (V a) (VPP mangé)) (NP (NC pain) "
        "(COORD (CC et) (NP (NC riz)))) (PP (P à) (NP (NPP Paris))) (PONCT .)))"
    )
    assert convert_to_dependencies(french, "fr") == (
        "(ROOT (mangé (suj (chat (det Le))) (aux a) (obj (pain (coord (et (dep_coord riz))))) "
        "(mod (à (obj Paris))) (punct .)))"
    )


@given(TREES, st.sampled_from(["en", "fr"]))
def test_every_word_gets_one_head(tree, language):
    positions = [word.position for _, _, word in iterate_arcs(find_heads(tree, language))]
    assert len(set(positions)) == len(positions) == len(extract_words(tree)) - 1


def iterate_arcs(head):
    for relation, word in head.dependents:
        yield head, relation, word
        yield from iterate_arcs(word)


@pytest.mark.parametrize(
    ("name", "relations"),
    [("en-gum", {"det", "amod", "nsubj", "obj", "aux"}), ("fr-sequoia", {"det", "amod", "nsubj"})],
)
def test_heads_agree_with_the_gold_dependencies_where_the_schemes_do(shared, name, relations):
    directory, matches = shared / "data/treebanks" / name, []
    gold = conllu.parse(read_text(directory / "test.conllu.gz"))[:400]
    for tree, sentence in zip(read_trees(directory / "test.mrg.gz", name[:2]), gold, strict=False):
        words = [word for word in sentence if isinstance(word["id"], int)]
        if [word["form"] for word in words] == extract_words(tree):
            heads = {
                word.position: head.position
                for head, _, word in iterate_arcs(find_heads(tree, name[:2]))
            }
            matches += [
                heads.get(index) == word["head"] - 1
                for index, word in enumerate(words)
                if word["deprel"] in relations
            ]
    assert len(matches) > 200
    assert np.mean(matches) > 0.85


def test_random_trees_keep_the_words_and_little_else():
    sentences = [" ".join(extract_words(CLEANED))] * 50 + ["a ( b", ""]
    trees = generate_random_trees(sentences, [CLEANED], "source", 1)
    assert [extract_words(tree) for tree in trees[-2:]] == [["a", "-LRB-", "b"], []]
    assert 0 < compute_f1(count_brackets([CLEANED] * 50, trees[:50]).sum(axis=0)) < 25
