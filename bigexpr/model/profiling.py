"""Two passes over the training samples, for what a model needs to flag new ones."""

import numpy as np
import pandas as pd

from bigexpr import cluster
from bigexpr.model import fingerprints
from bigexpr.model.fingerprints import Fingerprints
from bigexpr.model.limits import PERCENTILES, training_limit
from bigexpr.model.marker_distance import marker_distances
from bigexpr.model.profile import Profile
from bigexpr.model.variation import FEWEST_KINDS, Variation, group_means, less_level
from bigexpr.stats.anova import ClassMoments, matrix_moments
from bigexpr.stats.splits import donor_folds
from bigexpr.store.matrix import Matrix

_DONOR_FOLDS, _MOST_STUDY_FOLDS = 4, 6
_MOST_CELLS = 48  # of a fold and a group, each with every gene's moments
_MOST_SAMPLES, _MOST_GENES = 1500, 2000  # to fit the factors to
# With one or two groups the factors' distance mistakes a new laboratory for a new tissue.
_MARGIN = 1.25


def fit_profile(
    levels: Matrix, groups: np.ndarray, studies: np.ndarray, donors: np.ndarray | None
) -> tuple[Profile, Fingerprints]:
    n_groups = int(groups.max()) + 1
    folds, studies = _folds(groups, studies, np.arange(len(groups)) if donors is None else donors)
    coarse = folds % max(_MOST_CELLS // n_groups, 2)
    means, other_means = _means(levels, groups, coarse)

    random = np.random.default_rng(0)
    genes = np.sort(random.permutation(levels.n_genes)[:_MOST_GENES])
    chosen = _balanced(groups, random)
    gene_sets = fingerprints.choose_gene_sets(means.mean(axis=0))
    blocks = levels.map_blocks(
        _profile_block,
        other_means,
        genes,
        gene_sets,
        per_sample=np.column_stack([coarse, chosen]),
        description="Profiling",
    )
    distances, values, digests = map(np.concatenate, zip(*blocks, strict=True))

    is_fair = _has_others(groups, coarse) & np.isfinite(distances)
    is_fair |= ~is_fair.any()
    limit = training_limit(distances[is_fair], studies[is_fair])
    variation, left = _fit_variation(values, groups[chosen], folds[chosen], genes)
    scale, told = 0.0, (left > 0) & is_fair[chosen]
    if variation is not None and told.any():
        margin = 1 if n_groups >= FEWEST_KINDS else _MARGIN
        scale = limit / (margin * training_limit(left[told], studies[chosen][told]))
        distances[chosen] = np.maximum(distances[chosen], scale * left)
        is_fair &= chosen

    percentiles = np.quantile(distances[is_fair], PERCENTILES)
    known_donors = fingerprints.donor_digests(levels.samples.index)
    return (
        Profile(
            means,
            percentiles,
            limit=limit,
            across_studies=bool(studies.any()),
            variation=variation if scale else None,
            variation_scale=scale,
        ),
        Fingerprints(gene_sets, *map(fingerprints.known, (digests, known_donors))),
    )


def _folds(
    groups: np.ndarray, studies: np.ndarray, donors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's fold, and its study's number: all 0 unless the folds are whole studies."""
    codes = pd.factorize(studies, sort=True)[0]
    if _has_others(groups, codes % _MOST_STUDY_FOLDS).mean() > 0.5:
        return codes % _MOST_STUDY_FOLDS, codes
    return donor_folds(groups, donors, _DONOR_FOLDS, 0), np.zeros_like(codes)


def _has_others(groups: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """(sample,) whether another fold has its group."""
    cells = folds * (groups.max() + 1) + groups
    return np.bincount(cells)[cells] < np.bincount(groups)[groups]


def _means(
    levels: Matrix, groups: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """(group, gene) means of all samples, and for each fold of the samples outside it."""
    n_groups, n_folds = groups.max() + 1, folds.max() + 1
    present, cells = np.unique(folds * n_groups + groups, return_inverse=True)
    moments = matrix_moments(levels, cells)

    def without(fold: int) -> np.ndarray:
        counts, sums = np.zeros((2, n_groups, levels.n_genes))
        for cell in np.flatnonzero(present // n_groups != fold):
            counts[present[cell] % n_groups] += moments.counts[cell]
            sums[present[cell] % n_groups] += moments.counts[cell] * moments.means[cell]
        return group_means(ClassMoments(counts, sums / np.maximum(counts, 1), sums))

    return without(-1), [without(fold) for fold in range(n_folds)]


def _balanced(groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(sample,) true for as many as the factors are fitted to, taking from each group in turn."""
    order = random.permutation(len(groups))
    turns = pd.Series(order).groupby(groups[order]).cumcount().to_numpy()
    return np.isin(np.arange(len(groups)), order[np.argsort(turns, kind="stable")[:_MOST_SAMPLES]])


def _profile_block(
    levels: np.ndarray,
    about: np.ndarray,
    other_means: list[np.ndarray],
    genes: np.ndarray,
    gene_sets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    levels = levels.astype(np.float32, copy=False)
    folds, chosen = about.T
    distances = np.empty(len(levels))
    for fold in np.unique(folds):
        distances[folds == fold] = marker_distances(levels[folds == fold], other_means[fold])
    values = levels.take(genes, axis=1)[chosen > 0]
    return distances, values, fingerprints.profile_digests(levels, gene_sets)


def _fit_variation(
    values: np.ndarray, groups: np.ndarray, folds: np.ndarray, genes: np.ndarray
) -> tuple[Variation | None, np.ndarray]:
    """The factors of all these samples, and each one's distance by those of the other folds."""

    levelled = less_level(values)

    def fit(fold: int) -> Variation | None:
        return Variation.fit(levelled[folds != fold], groups[folds != fold], genes)

    left, held_out = np.zeros(len(values)), np.unique(folds).tolist()
    whole, *parts = cluster.map_threads(fit, [-1, *held_out])
    for fold, part in zip(held_out, parts, strict=True):
        if part is not None:
            left[folds == fold] = part.distances(values[folds == fold])
    return whole, left
