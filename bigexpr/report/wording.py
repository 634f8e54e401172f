"""Phrases and methods sentences that several reports share."""

from collections.abc import Mapping, Sequence

from bigexpr.outcomes.metrics import Estimate
from bigexpr.report.charts.text import shortened
from bigexpr.store.unit import Unit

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


def interval(estimate: Estimate) -> str:
    return f"95% CI {100 * estimate.low:.1f}–{estimate.high:.1%}"


def share(value: float) -> str:
    """A percentage, never rounded up to all."""
    return "over 99.9%" if 0.999 < value < 1 else f"{value:.1%}"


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
