"""A user's own experiment, on a pipeline whose true slope is 2."""

import importlib
import json
import re
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml
from support import BIN, read_table, run_drm, wait_until

from drm_core import Experiment, InputError, ResultsTable
from drm_core.reporting.output_files import write_files

PIPELINE = """
import json, os, random, sys, time
import user_slope

def evaluate(rank, seed, note=""):
    with open("calls.txt", "a") as calls:
        print(rank, seed, note, file=calls)
    print("training", rank)
    while os.path.exists(f"block-{rank}"):
        time.sleep(0.05)
    if os.path.exists(f"fail-{rank}"):
        raise ValueError("diverged")
    rng = random.Random(1000 * seed + rank)
    offset = float("nan") if os.path.exists(f"nan-{rank}") else rng.gauss(0, 0.5)
    scores = [user_slope.SLOPE * rank + offset + rng.gauss(0, 3) for _ in range(50)]
    return {"accuracy": rank, "correct": scores, "model": "unused"}

if __name__ == "__main__":
    with open(sys.argv[3], "w") as output:
        json.dump(evaluate(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[4:]), output)
"""
FUNCTION = {"evaluate": "user_pipeline:evaluate"}
COMMAND = {"command": [sys.executable, "user_pipeline.py", "{rank}", "{seed}", "{output}"]}
GRID = {"variants": {"rank": [1, 2, 3, 5, 8]}, "intrinsic": "accuracy", "extrinsic": "correct"}
both_forms = pytest.mark.parametrize("code", [FUNCTION, COMMAND], ids=["function", "command"])


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write_files({"user_pipeline.py": PIPELINE, "user_slope.py": "SLOPE = 2"}, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def create_experiment(code=FUNCTION, **values):
    return Experiment(**code | GRID | {"cache_dir": "cache", "jobs": 2} | values)


def pop_calls(project):
    path = project / "calls.txt"
    lines = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return sorted(line.strip() for line in lines)


@both_forms
def test_the_interval_covers_the_slope_and_only_new_calls_are_computed(project, code):
    experiment = create_experiment(code)
    row = experiment.effects.table.iloc[0]
    assert 1.7 < row["slope_low"] < 2 < row["slope_high"] < 2.3
    assert experiment.verdict == "yes"
    assert "raises correct" in experiment.answer and "association" not in experiment.answer
    assert len(pop_calls(project)) == 15
    larger = create_experiment(code, variants={"rank": [1, 2, 3, 5, 8, 9]}, seeds=4)
    assert "24 tasks: 15 cached, 9 to run" in larger.describe_plan()
    assert not pop_calls(project)
    assert len(larger.table) == 24
    assert len(pop_calls(project)) == 9
    (project / "user_slope.py").write_text("SLOPE = -20")
    assert create_experiment(code).verdict == "opposite"


def test_the_slope_is_that_of_the_same_scores_as_a_table(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    monkeypatch.delitem(sys.modules, "user_slope", raising=False)
    evaluate = importlib.import_module("user_pipeline").evaluate
    rows = [
        {
            "system": f"r{rank}",
            "seed": seed,
            "item": f"{item:02}",
            "accuracy": rank,
            "correct": score,
        }
        for rank in GRID["variants"]["rank"]
        for seed in (1, 2, 3)
        for item, score in enumerate(evaluate(rank, seed)["correct"])
    ]
    expected = ResultsTable(pd.DataFrame(rows), "accuracy", "correct", segment="item").effects.table
    imported = create_experiment({"evaluate": evaluate})
    local = create_experiment({"evaluate": lambda rank, seed: evaluate(rank, seed)})
    for experiment in (imported, local):
        pd.testing.assert_frame_equal(experiment.effects.table, expected)
    assert imported.parameters["evaluate"] == FUNCTION["evaluate"]
    with pytest.raises(InputError, match="move the function into a module"):
        local.run()


@both_forms
def test_failed_calls_are_named_with_their_logs_and_the_others_are_kept(project, code):
    write_files(dict.fromkeys(["fail-2", "nan-3", "block-5"], ""), project)
    with pytest.raises(InputError, match="3 of 4 tasks failed") as caught:
        create_experiment(code, seeds=1, timeout=3).run()
    message = str(caught.value)
    assert re.search("rank=2, seed=1.*rank=3, seed=1: returned NaN.*rank=5.*timeout", message, re.S)
    assert "diverged" in (project / re.search("Log: (.*)", message)[1]).read_text()
    assert not (project / "outputs/experiment/report.html").exists()
    for name in ("fail-2", "nan-3", "block-5", "calls.txt"):
        (project / name).unlink()
    assert len(create_experiment(code, seeds=1).table) == 5
    assert pop_calls(project) == ["2 1", "3 1", "5 1"]


def test_a_wrong_form_costs_one_call_even_when_it_is_cached(project):
    for _ in range(2):
        with pytest.raises(InputError, match="returned no 'bleu', only 'accuracy', 'correct'"):
            _ = create_experiment(extrinsic="bleu").answer
        assert len(pop_calls(project)) <= 1
        assert create_experiment(seeds=1).answer
        pop_calls(project)
    with pytest.raises(InputError, match="returned 'unused' as 'model'"):
        _ = create_experiment(extrinsic="model", seeds=[7]).answer


def test_a_value_stays_one_argument_and_a_declared_input_is_in_the_key(project):
    note, data = "a b; touch $(echo x) {seed}", project / "data.txt"
    values = {
        "variants": {"rank": [1, 2], "note": note},
        "intrinsic": [],
        "seeds": 1,
        "inputs": data,
    }
    for text in ("old", "new"):
        data.write_text(text)
        experiment = create_experiment({"command": [*COMMAND["command"], "{note}"]}, **values)
        assert experiment.differences["system"].tolist() == ["rank=2"]
        assert pop_calls(project) == [f"1 1 {note}", f"2 1 {note}"]


@pytest.mark.parametrize(("precision", "is_reached"), [(0.2, True), (0.001, False)])
def test_precision_adds_seeds_up_to_the_limit(precision, is_reached):
    experiment = create_experiment(seeds=2, precision=precision, max_seeds=20)
    row, seed_count = experiment.effects.table.iloc[0], experiment.table["seed"].max()
    assert (row["slope_high"] - row["slope_low"] <= precision) == is_reached
    assert 2 < seed_count < 20 if is_reached else seed_count == 20
    assert ("`max_seeds` stopped it" in experiment.notes[1]) != is_reached


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"variants": {"rank": [1, 2, 2]}}, "are the same"),
        ({"variants": {"rank": [1, 2, 3], "seed": 1}}, "reserved parameter `seed`"),
        ({"variants": {"a": list(range(100)), "b": list(range(100))}}, "10,000 variants"),
        ({"variants": {"rank": [1, 2]}}, "from 3 to"),
        ({"evaluate": None, "command": "python train.py"}, "expected a list"),
        ({"evaluate": None, "command": ["ls", {"seed": None}]}, 'put "{seed}" in quotes'),
        ({"evaluate": None, "command": ["ls", "{rank}"]}, "needs the argument {output}"),
        ({"evaluate": None, "command": ["ls", "{rnak}", "{output}"]}, "{rnak}"),
        ({"evaluate": "missing:evaluate"}, "Cannot import"),
        ({"seed": 2}, "Did you mean `seeds`"),
        ({"baseline": "2"}, "such as 'rank=1'"),
        ({"inputs": "absent.txt"}, "does not exist"),
    ],
)
def test_unusable_parameters_are_refused_before_any_call(project, values, message):
    with pytest.raises(InputError, match=re.escape(message)):
        create_experiment(**values).check_inputs()
    assert not pop_calls(project)


def test_a_file_finds_its_code_beside_it_and_reads_exponents_as_numbers(project, monkeypatch):
    text = "evaluate: user_pipeline:evaluate\nvariants: {rank: [1e-3, 1e1]}\nextrinsic: correct"
    (project / "grid.yml").write_text(text)
    monkeypatch.chdir(project.parent)
    settings = Experiment.load(project / "grid.yml").settings
    assert (settings.directory, settings.variants) == (project, {"rank": [0.001, 10]})


@both_forms
def test_a_killed_run_resumes_to_the_tables_of_two_dask_workers(project, code):
    from distributed import LocalCluster

    (project / "grid.yml").write_text(yaml.safe_dump(code | GRID | {"cache_dir": "cache"}))
    (project / "block-5").touch()
    with subprocess.Popen([BIN / "drm", "run", "grid.yml", "-p", "jobs", "1"]) as process:
        wait_until(
            lambda: (
                (project / "calls.txt").exists() and "5 1" in (project / "calls.txt").read_text()
            )
        )
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, children)))
    (project / "block-5").unlink()
    pop_calls(project)
    result = run_drm("run", "grid.yml")
    assert result.returncode == 0, result.stderr
    assert len(pop_calls(project)) == 6
    run = project / "outputs/grid"
    assert json.loads((run / "answer.json").read_text())["verdict"] == "yes"
    assert str(project) not in (run / "report.html").read_text()
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        dashboard_address=None,
        protocol="tcp://",
        host="127.0.0.1",
    ) as cluster:
        remote = Experiment.load(
            run / "params.yml", scheduler=cluster.scheduler_address, cache_dir="other"
        )
        pd.testing.assert_frame_equal(remote.table, read_table(run, "results"))
    assert len(pop_calls(project)) == 15
    expected = read_table(run, "effects").filter(like="slope")
    np.testing.assert_allclose(remote.effects.table[expected.columns], expected)
