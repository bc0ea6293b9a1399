"""The explorer's tables and widgets. test_explorer_browser.py drives them in JupyterLab."""

import shutil
import tarfile

import ipywidgets
import pytest
from parsed_study import create_parsed_study
from simulations import StudySegments

from drm_core import InputError, Study
from drm_core.studies.reordering.explorer import widgets
from drm_core.studies.reordering.explorer.explorer import Explorer
from drm_core.studies.stored_runs import open_run


@pytest.fixture(scope="module")
def explorer(demo):
    return Explorer(demo, run=2)


def check_derivation(explorer, system, sentence):
    explanation = explorer.explain(system, sentence)
    assert (
        " ".join(explanation.words) == explorer.study.translations(system, explorer.run)[sentence]
    )
    derivation = explanation.derivation
    sides = derivation["target side"].replace("(copied)", None).fillna(derivation["source side"])
    produced = [word for word in " ".join(sides).split() if word[0] != "X"]
    assert sorted(produced) == sorted(explanation.words)
    assert sum(explanation.is_copied) == (derivation["target side"] == "(copied)").sum()
    assert set(explanation.links[:, 1]) <= set(range(len(explanation.words)))
    top = derivation["covers"][~derivation["covers"].str.startswith("·")].str.cat(sep=" ").split()
    return top, explorer.study.example(sentence).words["lex"].tolist()


@pytest.mark.parametrize("system", ["baseline", "hd-both", "curve-1", "curve-oracle"])
def test_a_derivation_gives_the_runs_translation(explorer, system):
    for sentence in range(8):
        covered, source = check_derivation(explorer, system, sentence)
        assert covered == source


def test_every_translation_is_that_of_the_run(demo, explorer):
    expected = demo.translations("curve-1", 2)
    assert [
        " ".join(explorer.explain("curve-1", n).words) for n in range(len(expected))
    ] == expected


def test_a_phrase_based_derivation_marks_its_copied_word(tmp_path, cache_dir, no_senses):
    study = create_parsed_study(tmp_path, decoder="phrase", cache_dir=cache_dir, **no_senses)
    covered, source = check_derivation(explorer := Explorer(study), "hd-lex", 30)
    assert sorted(covered) == sorted(source)
    explanation = explorer.explain("hd-lex", 30)
    assert explanation.is_copied[explanation.words.index("zebra")]


def test_predictions_give_the_classifiers_accuracy(demo, explorer):
    tables = [explorer.list_predictions(n, ["baseline", "dd-lex"]).dropna() for n in range(30)]
    is_correct = [
        predicted.startswith(true)
        for table in tables
        for true, predicted in zip(table["orientation"], table["dd-lex"], strict=True)
        if true != "unaligned"
    ]
    confusions = StudySegments.from_study(demo, ["dd-lex"]).confusions[0, 0, :30].sum(axis=0)
    assert (sum(is_correct), len(is_correct)) == (confusions[0] + confusions[3], confusions.sum())


@pytest.mark.parametrize("run", [4, 0, "2", True, 1.5])
def test_a_run_that_does_not_exist_is_refused_at_once(demo, run):
    task_count = len(demo.runner.costs)
    with pytest.raises(InputError, match="from 1 to 3"):
        Explorer(demo, run)
    assert len(demo.runner.costs) == task_count


def get_shown_html(widget):
    html = widget.value if isinstance(widget, ipywidgets.HTML) else ""
    return html + "".join(map(get_shown_html, getattr(widget, "children", [])))


def test_the_controls_change_what_is_shown(demo, explorer):
    panel = widgets.create_comparison(explorer)
    sentence, first, second = panel.children[1].children
    sentence.value, second.value = 7, "dd-syn"
    changes = explorer.find_largest_changes("dd-syn")
    assert changes["bleu_gain"].iloc[0] > 0 > changes["bleu_gain"].iloc[-1]
    for text in (demo.translations("dd-syn", 2)[7], changes["after"].iloc[0]):
        assert text in get_shown_html(panel)
    first.value = "dd-syn"
    assert explorer.find_largest_changes("dd-syn", "dd-syn").empty


def test_a_typed_sentence_stays_text_and_its_copied_words_are_marked(explorer):
    panel = widgets.create_translator(explorer)
    system, box = panel.children[1].children
    box.value = "The dog sees the Zebra <b>."
    assert "<mark>zebra</mark>" in get_shown_html(panel)
    assert "<mark>&lt;</mark>" in get_shown_html(panel)
    assert "<mark>dog</mark>" not in get_shown_html(panel)
    system.value = "hd-lex"
    assert "has no tree" in get_shown_html(panel)


def test_translations_that_differ_from_the_runs_are_reported(demo_run, tmp_path):
    run = shutil.copytree(demo_run, tmp_path / "run")
    assert len(Explorer(open_run(Study, run)).notes) == 1
    (run / "translations/baseline.1.txt").write_text("from an earlier version\n")
    assert "some translations differ" in Explorer(open_run(Study, run)).notes[-1]


def test_a_version_1_run_opens(shared, tmp_path, cache_dir):
    with tarfile.open(shared / "released/format-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    run = next(tmp_path.rglob("qe-demo")).parent / "demo"
    explorer = Explorer(open_run(Study, run, cache_dir=cache_dir))
    assert len(explorer.systems) == 19
    covered, source = check_derivation(explorer, "hd-lex", 5)
    assert covered == source
    reference = (run / "translations/reference.txt").read_text().splitlines()[5]
    assert explorer.study.example(5).target == reference.split()
