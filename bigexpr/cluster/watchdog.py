"""Ending a run whose cluster has lost every worker. Dask by itself would wait for ever."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import distributed

from bigexpr.errors import InputError

_SECONDS_BETWEEN_LOOKS = 1
_UNFINISHED = ("pending", "lost")


@contextmanager
def while_workers_last(client: Any, patience: float) -> Iterator[None]:
    """Cancel the tasks submitted inside, once they have had no worker for `patience` seconds."""
    earlier, finished, starved = set(client.futures), threading.Event(), threading.Event()

    def watch() -> None:
        since = time.monotonic()
        while not finished.wait(_SECONDS_BETWEEN_LOOKS):
            states = dict(client.futures).items()
            waiting = [
                key for key, state in states if key not in earlier and state.status in _UNFINISHED
            ]
            with suppress(Exception):  # The run's own thread hears of a lost scheduler too.
                if not waiting or client.nthreads():
                    since = time.monotonic()
                elif time.monotonic() - since > patience:
                    starved.set()
                    client.cancel([distributed.Future(key, client) for key in waiting])

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except CancelledError as error:
        if not starved.is_set():
            raise
        raise InputError(
            f"The cluster has had no workers for {patience:g} s, so the run was stopped. "
            "See in their logs why they ended, start some, and run again."
        ) from error
    finally:
        finished.set()
