"""Numbering samples by what they share."""

import numpy as np
import pandas as pd


def numbered(*columns: np.ndarray) -> np.ndarray:
    """(sample,) numbers from 0 in order of appearance, equal where every column is."""
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        found, levels = pd.factorize(np.asarray(column), use_na_sentinel=False)
        codes = pd.factorize(codes * len(levels) + found)[0]
    return codes


def members(codes: np.ndarray) -> list[np.ndarray]:
    """The positions that hold each number."""
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def shares(*columns: np.ndarray) -> np.ndarray:
    """(sample,) one over the number of samples that are alike in every column."""
    codes = numbered(*columns)
    return 1 / np.bincount(codes)[codes]


def quantile_bins(values: np.ndarray, most: int, least_size: int) -> np.ndarray:
    """(sample,) numbers from 0 for bins of about equal size. Equal values share a bin."""
    n_bins = min(most, len(values) // least_size)
    if n_bins < 2:
        return np.zeros(len(values), dtype=np.int64)
    edges = np.quantile(values, np.arange(1, n_bins) / n_bins)
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
