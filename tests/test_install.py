"""The package's declared dependencies, its wheel and the Makefile."""

import ast
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from drm_core.utils.directories import PACKAGE_DIRECTORY, get_bundled_directory

PROJECT_DIRECTORY = Path(__file__).parents[1]


def list_imported_libraries(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_every_imported_library_is_a_declared_dependency():
    project = tomllib.loads((PROJECT_DIRECTORY / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["neural"]
    declared = {canonicalize_name(Requirement(text).name) for text in requirements}
    imported = {
        n for path in PACKAGE_DIRECTORY.rglob("*.py") for n in list_imported_libraries(path)
    }
    distributions = packages_distributions()
    assert not {
        name
        for name in imported - sys.stdlib_module_names - {"drm_core"}
        if declared.isdisjoint(map(canonicalize_name, distributions.get(name, [name])))
    }


def test_make_lab_opens_copies_of_the_notebooks_and_keeps_their_edits(tmp_path):
    shutil.copy(PROJECT_DIRECTORY / "Makefile", tmp_path)
    notebooks = shutil.copytree(PROJECT_DIRECTORY / "notebooks", tmp_path / "notebooks")
    (jupyter := tmp_path / ".conda/bin/jupyter").parent.mkdir(parents=True)
    jupyter.write_text('#!/bin/sh\necho edit >> "$2/analyse.ipynb"\n')  # $2 is the root directory
    jupyter.chmod(0o755)
    original = (notebooks / "analyse.ipynb").read_text()
    for _ in range(2):
        subprocess.run(["make", "--assume-old=env", "lab"], cwd=tmp_path, check=True)
    assert (notebooks / "analyse.ipynb").read_text() == original
    assert (tmp_path / "lab/analyse.ipynb").read_text() == original + "edit\n" * 2


def test_the_wheel_runs_and_copies_its_notebooks_without_writing_to_its_environment(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment, working_directory = tmp_path / "env", tmp_path / "work"
    working_directory.mkdir()

    def run_program(program, *arguments, check=True):
        command = [environment / "bin" / program, *arguments]
        return subprocess.run(
            command,
            cwd=working_directory,
            env=variables,
            capture_output=True,
            text=True,
            check=check,
        )

    venv = [sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", environment]
    subprocess.run(venv, check=True)
    offline = "--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"
    run_program("python", "-m", "pip", "install", *offline, PROJECT_DIRECTORY)
    installed = set(environment.rglob("*"))
    assert (
        str(environment) in run_program("python", "-c", "import drm_core; print(drm_core)").stdout
    )

    run_program("drm", "copy")
    for name in ("notebooks", "params"):
        assert {p.name for p in (working_directory / name).iterdir()} == {
            p.name for p in get_bundled_directory(name).glob("[!.]*")
        }
    (working_directory / "params/demo.yml").write_text("edited")
    assert "demo.yml exists and differs" in run_program("drm", "copy", check=False).stderr
    assert (working_directory / "params/demo.yml").read_text() == "edited"

    columns = "--intrinsic", "accuracy", "--extrinsic", "bleu"
    (working_directory / "notebooks/analyse.ipynb").write_text("not the installed notebook")
    run_program("drm", "analyse", "example", *columns, "--step", "step", "--out", "out")
    assert '"outputs": [\n' in (working_directory / "out/notebooks/analyse.ipynb").read_text()
    assert set(environment.rglob("*")) == installed
