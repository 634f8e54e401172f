"""Phrases and methods sentences that several reports share."""

import math
from collections.abc import Mapping, Sequence

from bigexpr.outcomes.metrics import Estimate
from bigexpr.outcomes.wording import short
from bigexpr.report.charts.text import shortened
from bigexpr.store.unit import Unit

SHARES = (
    *("accuracy", "balanced_accuracy", "sensitivity", "specificity", "ppv", "npv"),
    *("ppv_at_prevalence", "npv_at_prevalence", "coverage"),
)
RATIOS = ("hazard_ratio", "group_hazard_ratio")
TMM = (
    "Libraries were scaled by the trimmed mean of M-values (TMM; Robinson and Oshlack, 2010) and "
    "expressed as log2(counts per million + 1)."
)


def listed(names: Sequence[object]) -> str:
    """'a, b and c'."""
    *first, last = (shortened(name, 80) for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def capital(text: str) -> str:
    """Only the first letter changes."""
    return text[:1].upper() + text[1:]


def written(figure: str, value: float) -> str:
    """A figure of `metrics.json`, as a page gives it."""
    if figure in SHARES:
        return share(value)
    if figure in RATIOS and 0.1 <= value < 10:
        return f"{value:.2f}"
    return (short(value) if figure in (*RATIOS, "mae") else f"{value:.3f}").replace("-", "−")


def limits(figure: str, found: Estimate) -> str:
    if math.isnan(found.low + found.high):
        return "unknown"
    return f"{written(figure, found.low).rstrip('%')} to {written(figure, found.high)}"


def interval(figure: str, found: Estimate) -> str:
    return f"95% CI {limits(figure, found)}"


def stated(figure: str, found: Estimate) -> str:
    """For a sentence."""
    return f"{written(figure, found.value)} ({interval(figure, found)})"


def p_value(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


def levels(unit: Unit, are_ranks: bool = False) -> str:
    """What normalised values are in."""
    if are_ranks or unit.name == "ranks":
        return "Rank within the sample"
    return "log2(CPM + 1)" if unit.is_sequencing else "Expression, as given"


def share(value: float) -> str:
    """A percentage, never rounded up to all."""
    return ">99.9%" if 0.999 < value < 1 else f"{value:.1%}"


def base_unit(unit: Unit) -> str:
    return "count" if unit.base == "counts" else unit.base.upper()


def percentile(quantile: float) -> str:
    number = f"{100 * quantile:g}"
    endings = {} if number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}
    return f"{number}{endings.get(number[-1], 'th')} percentile"


def quantile_filter(unit: Unit, quantile: float, min_expression: float) -> str:
    return (
        f"A gene was kept if its {percentile(quantile)} of log2({base_unit(unit)} + 1) was at "
        f"least {min_expression:g}."
    )


def nonspecific_filter(dropped: Mapping[str, int], low_variance: float) -> str:
    """`dropped` is the filter's log."""
    reasons = {
        "no Entrez id": "with no Entrez id",
        "control probe": "control probes",
        "duplicate Entrez id": "that varied less than another probe of their gene",
        "low variance": "whose interquartile range was not above the "
        f"{percentile(low_variance)} of those left",
    }
    steps = [f"{count:,} {reasons[step]}" for step, count in dropped.items() if count]
    if not steps:
        return "Values were used as given, and no gene was filtered out."
    return f"Values were used as given. Without the labels, a filter dropped {'; '.join(steps)}."
