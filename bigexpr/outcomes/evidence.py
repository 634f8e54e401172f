"""How much the rows of a table of calls are worth as evidence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr.outcomes.blocks import numbered, shares

# In cross-validation each of two samples helps to call the other, so their errors go together.
# For a linear model on noise that doubles the variance; real signal only lowers the factor.
CROSS_VALIDATION_INFLATION = 2.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each array has a row for each row of the table.

    Attributes:
        donors: numbers from 0.
        blocks: numbers from 0 for the rows that one model scored in one study.
        weights: one over the number of times that the sample was called.
    """

    donors: np.ndarray
    blocks: np.ndarray
    weights: np.ndarray
    is_cross_validated: bool
    has_studies: bool

    @classmethod
    def of(
        cls, calls: pd.DataFrame, donors: np.ndarray, studies: np.ndarray, folds: np.ndarray | None
    ) -> Evidence:
        blocks, weights = numbered(studies), np.ones(len(calls))
        has_studies = bool(blocks.any())
        if folds is not None:
            blocks, weights = numbered(blocks, folds), shares(calls.index.to_numpy())
        return cls(numbered(donors), blocks, weights, folds is not None, has_studies)

    @property
    def n_samples(self) -> int:
        return round(self.weights.sum())

    @property
    def n_donors(self) -> int:
        return int(self.donors.max()) + 1

    @property
    def repeats(self) -> float:
        return len(self.weights) / self.n_samples

    @property
    def inflation(self) -> float:
        """The factor on every variance."""
        return CROSS_VALIDATION_INFLATION if self.is_cross_validated else 1.0

    def method(self, figures: str) -> str:
        """Sentences on the blocks within which `figures` are found, and on cross-validation."""
        within = ["fold"] * self.is_cross_validated + ["study"] * self.has_studies
        text = f" Samples were compared only within a {' and '.join(within)} for {figures}."
        if self.is_cross_validated:
            text += (
                " Variances were doubled, since cross-validated predictions are not independent."
            )
        if self.repeats > 1:
            text += " Repeats of the cross-validation were averaged, and did not add to the count."
        return text if within else ""
