"""The recipes: from normalised features and labels to a classifier, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bigexpr.learn.linear import LinearClassifier, softmax, within_sample_ranks
from bigexpr.learn.marker_ridge import fit_marker_ridge
from bigexpr.learn.recipe_fit import RecipeFit, Tuning
from bigexpr.preprocess.anova import class_moments
from bigexpr.validation.splits import donor_folds

N_FOLDS = 10
_PATIENCE = 15
_WELL_MEASURED_CPM = 10


def _fit_path(
    features: np.ndarray,
    codes: np.ndarray,
    donors: np.ndarray,
    sequencing: bool,
    seed: int,
    max_genes: int | None,
    l1_ratio: float,
) -> RecipeFit:
    """The penalised logistic path, at the largest λ within one standard error of the best."""
    from bigexpr.learn.path import cross_validate_path

    folds = donor_folds(codes, donors, N_FOLDS, seed)
    # With more samples than genes the path runs deep into overfitting, where most of its time goes.
    patience = _PATIENCE if features.shape[0] > features.shape[1] else None
    path = cross_validate_path(
        features, codes, folds, l1_ratio=l1_ratio, max_genes=max_genes, patience=patience
    )
    coefficients, intercepts = path.coefficients, path.intercepts[path.index_1se]
    scores = path.held_out_scores[path.index_1se].astype(float)
    if coefficients.shape[1] == 1:
        scores = np.pad(scores, [(0, 0), (1, 0)])
        coefficients = np.pad(coefficients, [(0, 0), (1, 0), (0, 0)])
        intercepts = np.r_[0, intercepts]
    used = coefficients[path.index_1se].any(axis=0)
    genes = path.genes[used]
    classifier = LinearClassifier(
        genes,
        np.ascontiguousarray(coefficients[path.index_1se][:, used]),
        intercepts,
        path.deviations[genes],
        ranked_among=genes[:0],
    )
    tuning = Tuning(
        parameter="λ",
        values=path.lambdas,
        n_genes=path.n_genes,
        cv_mean=path.cv_mean,
        cv_se=path.cv_se,
        index_best=path.index_min,
        index_chosen=path.index_1se,
        n_folds=int(folds.max()) + 1,
        genes=path.genes,
        coefficients=coefficients,
    )
    penalty = "lasso" if l1_ratio == 1 else f"elastic-net (mixing {l1_ratio:g})"
    family = "logistic" if len(intercepts) == 2 else "multinomial"
    method = (
        f"A {penalty} {family} regression was fitted to standardised genes along "
        f"{len(path.lambdas)} values of λ. {tuning.n_folds}-fold cross-validation of the deviance "
        "within the training samples chose the largest λ within one standard error of the "
        f"minimum ({path.lambdas[path.index_1se]:.3g})."
    )
    stability = path.fold_shares[path.index_1se][used]
    return RecipeFit(classifier, method, tuning, stability, softmax(scores))


def _fit_ranks(
    features: np.ndarray,
    codes: np.ndarray,
    donors: np.ndarray,
    sequencing: bool,
    seed: int,
    max_genes: int | None,
) -> RecipeFit:
    """The elastic net on within-sample ranks. Ranks among barely seen genes are mostly noise."""
    among, which = np.arange(features.shape[1]), "all genes"
    if sequencing:
        levels = class_moments(features, codes, codes.max() + 1).means.max(axis=0)
        least = min(np.log2(_WELL_MEASURED_CPM + 1), np.quantile(levels, 0.9))
        among = np.flatnonzero(levels >= least)
        which = f"the {len(among):,} genes that reach {2**least - 1:.3g} CPM in some class"
    ranks = within_sample_ranks(features.take(among, axis=1))
    fit = _fit_path(ranks, codes, donors, sequencing, seed, max_genes, l1_ratio=0.5)
    assert isinstance(fit.classifier, LinearClassifier)
    assert fit.tuning is not None
    return replace(
        fit,
        classifier=replace(fit.classifier, genes=among[fit.classifier.genes], ranked_among=among),
        tuning=replace(fit.tuning, genes=among[fit.tuning.genes]),
        method=f"Each sample's values were replaced by their ranks among {which}. {fit.method}",
    )


RECIPES: dict[str, Callable[..., RecipeFit]] = {
    "auto": fit_marker_ridge,
    "lasso": partial(_fit_path, l1_ratio=1.0),
    "elastic-net": partial(_fit_path, l1_ratio=0.5),
    "ranks": _fit_ranks,
}


def fit_recipe(
    name: str,
    features: np.ndarray,
    codes: np.ndarray,
    donors: np.ndarray,
    *,
    sequencing: bool,
    seed: int,
    max_genes: int | None = None,
) -> RecipeFit:
    """Fit to (sample, gene) features with nothing missing. Every class from 0 up must occur."""
    return RECIPES[name](features, codes, donors, sequencing, seed, max_genes)
