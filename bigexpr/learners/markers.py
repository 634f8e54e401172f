"""Marker genes: those that set each class apart from the rest."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.stats.anova import ClassMoments, class_moments

# Laboratories and protocols move a gene's log2 CPM by about this much, however steady it is in one.
_LEAST_SEQUENCING_NOISE = 0.5


@dataclass(frozen=True)
class Markers:
    """All classes' markers in one list.

    Attributes:
        genes: positions, best first: each class's best, then each one's second best, and so on.
        depths: for each, the place in a class's list at which it first came, from 0.
        scales: for each, its deviation within classes, with the noise floor added.
    """

    genes: np.ndarray
    depths: np.ndarray
    scales: np.ndarray


def screened_genes(cohort: Cohort, trainings: np.ndarray, n: int) -> list[np.ndarray]:
    """For each row of the (fit, sample) mask, up to `n` genes, best first, by its samples."""
    outcome, sequencing = cohort.outcome, cohort.matrix.unit.is_sequencing
    lists = []
    for rows in trainings:
        if outcome.kind == "classes":
            codes = np.where(rows, outcome.groups, -1)
            moments = class_moments(cohort.features, codes, outcome.groups.max() + 1)
            lists.append(find_markers(moments, n, sequencing).genes[:n])
            continue
        target = outcome.take(np.flatnonzero(rows)).targets(cohort.studies[rows])[:, 0]
        values = cohort.features[rows]
        sizes = np.abs((target - target.mean()) @ values) / (values.std(axis=0) + 1e-6)
        lists.append(_largest(sizes, min(n, len(sizes))))
    return lists


def find_markers(moments: ClassMoments, depth: int, sequencing: bool) -> Markers:
    """Each class's `depth` best genes, by a moderated t statistic.

    A floor under the deviation keeps out small, steady differences. They are the first to
    disappear in another laboratory, and among thousands of genes the likeliest to be luck. For
    sequencing, half are up and half down, so that a change in overall level cancels out.
    """
    counts, means = moments.counts, moments.means
    total = np.maximum(counts.sum(axis=0), 1)
    offsets = means - (counts * means).sum(axis=0) / total
    within = moments.squares.sum(axis=0) / total
    varies = (within > 0) | (np.abs(offsets * (counts > 0)) > 1e-9 * np.abs(means)).any(axis=0)
    floor = float(np.median(within[varies])) if varies.any() else 0.0
    floor = max(floor, _LEAST_SEQUENCING_NOISE**2 if sequencing else 1e-12)

    overall = within + (counts * offsets**2).sum(axis=0) / total
    gaps = offsets * total / np.maximum(total - counts, 1) * (counts > 0)
    unexplained = np.maximum(overall - gaps * offsets * counts / total, 0)
    candidates = np.flatnonzero(varies)
    statistics = (gaps / np.sqrt(unexplained + floor))[counts.any(axis=1)][:, candidates]

    depth = min(depth, len(candidates))
    if sequencing:
        sides = [[_largest(side, depth) for side in (row, -row)] for row in statistics]
        lists = np.array([np.column_stack(pair).ravel()[:depth] for pair in sides])
    else:
        lists = np.array([_largest(np.abs(row), depth) for row in statistics])
    in_turn = lists.T.ravel()
    firsts = np.sort(np.unique(in_turn, return_index=True)[1])
    genes = candidates[in_turn[firsts]]
    return Markers(genes, firsts // len(lists), np.sqrt(within[genes] + floor))


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Positions of the `count` largest values, largest first; the earlier wins a tie."""
    if count == 0:
        return np.empty(0, dtype=np.int64)
    best = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return best[np.argsort(-values[best], kind="stable")[:count]]
