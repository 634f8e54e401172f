"""The non-specific filter for microarrays: one varying probe for each gene, without the labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.stats.distribution import sorted_iqr, sorted_rows
from bigexpr.store.matrix import Matrix

STEPS = ("no Entrez id", "control probe", "duplicate Entrez id", "low variance")


@dataclass(frozen=True)
class NonSpecificFit:
    """For each gene, its IQR and the step that dropped it: one of `STEPS`, or "" if it is kept."""

    iqr: np.ndarray
    dropped_by: np.ndarray
    cutoff: float

    @property
    def kept(self) -> np.ndarray:
        return self.dropped_by == ""

    @property
    def log(self) -> dict[str, int]:
        """How many genes each step dropped, in the steps' order."""
        return {step: int((self.dropped_by == step).sum()) for step in STEPS}


def fit_nonspecific(matrix: Matrix, low_variance: float = 0.5) -> NonSpecificFit:
    """Filter a matrix, in memory or in chunks, and report what each step dropped."""
    fit = filter_probes(matrix_iqr(matrix), matrix.genes, low_variance)
    for step in STEPS:
        journal.changed("gene", matrix.genes.index[fit.dropped_by == step], f"dropped, {step}")
    if not fit.kept.any():
        raise InputError(
            "The non-specific filter keeps no gene. Lower --low-variance, or check that the "
            "values vary and that --genes has these genes' Entrez ids."
        )
    return fit


def filter_probes(iqr: np.ndarray, genes: pd.DataFrame, low_variance: float) -> NonSpecificFit:
    """Apply the steps in order. Those on Entrez ids are skipped where `genes` has none."""
    if not 0 <= low_variance < 1:
        raise InputError(f"--low-variance is a share, from 0 to below 1, not {low_variance}.")
    dropped_by = np.full(len(iqr), "", dtype=object)

    def drop(step: str, where: np.ndarray) -> None:
        dropped_by[where & (dropped_by == "")] = step

    entrez = genes.reindex(columns=["entrez_id"])["entrez_id"].to_numpy(object, na_value="")
    annotated = (entrez != "").any()
    drop("no Entrez id", annotated & (entrez == ""))
    drop("control probe", np.char.startswith(genes.index.to_numpy(str), "AFFX"))
    if annotated:
        widest_first = np.argsort(-iqr, kind="stable")
        widest_first = widest_first[dropped_by[widest_first] == ""]
        dropped_by[widest_first[pd.Index(entrez[widest_first]).duplicated()]] = STEPS[2]
    left = iqr[(dropped_by == "") & ~np.isnan(iqr)]
    cutoff = float(np.quantile(left, low_variance)) if low_variance and len(left) else -np.inf
    drop("low variance", ~(iqr > cutoff))
    return NonSpecificFit(iqr, dropped_by, cutoff)


def gene_iqr(values: np.ndarray) -> np.ndarray:
    """Of (gene, sample) values: sorted value number ceil(0.75 n) minus number floor(0.25 n).

    Missing values are not counted; a gene with nothing else gets NaN.
    """
    return sorted_iqr(*sorted_rows(values))


def matrix_iqr(matrix: Matrix) -> np.ndarray:
    """`gene_iqr` of every gene, a band of genes at a time."""
    return np.concatenate(list(matrix.map_gene_blocks(gene_iqr, description="Filtering")))
