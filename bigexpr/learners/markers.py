"""Marker genes: those that best follow the outcome, within studies and beyond the covariates."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.gene_sums import GeneSums, map_gene_sums
from bigexpr.learners.study_design import StudyDesign
from bigexpr.store.unit import Unit

# Laboratories and protocols move a gene by about this much, however steady it is in one.
_LEAST_SEQUENCING_NOISE = 0.5  # log2 CPM
_LEAST_RANK_NOISE = 0.1
_AVERAGE_GENE_WORTH = 2  # studies: a few say little of how far one gene shifts between them
_MARKING = 10  # how much worse it is for a reference to follow the classes than to be noisy
_DISAGREEMENT = 16  # with two classes, four times the variance of their difference between studies


@dataclass(frozen=True)
class Markers:
    """All classes' markers in one list.

    Attributes:
        genes: positions, best first: each class's best, then each one's second best, and so on.
        depths: for each, the place in a class's list at which it first came, from 0.
        scales: for each, its deviation within classes, in and between studies, with the floor.
        references: positions of steady genes, if the markers are to be measured against any.
    """

    genes: np.ndarray
    depths: np.ndarray
    scales: np.ndarray
    references: np.ndarray


def screened_genes(cohort: Cohort, trainings: np.ndarray, n: int) -> list[np.ndarray]:
    """For each row of the (fit, sample) mask, up to `n` genes, best first, by its samples alone."""
    unit, covariates = cohort.matrix.unit, standard_covariates(cohort)
    if cohort.outcome.kind == "classes":
        return map_gene_sums(
            lambda sums: find_markers(sums, StudyDesign.of(sums), n, unit).genes[:n],
            cohort,
            trainings,
            [covariates] * len(trainings),
        )
    columns = []
    for rows in trainings:
        target = np.zeros((len(cohort), 1))
        target[rows] = cohort.outcome.take(np.flatnonzero(rows)).targets(cohort.studies[rows])
        columns.append(np.hstack([covariates, target]))
    return map_gene_sums(lambda sums: _correlated(sums, n, unit), cohort, trainings, columns)


def standard_covariates(cohort: Cohort) -> np.ndarray:
    """(sample, covariate) over `covariate_scales`, so that none is lost beside a larger one."""
    return cohort.covariates.to_numpy(float) / covariate_scales(cohort)


def covariate_scales(cohort: Cohort) -> np.ndarray:
    values = cohort.covariates.to_numpy(float)
    return np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)


def regression(products: np.ndarray, with_others: np.ndarray, n_samples: float) -> np.ndarray:
    """Slopes on standard covariates, from summed products. What does not vary gets none."""
    sizes, axes = np.linalg.eigh(products)
    kept = sizes > 1e-9 * n_samples
    return axes[:, kept] / sizes[kept] @ (axes[:, kept].T @ with_others)


def find_markers(
    sums: GeneSums, design: StudyDesign, depth: int, unit: Unit, n_references: int = 0
) -> Markers:
    """Each class's `depth` best genes by a moderated t statistic.

    A floor under the deviation keeps out small, steady differences. They are the first to
    disappear in another laboratory, and among thousands of genes the likeliest to be luck.
    A sample's overall level must cancel out, so without references genes go up and down in turn.
    """
    cells, sizes, means = sums.cells, sums.sizes, sums.means
    within = design.sample_weights @ sums.squares
    varies = (within > 0) | (np.ptp(means[sizes > 0], axis=0) > 1e-9 * np.abs(means).max(axis=0))
    if len(sums.products):
        slopes = regression(sums.column_products, sums.products, sizes.sum())
        means = means - sums.column_means @ slopes
        explained = (slopes * sums.products).sum(axis=0)
        within *= np.maximum(1 - explained / np.maximum(sums.squares.sum(axis=0), 1e-300), 0)

    levels = design.to_levels @ means
    cell_shares = design.sample_weights[cells.studies] * sizes
    between = disagreement = np.zeros(len(within))
    if (n_studies := np.count_nonzero(design.study_weights)) > 1:
        shifts = design.to_shifts @ means
        misfit = cell_shares @ np.square(means - cells.classes @ levels - shifts[cells.studies])
        within += misfit
        spare = np.count_nonzero(sizes) - np.count_nonzero(sizes @ cells.classes) - n_studies + 1
        by_chance = within * max(spare, 0) / sizes.sum()
        disagreement = _DISAGREEMENT * np.maximum(misfit - by_chance, 0)
        squares = n_studies * design.study_weights @ np.square(shifts)
        between = squares + _AVERAGE_GENE_WORTH * squares.mean() / (n_studies - 1)
        between /= n_studies - 1 + _AVERAGE_GENE_WORTH
    noise = within + between + _floor(within[varies], unit)

    shares = (cell_shares @ cells.classes)[:, None]
    offsets = levels - shares.T @ levels
    gaps = offsets / np.maximum(1 - shares, 1e-12)
    spread = shares[:, 0] @ offsets**2
    among_others = np.maximum(spread - shares * gaps * offsets, 0)
    statistics = gaps / np.sqrt(noise + disagreement + among_others)
    candidates = np.flatnonzero(varies)
    references, best = candidates[:0], _up_and_down
    if 0 < n_references <= len(candidates) // 10:
        # The dimmer half are mostly background, which need not follow an array's level.
        bright = candidates[_largest((shares[:, 0] @ levels)[candidates], len(candidates) // 2)]
        references = bright[_largest(-(within + _MARKING * spread)[bright], n_references)]
        candidates, best = np.setdiff1d(candidates, references), _either_way
    lists = np.array([best(row[candidates], depth) for row in statistics[shares[:, 0] > 0]])
    in_turn = lists.T.ravel()
    firsts = np.sort(np.unique(in_turn, return_index=True)[1])
    genes = candidates[in_turn[firsts]]
    return Markers(genes, firsts // len(lists), np.sqrt(noise[genes]), references)


def _correlated(sums: GeneSums, n: int, unit: Unit) -> np.ndarray:
    """The genes of largest moderated correlation with the last column, given the others."""
    n_samples, squares = sums.sizes.sum(), sums.squares.sum(axis=0)
    slopes = regression(sums.column_products[:-1, :-1], sums.products[:-1], n_samples)
    products = sums.products[-1] - sums.column_products[-1, :-1] @ slopes
    candidates = np.flatnonzero(squares)
    noise = np.maximum(squares - (slopes * sums.products[:-1]).sum(axis=0), 0)[candidates]
    noise /= n_samples
    sizes = np.abs(products[candidates]) / np.sqrt(noise + _floor(noise, unit))
    return candidates[_largest(sizes, n)]


def _floor(variances: np.ndarray, unit: Unit) -> float:
    least = _LEAST_SEQUENCING_NOISE if unit.is_sequencing else 1e-6
    least = _LEAST_RANK_NOISE if unit.name == "ranks" else least
    return max(float(np.median(variances)) if len(variances) else 0.0, least**2)


def _either_way(statistics: np.ndarray, count: int) -> np.ndarray:
    return _largest(np.abs(statistics), count)


def _up_and_down(statistics: np.ndarray, count: int) -> np.ndarray:
    """The stronger side goes first."""
    if len(statistics) and statistics.max() < -statistics.min():
        statistics = -statistics
    sides = [_largest(side, (count + 1) // 2) for side in (statistics, -statistics)]
    return np.column_stack(sides).ravel()[:count]


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Positions of up to `count` largest values, largest first; the earlier wins a tie."""
    count = min(count, len(values))
    if count == 0:
        return np.empty(0, dtype=np.int64)
    best = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return best[np.argsort(-values[best], kind="stable")[:count]]
