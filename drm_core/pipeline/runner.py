"""Running the tasks whose results are not in the cache."""

import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from dataclasses import asdict
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drm_core.pipeline.context import CONTEXT, OUTPUT_DIRECTORY, TaskContext, get_resources
from drm_core.pipeline.failures import FailedTasksError, TaskError, TaskFailure
from drm_core.pipeline.profiling import Cost, measure_compilation, measure_cost
from drm_core.pipeline.progress import Progress
from drm_core.pipeline.resources import (
    DEFAULT_RESOURCES,
    ClusterAllocator,
    LocalAllocator,
    Resources,
    create_environment,
)
from drm_core.pipeline.store import Store
from drm_core.pipeline.tasks import (
    CacheReference,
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
from drm_core.utils.temporary import create_temporary_directory

if TYPE_CHECKING:
    import pandas as pd  # workers import this module, and many tasks have no table


def run_task(
    store: Store,
    key: str,
    function: Callable[..., Any],
    fingerprint: str,
    arguments: Any,
    resources: Resources = DEFAULT_RESOURCES,
    gpu_ids: tuple[str, ...] = (),
) -> Cost:
    """Run one task in a worker. Results travel through the cache, never through the executor."""
    if compute_task_fingerprint(function, arguments) != fingerprint:
        raise InputError(
            "A worker has another version of drm or of a library, so its results cannot be "
            "used. Start the workers from this environment, or restart this kernel."
        )

    log_file = store.get_unfinished_log(key)
    context = TaskContext(log_file, resources, create_environment(resources.cores, gpu_ids))
    with measure_cost() as cost, measure_compilation() as compilation, limit_threads():
        if is_new := not store.has(key):
            store.unfinished_directory.mkdir(parents=True, exist_ok=True)
            log_file.unlink(missing_ok=True)
            try:
                _compute_and_save(store, key, function, arguments, context)
            except TaskError, InputError, OSError, MemoryError:
                raise  # the last three are no fault of one task, and stop the run
            except Exception as error:
                with log_file.open("a", encoding="utf-8") as log:
                    traceback.print_exc(file=log)
                raise TaskError(f"{type(error).__name__}: {error}") from error
            release_free_memory()
    if is_new:
        store.save_seconds(key, cost.cpu_s * max(1 - compilation.wall_s / cost.wall_s, 0))
    return cost


def _compute_and_save(
    store: Store, key: str, function: Callable[..., Any], arguments: Any, context: TaskContext
) -> None:
    output_directory: Path | None = None

    def load(reference: CacheReference) -> Any:
        nonlocal output_directory
        if reference == CONTEXT:
            context.log_file.touch()
            return context
        if reference != OUTPUT_DIRECTORY:
            return store.load(reference.key, reference.fields)
        if not output_directory:
            parent = stack.enter_context(create_temporary_directory(store.unfinished_directory))
            output_directory = parent / "directory"
            output_directory.mkdir()
        return output_directory

    with ExitStack() as stack:
        value = call_function(function, arguments, load)
        store.save(key, value, output_directory)


class _ReadyQueue:
    """Yields each task once its dependencies are done, in the order of `tasks`."""

    def __init__(self, tasks: dict[str, Task]) -> None:
        self._tasks = tasks
        self._priorities = {key: index for index, key in enumerate(tasks)}
        self._heaps: dict[Resources, list[tuple[int, str]]] = defaultdict(list)
        self._sorter = TopologicalSorter(
            {key: [n.key for n in task.needs if n.key in tasks] for key, task in tasks.items()}
        )
        self._sorter.prepare()

    def pop_task(self, can_allocate: Callable[[Resources], bool]) -> Task | None:
        for key in self._sorter.get_ready():
            heappush(self._heaps[get_resources(self._tasks[key])], (self._priorities[key], key))
        heaps = [heap for request, heap in self._heaps.items() if heap and can_allocate(request)]
        return self._tasks[heappop(min(heaps))[1]] if heaps else None

    def mark_done(self, task: Task) -> None:
        self._sorter.done(task.key)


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
        it maps a stage to the expected seconds of its missing tasks together.

        An InputError in a task stops all tasks. After a task's own failure the independent tasks
        finish, and then FailedTasksError is raised.
        """
        tasks = self.find_missing(output.task for output in outputs)
        if not tasks:
            return
        requests = {get_resources(task) for task in tasks.values()}
        # A cluster orders its own queue. Local tasks are held back, so that urgent ones can pass.
        allocator: ClusterAllocator | LocalAllocator
        if self.scheduler:
            allocator, executor = (
                ClusterAllocator(),
                open_cluster_executor(self.scheduler, requests),
            )
        else:
            allocator = LocalAllocator(get_core_count(self.jobs), requests)
            executor = open_local_executor(self.jobs)
        queue, failures = _ReadyQueue(tasks), {}
        running: dict[Future[Cost], tuple[Task, tuple[str, ...]]] = {}
        task_counts = Counter(task.stage for task in tasks.values())
        with Progress(task_counts, stage_seconds) as progress:
            with executor as pool:
                while True:
                    while task := queue.pop_task(allocator.can_allocate):
                        gpu_ids = allocator.allocate(get_resources(task))
                        running[self._submit_task(pool, task, gpu_ids)] = task, gpu_ids
                    if not running:
                        break
                    progress.show(task.stage for task, _ in running.values())
                    for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                        task, gpu_ids = running.pop(future)
                        allocator.release(get_resources(task), gpu_ids)
                        try:
                            cost = future.result()
                        except TaskError as error:
                            log_file = self.store.get_unfinished_log(task.key)
                            failures[task.key] = TaskFailure(task, str(error), log_file)
                            progress.failure_count += 1
                        else:
                            self._record_result(task, cost)
                            queue.mark_done(task)
                            progress.advance(task.stage, cost.wall_s)
            if failures:  # outside `executor`, which kills its workers on an exception
                skipped_count = len(tasks) - len(failures) - progress.done_counts.total()
                ordered_failures = [failures[key] for key in tasks if key in failures]
                raise FailedTasksError(ordered_failures, len(tasks), skipped_count)

    def _submit_task(self, pool: Executor, task: Task, gpu_ids: tuple[str, ...]) -> Future[Cost]:
        resources = get_resources(task)
        request = task.key, task.function, task.fingerprint, task.arguments, resources, gpu_ids
        dask_resources = self.scheduler and resources.to_dask_resources()
        options: dict[str, Any] = {"resources": dask_resources} if dask_resources else {}
        return pool.submit(run_task, self.store, *request, **options)

    def _record_result(self, task: Task, cost: Cost) -> None:
        self.costs.append((task.stage, cost))
        if self.scheduler and not self.store.has(task.key):
            raise InputError(
                f"A worker's result did not reach {self.store.directory}. "
                "Set `cache_dir` to a directory that all the machines share."
            )

    def find_missing(self, tasks: Iterable[Task]) -> dict[str, Task]:
        """Return the tasks that must run, by key. The order of first use is their priority."""
        roots = {task.key: task for task in tasks}
        self.requested_tasks |= roots  # here, since a caller may skip `compute` if none is missing
        return _collect_tasks(roots.values(), lambda task: not self.store.has(task.key))

    def list_used_keys(self) -> list[str]:
        """Return the keys of all that was requested, and of every task that it depends on."""
        return sorted(_collect_tasks(self.requested_tasks.values(), lambda _: True))

    def sum_seconds(self, outputs: Iterable[TaskOutput], stages: Collection[str]) -> float:
        """Return the CPU seconds that `outputs` took in `stages`, whenever they were computed."""
        tasks = _collect_tasks((output.task for output in outputs), lambda _: True)
        return sum(self.store.load_seconds(key) for key, t in tasks.items() if t.stage in stages)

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
