"""Kills, Ctrl-C, a full disk and concurrent runs: at the runner, and once from end to end."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from support import BIN, wait_until

from drm_core import Study
from drm_core.pipeline.store import Store
from drm_core.studies.execution import run_study

CHAIN_COUNT = 20
# Chains of two tasks: the first is slow, and the second has a large result that includes it.
PROGRAM = f"""
import json, pathlib, timeit, typer
from drm_core.cli.console import exit_on_error
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import create_task

def create_chain(index):
    delay = create_task(
        "first", timeit.timeit, stmt="time.sleep(0.1)", setup=f"import time; {{index}}", number=1
    )
    return create_task("second", json.dumps, obj=[delay, *range(1, index * 1000)])

def run_chains(cache_directory: pathlib.Path):
    with exit_on_error():
        chains = [create_chain(index) for index in range(1, {CHAIN_COUNT} + 1)]
        print(*(len(text.split()) for text in Runner(cache_directory, 2, None).get(chains)))

typer.run(run_chains)
"""
EXPECTED_OUTPUT = [str(index * 1000) for index in range(1, CHAIN_COUNT + 1)]


def start_process(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


def start_chains(cache_directory, **options):
    return start_process(sys.executable, "-c", PROGRAM, cache_directory, **options)


def list_entries(cache_directory):
    return {path: path.stat().st_ino for path in Store(cache_directory).directory.glob("[!.]*")}


def has_live_processes(session_id):
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getsid(process.pid) == session_id and process.status() != psutil.STATUS_ZOMBIE:
                return True
    return False


def assert_completes(process):
    output, errors = process.communicate()
    assert (process.returncode, output.split()) == (0, EXPECTED_OUTPUT), errors


def test_a_runner_killed_at_random_moments_resumes_and_repeats_no_finished_task(tmp_path):
    rng, finished = random.Random(0), {}
    for send_signal in (os.kill, os.killpg, os.kill):  # to the parent alone, or its workers too
        threshold = len(finished) + rng.randint(1, 6)
        with start_chains(tmp_path) as process:
            wait_until(lambda threshold=threshold: len(list_entries(tmp_path)) >= threshold)
            time.sleep(rng.random() / 20)
            send_signal(process.pid, signal.SIGKILL)
        wait_until(lambda process=process: not has_live_processes(process.pid))
        assert list_entries(tmp_path).items() >= finished.items()
        finished = list_entries(tmp_path)
    assert_completes(start_chains(tmp_path))
    assert list_entries(tmp_path).items() > finished.items()


def test_after_a_full_disk_and_ctrl_c_two_runners_finish_on_one_cache(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    def restore_sigint():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with start_chains(tmp_path, preexec_fn=limit_file_size) as process:
        errors = process.communicate()[1]
    assert process.returncode == 1
    # The worker pool's resource tracker is another process, which can warn after drm has exited.
    own_lines = [line for line in errors.splitlines() if "resource_tracker" not in line]
    assert "If a disk is full" in own_lines[-1]
    assert "Traceback" not in errors

    entry_count = len(list_entries(tmp_path))
    with start_chains(tmp_path, preexec_fn=restore_sigint) as process:
        wait_until(lambda: len(list_entries(tmp_path)) > entry_count + 5)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    wait_until(lambda: not has_live_processes(process.pid))

    with start_chains(tmp_path) as first, start_chains(tmp_path) as second:
        assert_completes(first)
        assert_completes(second)
    assert not list(Store(tmp_path).directory.glob(".unfinished/*/"))


def test_a_killed_command_resumes_to_the_same_run_directory(demo_run, cache_dir, tmp_path):
    # A cache that lacks only a few results leaves little work to interrupt.
    study = Study.load(demo_run / "params.yml")
    study.compute()
    missing_keys = sorted(study.runner.requested_tasks)[:3]
    partial_cache, directory = tmp_path / "cache", tmp_path / "run"
    Store(partial_cache).directory.mkdir(parents=True)
    for entry in list_entries(cache_dir):
        if entry.name not in missing_keys:
            (Store(partial_cache).directory / entry.name).symlink_to(entry)

    entry_count = len(list_entries(partial_cache))
    options = "-p", "cache_dir", partial_cache, "-p", "jobs", "1", "--out", directory
    with start_process(BIN / "drm", "run", demo_run / "params.yml", *options) as process:
        wait_until(lambda: len(list_entries(partial_cache)) > entry_count)
        process.kill()
    wait_until(lambda: not has_live_processes(process.pid))
    assert not (directory / "report.html").exists()

    run_study(Study.load(demo_run / "params.yml", cache_dir=partial_cache), directory)
    for path in set(demo_run.glob("tables/*.csv")) - {demo_run / "tables/timings.csv"}:
        assert (directory / "tables" / path.name).read_bytes() == path.read_bytes()
    assert not list(directory.glob(".unfinished-*/"))
