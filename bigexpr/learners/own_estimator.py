"""A user's scikit-learn classifier, tuned by dask-ml's grid search on folds by donor."""

from typing import Any

import numpy as np

from bigexpr import cluster
from bigexpr.learners.classic.foreign import ForeignCalls, ForeignProbabilities, seeded_clone
from bigexpr.learners.fit import RecipeFit
from bigexpr.stats.splits import donor_folds

_N_FOLDS = 5


def fit_own_estimator(
    estimator: Any,
    param_grid: Any,
    features: np.ndarray,
    codes: np.ndarray,
    donors: np.ndarray,
    seed: int,
) -> RecipeFit:
    estimator = seeded_clone(estimator, seed)
    method = f"A scikit-learn {type(estimator).__name__} was fitted to the training samples."
    if param_grid is not None:
        folds = donor_folds(codes, donors, _N_FOLDS, seed)
        best = _search(estimator, param_grid, features, codes, folds)
        estimator.set_params(**best)
        chosen = ", ".join(f"{name}={value!r}" for name, value in best.items())
        method += (
            f" A grid search by {folds.max() + 1}-fold cross-validation within them chose {chosen}."
        )
    estimator.fit(features.copy(), codes)  # A copy, since an estimator may scale in place.
    wrapper = ForeignProbabilities if hasattr(estimator, "predict_proba") else ForeignCalls
    return RecipeFit(wrapper(estimator, int(codes.max()) + 1), method)


def _search(
    estimator: Any, param_grid: Any, features: np.ndarray, codes: np.ndarray, folds: np.ndarray
) -> dict[str, Any]:
    from dask_ml.model_selection import GridSearchCV
    from sklearn.model_selection import PredefinedSplit

    where = cluster.resources()
    search = GridSearchCV(
        estimator,
        param_grid,
        cv=PredefinedSplit(folds),
        iid=False,
        refit=False,
        cache_cv=False,
        scheduler=where.client or "threading",
        n_jobs=where.threads,
    )
    results = search.fit(features, codes).cv_results_
    return results["params"][np.argmax(results["mean_test_score"])]
