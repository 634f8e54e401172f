"""Where work runs: this process's threads, a local Dask cluster or a running scheduler."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from bigexpr import journal
from bigexpr.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Resources:
    threads: int
    memory_limit: int | None = None
    client: Any = None

    @property
    def memory(self) -> int:
        """Bytes that the run may use."""
        if self.memory_limit:
            return self.memory_limit
        import psutil

        return psutil.virtual_memory().total


_resources: ContextVar[Resources | None] = ContextVar("resources", default=None)


def resources() -> Resources:
    """Those of the run in progress; outside one, this machine and any client the user opened."""
    return _resources.get() or Resources(len(os.sched_getaffinity(0)), client=_open_client())


def _open_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None


@contextmanager
def connect(
    scheduler: str | None = None, workers: int | None = None, memory: str | int | None = None
) -> Iterator[Resources]:
    """Run the tasks inside on a scheduler, on local worker processes, or by default on threads."""
    default = resources()
    limit = default.memory_limit
    if memory is not None:
        from dask.utils import parse_bytes

        limit = parse_bytes(memory)
    with ExitStack() as stack:
        client = default.client
        if scheduler:
            from distributed import Client

            client = stack.enter_context(Client(scheduler, timeout=5))
        elif workers:
            from distributed import Client, LocalCluster

            local = LocalCluster(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            client = stack.enter_context(Client(stack.enter_context(local)))
        token = _resources.set(Resources(workers or default.threads, limit, client))
        stack.callback(_resources.reset, token)
        yield resources()


def require_memory(needed: int, job: str, way_out: str) -> None:
    """Refuse, before it starts, a job that would not fit."""
    allowed = resources().memory
    if needed > allowed:
        raise InputError(
            f"{job} needs about {needed / 1e9:.1f} GB, and {allowed / 1e9:.1f} GB may be used. "
            f"Raise --memory, or {way_out}."
        )


def map_threads(function: Callable[..., T], items: Iterable[Any], *shared: Any) -> Iterator[T]:
    """Yield `function(item, *shared)` in order, from this process's threads.

    For data that are in memory already. Few tasks run ahead, so results do not pile up.
    """
    threads = resources().threads
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(partial(pool.submit, function), items, shared, 2 * threads)


def map_tasks(function: Callable[..., T], items: Iterable[Any], *shared: Any) -> Iterator[T]:
    """As `map_threads`, but on the Dask cluster if there is one. `shared` is sent to it once."""
    client = resources().client
    if client is None:
        yield from map_threads(function, items, *shared)
        return
    from dask import delayed

    # Unlike scattered data, a task's result is made again if the worker that held it dies.
    held = client.compute(delayed(shared, traverse=False))
    submit = partial(client.submit, _call, function, pure=False)
    yield from _in_order(submit, items, (held,), 2 * max(sum(client.nthreads().values()), 1))


def _call(function: Callable[..., T], item: Any, shared: Sequence[Any]) -> T:
    return function(item, *shared)


def _in_order(
    submit: Callable[..., Any], items: Iterable[Any], shared: Sequence[Any], ahead: int
) -> Iterator[Any]:
    running: deque[Any] = deque()
    try:
        for item in items:
            running.append(submit(item, *shared))
            if len(running) >= ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def compute(collections: Sequence[Any], description: str) -> list[Any]:
    """Compute Dask collections together, with a progress bar."""
    import dask
    from dask.callbacks import Callback

    where = resources()
    with journal.progress(description, 1.0) as advance:
        if where.client is not None:
            return where.client.gather(where.client.compute(list(collections)))

        def after_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
            advance(1 / len(graph))

        with Callback(posttask=after_task):
            return list(dask.compute(*collections, scheduler="threads", num_workers=where.threads))
