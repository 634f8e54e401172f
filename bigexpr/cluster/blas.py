"""Keeping BLAS from starting threads on cores that tasks are using already."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

_lock = threading.Lock()
_limit = ExitStack()
_n_holders = 0


@lru_cache(maxsize=1)
def _libraries(n_modules: int) -> Any:
    """Finding them takes milliseconds, so look again only after something has been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded() -> Iterator[None]:
    """The limit is the whole process's, so it holds until the last of its holders lets go."""
    global _n_holders
    with _lock:
        if not _n_holders:
            _limit.enter_context(_libraries(len(sys.modules)).limit(limits=1))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if not _n_holders:
                _limit.close()


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """BLAS sizes itself by the machine's cores, and knows nothing of a container's share."""
    libraries = _libraries(len(sys.modules))
    in_force = [library["num_threads"] for library in libraries.info()]
    with libraries.limit(limits=min(threads, *in_force) if in_force else None):
        yield
