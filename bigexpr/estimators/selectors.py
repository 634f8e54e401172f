"""Gene selectors as scikit-learn transformers. `X` is (sample, gene)."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from bigexpr.errors import InputError
from bigexpr.estimators.checks import (
    FLOATS,
    checked_training,
    class_codes,
    positive_setting,
    seed_of,
)
from bigexpr.learners.classic.forest import RANKING_TREES, forest_importance
from bigexpr.learners.classic.gene_clusters import cluster_genes
from bigexpr.learners.classic.selection import largest, one_from_each, passing_genes
from bigexpr.stats.anova import matrix_moments
from bigexpr.steps.nonspecific import filter_probes, matrix_iqr
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit


class _Selector(SelectorMixin, BaseEstimator):
    """Subclasses set `genes_`, the positions of the genes that they keep."""

    genes_: np.ndarray
    _uses_labels = False

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.bincount(self.genes_, minlength=self.n_features_in_) > 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._uses_labels
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class _ChunkedSelector(_Selector):
    """Also takes a Dask array or a store's `expression`, a chunk at a time, and skips NaN."""

    def _matrix(self, X: Any) -> Matrix:
        genes = None
        if _is_labelled(X):
            X = X.transpose(..., "gene")
            genes = X["gene"].to_dataframe().set_axis(X["gene"].to_numpy())
            X = X.data
        if hasattr(X, "dask"):
            validate_data(self, X, skip_check_array=True)
        else:
            X = validate_data(self, X, dtype=FLOATS, ensure_all_finite="allow-nan")
        if genes is None:
            genes = pd.DataFrame(index=getattr(self, "feature_names_in_", range(X.shape[1])))
        return Matrix(X.T, genes, pd.DataFrame(index=range(X.shape[0])), Unit("normalized"))

    def transform(self, X: Any) -> Any:
        """The kept genes. Chunked values stay unread."""
        if not (_is_labelled(X) or hasattr(X, "dask")):
            return super().transform(X)
        check_is_fitted(self)
        X = X.transpose(..., "gene") if _is_labelled(X) else X
        validate_data(self, X, reset=False, skip_check_array=True)
        return X[:, self.genes_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _is_labelled(X: Any) -> bool:
    return "gene" in getattr(X, "dims", ())


class NonSpecificFilter(_ChunkedSelector):
    """Drop probes with no Entrez id, controls, each gene's narrower probes, and those of low IQR.

    Probes are known by the column names of `X`.

    Args:
        low_variance: keep the probes whose IQR is above this quantile of the IQRs; 0 keeps all.
        entrez_ids: a mapping or Series from probe to Entrez id. Without it, or an `entrez_id`
            coordinate on `X`, the two steps on Entrez ids are skipped.

    Attributes:
        iqr_: each probe's interquartile range.
        dropped_by_: for each probe, the step that dropped it, or "".
        log_: how many probes each step dropped.
    """

    def __init__(
        self, low_variance: float = 0.5, entrez_ids: Mapping[str, Any] | pd.Series | None = None
    ) -> None:
        self.low_variance = low_variance
        self.entrez_ids = entrez_ids

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        matrix = self._matrix(X)
        genes = matrix.genes
        if self.entrez_ids is not None:
            genes = genes.assign(entrez_id=genes.index.map(dict(self.entrez_ids.items()).get))
            if genes["entrez_id"].isna().all():
                raise InputError("entrez_ids names no column of X. Give X the probes' names.")
        fit = filter_probes(matrix_iqr(matrix), genes, self.low_variance)
        self.iqr_, self.dropped_by_, self.log_ = fit.iqr, fit.dropped_by, fit.log
        self.genes_ = np.flatnonzero(fit.kept)
        return self


class AnovaFilter(_ChunkedSelector):
    """Keep the genes whose one-way F test has a p-value under `p`; if none has, the best 30.

    Attributes:
        scores_: each gene's F statistic, and `pvalues_` its p-value; NaN for a constant gene.
    """

    _uses_labels = True

    def __init__(self, p: float = 0.01) -> None:
        self.p = p

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_scalar(self.p, "p", (int, float), min_val=0, max_val=1)
        labels = validate_data(self, y=np.asarray(y) if y is not None else y)
        matrix = self._matrix(X)
        check_consistent_length(matrix.samples, labels)
        moments = matrix_moments(matrix, class_codes(labels)[1])
        self.scores_, self.pvalues_ = moments.f_statistics(), moments.p_values()
        self.genes_ = passing_genes(self.pvalues_, self.p)
        return self


class ForestRanking(_Selector):
    """Keep the `n_genes` that a random forest misses most when they are permuted.

    Attributes:
        importances_: each gene's mean fall in out-of-bag accuracy, over its standard error.
    """

    _uses_labels = True

    def __init__(
        self, n_genes: int = 30, n_trees: int = RANKING_TREES, random_state: Any = 0
    ) -> None:
        self.n_genes = n_genes
        self.n_trees = n_trees
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = checked_training(self, X, y)[1]
        self.importances_ = forest_importance(training, positive_setting(self, "n_trees"))
        self.genes_ = largest(self.importances_, positive_setting(self, "n_genes"))
        return self


class GeneClusters(_Selector):
    """Cluster genes by complete linkage on 1 − (Spearman's ρ)², and keep a random one of each.

    Attributes:
        labels_: each gene's cluster.
    """

    def __init__(self, n_clusters: int = 30, random_state: Any = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        features = validate_data(self, X, dtype=FLOATS)
        self.labels_ = cluster_genes(features, positive_setting(self, "n_clusters"))
        self.genes_ = np.sort(one_from_each(self.labels_, 1, seed_of(self))[0])
        return self
