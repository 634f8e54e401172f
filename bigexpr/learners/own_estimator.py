"""A user's scikit-learn estimator, tuned by dask-ml's grid search on folds by donor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bigexpr import cluster
from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError
from bigexpr.learners.classic.foreign import (
    Foreign,
    ForeignLearner,
    require_estimator,
    seeded_clone,
)
from bigexpr.learners.learner import Fit, Learner
from bigexpr.learners.markers import screened_genes
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement

_N_FOLDS = 5


@dataclass(frozen=True, repr=False)
class OwnEstimator(Learner):
    """With `screen`, each fold of the search screens its own training samples."""

    estimator: Any
    param_grid: Any = None
    screen: int | None = None

    takes_covariates = ranks_genes = False

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        outcome = cohort.outcome
        if not isinstance(outcome, Classes | Measurement):
            raise InputError(
                "estimator= is for classes or a measurement. For survival, use a recipe."
            )
        require_estimator(self.estimator, "estimator=", isinstance(outcome, Measurement))
        estimator = seeded_clone(self.estimator, seed)
        method = f"A scikit-learn {type(estimator).__name__} was fitted to the training samples."
        if self.param_grid is not None:
            folds = cohort.folds(_N_FOLDS, seed)
            best = self._search(estimator, cohort, folds)
            estimator.set_params(**best)
            chosen = ", ".join(f"{name}={value!r}" for name, value in best.items())
            method += (
                f" A grid search by {folds.max() + 1}-fold cross-validation within them chose "
                f"{chosen}."
            )
        genes = self._genes(cohort, np.ones((1, len(cohort)), bool))[0]
        features = _features(cohort, genes)
        n_classes = len(outcome.names) if isinstance(outcome, Classes) else 0
        deviations = features.std(axis=0)
        estimator.fit(features, _y(cohort))
        return Fit(Foreign(estimator, n_classes, genes, deviations), method)

    def __repr__(self) -> str:
        return repr(ForeignLearner("", self.estimator))

    def _genes(self, cohort: Cohort, trainings: np.ndarray) -> list[np.ndarray]:
        if self.screen is None:
            return [np.arange(cohort.matrix.n_genes)] * len(trainings)
        return [np.sort(genes) for genes in screened_genes(cohort, trainings, self.screen)]

    def _search(self, estimator: Any, cohort: Cohort, folds: np.ndarray) -> dict[str, Any]:
        from dask_ml.model_selection import GridSearchCV
        from sklearn.model_selection import PredefinedSplit

        where, totals = cluster.resources(), 0
        trainings = folds != np.unique(folds)[:, None]
        for training, genes in zip(trainings, self._genes(cohort, trainings), strict=True):
            search = GridSearchCV(
                estimator,
                self.param_grid,
                cv=PredefinedSplit(-training.astype(int)),
                iid=False,
                refit=False,
                cache_cv=False,
                scheduler=where.client or "threading",
                n_jobs=where.threads,
            )
            results = search.fit(_features(cohort, genes), _y(cohort)).cv_results_
            totals += results["mean_test_score"]
        return results["params"][np.argmax(totals)]


def _features(cohort: Cohort, genes: np.ndarray) -> np.ndarray:
    """A copy, since an estimator may scale in place."""
    return cohort.matrix.take_genes(genes).load().values.T.copy()


def _y(cohort: Cohort) -> np.ndarray:
    outcome = cohort.outcome
    return outcome.values if isinstance(outcome, Measurement) else outcome.groups
