"""`normalize`: the quantile filter, then TMM on the genes that it keeps."""

from dataclasses import dataclass

import pandas as pd

from bigexpr.inputs.annotation import gene_symbols
from bigexpr.steps.normalization import NormalizationFit, fit_normalization
from bigexpr.store.matrix import Matrix


@dataclass(frozen=True)
class Normalized:
    fit: NormalizationFit
    factors: pd.DataFrame
    genes: pd.DataFrame
    reference: str


def normalize(matrix: Matrix, quantile: float, min_expression: float) -> Normalized:
    fit = fit_normalization(matrix, quantile, min_expression)
    names = fit.matrix.samples.index
    factors = {"sample": names, "library_size": fit.library_sizes, "factor": fit.factors}
    genes = {"gene": matrix.genes.index, "kept": fit.kept, "symbol": gene_symbols(matrix.genes)}
    return Normalized(fit, pd.DataFrame(factors), pd.DataFrame(genes), names[fit.reference_sample])
