"""The tables do not depend on where the tasks ran, and the documented cluster is private."""

import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import dask
import pandas as pd
import psutil
import pytest
import yaml
from distributed import Client
from support import BIN, QUICK, wait_until, write_demo_files

from drm_core import InputError, Study
from drm_core.pipeline.commands import hash_command
from drm_core.pipeline.failures import FailedTasksError
from drm_core.pipeline.resources import Resources
from drm_core.pipeline.runner import Runner, run_task
from drm_core.pipeline.store import Store
from drm_core.pipeline.tasks import create_task
from drm_core.pipeline.user_tasks import create_command_task, create_function_task
from drm_core.utils.user_code import ImportPath

MANUAL = (Path(__file__).parents[1] / "docs/clusters.md").read_text(encoding="utf-8")
KILL_WORKER = create_task("killing", subprocess.getoutput, cmd="kill -9 $PPID")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The manual's set-up and options, with a free port and workers that are not restarted."""
    home = tmp_path_factory.mktemp("home")
    setup, recipe = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)[:2]
    environment = os.environ | {"HOME": str(home)}
    subprocess.run(["bash", "-ec", setup], env=environment, check=True, capture_output=True)
    config, contact = home / ".config/drm/dask.yaml", home / "scheduler.json"
    environment = os.environ | {
        "DASK_CONFIG": str(config),
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
    }
    options = [*shlex.split(re.search(r"options=\((.*)\)", recipe)[1]), "--scheduler-file", contact]
    with ExitStack() as stack:

        def start_process(*arguments):
            command = [BIN / "dask", *arguments, *options]
            process = stack.enter_context(subprocess.Popen(command, cwd=home, env=environment))
            stack.callback(process.kill)
            return process

        scheduler = start_process("scheduler", "--port", "0")
        address = json.loads(wait_until(lambda: contact.exists() and contact.read_text()))[
            "address"
        ]
        worker_options = "--no-nanny", "--nthreads", "1", "--memory-limit", "0"
        worker_options += "--resources", re.search(r'--resources "(.*?)"', MANUAL)[1]
        merged = dask.config.merge(dask.config.config, yaml.safe_load(config.read_bytes()))
        stack.enter_context(dask.config.set(merged))
        client = stack.enter_context(Client(address, set_as_default=False))

        def start_workers(count):
            expected_count = len(client.nthreads()) + count
            workers = [start_process("worker", *worker_options) for _ in range(count)]
            client.wait_for_workers(expected_count, timeout=180)
            return workers

        yield SimpleNamespace(
            address=address, scheduler=scheduler, client=client, start_workers=start_workers
        )


def test_a_cluster_that_loses_a_worker_gives_the_tables_of_one_local_job(
    cluster, tmp_path, no_senses
):
    parameters = write_demo_files(tmp_path, 0, 300) | QUICK | no_senses | {"systems": ["hd-lex"]}
    workers = cluster.start_workers(2)
    for process in [cluster.scheduler, *workers]:
        sockets = psutil.Process(process.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}

    study = Study.load(**parameters, scheduler=cluster.address, cache_dir=tmp_path / "cluster")
    with ThreadPoolExecutor(1) as pool:
        computation = pool.submit(study.compute)
        wait_until(lambda: computation.done() or "aligning" in dict(study.runner.costs))
        assert not computation.done()
        workers[0].kill()
        computation.result(timeout=300)
    assert len(cluster.client.nthreads()) == 1
    local = Study.load(**parameters, jobs=1, cache_dir=tmp_path / "local")
    for name in ("systems", "classifiers", "weights", "significance"):
        pd.testing.assert_frame_equal(getattr(study, name), getattr(local, name), check_exact=True)


def test_the_documented_scheduler_refuses_a_client_without_the_key(cluster, tmp_path):
    without_key = {"distributed.comm.tls.client": {"cert": None, "key": None}}
    with dask.config.set(without_key), pytest.raises(InputError, match="No Dask scheduler"):
        Runner(tmp_path, None, cluster.address).compute([KILL_WORKER])


def test_a_cluster_provides_declared_resources_and_survives_a_failed_task(cluster, tmp_path):
    cluster.start_workers(0 if cluster.client.nthreads() else 1)
    runner, function = (
        Runner(tmp_path, None, cluster.address),
        ImportPath("threads:get", str(tmp_path)),
    )
    (tmp_path / "threads.py").write_text("import os\nget = lambda: os.getenv('OMP_NUM_THREADS')")
    failing = create_command_task("failing", hash_command(["false"], tmp_path), {})
    with pytest.raises(InputError, match='--resources "cores=1 gpus=2"'):
        runner.get(create_function_task("threads", function, {}, resources=Resources(gpus=2)))

    output = create_function_task("threads", function, {}, resources=Resources(4, 1))
    with pytest.raises(FailedTasksError, match="failing: exited with status 1"):
        runner.compute([failing, output])
    assert runner.store.load(output.task.key) == "4"


def test_a_task_that_kills_its_dask_workers_is_explained(cluster, tmp_path):
    cluster.start_workers(2 - len(cluster.client.nthreads()))
    with pytest.raises(InputError, match=r"killed each Dask worker.*--memory-limit 0"):
        Runner(tmp_path, None, cluster.address).compute([KILL_WORKER])


def test_a_killed_local_worker_is_explained_and_the_next_task_runs(tmp_path):
    runner = Runner(tmp_path, 1, None)
    with pytest.raises(InputError, match=r"worker process was killed.*Lower `jobs` \(now 1\)"):
        runner.compute([KILL_WORKER])
    assert runner.get(create_task("echo", subprocess.getoutput, cmd="echo 1")) == "1"


def test_an_address_that_is_no_scheduler_is_explained(tmp_path):
    with pytest.raises(InputError, match="No Dask scheduler answers at nonsense://"):
        Runner(tmp_path, None, "nonsense://").compute([KILL_WORKER])


def test_a_worker_with_other_code_stores_nothing(tmp_path):
    task = create_task("echo", subprocess.getoutput, cmd="echo 1").task
    with pytest.raises(InputError, match="another version"):
        run_task(Store(tmp_path), task.key, task.function, "other code", task.arguments)
    assert not list(tmp_path.iterdir())
