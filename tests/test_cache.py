import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import write_demo_files, write_lines
from typer.testing import CliRunner

from drm_core import InputError, Study
from drm_core.cli import app
from drm_core.pipeline import tasks
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.store import Store
from drm_core.pipeline.tasks import create_task
from drm_core.utils.arrays import Ragged
from drm_core.utils.directories import PACKAGE_DIRECTORY
from drm_core.utils.serialisation import read_value
from drm_core.utils.temporary import create_temporary_directory


def test_a_result_comes_back_whole_or_in_part(tmp_path):
    store, table = Store(tmp_path), pd.DataFrame({"word": pd.Categorical(["a", "ü"])})
    store.save("key", {"rows": Ragged.from_rows([[1, 2], []]), "table": table, "all": [["ü"], 0.5]})
    assert store.load("key")["rows"].lengths.tolist() == [2, 0]
    assert store.load("key", ("all",)) == [["ü"], 0.5]
    pd.testing.assert_frame_equal(store.load("key", ("table",)), table)


def test_an_entry_that_fails_to_be_written_leaves_nothing(tmp_path):
    store = Store(tmp_path)
    with pytest.raises(ValueError, match="pickle"):
        store.save("key", [np.arange(9), np.array([object()])])
    assert not list(store.directory.glob("*/*"))
    store.save("key", np.arange(9))
    assert store.has("key")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("0.npy", lambda data: data[:-8]),
        ("0.npy", lambda data: data[:-1] + b"\x01"),
        ("manifest.json", lambda data: data.replace(b"0.25", b"0.75")),
        ("manifest.json", lambda data: b"[]"),
        ("manifest.json", lambda data: bytes(len(data))),
    ],
)
def test_a_damaged_entry_is_rebuilt(tmp_path, name, damage):
    store, value = Store(tmp_path), [np.arange(9), 0.25]
    store.save("key", value)
    path = store.directory / "key" / name
    path.write_bytes(damage(path.read_bytes()))
    assert not store.has("key")
    store.save("key", value)
    assert (store.load("key")[0].sum(), store.load("key")[1]) == (36, 0.25)


def test_only_abandoned_temporary_directories_are_removed(tmp_path):
    abandoned = tmp_path / f".unfinished-{'0' * 32}"
    abandoned.mkdir()
    with create_temporary_directory(tmp_path) as first, create_temporary_directory(tmp_path):
        assert first.is_dir()
        assert not abandoned.exists()
    assert not list(tmp_path.iterdir())


def test_the_command_shows_the_size_and_clears_only_what_can_be_rebuilt(tmp_path, monkeypatch):
    store = Store(tmp_path)
    store.save("a" * 32, np.zeros(500_000))
    (tmp_path / "downloads").mkdir()
    other_files = [write_lines(tmp_path / name, ["x"]) for name in ("downloads/a.zip", "v2/a.txt")]
    for name in ("XDG_CACHE_HOME", "HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    command = ["cache", "--cache-dir", str(tmp_path)]
    assert "4.0 MB  stage results" in CliRunner().invoke(app, command).output
    assert "0.0 MB  stage results" in CliRunner().invoke(app, [*command, "--clear"]).output
    assert not store.has("a" * 32)
    assert all(path.exists() for path in other_files)


def test_code_compiles_where_no_directory_can_be_written(tmp_path):
    home = str(write_lines(tmp_path / "a file", []))
    code = "from drm_core.utils.jit import kernel; import colorsys as c; "
    code += "print(int(kernel(c.rgb_to_yiq)(4.0, 4.0, 4.0)[0] + 0.5))"
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": home}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"4"
    assert not list(PACKAGE_DIRECTORY.rglob("*.nbi"))


def test_a_manifest_cannot_name_foreign_code(tmp_path):
    store = Store(tmp_path)
    store.save("key", {})
    manifest = {"value": {"fields": {}, "type": ["builtins", "dict"]}}
    (store.directory / "key/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match="not a NamedTuple of drm_core"):
        store.load("key")


def compute_keys(parameters):
    study = Study.load(**parameters)
    results = {
        "links": study.pipeline.links["train"],
        "classifier": study.get_pipeline("hd-lex").classifiers[0].models[0],
        "baseline": study.get_pipeline("baseline").translations[0],
        "system": study.get_pipeline("hd-lex").translations[0],
    }
    return {name: result.task.key for name, result in results.items()}


def test_keys_follow_content_and_each_stages_own_parameters(tmp_path, no_senses):
    files = write_demo_files(tmp_path, 0, 50) | no_senses
    original = compute_keys(files)

    def find_changed(**parameters):
        return {
            name for name, key in compute_keys(files | parameters).items() if key != original[name]
        }

    moved = {
        name: shutil.copy(files[name], tmp_path / f"b{files[name].name}")
        for name in ("source", "trees")
    }
    assert find_changed(**moved, jobs=1, cache_dir=tmp_path) == set()
    assert find_changed(tuning_runs=5) == set()
    assert find_changed(shared_search=True) == {"baseline", "system"}
    assert find_changed(pop_limit=50) == {"baseline", "system"}
    assert find_changed(log_probabilities=True) == {"system"}
    assert find_changed(keep_punctuation=True) == {"classifier", "system"}
    assert find_changed(seed=2) == set(original)
    files["trees"].write_text(files["trees"].read_text().replace("amod", "nmod"))
    assert find_changed() >= {"classifier", "system"}  # trees can also join the text's tokens
    original = compute_keys(files)
    files["target"].write_text(files["target"].read_text().replace("a", "e"))
    assert find_changed() == set(original)


def test_parsing_is_cached_in_shards_that_an_edit_elsewhere_leaves_alone(tmp_path):
    (tmp_path / "model/en/depparse").mkdir(parents=True)
    (tmp_path / "model/resources.json").touch()

    def compute_shard_keys(last):
        text = write_lines(tmp_path / "a.en", ["a"] * 4500 + [last])
        study = Study.load(source=text, target=text, parser_model=str(tmp_path / "model"))
        return [shard.task.key for shard in study.pipeline.trees["train"]]

    assert np.equal(compute_shard_keys("b"), compute_shard_keys("c")).tolist() == [
        True,
        True,
        False,
    ]


def test_a_file_edited_after_planning_is_not_cached_under_its_old_content(tmp_path, no_senses):
    files = write_demo_files(tmp_path, 0, 50)
    study = Study.load(**files, **no_senses, cache_dir=tmp_path)
    trees = study.inputs.given_trees["train"]
    files["trees"].write_text(files["trees"].read_text().replace("amod", "nmod"))
    with pytest.raises(InputError, match="changed while drm was running"):
        study.runner.get(trees)
    assert not study.runner.store.has(trees.task.key)


def test_a_key_covers_the_code_of_a_record_among_the_arguments(monkeypatch):
    def compute_key():
        return create_task("stage", json.dumps, obj=[Ragged(1, 2)]).task.key

    original_key, compute_fingerprint = compute_key(), tasks.compute_fingerprint
    monkeypatch.setattr(
        tasks,
        "compute_fingerprint",
        lambda module: compute_fingerprint(module) + "edited" * (module == Ragged.__module__),
    )
    assert compute_key() != original_key


def test_counting_tasks_computes_and_writes_nothing(tmp_path):
    first = create_task("first", json.dumps, obj=1)
    outputs = [create_task("second", json.dumps, obj=[first, index]) for index in range(2)]
    runner = Runner(tmp_path, 1, None)
    assert runner.count_tasks(outputs).values.tolist() == [["first", 0, 1], ["second", 0, 2]]
    assert not list(tmp_path.iterdir())
    runner.store.save(first.task.key, "1")
    assert runner.count_tasks(outputs).values.tolist() == [["first", 1, 0], ["second", 0, 2]]


def test_a_manifest_cannot_name_a_file_outside_its_entry(tmp_path):
    with pytest.raises(ValueError, match="outside"):
        read_value({"file": "../other.json"}, tmp_path)


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize("formats", ["i4,f4", "u1,f8"])
def test_a_record_array_keeps_its_alignment(tmp_path, formats, align):
    store, array = Store(tmp_path), np.ones(3, np.dtype(formats, align=align))
    store.save("key", array)
    loaded = store.load("key")
    assert (loaded.dtype.isalignedstruct, loaded.tolist()) == (align, array.tolist())


def test_the_used_keys_cover_tasks_that_were_found_cached_and_their_dependencies(tmp_path):
    first = create_task("first", json.dumps, obj=1)
    second = create_task("second", json.dumps, obj=first)
    runner = Runner(tmp_path, 1, None)
    runner.store.save(second.task.key, "cached")
    assert not runner.find_missing([second.task])
    assert runner.list_used_keys() == sorted([first.task.key, second.task.key])
