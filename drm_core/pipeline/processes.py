"""Child processes that end with their task, even if the worker is killed."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from drm_core.pipeline.failures import TaskError
from drm_core.pipeline.profiling import track_process

# It kills its process group when its standard input closes, as it does when the worker dies.
_WATCHDOG_COMMAND = ["/bin/sh", "-c", "read line; kill -KILL 0"]


@contextmanager
def start_process(
    arguments: Sequence[str], directory: str, environment: Mapping[str, str], **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process in a new process group, and kill the group when the context exits."""
    with subprocess.Popen(_WATCHDOG_COMMAND, stdin=subprocess.PIPE, process_group=0) as watchdog:
        try:
            process = subprocess.Popen(
                arguments,
                cwd=directory,
                env={**os.environ, "PYTHONUNBUFFERED": "1", **environment},
                stdin=subprocess.DEVNULL,
                process_group=watchdog.pid,
                **options,
            )
        except (OSError, ValueError) as error:
            raise TaskError(f"cannot start {arguments[0]}: {error}") from None
        with process, track_process(process.pid):
            try:
                yield process
            finally:
                os.killpg(watchdog.pid, signal.SIGKILL)
                process.kill()  # it may have left the group


def create_exit_error(exit_status: int) -> TaskError:
    if exit_status < 0:
        return TaskError(f"killed by signal {-exit_status}")
    return TaskError(f"exited with status {exit_status}")


def create_timeout_error(timeout: float) -> TaskError:
    return TaskError(f"killed after `timeout` ({timeout:g} s)")
