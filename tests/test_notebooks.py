"""The notebooks' set-up call, their conventions, and their execution by papermill."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import scrapbook
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from support import BIN, FORMAT_1_RUN, write_lines
from traitlets.config import Config

from drm_core import InputError, QualityStudy, Study
from drm_core.reporting.notebooks import execute_notebooks
from drm_core.studies import notebook as notebook_setup
from drm_core.studies.parameter_cell import PARAMETERS_MARKER
from drm_core.utils.directories import get_bundled_directory

NOTEBOOKS = sorted(get_bundled_directory("notebooks").glob("*.ipynb"))
CELL = "# Parameters: a comment\nparams = None\nsource = None\nseed = None\ntest_size = None\n"
LOAD = 'study = load_study(Study, "demo")'
LOAD_TABLE = 'study = load_study(ResultsTable, {"table": "none.csv"})'


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """An IPython shell in this process, which records cells as a kernel does."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    for study_type in (Study, QualityStudy):  # these tests are about parameters, not corpora
        monkeypatch.setattr(study_type, "check_inputs", lambda _: None)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_cell("from pathlib import Path; from drm_core import *")
    shell.user_ns["load_study"] = notebook_setup.load_study
    yield shell
    InteractiveShell.clear_instance()


def run_cells(shell, *cells):
    """Return the last cell's error, and its output."""
    for cell in cells:
        with capture_output() as output:
            error = shell.run_cell(cell, store_history=True).error_in_exec
    return error, output


def load_settings(shell, *cells):
    assert run_cells(shell, *cells)[0] is None
    return shell.user_ns["study"].settings


def inject(**values):
    return "# Parameters\n" + "".join(f"{name} = {value!r}\n" for name, value in values.items())


def create_notebook(path, *sources):
    cells = list(map(nbformat.v4.new_code_cell, sources))
    cells[0].metadata.tags = ["parameters"]
    metadata = nbformat.read(NOTEBOOKS[0], 4).metadata
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)
    return path


def test_the_default_study_takes_overrides_and_is_named(shell):
    error, output = run_cells(shell, CELL + "tuning_runs = 2", inject(seed=4), LOAD)
    assert error is None
    assert shell.user_ns["study"].settings == Study.load("demo", seed=4, tuning_runs=2).settings
    assert re.search("demo.*seed = 4.*tuning_runs = 2", output.outputs[0].data["text/plain"])


def test_none_in_the_cell_is_unset_unless_it_is_a_value_or_injected(shell):
    cell = CELL + "params = 'demo'\nrules_per_source = None"
    settings = load_settings(shell, cell, LOAD)
    assert settings.test_size == Study.load("demo").settings.test_size is not None
    assert settings.rules_per_source is None
    for none in (None, "None", "null"):
        assert load_settings(shell, cell, inject(test_size=none), LOAD).test_size is None


def test_injected_data_is_not_mixed_with_the_default_study(shell, tmp_path):
    segments = str(write_lines(tmp_path / "segments.tsv", ["source\tmt\tscore"]))
    with pytest.raises(InputError) as refusal:
        QualityStudy.load(segments=segments)
    load = 'study = load_study(QualityStudy, "qe-demo")'
    error, _ = run_cells(shell, "# Parameters:\nparams = None", inject(segments=segments), load)
    assert str(error) == str(refusal.value)
    settings = load_settings(shell, CELL, inject(corpus="comtrans"), LOAD)
    assert settings == Study.load(corpus="comtrans").settings


def test_an_injected_file_overrides_the_cell(shell, tmp_path):
    write_lines(tmp_path / "own.yml", ["corpus: demo", "seed: 9"])
    cell = CELL + "seed = 2\ntuning_runs = 1"
    settings = load_settings(shell, cell, inject(params="own.yml"), LOAD)
    assert (settings.seed, settings.tuning_runs) == (9, 1)


@pytest.mark.parametrize(
    ("cells", "expected_name"),
    [
        ([CELL + "soruce = Path('a.en')", LOAD], "source"),
        ([CELL + "soruce = None", LOAD], "source"),
        ([CELL + "SEED: int = 3", LOAD], "seed"),
        ([CELL, inject(test_sise=[50]), LOAD], "test_size"),
        (["# Parameters:\nlower_is_beter = 'errors'", LOAD_TABLE], "lower_is_better"),
        ([CELL + "run_foldr = 'a'", LOAD[:-1] + ", options=['run_folder'])"], "run_folder"),
    ],
)
def test_a_misspelt_name_is_one_sentence_without_a_traceback(shell, cells, expected_name):
    error, output = run_cells(shell, *cells)
    assert f"Did you mean `{expected_name}`?" in str(error)
    assert set(output.stdout.strip().splitlines()) == {str(error)}


def test_a_correction_takes_effect_and_other_cells_are_not_parameters(shell):
    assert run_cells(shell, CELL + "test_sise = 50\nlm_order = 3", LOAD)[0]
    own_cell = "seeds = 3; tuning_runs = 'mine'; target = 5"
    settings = load_settings(shell, CELL + "test_size = 50", own_cell, LOAD)
    assert settings == Study.load("demo", test_size=50).settings


@pytest.mark.parametrize("first_line", ["# My own run", "from pathlib import Path"])
def test_a_line_above_the_marker_does_not_hide_new_parameters(shell, first_line):
    settings = load_settings(shell, CELL, LOAD, f"{first_line}\n{CELL}tuning_runs = 2", LOAD)
    assert settings.tuning_runs == 2


def test_a_tagged_cell_needs_no_marker_once_a_study_was_loaded(shell):
    run_cells(shell, CELL, LOAD)
    shell.run_cell("tuning_runs = 2", store_history=True, cell_meta={"tags": ["parameters"]})
    assert load_settings(shell, LOAD).tuning_runs == 2


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("seed: 2", "Write `seed = 2`"),
        ("seed == 2", "Write `seed = 2`"),
        ("{'seed': 2}", "Write `name = value`"),
        ("target = corpus.de", "`target` has no value"),
    ],
)
def test_a_line_that_assigns_nothing_is_refused(shell, line, expected):
    assert expected in str(run_cells(shell, CELL + line, LOAD)[0])


@pytest.mark.parametrize(
    ("name", "edit", "expected"),
    [
        ("explore", ("run_folder", "run_fodler"), "Did you mean `run_folder`?"),
        ("5-correlation", ("seed = None", "systems = ['baseline']"), "Add `paper` to `systems`"),
    ],
)
def test_a_bundled_notebooks_error_is_one_sentence(shell, name, edit, expected):
    notebook = nbformat.read(get_bundled_directory("notebooks") / f"{name}.ipynb", 4)
    parameters, load, *_ = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    error, output = run_cells(shell, parameters.replace(*edit), load)
    assert expected in str(error)
    assert set(output.stdout.strip().splitlines()) == {str(error)}


def test_a_file_beside_the_notebook_is_found_unless_it_is_ambiguous(shell, tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path / "lab")
    for name in ("corpus.en", "corpus.de"):
        write_lines(tmp_path / "lab" / name, ["text"])
    write_lines(tmp_path / "lab/own.yml", ["seed: 9"])
    cell = CELL + "params = 'own.yml'\nsource = 'corpus.en'\ntarget = 'corpus.de'"
    settings = load_settings(shell, cell, LOAD)
    assert (settings.seed, settings.source) == (9, tmp_path / "lab/corpus.en")
    write_lines(tmp_path / "corpus.de", ["other text"])
    assert "`target` is ambiguous" in str(run_cells(shell, LOAD)[0])


def test_a_missing_parameters_cell_is_an_error(shell):
    assert "Run the parameters cell first" in str(run_cells(shell, "seed = 2", LOAD)[0])


def test_a_message_names_the_parameter_in_place_of_its_flag(shell):
    run_cells(shell, "# Parameters:\ntable = None", LOAD_TABLE)
    _, output = run_cells(shell, "raise InputError('Set --lower-is-better, not a--system.')")
    assert output.stdout.splitlines()[0] == "Set `lower_is_better`, not a--system."


@pytest.mark.parametrize("name", ["notebooks", "lab"])
def test_paths_start_in_the_project_directory_and_expand_the_home(
    shell, tmp_path, monkeypatch, name
):
    write_lines(tmp_path / "own.yml", ["corpus: demo", "seed: 9"])
    (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / name)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load_settings(shell, CELL, inject(params="../own.yml"), LOAD).seed == 9  # papermill
    for path in ("own.yml", "~/own.yml"):
        assert load_settings(shell, CELL + f"params = {path!r}", LOAD).seed == 9


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_has_few_parameters_and_no_outputs_or_definitions(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert cells[0].metadata.tags == ["parameters"]
    assert cells[0].source.startswith(PARAMETERS_MARKER)
    assert len([ast.literal_eval(line.value) for line in ast.parse(cells[0].source).body]) <= 12
    assert "load_study(" in cells[1].source
    assert not any(cell.outputs for cell in cells)
    nodes = [node for cell in cells for node in ast.walk(ast.parse(cell.source))]
    assert not any(isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda) for node in nodes)


def test_plain_papermill_runs_a_notebook_and_records_its_tables(tmp_path):
    write_lines(tmp_path / "runs.yml", [f"runs: [{FORMAT_1_RUN}]"])
    command = [BIN / "papermill", get_bundled_directory("notebooks") / "compare.ipynb", "out.ipynb"]
    result = subprocess.run([*command, "-f", "runs.yml"], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stderr
    scraps = scrapbook.read_notebook(str(tmp_path / "out.ipynb")).scraps
    assert scraps["corpora"].data["run"].tolist() == ["format-1-run"]
    assert "slope_low" in scraps["effects"].data


def test_a_reports_notebooks_load_stored_results_and_share_no_variables(tmp_path):
    imports = "from drm_core import Study; from drm_core.studies.notebook import load_study"
    first = create_notebook(tmp_path / "one.ipynb", CELL, f"{imports}\n{LOAD}", "study.names")
    second = create_notebook(tmp_path / "two.ipynb", CELL, "'study' in globals()")
    notebooks = execute_notebooks([first, second], {"names": ["a"]}, tmp_path)
    outputs = [notebook.cells[-1].outputs[0].data["text/plain"] for notebook in notebooks]
    assert outputs == ["['a']", "False"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "bad.ipynb, cell 3: ZeroDivisionError"),
        ("type('A', (), {'_repr_html_': lambda _: 1 / 0})()", "ZeroDivisionError"),
        ("1 +", "SyntaxError"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("raise SystemExit(143)", "SystemExit"),
        ("import os; os._exit(1)", "kernel"),
    ],
)
def test_a_failing_or_interrupted_cell_stops_the_report(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        execute_notebooks([create_notebook(tmp_path / "bad.ipynb", CELL, source)], {}, tmp_path)
    assert not (tmp_path / "notebooks").exists()


def test_an_executed_notebook_loads_its_runs_parameters(shell, demo_run, monkeypatch):
    cells = nbformat.read(next((demo_run / "notebooks").iterdir()), 4).cells
    sources = [cell.source for cell in cells if cell.cell_type == "code"][:3]
    monkeypatch.chdir(demo_run / "notebooks")
    monkeypatch.setenv("JPY_SESSION_NAME", "as in JupyterLab")
    assert load_settings(shell, *sources) == Study.load(demo_run / "params.yml").settings
    assert Path.cwd() == demo_run
