"""Running the tasks whose results are not in the cache."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import asdict
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drm_core.pipeline.profiling import Cost, measure_cost
from drm_core.pipeline.progress import Progress
from drm_core.pipeline.store import Store
from drm_core.pipeline.tasks import (
    Task,
    TaskOutput,
    call_function,
    compute_task_fingerprint,
    map_leaves,
)
from drm_core.pipeline.workers import (
    get_core_count,
    limit_threads,
    open_cluster_executor,
    open_local_executor,
)
from drm_core.utils.errors import InputError
from drm_core.utils.garbage_collection import release_free_memory

if TYPE_CHECKING:
    import pandas as pd  # workers import this module, and many tasks have no table


def run_task(
    store: Store, key: str, function: Callable[..., Any], fingerprint: str, arguments: Any
) -> Cost:
    """Run one task in a worker. Results travel through the cache, never through the executor."""
    if compute_task_fingerprint(function, arguments) != fingerprint:
        raise InputError(
            "A worker has another version of drm or of a library, so its results cannot be "
            "used. Start the workers from this environment, or restart this kernel."
        )

    with measure_cost() as cost, limit_threads():
        if not store.has(key):
            value = call_function(
                function, arguments, lambda reference: store.load(reference.key, reference.fields)
            )
            store.save(key, value)
            del value
            release_free_memory()
    return cost


def _collect_tasks(roots: Iterable[Task], is_needed: Callable[[Task], bool]) -> dict[str, Task]:
    """Map keys to tasks in depth-first postorder, without descending below unneeded tasks."""
    visited: set[str] = set()
    tasks = {}

    def visit(task: Task) -> None:
        if task.key not in visited:
            visited.add(task.key)
            if is_needed(task):
                for dependency in task.needs:
                    visit(dependency)
                tasks[task.key] = task

    for task in roots:
        visit(task)
    return tasks


class Runner:
    def __init__(self, cache_directory: Path, jobs: int | None, scheduler: str | None) -> None:
        self.store, self.jobs, self.scheduler = Store(cache_directory), jobs, scheduler
        self.costs: list[tuple[str, Cost]] = []
        self.requested_tasks: dict[str, Task] = {}

    def get(self, outputs: Any) -> Any:
        """Return a TaskOutput's value, or a list or dict with each replaced by its value."""
        leaves: list[TaskOutput] = []
        map_leaves(leaves.append, outputs)
        self.compute(leaves)
        return map_leaves(lambda output: self.store.load(output.task.key, output.fields), outputs)

    def compute(
        self, outputs: Iterable[TaskOutput], stage_seconds: Mapping[str, float] | None = None
    ) -> None:
        """Run the missing tasks. `stage_seconds` only improves the estimate of the time left:
        it maps a stage to the expected seconds of its missing tasks together."""
        tasks = self.find_missing(output.task for output in outputs)
        if not tasks:
            return
        sorter = TopologicalSorter(
            {key: [n.key for n in task.needs if n.key in tasks] for key, task in tasks.items()}
        )
        sorter.prepare()
        priority = {key: index for index, key in enumerate(tasks)}
        # A cluster orders its own queue. Local tasks are held back, so that urgent ones can pass.
        slot_count = len(tasks) if self.scheduler else get_core_count(self.jobs)
        executor = (
            open_cluster_executor(self.scheduler)
            if self.scheduler
            else open_local_executor(self.jobs)
        )
        ready: list[tuple[int, str]] = []
        running: dict[Future[Cost], Task] = {}
        task_counts = Counter(task.stage for task in tasks.values())
        with executor as pool, Progress(task_counts, stage_seconds) as progress:
            while sorter.is_active():
                for key in sorter.get_ready():
                    heappush(ready, (priority[key], key))
                while ready and len(running) < slot_count:
                    task = tasks[heappop(ready)[1]]
                    request = task.key, task.function, task.fingerprint, task.arguments
                    running[pool.submit(run_task, self.store, *request)] = task
                progress.show(task.stage for task in running.values())
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    task, cost = running.pop(future), future.result()
                    self.costs.append((task.stage, cost))
                    if self.scheduler and not self.store.has(task.key):
                        raise InputError(
                            f"A worker's result did not reach {self.store.directory}. "
                            "Set `cache_dir` to a directory that all the machines share."
                        )
                    sorter.done(task.key)
                    progress.advance(task.stage, cost.wall_s)

    def find_missing(self, tasks: Iterable[Task]) -> dict[str, Task]:
        """Return the tasks that must run, by key. The order of first use is their priority."""
        roots = {task.key: task for task in tasks}
        self.requested_tasks |= roots  # here, since a caller may skip `compute` if none is missing
        return _collect_tasks(roots.values(), lambda task: not self.store.has(task.key))

    def list_used_keys(self) -> list[str]:
        """Return the keys of all that was requested, and of every task that it depends on."""
        return sorted(_collect_tasks(self.requested_tasks.values(), lambda _: True))

    def count_tasks(self, outputs: Iterable[TaskOutput]) -> pd.DataFrame:
        """Count each stage's `cached` and `missing` tasks. Computes and writes nothing."""
        import pandas as pd

        tasks = [output.task for output in outputs]
        missing = self.find_missing(tasks)
        rows = [
            (task.stage, int(key not in missing), int(key in missing))
            for key, task in _collect_tasks(tasks, lambda _: True).items()
        ]
        table = pd.DataFrame(rows, columns=["stage", "cached", "missing"])
        return table.groupby("stage", sort=False, as_index=False).sum()

    def timings(self) -> pd.DataFrame:
        """Return each computed stage's summed times and the memory of its largest process."""
        import pandas as pd

        rows = [{"stage": stage, **asdict(cost), "tasks": 1} for stage, cost in self.costs]
        table = pd.DataFrame(rows, columns=["stage", *asdict(Cost()), "tasks"])
        sums = {"wall_s": "sum", "cpu_s": "sum", "peak_mb": "max", "tasks": "sum"}
        return table.groupby("stage", sort=False, as_index=False).agg(sums).round(2)
