"""Ridge fits of class indicators to ever longer lists of markers, for one set of samples."""

from dataclasses import dataclass

import numpy as np

from bigexpr.learners.gene_sums import GeneSums
from bigexpr.learners.markers import find_markers, regression
from bigexpr.learners.study_design import StudyDesign
from bigexpr.store.unit import Unit

_AVERAGED = 4  # a step averages the list of its depth with the three before it
_N_REFERENCES = 20
_MOST_SAMPLES_COUNTED = 100_000  # or the penalty would sink to the rounding of the Gram matrix
_WORTH_IMPORTING_SCIPY = 1500


@dataclass(frozen=True)
class Problem:
    """What least squares is given. Its columns are the covariates, and then the markers.

    Each sample enters less its study's shift, and each shift enters as a row that should score
    zero. So the fit learns the classes within studies, and shuns whatever differs between them.

    A sample's overall level must not matter. On arrays, whose markers often all go one way, they
    are taken less the mean of some reference genes. Otherwise their own weights sum to zero.

    Attributes:
        lengths: (step,) how many of the genes each list takes.
        deviations: of the genes, and then of the references.
        origins: (study, column) midway between the classes, in that study.
        shift_rows: (study, column).
        emphasis: (sample,) adds up to 1; 0 for those left out.
        shares: (class,) of the emphasis.
        products: (column, class) of the scaled columns with the class indicators.
    """

    genes: np.ndarray
    references: np.ndarray
    lengths: np.ndarray
    deviations: np.ndarray
    scales: np.ndarray
    centre: np.ndarray
    origins: np.ndarray
    shift_rows: np.ndarray
    studies: np.ndarray
    emphasis: np.ndarray
    shares: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, sums: GeneSums, depths: tuple[int, ...], most: int, unit: Unit) -> Problem:
        cells, sizes, design = sums.cells, sums.sizes, StudyDesign.of(sums)
        referenced = unit.name == "normalized" and most >= 5 * _N_REFERENCES
        markers = find_markers(sums, design, depths[-1], unit, _N_REFERENCES * referenced)
        most -= len(markers.references)
        genes = markers.genes[:most]
        scales = np.r_[np.ones(len(sums.products)), markers.scales[:most]]
        read = np.r_[genes, markers.references]
        means, squares = sums.means[:, read], sums.squares[:, read].sum(axis=0)
        squares += sizes @ np.square(means - sizes @ means / sizes.sum())
        means = problem_columns(sums.column_means, means, len(genes))

        # Halfway to balanced classes: ridge otherwise shrinks a rare class until it is never
        # called. Several studies' mix says nothing of the next one's, so they go all the way.
        shares = np.sqrt(sizes @ cells.classes)
        shares = np.sign(shares) if len(design.study_weights) > 1 else shares
        shares /= shares.sum()
        by_cell = design.cell_weights * (cells.classes @ shares) / np.maximum(sizes, 1)
        levels, shifts = design.to_levels @ means, design.to_shifts @ means
        centre = shares @ levels
        shift_rows = np.sqrt(design.study_weights)[:, None] * shifts / scales
        return cls(
            genes=genes,
            references=markers.references,
            lengths=np.minimum(np.searchsorted(markers.depths, depths), most),
            deviations=np.sqrt(squares / sizes.sum()),
            scales=scales,
            centre=centre,
            origins=centre + shifts,
            shift_rows=shift_rows,
            studies=cells.studies[cells.of_sample],
            emphasis=by_cell[cells.of_sample] * sums.rows,
            shares=shares,
            products=(shares[:, None] * (levels - centre) / scales).T,
        )

    @property
    def read(self) -> np.ndarray:
        """Every gene whose values it needs."""
        return np.r_[self.genes, self.references]

    @property
    def n_covariates(self) -> int:
        return len(self.scales) - len(self.genes)

    @property
    def is_wide(self) -> bool:
        return bool(len(self.genes) > np.count_nonzero(self.emphasis) + len(self.shift_rows))

    def rows(self, columns: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """These samples' rows of the problem, from their float64 columns, which it changes."""
        columns -= self.origins[self.studies[samples] if len(self.origins) > 1 else 0]
        columns /= self.scales
        columns *= np.sqrt(self.emphasis[samples])[:, None]
        return columns


@dataclass(frozen=True)
class Ladder:
    """Scores in two parts: what the covariates alone give, and what the genes add to that.

    Attributes:
        weights: (penalty, step, class, column) of the genes' part.
        alone: (class, covariate) of the covariates' part.
    """

    problem: Problem
    weights: np.ndarray
    alone: np.ndarray

    @classmethod
    def fit(cls, problem: Problem, scatter: np.ndarray, penalties: tuple[float, ...]) -> Ladder:
        """`scatter`, which it changes, is a wide problem's rows, or another's Gram matrix."""
        c, lengths = problem.n_covariates, problem.lengths
        products = scatter[:, :c].T @ scatter if problem.is_wide else scatter[:c]
        slopes = regression(products[:, :c], products[:, c:], 1)
        alone = regression(products[:, :c], problem.products[:c], 1).T
        right = problem.products[c:] - slopes.T @ problem.products[:c]
        scatter = scatter if problem.is_wide else scatter[c:]
        if c:
            scatter[:, c:] -= scatter[:, :c] @ slopes

        scales = problem.scales[c:]
        fits = np.zeros((len(penalties), len(lengths), right.shape[1], len(scales)))
        for length in np.unique(lengths[lengths > 0]):
            weights = _ridge(problem, scatter[:, c : c + length], right[:length], penalties)
            fits[:, lengths == length, :, :length] = weights[:, None]
        fits = np.stack([fits[:, window(step)].mean(axis=1) for step in range(len(lengths))], 1)
        return cls(problem, np.concatenate([-fits @ slopes.T, fits / scales], axis=3), alone)

    def scores(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The genes' (penalty, step, sample, class) part, and the (sample, class) other part."""
        centred = columns - self.problem.centre
        return centred @ self.weights.swapaxes(2, 3), centred[
            :, : self.alone.shape[1]
        ] @ self.alone.T


def problem_columns(covariates: np.ndarray, values: np.ndarray, n_markers: int) -> np.ndarray:
    """In float64, from the (sample, gene) values of the markers and then of any references."""
    columns = np.hstack([covariates, values[:, :n_markers]])
    if values.shape[1] > n_markers:
        columns[:, covariates.shape[1] :] -= values[:, n_markers:].mean(axis=1, dtype=float)[
            :, None
        ]
    return columns


def window(step: int) -> slice:
    return slice(max(step + 1 - _AVERAGED, 0), step + 1)


def _ridge(
    problem: Problem, scatter: np.ndarray, right: np.ndarray, penalties: tuple[float, ...]
) -> np.ndarray:
    """(penalty, class, gene) weights of the scaled genes, by the smaller Gram matrix."""
    length, c = len(right), problem.n_covariates
    level = 1 / problem.scales[c : c + length]
    level /= np.linalg.norm(level)
    sums_to_zero = length > 1 and not len(problem.references)
    by_samples = problem.is_wide and length > len(scatter)
    if by_samples:
        gram, along = scatter @ scatter.T, np.square(scatter @ level).sum()
    else:
        gram = scatter.T @ scatter if problem.is_wide else scatter[:length].copy()
        along = level @ gram @ level
    diagonal, right = gram.diagonal().copy(), np.column_stack([right, level])
    n_samples = min(int(np.count_nonzero(problem.emphasis)), _MOST_SAMPLES_COUNTED)
    mean_eigenvalue = max(diagonal.sum() - along * sums_to_zero, 1e-6) / n_samples
    solutions = []
    for penalty in np.multiply(penalties, mean_eigenvalue):
        np.fill_diagonal(gram, diagonal + penalty)
        if by_samples:  # Woodbury's identity
            solved = (right - scatter.T @ _solve(gram, scatter @ right)) / penalty
        else:
            solved = _solve(gram, right)
        free, cancelling = solved[:, :-1].T, solved[:, -1] / (level @ solved[:, -1])
        solutions.append(free - np.outer(free @ level, cancelling) * sums_to_zero)
    return np.array(solutions)


def _solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    if len(gram) <= _WORTH_IMPORTING_SCIPY:
        return np.linalg.solve(gram, right)
    from scipy.linalg import cho_solve

    # NumPy's factoring lets other threads run, and SciPy's does not.
    return cho_solve((np.linalg.cholesky(gram.T).T, False), right, check_finite=False)
