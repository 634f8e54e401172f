"""Exact principal components of standardised genes.

A cohort has far more genes than samples, so its components come from the samples' inner products,
which add up over bands of genes. A compendium is cut down to its most variable genes, which makes
it tall: the shape that dask-ml factorises exactly, chunk by chunk. Dask-ml's other solvers (the
default, `randomized` and `IncrementalPCA`) are far off on expression data, and are not used.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bigexpr import cluster
from bigexpr.cluster import blas

_BAND = 2048


@dataclass(frozen=True)
class Components:
    """`scores` is (sample, component), with scikit-learn's signs; `shares` are of the variance."""

    scores: np.ndarray
    shares: np.ndarray


def standardized(features: np.ndarray) -> np.ndarray:
    """(sample, gene) values with mean 0 and deviation 1; 0 where missing or constant."""
    values = features.astype(float)
    # Measured from one of its own values, a constant gene is exactly zero.
    values -= np.fmax.reduce(features, axis=0)
    missing = np.isnan(values)
    values[missing] = 0
    n = np.maximum(len(values) - missing.sum(axis=0), 1)
    values -= values.sum(axis=0) / n
    values[missing] = 0
    deviations = np.sqrt(np.einsum("ij,ij->j", values, values) / n)
    values /= np.where(deviations > 0, deviations, 1)
    return values


def inner_products(features: np.ndarray) -> np.ndarray:
    """(sample, sample) products of the standardised genes."""
    products = np.zeros((len(features), len(features)))
    each = 2 * products.nbytes + 16 * len(features) * _BAND
    with cluster.threads_within(each, held=cluster.resources().memory // 2):
        for part in _map_bands(lambda band: band @ band.T, features):
            products += part
    return products


def wide_pca(features: np.ndarray, products: np.ndarray, n_components: int) -> Components:
    """Of (sample, gene) values and their `inner_products`."""
    from scipy.linalg import eigh

    n = len(features)
    with blas.single_threaded():  # so that the last bit is the same on any number of cores
        variances, directions = eigh(products, subset_by_index=(n - n_components, n - 1))
    variances, directions = variances[::-1].clip(0), directions[:, ::-1]
    loadings = np.hstack(list(_map_bands(lambda band: directions.T @ band, features)))
    scores = directions * (np.sqrt(variances) * _signs(loadings))
    return Components(scores, variances / (np.trace(products) or 1))


def tall_pca(standard: np.ndarray, n_components: int) -> Components:
    """Of `standardized` values with more samples than genes, by dask-ml, on the run's workers."""
    import dask
    import dask.array as da
    from dask_ml.decomposition import PCA

    # Fixed chunks fix the order of the arithmetic. Each must be taller than it is wide.
    n_samples, n_genes = standard.shape
    parts = np.array_split(np.arange(n_samples), max(n_samples // max(3 * n_genes, 1000), 1))
    chunked = da.from_array(standard, chunks=(tuple(map(len, parts)), -1), name=False)
    where = cluster.resources()
    scheduler = dask.config.set(scheduler=where.client or "threads", num_workers=where.threads)
    with scheduler, blas.single_threaded():
        pca = PCA(n_components, svd_solver="tsqr").fit(chunked)
    scores = standard @ pca.components_.T * _signs(pca.components_)
    return Components(scores, pca.explained_variance_ratio_)


def _map_bands(
    function: Callable[[np.ndarray], np.ndarray], features: np.ndarray
) -> Iterator[np.ndarray]:
    bands = np.hsplit(features, range(_BAND, features.shape[1], _BAND))
    return cluster.map_threads(lambda band: function(standardized(band)), bands)


def _signs(loadings: np.ndarray) -> np.ndarray:
    """What makes the largest of each row of (component, gene) loadings positive."""
    largest = loadings[np.arange(len(loadings)), np.abs(loadings).argmax(axis=1)]
    return np.where(largest < 0, -1, 1)
