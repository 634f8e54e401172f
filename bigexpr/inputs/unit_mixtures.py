"""Refusing a matrix that was pasted together from two units, however few the odd samples."""

import numpy as np
import pandas as pd

from bigexpr import cluster
from bigexpr.errors import InputError, examples
from bigexpr.inputs.unit_inference import (
    FEW_GENES,
    HIGHEST_LOG,
    MANY_GENES,
    WHOLE_ARRAY,
    Evidence,
    probed_samples,
    share_whole,
    sum_to_a_million,
)
from bigexpr.store.part import Part
from bigexpr.store.sources import Source, source_of

_SKETCHED_GENES = 32


def require_one_scale(part: Part, evidence: Evidence) -> None:
    """Every sample is sketched, and the extreme ones are compared in full with the probed."""
    source = source_of(part.values)
    samples = probed_samples(len(part.samples))
    if len(samples) < len(part.samples) and evidence.n_genes >= FEW_GENES:
        sketches = _sketches(source, evidence) if part.sketches is None else part.sketches
        n_seen, *traits = sketches.T
        sound = np.flatnonzero(2 * n_seen >= np.median(n_seen))
        for trait in traits:
            order = sound[np.argsort(trait[sound])]
            samples = np.union1d(samples, [*order[:2], *order[-2:]])
    _compare(source.read(samples), part.samples.index[samples], part.name)


def sketch(block: np.ndarray) -> np.ndarray:
    """(sample, 3): how many values are positive, the share of fractions, and the highest."""
    n_seen = np.count_nonzero(block > 0, axis=1)
    n_fractions = np.count_nonzero(block > np.floor(block), axis=1)
    peaks = np.fmax.reduce(block, axis=1, initial=0)
    return np.column_stack([n_seen, n_fractions / n_seen.clip(1), peaks])


def _sketches(source: Source, evidence: Evidence) -> np.ndarray:
    """By a few high genes that are stored together, so that little is read."""
    levels, height = np.nansum(evidence.values, axis=0), max(source.gene_chunk, MANY_GENES)
    start = levels.argmax() // height * height
    genes = start + np.sort(np.argsort(-levels[start : start + height])[:_SKETCHED_GENES])

    def of_span(span: slice) -> np.ndarray:
        return sketch(source.read(np.arange(span.start, span.stop), genes))

    return np.concatenate(list(cluster.map_threads(of_span, source.spans())))


def _compare(values: np.ndarray, names: pd.Index, name: str) -> None:
    n_seen = (np.abs(values) > 0).sum(axis=1)
    if values.shape[1] < 20 or np.count_nonzero(n_seen) < 2:
        return
    sound = 2 * n_seen > np.median(n_seen[n_seen > 0])  # A failed library can look like anything.
    values = values[sound].astype(np.float64)
    whole = np.array([share_whole(row[row > 0]) for row in values])
    million = sum_to_a_million(np.nansum(values, axis=1)) & (whole < 0.5)
    peaks = np.fmax.reduce(values, axis=1)
    logged, linear = (peaks <= HIGHEST_LOG) & (whole < 0.5), peaks > 1000
    if values.shape[1] < WHOLE_ARRAY:  # A sample may just have none of these genes switched on.
        middles = np.array([np.median(row[np.abs(row) > 0]) for row in values])
        logged, linear = logged & (middles > peaks / 8), linear & (middles > 4)
    splits = [
        (million, whole > 0.7, "sum to a million", "are counts"),
        (logged, linear, "look like logarithms", "reach the thousands"),
    ]
    # One size factor may be 1. Old arrays are whole too, with the odd one left unrounded.
    counts = (whole == 1) & (peaks > 100) & ~(values < 0).any(axis=1)
    if counts.sum() > 1 and values.shape[1] >= FEW_GENES:
        splits.append((whole < 0.1, counts, "hold fractions", "hold whole numbers"))
    for some, others, what, other_what in splits:
        sides = some, others & ~some
        if all(side.any() for side in sides):
            these, those = (examples(names[sound][side]) for side in sides)
            raise InputError(
                f"The samples of {name} are not in one unit: {these} {what}, and {those} "
                f"{other_what}. Save each kind in a file of its own, and give both."
            )
