"""An input that has been read, while its unit may still be unknown."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.formats.grid import Findings
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit


@dataclass(frozen=True, eq=False)
class Part:
    """As `Matrix`, with the input's name, and its findings if every value was looked at.

    `may_be_stale` marks a unit that may have outlived a change to the values. `sketches` hold a
    few numbers on each sample, taken while parsing where a second look would cost as much.
    """

    name: str
    values: Any
    genes: pd.DataFrame
    samples: pd.DataFrame
    unit: Unit | None
    findings: Findings | None = None
    may_be_stale: bool = False
    sketches: np.ndarray | None = None

    @classmethod
    def of(cls, matrix: Matrix, name: str) -> Part:
        return cls(name, matrix.values, matrix.genes, matrix.samples, matrix.unit)

    def with_unit(self, unit: Unit) -> Matrix:
        return Matrix(self.values, self.genes, self.samples, unit)
