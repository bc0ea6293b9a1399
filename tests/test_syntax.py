import conllu
import pandas as pd
import pytest
from support import format_conllu, write_lines

from drm_core import InputError, Study
from drm_core.io.nltk_data import find_corpus
from drm_core.io.text import read_text
from drm_core.nlp.syntax.dependency import parser_models, spacy_parser, stanza_parser, wordnet
from drm_core.nlp.syntax.dependency.conllu_trees import match_trees, read_trees
from drm_core.nlp.syntax.dependency.parser_models import locate_spacy_model, locate_stanza_model
from drm_core.nlp.syntax.dependency.synsets import look_up_synsets
from drm_core.nlp.syntax.dependency.trees import ROOT
from drm_core.systems.shards import locate_parser, plan_parsing
from drm_core.utils.vocabulary import decode_tokens

EDGE_CASES = [
    "okay all right do you have a flight . I do . Thanks",
    "",
    "Hi",
    "a " * 81,
    "] | <s> [",
]


def assert_one_tree_for_each_usable_line(trees):
    assert trees.groupby("line").size().to_dict() == {10: 13, 12: 1, 14: 4}
    assert trees[trees["head"] == ROOT]["line"].tolist() == [10, 12, 14]


def test_stanza_keeps_our_tokens_and_attaches_well(shared):
    text = read_text(shared / "data/treebanks/en-ewt/test.conllu.gz")
    gold = conllu.parse("\n\n".join(text.split("\n\n")[:100]))
    gold = [[word for word in sentence if isinstance(word["id"], int)] for sentence in gold]
    lines = [" ".join(word["form"] for word in sentence) for sentence in gold]
    model = locate_stanza_model(str(shared / "models/stanza-en-small"), "en")
    trees = stanza_parser.parse(lines, 0, 200, model, "en")
    assert (trees["head"] == [word["head"] - 1 for words in gold for word in words]).mean() > 0.8
    assert_one_tree_for_each_usable_line(stanza_parser.parse(EDGE_CASES, 10, 80, model, "en"))


def test_stanza_parses_the_longest_sentence_among_short_ones(shared):
    model = locate_stanza_model(str(shared / "models/stanza-en-small"), "en")
    trees = stanza_parser.parse(["Hi"] * 49 + ["dogs bark , and " * 50], 0, 200, model, "en")
    assert trees.groupby("line").size().tolist() == [1] * 49 + [200]


def test_wordnet_files_with_several_hard_links_are_read(tmp_path):
    entry = write_lines(tmp_path / "entry", ["dog n 1 0 1 0 02084071"])
    for name in ("noun", "verb", "adj", "adv"):
        (tmp_path / f"index.{name}").hardlink_to(entry)
    trees = pd.DataFrame({"tag": ["NOUN"], "lemma": "dog", "synset": ""})
    assert look_up_synsets(trees, wordnet.locate_wordnet(tmp_path)).tolist() == ["SID-02084071-N"]


def test_stanzas_model_is_downloaded_once_and_a_failure_names_the_remedy(tmp_path, monkeypatch):
    calls = []

    def download(language, **options):
        calls.append(language)
        if len(calls) == 1:
            raise ConnectionError

    monkeypatch.setattr("stanza.download", download)
    monkeypatch.setattr(parser_models, "get_user_directory", lambda name: tmp_path / name)
    with pytest.raises(InputError, match=r"could not be downloaded.*`parser_model`"):
        locate_stanza_model(None, "en")
    assert locate_stanza_model(None, "en") == locate_stanza_model(None, "en")
    assert calls == ["en", "en"]


def test_spacy_gives_one_tree_for_each_line():
    model = locate_spacy_model(None, "en")
    assert_one_tree_for_each_usable_line(spacy_parser.parse(EDGE_CASES, 10, 80, model, "en"))
    tree = spacy_parser.parse(["The dogs did n't bark ."], 0, 80, model, "en")
    assert tree["head"].tolist() == [1, 4, 4, 4, ROOT, 4]
    assert tree.loc[1, ["relation", "tag", "lemma"]].tolist() == ["nsubj", "NOUN", "dog"]


def test_a_model_for_another_language_is_refused(tmp_path):
    with pytest.raises(InputError, match="no parser for the language 'de'"):
        locate_spacy_model("en_core_web_sm", "de")
    with pytest.raises(InputError, match="not a Stanza model directory for 'de'"):
        locate_stanza_model(str(tmp_path), "de")


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("zh", "zh-hans"),
        ("zh-TW", "zh-hant"),
        ("zh-Hant", "zh-hant"),
        ("no", "nb"),
        ("pt-BR", "pt"),
    ],
)
def test_stanza_models_are_found_by_stanzas_language_names(tmp_path, tag, code):
    (tmp_path / code / "depparse").mkdir(parents=True)
    (tmp_path / "resources.json").touch()
    assert locate_stanza_model(str(tmp_path), tag) == tmp_path


def test_stanza_gets_the_device_explicitly_and_it_is_in_the_cache_key(tmp_path, monkeypatch):
    (tmp_path / "en/depparse").mkdir(parents=True)
    (tmp_path / "resources.json").touch()
    parser = locate_parser("stanza", str(tmp_path), "en")
    keys = {plan_parsing([["a"]], parser, "en", 80, name)[0].task.key for name in ("cpu", "cuda")}
    assert len(keys) == 2
    devices = []
    monkeypatch.setattr("stanza.Pipeline", lambda *_, **options: devices.append(options["device"]))
    stanza_parser.parse([], 0, 80, tmp_path, "en")
    assert devices == ["cpu"]
    with pytest.raises(InputError, match="cannot use `device` cuda:99"):
        stanza_parser.parse([], 0, 80, tmp_path, "en", "cuda:99")


def test_a_word_with_a_space_is_one_token(tmp_path):
    trees = [f"vend/VERB/0/root {n}~000/NUM/3/nummod vélos/NOUN/1/obj" for n in range(4)]
    lines = [line.replace("~", " ") for line in format_conllu(*trees)]
    study = Study.load(
        source=write_lines(tmp_path / "a.fr", [f"Vend {n} 000 vélos" for n in range(4)]),
        target=write_lines(tmp_path / "a.en", ["sells bikes"] * 4),
        trees=write_lines(tmp_path / "a.conllu", lines),
        tune_size=1,
        test_size=1,
        jobs=1,
        cache_dir=tmp_path,
    )
    corpus, words = study.runner.get([study.inputs.corpus, study.pipeline.words["test"]])
    assert decode_tokens(corpus.test.source, corpus.words) == [
        f"vend {corpus.test.lines[0]}000 vélos"
    ]
    assert words["head"].tolist() == [ROOT, 2, 0]


def test_conllu_with_comments_multiword_tokens_and_empty_nodes(tmp_path):
    lines = format_conllu(
        "Do/AUX/3/aux n't/PART/3/advmod go/VERB/0/root/Synset=S1", "Yes/INTJ/0/root"
    )
    lines[:0] = ["# text = Don't go", "1-2\tDon't" + "\t_" * 8]
    lines.insert(5, "3.1\tgo" + "\t_" * 8)
    path = write_lines(tmp_path / "trees", [f"{line}\r" for line in lines])
    trees = read_trees(path, [["do n't go", ""], ["Yes"]], "en")
    assert trees["line"].tolist() == [0, 0, 0, 2]
    assert trees["head"].tolist() == [2, 2, ROOT, ROOT]
    assert trees["synset"].tolist() == ["", "", "S1", ""]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (["c/X/0/root x/X/1/dep"], r"trees, line 3: the tree's words are 'c x'.*source line 2"),
        (["c/X/0/root d/X/0/root"], "line 3: .* 2 roots"),
        (["c/X/0/root d/X/2/dep"], "line 3: .* cycle"),
        (["c/X/0/root d/X/9/dep"], "line 3: .* outside"),
        (["c/X/0/root d/X/_/dep"], "line 3: .* no head"),
        (["c/X/0/root d/X/x/dep"], "line 3: .* not CoNLL-U"),
        (["c/X/0/root d/_/1/dep"], "line 3: word 2 .* '_' as its UPOS"),
        (["c/NNS/0/root d/X/1/dep"], "line 3: word 1 .* 'NNS' as its UPOS"),
        (["c/X/0/root d/X/1/_"], "line 3: word 2 .* no relation"),
        ([], "1 trees for 2 source sentences"),
    ],
)
def test_invalid_trees_are_refused_with_their_line(second, message):
    with pytest.raises(InputError, match=message):
        match_trees(format_conllu("a/X/0/root", *second), "trees", [["a", "c d"]], "en")


@pytest.mark.skipif(not find_corpus("wordnet"), reason="conda-forge's nltk_data is not installed")
def test_a_synset_is_the_given_one_else_the_first_sense_else_the_tag():
    rows = [
        ("NOUN", "Dog", "", "SID-02084071-N"),
        ("VERB", "dog", "", "SID-02001858-V"),
        ("NOUN", "automobile", "", "SID-02958343-N"),
        ("NOUN", "car", "", "SID-02958343-N"),
        ("NOUN", "dog", "mine", "mine"),
        ("NOUN", "xqzzy", "", "NOUN"),
        ("DET", "a", "", "DET"),
    ]
    trees = pd.DataFrame(rows, columns=["tag", "lemma", "synset", "expected"])
    assert look_up_synsets(trees, wordnet.locate_wordnet(None)).tolist() == list(trees["expected"])


def test_a_directory_without_wordnet_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"lacks index.noun"):
        wordnet.locate_wordnet(tmp_path)
