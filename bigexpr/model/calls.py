"""A model applied to a block of samples: probabilities, and the evidence for each flag."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from bigexpr.learners.linear import LinearClassifier
from bigexpr.model.fingerprints import profile_digests
from bigexpr.model.frozen import Model
from bigexpr.stats.anova import ClassMoments, class_moments
from bigexpr.store.scales import take_columns
from bigexpr.store.unit import Unit

N_REASONS = 5
_FEWEST_FOR_TMM = 100


@dataclass(frozen=True)
class Calls:
    """Each array has a row for each sample.

    Attributes:
        is_empty: none of the model's genes was seen.
        missing_weight: the share of the classifier's weight on genes that were filled in.
        reason_genes: (sample, reason) the model's genes that most favour the call over the
            runner-up, with `reason_strengths` above zero, and `reason_is_high` if by being high.
    """

    probabilities: np.ndarray
    is_empty: np.ndarray
    library_sizes: np.ndarray
    missing_weight: np.ndarray
    distances: np.ndarray
    profile_is_known: np.ndarray
    reason_genes: np.ndarray
    reason_strengths: np.ndarray
    reason_is_high: np.ndarray

    @classmethod
    def joined(cls, blocks: Iterable["Calls"]) -> "Calls":
        parts = list(blocks)
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def take(self, samples: np.ndarray) -> "Calls":
        return Calls(*(getattr(self, f.name)[samples] for f in fields(self)))


@dataclass(frozen=True)
class Caller:
    """A model, lined up with new data.

    Attributes:
        columns: for each of the model's genes, its position in the data, or -1.
        cohort: the new cohort's own moments, to standardise with in place of the training ones.
    """

    model: Model
    columns: np.ndarray
    unit: Unit
    cohort: ClassMoments | None = None

    @property
    def lacks_depth(self) -> bool:
        """Whether the call needs the depth, and the data hold little but the signature to show it.

        TMM then takes a signature that is high throughout for a deep library, and scales it away.
        """
        others = np.delete(self.columns, self.model.signature)
        return self.model.needs_depth and (others >= 0).sum() < min(
            _FEWEST_FOR_TMM, len(others) / 2
        )

    def aligned(self, block: np.ndarray) -> np.ndarray:
        return take_columns(block, self.columns)

    def moments(self, block: np.ndarray, divisors: np.ndarray | None = None) -> ClassMoments:
        features = self.model.prepare(self.aligned(block), self.unit, divisors).features
        return class_moments(features, np.zeros(len(block), dtype=int), 1)

    def __call__(self, block: np.ndarray, divisors: np.ndarray | None = None) -> Calls:
        model = self.model
        prepared = model.prepare(self.aligned(block), self.unit, divisors)
        used = np.flatnonzero(model.weights)
        missing = np.isnan(prepared.features.take(used, axis=1))
        features = model.inputs.filled(self._standardised(prepared.features))
        probabilities = model.classifier.probabilities(features)
        digests = profile_digests(prepared.levels, model.fingerprints.gene_sets)
        return Calls(
            probabilities,
            ~(np.abs(prepared.levels) > 0).any(axis=1),
            prepared.library_sizes,
            (missing * model.weights[used]).sum(axis=1),
            model.profile.distances(prepared.levels),
            model.fingerprints.know_profiles(digests),
            *_reasons(model, features, probabilities),
        )

    def _standardised(self, features: np.ndarray) -> np.ndarray:
        if self.cohort is None:
            return features
        inputs, spread = self.model.inputs, self.cohort.pooled_deviations()
        stretch = np.divide(inputs.deviations, spread, out=np.zeros_like(spread), where=spread > 0)
        return (features - self.cohort.means[0]) * stretch + inputs.means


def _reasons(
    model: Model, features: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a linear model, each gene's term in the log odds. Others are likened to one."""
    classifier, inputs = model.classifier, model.inputs
    if isinstance(classifier, LinearClassifier):
        genes, slopes = classifier.genes, classifier.coefficients
        offsets = classifier.inputs(features) - classifier.inputs(inputs.neutral[None])
    else:
        genes = np.flatnonzero(model.weights * inputs.deviations)
        slopes = inputs.class_means[:, genes] * model.weights[genes] / inputs.deviations[genes] ** 2
        offsets = features.take(genes, axis=1) - inputs.neutral[genes]
    called, runner_up = np.argsort(-probabilities, axis=1, kind="stable")[:, :2].T
    strengths = (slopes[called] - slopes[runner_up]) * offsets
    best = np.argsort(-strengths, axis=1, kind="stable")[:, :N_REASONS]
    strengths, offsets = (np.take_along_axis(each, best, axis=1) for each in (strengths, offsets))
    return inputs.genes[genes[best]], strengths, offsets > 0
