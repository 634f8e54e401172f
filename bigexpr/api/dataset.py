"""`bigexpr.filter_genes`, `tmm` and `log_cpm`: the steps of `normalize`, Dataset in, Dataset out.

Each takes any Dataset with `expression(gene, sample)`, however it is chunked, and computes on
threads or on the open `distributed.Client`. `unit` is as for `--unit`; by default it is the
Dataset's attribute of that name, or is inferred from the values.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bigexpr.api.run import running
from bigexpr.cohort.health import usable_positions
from bigexpr.errors import InputError
from bigexpr.steps.expression_filter import GeneFilter, require_sequencing
from bigexpr.steps.normalization import fit_tmm, rescale_values
from bigexpr.store.dataset import expression_of
from bigexpr.store.matrix import Matrix


def filter_genes(
    dataset: Any,
    *,
    quantile: float = GeneFilter.quantile,
    min_expression: float = GeneFilter.min_expression,
    unit: str | None = None,
) -> Any:
    """Mark the genes whose `quantile` of log2(x + 1) is at least `min_expression`.

    Adds `kept` on `gene`. Also adds `usable` on `sample`, which is false for a sample that is all
    zero or mostly missing, and so takes no part.
    """
    with _matrix("filter_genes", dataset, unit) as matrix:
        usable, kept = GeneFilter(quantile, min_expression).sift(matrix)
    is_usable = np.isin(np.arange(matrix.n_samples), usable)
    return dataset.assign(kept=("gene", kept), usable=("sample", is_usable))


def tmm(dataset: Any, *, unit: str | None = None) -> Any:
    """Add edgeR's `library_size` and TMM `factor` on `sample`; NaN for one that is not usable.

    They are fitted on the `kept` genes, or on all if the Dataset has no such variable.
    `factor.attrs["reference"]` names the reference sample.
    """
    with _matrix("tmm", dataset, unit) as matrix:
        marked = _mask(dataset, "usable", "sample")
        usable = usable_positions(matrix) if marked is None else np.flatnonzero(marked)
        fit = fit_tmm(matrix.take_samples(usable), _mask(dataset, "kept", "gene"))
    sizes, factors = np.full((2, matrix.n_samples), np.nan)
    sizes[usable], factors[usable] = fit.library_sizes, fit.factors
    about = {"reference": fit.matrix.samples.index[fit.reference_sample]}
    return dataset.assign(library_size=("sample", sizes), factor=("sample", factors, about))


def log_cpm(dataset: Any, *, unit: str | None = None) -> Any:
    """Add a lazy `log_cpm`: log2(CPM + 1) of every gene, over `library_size` times `factor`.

    Where the Dataset lacks those two, `tmm` adds them first.
    """
    import xarray

    with _matrix("log_cpm", dataset, unit) as matrix:
        require_sequencing(matrix.unit, "log_cpm")
    if not {"library_size", "factor"} <= set(dataset.data_vars):
        dataset = tmm(dataset, unit=unit)
    expression = expression_of(dataset)
    levels = xarray.apply_ufunc(
        rescale_values,
        expression if expression.chunks else expression.chunk(),
        dataset["library_size"].variable * dataset["factor"].variable,
        kwargs={"unit": matrix.unit, "scale": "log2-cpm"},
        dask="parallelized",
        output_dtypes=[np.float32],
        keep_attrs=False,
    )
    return dataset.assign(log_cpm=levels)


@contextmanager
def _matrix(command: str, dataset: Any, unit: str | None) -> Iterator[Matrix]:
    if not hasattr(dataset, "data_vars"):
        raise InputError(f"{command} takes an xarray Dataset. bigexpr.open makes one of any data.")
    bare = expression_of(dataset).reset_coords(drop=True).to_dataset().assign_attrs(dataset.attrs)
    bare = bare.assign_coords({axis: bare[axis] for axis in bare.dims})  # Positions, if no ids.
    with running(command, bare, {"unit": unit}) as run:
        matrix, told = run.load(), run.record.journal
        n_notes = len(told.notes)
        yield matrix
    for text in (*told.warnings, *told.notes[n_notes:]):
        warnings.warn(text, stacklevel=4)


def _mask(dataset: Any, name: str, axis: str) -> np.ndarray | None:
    """A sheet's column of that name is text, and so is not taken for a mask."""
    found = dataset.get(name)
    return (
        found.values if found is not None and (found.dims, found.dtype) == ((axis,), bool) else None
    )
