"""Systems against a baseline, documents as the unit of resampling, and plans."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import read_table
from table_simulations import COMPARISONS, Experiment
from typer.testing import CliRunner

from drm_core import InputError, ResultsTable
from drm_core.cli import app
from drm_core.statistics.planning import Design, NoiseModel, fit_noise_model


def create_runs(means, run_count=4, sd=0.1):
    rng = np.random.default_rng(0)
    rows = [
        (name, seed, mean + rng.normal(0, sd))
        for name, mean in means.items()
        for seed in range(run_count)
    ]
    return pd.DataFrame(rows, columns=["system", "seed", "bleu"])


def create_documents(document_count=30, size=10):
    """Two systems. Segments are numbered within their document."""
    rng = np.random.default_rng(0)
    system, document, segment = np.indices((2, document_count, size)).reshape(3, -1)
    bleu = rng.normal(30, 3, (2, document_count))[system, document] + rng.normal(size=len(system))
    return pd.DataFrame({"system": system, "article": document, "line": segment, "bleu": bleu})


def test_the_command_without_an_intrinsic_column(tmp_path):
    table = create_runs({"a": 20, "Baseline": 20, "<b>$x_{$": 21, "d": 19})
    table.to_csv(tmp_path / "runs.csv", index=False)
    arguments = ["analyse", str(tmp_path / "runs.csv"), "--extrinsic", "bleu", "--gain", "0.1"]
    result = CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    answer = json.loads((tmp_path / "out/answer.json").read_text())
    assert answer["verdict"] == "yes"
    assert "better (<b>$x_{$), and 1 is significantly worse (d)" in answer["text"]
    effects, means = read_table(tmp_path / "out", "effects"), table.groupby("system")["bleu"].mean()
    assert effects["slope"].isna().all()
    np.testing.assert_allclose(effects["difference"], means[effects["system"]] - means["Baseline"])
    assert (tmp_path / "out/figures/differences.pdf").is_file()
    assert "<b>" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert ResultsTable.load(tmp_path / "out/params.yml").answer == answer["text"]


def test_two_systems_get_students_test():
    table = create_runs({"a": 20, "b": 20.1})
    row = ResultsTable(table, extrinsic="bleu").differences.iloc[0]
    expected = stats.ttest_ind(table["bleu"][4:], table["bleu"][:4])
    assert [row["corrected_low"], row["corrected_high"], row["p_bonferroni"]] == pytest.approx(
        [*expected.confidence_interval(), expected.pvalue]
    )


@pytest.mark.parametrize(
    ("means", "options", "verdict"),
    [
        ({"a": 20, "b": 19, "c": 18}, {}, "opposite"),
        ({"a": 20, "b": 19, "c": 18}, {"lower_is_better": "bleu"}, "yes"),
        ({"a": 20, "b": 19, "c": 18}, {"baseline": "c"}, "yes"),
        ({"a": 20, "b": 20, "c": 18}, {}, "undecided"),
        ({"a": 20, "b": 20, "c": 18}, {"gain": 1}, "negligible"),
        ({"a": 20, "b": 21}, {"extrinsic": "other"}, "undecided"),
    ],
)
def test_the_verdict(means, options, verdict):
    table = create_runs(means).assign(other=lambda rows: rows["bleu"])
    assert ResultsTable(table, **{"extrinsic": "bleu"} | options).verdict == verdict


def test_one_score_for_each_system_gives_no_verdict_and_a_bounded_figure():
    table = create_runs({f"s{index}": index for index in range(60)}, run_count=1)
    results = ResultsTable(table, extrinsic="bleu")
    assert results.verdict == "undecided"
    assert "--seed" in results.answer
    assert len(results.figure.figure.axes[0].get_yticks()) == 40


def test_each_group_has_its_own_baseline():
    parts = {"p": create_runs({"a": 20, "b": 21}), "q": create_runs({"b": 42, "a": 40, "c": 40})}
    table = pd.concat(part.assign(pair=name) for name, part in parts.items())
    differences = ResultsTable(table, extrinsic="bleu", group="pair", baseline="a").differences
    np.testing.assert_allclose(differences["difference"], [1, 2, 0], atol=0.15)
    np.testing.assert_allclose(differences["p_bonferroni"], np.minimum(3 * differences["p"], 1))
    with pytest.raises(InputError, match="--baseline 'c' in the group 'p'"):
        ResultsTable(table, extrinsic="bleu", group="pair", baseline="c")
    with pytest.raises(InputError, match="no two systems"):
        ResultsTable(create_runs({"a": 20}), extrinsic="bleu")


@pytest.mark.parametrize("name", ["6 systems, 3 runs", "6 systems, one with thrice the noise"])
def test_false_findings_and_coverage(name):
    figures = COMPARISONS[name].measure_errors(300)
    assert figures["false_findings"] <= 0.07
    assert figures["coverage"] >= 0.9


def test_documents_give_the_paired_t_interval_of_their_means():
    table = create_documents()
    means = table.groupby(["system", "article"], as_index=False)["bleu"].mean()
    expected = stats.ttest_rel(means["bleu"][30:], means["bleu"][:30]).confidence_interval()
    shuffled = table.sample(frac=1, random_state=0)
    for rows, segment in (shuffled, "line"), (means, None):
        results = ResultsTable(
            rows, None, "bleu", segment=segment, document="article", baseline="0"
        )
        bounds = results.differences.loc[0, ["low", "high"]].tolist()
        assert bounds == pytest.approx(expected, abs=0.05 * (expected.high - expected.low))
    with pytest.raises(InputError, match="only 4 documents"):
        ResultsTable(create_documents(4), None, "bleu", segment="line", document="article")


def test_a_long_document_weighs_as_much_as_its_segments():
    table = create_documents().query("line <= article")
    results = ResultsTable(table, None, "bleu", segment="line", document="article")
    np.testing.assert_allclose(
        results.result.scores["bleu"].means, table.groupby("system")["bleu"].mean()
    )


def test_a_plan_for_runs_is_cohens():
    """Cohen (1988), Table 2.4.1: a difference of one standard deviation takes 17 of each."""
    noise = NoiseModel(0, 2, 0, Design(3, 0))
    assert noise.find_run_count(1) == Design(17, 0)
    assert noise.find_test_size(1) is None


def test_the_noise_model_recovers_the_simulated_variances():
    scores = Experiment(40, 4, 100, run_sd=2).simulate_scores(np.random.default_rng(0))
    noise = fit_noise_model(scores, np.zeros(40, int))
    assert noise[:3] == pytest.approx([2 * 2**2, 2 * 2**2, 2 * 8**2], rel=0.25)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(*[st.floats(1e-4, 1e4)] * 3, st.integers(2, 50), st.integers(5, 10**5))
def test_the_smallest_detectable_difference_has_80_percent_power(a, b, c, run_count, test_size):
    noise = NoiseModel(a, b, c, design := Design(run_count, test_size))
    assert noise.compute_power(noise.solve_min_gain(design), design) == pytest.approx(0.8)


def test_a_plan_that_needs_more_of_both_is_a_table_over_both_and_one_sentence():
    rng = np.random.default_rng(0)
    system, seed, item = np.indices((4, 3, 50)).reshape(3, -1)
    bleu = rng.normal(size=(4, 3))[system, seed] + rng.normal(0, 5, (4, 50))[system, item]
    table = pd.DataFrame({"system": system, "seed": seed, "item": item, "bleu": bleu})
    plan = ResultsTable(table, None, "bleu", segment="item", gain=1).plan
    powers = plan.table.pivot(index="run_count", columns="test_size", values="power")
    assert powers.shape == (4, 5)
    assert (np.diff(powers, axis=0) > 0).all()
    assert powers.iloc[0, 0] < 0.2 and powers.iloc[-1, -1] > 0.5
    pattern = r".* you need about (\d+) runs of each system on ([\d,]+) test segments\."
    sizes = re.fullmatch(pattern, plan.describe_needs()).groups()
    design = Design(*(int(size.replace(",", "")) for size in sizes))
    assert 0.8 <= plan.noise.compute_power(1, design) < 0.86
