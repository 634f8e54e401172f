"""A trained model: every step from raw values to probabilities, frozen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bigexpr.learners.classifier import Classifier
from bigexpr.learners.linear import LinearClassifier
from bigexpr.model.fingerprints import Fingerprints
from bigexpr.model.profile import Profile
from bigexpr.steps.normalization import Normalization, rescale
from bigexpr.steps.printed_tmm import PrintedTMM, divide
from bigexpr.store.scales import to_linear
from bigexpr.store.unit import Unit


@dataclass(frozen=True)
class Inputs:
    """The genes that the classifier is given, and what each was like in training.

    Attributes:
        genes: their positions among the model's genes.
        class_means: (class, input gene).
        deviations: with divisor n, about `means`.
    """

    genes: np.ndarray
    class_means: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @cached_property
    def neutral(self) -> np.ndarray:
        """What stands in for a missing gene: midway between the classes, favouring none."""
        return self.class_means.mean(axis=0)

    def filled(self, features: np.ndarray) -> np.ndarray:
        missing = np.isnan(features)
        return np.where(missing, self.neutral, features) if missing.any() else features


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that `predict` needs, and nothing of the test samples.

    Attributes:
        positive: the class that sensitivity is about; None with more than two classes.
        method: how it was made, as sentences for a methods section.
        genes: those that passed the filter, as `Matrix.genes`. Arrays over genes follow them.
        quantile: with `min_expression`, the filter's settings.
        normalization: None for `normalized` values.
        printed_tmm: what replaces it ahead of the classifier, in `kesling2019` alone.
    """

    recipe: str
    label: str
    classes: tuple[str, ...]
    positive: str | None
    method: str
    class_sizes: tuple[int, ...]
    unit: Unit
    genes: pd.DataFrame
    quantile: float
    min_expression: float
    normalization: Normalization | None
    printed_tmm: PrintedTMM | None
    inputs: Inputs
    classifier: Classifier
    profile: Profile
    fingerprints: Fingerprints

    @cached_property
    def weights(self) -> np.ndarray:
        """(input gene,) each one's share of the classifier's weight."""
        weights = self.classifier.gene_weights(len(self.inputs.genes))
        return weights / (weights.sum() or 1.0)

    @property
    def signature(self) -> np.ndarray:
        """Positions among `genes` of those that the classifier uses."""
        return self.inputs.genes[self.weights > 0]

    @property
    def needs_depth(self) -> bool:
        """Whether calls move with a sample's overall level, so that TMM must get it right."""
        linear = self.classifier
        if self.normalization is None or not len(self.signature):
            return False
        if not isinstance(linear, LinearClassifier) or len(linear.ranked_among):
            return True
        return not np.allclose(linear.coefficients.sum(axis=1), 0, atol=1e-6)

    def prepare(
        self, values: np.ndarray, unit: Unit, divisors: np.ndarray | None = None
    ) -> "Prepared":
        """Normalise (sample, model gene) values, each sample by itself; missing ones stay NaN.

        `divisors` take the place of the frozen TMM, ahead of the classifier.
        """
        values = values.astype(np.float32, copy=False)
        if self.normalization is None:
            return Prepared(values, self._input_genes(values), np.full(len(values), np.nan))
        counts, depth = to_linear(values, unit), self.normalization.depth
        sizes, factors = self.normalization.factors(counts, unit)
        levels = rescale(counts, sizes * factors, "log2-cpm", depth)
        if self.printed_tmm is not None:
            features = divide(
                counts, self.printed_tmm.factors(counts) if divisors is None else divisors
            )
        else:
            features = levels if divisors is None else rescale(counts, divisors, "log2-cpm", depth)
        return Prepared(levels, self._input_genes(features), sizes * factors)

    def probabilities(self, values: np.ndarray, unit: Unit) -> np.ndarray:
        features = self.prepare(values, unit).features
        return self.classifier.probabilities(self.inputs.filled(features))

    def _input_genes(self, values: np.ndarray) -> np.ndarray:
        is_all = len(self.inputs.genes) == values.shape[1]
        return values if is_all else values.take(self.inputs.genes, axis=1)


@dataclass(frozen=True)
class Prepared:
    """Samples once normalised.

    Attributes:
        levels: (sample, model gene) log2 CPM, or `normalized` values as they are.
        features: (sample, input gene) for the classifier.
        library_sizes: (sample,) scaled by TMM, which makes up for missing genes; or NaN.
    """

    levels: np.ndarray
    features: np.ndarray
    library_sizes: np.ndarray
