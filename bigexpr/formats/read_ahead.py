"""Making items on a thread of their own, so that inflating a file never waits for parsing."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def read_ahead[T](items: Iterator[T], depth: int) -> Iterator[Iterator[T]]:
    """The same items, none of which may be None, with up to `depth` made early."""
    pool = ThreadPoolExecutor(1)

    def ready() -> Iterator[T]:
        waiting = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(pool.submit(next, items, None))
            yield item

    try:
        yield ready()
    finally:
        pool.shutdown(cancel_futures=True)
