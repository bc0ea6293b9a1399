"""Tasks that run a user's function or command: results, keys, failures and resources."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from support import wait_until

from drm_core import InputError
from drm_core.pipeline.commands import hash_command
from drm_core.pipeline.context import OUTPUT_DIRECTORY
from drm_core.pipeline.failures import FailedTasksError
from drm_core.pipeline.resources import Resources
from drm_core.pipeline.runner import Runner, run_task
from drm_core.pipeline.store import DIRECTORY_FIELD, LOG_FIELD
from drm_core.pipeline.tasks import create_task
from drm_core.pipeline.user_tasks import create_command_task, create_function_task
from drm_core.reporting.output_files import write_files
from drm_core.utils.user_code import ImportPath

MODULE = """
import os, time
import numpy as np
from user_factor import FACTOR

def evaluate(rank):
    print("rank", rank)
    if rank == "crash":
        os._exit(3)
    if rank == "hang":
        time.sleep(600)
    return {"scores": np.arange(2) * (FACTOR / rank)}

def read_model(model):
    return (model / "latest").read_text()
"""
# It records the pid of a grandchild of the worker, which only a kill of the group reaches.
HANGING_SCRIPT = "sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; wait"


@pytest.fixture
def runner(tmp_path):
    write_files({"user_pipeline.py": MODULE, "user_factor.py": "FACTOR = 6"}, tmp_path)
    return Runner(tmp_path / "cache", 2, None)


def create_call(directory, values, name="evaluate", **options):
    function = ImportPath(f"user_pipeline:{name}", str(directory))
    return create_function_task(name, function, values, **options)


def create_script(directory, script, *arguments, values=None, **options):
    command = hash_command(["sh", "-c", script, "sh", *arguments], directory)
    return create_command_task("script", command, values or {}, **options)


def wait_for_exit(pid_file):
    def has_exited():
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(has_exited, timeout=30)


def test_failed_tasks_are_named_and_the_independent_ones_are_cached(runner, tmp_path):
    calls = {rank: create_call(tmp_path, {"rank": rank}) for rank in (0, "crash", 2, 3)}
    hanging = create_call(tmp_path, {"rank": "hang"}, timeout=0.2)
    built_in = create_task("parsing", json.loads, s="{")
    dependent = create_task("dependent", json.dumps, obj=calls[0])
    with pytest.raises(FailedTasksError, match=r"(?s)4 of 7 tasks failed.*skipped: 1") as caught:
        runner.compute([*calls.values(), hanging, built_in, dependent])

    for line in [
        "evaluate(rank=0): ZeroDivisionError",
        "evaluate(rank='crash'): exited with status 3",
        "evaluate(rank='hang'): killed after `timeout` (0.2 s)",
        "parsing: JSONDecodeError",
    ]:
        assert line in str(caught.value)
    logs = [failure.log_file.read_text() for failure in caught.value.failures]
    assert logs[0].startswith("rank 0\nTraceback")
    assert logs[1] == "rank crash\n"
    assert "Traceback" in logs[3]
    assert not runner.find_missing([calls[2].task, calls[3].task])
    assert runner.get([calls[2]["scores"], calls[3]["scores"]]) == [[0, 3], [0, 2]]
    assert runner.get(calls[3][LOG_FIELD]).read_text() == "rank 3\n"


def test_a_command_gets_each_value_as_one_argument(runner, tmp_path):
    text = "a b; $(touch injected) 'c' {seed}"
    script = 'printf "%s\\n" "$1" "$2"; echo warning >&2; echo "[$#]" > "$3"'
    values = {"text": text, "seed": 1}
    output = create_script(tmp_path, script, "{text}", "--seed={seed}", "{output}", values=values)
    assert runner.get(output) == [3]
    assert runner.get(output[LOG_FIELD]).read_text() == f"{text}\n--seed=1\nwarning\n"
    assert not (tmp_path / "injected").exists()


def test_a_timeout_kills_the_process_group_and_a_missing_result_is_a_failure(runner, tmp_path):
    outputs = [
        create_script(tmp_path, HANGING_SCRIPT, timeout=1),
        create_script(tmp_path, "true", "{output}"),
    ]
    with pytest.raises(FailedTasksError, match=r"(?s)`timeout` \(1 s\).*no valid JSON"):
        runner.compute(outputs)
    wait_for_exit(tmp_path / "pid")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_a_command_ends_with_its_worker(tmp_path, signal_number):
    program = f"""
import signal
from drm_core.pipeline.processes import start_process
signal.signal(signal.SIGINT, signal.default_int_handler)
with start_process(["sh", "-c", {HANGING_SCRIPT!r}], {str(tmp_path)!r}, {{}}) as process:
    process.wait()
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as worker:
        wait_until((tmp_path / "pid").exists)
        worker.send_signal(signal_number)
    wait_for_exit(tmp_path / "pid")


def test_a_directory_is_stored_whole_or_not_at_all(runner, tmp_path):
    script = 'mkdir "$1/a"; echo 5 > "$1/a/weights"; ln -s "$1/a/weights" "$1/latest"; exit $2'
    trained, failed = (
        create_script(tmp_path, script, "{model}", status, values={"model": OUTPUT_DIRECTORY})
        for status in "01"
    )
    with pytest.raises(FailedTasksError, match="1 of 2"):
        runner.compute([trained, failed])
    directory = runner.get(trained[DIRECTORY_FIELD])
    assert list(runner.store.directory.rglob("weights")) == [directory / "a/weights"]
    assert (
        runner.get(create_call(tmp_path, {"model": trained[DIRECTORY_FIELD]}, "read_model"))
        == "5\n"
    )

    (directory / "a/weights").write_text("damaged")
    assert runner.get(trained[DIRECTORY_FIELD]["latest"]).read_text() == "5\n"


@pytest.mark.parametrize("script", [["train.py"], ["-m", "train"]])
def test_keys_cover_code_and_inputs_but_no_path_timeout_or_resources(tmp_path, script):
    files = {"train.py": "import user_layers", "user_layers.py": "", "a.yml": "", "data/x": ""}
    write_files(files | {"unused.py": ""}, directory := tmp_path / "project")

    def compute_keys(directory, **options):
        command = hash_command(["sh", *script, "--config=a.yml"], directory, ["data"])
        function = ImportPath("train:main", str(directory))
        outputs = [
            create_command_task("train", command, {}, **options),
            create_function_task("train", function, {}, inputs=["a.yml", "data"], **options),
        ]
        return {output.task.key for output in outputs}

    keys = compute_keys(directory)
    (directory / "unused.py").write_text("# edited")
    copy = shutil.copytree(directory, tmp_path / "copy")
    assert compute_keys(copy, timeout=9, resources=Resources(2, 1)) == keys
    for name, text in files.items():
        (directory / name).write_text(f"{text} # edited")
        previous_keys, keys = keys, compute_keys(directory)
        assert keys.isdisjoint(previous_keys), name


def test_a_command_that_modifies_its_input_is_not_cached(runner, tmp_path):
    (tmp_path / "data").touch()
    task = create_script(tmp_path, 'echo 1 >> "$1"', "data").task
    with pytest.raises(InputError, match="data changed while drm was running"):
        run_task(runner.store, task.key, task.function, task.fingerprint, task.arguments)
    assert not runner.store.has(task.key)


@pytest.mark.parametrize(
    ("arguments", "inputs", "message"),
    [
        ("sh train.sh", [], "must be a list"),
        (["./missing"], [], "does not exist or is not executable"),
        (["sh"], ["missing"], "missing does not exist"),
        (["sh", "{rnak}"], [], "{rnak}, which is not one of rank, output"),
        (["sh", "{"], [], "literal brace"),
        (["sh", "profile.py"], [], "Rename"),
    ],
)
def test_an_invalid_command_is_refused_when_planned(tmp_path, arguments, inputs, message):
    (tmp_path / "profile.py").touch()
    with pytest.raises(InputError, match=message):
        create_command_task("train", hash_command(arguments, tmp_path, inputs), {"rank": 1})


@pytest.mark.parametrize(
    ("resources", "gpu_ids", "expected"),
    [
        (Resources(2, 0), "", {"2"}),
        (Resources(1, 1), "5", {"15"}),
        (Resources(1, 1), "5,7", {"15", "17"}),
    ],
)
def test_running_tasks_share_no_resource(
    runner, tmp_path, monkeypatch, resources, gpu_ids, expected
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", gpu_ids)
    allocation = "$OMP_NUM_THREADS" + ("$CUDA_VISIBLE_DEVICES" if resources.gpus else "")
    # mkdir fails if a running task has the same allocation.
    script = f'set -e; a={allocation}; mkdir $a; sleep 0.1; rmdir $a; echo \\"$a\\" > "$1"'
    outputs = [
        create_script(tmp_path, script, "{output}", values={"seed": seed}, resources=resources)
        for seed in range(4)
    ]
    assert set(runner.get(outputs)) == expected


@pytest.mark.parametrize("resources", [Resources(3, 0), Resources(1, 2)])
def test_unavailable_resources_are_reported_before_any_task(
    runner, tmp_path, monkeypatch, resources
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    outputs = [create_script(tmp_path, "true"), create_script(tmp_path, ":", resources=resources)]
    with pytest.raises(InputError, match="`jobs` is 2 and the number of visible GPUs is 1"):
        runner.compute(outputs)
    assert not runner.store.directory.exists()


def test_an_edit_to_an_imported_module_is_used_and_a_late_edit_is_refused(runner, tmp_path):
    planned = create_call(tmp_path, {"rank": 2})
    assert runner.get(create_call(tmp_path, {"rank": 1})) == {"scores": [0, 6]}
    (tmp_path / "user_factor.py").write_text("FACTOR = 7")
    assert runner.get(create_call(tmp_path, {"rank": 1})) == {"scores": [0, 7]}

    hanging = create_script(tmp_path, "sleep 600")
    with pytest.raises(InputError, match="changed while drm was running"):
        runner.compute([hanging, planned])  # an InputError does not wait for `hanging`
