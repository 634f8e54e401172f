"""From scores to classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.outcomes.outcome import Readout
from bigexpr.outcomes.thresholds import margins
from bigexpr.outcomes.wording import class_sizes, class_words
from bigexpr.stats.softmax import softmax

_SURE_ODDS = 3


@dataclass(frozen=True)
class ClassReadout(Readout):
    """The likeliest class, or the positive one above a threshold.

    Attributes:
        sizes: of the classes in training.
        threshold: the probability above which the positive class is called; None for the likeliest.
        rule: how the threshold was chosen, unless it was given as a number.
    """

    column: str
    names: tuple[str, ...]
    positive: str | None
    sizes: tuple[int, ...]
    threshold: float | None = None
    rule: str | None = None
    prevalence: float | None = None

    kind = "classes"
    figures = ("accuracy", "balanced_accuracy", "auc", "confusion")

    @property
    def score_meaning(self) -> str:
        if len(self.names) > 2:
            return "There is one for each class, and their softmax gives the probabilities."
        cut = 0.5 if self.threshold is None else self.threshold
        return (
            f"It is the log odds of {self.words[self.side]}, which is called where the "
            f"probability, 1 / (1 + exp(-score)), is above {cut!r}."
        )

    def levelled(self, scores: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return scores
        return np.outer(margins(self.log_odds(scores), self.threshold), np.eye(2)[self.side])

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def words(self) -> tuple[str, ...]:
        """The names as a sentence needs them, as in 'relapse = 1'."""
        return class_words(self.column, self.names)

    @property
    def side(self) -> int:
        """The number of the positive one of two classes."""
        return 1 if self.positive is None else self.names.index(self.positive)

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, self.side].astype(float) - scores[:, 1 - self.side]

    def called(self, scores: np.ndarray) -> np.ndarray:
        """(sample,) class numbers. A tie goes to the first class."""
        if self.threshold is None:
            return scores.argmax(axis=1)
        margin = margins(self.log_odds(scores), self.threshold)
        return (margin > 0 if self.side else margin < 0).astype(np.int64)

    def calls(self, scores: np.ndarray, is_linear: bool = True) -> pd.DataFrame:
        table = {"predicted": np.array(self.names, dtype=object)[self.called(scores)]}
        probabilities = softmax(np.ascontiguousarray(scores, dtype=float))
        table |= {f"p_{name}": p for name, p in zip(self.names, probabilities.T, strict=True)}
        if is_linear and len(self.names) == 2:
            table["score"] = self.log_odds(scores)
        return pd.DataFrame(table)

    def uncertain(self, scores: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            runner_up, best = np.sort(scores, axis=1)[:, -2:].T
            lead = best - runner_up
        else:
            lead = np.abs(margins(self.log_odds(scores), self.threshold))
        return lead < np.log(_SURE_ODDS) - 1e-12  # three votes to one is sure, however it rounds

    def formula(self, coefficients: np.ndarray) -> dict[str, np.ndarray]:
        if len(self.names) == 2:
            return {"coefficient": self.log_odds(coefficients.T)}
        return dict(zip(self.names, coefficients, strict=True))

    def describe(self) -> str:
        return class_sizes(self.column, self.names, self.sizes)

    def facts(self) -> dict[str, Any]:
        return {
            "label": self.column,
            "classes": dict(zip(self.names, map(int, self.sizes), strict=True)),
            "positive": self.positive,
            "threshold": self.threshold,
        }

    def method(self) -> str:
        if self.threshold is None:
            return "Each sample was called as its most probable class."
        text = (
            f"A sample was called {self.words[self.side]} if its probability was above "
            f"{self.threshold:.4g}. This threshold was "
        )
        if self.rule is None:
            return text + "set in advance."
        name, _, share = self.rule.partition("=")
        aim = f"give a {name} of {share} in new samples" if share else "maximise Youden's index"
        return text + f"chosen on the training samples' out-of-fold scores to {aim}, then frozen."

    def tally(self, calls: pd.DataFrame) -> str:
        counts = calls["predicted"].value_counts()
        names = [name for name in self.names if name in counts]
        return class_sizes(self.column, names, counts[names])
