"""TranslationSystem and `drm translate`."""

import hashlib
import json
import shutil
import subprocess

import pytest
from parsed_study import create_parsed_study, write_parameters
from support import BIN, format_conllu, write_lines
from typer.testing import CliRunner

from drm_core import InputError, Study, TranslationSystem
from drm_core.cli import app
from drm_core.io.text import read_lines
from drm_core.nlp.translation.serving.system_format import FORMAT_VERSION


@pytest.fixture(scope="module")
def study(tmp_path_factory, cache_dir, no_senses):
    return create_parsed_study(tmp_path_factory.mktemp("parsed"), cache_dir=cache_dir, **no_senses)


@pytest.fixture(scope="module")
def saved(study, tmp_path_factory):
    directory = tmp_path_factory.mktemp("saved") / "rich"
    study.system("rich").save(directory)
    return directory


def translate(directory, text, *options):
    return CliRunner().invoke(app, ["translate", *map(str, [directory, *options])], input=text)


@pytest.mark.parametrize("name", ["baseline", "rich", "curve-5", "hd-lex"])
def test_a_system_translates_the_test_set_as_the_study_did(study, name):
    source = read_lines(study.settings.test_source)
    assert study.system(name).translate(source, tokenized=True) == study.translations(name)
    assert study.translations("rich") != study.translations("baseline")


def test_a_phrase_based_system_does_so_too_after_saving(study, tmp_path):
    study = Study.load(**study.parameters | {"decoder": "phrase", "systems": ["hd-lex"]})
    study.system("hd-lex").save(tmp_path / "system")
    source = read_lines(study.settings.test_source)
    system = TranslationSystem.load(tmp_path / "system")
    assert system.translate(source, tokenized=True) == study.translations("hd-lex")


def test_a_line_does_not_depend_on_the_others(study, saved):
    system, source = TranslationSystem.load(saved), read_lines(study.settings.test_source)[-4:]
    assert list(map(system.translate, source)) == system.translate(source)


def test_a_saved_system_needs_no_cache_or_corpus_and_answers_each_line_at_once(
    study, saved, tmp_path
):
    copy = shutil.copytree(saved, tmp_path / "copy")
    manifest = (copy / "system.json").read_text()
    assert str(study.settings.source.parent) not in manifest
    assert str(study.settings.cache_dir) not in manifest
    assert not any(path.is_symlink() for path in saved.iterdir())
    assert {path.suffix for path in copy.glob("[0-9]*")} == {".npy", ".json"}
    command = [BIN / "drm", "translate", copy, "--tokenized"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    source, expected = read_lines(study.settings.test_source), study.translations("rich")
    with subprocess.Popen(command, **pipes) as process:
        for index in (0, 1):
            print(source[index], file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{expected[index]}\n"
    assert process.returncode == 0


def test_each_input_line_gives_one_output_line(saved):
    text = "\ufeff\r\nThe dog sees McGee.\r\n  \n\u200b\nThe dog\u2028sees\rMcGee."
    lines = translate(saved, text.encode()).stdout.split("\n")
    assert [bool(line) for line in lines] == [False, True, False, False, True, False]
    assert lines[1] == lines[4]
    assert "McGee" in lines[1]
    assert lines[1].endswith(".")
    assert " ." not in lines[1]
    assert translate(saved, "").stdout == ""


def test_bad_input_is_named_by_its_line(saved):
    assert "line 2 has 201 tokens" in translate(saved, "dog\n" + "dog " * 201).output
    assert "line 2 is not UTF-8" in translate(saved, b"dog\n\xff\n").output
    assert "holds the system rich" in translate(saved, "", "--system", "baseline").output


def test_the_default_system_is_the_best_on_the_tuning_set(study, tmp_path):
    best = study.tuning_scores.set_index("system")["tuning_bleu"].idxmax()
    directory = write_parameters(study, tmp_path / "run")
    result = translate(directory, study.settings.test_source.read_text(), "--tokenized")
    assert f"Using the system {best}," in result.stderr
    assert result.stdout.splitlines() == study.translations(best)
    assert "Did you mean 'rich'" in translate(directory, "", "--system", "ritch").output
    assert "from 1 to 1" in translate(directory, "", "--run", 2).output


def test_a_run_without_a_parser_uses_its_own_trees_or_the_users(demo_run, tmp_path):
    directory = demo_run / "translations"
    source = (directory / "detokenised/source.txt").read_text()
    for options, expected in ((["--tokenized"], "rich.2.txt"), ([], "detokenised/rich.2.txt")):
        result = translate(demo_run, source, "--system", "rich", "--run", 2, *options)
        assert result.stdout == (directory / expected).read_text()

    assert "zebra" in translate(demo_run, "the dog sees the zebra").stdout
    assert "has no tree for 'zebra'" in translate(demo_run, "zebra", "--system", "rich").output
    trees = write_lines(tmp_path / "trees", format_conllu("the/DET/2/det zebra/NOUN/0/root"))
    result = translate(demo_run, "\nthe zebra\n", "--system", "rich", "--trees", trees)
    assert "zebra" in result.stdout.splitlines()[1]
    assert "cannot translate" in translate(demo_run, "", "--system", "curve-oracle").output


def test_a_new_word_is_known_to_the_language_model_only_if_its_text_has_it(study, tmp_path):
    lm_text = write_lines(tmp_path / "lm", ["quagga okapi"])
    study = Study.load(**study.parameters | {"lm_text": lm_text, "systems": ["baseline"]})
    system = study.system("baseline")
    words = system._vocabulary.encode(["gnu", "okapi"])
    assert (words < system._data.model_index.lm.root).tolist() == [False, True]


def test_saving_overwrites_nothing_and_loading_checks_the_directory(saved, tmp_path):
    with pytest.raises(InputError, match="Refusing to overwrite"):
        TranslationSystem.load(saved).save(saved)
    copy = shutil.copytree(saved, tmp_path / "copy")
    next(copy.glob("*.npy")).write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        TranslationSystem.load(copy)
    (copy / "system.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        TranslationSystem.load(copy)


def test_a_version_1_system_keeps_its_own_classifiers_of_several(study, saved, tmp_path):
    path = shutil.copytree(saved, tmp_path / "copy") / "system.json"
    manifest = json.loads(path.read_text()) | {"format_version": 1}
    fields = manifest["data"]["fields"]
    del fields["spacing_model"]
    members = {"other": {"items": []}, "rich": fields.pop("classifiers")}
    fields["predictors"] = {"fields": members}
    del fields["guide"]
    path.write_text(json.dumps(manifest).replace(".nlp.", ".").replace(".serving.", "."))
    source, system = read_lines(study.settings.test_source), TranslationSystem.load(path.parent)
    assert system.translate(source, tokenized=True) == study.translations("rich")


def test_copied_spans_are_unchanged(saved):
    spans = ["https://example.org/Dog/sees?the=dog&page=2", "14:45", "👩\u200d🔬", "the_dog.pdf"]
    translations = TranslationSystem.load(saved).translate([f"The dog sees {s}." for s in spans])
    for span, translation in zip(spans, translations, strict=True):
        assert span in translation


def list_record_fields(node):
    children = [*node.get("items", []), *node.get("fields", {}).values()]
    own = {f"{'.'.join(node['type'])}: {' '.join(node['fields'])}"} if "type" in node else set()
    return own.union(*map(list_record_fields, children))


def test_a_change_to_the_saved_records_needs_a_new_format_version(saved):
    records = list_record_fields(json.loads((saved / "system.json").read_text())["data"])
    digest = hashlib.sha256(repr(sorted(records)).encode()).hexdigest()[:12]
    assert (FORMAT_VERSION, digest) == (3, "44a3481a5b6b")
