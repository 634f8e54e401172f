"""A step is fitted to training samples, and gives a frozen step that serves any sample alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.stats.anova import ClassMoments, matrix_moments
from bigexpr.store.unit import Unit


@dataclass(frozen=True)
class Block:
    """Samples on their way through the steps.

    Attributes:
        values: (sample, gene) float32, with NaN where a value is missing.
        depths: (sample,) effective library sizes, once a step has found them.
        divisors: (sample,) for a scaling step to use in place of its own, as `--adapt all` asks.
    """

    values: np.ndarray
    unit: Unit
    depths: np.ndarray | None = None
    divisors: np.ndarray | None = None


class FrozenStep(ABC):
    """A frozen dataclass of plain data. Each row that it gives depends on that row alone."""

    # Whether it judges a sample by all of its genes, and so goes wrong on a few of them.
    needs_many_genes: ClassVar[bool] = False
    caution: ClassVar[str] = ""
    held: ClassVar[str] = ""  # which training samples' values it holds

    @abstractmethod
    def apply(self, block: Block) -> Block: ...

    @abstractmethod
    def in_words(self) -> str:
        """What it does to one sample, for somebody who would do it by hand."""

    def columns(self) -> dict[str, np.ndarray]:
        """The numbers for each input gene that `in_words` speaks of."""
        return {}

    def narrowed(self, genes: np.ndarray) -> np.ndarray:
        """Those of its input `genes` that come out."""
        return genes


@dataclass(frozen=True)
class Stepped:
    """The training samples after a step, with a sentence on it for a methods text."""

    cohort: Cohort
    frozen: FrozenStep | None = None
    method: str = ""


class Step(ABC):
    """A frozen dataclass of settings. One that does not suit the values' unit leaves them be."""

    # Whether it matters which sample has which outcome. The classes' sizes tell nothing of that.
    sees_outcome: ClassVar[bool] = False

    @abstractmethod
    def fit(self, cohort: Cohort) -> Stepped: ...


@dataclass(frozen=True)
class Progress:
    """The training samples after a list of steps."""

    cohort: Cohort
    frozen: tuple[FrozenStep, ...] = ()
    methods: tuple[str, ...] = ()


Memo = dict[tuple[int, Step], tuple[Cohort, Stepped]]


def fit_steps(steps: Iterable[Step], cohort: Cohort, memo: Memo | None = None) -> Progress:
    """Fit each in turn. Lists that start alike share that work through `memo`."""
    frozen, methods = [], []
    for step in steps:
        key = id(cohort), step
        stepped = memo[key][1] if memo and key in memo else step.fit(cohort)
        if memo is not None:
            memo[key] = cohort, stepped  # Holding the cohort keeps its id its own.
        cohort = stepped.cohort
        frozen += [stepped.frozen] if stepped.frozen else []
        methods.append(stepped.method)
    return Progress(cohort, tuple(frozen), tuple(methods))


def apply_steps(steps: Iterable[FrozenStep], block: Block) -> Block:
    for step in steps:
        block = step.apply(block)
    return block


def narrowed(steps: Iterable[FrozenStep], genes: np.ndarray) -> np.ndarray:
    """Those of `genes` that come out of the last step."""
    for step in steps:
        genes = step.narrowed(genes)
    return genes


def applied(frozen: FrozenStep, cohort: Cohort, unit: Unit) -> Cohort:
    """The cohort through a step that keeps every gene; lazily, if its values are in chunks."""
    matrix = cohort.matrix
    return cohort.on(
        matrix.map_values(
            _apply, frozen, matrix.unit, genes=matrix.genes, unit=unit, dtype=np.float32
        )
    )


def _apply(values: np.ndarray, frozen: FrozenStep, unit: Unit) -> np.ndarray:
    return frozen.apply(Block(values.astype(np.float32, copy=False), unit)).values


def group_moments(cohort: Cohort) -> ClassMoments:
    """Each gene's moments in each class, or in all samples where the outcome has no classes."""
    return cohort.shared("moments", lambda: matrix_moments(cohort.matrix, cohort.outcome.groups))


def group_means(moments: ClassMoments) -> np.ndarray:
    """(group, gene). Float32 drops the last bits, which depend on how samples were chunked."""
    return np.where(moments.counts > 0, moments.means, moments.pooled_means()).astype(np.float32)
