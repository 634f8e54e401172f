"""The gene filter and TMM as scikit-learn transformers. Samples are rows."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.estimators.checks import FLOATS
from bigexpr.inputs.unit_checks import check_declared
from bigexpr.inputs.unit_inference import (
    FEW_GENES,
    HIGHEST_LOG,
    Evidence,
    evident_unit,
)
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.normalization import Normalization, check_scale, fit_normalization, rescale
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import linear_genes
from bigexpr.store.unit import Unit


class _SequencingStep(BaseEstimator):
    unit: str | None

    def _matrix(self, X: Any, fitting: bool) -> Matrix:
        values = validate_data(self, X, reset=fitting, dtype=FLOATS, ensure_all_finite="allow-nan")
        if fitting:
            self.unit_ = str(_settle(self.unit, values))
        unit = Unit.parse(self.unit_)
        check_declared(values, unit)
        if fitting and unit.pseudocount >= 1:
            check_non_negative(np.fmin.reduce(values, initial=0), type(self).__name__)
        genes, samples = (pd.DataFrame(index=range(size)) for size in values.shape[::-1])
        return Matrix(values.T, genes, samples, unit)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        return tags


def _settle(declared: str | None, values: np.ndarray) -> Unit:
    evidence = Evidence.of(values)
    unit = Unit.parse(declared) if declared else evident_unit(evidence)
    if unit is not None and unit.is_sequencing:
        return unit
    if declared:
        raise InputError("This step is for sequencing values. Leave it out for 'normalized' ones.")
    if values.shape[1] >= FEW_GENES:
        raise InputError(
            f"These values ({evidence.range}) do not show a sequencing unit. "
            "Pass unit=, such as 'counts', 'fpkm' or 'log2-tpm'."
        )
    # A handful of genes cannot show a unit. Whatever could be logarithms is taken as such.
    return Unit("log2-counts" if evidence.highest <= HIGHEST_LOG else "counts")


class ExpressionFilter(SelectorMixin, _SequencingStep):
    """Keep the genes whose `quantile` of log2(x + 1) is at least `min_expression`.

    Args:
        unit: what the values are, as for `--unit`. By default it is inferred, and where the values
            leave doubt `fit` asks for it. They pass through in that same unit.

    >>> ExpressionFilter().fit([[0, 40], [0, 52], [0, 61]]).get_support().tolist()
    [False, True]
    """

    def __init__(
        self, quantile: float = 0.75, min_expression: float = 0.2, unit: str | None = None
    ) -> None:
        self.quantile = quantile
        self.min_expression = min_expression
        self.unit = unit

    def fit(self, X: Any, y: Any = None) -> Self:
        matrix = self._matrix(X, fitting=True)
        self.support_ = GeneFilter(self.quantile, self.min_expression).kept(matrix)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


class TMMNormalizer(OneToOneFeatureMixin, TransformerMixin, _SequencingStep):
    """edgeR's TMM, with the reference frozen so that each new sample is scaled by itself.

    Args:
        scale: what `transform` gives, as float32: "log2-cpm" (with 1 added), "cpm", or "counts"
            at the median training depth.
        unit: as for `ExpressionFilter`.

    Attributes:
        factors_: the training samples' factors; NaN for one that is all zero or mostly missing.
        reference_: the row of the reference sample.
    """

    def __init__(self, scale: str = "log2-cpm", unit: str | None = None) -> None:
        self.scale = scale
        self.unit = unit

    def fit(self, X: Any, y: Any = None) -> Self:
        check_scale(self.scale)
        matrix = self._matrix(X, fitting=True)
        with journal.muted():
            fit = fit_normalization(matrix, always_kept=np.arange(matrix.n_genes))
        used = fit.matrix.samples.index
        self.factors_ = np.full(matrix.n_samples, np.nan)
        self.factors_[used] = fit.factors
        self.reference_ = int(used[fit.reference_sample])
        self.normalization_ = fit.frozen
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        matrix = self._matrix(X, fitting=False)
        shared = matrix.unit, self.normalization_, self.scale
        return np.concatenate(list(matrix.map_blocks(_transform, *shared, description="TMM")))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _transform(block: np.ndarray, unit: Unit, frozen: Normalization, scale: str) -> np.ndarray:
    counts = linear_genes(block, np.arange(block.shape[1]), unit)
    sizes, factors = frozen.factors(counts, unit)
    return rescale(counts, sizes * factors, scale, frozen.depth)
