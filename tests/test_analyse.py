"""`drm analyse` and `ResultsTable`: what a table's rows mean, and what the report says."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sacrebleu import corpus_bleu
from support import read_table, write_lines
from typer.testing import CliRunner

from drm_core import InputError, ResultsTable
from drm_core.cli import app
from drm_core.experiment.table.example import BLEU_PER_LOSS, generate_example
from drm_core.reporting.rank_figures import plot_improvement_threshold, plot_rank_correlation
from drm_core.reporting.result_findings import describe_findings

ROWS = "a,1,2 / b,2,1 / c,3,4"


def load_text(tmp_path, text, intrinsic="x", extrinsic="y", **options):
    path = write_lines(tmp_path / "results.csv", text.split(" / "))
    scores = [intrinsic] if "reference" in options else np.append(intrinsic, extrinsic).tolist()
    return ResultsTable(path, intrinsic, extrinsic, higher_is_better=scores, **options)


def describe_results(results):
    text = " ".join([results.answer, *describe_findings(results.result), *results.notes])
    assert not re.search(r"\b(nan|inf)\b", text)
    return text


def create_segment_table(system_count=6, segment_count=40):
    rng = np.random.default_rng(0)
    system, segment = np.indices((system_count, segment_count)).reshape(2, -1)
    y = system + rng.normal(0, 30, segment_count)[segment] + rng.normal(size=len(system))
    return pd.DataFrame({"system": system, "id": segment, "x": system, "y": y})


@pytest.mark.parametrize("name", ["results", "results-spreadsheet"])
def test_the_worked_example(shared, name):
    analysis = ResultsTable(shared / f"inputs/{name}.csv", "accuracy", "bleu").analysis
    assert analysis.correlations["rho"][0] == pytest.approx(0.8857, abs=1e-4)
    assert len(analysis.improvements) == 15
    assert analysis.thresholds["threshold"][0] == pytest.approx(2.6316, abs=1e-4)


def test_seeds_groups_costs_and_awkward_names_through_the_command(tmp_path):
    names = ["=1+1", "<img src=x>", "$a_{$", "d", "e", "f"]
    rows = [
        f"{name}\t{'<b>' if n < 3 else '$g_{$'}\t{n + 1}\t{9 - n + seed / 10}"
        for n, name in enumerate(names)
        for seed in range(2 + n % 2)
    ]
    path = write_lines(tmp_path / "runs.tsv", ["model\tpair\tF1 ($)\tfaults", *rows])
    arguments = ["analyse", str(path), "--intrinsic", "F1 ($)", "--out", str(tmp_path)]
    arguments += ["--extrinsic", "faults", "--lower-is-better", "faults"]
    arguments += ["--system", "model", "--group", "pair", "--higher-is-better", "F1 ($)"]
    arguments += ["--label", "faults=<i>$f$", "--unit", "faults=<u>%", "--gain", "0.1"]
    result = CliRunner().invoke(app, [*arguments, "--absolute"])
    assert result.exit_code == 0, result.output
    assert "Yes. Within each pair, each rise of 1 in F1 ($) goes with a drop" in result.output
    assert "Lower is better for <i>$f$ (as declared)" in result.output
    assert "To detect a difference of 0.1 <u>% in <i>$f$" in result.output
    assert json.loads((tmp_path / "answer.json").read_text())["verdict"] == "yes"
    assert read_table(tmp_path, "effects")["extrinsic"][0] == "faults"
    assert "The column 'model' names the systems" in result.output
    gains = read_table(tmp_path, "improvements")
    assert len(gains) == 6
    assert gains.loc[0, ["system_b", "cl_imp", "mt_imp"]].tolist() == ["'=1+1", 1, 0.95]
    assert read_table(tmp_path, "effects")["slope"][0] == pytest.approx(-1)
    assert read_table(tmp_path, "power")["run_count"].tolist() == [3, 5, 10]
    assert read_table(tmp_path, "group_correlations")["rho"].tolist() == pytest.approx([-1, -1])
    assert read_table(tmp_path, "correlations")["interval_for"][0] == "these systems"
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in report
    assert "<img src=x>" not in report
    assert not re.search("<[biu]>", report)
    assert "faults" not in report.partition('<section id="for-a-paper">')[0]
    assert ResultsTable.load(tmp_path / "params.yml").answer in result.output


@pytest.mark.parametrize("version", [1, 2])
def test_stored_parameters_with_an_assumed_direction_still_run(tmp_path, version):
    path = write_lines(tmp_path / "results.csv", f"system,x,y / {ROWS}".split(" / "))
    values = {"table": str(path), "intrinsic": ["x"], "extrinsic": ["y"], "lower_is_better": []}
    report = ResultsTable.from_values(values | {"format_version": version}).build_report()
    assert report.tables["effects"]["slope"][0] == pytest.approx(1)
    assert "--higher-is-better" in report.answer


# The systems and summary rows


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"model,x,y / {ROWS}", {}),
        (f"pooling,x,y / {ROWS}", {}),
        (",name,x,y / 0,a,1,2 / 1,b,2,1 / 2,c,3,4", {}),
        ("system,x,y / a,1,1 / b,2,1 / a,1,3 / c,3,4 / A footnote,,", {}),
        (f"system,x,y / {ROWS} / Mean,2,2.33 / Std. dev.,1,9 / Max,3,4", {}),
        (f"system,x,y / Average (all),2,2.3 / {ROWS}", {}),
        (f"system,x,y / {ROWS} / Overall,7,7", {"exclude": "Overall"}),
        ("seed,system,x,y / 1,a,1,1 / 2,a,1,3 / mean,a,1,2 / std,a,0,1 / 1,b,2,1 / ,c,3,4", {}),
        ("system,step,x,y / a,1,0,0 / a,10,1, / a,10,,2 / b,5,2,1 / c,ck-9,3,4", {"step": "step"}),
    ],
)
def test_rows_that_mean_the_same_three_systems(tmp_path, text, options):
    points = load_text(tmp_path, text, **options).analysis.points
    assert points.index.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(points, [[1, 2], [2, 1], [3, 4]])


def test_a_name_is_one_system_however_its_accents_and_spaces_are_stored():
    table = pd.DataFrame({"system": ["é", " e\u0301 ", "b", "B"], "x": [1, 1, 2, 3], "y": 1})
    assert ResultsTable(table, "x", "y", keep="B").analysis.systems.tolist() == ["é", "b", "B"]


def test_a_system_may_be_called_mean(tmp_path):
    results = load_text(tmp_path, f"system,x,y / mean,9,9 / {ROWS} / sum,8,8", keep="sum")
    assert results.analysis.systems.tolist() == ["mean", "a", "b", "c", "sum"]
    assert "Kept as systems, since they summarise no rows: mean." in results.notes


@pytest.mark.parametrize(
    ("name", "intrinsic", "extrinsic", "options", "expected"),
    [
        ("summary-rows/summary.csv", "acc", "bleu", {}, {"systems": 8, "rho": 0.55}),
        ("named-mean/scores.csv", "accuracy", "bleu", {}, {"systems": 5}),
        ("named-mean/scores.csv", "accuracy", "bleu", {"system": "pooling"}, {"systems": 5}),
        ("index-column/indexcol.csv", "acc", "bleu", {}, "--system.*'model'"),
        ("index-column/indexcol.csv", "acc", "bleu", {"system": "model"}, {"systems": 5}),
        ("tracker-export/runs.csv", "eval_loss", "eval_bleu", {}, "--system.*'Name'"),
        (
            "tracker-export/runs.csv",
            "eval_loss",
            "eval_bleu",
            {"system": "Name"},
            {"systems": 6, "threshold": 8.30},
        ),
        ("direction/dir1.csv", "acc", "TER (%)", {}, {"threshold": 0}),
        ("three-systems/scores.csv", "accuracy", "bleu", {}, {"p": 0.333}),
        ("five-systems/scores.csv", "accuracy", "bleu", {}, {"p": 0.083}),
        ("xlsx/scores.xlsx", "accuracy", "bleu", {}, {"systems": 6, "rho": 0.886}),
        ("spaces/scores.csv", "accuracy", "bleu", {}, {"systems": 6, "rho": 0.886}),
        ("markdown/scores.md", "accuracy", "bleu", {}, {"systems": 6, "rho": 0.886}),
    ],
)
def test_the_known_faults(shared, name, intrinsic, extrinsic, options, expected):
    arguments = shared / f"inputs/faults/table-{name}", intrinsic, extrinsic
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            ResultsTable(*arguments, **options)
        return
    analysis = ResultsTable(*arguments, **options).analysis
    row = {**analysis.thresholds.iloc[0], **analysis.correlations.iloc[0]}
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=0.005)


def test_an_empty_cell_drops_its_row_for_that_metric_only(tmp_path):
    text = "system,x,y,z / a,1,2,1 / b,2,1, / c,3,4,3 / d,4,5,4 / d,4,,6 / base,,9,9"
    results = load_text(tmp_path, text, extrinsic=["y", "z"])
    assert results.analysis.correlations["systems"].tolist() == [4, 3]
    assert results.analysis.points.loc["d"].tolist() == [4, 5, 5]
    assert results.effects.table["slope"][1] == pytest.approx(
        np.polyfit([1, 3, 4], [1, 3, 5], 1)[0]
    )
    assert "Left out for z only, which is empty: line 3." in describe_results(results)
    assert len(results.build_report().tables["improvements"]) == 6 + 3


def test_gains_turn_absolute_with_a_score_that_is_not_positive(tmp_path):
    results = load_text(tmp_path, "system,x,y / a,1,−2 / b,2,0 / c,3,4")
    assert results.analysis.improvements["mt_imp"].tolist() == [2, 6, 4]
    assert "absolute" in results.notes[-1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("system,x,y / a,1,2 / b,2,3", {}, "2 systems with scores"),
        ("system,x,y", {}, "0 systems with scores"),
        ("system,x,y / a,1,2 / ,2,3", {}, "line 3: the system is empty"),
        (f"system,x,y / {ROWS} / A,1,1", {}, "both 'a' and 'A'.*--keep"),
        ("seed,x,y / 1,1,2 / 1,2,3", {}, "--system"),
        ("id,seed,x,y / a,1,1,2 / b,2,2,3 / c,1,3,3", {}, "--system"),
        (
            f"system,x,y / {ROWS} / Total,5,5",
            {},
            "line 5: 'Total' may be.*--keep or with --exclude",
        ),
        (f"system,x,y / {ROWS}", {"group": "system"}, "No two systems share"),
        (f"system,x,y / {ROWS}", {"lower_is_better": "z"}, "'z' is declared"),
        (
            f"system,x,y / {ROWS}",
            {"lower_is_better": True},
            "`lower_is_better` is a name or a list",
        ),
        (f"system,x,y / {ROWS}", {"absolute": "perhaps"}, "`absolute` is true or false"),
        (f"system,x,y / {ROWS}", {"extrinsic": "X"}, "two roles"),
        (f"system,x,y / {ROWS}", {"baseline": "z"}, "no system 'z'"),
        (f"system,x,y / {ROWS}", {"scale": "square"}, "`scale` is auto, linear or log"),
        (f"system,x,y / {ROWS}", {"gain": 0}, "`gain` is a positive number"),
        (f"system,x,y / {ROWS}", {"gain": 1}, "--gain needs a measure of the noise"),
        (f"system,x,y / {ROWS}", {"label": "x"}, "`label` is COLUMN=NAME"),
        (f"system,x,y / {ROWS}", {"unit": "z=ms"}, "analysed metrics .*, not 'z'"),
        (f"system,x,y / {ROWS}", {"exclude": "z"}, "no system 'z'"),
        (f"system,x,y / {ROWS}", {"metric": "bleu"}, "only with --reference"),
        (f"step,x,y / {ROWS}", {}, "differ in 'step'.*--step"),
        ("system,epoch,x,y / a,1,1,2 / a,2,2,3", {}, "differ in 'epoch'.*--step"),
        ("system,segment,x,y / a,1,1,2 / a,2,2,3", {}, "differ in 'segment'.*--segment"),
        ("system,seed,t,x,y / a,1,1,1,2 / a,1,2,2,3", {}, "line 3: .*same system and seed.*--step"),
        ("system,t,x,y / a,1,1,2 / a,best,2,3", {"step": "t"}, "line 3: t is 'best'"),
        ("system,n,x,y / a,1,1,2 / a,2,1,3 / b,1,2,3", {"segment": "n"}, "only 1 segments"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused_with_its_cause(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, text, **options)


# Groups, checkpoints and segments


def test_with_groups_the_headline_is_within_them(tmp_path):
    rows = [f"s{n},{g},{n + 2 * g},{9 - n + 20 * g}" for g in range(3) for n in range(4)]
    results = load_text(tmp_path, " / ".join(["system,pair,x,y", *rows]), group="pair")
    assert results.analysis.correlations["rho"][0] > 0.5
    assert results.effects.table.loc[0, ["rho", "slope"]].tolist() == pytest.approx([-1, -1])
    assert re.match(
        "No, the opposite.*lower y within each group: Spearman's ρ is -1.00",
        describe_results(results),
    )
    assert plot_rank_correlation(results.result)[0].figure.axes[0].get_title().startswith("ρ = -1")


def test_the_example_recovers_its_slope_and_its_better_predictor_and_displays_itself():
    results = ResultsTable(generate_example(), ["val_loss", "accuracy"], "bleu", step="step")
    slope = results.effects.fit_line("val_loss", "bleu").slope
    assert slope.low < BLEU_PER_LOSS < slope.high
    assert "val_loss is better than accuracy" in describe_results(results)
    final = generate_example().query("step == step.max()").groupby("system")["bleu"].mean()
    np.testing.assert_allclose(results.analysis.points["bleu"], final)
    assert re.search(
        "each drop of 0.1 in val_loss goes with.*<img src=.data:image/png", results._repr_html_()
    )


def test_repeating_checkpoints_does_not_narrow_the_interval():
    table = generate_example()
    repeated = pd.concat(table.assign(step=table["step"] + n) for n in range(9))
    once, nine_times = (ResultsTable(t, "val_loss", "bleu", step="step") for t in (table, repeated))
    assert nine_times.effects.table["slope_low"][0] == pytest.approx(
        once.effects.table["slope_low"][0]
    )


def test_the_checkpoints_of_one_run_give_a_slope_without_an_interval():
    results = ResultsTable(generate_example()[:5], "val_loss", "bleu", step="step")
    assert re.match("This .* cannot tell.*too few independent runs", describe_results(results))
    assert results.analysis is None
    assert results.power.empty and results.win_rates.empty


def test_segments_are_paired_and_a_missing_one_is_reported():
    table = create_segment_table()
    results = ResultsTable(
        table.drop(index=7).sample(frac=1, random_state=0),
        "x",
        "y",
        segment="id",
        baseline="0",
        higher_is_better=["x", "y"],
    )
    means = table[table["id"] != 7].groupby("system")["y"].mean()
    np.testing.assert_allclose(results.analysis.points["y"].sort_index(), means)
    assert "since some lack them: 1 segment (7)." in describe_results(results)
    assert results.power["test_size"].tolist() == [1000, 3000, 10_000]
    # Unpaired, the segments' difficulty would give intervals 30 times as wide.
    differences = results.differences
    np.testing.assert_allclose(differences["high"] - differences["low"], 0.9, atol=0.25)
    assert set(differences["baseline"]) == {"0"}


def test_groups_may_have_different_test_sets():
    first, second = create_segment_table(4, 30), create_segment_table(4, 60)
    table = pd.concat([first.assign(pair="p"), second.assign(pair="q", id=second["id"] + 100)])
    results = ResultsTable(table, "x", "y", group="pair", segment="id")
    assert results.effects.table["slope"][0] == pytest.approx(1, abs=0.15)
    assert "Left out" not in describe_results(results)


def test_ro_en_with_articles_as_systems(shared):
    directory = shared / "data/qe/ro-en"
    table = pd.read_csv(directory / "train.tsv.gz", sep="\t", quoting=3)
    table["article"] = pd.read_csv(directory / "train.doc_ids.gz", sep="\t", quoting=3)["doc_id"]
    means = table.groupby("article")[["model_scores", "z_mean"]].mean()
    correlations = [f"{t['model_scores'].corr(t['z_mean']):.2f}" for t in (means, table)]
    for segment in None, "index":
        results = ResultsTable(table, "model_scores", "z_mean", "article", segment=segment)
        pattern = r".* is {} over the 100 systems' means, and {} over their 7,000 single"
        assert re.match(pattern.format(*correlations), describe_results(results))


def test_300_systems_of_100_seeds():
    rng, system = np.random.default_rng(0), np.arange(300).repeat(100)
    x, y = 50 + rng.normal(size=300)[system] + rng.normal(size=(2, 30_000))
    results = ResultsTable(pd.DataFrame({"system": system, "acc": x, "bleu": y}), "acc", "bleu")
    assert len(results.analysis.collect_tables()["improvements"]) == 44_850
    assert describe_results(results).startswith("Yes.")
    assert "A random 3,000" in plot_improvement_threshold(results.result)[0].caption


# Trackers' exports and translations


def test_mlflow_and_wandb_histories_equal_the_plain_table(tmp_path):
    table = generate_example().assign(run=lambda t: t["system"] + " - " + t["seed"].astype(str))
    table = table.rename(columns={"val_loss": "eval/loss"})[["run", "step", "eval/loss", "bleu"]]
    expected = ResultsTable(table, "eval/loss", "bleu", "run", step="step").effects.table
    entries = table.melt(["run", "step"], var_name="key")
    resumed = pd.concat([entries[:1].assign(value=99), entries]).rename(columns={"run": "run_id"})
    resumed.assign(timestamp=0).to_csv(tmp_path / "mlflow.csv", index=False)
    chart = {
        f"{run} - {key}{suffix}": rows.set_index("step")["value"]
        for (run, key), rows in entries.groupby(["run", "key"])
        for suffix in ("", "__MIN", "__MAX")
    }
    pd.DataFrame(chart).to_csv(tmp_path / "wandb.csv", index_label="Step", quoting=1)
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(
            ResultsTable(path, "eval/loss", "bleu").effects.table, expected
        )
        with pytest.raises(InputError, match=r"no metric 'comet' among .*'eval/loss'"):
            ResultsTable(path, "eval/loss", "comet")


def test_translations_are_scored_as_by_sacrebleu(tmp_path):
    references = [f"The {n} cats sat on mat number {n}." for n in range(20)]
    outputs = {
        n: [line.replace("sat", "Sat") for line in references[:n]] + references[n:]
        for n in (9, 5, 2)
    }
    for count, lines in outputs.items():
        write_lines(tmp_path / f"{count}.txt", lines)
    options = {"reference": write_lines(tmp_path / "reference.txt", references), "metric": "BLEU"}
    text = "system,x,y / a,1,9.txt / unscored,4, / b,2,5.txt / c,3,2.txt"
    results = load_text(tmp_path, text, **options)
    expected = [corpus_bleu(lines, [references]).score for lines in outputs.values()]
    np.testing.assert_allclose(results.analysis.points["bleu"].dropna(), expected)
    assert "tok:13a" in results.build_report().methods
    digests = results.hash_inputs()
    write_lines(tmp_path / "5.txt", references[1:])
    assert results.hash_inputs() != digests
    with pytest.raises(InputError, match=r"5\.txt has 19 lines, but .* has 20"):
        load_text(tmp_path, text, **options)
    with pytest.raises(InputError, match="line 2: there is no file"):
        load_text(tmp_path, text.replace("9.txt", "31.4"), **options)


def test_multevals_published_comparisons(shared):
    directory = shared / "data/scorers/multeval"
    rows = [
        (system, index, str(directory / f"hyps.lc.tok.en.{system}.opt{run}"))
        for index, system in enumerate(["baseline", "sys1", "sys2"])
        for run in range(3)
    ]
    options = {"reference": directory / "refs.test2010.lc.tok.en.0", "metric": ["bleu", "ter"]}
    table = pd.DataFrame(rows, columns=["system", "x", "output"])
    actual = ResultsTable(table, None, "output", tokenized=True, **options).significance
    published = [[18.5, 0.3, 0.1], [18.8, 0.3, 0.3], [18.5, 0.3, 0.1]]
    published += [[65.7, 0.4, 0.2], [64.8, 0.4, 0.6], [65.7, 0.4, 0.2]]
    assert actual[["mean", "s_sel", "s_opt"]].round(1).to_numpy().tolist() == published
    # MultEval prints p = 0.00 for sys1, as it swaps the runs of a sentence independently.
    # sys2 is a copy of the baseline, for which MultEval prints p = 0.00 by convention.
    np.testing.assert_allclose(actual["p"], [np.nan, 0, 1] * 2, atol=0.015)
