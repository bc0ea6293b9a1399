"""Which runs may write where, and how stored runs reopen. The studies' work is left out."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml
from support import FORMAT_1_RUN, write_lines
from typer.testing import CliRunner

from drm_core import InputError, QualityStudy, ResultsTable, RunComparison, Study
from drm_core.cli import app
from drm_core.pipeline import tasks
from drm_core.reporting.run_record import FORMAT_VERSION
from drm_core.studies import execution, registry
from drm_core.studies.stored_runs import open_run
from drm_core.utils import transaction

CORPUS = "--source", "data/a.en", "--target", "data/a.tr"
ANALYSE = "analyse", "en-tr.csv", "--intrinsic", "x", "--extrinsic", "y"


@pytest.fixture(autouse=True)
def computed(tmp_path, monkeypatch):
    """List the studies that reach `compute`. A run writes its parameters and a table per seed."""
    studies = []

    def render(study, record, directory):
        table_name = f"tables/seed{study.parameters.get('seed')}.csv"
        execution.write_files({table_name: "result", "report.html": "page"}, directory)

    for study_type in (Study, QualityStudy, ResultsTable):
        monkeypatch.setattr(study_type, "check_inputs", lambda self: None)
        monkeypatch.setattr(study_type, "compute", lambda self: studies.append(self))
        monkeypatch.setattr(study_type, "build_files", lambda self: {})
    monkeypatch.setattr(execution, "_render", render)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name in ("a.en", "a.tr", "b.en", "b.tr"):
        write_lines(tmp_path / "data" / name, [f"text of {name}"])
    write_lines(tmp_path / "en-tr.csv", ["system,x,y", "a,1,2", "b,2,1", "c,3,4", "d,4,5"])
    return studies


def invoke(*arguments, error=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == bool(error), result.output
    assert (error or "") in result.output
    return result.output


def read_tree(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def read_parameters(directory):
    return yaml.safe_load(Path(directory, "params.yml").read_bytes())


def append_pair():
    for name in ("data/a.en", "data/a.tr"):
        write_lines(Path(name), [*Path(name).read_text().splitlines(), "more"])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (ANALYSE, "holds a finished reordering study"),
        (("run", "qe-demo", "--out", "outputs/en-tr"), "holds a finished reordering study"),
        (("run", "--source", "data/b.en", "--target", "data/b.tr"), "other data (`source`, `ta"),
        (("run", "en-tr.yml"), "another study, from the command line"),
    ],
)
def test_other_work_is_refused_before_computing_unless_overwritten(computed, arguments, reason):
    write_lines(Path("en-tr.yml"), ["source: data/a.en", "target: data/a.tr", "seed: 2"])
    invoke("run", *CORPUS)
    before = read_tree("outputs")
    invoke(*arguments, error=reason)
    assert (read_tree("outputs"), len(computed)) == (before, 1)
    invoke(*arguments, "--overwrite")
    assert read_tree("outputs") != before


def test_the_same_study_updates_its_directory_and_keeps_the_users_files():
    invoke("run", *CORPUS)
    write_lines(Path("outputs/en-tr/tables/mine.csv"), ["kept"])
    invoke("run", *CORPUS, "-p", "seed", 2)
    invoke("run", "outputs/en-tr/params.yml", "-p", "seed", 3)
    invoke("run", *CORPUS, "-p", "seed", 4)
    names = {path.name for path in Path("outputs/en-tr/tables").iterdir()}
    assert names == {"mine.csv", "seed4.csv", "timings.csv"}
    record = json.loads(Path("outputs/en-tr/.drm-files.json").read_bytes())
    assert (
        record["format_version"]
        == read_parameters("outputs/en-tr")["format_version"]
        == FORMAT_VERSION
    )


@pytest.mark.parametrize("name", ["report.html", "params.yml", "tables/seed1.csv"])
@pytest.mark.parametrize("has_run", [True, False])
def test_an_edited_or_foreign_file_is_refused_before_computing(computed, name, has_run):
    if has_run:
        invoke("run", *CORPUS)
    path = Path("outputs/en-tr", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_lines(path, ["mine: true"])
    invoke("run", *CORPUS, error=f"{name} has been edited" if has_run else f"not create {name}")
    assert (path.read_text(), len(computed)) == ("mine: true\n", has_run)
    invoke("run", *CORPUS, "--overwrite")
    assert path.read_text() != "mine: true\n"


def test_a_file_edited_during_the_run_is_kept(monkeypatch):
    invoke("run", *CORPUS)
    path = Path("outputs/en-tr/report.html")
    monkeypatch.setattr(Study, "compute", lambda self: path.write_text("mine"))
    invoke("run", *CORPUS, error="report.html has been edited")
    assert path.read_text() == "mine"


def test_overwrite_never_replaces_the_input_or_files_outside_the_directory():
    invoke("run", *CORPUS, "--out", "out")
    shutil.copy("en-tr.csv", "out/tables/own.csv")
    arguments = "analyse", "out/tables/own.csv", *ANALYSE[2:], "--out", "out", "--overwrite"
    invoke(*arguments, error="could replace their own input")
    Path("out/.drm-files.json").write_text('["../en-tr.csv"]')
    invoke("run", *CORPUS, "--out", "out", error="format version 1")
    invoke("run", *CORPUS, "--out", "out", "--overwrite")
    assert Path("en-tr.csv").exists()


@pytest.mark.parametrize("is_linked", [False, True])
def test_overwrite_never_deletes_the_translations_that_a_table_names(is_linked):
    if is_linked:
        Path("run").mkdir()
        Path("run/translations").symlink_to(Path("data").absolute())
    names = [f"run/translations/{name}.1.txt" for name in "abc"]
    execution.write_files(dict.fromkeys(names, "a b c d\n"), Path())
    rows = [f"{name},{index},s{index}" for index, name in enumerate(names)]
    write_lines(Path("own.csv"), ["output,loss,system", *rows])
    columns = "--intrinsic", "loss", "--extrinsic", "output", "--reference", "data/a.en"
    invoke("analyse", "own.csv", *columns, "--out", "first")
    invoke("run", "first/params.yml", "--out", "first")
    invoke("analyse", "own.csv", *columns, "--out", "run", "--overwrite", error="own input")
    write_lines(Path(names[0]), ["edited"])
    invoke("run", "first/params.yml", error="the translations")


@pytest.mark.parametrize("has_run", [False, True])
def test_overwrite_never_replaces_the_users_study_file(computed, has_run):
    if has_run:
        invoke("run", *CORPUS, "--out", ".")
    write_lines(Path("params.yml"), ["# mine", "source: data/a.en", "target: data/a.tr"])
    invoke("run", "params.yml", "--out", ".", "--overwrite", error="own input")
    assert (Path("params.yml").read_text()[:6], len(computed)) == ("# mine", has_run)


def test_overwrite_never_replaces_a_compared_run_or_another_runs_input(computed):
    shutil.copytree(FORMAT_1_RUN, "old")
    invoke("compare", "old", "--out", "old", "--overwrite", error="own input")
    invoke("compare", "old", "--out", "old/comparison")
    invoke("run", *CORPUS, "--out", "outputs/first")
    shutil.copy("en-tr.csv", "outputs/first/tables/own.csv")
    invoke("analyse", "outputs/first/tables/own.csv", *ANALYSE[2:], "--out", "second")
    invoke("run", "outputs/first/params.yml", "second/params.yml", "--overwrite", error="own input")


def test_a_recorded_file_that_no_run_writes_is_never_deleted():
    invoke("run", *CORPUS, "--out", "out")
    write_lines(Path("out/helper.py"), ["COLUMNS = []"])
    Path("out/.drm-files.json").write_text('["helper.py"]')
    invoke("run", *CORPUS, "--out", "out", "--overwrite")
    assert Path("out/helper.py").exists()


def test_a_tilde_means_the_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    invoke("run", *CORPUS, "--out", "~/run")
    invoke("run", "~/run/params.yml", "qe-demo", "--out", "~/both")
    invoke(*ANALYSE, "--out", "~/analysis")
    invoke("compare", FORMAT_1_RUN, "--out", "~/comparison")
    invoke("copy", "~/copy")
    names = {path.name for path in Path("home").iterdir()}
    assert names >= {"run", "both", "analysis", "comparison", "copy"}
    assert not Path("~").exists()


@pytest.mark.parametrize(
    "read_run",
    [
        lambda: open_run(Study, "run"),
        lambda: Study.load("run/params.yml"),
        lambda: RunComparison(["run"]),
        lambda: ResultsTable("run/tables/system_means.csv", "accuracy", "bleu"),
        lambda: invoke("run", "qe-demo", "--out", "run", error="holds a finished"),
    ],
)
def test_every_reader_recovers_an_interrupted_run(read_run, monkeypatch):
    def render(study, record, directory):
        shutil.copytree(FORMAT_1_RUN, directory, dirs_exist_ok=True)
        (directory / "report.html").write_text(str(study.settings.seed))

    def interrupt_publishing(path, target):
        if Path(target).name == ".drm-files.json":  # the first new file; the old ones are gone
            raise KeyboardInterrupt
        return path.rename(target)

    monkeypatch.setattr(execution, "_render", render)
    invoke("run", *CORPUS, "--out", "run")
    before = read_tree("run")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt_publishing)
        patch.setattr(transaction, "_resolve_journal", lambda directory: None)
        execution.run_study(Study.load("run/params.yml", seed=2), Path("run"))
    assert not Path("run/params.yml").exists()
    read_run()
    assert read_tree("run") == before


@pytest.mark.parametrize("content", ["{", "7", '{"format_version": 99}'])
def test_an_unreadable_record_is_explained(content):
    invoke("run", *CORPUS, "--out", "out")
    Path("out/.drm-files.json").write_text(content)
    invoke("run", *CORPUS, "--out", "out", error="damaged, or has a format newer")


def test_each_params_yml_reruns_under_its_directorys_name():
    invoke("run", *CORPUS, "--out", "old/one")
    invoke(*ANALYSE, "--out", "old/two")
    invoke("run", "old/one/params.yml", "old/two/params.yml")
    for name in ("one", "two"):
        assert read_parameters(f"outputs/{name}") == read_parameters(f"old/{name}")
    invoke("run", *CORPUS, "-p", "seed", 2, "--out", "colleague/one")
    invoke("run", "colleague/one/params.yml", error="holds another study")


def test_a_changed_corpus_is_reported_by_a_rerun_and_on_opening():
    invoke("run", *CORPUS, "--out", "run")
    append_pair()
    invoke("run", "run/params.yml", error="The corpus has changed")
    with pytest.raises(InputError, match=r"corpus has changed.*`source` \(.*a.en"):
        open_run(Study, "run")
    with pytest.raises(InputError, match="corpus has changed"):
        Study.load("run/params.yml")
    invoke("run", "run/params.yml", "--out", "run", "--overwrite")
    assert open_run(Study, "run").settings.seed == 1


def test_a_moved_corpus_and_a_colleagues_machine_can_be_overridden(tmp_path):
    machine = "-p", "cache_dir", "theirs", "-p", "scheduler", "tcp://127.0.0.1:1"
    invoke("run", *CORPUS, *machine, "--out", "run")
    Path("data").rename("moved")
    invoke("run", "run/params.yml", error="Set the parameter `source` to its present location")
    settings = open_run(Study, "run", source="moved/a.en", cache_dir=None).settings
    assert settings.target == tmp_path / "moved/a.tr"
    assert (settings.cache_dir, settings.scheduler) == (None, None)
    with pytest.raises(InputError, match="corpus has changed"):
        open_run(Study, "run", source="moved/b.en")
    write_lines(Path("theirs"), ["a file, so no directory can be created here"])
    invoke("run", "run/params.yml", "--source", "moved/a.en", error="Set `cache_dir`")
    invoke("run", "run/params.yml", "--source", "moved/a.en", "-p", "cache_dir", "null")


@pytest.fixture(scope="module")
def released(shared, tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    for version in ("1", "2"):
        with tarfile.open(shared / f"released/format-{version}.tar.gz") as archive:
            archive.extractall(directory / version, filter="data")
    return {int(path.name): next(path.rglob("qe-demo")).parent for path in directory.iterdir()}


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_run_is_replaced_whole_by_its_repetition(released, version):
    run = Path(shutil.copytree(released[version] / "qe-demo", "run"))
    write_lines(run / "tables/mine.csv", ["kept"])
    options = ["--overwrite"] if version == 1 else []
    invoke("run", run / "params.yml", "--out", run, *options)
    record = json.loads((run / ".drm-files.json").read_bytes())
    expected = {".drm-files.json", "tables/mine.csv", *record["files"]}
    assert set(read_tree(run)) == {run / name for name in expected}
    assert record["format_version"] == FORMAT_VERSION


def test_version_1_runs_open_with_their_own_splits(released, cache_dir):
    released = released[1]
    study = open_run(Study, released / "demo", cache_dir=cache_dir)
    settings = study.settings
    assert not settings.learning_curve
    assert study.references == [
        (released / "demo/translations/reference.txt").read_text().splitlines()
    ]
    assert len(RunComparison([released / "demo"]).correlations) == 6
    stored = read_parameters(released / "qe-demo")
    parameters = open_run(QualityStudy, released / "qe-demo").parameters
    assert parameters.items() >= (stored | {"split": "paper"}).items()
    invoke("run", released / "demo/params.yml")
    assert Study.load("outputs/demo/params.yml").settings.test_size == "paper"


def test_a_version_1_run_is_tied_to_the_digests_in_its_report(released, tmp_path):
    run = Path(shutil.copytree(released[1] / "demo", "run"))
    files = {"source": str(tmp_path / "data/a.en"), "target": str(tmp_path / "data/a.tr")}
    (run / "params.yml").write_text(yaml.safe_dump(read_parameters(run) | files | {"corpus": None}))
    digests = Study.load(**files).hash_inputs()
    page = (run / "report.html").read_text(encoding="utf-8")
    page = page.replace("corpus: demo", " ".join(digests.values()))
    (run / "report.html").write_text(page, encoding="utf-8")
    assert open_run(Study, run).hash_inputs() == digests
    append_pair()
    with pytest.raises(InputError, match="corpus has changed"):
        open_run(Study, run)


def test_a_sweep_runs_each_combination_and_then_compares(computed, monkeypatch):
    compared = []
    monkeypatch.setattr(registry, "create_comparison", lambda runs: compared.extend(runs))
    invoke("run", *CORPUS, "--sweep", "seed", "1,2", "--sweep", "parser", "[spacy, stanza]")
    points = [(seed, parser) for seed in (1, 2) for parser in ("spacy", "stanza")]
    assert [(study.settings.seed, study.settings.parser) for study in computed] == points
    assert compared == [Path(f"outputs/en-tr-seed-{s}-parser-{p}") for s, p in points]
    invoke("run", *CORPUS[2:], "--sweep", "source", "data/a.en,data/b.en", "--out", "files")
    assert read_parameters("files/en-tr-source-2")["source"].endswith("b.en")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--sweep", "seed", "1,x"), "`seed` cannot be 'x'"),
        (("--sweep", "seed", "1,1"), "distinct values"),
        (("--sweep", "sead", "1,2"), "Did you mean `seed`"),
        (("--sweep", "seed", "1,2", "-p", "seed", 3), "both set and swept"),
        (("--sweep", "seed", "1,2", "--out", "taken"), "did not create report.html"),
        (("--sweep", "seed", "3,4", "--out", "taken"), "comparison: drm did not create"),
        (("--sweep", "seed", "3", "--out", "taken"), "comparison: drm did not create"),
    ],
)
def test_a_faulty_sweep_computes_nothing(computed, arguments, message):
    for name in ("en-tr-seed-2", "comparison"):
        execution.write_files({"report.html": ""}, Path("taken", name))
    invoke("run", *CORPUS, *arguments, error=message)
    assert not computed


def test_a_sweep_updates_its_own_comparison_and_refuses_another_sweeps(computed, monkeypatch):
    def render(study, record, directory):
        shutil.copytree(FORMAT_1_RUN, directory, dirs_exist_ok=True)

    monkeypatch.setattr(execution, "_render", render)
    for _ in range(2):
        invoke("run", *CORPUS, "--sweep", "seed", "1,2")
    invoke("run", *CORPUS, "--sweep", "seed", "1,3", error="results for other data (`runs`)")
    assert len(computed) == 4


def test_a_sweep_checks_a_stored_runs_data_unless_it_is_swept(computed, monkeypatch):
    monkeypatch.setattr(registry, "create_comparison", lambda runs: None)
    invoke("run", *CORPUS, "--out", "run")
    invoke("run", "run/params.yml", "--sweep", "source", "data/a.en,data/b.en")
    append_pair()
    for sweep in (("seed", "2,3"), ("parser", "spacy,stanza")):
        invoke("run", "run/params.yml", "--sweep", *sweep, error="The corpus has changed")
    assert len(computed) == 3


def test_a_dry_run_prints_the_plan_and_writes_nothing(computed, monkeypatch, tmp_path):
    monkeypatch.setattr(Study, "describe_plan", lambda self: f"plan for seed {self.settings.seed}")
    monkeypatch.setattr(Study, "list_loaders", lambda self: [])
    before = set(tmp_path.rglob("*"))
    output = invoke("run", *CORPUS, "-p", "cache_dir", "cache", "-p", "seed", 5, "--dry-run")
    assert "plan for seed 5" in output
    assert (set(tmp_path.rglob("*")), computed) == (before, [])


def test_a_file_over_the_size_limit_is_refused_before_it_is_hashed(monkeypatch):
    monkeypatch.setattr(tasks, "MAX_FILE_BYTES", 5)
    invoke("run", *CORPUS, error="a.en is over the limit of 5 bytes")
