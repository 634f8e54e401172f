"""What every fitted classifier offers, whichever recipe or workflow made it."""

from typing import ClassVar, Protocol

import numpy as np


class Classifier(Protocol):
    """A frozen dataclass of arrays, numbers, text, other such dataclasses and tuples of them.

    That is all that a model file can hold; its class must be listed in `model/file.py`. Its module
    must not import scikit-learn, which would double the time that `predict` takes.

    `features` is (sample, gene): log2 CPM of the kept genes, or `normalized` values as they are,
    with nothing missing. Classes are numbered from 0. A row's result depends on that row alone.
    """

    gives_probabilities: ClassVar[bool]  # false where they are shares of a vote

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(sample, class), each row summing to 1. The call is the first largest."""
        ...

    def gene_weights(self, n_genes: int) -> np.ndarray:
        """(gene,) how much the classifier leans on each gene; 0 for those that it ignores."""
        ...

    def training_values_held(self) -> str:
        """Which training samples' values it holds, for `info`; empty if none."""
        ...
