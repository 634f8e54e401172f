"""What every kind of outcome offers, so that nothing else need ask which kind it has.

A predictor gives (sample, k) *scores*. For classes their softmax is the probabilities, and k is the
number of classes. For a measurement k is 1 and the score is the prediction; for survival k is 1 and
the score is the log hazard ratio.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bigexpr.outcomes.metrics import Estimate

LOWER_IS_BETTER = {"mae"}


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """The truth about each sample. Every array field has a row for each sample."""

    kind: ClassVar[str]
    measures: ClassVar[tuple[str, ...]]  # what `compare` may rank by; the first is the default

    def take(self, positions: np.ndarray) -> Self:
        parts = ((field.name, getattr(self, field.name)) for field in fields(self))
        return replace(self, **{n: v[positions] for n, v in parts if isinstance(v, np.ndarray)})

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The sheet's columns that it was read from."""

    @property
    @abstractmethod
    def known(self) -> np.ndarray:
        """(sample,) whether the sheet gives it."""

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """(sample,) numbers from 0, for splits to balance."""

    @property
    def groups(self) -> np.ndarray:
        """(sample,) numbers from 0 for the kinds of sample, whose genes may differ widely."""
        return np.zeros(len(self.known), dtype=np.int64)

    @property
    def group_names(self) -> tuple[str, ...]:
        return ()

    @abstractmethod
    def targets(self, studies: np.ndarray) -> np.ndarray:
        """(sample, k) what least squares would fit, to rank genes by."""

    def weights(self, donors: np.ndarray) -> np.ndarray:
        """(sample,) how much each counts in a fit."""
        return np.ones(len(donors))

    @abstractmethod
    def residuals(self, scores: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        """(sample, k) what the scores leave unexplained. Each block has a baseline hazard."""

    @abstractmethod
    def blind_scores(self) -> np.ndarray:
        """(k,) the scores of a predictor that sees no gene."""

    @abstractmethod
    def truth(self) -> dict[str, np.ndarray]:
        """Its columns in a table of samples."""

    @abstractmethod
    def describe(self) -> str:
        """As in '40 tumour, 70 normal'."""

    @abstractmethod
    def shortfall(self, donors: np.ndarray, fewest: int) -> str:
        """Why these samples are too few or too alike to learn from, or ''."""

    @property
    @abstractmethod
    def varies(self) -> bool:
        """Whether these samples alone can tell a good predictor from a bad one."""

    def checked(self, donors: np.ndarray) -> Self:
        """Itself, unless it contradicts who the donors are."""
        return self

    def present(self) -> tuple[Outcome, np.ndarray]:
        """Itself with only the classes that occur, and the old numbers of its columns of scores."""
        return self, np.arange(1)

    def chance(self, measure: str) -> float:
        """What a predictor that sees no gene reaches on one of the measures."""
        n = len(self.known)
        return self.measure(np.tile(self.blind_scores(), (n, 1)), np.zeros(n))[measure]

    @property
    def tunes_readout(self) -> bool:
        """Whether `freeze` sets anything by the held-out scores."""
        return True

    @abstractmethod
    def freeze(self, held_out: np.ndarray, donors: np.ndarray, studies: np.ndarray) -> Readout:
        """What a model keeps, from its training samples' out-of-fold scores."""

    @abstractmethod
    def measure(self, scores: np.ndarray, studies: np.ndarray) -> dict[str, float]:
        """Point figures alone, quickly, for resampling. NaN where these samples cannot give one."""

    @abstractmethod
    def score(
        self,
        calls: pd.DataFrame,
        readout: Readout,
        donors: np.ndarray,
        studies: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> Performance:
        """Everything that a report says of a table from `Readout.calls`, a row for each sample.

        With `folds`, the rows are from several models, and ranks are compared within a fold only.
        A sample may then have several rows, which share an index value; each model's fold has a
        number of its own. The outcome, `donors` and `studies` have a row for each of the table's.
        """


class Readout(ABC):
    """The frozen last stage of a model, from scores to what users read. It is plain data."""

    kind: ClassVar[str]
    figures: ClassVar[tuple[str, ...]]  # the keys that `metrics.json` has even with nothing scored

    @property
    @abstractmethod
    def score_meaning(self) -> str:
        """A sentence on what a linear model's score is, for use by hand."""

    def levelled(self, scores: np.ndarray) -> np.ndarray:
        """Scores moved so that, whatever the threshold, the largest is the call."""
        return scores

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The training sheet's columns that held the outcome."""

    @abstractmethod
    def calls(self, scores: np.ndarray, is_linear: bool = True) -> pd.DataFrame:
        """Its columns of `predictions.tsv`. Each row depends on that row's scores alone."""

    def uncertain(self, scores: np.ndarray) -> np.ndarray:
        """(sample,) whether the call is too close to trust."""
        return np.zeros(len(scores), dtype=bool)

    def recalibrated(
        self, scores: np.ndarray, outcome: Outcome, donors: np.ndarray | None = None
    ) -> Readout:
        """For a new laboratory, from its known samples' scores after they have been shifted."""
        return self

    def formula(self, coefficients: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of `formula.tsv`, from (k, term) coefficients."""
        return {"coefficient": coefficients[0]}

    @abstractmethod
    def describe(self) -> str:
        """The training samples, as `Outcome.describe` has them."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What `info` shows, ready for JSON."""

    @abstractmethod
    def method(self) -> str:
        """How scores become calls, as sentences for a methods section."""

    @abstractmethod
    def tally(self, calls: pd.DataFrame) -> str:
        """A table of calls in a few words, as in '12 tumour, 30 normal'."""


class Performance(ABC):
    """How well calls matched the truth."""

    n_samples: int

    @property
    @abstractmethod
    def estimates(self) -> dict[str, Estimate | None]:
        """The main figures by their names in `metrics.json`, the leading one first."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Its keys of `metrics.json`."""

    @abstractmethod
    def cautions(self) -> list[str]:
        """Sentences on why these figures may mislead, or show nothing."""

    @abstractmethod
    def method(self) -> str:
        """How the figures and their intervals were found, as sentences for a methods section."""
