"""`drm run`, from end to end."""

import re
import shutil
import sys

import numpy as np
import pytest
import sacrebleu
import yaml
from scipy.stats import spearmanr
from support import QUICK, format_options, read_table, write_demo_files
from typer.testing import CliRunner

from drm_core import Settings, Study
from drm_core.cli import app
from drm_core.io.text import read_lines
from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.nlp.reordering.controls import LADDER
from drm_core.pipeline.store import Store
from drm_core.reporting import rendering
from drm_core.reporting.run_record import read_record
from drm_core.utils.directories import PACKAGE_DIRECTORY

CONTRACT = {
    "systems": "system pair_type features fraction run accuracy macro_f1 bleu ter chrf",
    "correlations": "intrinsic extrinsic rho p",
    "improvements": "intrinsic extrinsic system_a system_b cl_imp mt_imp",
    "thresholds": "intrinsic extrinsic threshold",
    "learning_curve": "system pair_type features fraction accuracy macro_f1 log_loss bleu "
    "bleu_gain",
    "effects": "pair_type intrinsic extrinsic rho slope slope_low slope_high noise_ceiling",
    "power": "pair_type intrinsic extrinsic test_size min_gain min_gain_low min_gain_high",
    "timings": "stage wall_s cpu_s peak_mb",
}


def invoke_run(*arguments):
    return CliRunner().invoke(app, ["run", *map(str, arguments)], catch_exceptions=False)


def test_the_directory_has_the_documented_files(demo_run):
    for name, columns in CONTRACT.items():
        names = columns.split()
        assert [column for column in read_table(demo_run, name) if column in names] == names
    systems = read_table(demo_run, "systems")
    assert {"baseline", *TABLE_4} <= set(systems["system"])
    assert read_lines(demo_run / "tables/systems.csv")[1].startswith("baseline,,,,1,,,")
    names = {f"{row.system}.{row.run}.txt" for row in systems.itertuples()} | {"reference.txt"}
    assert {path.name for path in demo_run.glob("translations/*.txt")} == names
    png, pdf = ({p.stem for p in demo_run.glob(f"figures/*.{end}")} for end in ("png", "pdf"))
    assert png == pdf > {"correlation", "threshold"}
    parameters = yaml.safe_load((demo_run / "params.yml").read_bytes())
    assert parameters.keys() == Settings.model_fields.keys()


def test_executed_notebooks_hold_no_absolute_paths(demo_run, cache_dir):
    notebooks = [path.read_text(encoding="utf-8") for path in demo_run.glob("notebooks/*.ipynb")]
    assert notebooks
    for directory in (demo_run.parent, cache_dir, PACKAGE_DIRECTORY.parent, sys.prefix):
        assert str(directory) not in "".join(notebooks)


def test_the_tables_follow_from_the_translations(demo_run):
    references = read_lines(demo_run / "translations/reference.txt")
    bleu = sacrebleu.BLEU(tokenize="none", force=True, references=[references])
    systems = read_table(demo_run, "systems")
    for row in systems.itertuples():
        lines = read_lines(demo_run / f"translations/{row.system}.{row.run}.txt")
        assert row.bleu == pytest.approx(bleu.corpus_score(lines, None).score)
    means = systems.groupby("system").mean(numeric_only=True).loc[list(TABLE_4)].round(9)
    for row in read_table(demo_run, "correlations").itertuples():
        assert row.rho == pytest.approx(spearmanr(means[row.intrinsic], means[row.extrinsic])[0])


def test_params_yml_repeats_the_run_without_computing_or_rendering(demo_run, tmp_path, monkeypatch):
    monkeypatch.delattr(rendering, "render_report")
    result = invoke_run(demo_run / "params.yml", "--out", tmp_path)
    assert result.exit_code == 0, result.output
    assert read_table(tmp_path, "timings")["stage"].tolist() == ["report"]
    files = [read_record(directory).files for directory in (demo_run, tmp_path)]
    assert {name for name, _ in files[0].items() ^ files[1].items()} <= {"tables/timings.csv"}
    report = Study.load(tmp_path / "params.yml").build_report()
    assert result.stdout.split("\n")[1:3] == [report.title, report.answer]


def test_a_cached_report_is_rendered_again_when_its_identity_or_any_code_changes(
    tmp_path, monkeypatch
):
    package = shutil.copytree(rendering.PACKAGE_DIRECTORY / "reporting", tmp_path / "package")
    monkeypatch.setattr(rendering, "PACKAGE_DIRECTORY", package)
    monkeypatch.setattr(rendering, "render_report", lambda report, directory: report)

    def render(text, identity):
        return rendering.render_cached(lambda: text, tmp_path / "run", Store(tmp_path), identity)

    assert [render("a", 1), render("b", 1), render("c", 2)] == ["a", "a", "c"]
    (package / "report.html").write_text("edited")
    assert render("d", 1) == "d"


def test_the_cache_and_the_run_directory_hold_no_pickle(demo_run, cache_dir):
    files = [*demo_run.rglob("*.*"), *Store(cache_dir).directory.glob("[!.]*/**/*")]
    files = [path for path in files if path.is_file()]
    suffixes = ".json .npy .parquet .bin .csv .tex .bib .txt .png .pdf .html .yml .ipynb"
    suffixes += " .source .target .original .positions"  # pre-ordered text
    assert {path.suffix for path in files} <= set(suffixes.split())
    for path in files:
        if path.suffix == ".npy":
            np.load(path, mmap_mode="r", allow_pickle=False)


def test_a_users_own_splits_and_trees_with_markup_in_the_text(tmp_path, monkeypatch, no_senses):
    directory = tmp_path / 'it\'s {a} "directory"'
    directory.mkdir()
    monkeypatch.chdir(directory)
    parameters = write_demo_files(directory, 0, 300)
    parameters |= write_demo_files(directory, 300, 330, "tune_")
    parameters |= write_demo_files(directory, 330, 360, "test_")
    for path in parameters.values():
        path.write_text(re.sub(r"\bthe\b", r"<script>$\\x$", path.read_text()))
    files = "--source", parameters.pop("source"), "--target", parameters.pop("target")
    parameters |= QUICK | no_senses | {"tokenized": "true", "cache_dir": directory / "cache"}
    output = directory / "outputs/en-eo"

    options = "-p", "systems", "hd-lex,rich", "-p", "include_text", "true"
    result = invoke_run(*files, *format_options(parameters), *options)
    assert result.exit_code == 0, result.output
    assert "Warning" not in result.stderr
    report = (output / "report.html").read_text(encoding="utf-8")
    assert "English to Esperanto" in report
    assert "&lt;script&gt;" in report
    assert "<script>$" not in report
    assert read_lines(output / "translations/reference.txt") == read_lines(
        parameters["test_target"]
    )
    for path in [output / "report.html", *output.glob("notebooks/*")]:
        assert tmp_path.name not in path.read_text(encoding="utf-8")

    parameters |= {"ladder": "true", "systems": ",".join(LADDER)}
    result = invoke_run(*files, *format_options(parameters))
    assert result.exit_code == 0, result.output
    report = (output / "report.html").read_text(encoding="utf-8")
    corpus_words = set(parameters["test_target"].read_text().split()) - {"."} | {"&lt;script"}
    visible_text = re.sub(r'base64,[^"]*', "", report)
    assert not [word for word in corpus_words if word in visible_text]
    assert not (output / "figures/aligned-tree.png").exists()
    assert (output / "tables/ladder.csv").exists()

    parameters["test_trees"] = parameters["tune_trees"]
    result = invoke_run(*files, *format_options(parameters), "--overwrite")
    assert result.exit_code == 1
    assert "tune_text.conllu, line 1: the tree's words" in result.output
    assert (output / "report.html").read_text(encoding="utf-8") == report


def test_a_corpus_too_small_for_the_study_is_explained(tmp_path, no_senses):
    parameters = write_demo_files(tmp_path, 0, 3) | no_senses | {"cache_dir": tmp_path}
    result = invoke_run(*format_options(parameters), "--out", tmp_path / "run")
    assert result.exit_code == 1
    assert "drm: The test set has 1 sentence pair" in result.output
    assert not (tmp_path / "run").exists()
