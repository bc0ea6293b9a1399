import re
from pathlib import Path

import pytest
from support import write_lines
from typer.testing import CliRunner

from drm_core import InputError, QualitySettings, Settings
from drm_core.cli import app
from drm_core.cli.manual import format_parameters_page
from drm_core.parameters import migration
from drm_core.parameters.base import read_study
from drm_core.parameters.text import parse_value
from drm_core.studies.registry import create_study
from drm_core.utils.directories import get_bundled_directory


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.en", "a.tr", "a.txt"):
        write_lines(tmp_path / name, ["text"])
    return {"source": "a.en", "target": "a.tr"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"tuning_run": 2}, "no parameter `tuning_run`. Did you mean `tuning_runs`"),
        ({"tokenised": True}, "Did you mean `tokenized`"),
        ({"tuning_runs": "three"}, "`tuning_runs` cannot be 'three'.*integer"),
        ({"tuning_runs": 0}, "`tuning_runs` cannot be 0"),
        ({"seed": True}, "`seed` cannot be True"),
        ({"target_lang": False}, "quote the value"),
        ({"target_lang": "turkish"}, "a language code"),
        ({"parser": "spacey"}, "'stanza' or 'spacy'"),
        ({"encoding": "utf-9"}, "an encoding such as"),
        ({"trees": "gone"}, "there is no file .*gone"),
        ({"target": None}, "give the other side's file as `target`"),
        ({"source": None, "corpus": "demo"}, "`target` needs `source`"),
        ({"target": "a.txt"}, "Set `target_lang`"),
        ({"tuning_runs": 101}, "`tuning_runs` cannot be 101"),
        ({"rules_per_source": 10**12}, "`rules_per_source` cannot be"),
        ({"decoder": "neural"}, "expected one of hiero, phrase"),
        ({"test_alignment": "a.txt"}, "`test_alignment` needs `test_source`"),
        ({"test_source": "a.en", "test_target": "a.tr", "trees": "a.txt"}, "`test_trees`"),
    ],
)
def test_a_faulty_parameter_is_named(files, values, message):
    with pytest.raises(InputError, match=message):
        Settings.from_values(files | values)


def test_text_from_the_command_line_takes_the_parameters_type(files):
    given = {"tokenized": "false", "seed": "7", "target_lang": "TUR", "corpus": "demo"}
    settings = Settings.from_values(files | given)
    assert (settings.tokenized, settings.seed, settings.corpus) == (False, 7, None)
    assert settings.languages == ("en", "tr")
    assert settings.source == Path.cwd() / "a.en"


@pytest.mark.parametrize(
    "path", sorted(get_bundled_directory("params").iterdir()), ids=lambda path: path.stem
)
def test_bundled_studies_are_valid(path):
    study = create_study(read_study(path.stem))
    name, kind = path.stem.removeprefix("qe-"), type(study).__name__
    if name == "digits":
        assert kind == "Experiment"
        return
    assert (kind == "QualityStudy") == path.stem.startswith("qe-")
    assert (kind == "ComponentStudy") == name.endswith("-components")
    languages = {"demo": "en-xx", "europarl": "en-de", "europarl-components": "en-de"}
    expected = languages.get(name, re.sub("tatoeba|bible", "en", name))
    assert "-".join(study.settings.languages) == expected


def test_the_command_refuses_before_any_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, "run demo -p cache_dir cache -p sead 2")
    assert result.exit_code == 1
    assert result.output == "drm: There is no parameter `sead`. Did you mean `seed`?\n"
    assert not list(tmp_path.iterdir())


def test_the_manuals_page_is_what_the_command_prints():
    page = (Path(__file__).parents[1] / "docs/parameters.md").read_text(encoding="utf-8")
    assert page == format_parameters_page() + "\n", "run: drm parameters > docs/parameters.md"
    for kind in (Settings, QualitySettings):
        assert all(field.description for field in kind.model_fields.values())


def test_yamls_text_for_a_small_number_is_a_number(tmp_path):
    study = write_lines(tmp_path / "a.yml", ["corpus: qe-demo", "equivalence_margin: 1e-3"])
    assert QualitySettings.from_values(read_study(study)).equivalence_margin == 0.001


@pytest.mark.parametrize("word", ["null", "None"])
def test_null_and_none_both_mean_none(files, word):
    settings = Settings.from_values(files | {"trees": word, "rules_per_source": word})
    assert (settings.trees, settings.rules_per_source) == (None, None)


@pytest.mark.parametrize(
    ("annotation", "text", "expected"),
    [
        (list[str] | None, "a,b", ["a", "b"]),
        (list[str] | None, "[no, 'a, b', 1.10, 007, 3]", ["no", "a, b", "1.10", "007", 3]),
        (
            dict[str, dict] | None,
            "{a: {estimator: m:f, x: None}}",
            {"a": {"estimator": "m:f", "x": None}},
        ),
        (list[Path] | None, "[a.txt, b.txt]", ["a.txt", "b.txt"]),
        (list[Path] | None, "[1] a,b.txt", "[1] a,b.txt"),
        (Path | None, "[draft]", "[draft]"),
        (str | None, "{a: b}", "{a: b}"),
        (str | None, "no", "no"),
    ],
)
def test_text_becomes_a_collection_only_where_the_parameter_is_one(annotation, text, expected):
    assert parse_value("name", text, annotation) == expected


def test_lists_reach_the_settings_from_text(files):
    values = {"systems": "[hd-lex, dd-lex]", "extra_references": "[a.txt, a.tr]"}
    settings = Settings.from_values(files | values)
    assert settings.systems == ["hd-lex", "dd-lex"]
    assert [path.name for path in settings.extra_references] == ["a.txt", "a.tr"]
    with pytest.raises(InputError, match=r"`systems` cannot be .*Write a list as"):
        Settings.from_values(files | {"systems": "[a, {b]"})


def test_parameters_that_name_shared_weights_migrate_and_say_so(capsys):
    migration._print_once.cache_clear()
    current = Settings.from_values({"corpus": "demo", "systems": ["rich", "custom"]})
    assert not capsys.readouterr().err
    stored = current.model_dump(mode="json") | {"format_version": 2, "shared_weights": True}

    migrated = Settings.from_values(stored | {"systems": "rich, custom-shared"})

    assert migrated == current
    assert "scores will change" in capsys.readouterr().err


def test_only_a_bundled_corpus_is_quoted_by_default(files):
    bundled = Settings.from_values({"corpus": "demo"})
    assert bundled.quotes_text
    assert not Settings.from_values(bundled.model_dump(mode="json") | files).quotes_text
    assert Settings.from_values(files | {"include_text": True}).quotes_text


def test_only_stored_or_marked_version_1_parameters_get_version_1_behaviour():
    def load_behaviour(values):
        settings = Settings.from_values(values)
        return settings.learning_curve, settings.test_size

    handwritten = {"corpus": "demo"}
    current = Settings.from_values(handwritten).model_dump(mode="json")
    added = "format_version", "learning_curve"
    stored = {name: value for name, value in current.items() if name not in added}
    assert load_behaviour(handwritten) == load_behaviour(current) == (True, None)
    assert load_behaviour(stored) == (False, "paper")
    assert load_behaviour(handwritten | {"format_version": 1}) == (False, "paper")
    assert load_behaviour(stored | {"learning_curve": True, "test_size": 9}) == (True, 9)
    with pytest.raises(InputError, match="reads versions 1 to 3"):
        Settings.from_values(handwritten | {"format_version": 4, "a_later_parameter": 1})


def test_a_parameter_that_a_file_sets_twice_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 3: `seed` is set twice"):
        read_study(write_lines(tmp_path / "a.yml", ["seed: 1", "corpus: demo", "seed: 2"]))


def test_a_mapping_is_read_from_text_and_its_unknown_key_is_named():
    text = "{forest: {estimator: sklearn.ensemble:RandomForestClassifier, fraction: 0.5}}"
    settings = Settings.from_values({"corpus": "demo", "classifiers": text})
    assert settings.classifiers["forest"].fraction == 0.5
    with pytest.raises(InputError, match="fracton"):
        Settings.from_values({"corpus": "demo", "classifiers": text.replace("fraction", "fracton")})
