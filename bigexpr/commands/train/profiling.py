"""One pass over the training samples, for what a model needs to flag new ones."""

import numpy as np

from bigexpr.model import fingerprints
from bigexpr.model.profile import Profile, left_out_distances
from bigexpr.store.matrix import Matrix

_PERCENTILES = np.linspace(0, 1, 101)


def profile_training(
    levels: Matrix, class_means: np.ndarray, codes: np.ndarray, held_out: np.ndarray
) -> tuple[Profile, fingerprints.Fingerprints]:
    """`held_out` is the samples' own (sample, class) probabilities."""
    sizes = np.bincount(codes)
    gene_sets = fingerprints.choose_gene_sets(class_means.mean(axis=0))
    blocks = levels.map_blocks(
        _profile_block, class_means, sizes, gene_sets, per_sample=codes, description="Profiling"
    )
    distances, digests = map(np.concatenate, zip(*blocks, strict=True))
    confidence = [np.quantile(held_out[codes == c, c], _PERCENTILES) for c in range(len(sizes))]
    donors = fingerprints.donor_digests(levels.samples.index)
    return (
        Profile(class_means, np.quantile(distances, _PERCENTILES), np.array(confidence)),
        fingerprints.Fingerprints(gene_sets, *map(fingerprints.known, (digests, donors))),
    )


def _profile_block(
    levels: np.ndarray,
    codes: np.ndarray,
    class_means: np.ndarray,
    sizes: np.ndarray,
    gene_sets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    distances = left_out_distances(levels, codes, class_means, sizes)
    return distances, fingerprints.profile_digests(levels, gene_sets)
