"""How the samples lie to one another: principal components, t-SNE and nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from bigexpr import journal
from bigexpr.stats import neighbours, pca
from bigexpr.stats.neighbours import Neighbours
from bigexpr.stats.tsne import tsne
from bigexpr.store.matrix import Matrix

# Fixed, so that the same data give the same map on any machine.
MOST_SAMPLES_ON_ALL_GENES = 3000
SCREENED_GENES = 1000
N_COMPONENTS = 50


@dataclass(frozen=True)
class Embedding:
    """`genes` are the positions of those used. `tsne` is (sample, 2)."""

    genes: np.ndarray
    components: pca.Components
    tsne: np.ndarray
    neighbours: Neighbours


def is_compendium(n_samples: int) -> bool:
    return n_samples > MOST_SAMPLES_ON_ALL_GENES


def embedding_bytes(n_samples: int, n_genes: int) -> int:
    if is_compendium(n_samples):
        return 40 * n_samples * min(n_genes, SCREENED_GENES)
    return 4 * n_samples * n_genes + 56 * n_samples**2


def embed(features: Matrix, variances: np.ndarray, seed: int) -> Embedding:
    """Of at least three samples and two genes. A compendium uses the genes of most `variances`."""
    genes = np.arange(features.n_genes)
    n_components = min(N_COMPONENTS, features.n_samples - 1, features.n_genes)
    with journal.stage("pca"):
        if is_compendium(features.n_samples):
            genes = np.sort(np.argsort(-variances, kind="stable")[:SCREENED_GENES])
            standard = pca.standardized(features.take_genes(genes).load().values.T)
            components = pca.tall_pca(standard, n_components)
            nearest = neighbours.blockwise_neighbours(standard)
        else:
            values = features.load().values.T
            products = pca.inner_products(values)
            components = pca.wide_pca(values, products, n_components)
            nearest = neighbours.product_neighbours(products, len(genes))
    with journal.stage("tsne"), journal.progress("t-SNE", None):
        return Embedding(genes, components, tsne(components.scores, seed), nearest)
