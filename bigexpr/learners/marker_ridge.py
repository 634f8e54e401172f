"""The `auto` recipe: ridge classifiers on ever longer lists of markers, averaged and calibrated.

A short list is best where a few genes carry the signal, and a long one where it is spread thin.
Their average is close to the better of the two without having to choose on a few dozen samples,
and is still one linear model. Inner cross-validation, which finds the markers afresh in each
fold, moves off the default length or penalty only on clear evidence, and sets the probabilities.
"""

from dataclasses import dataclass

import numpy as np

from bigexpr import cluster
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.fit import RecipeFit, Tuning
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.learners.linear import LinearClassifier, softmax
from bigexpr.learners.markers import find_markers, screened_genes
from bigexpr.learners.probabilities import Calibration, calibrate
from bigexpr.stats.anova import class_moments
from bigexpr.stats.splits import donor_folds

DEPTHS = (6, 10, 30, 100, 300, 1000)  # markers for each class
PENALTIES = (1.0, 0.1)  # in mean eigenvalues of the samples' Gram matrix
N_FOLDS = 5
_AVERAGED = 4  # a step averages the list of its depth with the three before it
_DEFAULT_STEP = 3
_SHORTEST_STEP = 2  # fewer genes than this cannot spare the ones that new data lack
_MOST_GENES = 3000
_CLEAR_GAIN = 0.01  # in log-loss; on separable classes, smaller gains are only sharper odds
_LENGTH_COST = 0.01  # for each step past the default, since a long list is harder to read


@dataclass(frozen=True)
class _Ladder:
    """Least-squares fits to class indicators. `weights` is (penalty, step, class, gene)."""

    genes: np.ndarray
    lengths: np.ndarray
    centre: np.ndarray
    shares: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        """(penalty, step, sample, class)."""
        centred = features.take(self.genes, axis=1) - self.centre
        return centred @ self.weights.swapaxes(2, 3) + self.shares


@dataclass(frozen=True)
class MarkerRidge(Learner):
    """The learner of `auto` for classes. It uses at most `screen` genes."""

    screen: int | None = None

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        folds, codes = cohort.folds(N_FOLDS, seed), cohort.outcome.groups
        fit = _fit(cohort.features, codes, folds, cohort.matrix.unit.is_sequencing, self.screen)
        found = fit.classifier
        assert isinstance(found, LinearClassifier)
        assert fit.held_out is not None
        none = np.empty((len(found.intercepts), 0))
        linear = Linear(found.genes, found.coefficients, found.intercepts, found.deviations, none)
        return Fit(linear, fit.method, fit.tuning, np.log(np.maximum(fit.held_out, 1e-300)))

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        return screened_genes(cohort, trainings, min(most, self.screen or most))


def fit_marker_ridge(
    features: np.ndarray,
    codes: np.ndarray,
    donors: np.ndarray,
    sequencing: bool,
    seed: int,
    max_genes: int | None = None,
) -> RecipeFit:
    return _fit(features, codes, donor_folds(codes, donors, N_FOLDS, seed), sequencing, max_genes)


def _fit(
    features: np.ndarray,
    codes: np.ndarray,
    folds: np.ndarray,
    sequencing: bool,
    max_genes: int | None,
) -> RecipeFit:
    held_out = [folds == fold for fold in range(-1, folds.max() + 1)]
    most = min(max_genes or _MOST_GENES, _MOST_GENES)
    width = min(most, features.shape[1], DEPTHS[-1] * (codes.max() + 1))
    each, held = (
        8 * width * (2 * len(codes) + 3 * min(width, len(codes))),
        features.nbytes,
    )
    cluster.require_memory(held + each, "The auto recipe", "use fewer genes with --max-genes")
    with cluster.threads_within(each, held):
        ladders = cluster.map_threads(_fit_ladder, held_out, features, codes, sequencing, most)
        whole, *parts = ladders

    scores = np.empty((len(PENALTIES), len(DEPTHS), len(codes), codes.max() + 1))
    for ladder, rows in zip(parts, held_out[1:], strict=True):
        scores[:, :, rows] = ladder.scores(features[rows])
    calibrations = [[calibrate(step, codes) for step in steps] for steps in scores]
    losses = np.array([[fitted.losses for fitted in steps] for steps in calibrations])
    penalty, step = _choose(losses)

    chosen: Calibration = calibrations[penalty][step]
    slopes = np.array([fitted.slope for fitted in calibrations[penalty]])
    path = whole.weights[penalty] * slopes[:, None, None]
    intercepts = chosen.applied(whole.shares) - path[step] @ whole.centre
    if len(intercepts) == 2:
        path, intercepts = path - path[:, :1], intercepts - intercepts[0]
    used = slice(whole.lengths[step])
    signature = whole.genes[used]
    again = [np.isin(signature, ladder.genes[: ladder.lengths[step]]) for ladder in parts]
    classifier = LinearClassifier(
        signature, path[step, :, used].copy(), intercepts, whole.deviations[used], signature[:0]
    )

    deviances = 2 * losses[penalty]
    tuning = Tuning(
        parameter="markers for each class",
        values=np.array(DEPTHS),
        n_genes=whole.lengths,
        cv_mean=deviances.mean(axis=1),
        cv_se=deviances.std(axis=1, ddof=1) / np.sqrt(len(codes)),
        index_best=int(deviances.mean(axis=1).argmin()),
        index_chosen=step,
        n_folds=len(parts),
        genes=whole.genes,
        coefficients=path,
    )
    lengths = ", ".join(map(str, np.unique(whole.lengths[_window(step)])))
    method = (
        f"Ridge classifiers (relative penalty {PENALTIES[penalty]:g}) were fitted to the best "
        f"{lengths} marker genes by a moderated t statistic, and averaged. The lengths, the "
        f"penalty and the calibration of the probabilities came from {len(parts)}-fold "
        "cross-validation within the training samples, with the markers found again in each fold."
    )
    probabilities = softmax(chosen.applied(scores[penalty, step]))
    return RecipeFit(classifier, method, tuning, np.mean(again, axis=0), probabilities)


def _choose(losses: np.ndarray) -> tuple[int, int]:
    """From (penalty, step, sample) losses, the setting that most surely beats the default."""
    gains = losses[0, _DEFAULT_STEP] - losses
    errors = gains.std(axis=2, ddof=1) / np.sqrt(gains.shape[2])
    assured = gains.mean(axis=2) - np.maximum(errors, _CLEAR_GAIN)
    assured -= _LENGTH_COST * np.maximum(np.arange(len(DEPTHS)) - _DEFAULT_STEP, 0)
    assured[:, :_SHORTEST_STEP] = -np.inf
    if assured.max() <= 0:
        return 0, _DEFAULT_STEP
    penalty, step = np.unravel_index(assured.argmax(), assured.shape)
    return int(penalty), int(step)


def _fit_ladder(
    held_out: np.ndarray, features: np.ndarray, codes: np.ndarray, sequencing: bool, most: int
) -> _Ladder:
    n_classes = codes.max() + 1
    moments = class_moments(features, np.where(held_out, -1, codes), n_classes)
    markers = find_markers(moments, DEPTHS[-1], sequencing)
    genes, scales = markers.genes[:most], markers.scales[:most]
    lengths = np.minimum(np.searchsorted(markers.depths, DEPTHS), most)

    # Halfway to balanced classes: ridge otherwise shrinks a rare class until it is never called.
    codes = codes[~held_out]
    emphasis = np.bincount(codes)[codes] ** -0.5
    emphasis /= emphasis.sum()
    values, targets = (
        features.take(genes, axis=1)[~held_out].astype(float),
        np.eye(n_classes)[codes],
    )
    centre, shares, deviations = emphasis @ values, emphasis @ targets, values.std(axis=0)
    values -= centre
    values /= scales
    values *= np.sqrt(emphasis)[:, None]
    targets = (targets - shares) * np.sqrt(emphasis)[:, None]

    fits = np.zeros((len(PENALTIES), len(DEPTHS), n_classes, len(genes)))
    for length in np.unique(lengths[lengths > 0]):
        # Weights that sum to zero ignore a sample's overall level, so that a signature still
        # works where its genes alone were measured and TMM has little to go on.
        level = 1 / scales[:length] if sequencing and length > 1 else None
        weights = _ridge(values[:, :length], targets, level) / scales[:length]
        fits[:, lengths == length, :, :length] = weights[:, None]
    averaged = [fits[:, _window(step)].mean(axis=1) for step in range(len(DEPTHS))]
    return _Ladder(genes, lengths, centre, shares, deviations, np.stack(averaged, axis=1))


def _window(step: int) -> slice:
    return slice(max(step + 1 - _AVERAGED, 0), step + 1)


def _ridge(values: np.ndarray, targets: np.ndarray, ignored: np.ndarray | None) -> np.ndarray:
    """(penalty, class, gene) weights, at right angles to `ignored`; by the smaller Gram matrix."""
    if ignored is not None:
        along = np.outer(values @ ignored, ignored / (ignored @ ignored))
        values = np.subtract(values, along, out=along)
    n_samples, n_genes = values.shape
    is_wide = n_genes > n_samples
    gram = values @ values.T if is_wide else values.T @ values
    right = targets if is_wide else values.T @ targets
    diagonal = gram.diagonal().copy()
    solutions = []
    for penalty in PENALTIES:
        np.fill_diagonal(gram, diagonal + penalty * (diagonal.sum() / n_samples or 1.0))
        solved = np.linalg.solve(gram, right).T
        solutions.append(solved @ values if is_wide else solved)
    return np.array(solutions)
