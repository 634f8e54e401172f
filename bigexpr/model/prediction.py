"""Samples called by a model, as tables."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, examples
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.model.calls import Caller, Calls
from bigexpr.model.flags import flag_samples
from bigexpr.model.frozen import FrozenModel
from bigexpr.outcomes.outcome import Outcome
from bigexpr.store.matrix import Matrix

MOST_MISSING_WEIGHT = 0.5


@dataclass(frozen=True)
class Prediction:
    """Each table has a row for each sample that could be called.

    Attributes:
        positions: of those samples in the matrix.
        table: as `predictions.tsv`.
        flags: a true-or-false column for each flag.
        reasons: `row`, `sample`, `gene`, `symbol`, `level` (high or low) and `strength`, for the
            genes that most favour each call.
    """

    model: FrozenModel
    positions: np.ndarray
    scores: np.ndarray
    table: pd.DataFrame
    flags: pd.DataFrame
    reasons: pd.DataFrame

    def with_truth(self, outcome: Outcome) -> Prediction:
        """`outcome` is that of the whole matrix."""
        return replace(self, table=self.table.assign(**outcome.take(self.positions).truth()))


def call_blocks(caller: Caller, matrix: Matrix) -> Calls:
    rows = np.arange(matrix.n_samples)
    return Calls.joined(matrix.map_blocks(caller, per_sample=rows, description="Predicting"))


def tabulate(
    caller: Caller,
    calls: Calls,
    names: pd.Index,
    lacks_covariate: np.ndarray,
    refused: np.ndarray | bool = False,
) -> Prediction:
    gutted = (calls.missing_weight > MOST_MISSING_WEIGHT) & ~calls.is_empty
    called = np.flatnonzero(~(calls.is_empty | gutted | refused))
    if not len(called):
        raise InputError(
            f"No sample can be called: in {examples(names)} the model's genes are all zero or "
            "mostly missing. Check the matrix."
        )
    journal.changed("sample", names[calls.is_empty], "left out, all zero or missing")
    journal.changed("sample", names[gutted], "left out, lacking over half of the model's weight")
    model, calls, names = caller.model, calls.take(called), names[called]
    flags = flag_samples(caller, calls, names, lacks_covariate[called])
    reasons = _reasons(model, calls, names)
    listed: list[list[str]] = [[] for _ in names]
    for row, symbol, level in zip(reasons.row, reasons.symbol, reasons.level, strict=True):
        listed[row].append(f"{symbol} {level}")
    read = model.calls(calls.scores)
    table = {
        "sample": names,
        **{name: column for name, column in read.items() if name != "score"},
        "flags": [",".join(flags.columns.to_numpy()[raised]) for raised in flags.to_numpy()],
        "distance": calls.distances.round(3),
        "missing_weight": calls.missing_weight.round(4),
        "library_size": calls.library_sizes.round(),
        "top_genes": [", ".join(genes) for genes in listed],
        **read.filter(["score"]),
    }
    return Prediction(model, called, calls.scores, pd.DataFrame(table), flags, reasons)


def _reasons(model: FrozenModel, calls: Calls, names: pd.Index) -> pd.DataFrame:
    favours = calls.reason_strengths > 0
    rows, positions = np.nonzero(favours)[0], calls.reason_genes[favours]
    distinct, which = np.unique(positions, return_inverse=True)
    return pd.DataFrame(
        {
            "row": rows,
            "sample": names[rows],
            "gene": model.genes.index[positions],
            "symbol": gene_symbols(model.genes.iloc[distinct])[which],
            "level": np.where(calls.reason_is_high[favours], "high", "low"),
            "strength": calls.reason_strengths[favours],
        }
    )
