"""Moving the fits down the path, and taking back any steps that prove not to be exact."""

from collections.abc import Callable

import numpy as np

from bigexpr import cluster
from bigexpr.cluster import blas
from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.design import Design
from bigexpr.learners.path.family import MIN_LAMBDAS
from bigexpr.learners.path.fits import Fits, Step
from bigexpr.learners.path.problem import Problem

LEAST_WORK_FOR_THREADS = 20_000_000  # samples × genes × classes × fits


# From the steps so far and the last one's (fit, class, sample) scores, whether each fit goes on.
# Steps may be taken back, so it must keep nothing of any beyond those that it is shown.
Observer = Callable[[list[Step], np.ndarray], np.ndarray | bool]


def descend(
    problem: Problem,
    training: np.ndarray,
    observe: Observer,
    *,
    n_lambdas: int,
    led: bool,
    allowed: np.ndarray | None = None,
) -> tuple[list[Step], Design]:
    """Solve each fit at falling values of λ, from the least that keeps out every penalised gene.

    They are log-spaced down to 0.01 of that, or 0.0001 unless columns outnumber samples.

    Args:
        training: (fit, sample) how often each sample trains each fit.
        led: whether all fits take the first one's values of λ and end with it.
        allowed: (fit, gene) which genes each fit may use, if not all.
    """
    work = training.size * problem.n_genes * problem.family.n_scores
    threads = cluster.resources().threads if work >= LEAST_WORK_FOR_THREADS else 1
    barred = 0 if allowed is None else np.count_nonzero(~allowed[0])
    depth = 1e-2 if training.shape[1] < len(problem.factors) - barred else 1e-4
    fractions, deciders = np.geomspace(1, depth, n_lambdas), slice(1 if led else None)
    steps: list[Step] = []
    going = [np.ones(len(training), bool)]
    with Crew(threads) as crew, blas.single_threaded():
        fits = Fits(problem, training, allowed, crew)
        while going[-1].any():
            if steps:
                fits.resume(steps, going[-1])
            else:
                first = np.broadcast_to(fits.start()[deciders], len(training))
            trusted = True
            while trusted and going[-1].any():
                steps.append(fits.advance(steps, first * fractions[len(steps)], going[-1]))
                trusted = fits.trust(steps[-1], going[-1])
                goes_on = going[-1] & observe(steps, fits.scores) & (len(steps) < n_lambdas)
                if len(steps) >= MIN_LAMBDAS:
                    explained = np.array([step.explained for step in steps[-MIN_LAMBDAS:]])
                    goes_on &= ~problem.family.has_ended(explained)[deciders]
                going.append(goes_on)
            n_exact = len(steps) - fits.design.confirm()
            del steps[n_exact:], going[n_exact + 1 :]
            if going[-1].any():
                fits.design.refill(fits.in_play(steps[-2:]))
    return steps, fits.design
