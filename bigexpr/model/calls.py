"""A model applied to a block of samples: scores, and the evidence for each flag."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

import numpy as np

from bigexpr.model.fingerprints import profile_digests
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.guards import Guards
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.risk_readout import RiskReadout
from bigexpr.stats.anova import ClassMoments, class_moments
from bigexpr.steps.filling import Filled
from bigexpr.steps.levelling import Levelled
from bigexpr.steps.step import Block, apply_steps
from bigexpr.store.scales import take_columns, to_linear
from bigexpr.store.unit import Unit

N_REASONS = 5


@dataclass(frozen=True)
class Calls:
    """Each array has a row for each sample.

    Attributes:
        is_empty: none of the model's genes was seen.
        spreads: of `normalized` values across genes, over that in training; else NaN.
        missing_weight: the share of the predictor's weight on genes that were filled in.
        reason_genes: (sample, reason) the model's genes that most favour the call, with
            `reason_strengths` above zero, and `reason_is_high` if by being high.
    """

    scores: np.ndarray
    is_empty: np.ndarray
    spreads: np.ndarray
    library_sizes: np.ndarray
    missing_weight: np.ndarray
    distances: np.ndarray
    profile_is_known: np.ndarray
    reason_genes: np.ndarray
    reason_strengths: np.ndarray
    reason_is_high: np.ndarray

    @classmethod
    def joined(cls, blocks: Iterable[Calls]) -> Calls:
        parts = list(blocks)
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def take(self, samples: np.ndarray) -> Calls:
        return Calls(*(getattr(self, f.name)[samples] for f in fields(self)))


@dataclass(frozen=True)
class Caller:
    """A model, lined up with some samples. Its methods take a block and those samples' positions.

    Attributes:
        columns: for each of the model's genes, its position in the data, or -1.
        covariates: (sample, term).
        divisors: (sample,) to scale libraries by, in place of the frozen TMM.
        cohort: the samples' own moments, to standardise with in place of the training ones.
    """

    model: FrozenModel
    columns: np.ndarray
    unit: Unit
    covariates: np.ndarray
    divisors: np.ndarray | None = None
    cohort: ClassMoments | None = None

    @property
    def guards(self) -> Guards:
        assert self.model.guards is not None
        return self.model.guards

    @property
    def levelled(self) -> Levelled | None:
        return next((step for step in self.model.normalising if isinstance(step, Levelled)), None)

    def aligned(self, block: np.ndarray) -> Block:
        return Block(take_columns(block, self.columns), self.unit)

    def scores(self, block: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.model.scores(self.aligned(block).values, self.unit, self.covariates[rows])

    def watched(self, block: np.ndarray) -> np.ndarray:
        """(sample, model gene) as the guards see them."""
        return apply_steps(self.model.normalising + self.model.watching, self.aligned(block)).values

    def moments(self, block: np.ndarray, rows: np.ndarray) -> ClassMoments:
        unfilled = self._unfilled(self.aligned(block), None, rows).values
        return class_moments(unfilled, np.zeros(len(block), dtype=int), 1)

    def __call__(self, block: np.ndarray, rows: np.ndarray) -> Calls:
        model, guards, raw = self.model, self.guards, self.aligned(block)
        levels = apply_steps(model.normalising, raw)
        watched = apply_steps(model.watching, levels)
        unfilled = self._standardised(self._unfilled(raw, levels, rows))
        features = apply_steps(model.shaping[model.filling_at :], unfilled).values
        scores = model.predictor.scores(features, self.covariates[rows])
        missing = np.isnan(levels.values.take(model.signature, axis=1))
        digests = profile_digests(watched.values, guards.fingerprints.gene_sets)
        unknown = np.full(len(block), np.nan)
        return Calls(
            scores,
            _is_empty(raw),
            self.levelled.spreads(raw.values) if self.levelled else unknown,
            unknown if watched.depths is None else watched.depths,
            (missing * model.weights[model.weights > 0]).sum(axis=1),
            guards.profile.distances(watched.values),
            guards.fingerprints.know_profiles(digests),
            *_reasons(model, features, scores),
        )

    def _unfilled(self, raw: Block, levels: Block | None, rows: np.ndarray) -> Block:
        if self.divisors is not None:
            raw, levels = replace(raw, divisors=self.divisors[rows]), None
        levels = levels or apply_steps(self.model.normalising, raw)
        return apply_steps(self.model.shaping[: self.model.filling_at], levels)

    def _standardised(self, block: Block) -> Block:
        usual = self.model.shaping[self.model.filling_at]
        if self.cohort is None or not isinstance(usual, Filled):
            return block
        spread = self.cohort.pooled_deviations()
        stretch = np.divide(usual.deviations, spread, out=np.zeros_like(spread), where=spread > 0)
        values = (block.values - self.cohort.means[0]) * stretch + usual.means
        return replace(block, values=values.astype(np.float32))


def _is_empty(raw: Block) -> np.ndarray:
    ends = np.column_stack([np.fmin.reduce(raw.values, axis=1), np.fmax.reduce(raw.values, axis=1)])
    return ~(np.abs(to_linear(ends, raw.unit)) > 0).any(axis=1)


def _reasons(
    model: FrozenModel, features: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a linear model, each gene's term in the score. Others are likened to one."""
    usual, weights = model.usual_features, model.weights * model.predictor.names_genes
    if linear := model.linear:
        genes, slopes = linear.genes, linear.coefficients
    else:
        genes = np.flatnonzero(weights * usual.deviations * (len(usual.group_means) > 1))
        slopes = usual.group_means[:, genes] * weights[genes] / usual.deviations[genes] ** 2
    offsets = features.take(genes, axis=1).astype(float) - usual.neutral[genes]
    if len(slopes) > 1:
        assert isinstance(model.readout, ClassReadout)
        called = model.readout.called(scores)
        order = np.argsort(-scores, axis=1, kind="stable")
        runner_up = np.where(order[:, 0] == called, order[:, 1], order[:, 0])
        strengths = (slopes[called] - slopes[runner_up]) * offsets
    else:
        strengths = slopes * offsets
        # Covariates may put a patient in one risk group while the genes lean towards the other.
        readout, leaning = model.readout, strengths.sum(axis=1, keepdims=True)
        strengths *= np.sign(scores - readout.cut if isinstance(readout, RiskReadout) else leaning)
    best = np.argsort(-strengths, axis=1, kind="stable")[:, :N_REASONS]
    strengths, offsets = (np.take_along_axis(each, best, axis=1) for each in (strengths, offsets))
    return model.feature_genes[genes[best]], strengths, offsets > 0
