"""Scores and flags as plain text, for the terminal."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bigexpr.errors import counted
from bigexpr.evaluate.validation import ByStudy
from bigexpr.model.flags import FLAGS
from bigexpr.outcomes.class_performance import ClassPerformance
from bigexpr.outcomes.metrics import Estimate
from bigexpr.outcomes.outcome import Performance
from bigexpr.outcomes.survival_performance import SurvivalPerformance
from bigexpr.outcomes.value_performance import ValuePerformance
from bigexpr.report.tables import number_text, to_text

VOTE_SHARES = "This model's scores (the p_ columns) are shares of a vote, not probabilities."
NAMES = {
    "auc": "AUC",
    "ppv": "PPV",
    "npv": "NPV",
    "ppv_at_prevalence": "PPV at prevalence",
    "npv_at_prevalence": "NPV at prevalence",
    "c_index": "C index",
    "group_hazard_ratio": "hazard ratio of groups",
    "horizon_auc": "AUC at the horizon",
    "r2": "R²",
    "mae": "mean error",
}
_MOST_CLASSES_CROSSED = 8
_FIGURES_BY_STUDY = 5
_GENERAL_REMARKS = (
    *("sensitivity", "ppv_at_prevalence", "npv_at_prevalence"),
    *("hazard_ratio", "horizon_auc", "coverage"),
)


def name_of(figure: str) -> str:
    return NAMES.get(figure, figure.replace("_", " "))


def scores_text(title: str, found: Performance, brief: bool = False) -> str:
    remarks, table = _particulars(found)
    lines = _lines(title, found.estimates, remarks)
    return lines if brief or table is None else f"{lines}\n\n{to_text(table, most_rows=60)}"


def studies_text(title: str, studies: ByStudy, noun: str = "study") -> str:
    shown = [name for name, mean in studies.means.items() if mean][:_FIGURES_BY_STUDY]
    table = studies.table[["study", "n", *shown]].rename(columns=name_of)
    table = table.rename(columns={"study": noun})
    first = next(iter(studies.performances.values()))
    # The other remarks are of one study's samples.
    remarks = {k: v for k, v in _particulars(first)[0].items() if k in _GENERAL_REMARKS}
    return f"{_lines(title, studies.means, remarks)}\n\n{to_text(table, most_rows=30)}"


def _lines(title: str, estimates: Mapping[str, Estimate | None], remarks: dict[str, str]) -> str:
    known = {name: found for name, found in estimates.items() if found}
    width = max((len(name_of(name)) for name in known), default=0)
    rows = (f"  {name_of(n):{width}}  {found}{remarks.get(n, '')}" for n, found in known.items())
    return "\n".join([f"{title}, with 95% intervals:", *rows])


def _particulars(found: Performance) -> tuple[dict[str, str], pd.DataFrame | None]:
    """What to say after each figure, and a table to follow them."""
    if isinstance(found, ClassPerformance):
        stated = f" where {100 * found.prevalence:g}% are positive" if found.prevalence else ""
        return {
            "accuracy": f"; always calling the largest class gives {found.largest_class_share:.3f}",
            "sensitivity": f" for {found.words.get(found.positive or '')}",
            "ppv_at_prevalence": stated,
            "npv_at_prevalence": stated,
        }, _confusion(found)
    if isinstance(found, SurvivalPerformance):
        log_rank = "" if found.log_rank_p is None else f"; log-rank p {found.log_rank_p:.2g}"
        return {
            "c_index": f" from {counted(found.n_events, 'event')}",
            "hazard_ratio": " for one deviation of risk",
            "group_hazard_ratio": log_rank,
            "horizon_auc": f" at {found.time_column} = {found.horizon:g}" if found.horizon else "",
        }, found.groups.rename(columns={"median": "median time"})
    assert isinstance(found, ValuePerformance)
    return {
        "mae": f"; always giving the training mean, {number_text(found.blind_mae)}",
        "coverage": " by the 90% prediction intervals",
    }, None


def _confusion(found: ClassPerformance) -> pd.DataFrame:
    confusion = found.confusion.rename(index=found.words, columns=found.words)
    if len(confusion) <= _MOST_CLASSES_CROSSED:
        table = confusion.add_prefix("called ").reset_index(names="truth")
    else:
        errors = confusion.mask(np.eye(len(confusion), dtype=bool), 0)
        mistaken = errors.idxmax(axis=1).where(errors.any(axis=1), "")
        table = pd.DataFrame(
            {"samples": confusion.sum(axis=1), "most often mistaken for": mistaken}
        )
        table = table.reset_index(names="truth")
    if found.positive is None:
        table["recall"] = [str(recall or "") for recall in found.recall.values()]
    return table


def flags_text(flags: pd.DataFrame) -> str:
    counts = flags.sum()
    lines = [f"  {name}: {counted(n, 'sample')} ({FLAGS[name]})" for name, n in counts.items() if n]
    return "\n".join(["Flags:", *lines]) if lines else "No sample is flagged."
