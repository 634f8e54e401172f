"""Opening and closing a Dask client, and wording what goes wrong with one."""

import asyncio
import logging
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask
import distributed
from dask.utils import parse_timedelta
from distributed.client import FutureCancelledError
from distributed.comm import CommClosedError, connect
from distributed.utils import LoopRunner
from distributed.versions import VersionMismatchWarning
from distributed.worker import thread_state

from bigexpr import journal, locations
from bigexpr.cluster import checks
from bigexpr.cluster.watchdog import while_workers_last
from bigexpr.errors import InputError, counted

# A Dask port runs any code that it is sent.
_LOOPBACK = "127.0.0.1"
_CONNECT_TIMEOUT = "distributed.comm.timeouts.connect"
_WORKER_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_SECONDS_TO_CONNECT = 5
_SECONDS_FOR_WORKERS = 60
_LEAST_WORKER_BYTES = 500_000_000


def in_worker() -> bool:
    return hasattr(thread_state, "execution_state")


def users() -> Any:
    """The client that the user has opened, if any."""
    try:
        return distributed.default_client()
    except ValueError:
        return None


@contextmanager
def opened(scheduler: str | None, workers: int | None, memory: int, own: Any) -> Iterator[Any]:
    """A client of `scheduler`, or of new local `workers`, or else the user's `own`, left open."""
    with ExitStack() as stack:
        stack.enter_context(_explained())
        # What tasks share, such as a training matrix, travels in the graph on purpose.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"})
        )
        if scheduler or workers:
            stack.enter_context(_silenced())
        if workers:
            client = stack.enter_context(_local(workers, memory))
        else:
            client = stack.enter_context(_remote(scheduler)) if scheduler else own
            checks.require_same_versions(client)
        stack.enter_context(while_workers_last(client, max(_timeout(), _SECONDS_FOR_WORKERS)))
        yield client


@contextmanager
def _local(workers: int, memory: int) -> Iterator[Any]:
    if memory < workers * _LEAST_WORKER_BYTES:
        raise InputError(
            f"{counted(workers, 'worker')} cannot run in {memory / 1e9:.1f} GB: each needs "
            f"{_LEAST_WORKER_BYTES / 1e9} GB. Raise --memory, or lower --workers or leave it out."
        )
    settings = {
        # A worker whose memory is its task's own would stay paused for ever.
        "distributed.worker.memory.pause": False,
        # Dask's setting has malloc map every block afresh, which slows a pass by half or more.
        f"{_WORKER_ENVIRONMENT}.MALLOC_TRIM_THRESHOLD_": None,
        "distributed.worker.profile.enabled": False,
        "distributed.scheduler.http.routes": ["distributed.http.health"],
        "distributed.worker.http.routes": ["distributed.http.health"],
    }
    with dask.config.set(settings), ExitStack() as stack:
        # Dask sets its workers' variables in this process, where later children would get them.
        for name in {"PYTHONHASHSEED", *dask.config.get(_WORKER_ENVIRONMENT)} - set(os.environ):
            stack.callback(os.environ.pop, name, None)
        with _deaf_to_ctrl_c():
            local = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=memory // workers,
                host=_LOOPBACK,
                dashboard_address=f"{_LOOPBACK}:0",
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(local)
        client = stack.enter_context(distributed.Client(local, set_as_default=False))
        journal.note(f"Running on a local cluster of {counted(workers, 'worker')}.")
        yield client


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Threads and processes started inside never get it, so that we close them in good order."""
    resource_tracker.ensure_running()  # Starting later, it would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _timeout() -> float:
    chosen = dask.config.get(_CONNECT_TIMEOUT, None, config=dask.config.collect())
    return parse_timedelta(chosen or _SECONDS_TO_CONNECT)


@contextmanager
def _remote(address: str) -> Iterator[Any]:
    seconds = _timeout()
    name = locations.shown(address)
    try:
        _shake_hands(address, seconds)
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            client = distributed.Client(address, timeout=seconds, set_as_default=False)
    except Exception as error:  # What answers may be anything, such as the dashboard's port.
        raise InputError(
            f"No Dask scheduler answers at {name}. Check --scheduler or DASK_SCHEDULER_ADDRESS; "
            "an address looks like tcp://host:8786."
        ) from error
    with client:
        patience = max(seconds, _SECONDS_FOR_WORKERS)
        if not client.nthreads():
            journal.note(f"Waiting up to {patience:g} s for a worker to join {name}.")
            # A task is what makes an adaptive cluster start its first worker.
            try:
                client.submit(int, pure=False).result(timeout=patience)
            except TimeoutError:
                raise InputError(f"The scheduler at {name} has no workers. Start some.") from None
        journal.note(f"Running on {counted(len(client.nthreads()), 'worker')} of {name}.")
        yield client


def _shake_hands(address: str, seconds: float) -> None:
    """A client would wait for ever on a port that accepts it and then says nothing."""

    async def greet() -> None:
        security = distributed.Security().get_connection_args("client")
        comm = await asyncio.wait_for(connect(address, timeout=seconds, **security), seconds)
        await comm.close()

    runner = LoopRunner()
    runner.start()
    try:
        runner.run_sync(greet)
    finally:
        runner.stop()


@contextmanager
def _silenced() -> Iterator[None]:
    """Dask logs tracebacks for what it recovers from; what it cannot recover from is raised."""
    with ExitStack() as stack:
        for name in ("distributed", "distributed.client", "tornado"):
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker as error:
        raise InputError(
            "Workers kept dying on one task, most likely for lack of memory. Give each more: "
            "raise --memory, lower --workers, or raise the workers' own --memory-limit."
        ) from error
    except (CommClosedError, FutureCancelledError) as error:
        raise InputError("The connection to the Dask scheduler was lost. Run again.") from error
