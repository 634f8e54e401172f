"""The order in which genes enter the path."""

import numpy as np

from bigexpr import cluster
from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.descent import Descent
from bigexpr.learners.path.design import Design


def first_to_enter(
    features: np.ndarray, codes: np.ndarray, trainings: np.ndarray, most: int, l1_ratio: float
) -> list[np.ndarray]:
    """For each row of the (fit, sample) mask, up to `most` genes. Classes take turns."""
    training = np.vstack([np.ones(len(codes)), trainings])
    owners: list[dict[int, int]] = [{} for _ in training]
    with Crew(cluster.resources().threads) as crew:
        design = Design(features, np.ones(len(codes)), training, crew)
        descent = Descent(design, codes, training, l1_ratio, crew)
        for _ in descent.steps():
            places, values = descent.active()
            shape = (*descent.scores.shape[:2], design.n_genes)
            strongest_first = np.unravel_index(places[np.argsort(-np.abs(values))], shape)
            for fit, owner, gene in zip(*strongest_first, strict=True):
                owners[fit].setdefault(gene, owner)
            if min(map(len, owners)) >= most:
                break
    return [_taking_turns(entered)[:most] for entered in owners[1:]]


def _taking_turns(owners: dict[int, int]) -> np.ndarray:
    """Or the classes that are easiest to tell would fill a panel."""
    genes, classes = np.array([list(owners), list(owners.values())], np.int64)
    owned = np.equal.outer(classes, np.unique(classes))
    return genes[np.argsort(owned.cumsum(axis=0)[owned], kind="stable")]
