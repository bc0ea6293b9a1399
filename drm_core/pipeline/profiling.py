"""Measuring wall time, CPU time and peak memory."""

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


@contextmanager
def measure_cost(with_children: bool = False) -> Iterator[Cost]:
    cost, process, finished = Cost(), psutil.Process(), threading.Event()

    def read_cpu_seconds() -> float:
        return sum(process.cpu_times()[:4])  # with the children that have ended

    def sample_memory() -> None:
        while True:
            with suppress(psutil.NoSuchProcess):
                for member in [process, *(process.children() if with_children else [])]:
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
