"""Process lines as they arrive, on several threads, with results in input order."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from queue import Queue


def map_lines[Result](
    function: Callable[[int, str], Result], lines: Iterable[str], jobs: int
) -> Iterator[Result]:
    """Yield `function(index, line)`. Unlike Executor.map, this does not wait for more input."""
    if jobs == 1:  # passing a short sentence between threads would add a tenth to its time
        yield from map(function, count(), lines)
        return
    pool = ThreadPoolExecutor(jobs)
    pending: Queue[Future[Result] | Exception | None] = Queue(maxsize=16 * jobs)

    def submit_lines() -> None:
        try:
            for index, line in enumerate(lines):
                pending.put(pool.submit(function, index, line))
            pending.put(None)
        except Exception as error:
            pending.put(error)

    threading.Thread(target=submit_lines, daemon=True).start()
    try:
        while (item := pending.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item.result()
    finally:
        pool.shutdown(cancel_futures=True)
