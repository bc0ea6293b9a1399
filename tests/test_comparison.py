"""`RunComparison`, on run directories whose slopes the tests choose."""

import json
import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import linregress, norm
from support import FORMAT_1_RUN, read_table, write_lines

from drm_core import InputError, RunComparison
from drm_core.reporting.answer import format_answer_file
from drm_core.statistics.contrasts import Estimate
from drm_core.studies.reordering.comparison.experiments import pool_estimates
from drm_core.studies.reordering.comparison.figures import plot_gains, plot_slopes
from drm_core.studies.reordering.comparison.findings import build_answer, describe_findings


def create_estimate(value, error):
    margin = norm.ppf(0.975) * error
    return Estimate(value, value - margin, value + margin, 2 * norm.sf(abs(value) / error))


def write_run(directory, slope, error=0.005, references=None, **parameters):
    shutil.copytree(FORMAT_1_RUN / "tables", directory / "tables")
    row = ["hd+dd", "accuracy", "bleu", *create_estimate(slope, error)]
    columns = ["pair_type", "intrinsic", "extrinsic", "slope", "slope_low", "slope_high", "p"]
    pd.DataFrame([row], columns=columns).to_csv(directory / "tables/effects.csv")
    values = {"format_version": 2, "corpus": "setimes", "seed": 1} | parameters
    (directory / "params.yml").write_text(yaml.safe_dump(values))
    if references:
        (directory / "translations").mkdir()
        write_lines(directory / "translations/reference.txt", references)
    return directory


def add_top_slope(run, slope, verdict):
    """Make `run` one of format version 3."""
    names = ["top_slope", "top_slope_low", "top_slope_high", "top_p"]
    top = dict(zip(names, create_estimate(slope, 0.01), strict=True))
    read_table(run, "effects").assign(**top).to_csv(run / "tables/effects.csv")
    (run / "answer.json").write_text(format_answer_file(verdict, "Text."))
    path = run / "params.yml"
    path.write_text(path.read_text().replace("format_version: 2", "format_version: 3"))
    return run


def make_swaps_rare(run, macro_f1_slope):
    read_table(run, "orientations").assign(swap=1000).to_csv(run / "tables/orientations.csv")
    effects = read_table(run, "effects").iloc[[0, 0]].assign(intrinsic=["accuracy", "macro_f1"])
    effects = effects.reset_index(drop=True)
    estimate = create_estimate(macro_f1_slope, 0.002)
    effects.loc[1, ["slope", "slope_low", "slope_high", "p"]] = list(estimate)
    effects.to_csv(run / "tables/effects.csv")
    return run


def compare_slopes(directory, slopes):
    runs = [
        write_run(directory / f"run{n}", slope, lm_order=n + 2) for n, slope in enumerate(slopes)
    ]
    return RunComparison(runs)


@pytest.mark.parametrize(
    ("slopes", "verdict", "expected"),
    [
        ([0.05], "yes", "accuracy adds about 0.050 BLEU (95 % interval 0.040 to 0.060)."),
        ([0.08, 0.05], "yes", "Yes, in both experiments."),
        ([0.05, 0.001], "undecided", "In 1 of 2 experiments, hardly, if at all."),
        ([0.05, -0.05], "undecided", "In 1 of 2 experiments, no, the opposite."),
        ([-0.05], "opposite", "No, the opposite."),
        ([0.002, 0.001], "negligible", "Hardly, if at all, in both experiments."),
        ([0.0102, 0, 0, 0], "undecided", "These runs cannot tell."),
    ],
)
def test_the_answer_claims_what_the_intervals_support(tmp_path, slopes, verdict, expected):
    answer = build_answer(compare_slopes(tmp_path, slopes).result)
    assert answer.verdict == verdict
    assert expected in answer.text


def test_an_underpowered_comparison_cannot_tell(tmp_path):
    noisy = write_run(tmp_path / "noisy", 0.05, error=0.05)
    report = RunComparison(noisy).build_report()
    assert (report.verdict, report.answer[:28]) == ("undecided", "This experiment cannot tell.")
    report = RunComparison([noisy, write_run(tmp_path / "b", 0.05, lm_order=3)]).build_report()
    assert report.verdict == "yes"
    assert report.answer.endswith("The other cannot tell.")


def test_each_run_has_its_own_metric_and_no_sentence_has_both(tmp_path):
    rare = make_swaps_rare(write_run(tmp_path / "rare", 0.04, error=0.05, seed=2), 0.009)
    comparison = RunComparison([write_run(tmp_path / "common", 0.05), rare])
    assert comparison.effects["intrinsic"].tolist() == ["accuracy", "macro_f1"]
    text = build_answer(comparison.result).text
    assert text.startswith("Yes, in both experiments.")
    assert "each point of macro-F1 adds about 0.009 BLEU" in text
    assert not any("macro-F1" in part and "accuracy" in part for part in text.split(". "))
    assert len(plot_slopes(comparison.result).figure.axes) == 2


def test_a_top_slope_is_never_pooled_or_ranged_with_an_average_slope(tmp_path):
    new = add_top_slope(write_run(tmp_path / "new", 0.04, seed=2), 0.13, "yes")
    comparison = RunComparison([new, write_run(tmp_path / "old", 0.05)])
    assert comparison.effects["slope_kind"].tolist() == ["top", "average"]
    text = build_answer(comparison.result).text
    assert "among the best classifiers, each point of accuracy adds about 0.130" in text
    assert "averaged over all classifiers, each point of accuracy adds about 0.050" in text
    assert len(plot_slopes(comparison.result).figure.axes) == 2


def test_a_runs_stored_verdict_stands_and_pooling_discloses_it(tmp_path):
    first = add_top_slope(write_run(tmp_path / "a", 0.04), 0.13, "undecided")
    assert build_answer(RunComparison(first).result).verdict == "undecided"
    second = add_top_slope(write_run(tmp_path / "b", 0.04, seed=2), 0.12, "yes")
    comparison = RunComparison([first, second])
    assert comparison.effects["top_slope"].item() == pytest.approx(0.125)
    assert "own answers are “cannot tell”, “yes”" in describe_findings(comparison.result)[0]
    (first / "answer.json").write_text("[]")
    with pytest.raises(InputError, match="no valid `verdict`"):
        RunComparison(first)


def test_corpora_with_one_file_name_get_different_names(tmp_path):
    sources = ["/data/bible/corpus.en", "/data/news/corpus.en", "/data/news/corpus.en", "/a/b.en"]
    runs = [write_run(tmp_path / f"{n}", 0.05, source=path) for n, path in enumerate(sources)]
    names = RunComparison(runs).corpora["corpus"].tolist()
    assert names == ["bible/corpus.en", "news/corpus.en", "news/corpus.en", "b.en"]


def test_a_stored_gain_beyond_a_perfect_score_is_out_of_reach(tmp_path):
    run = write_run(tmp_path / "run", 0.05)
    (run / "tables/power.csv").write_text(
        "pair_type,intrinsic,extrinsic,test_size,min_gain,exceeds_room\n"
        "hd+dd,accuracy,bleu,1000,28,True\nhd+dd,accuracy,bleu,10000,6.1,False\n"
    )
    comparison = RunComparison(run)
    assert comparison.power["min_gain"].isna().tolist() == [True, False]
    assert "10,000 sentences detects a gain of about 6.1" in describe_findings(comparison.result)[0]


@pytest.mark.parametrize(("p", "is_stated"), [(0.22, False), (0.001, True)])
def test_a_threshold_is_stated_only_if_its_p_supports_it(tmp_path, p, is_stated):
    run = write_run(tmp_path / "run", 0.05)
    read_table(run, "thresholds").assign(threshold=4.46, p=p).to_csv(run / "tables/thresholds.csv")
    assert ("4.46" in " ".join(describe_findings(RunComparison(run).result))) == is_stated


def test_only_runs_that_differ_in_their_seed_alone_are_pooled(tmp_path):
    runs = [
        write_run(tmp_path / "a", 0.050, references=range(100)),
        write_run(tmp_path / "b", 0.052, references=range(100, 200), seed=2, jobs=7),
        write_run(tmp_path / "phrase", 0.09, seed=3, decoder="phrase"),
        write_run(tmp_path / "small", 0.02, seed=4, test_size=500),
        write_run(tmp_path / "copy", 0.050),
    ]
    effects = RunComparison(runs).effects
    assert effects["run_count"].tolist() == [2, 1, 1, 1]
    assert effects["experiment"].is_unique
    assert effects["experiment"].str.startswith("English to Turkish, SETimes").all()
    assert "phrase-based" in effects["experiment"][1]
    assert "test_size = 500" in effects["experiment"][2]
    expected = create_estimate(0.051, 0.005 / np.sqrt(2))
    assert effects.loc[0, ["slope", "slope_low"]].tolist() == pytest.approx(expected[:2], rel=0.01)


def test_seeds_on_one_test_set_gain_no_precision(tmp_path):
    runs = [write_run(tmp_path / f"{n}", 0.05, references=range(100), seed=n) for n in range(3)]
    assert RunComparison(runs).effects["slope_low"].item() == pytest.approx(
        0.05 - 1.96 * 0.005, 1e-3
    )


@pytest.mark.parametrize(("overlap", "seed_spread"), [(0, 0), (0.5, 0), (1, 1), (0, 2)])
def test_a_pooled_interval_covers_the_true_slope(overlap, seed_spread):
    rng, hits = np.random.default_rng(0), []
    for _ in range(500):
        values = np.sqrt(overlap) * rng.normal() + np.sqrt(1 - overlap) * rng.normal(size=3)
        values += seed_spread * rng.normal(size=3)
        pooled = pool_estimates([Estimate(v, v - 1.96, v + 1.96) for v in values], overlap)
        hits.append(pooled.low < 0 < pooled.high)
    assert 0.92 < np.mean(hits) < 0.995


def test_a_run_without_effects_gets_a_slope_for_each_pair_type(tmp_path):
    run = write_run(tmp_path / "run", 0.05)
    (run / "tables/effects.csv").unlink()
    comparison = RunComparison(run)
    means = read_table(run, "system_means").query("kind == 'table 4' and pair_type == 'hd'")
    row = comparison.effects.set_index("pair_type").loc["hd"]
    assert row["slope"] == pytest.approx(linregress(100 * means["accuracy"], means["bleu"]).slope)
    assert "leaves out the choice of test sentences" in plot_slopes(comparison.result).caption
    assert comparison.correlations["paper_rho"][0] == 0.8


def test_a_released_run_directory_opens(shared, tmp_path):
    with tarfile.open(shared / "released/format-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    (run,) = tmp_path.rglob("demo")
    report = RunComparison(run).build_report()
    assert report.tables["correlations"]["rho"][0] == read_table(run, "correlations")["rho"][0]
    assert report.tables["effects"]["experiment"].tolist() == ["Synthetic demo"] * 2
    with pytest.raises(InputError, match="not the directory of a finished reordering study"):
        RunComparison(run.with_name("qe-demo"))


def test_a_run_with_one_system_has_no_slope(tmp_path):
    run = tmp_path / "run"
    (run / "tables").mkdir(parents=True)
    shutil.copy(FORMAT_1_RUN / "tables/corpus_statistics.csv", run / "tables")
    for name in ("systems", "system_means"):
        rows = read_table(FORMAT_1_RUN, name).query("system in ('baseline', 'hd-lex')")
        rows.to_csv(run / "tables" / f"{name}.csv")
    comparison = RunComparison(run)
    assert comparison.build_report().answer.startswith("These runs cannot tell")
    assert len(plot_gains(comparison.result)) == 1
    assert comparison.bleu_correlations.empty
    report = RunComparison([run, write_run(tmp_path / "whole", 0.05)]).build_report()
    assert report.answer.startswith("Yes")
    assert report.answer.endswith("without a learning curve: English to Turkish, run.")
    assert "too few" in report.findings[0]


def test_a_finished_runs_slope_and_power_are_its_own(demo_run):
    comparison = RunComparison(demo_run)
    query = "pair_type == 'hd+dd' and intrinsic == 'accuracy' and extrinsic == 'bleu'"
    for name, column in (("effects", "top_slope_low"), ("power", "min_gain")):
        expected = read_table(demo_run, name).query(query)[column]
        np.testing.assert_array_equal(getattr(comparison, name)[column], expected)
    answer = json.loads((demo_run / "answer.json").read_bytes())
    assert build_answer(comparison.result).verdict == answer["verdict"]


@pytest.mark.parametrize("runs", [None, 4, ["a", "a"], "absent", [None]])
def test_bad_runs_are_refused(runs):
    with pytest.raises(InputError, match="run director"):
        RunComparison(runs)


def test_a_table_saved_with_another_separator_is_refused(tmp_path):
    run = write_run(tmp_path / "run", 0.05)
    read_table(run, "effects").to_csv(run / "tables/effects.csv", sep=";")
    with pytest.raises(InputError, match=r"effects\.csv .* no comma-separated column 'pair_type'"):
        RunComparison(run)
