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


def centred(values: np.ndarray, blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Less the mean of each one's block."""
    # Taking a member off first leaves exact zeros where a block's values are all equal.
    values = values - values[np.unique(blocks, return_index=True)[1]][blocks]
    return values - (np.bincount(blocks, weights * values) / np.bincount(blocks, weights))[blocks]


def thinned(table: pd.DataFrame, most: int = 1000) -> pd.DataFrame:
    """Evenly spaced rows of a curve, with both of its ends."""
    if len(table) <= most:
        return table
    return table.iloc[np.linspace(0, len(table) - 1, most).round().astype(int)]


def stacked(tables: dict[str, pd.DataFrame], column: str) -> pd.DataFrame:
    """One table, with each part's name in its first column."""
    if not tables:
        return pd.DataFrame()
    return pd.concat(tables, names=[column]).reset_index(column).reset_index(drop=True)
