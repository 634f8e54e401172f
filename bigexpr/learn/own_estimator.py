"""A user's scikit-learn classifier, tuned by dask-ml's grid search on folds by donor."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from bigexpr import cluster
from bigexpr.learn.recipe_fit import RecipeFit
from bigexpr.validation.splits import donor_folds

_N_FOLDS = 5


@dataclass(frozen=True)
class OwnEstimator:
    gives_probabilities: ClassVar[bool] = True

    estimator: Any

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.estimator.predict_proba(features)

    def gene_weights(self, n_genes: int) -> np.ndarray:
        """Equal, since an arbitrary estimator may lean on any gene."""
        return np.ones(n_genes)

    def training_values_held(self) -> str:
        return "whatever the estimator keeps"


class OwnVoter(OwnEstimator):
    """One that gives only its call, as `SVC` does by default."""

    gives_probabilities: ClassVar[bool] = False

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return np.eye(len(self.estimator.classes_))[self.estimator.predict(features)]


def fit_own_estimator(
    estimator: Any,
    param_grid: Any,
    features: np.ndarray,
    codes: np.ndarray,
    donors: np.ndarray,
    seed: int,
) -> RecipeFit:
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    method = f"A scikit-learn {type(estimator).__name__} was fitted to the training samples."
    if param_grid is not None:
        best, n_folds = _search(estimator, param_grid, features, codes, donors, seed)
        estimator.set_params(**best)
        chosen = ", ".join(f"{name}={value!r}" for name, value in best.items())
        method += f" A grid search by {n_folds}-fold cross-validation within them chose {chosen}."
    estimator.fit(features, codes)
    wrapper = OwnEstimator if hasattr(estimator, "predict_proba") else OwnVoter
    return RecipeFit(wrapper(estimator), method)


def _search(
    estimator: Any,
    param_grid: Any,
    features: np.ndarray,
    codes: np.ndarray,
    donors: np.ndarray,
    seed: int,
) -> tuple[dict[str, Any], int]:
    from dask_ml.model_selection import GridSearchCV
    from sklearn.model_selection import PredefinedSplit

    where = cluster.resources()
    folds = PredefinedSplit(donor_folds(codes, donors, _N_FOLDS, seed))
    search = GridSearchCV(
        estimator,
        param_grid,
        cv=folds,
        iid=False,
        refit=False,
        cache_cv=False,
        scheduler=where.client or "threading",
        n_jobs=where.threads,
    )
    results = search.fit(features, codes).cv_results_
    return results["params"][np.argmax(results["mean_test_score"])], folds.get_n_splits()
