"""Where tasks run: in local processes, or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Collection, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from drm_core.pipeline.resources import Resources, create_environment
from drm_core.utils.errors import InputError
from drm_core.utils.garbage_collection import defer_garbage_collection

# Results must not depend on the number of threads, and the workers fill the cores anyway.
_SINGLE_THREAD_ENVIRONMENT = create_environment(core_count=1)
# Arrow's own allocator would keep a table's memory from the tasks that follow.
_ALLOCATOR_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system"}
# Longer than most single tasks, since a new worker must repeat its imports.
_IDLE_TIMEOUT_SECONDS = 300
_RESUME_ADVICE = "then run the same command again: finished tasks are cached."
_is_local_worker = False


class WorkerLostError(InputError):
    """A worker process died, or the connection to its cluster did."""


def get_core_count(jobs: int | None) -> int:
    import loky

    return jobs or loky.cpu_count()


def limit_threads() -> AbstractContextManager[object]:
    """Local workers start single-threaded, which spares each task a scan of loaded libraries."""
    return nullcontext() if _is_local_worker else threadpool_limits(1)


def _initialise_worker(parent_pid: int) -> None:
    global _is_local_worker
    _is_local_worker = True
    defer_garbage_collection()
    initial_parent_pid = os.getppid()

    def exit_with_parent() -> None:  # a run that is killed cannot stop its workers
        while psutil.pid_exists(parent_pid) and os.getppid() == initial_parent_pid:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def open_local_executor(jobs: int | None) -> Iterator[Executor]:
    """Processes, as sil-thot and TER hold the GIL. Later calls reuse them."""
    import loky

    # loky replaces a worker whose memory has grown, which needs no warning.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs")
    pool = loky.get_reusable_executor(
        get_core_count(jobs),
        timeout=_IDLE_TIMEOUT_SECONDS,
        env=_SINGLE_THREAD_ENVIRONMENT | _ALLOCATOR_ENVIRONMENT,
        initializer=_initialise_worker,
        initargs=(os.getpid(),),
    )
    try:
        yield pool
    except BaseException as error:
        pool.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise WorkerLostError(
                "A worker process was killed, most often because memory ran out, or else because "
                "a classifier of your own crashed or called os._exit. Lower `jobs` "
                f"(now {get_core_count(jobs)}) or free some memory, {_RESUME_ADVICE}"
            ) from error
        raise


def _check_cluster_resources(client: Any, requests: Collection[Resources]) -> None:
    """Dask would queue a task for ever if no worker has its resources."""
    for request in filter(Resources.to_dask_resources, requests):
        client.wait_for_workers(1)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        counts = request.to_dask_resources().items()
        if not any(all(w["resources"].get(name, 0) >= n for name, n in counts) for w in workers):
            raise InputError(
                f"A task needs {request}, but no Dask worker has these resources. "
                f'Start one with --resources "{request}".'
            )


@contextmanager
def open_cluster_executor(
    scheduler: str, requests: Collection[Resources] = ()
) -> Iterator[Executor]:
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        _check_cluster_resources(client, requests)
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise WorkerLostError(
                f"A task killed each Dask worker that ran it (the last was "
                f"{error.last_worker.address}), most often because memory ran out. Dask ends a "
                "worker at 95 % of its limit, and counts the memory-mapped model. Start the "
                f"workers with --memory-limit 0 or give each more memory, {_RESUME_ADVICE}"
            ) from None
        except CancelledError:
            raise WorkerLostError(
                f"The Dask scheduler at {scheduler} stopped. Restart it, {_RESUME_ADVICE}"
            ) from None
