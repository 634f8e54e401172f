"""A kernel's results for all blocks of samples, merged in a tree whose shape the data decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from bigexpr.store.sources import Source

# A span of samples, or their (gene, sample) values; and their rows of any array that goes along.
Block = tuple[Any, tuple]

_FAN_IN = 8
_MOST_BLOCKS_A_LEAF = 16


def batched(items: Sequence[Any], size: int) -> list[Any]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def blocks_of(source: Source, per_sample: Any) -> list[Block]:
    return [(span, () if per_sample is None else (per_sample[span],)) for span in source.spans()]


def apply(blocks: list[Block], source: Source, kernel: Callable, shared: tuple) -> list[Any]:
    return [kernel(_values(place, source), *rows, *shared) for place, rows in blocks]


def _values(place: Any, source: Source) -> np.ndarray:
    if isinstance(place, slice):
        return source.read(np.arange(place.start, place.stop))
    return np.ascontiguousarray(place.T)


def leaves_of(source: Source, per_sample: Any) -> list[list[Block]]:
    """Runs of blocks, each for one task to read in turn, so that the graph stays small."""
    blocks = blocks_of(source, per_sample)
    return batched(blocks, min(len(blocks) // 32 + 1, _MOST_BLOCKS_A_LEAF))


@dataclass(frozen=True)
class Reduction:
    """The arguments of `Matrix.reduce_blocks`."""

    source: Source
    kernel: Callable[..., Any]
    combine: Callable[[Any, Any], Any]
    shared: tuple = ()
    adds_into: bool = False

    def graph(self, per_sample: Any = None) -> Any:
        from dask import delayed

        if (array := self.source.own_array()) is None:
            leaves = [delayed(leaf, traverse=False) for leaf in leaves_of(self.source, per_sample)]
        else:
            pairs = zip(array.to_delayed()[0], blocks_of(self.source, per_sample), strict=True)
            leaves = [[(values, rows)] for values, (_, rows) in pairs]
        held = delayed(self, traverse=False)
        level = [delayed(fold_leaf)(leaf, held) for leaf in leaves]
        fan_in = 2 if self.adds_into else _FAN_IN  # so that few large results wait at once
        while len(level) > 1:
            level = [delayed(_merge)(held, *branch) for branch in batched(level, fan_in)]
        return level[0]


def fold_leaf(blocks: list[Block], fold: Reduction) -> Any:
    total = None
    for block in blocks:
        kernel = partial(fold.kernel, into=total) if fold.adds_into else fold.kernel
        (found,) = apply([block], fold.source, kernel, fold.shared)
        total = found if total is None or fold.adds_into else fold.combine(total, found)
    return total


def _merge(fold: Reduction, *results: Any) -> Any:
    return reduce(fold.combine, results)
