"""Many steps' residuals in fewer vectors, which still put a sure bound on every gradient.

Residuals change smoothly along the path, above all where a class has few genes, so many are nearly
a weighted sum of earlier ones. By the Cauchy-Schwarz inequality, what is left over moves no
standardised gene's gradient by more than its own length.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np


class Sketch:
    """`weights` is (fit, sample). `slack` is the most to leave over, as a share of a limit."""

    def __init__(self, weights: np.ndarray, n_classes: int, capacity: int, slack: float) -> None:
        self._roots = np.sqrt(weights).astype(np.float32)
        self._n_classes, self._slack = n_classes, slack
        self._vectors = np.empty((capacity, weights.shape[1]), np.float32)
        self._bases: dict[int, list[int]] = defaultdict(list)
        self._steps: dict[int, list[tuple[np.ndarray, float]]] = defaultdict(list)
        self.n_vectors = self.n_steps = 0

    def add(self, residuals: np.ndarray, limits: np.ndarray) -> bool:
        """Take in a step's rows that have a finite limit. Is there room for another step?"""
        rows = np.flatnonzero(np.isfinite(limits)).tolist()
        for row in rows:
            roots, basis = self._roots[row // self._n_classes], self._vectors[self._bases[row]]
            rest = residuals[row, : len(roots)] / np.where(roots > 0, roots * limits[row], np.inf)
            parts = np.zeros(len(basis), np.float32)
            for _ in range(2):  # Once would leave rounding, and the basis would drift from square.
                more = basis @ rest
                rest -= more @ basis
                parts += more
            length = float(np.linalg.norm(rest))
            if length > self._slack:
                self._vectors[self.n_vectors] = rest / length
                self._bases[row].append(self.n_vectors)
                self.n_vectors += 1
                parts, length = np.append(parts, length), 0.0
            self._steps[row].append((parts, length))
        self.n_steps += 1
        return self.n_vectors + len(rows) <= len(self._vectors)

    def finish(self) -> np.ndarray:
        """(sample, vector) to multiply the genes by."""
        for row, basis in self._bases.items():
            self._vectors[basis] *= self._roots[row // self._n_classes]
        return self._vectors[: self.n_vectors].T

    def gradients(self, products: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """From the (vector, gene) products, for each row: its fit, its (step, gene) gradients over
        their limits, and (step,) how far off those of a standardised gene can be.
        """
        for row, steps in self._steps.items():
            mixtures = np.zeros((len(steps), len(self._bases[row])), np.float32)
            for mixture, (parts, _) in zip(mixtures, steps, strict=True):
                mixture[: len(parts)] = parts
            errors = np.array([length for _, length in steps], np.float32)
            yield row // self._n_classes, mixtures @ products[self._bases[row]], errors
