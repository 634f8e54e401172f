"""Training samples on one set of genes, with the work that several learners share done once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Distinct samples, each counting `copies` times, as in a bootstrap draw.

    `features` is (sample, gene). Some of the `n_classes` classes may have no sample.
    """

    features: np.ndarray
    codes: np.ndarray
    copies: np.ndarray
    n_classes: int
    seed: int
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, features: np.ndarray, codes: np.ndarray, seed: int) -> TrainingSet:
        """Every sample once."""
        return cls(features, codes, np.ones(len(codes), int), int(codes.max()) + 1, seed)

    @property
    def n_genes(self) -> int:
        return self.features.shape[1]

    @property
    def owners(self) -> np.ndarray:
        """The sample of each row, were the copies written out."""
        return self.shared("owners", lambda: np.repeat(np.arange(len(self.codes)), self.copies))

    def on_genes(self, genes: np.ndarray, seed: int) -> TrainingSet:
        features = self.features.take(genes, axis=1).astype(np.float64, copy=False)
        return TrainingSet(features, self.codes, self.copies, self.n_classes, seed)

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]
