"""The `auto` recipe: ridge classifiers on ever longer lists of markers, averaged and calibrated.

A short list is best where a few genes carry the signal, and a long one where it is spread thin.
Their average is close to the better of the two without having to choose on a few dozen samples,
and is still one linear model. Inner cross-validation, which finds the markers afresh in each
fold, moves off the default length or penalty only on clear evidence, and sets the probabilities.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bigexpr import cluster
from bigexpr.cluster import blas
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.gene_sums import map_gene_sums
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.learners.marker_ladder import Ladder, Problem, window
from bigexpr.learners.marker_passes import MarkerValues
from bigexpr.learners.markers import covariate_scales, screened_genes, standard_covariates
from bigexpr.learners.probabilities import Calibration, calibrate
from bigexpr.learners.study_folds import InnerFolds
from bigexpr.learners.tuning import Tuning

_SHORTEST_STEP = 2  # fewer genes than this cannot spare the ones that new data lack
_MOST_GENES = 3000
_CLEAR_GAIN = 0.01  # in log-loss; on separable classes, smaller gains are only sharper odds
_LENGTH_COST = 0.01  # for each step past the default, since a long list is harder to read


@dataclass(frozen=True)
class _Grid:
    """The settings to try.

    Attributes:
        depths: markers for each class.
        penalties: in mean eigenvalues of the samples' Gram matrix. The first is the default.
    """

    depths: tuple[int, ...]
    penalties: tuple[float, ...]
    default_step: int


_ONE_COHORT = _Grid((6, 10, 30, 100, 300, 1000), (1.0, 0.1), 3)
# The fine contrasts between correlated genes that a light penalty finds do not travel.
_TRAVELLING = _Grid((6, 10, 30, 100, 300), (10.0, 3.0), 4)


@dataclass(frozen=True)
class MarkerRidge(Learner):
    """The learner of `auto` for classes. It uses at most `screen` genes."""

    screen: int | None = None

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        with blas.single_threaded():  # so that the last bits do not depend on the cores
            return self._fit(cohort, seed)

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        return screened_genes(cohort, trainings, min(most, self.screen or most))

    def _fit(self, cohort: Cohort, seed: int) -> Fit:
        unit, folds = cohort.matrix.unit, InnerFolds.of(cohort, seed)
        grid = _TRAVELLING if cohort.n_studies > 1 or unit.name == "ranks" else _ONE_COHORT
        most = min(self.screen or _MOST_GENES, _MOST_GENES)
        trainings = np.vstack([np.ones(len(cohort), dtype=bool), folds.trainings])
        pose = partial(Problem.of, depths=grid.depths, most=most, unit=unit)
        columns = [standard_covariates(cohort)] * len(trainings)
        problems = map_gene_sums(pose, cohort, trainings, columns)
        values = MarkerValues.of(cohort, problems)
        whole, *inner = values.ladders(problems, grid.penalties)

        added, alone = values.scores(inner, folds.numbers)
        shares = np.array([ladder.problem.shares for ladder in inner])[folds.numbers]

        def parts(setting: tuple[int, ...]) -> np.ndarray:
            if whole.problem.n_covariates:
                return np.array([added[setting], alone + shares])
            return (added[setting] + shares)[None]

        def calibrated(setting: tuple[int, ...]) -> Calibration:
            return calibrate(parts(setting), cohort.outcome.groups, folds.weights)

        calibrations = list(cluster.map_threads(calibrated, np.ndindex(added.shape[:2])))
        losses = np.array([folds.by_unit(fitted.losses) for fitted in calibrations])
        losses = losses.reshape(*added.shape[:2], -1)
        penalty, step = _choose(losses, grid.default_step)
        calibrations = calibrations[penalty * len(grid.depths) :][: len(grid.depths)]

        steps = [_linear(whole, penalty, *each, cohort) for each in enumerate(calibrations)]
        path = np.zeros((len(steps), len(whole.alone), len(whole.problem.read)))
        for row, linear in zip(path, steps, strict=True):
            row[:, np.isin(whole.problem.read, linear.genes)] = linear.coefficients
        deviances = 2 * losses[penalty]
        tuning = Tuning(
            parameter="markers for each class",
            values=np.array(grid.depths),
            n_genes=np.array([len(linear.genes) for linear in steps]),
            cv_mean=deviances.mean(axis=1),
            cv_se=deviances.std(axis=1, ddof=1) / np.sqrt(deviances.shape[1]),
            index_best=int(deviances.mean(axis=1).argmin()),
            index_chosen=step,
            n_folds=len(inner),
            genes=whole.problem.read,
            coefficients=path,
        )
        held_out = _from_first(calibrations[step].applied(parts((penalty, step))).T).T
        method = _method(cohort, folds, whole.problem, grid.penalties[penalty], step)
        return Fit(steps[step], method, tuning, held_out)


def _choose(losses: np.ndarray, default: int) -> tuple[int, int]:
    """From (penalty, step, unit) losses, the setting that most surely beats the default."""
    gains = losses[0, default] - losses
    errors = gains.std(axis=2, ddof=1) / np.sqrt(gains.shape[2])
    assured = gains.mean(axis=2) - np.maximum(errors, _CLEAR_GAIN)
    assured -= _LENGTH_COST * np.maximum(np.arange(losses.shape[1]) - default, 0)
    assured[:, :_SHORTEST_STEP] = -np.inf
    if assured.max() <= 0:
        return 0, default
    penalty, step = np.unravel_index(assured.argmax(), assured.shape)
    return int(penalty), int(step)


def _linear(
    ladder: Ladder, penalty: int, step: int, calibration: Calibration, cohort: Cohort
) -> Linear:
    problem, slopes = ladder.problem, calibration.slopes
    c, length = problem.n_covariates, problem.lengths[step]
    weights = slopes[0] * ladder.weights[penalty, step]
    weights[:, :c] += slopes[-1] * ladder.alone
    intercepts = slopes[-1] * problem.shares + calibration.intercepts - weights @ problem.centre
    weights = _from_first(weights)
    of_markers, n_references = weights[:, c : c + length], len(problem.references)
    of_each_reference = -of_markers.sum(axis=1, keepdims=True) / max(n_references, 1)
    used = np.r_[:length, len(problem.genes) : len(problem.read)]
    return Linear(
        genes=problem.read[used],
        coefficients=np.hstack([of_markers, of_each_reference.repeat(n_references, axis=1)]),
        intercepts=_from_first(intercepts),
        deviations=problem.deviations[used],
        covariate_coefficients=weights[:, :c] / covariate_scales(cohort),
    )


def _from_first(by_class: np.ndarray) -> np.ndarray:
    """With two classes, the second's row becomes the log odds."""
    return by_class - by_class[0] if len(by_class) == 2 else by_class


def _method(cohort: Cohort, folds: InnerFolds, problem: Problem, penalty: float, step: int) -> str:
    lengths = problem.lengths[window(step)]
    sentences = [
        f"Ridge classifiers (relative penalty {penalty:g}) were fitted to the best "
        f"{', '.join(map(str, np.unique(lengths)))} marker genes by a moderated t statistic, "
        "and averaged."
    ]
    if len(problem.references):
        sentences.append(
            f"Markers were measured against the mean of {len(problem.references)} steady genes."
        )
    if cohort.n_studies > 1:
        sentences.append(
            "Classes were compared within studies and weighted equally, and genes were penalised "
            "for differing between studies."
        )
    if len(cohort.covariates.columns):
        sentences.append("Covariates entered unpenalised, and markers were adjusted for them.")
    sentences.append(
        "The lengths, the penalty and the calibration of the probabilities came from "
        f"{len(folds.trainings)}-fold cross-validation {'by study ' * folds.by_study}within the "
        "training samples, with the markers found again in each fold."
    )
    return " ".join(sentences)
