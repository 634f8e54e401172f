"""The recipes: from normalised features and labels to a classifier, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bigexpr.learners.fit import RecipeFit
from bigexpr.learners.linear import LinearClassifier
from bigexpr.learners.marker_ridge import fit_marker_ridge
from bigexpr.learners.penalised import fit_penalised
from bigexpr.stats.anova import class_moments
from bigexpr.store.scales import within_sample_ranks

_WELL_MEASURED_CPM = 10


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
    fit = fit_penalised(ranks, codes, donors, sequencing, seed, max_genes, l1_ratio=0.5)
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
    "lasso": partial(fit_penalised, l1_ratio=1.0),
    "elastic-net": partial(fit_penalised, l1_ratio=0.5),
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
