"""Whether a column of numbers is a sample: samples share a scale, and rise and fall together."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

_LEAST_ROWS, _MOST_TOTALS = 8, 6
_ALIKE = 0.4  # A rank correlation across genes that even different tissues reach.
_UNRELATED, _TELLING_ROWS = 0.15, 100


class Verdict(Enum):
    SAMPLE = "resembles the samples"
    DOUBTFUL = "might be an odd sample"
    APART = "cannot be one of these samples"


@dataclass(frozen=True)
class Shape:
    """How a column's numbers are spread, whatever their order."""

    whole: bool
    negative: float
    zeros: float
    high: float
    spread: float
    is_sorted: bool

    @classmethod
    def of(cls, column: np.ndarray) -> Shape:
        known = column[np.isfinite(column)]
        if not known.any():
            return cls(True, 0, 1, 0, 0, False)
        low, high = np.quantile(np.abs(known), [0.1, 0.9])
        steps = np.diff(known)
        return cls(
            whole=bool((known == np.rint(known)).all()),
            negative=float(np.mean(known < 0)),
            zeros=float(np.mean(known == 0)),
            high=float(high),
            spread=float(np.log1p(high) - np.log1p(low)),
            is_sorted=bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all())),
        )


def value_kind(column: np.ndarray) -> str:
    if (shape := Shape.of(column)).whole:
        return "whole"
    return "signed" if shape.negative else "share" if np.nanmax(column) <= 1 else "positive"


def is_rescaling(pair: np.ndarray) -> bool:
    """Whether two columns put the genes in one order, as no two samples do."""
    return len(pair) < _LEAST_ROWS or bool(_correlations(pair)[0, 1] > 0.999)


def _correlations(values: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(values).rank(pct=True)
    centred = (ranks - ranks.mean()).fillna(0).to_numpy()
    centred = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    return centred.T @ centred - np.eye(values.shape[1])


def judge(values: np.ndarray, sure: np.ndarray, suspect: np.ndarray) -> list[Verdict]:
    """A verdict on each column of (gene, column) values.

    `sure` marks columns known to be samples, and `suspect` those named like a statistic.
    """
    if len(values) < _LEAST_ROWS:
        return [Verdict.SAMPLE] * values.shape[1]
    alike, shapes = _correlations(values), [Shape.of(column) for column in values.T]
    totals = _totals(values, sure, suspect)
    verdicts = [Verdict.APART if is_total else Verdict.SAMPLE for is_total in totals]
    group = _group(alike, sure, suspect | totals)
    if not len(group):
        return verdicts
    within = alike[np.ix_(group, group)][np.triu_indices(len(group), 1)]
    usual = float(np.quantile(within, 0.75)) if len(within) else 0
    # Over few genes, columns of noise resemble each other by chance.
    together = usual > max(_ALIKE, 4 / np.sqrt(len(values) * min(len(group), 4)))
    is_centred = all(shapes[at].negative > 0.2 for at in group)
    can_tell = len(values) >= _TELLING_ROWS and not is_centred
    for at in np.flatnonzero(~sure & ~totals):
        if len(peers := group[group != at]) < 2 - suspect[at]:
            continue
        own, theirs, near = shapes[at], [shapes[peer] for peer in peers], alike[at, peers]
        unlike = together and np.median(near) < usual / 2 and near.max() < usual
        other_kind = _of_another_kind(own, theirs)
        foreign = other_kind or _of_another_scale(own, theirs)
        failed = _is_failed_library(own, theirs)
        if suspect[at]:
            is_apart = (
                unlike or (foreign and not failed) or _is_extreme(values[:, at], values[:, peers])
            )
        else:
            is_apart = unlike and foreign and not failed
        if unlike and can_tell and np.median(near) < _UNRELATED:
            is_apart |= _is_no_library(values[:, at], values[:, peers], own, theirs)
        flat = together and not failed and own.spread < min(each.spread for each in theirs) / 3
        # Log ratios are centred on each gene, so that samples need not resemble each other.
        odd = (unlike or flat or (foreign and not together)) and not is_centred
        if is_apart or odd or other_kind:
            verdicts[at] = Verdict.APART if is_apart else Verdict.DOUBTFUL
    return verdicts


def _group(alike: np.ndarray, sure: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """The columns that the others are compared with."""
    plain = np.flatnonzero(sure if sure.sum() > 1 else ~suspect)
    near = alike[np.ix_(plain, plain)] > _ALIKE
    if near.sum(axis=1).max(initial=0) < max(len(plain) // 3, 1):
        return plain
    centre = near.sum(axis=1).argmax()
    near[centre, centre] = True
    return plain[near[centre]]


def _of_another_kind(own: Shape, theirs: list[Shape]) -> bool:
    signs = own.negative > 0.05 and not any(shape.negative for shape in theirs)
    return signs or (own.zeros < 0.5 and all(shape.whole != own.whole for shape in theirs))


def _of_another_scale(own: Shape, theirs: list[Shape]) -> bool:
    highs = [shape.high for shape in theirs]
    return (
        not min(highs) / 5 <= own.high <= max(highs) * 5
        or own.spread < min(shape.spread for shape in theirs) / 2
        or (own.is_sorted and not any(shape.is_sorted for shape in theirs))
        or (not own.zeros and min(shape.zeros for shape in theirs) > 0.05)
    )


def _is_failed_library(own: Shape, theirs: list[Shape]) -> bool:
    """Few reads leave more zeros than the other samples have, in numbers of the same kind."""
    emptier = own.zeros > min(shape.zeros for shape in theirs)
    return emptier and not own.is_sorted and not _of_another_kind(own, theirs)


def _is_no_library(column: np.ndarray, others: np.ndarray, own: Shape, theirs: list[Shape]) -> bool:
    """Only a nearly empty library, or one whose rows were mixed up, is unrelated to all others."""
    if own.high < min(shape.high for shape in theirs) / 5 and own.zeros:
        # A column of yes and no: where reads hit so many genes, they hit some twice.
        return own.whole and own.high == np.nanmax(column) == 1
    marks = np.nanquantile(column, np.linspace(0.05, 0.95, 19))
    below = (np.column_stack([column, others])[..., None] <= marks).mean(axis=0)
    return bool(abs(below[1:] - below[0]).max(axis=1).min() > 0.25)


def _is_extreme(column: np.ndarray, others: np.ndarray) -> bool:
    ends = others.min(axis=1), others.max(axis=1)
    differ = ends[0] < ends[1]
    return any((column == end)[differ].sum() > 0.8 * differ.sum() for end in ends)


def _totals(values: np.ndarray, sure: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Totals follow or precede what they add up, and may add up each other's parts."""
    totals, places = np.zeros(len(sure), bool), np.arange(len(sure))
    doubted = np.flatnonzero(~sure)
    for at in [*doubted[:_MOST_TOTALS], *doubted[_MOST_TOTALS:][-_MOST_TOTALS:]]:
        totals[at] = _is_total(values[:, at], values[:, (places < at) & ~totals & ~suspect])
    for at in doubted[~totals[doubted]][_MOST_TOTALS::-1]:
        totals[at] = _is_total(values[:, at], values[:, (places > at) & ~totals & ~suspect])
    return totals


def _is_total(column: np.ndarray, others: np.ndarray) -> bool:
    """Whether it is the sum or mean of several others, to within rounding."""
    rows = np.isfinite(column) & np.isfinite(others).all(axis=1)
    column, others = column[rows], others[rows]
    if others.shape[1] < 2 or np.count_nonzero(column) < 2 * others.shape[1] + _LEAST_ROWS:
        return False
    weights = np.linalg.lstsq(others, column)[0]
    used = weights > weights.max() / 2
    if used.sum() < 2 or np.linalg.matrix_rank(others[:, used]) < used.sum():
        return False
    total = others[:, used].sum(axis=1)
    return any(np.allclose(column, total / n, rtol=1e-4, atol=0.006) for n in (1, used.sum()))
