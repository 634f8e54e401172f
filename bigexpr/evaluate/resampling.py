"""Repeated draws of training samples, always of whole donors."""

from dataclasses import dataclass

import numpy as np

from bigexpr.errors import InputError, counted, suggest
from bigexpr.stats.splits import DonorKFold

METHODS = ("bootstrap", "kfold")
_FOLDS = 5
_MOST_REPS = 100_000


@dataclass(frozen=True, eq=False)
class Draws:
    """`copies` is (draw, sample): how often each sample is trained on. Those at 0 are the test.

    A repetition of the bootstrap is one draw, and of k-fold `folds` draws. `redrawn` counts
    bootstrap draws that left nobody out, and were made again.
    """

    method: str
    copies: np.ndarray
    folds: int = 1
    redrawn: int = 0

    def __len__(self) -> int:
        return len(self.copies)

    @property
    def reps(self) -> int:
        return len(self) // self.folds

    @property
    def tested(self) -> np.ndarray:
        return self.copies == 0

    @property
    def test_to_training(self) -> float:
        """Samples left out for each distinct sample drawn."""
        return float(self.tested.sum() / (~self.tested).sum())

    def __str__(self) -> str:
        if self.method == "bootstrap":
            return counted(self.reps, "bootstrap draw")
        return f"{counted(self.reps, 'repetition')} of {self.folds}-fold cross-validation"


def make_draws(
    codes: np.ndarray, donors: np.ndarray, method: str, reps: int, folds: int | None, seed: int
) -> Draws:
    """The first repetitions are the same however many follow."""
    if method not in METHODS:
        raise InputError(f"There is no resampling {method!r}. {suggest(method, METHODS)}")
    if not 1 <= reps <= _MOST_REPS:
        raise InputError(f"--reps must be from 1 to {_MOST_REPS:,}, not {reps}.")
    names, donor_of = np.unique(donors, return_inverse=True)
    if len(names) < 2:
        raise InputError("All samples are from one donor, so none can be left out. Check --group.")
    if method == "bootstrap":
        if folds is not None:
            raise InputError("The bootstrap has no folds. Add --resampling kfold, or drop --folds.")
        return _bootstrap(donor_of, reps, seed)
    folds = min(_FOLDS, len(names)) if folds is None else int(folds)
    if not 2 <= folds <= len(names):
        raise InputError(f"--folds must be from 2 to the {len(names)} donors, not {folds}.")
    copies = np.zeros((reps * folds, len(codes)), np.uint8)
    for draw, (training, _) in enumerate(DonorKFold(folds, reps, seed).split(None, codes, donors)):
        copies[draw, training] = 1
    return Draws(method, copies, folds)


def _bootstrap(donor_of: np.ndarray, reps: int, seed: int) -> Draws:
    random = np.random.default_rng(seed)
    copies, redrawn = np.empty((reps, len(donor_of)), np.uint8), 0
    for rep in range(reps):
        while (drawn := draw_donors(donor_of, random)).all():
            redrawn += 1
        copies[rep] = drawn
    return Draws("bootstrap", copies, redrawn=redrawn)


def draw_donors(donor_of: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draw as many donors as there are, with replacement; give each sample's copies."""
    n_donors = donor_of.max() + 1
    return np.bincount(random.integers(n_donors, size=n_donors), minlength=n_donors)[donor_of]
