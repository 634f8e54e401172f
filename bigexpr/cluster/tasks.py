"""Running tasks on threads or on the cluster, with the same results in the same order."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context
from copy import deepcopy
from functools import partial
from itertools import islice
from typing import Any

from bigexpr import journal
from bigexpr.cluster import blas, machine, session
from bigexpr.cluster.session import Resources, resources
from bigexpr.locations import reads

_SECONDS_BETWEEN_LOOKS = 0.5
_RESULT_BYTES_A_THREAD = 2**25
_MOST_TASKS_A_THREAD = 16


def map_threads[T](function: Callable[..., T], items: Iterable[Any], *shared: Any) -> Iterator[T]:
    """Yield `function(item, *shared)` in order, from this process's threads.

    For data that are in memory already. Few tasks run ahead, so results do not pile up.
    """
    where = resources()
    if where.threads == 1:
        context = Context()
        context.run(_enter_task, where, reads.current.get())
        with blas.single_threaded():
            yield from (context.run(function, item, *shared) for item in items)
        return
    with _thread_pool(where) as pool:
        tasks = (pool.submit(function, item, *shared) for item in items)
        yield from _in_order(tasks, lambda: 2 * where.threads)


def map_tasks[T](function: Callable[..., T], items: Iterable[Any], *shared: Any) -> Iterator[T]:
    """As `map_threads`, but on the Dask cluster if there is one. `shared` is sent to it once."""
    client = resources().client
    if client is None:
        yield from map_threads(function, items, *shared)
        return
    # Unlike scattered data, a task's result is made again if the worker that held it dies.
    # `partial` hides the arguments from Dask, which would search them for keys and collections.
    held = client.submit(partial(tuple, shared), key=f"shared-{uuid.uuid4().hex}")
    name = getattr(function, "__name__", "task").strip("_")
    tasks = (
        client.submit(partial(_call, function, item), held, key=f"{name}-{uuid.uuid4().hex}")
        for item in items
    )
    yield from _in_order(tasks, lambda: 4 * max(sum(client.nthreads().values()), 1))


def map_dask[T](function: Callable[..., T], items: Iterable[Any], *shared: Any) -> Iterator[T]:
    """As `map_tasks`, but Dask schedules the threads too. For passes over a store."""
    where, pending = resources(), iter(items)
    if where.client is not None:
        yield from map_tasks(function, pending, *shared)
        return
    from dask import delayed
    from dask.sizeof import sizeof

    # A graph's results all come at once, so each graph is sized by those of the last.
    each = 2
    while batch := list(islice(pending, each * where.threads)):
        results = _on_threads([delayed(partial(function, item, *shared))() for item in batch])
        each = min(
            max(_RESULT_BYTES_A_THREAD * len(batch) // sizeof(results), 2), _MOST_TASKS_A_THREAD
        )
        if each == _MOST_TASKS_A_THREAD:
            # Small results lie scattered where their blocks were, and would keep that memory from
            # being used again. Copies lie close together.
            results = deepcopy(results)
            machine.release_free_memory()
        yield from results
        del results


def compute(collections: Sequence[Any], description: str) -> list[Any]:
    """Compute Dask collections together, with a progress bar."""
    where = resources()
    with journal.progress(description, 1.0) as advance:
        if where.client is not None:
            futures = where.client.compute(list(collections))
            try:
                _follow(where.client, futures, advance)
                return where.client.gather(futures)
            except BaseException:
                with suppress(Exception):
                    where.client.cancel(futures)
                raise

        return _on_threads(collections, advance)


def _on_threads(collections: Sequence[Any], advance: journal.Advance | None = None) -> list[Any]:
    # Given a scheduler's name instead, Dask would import `distributed` to look for a client.
    import dask.threaded

    def after_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        if advance:
            advance(1 / len(graph))

    callbacks = [(None, None, None, after_task, None)]
    where = resources()
    if where.threads == 1:  # In this thread, through which a worker's task reaches its cluster.
        return list(dask.compute(*collections, scheduler=dask.get, callbacks=callbacks))
    with _thread_pool(where) as pool:
        threads = partial(dask.threaded.get, pool=pool, callbacks=callbacks)
        return list(dask.compute(*collections, scheduler=threads))


def _enter_task(where: Resources, watch: reads.Reads | None) -> None:
    reads.current.set(watch)
    session.current.set(Resources(1, where.memory_limit))


@contextmanager
def _thread_pool(where: Resources) -> Iterator[ThreadPoolExecutor]:
    with blas.single_threaded():
        pool = ThreadPoolExecutor(where.threads, "", _enter_task, (where, reads.current.get()))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def _call[T](function: Callable[..., T], item: Any, shared: Sequence[Any]) -> T:
    return function(item, *shared)


def _in_order(futures: Iterable[Any], ahead: Callable[[], int]) -> Iterator[Any]:
    """`futures` submits each as it is asked for. Those that are dropped unfinished never run."""
    running: deque[Any] = deque()
    try:
        room = ahead()
        for count, future in enumerate(futures, start=1):
            running.append(future)
            if count % room == 0:  # Workers come and go.
                room = ahead()
            while len(running) >= room:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        running.clear()


def _follow(client: Any, futures: list[Any], advance: journal.Advance) -> None:
    """Advance the bar until every future is done or one has failed."""
    most, shown, looked = 1, 0.0, time.monotonic()
    pending = deque(futures)
    while pending:
        with suppress(TimeoutError):
            if pending[0].exception(timeout=_SECONDS_BETWEEN_LOOKS) is not None:
                return
            pending.popleft()
        if time.monotonic() - looked >= _SECONDS_BETWEEN_LOOKS:
            left, looked = client.run_on_scheduler(_count_unfinished), time.monotonic()
            most = max(most, left)
            if left and (done := 1 - left / most) > shown:
                advance(done - shown)
                shown = done


def _count_unfinished(dask_scheduler: Any) -> int:
    states = ("waiting", "no-worker", "queued", "processing")
    groups = dask_scheduler.task_groups.values()
    return sum(group.states[state] for group in groups for state in states)
