"""Threads that stay for a whole path: its hundreds of rounds are too short to start new ones."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any


class Crew(ThreadPoolExecutor):
    """`size` threads, of which the caller's is one."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.size = size

    def run(self, function: Callable[[Any], None], items: Sequence[Any]) -> None:
        """Call the function on every item, and wait for them all."""
        waiting: SimpleQueue[Any] = SimpleQueue()
        for item in items:
            waiting.put(item)

        def work() -> None:
            while True:
                try:
                    item = waiting.get_nowait()
                except Empty:
                    return
                function(item)

        others = [self.submit(work) for _ in range(min(self.size, len(items)) - 1)]
        work()
        for other in others:
            if not other.cancel():
                other.result()
