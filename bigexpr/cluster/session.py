"""The cores, memory and cluster of the run in progress."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from bigexpr import locations
from bigexpr.cluster import blas, machine
from bigexpr.errors import InputError
from bigexpr.locations import Location

# What a process holds before any data: Python, its libraries, compiled code and a few blocks.
OVERHEAD_BYTES = 400_000_000
# Room for the chunks that one thread holds, so that many cores cannot outgrow a small limit.
_BYTES_PER_THREAD = 300_000_000


@dataclass(frozen=True)
class Resources:
    threads: int
    memory_limit: int | None = None
    client: Any = None

    @property
    def memory(self) -> int:
        """Bytes that the run may use."""
        return min(self.memory_limit or machine.memory(), machine.memory())


current: ContextVar[Resources | None] = ContextVar("resources", default=None)


def resources() -> Resources:
    """Those of the run in progress; outside one, this machine and any client the user opened.

    Inside a task there is one thread and no client, so nested work runs in place.
    """
    if found := current.get():
        return found
    if "distributed" not in sys.modules:
        return Resources(machine.cores())
    from bigexpr.cluster import clients

    return (
        Resources(1) if clients.in_worker() else Resources(machine.cores(), None, clients.users())
    )


@contextmanager
def connect(
    scheduler: str | None = None, workers: int | None = None, memory: str | int | None = None
) -> Iterator[Resources]:
    """Run the tasks inside on a scheduler, on local worker processes, or by default on threads."""
    if scheduler and workers:
        raise InputError("--workers starts a cluster and --scheduler joins one. Give only one.")
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, not {workers}.")
    outer = resources()
    limit = outer.memory_limit if memory is None else machine.parse_size(memory)
    allowed = Resources(1, limit).memory
    threads = min(workers or outer.threads, max(allowed // _BYTES_PER_THREAD, 1))
    if not (scheduler or workers or outer.client or current.get()):
        scheduler = os.environ.get("DASK_SCHEDULER_ADDRESS")
    with ExitStack() as stack:
        client = outer.client
        if scheduler or workers or (client and not current.get()):
            from bigexpr.cluster import clients

            client = stack.enter_context(clients.opened(scheduler, workers, allowed, client))
        if threads < (os.cpu_count() or 1):
            stack.enter_context(blas.at_most(threads))
        stack.callback(current.reset, current.set(Resources(threads, limit, client)))
        yield resources()


@contextmanager
def threads_within(bytes_each: int, held: int = 0) -> Iterator[None]:
    """Inside, only as many tasks run at once as fit in memory beside the data `held` already."""
    where = resources()
    fitting = max((where.memory - OVERHEAD_BYTES - held) // max(bytes_each, 1), 1)
    token = current.set(replace(where, threads=min(where.threads, fitting)))
    try:
        yield
    finally:
        current.reset(token)


def require_memory(needed: int, job: str, way_out: str) -> None:
    """Refuse, before it starts, a job whose `needed` bytes of data would not fit."""
    needed, allowed = OVERHEAD_BYTES + needed, resources().memory
    if needed > allowed:
        more = "Raise --memory" if needed <= machine.memory() else "Use a machine with more memory"
        needed += -needed % (10**8 if needed >= 10**9 else 10**6)  # up, so that the figure will do
        raise InputError(
            f"{job} needs about {_size(needed)}, and --memory is {_size(allowed)}. "
            f"{more}, or {way_out}."
        )


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.3g} MB"


def require_shared(location: Location) -> None:
    """Refuse a file or folder that the cluster's workers do not see as this process does."""
    locations.will_read(location)
    if client := resources().client:
        from bigexpr.cluster import checks

        checks.require_visible(client, location)
