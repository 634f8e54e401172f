"""The order in which genes enter the path."""

import numpy as np

from bigexpr import journal
from bigexpr.learners.path.descent import descend
from bigexpr.learners.path.fits import Step
from bigexpr.learners.path.problem import Problem

N_LAMBDAS = 50  # Genes that enter together are ordered by size, so a coarse grid will do.
PATIENCE = 25  # extra genes for each class that may enter, while one class is short of its turns


def first_to_enter(
    problem: Problem, trainings: np.ndarray, most: int, allowed: np.ndarray | None = None
) -> list[np.ndarray]:
    """For each row of the (fit, sample) mask, up to `most` genes from its own path.

    Classes take turns, or those that are easiest to tell would fill a panel.
    """
    n_classes = problem.family.n_scores
    shape = len(trainings), n_classes, len(problem.factors)
    entered: list[np.ndarray] = []  # each step's new places, the strongest first

    def observe(steps: list[Step], scores: np.ndarray) -> np.ndarray:
        del entered[len(steps) - 1 :]
        last = steps[-1]
        strongest = last.places[np.argsort(-np.abs(last.values), kind="stable")]
        places = np.concatenate([*entered, strongest[strongest % shape[2] < problem.n_genes]])
        fits, classes, genes = np.unravel_index(places, shape)
        firsts = np.sort(np.unique(fits * shape[2] + genes, return_index=True)[1])
        entered.append(places[firsts[sum(map(len, entered)) :]])
        owned = np.zeros(shape[:2], np.int64)
        np.add.at(owned, (fits[firsts], classes[firsts]), 1)
        in_turns = np.minimum(owned, -(-most // n_classes)).sum(axis=1)
        return (in_turns < most) & (owned.sum(axis=1) < 2 * most + PATIENCE * n_classes)

    steps, _ = descend(problem, trainings, observe, n_lambdas=N_LAMBDAS, led=False, allowed=allowed)
    if not all(step.converged for step in steps):
        journal.warn("The solver reached its limit of steps, so the genes' order is approximate.")
    fits, classes, genes = np.unravel_index(np.concatenate(entered[: len(steps)]), shape)
    return [
        _taking_turns(genes[fits == fit], classes[fits == fit])[:most] for fit in range(shape[0])
    ]


def _taking_turns(genes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    owned = np.equal.outer(classes, np.unique(classes))
    return genes[np.argsort(owned.cumsum(axis=0)[owned], kind="stable")]
