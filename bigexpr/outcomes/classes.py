"""Classes, as an outcome."""

from dataclasses import dataclass

import numpy as np

from bigexpr.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """Sorted class names, and each sample's position among them: -1 if it has none."""

    column: str
    names: tuple[str, ...]
    codes: np.ndarray
    positive: str | None = None

    kind = "classes"
    measures = ("accuracy", "balanced_accuracy", "auc")

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.known], minlength=len(self.names))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def known(self) -> np.ndarray:
        return self.codes >= 0

    @property
    def strata(self) -> np.ndarray:
        return self.codes

    @property
    def groups(self) -> np.ndarray:
        return self.codes

    def targets(self, studies: np.ndarray) -> np.ndarray:
        return np.eye(len(self.names))[self.codes]
