"""Measuring wall time, CPU time and peak memory."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil


@dataclass
class Cost:
    wall_s: float = 0.0
    cpu_s: float = 0.0
    peak_mb: float = 0.0  # resident in the largest process, sampled


# Children that run a user's code. Finding them with psutil would scan every process.
_tracked_processes: set[psutil.Process] = set()


@contextmanager
def track_process(pid: int) -> Iterator[None]:
    """Include a running child process in `measure_cost`."""
    _tracked_processes.add(process := psutil.Process(pid))
    try:
        yield
    finally:
        _tracked_processes.discard(process)


@contextmanager
def measure_cost(with_children: bool = False) -> Iterator[Cost]:
    cost, process, finished = Cost(), psutil.Process(), threading.Event()

    def read_cpu_seconds() -> float:
        seconds = 0.0
        for member in [process, *_tracked_processes]:
            with suppress(psutil.NoSuchProcess):
                seconds += sum(member.cpu_times()[:4])  # with the children that have ended
        return seconds

    def sample_memory() -> None:
        while True:
            with suppress(psutil.NoSuchProcess):
                for member in [
                    process,
                    *(process.children() if with_children else _tracked_processes),
                ]:
                    cost.peak_mb = max(cost.peak_mb, member.memory_info().rss / 2**20)
            if finished.wait(0.1):
                break

    sampler = threading.Thread(target=sample_memory, daemon=True)
    sampler.start()
    wall_start, cpu_start = time.perf_counter(), read_cpu_seconds()
    try:
        yield cost
    finally:
        finished.set()
        sampler.join()
        cost.wall_s, cost.cpu_s = time.perf_counter() - wall_start, read_cpu_seconds() - cpu_start


@contextmanager
def measure_compilation() -> Iterator[Cost]:
    """Measure the time that numba spends compiling, or waiting for another process to."""
    cost = Cost()
    if "numba" not in sys.modules:  # importing it would slow a task that does not use it
        yield cost
        return
    from numba.core.event import install_timer

    with install_timer("numba:compiler_lock", lambda seconds: setattr(cost, "wall_s", seconds)):
        yield cost
