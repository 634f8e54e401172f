"""Scores and flags as plain text, for the terminal."""

import numpy as np
import pandas as pd

from bigexpr.commands.flags import FLAGS
from bigexpr.errors import counted
from bigexpr.outcomes.metrics import Scores
from bigexpr.report.tables import to_text

VOTE_SHARES = "This model's scores (the p_ columns) are shares of a vote, not probabilities."
_MOST_CLASSES_CROSSED = 8


def scores_text(title: str, scores: Scores) -> str:
    lines = [
        f"{title}, with 95% intervals:",
        f"  accuracy     {scores.accuracy}; always calling the largest class gives "
        f"{scores.largest_class_share:.3f}",
    ]
    if scores.positive is None:
        lines.append(f"  balanced     {scores.balanced_accuracy:.3f}")
    if scores.sensitivity:
        lines.append(f"  sensitivity  {scores.sensitivity} for {scores.positive}")
    if scores.specificity:
        lines.append(f"  specificity  {scores.specificity}")
    if scores.auc:
        lines.append(f"  AUC          {scores.auc}")
    return "\n".join([*lines, "", to_text(_confusion(scores), most_rows=60)])


def _confusion(scores: Scores) -> pd.DataFrame:
    confusion = scores.confusion
    if len(confusion) <= _MOST_CLASSES_CROSSED:
        table = confusion.add_prefix("called ").reset_index(names="truth")
    else:
        errors = confusion.mask(np.eye(len(confusion), dtype=bool), 0)
        mistaken = errors.idxmax(axis=1).where(errors.any(axis=1), "")
        table = pd.DataFrame(
            {"samples": confusion.sum(axis=1), "most often mistaken for": mistaken}
        )
        table = table.reset_index(names="truth")
    if scores.positive is None:
        table["recall"] = [str(found or "") for found in scores.recall.values()]
    return table


def flags_text(flags: pd.DataFrame) -> str:
    counts = flags.sum()
    lines = [f"  {name}: {counted(n, 'sample')} ({FLAGS[name]})" for name, n in counts.items() if n]
    return "\n".join(["Flags:", *lines]) if lines else "No sample is flagged."
