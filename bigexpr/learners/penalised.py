"""The `lasso` and `elastic-net` recipes: the logistic path, read at one standard error."""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.fit import RecipeFit, Tuning
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.learners.linear import LinearClassifier, softmax
from bigexpr.learners.path import PathFit, cross_validate_path
from bigexpr.learners.path.entry import first_to_enter
from bigexpr.stats.splits import donor_folds

N_FOLDS = 10
_PATIENCE = 15
_PANEL_L1_RATIO = 0.01


@dataclass(frozen=True)
class Path(Learner):
    """The lasso or elastic net. With `screen`, each fit may use only that many genes."""

    l1_ratio: float = 1.0
    screen: int | None = None

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        folds, codes = cohort.folds(N_FOLDS, seed), cohort.outcome.groups
        path = cross_validate_path(
            cohort.features, codes, folds, l1_ratio=self.l1_ratio, patience=_PATIENCE
        )
        n_folds, found = int(folds.max()) + 1, _classifier(path)
        none = np.zeros((len(found.intercepts), cohort.covariates.shape[1]))
        linear = Linear(found.genes, found.coefficients, found.intercepts, found.deviations, none)
        held_out = _for_every_class(path.held_out_scores[path.index_1se].astype(float))
        return Fit(linear, _method(path, n_folds, self.l1_ratio), _tuning(path, n_folds), held_out)

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        codes = cohort.outcome.groups
        return first_to_enter(cohort.features, codes, trainings, most, self.l1_ratio)


def fit_penalised(
    features: np.ndarray,
    codes: np.ndarray,
    donors: np.ndarray,
    sequencing: bool,
    seed: int,
    max_genes: int | None,
    l1_ratio: float,
) -> RecipeFit:
    folds = donor_folds(codes, donors, N_FOLDS, seed)
    # With more samples than genes the path runs deep into overfitting, where most of its time goes.
    patience = _PATIENCE if features.shape[0] > features.shape[1] else None
    path = cross_validate_path(features, codes, folds, l1_ratio=l1_ratio, patience=patience)
    n_folds, chosen = int(folds.max()) + 1, path.index_1se
    method = _method(path, n_folds, l1_ratio)

    final = path
    if max_genes is not None and path.n_genes[chosen] > max_genes:
        # Where the path has so few genes, it is shrunk too hard ever to call a small class.
        first = _order_of_entry(path)[:max_genes]
        panel = np.sort(path.genes[first])
        final = cross_validate_path(features[:, panel], codes, folds, l1_ratio=_PANEL_L1_RATIO)
        final = replace(final, genes=panel[final.genes], deviations=path.deviations)
        chosen = int(_entry_steps(path)[first].max())
        method += (
            f" As that has over {max_genes} genes, the first {max_genes} to enter the path"
            f"{', for each class in turn,' * (path.intercepts.shape[1] > 1)} were "
            "refitted by themselves, with a ridge-like penalty chosen in the same way."
        )

    classifier = _classifier(final)
    tuning = _tuning(path, n_folds)
    stability = path.fold_shares[chosen, np.searchsorted(path.genes, classifier.genes)]
    scores = _for_every_class(final.held_out_scores[final.index_1se].astype(float))
    return RecipeFit(classifier, method, tuning, stability, softmax(scores))


def _tuning(path: PathFit, n_folds: int) -> Tuning:
    return Tuning(
        parameter="λ",
        values=path.lambdas,
        n_genes=path.n_genes,
        cv_mean=path.cv_mean,
        cv_se=path.cv_se,
        index_best=path.index_min,
        index_chosen=path.index_1se,
        n_folds=n_folds,
        genes=path.genes,
        coefficients=_for_every_class(path.coefficients),
    )


def _classifier(path: PathFit) -> LinearClassifier:
    coefficients = _for_every_class(path.coefficients)[path.index_1se]
    intercepts = _for_every_class(path.intercepts)[path.index_1se]
    used = coefficients.any(axis=0)
    genes = path.genes[used]
    return LinearClassifier(
        genes, coefficients.compress(used, axis=1), intercepts, path.deviations[genes], genes[:0]
    )


def _for_every_class(values: np.ndarray) -> np.ndarray:
    """With two classes the path has only the second's log odds on axis 1; the first's are zero."""
    return np.insert(values, 0, 0, axis=1) if values.shape[1] == 1 else values


def _entry_steps(path: PathFit) -> np.ndarray:
    return path.coefficients.any(axis=1).argmax(axis=0)


def _order_of_entry(path: PathFit) -> np.ndarray:
    """Positions among `path.genes`. Of those that enter together, the stronger comes first.

    Classes take turns, or those that are easiest to tell would fill the panel.
    """
    sizes = np.abs(path.coefficients) * path.deviations[path.genes]
    entry = _entry_steps(path)
    on_entry = sizes[entry, :, np.arange(len(entry))]
    order = np.lexsort([-on_entry.max(axis=1), entry])
    owners = np.eye(sizes.shape[1], dtype=bool)[on_entry[order].argmax(axis=1)]
    turns = owners.cumsum(axis=0)[owners]
    return order[np.argsort(turns, kind="stable")]


def _method(path: PathFit, n_folds: int, l1_ratio: float) -> str:
    penalty = "A lasso" if l1_ratio == 1 else f"An elastic-net (mixing {l1_ratio:g})"
    family = "logistic" if path.intercepts.shape[1] == 1 else "multinomial"
    return (
        f"{penalty} {family} regression was fitted to standardised genes along "
        f"{len(path.lambdas)} values of λ. Within the training samples, {n_folds}-fold "
        "cross-validation of the deviance chose the largest λ within one standard error of the "
        f"minimum ({path.lambdas[path.index_1se]:.3g})."
    )
