"""Digests that recognise a training sample or donor, without holding its name or values."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bigexpr.inputs.barcodes import barcode_donor

_SETS, _SET_SIZE = 8, 32
_FEWEST_DISTINCT = 24  # a set with more ties than this allows, as in a shallow library, is no proof


@dataclass(frozen=True)
class Fingerprints:
    """`gene_sets` is (set, gene) positions; `profiles` and `donors` are sorted digests."""

    gene_sets: np.ndarray
    profiles: np.ndarray
    donors: np.ndarray

    def know_profiles(self, digests: np.ndarray) -> np.ndarray:
        return _is_among(digests, self.profiles).sum(axis=1) > 0

    def know_donors(self, names: Iterable[str]) -> np.ndarray:
        return np.isin(donor_digests(names), self.donors)


def choose_gene_sets(mean_levels: np.ndarray) -> np.ndarray:
    """Sets of well-expressed genes so alike in level that their order differs in every sample."""
    needed = _SETS * _SET_SIZE
    if len(mean_levels) < needed:
        return np.empty((0, _SET_SIZE), dtype=np.int64)
    start = min(len(mean_levels) // 10, len(mean_levels) - needed)
    return np.argsort(-mean_levels, kind="stable")[start : start + needed].reshape(_SETS, -1)


def profile_digests(levels: np.ndarray, gene_sets: np.ndarray) -> np.ndarray:
    """(sample, 1 + set): of all values, then of each set's order; 0 where that says too little.

    An order survives rounding, logarithms, scaling and the loss of other genes. All values are
    digested only where no set's order can tell.
    """
    values = levels[:, gene_sets]
    orders = values.argsort(axis=2, kind="stable").astype(np.uint8)
    telling = _is_varied(values) & ~np.isnan(values).any(axis=2)
    digests = np.zeros((len(levels), 1 + len(gene_sets)), dtype=np.uint64)
    for sample in np.flatnonzero(~telling.any(axis=1)):
        digests[sample, 0] = _digest(levels[sample].astype(np.float32).tobytes())
    numbered = np.column_stack([np.nonzero(telling)[1].astype(np.uint8), orders[telling]])
    text, width = numbered.tobytes(), numbered.shape[1]
    digests[:, 1:][telling] = np.array(
        [_digest(text[at : at + width]) for at in range(0, len(text), width)], np.uint64
    )
    return digests


def _is_varied(values: np.ndarray) -> np.ndarray:
    return 1 + (np.diff(np.sort(values)) > 0).sum(axis=-1) >= _FEWEST_DISTINCT


def donor_digests(names: Iterable[str]) -> np.ndarray:
    """Of the donor in each TCGA, TARGET or GTEx barcode; 0 for any other name."""
    donors = map(barcode_donor, names)
    return np.array([_digest(donor.encode()) if donor else 0 for donor in donors], dtype=np.uint64)


def known(digests: np.ndarray) -> np.ndarray:
    return np.unique(digests[digests > 0])


def _is_among(digests: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """`np.isin` would sort every training sample's digests again for each block."""
    return np.searchsorted(ordered, digests, "right") > np.searchsorted(ordered, digests)


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "little")
