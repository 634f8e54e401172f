"""Ways to split a cohort by donor: a holdout, folds, the bootstrap and leaving out studies."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import defaults
from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError, counted, examples, suggest
from bigexpr.stats.splits import DonorKFold, donor_folds

METHODS = ("bootstrap", "kfold", "studies")
FEWEST_TRAINING_DONORS = 2
_MOST_REPS = 100_000
_MOST_STUDY_FOLDS = 30


@dataclass(frozen=True, eq=False)
class Split:
    """`copies` is how often each sample is trained on.

    Attributes:
        seed: for the classic workflows, whose forests should differ from draw to draw.
        flagged: whether a table of its calls has flags, which cost a pass over the values.
    """

    copies: np.ndarray
    tested: np.ndarray
    seed: int = 0
    flagged: bool = True

    @classmethod
    def holding_out(cls, tested: np.ndarray, donors: np.ndarray) -> Split:
        """A tested donor's other samples are on neither side."""
        return cls((~pd.Index(donors).isin(donors[tested])).astype(np.uint8), tested)

    def training(self, cohort: Cohort) -> Cohort:
        drawn = np.flatnonzero(self.copies)
        return replace(cohort.take(drawn), copies=self.copies[drawn].astype(np.int64))

    def test(self, cohort: Cohort) -> Cohort:
        return cohort.take(np.flatnonzero(self.tested))


@dataclass(frozen=True, eq=False)
class Draws:
    """Splits made in one way. `copies` and `tested` are (draw, sample).

    A repetition of the bootstrap is one draw, and otherwise `folds` draws. `redrawn` counts
    bootstrap draws that left nobody out, and were made again.
    """

    method: str
    copies: np.ndarray
    tested: np.ndarray
    folds: int = 1
    redrawn: int = 0

    def __len__(self) -> int:
        return len(self.copies)

    @property
    def reps(self) -> int:
        return len(self) // self.folds

    @property
    def test_to_training(self) -> float:
        """Samples left out for each distinct sample drawn."""
        return float(self.tested.sum() / np.count_nonzero(self.copies))

    def splits(self, seed: int) -> list[Split]:
        """Those of the first repetition are flagged."""
        seeds = np.random.SeedSequence([seed, 2]).generate_state(len(self)).tolist()
        first = np.arange(len(self)) < self.folds
        return list(map(Split, self.copies, self.tested, seeds, first.tolist(), strict=True))

    def __str__(self) -> str:
        if self.method == "bootstrap":
            return counted(self.reps, "bootstrap draw")
        if self.method == "studies":
            return counted(len(self), "left-out study", "left-out studies")
        return f"{counted(self.reps, 'repetition')} of {self.folds}-fold cross-validation"


def make_draws(cohort: Cohort, method: str, reps: int, folds: int | None, seed: int) -> Draws:
    """The first repetitions are the same however many follow."""
    if method not in METHODS:
        raise InputError(f"There is no resampling {method!r}. {suggest(method, METHODS)}")
    if not 1 <= reps <= _MOST_REPS:
        raise InputError(f"--reps must be from 1 to {_MOST_REPS:,}, not {reps}.")
    if folds is not None and method != "kfold":
        raise InputError(
            f"--resampling {method} has no folds. Add --resampling kfold, or drop --folds."
        )
    names, donor_of = np.unique(cohort.donors, return_inverse=True)
    if len(names) < 2:
        raise InputError("All samples are from one donor, so none can be left out. Check --group.")
    if method == "bootstrap":
        return _bootstrap(donor_of, reps, seed)
    if method == "studies":
        return _studies(cohort, seed)
    # No more folds than the rarest class has members, so that each has every class.
    fewest = int(np.bincount(cohort.outcome.groups[cohort.independent]).min())
    folds = int(max(min(defaults.FOLDS, fewest), 2) if folds is None else folds)
    if not 2 <= folds <= len(names):
        raise InputError(f"--folds must be from 2 to the {len(names)} donors, not {folds}.")
    copies = np.zeros((reps * folds, len(cohort)), np.uint8)
    splits = DonorKFold(folds, reps, seed).split(None, cohort.outcome.strata, cohort.donors)
    for draw, (training, _) in enumerate(splits):
        copies[draw, training] = 1
    return Draws(method, copies, copies == 0, folds)


def leavable_studies(cohort: Cohort) -> list[str]:
    """Those that can test a model by themselves, while the rest can train one."""
    names = sorted(set(cohort.studies))
    return [
        name
        for name in names * (len(names) > 1)
        if cohort.outcome.take(np.flatnonzero(cohort.studies == name)).varies
        and not shortfall(cohort, Split.holding_out(cohort.studies == name, cohort.donors))
    ]


def shortfall(cohort: Cohort, split: Split) -> str:
    """Why the split leaves too little to train on, or ''."""
    drawn = np.flatnonzero(split.copies)
    return cohort.outcome.take(drawn).shortfall(cohort.donors[drawn], FEWEST_TRAINING_DONORS)


def _studies(cohort: Cohort, seed: int) -> Draws:
    """Hundreds of batches would each cost a fit, so past a limit they are left out in groups."""
    names = np.array(leavable_studies(cohort), dtype=object)
    if len(names) < 2:
        found = f"only {examples(names)} can" if len(names) else "none can"
        raise InputError(
            f"--resampling studies needs two studies that can be left out, and {found}: the "
            "outcome must vary within the study, and the rest must have every class. Check --study."
        )
    turns = np.arange(len(names))
    if len(names) > _MOST_STUDY_FOLDS:
        turns = donor_folds(np.zeros(len(names), int), names, _MOST_STUDY_FOLDS, seed)
    left_out = (pd.Index(cohort.studies).isin(names[turns == turn]) for turn in np.unique(turns))
    splits = [Split.holding_out(tested, cohort.donors) for tested in left_out]
    copies, tested = (np.array([getattr(s, side) for s in splits]) for side in ("copies", "tested"))
    return Draws("studies", copies, tested, len(splits))


def _bootstrap(donor_of: np.ndarray, reps: int, seed: int) -> Draws:
    random = np.random.default_rng(seed)
    copies, redrawn = np.empty((reps, len(donor_of)), np.uint8), 0
    for rep in range(reps):
        while (drawn := draw_donors(donor_of, random)).all():
            redrawn += 1
        copies[rep] = drawn
    return Draws("bootstrap", copies, copies == 0, redrawn=redrawn)


def draw_donors(donor_of: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draw as many donors as there are, with replacement; give each sample's copies."""
    n_donors = donor_of.max() + 1
    return np.bincount(random.integers(n_donors, size=n_donors), minlength=n_donors)[donor_of]
