"""Figures with 95% intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

Z = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def estimates_json(estimates: dict[str, Estimate | None]) -> dict[str, Any]:
    """Each value under its name, and the limits under `intervals`."""
    values = {name: found and found.value for name, found in estimates.items()}
    limits = {
        name: None if found is None or math.isnan(found.low) else [found.low, found.high]
        for name, found in estimates.items()
    }
    return values | {"intervals": limits}


def wilson(share: float, n: float, z: float = Z) -> Estimate:
    """Wilson's score interval, which stays honest at 0 and 1."""
    share = min(share, 1.0)
    return Estimate(float(share), *map(float, wilson_limits(share, n, z)))


def wilson_limits(shares: Any, n: Any, z: float = Z) -> tuple[np.ndarray, np.ndarray]:
    spread = z**2 / n
    centre = (shares + spread / 2) / (1 + spread)
    half = np.sqrt(spread * shares * (1 - shares) + spread**2 / 4) / (1 + spread)
    return np.clip(centre - half, 0, shares), np.clip(centre + half, shares, 1)


def student(freedom: float, share: float = 0.975) -> float:
    """A quantile of Student's t, by Fisher's series: within 1% from 2 degrees of freedom."""
    z = NormalDist().inv_cdf(share)
    series = [[1], [1, 1], [5, 16, 3], [3, 19, 17, -15], [79, 776, 1482, -1920, -945]]
    terms = [z * np.polyval(each, z * z) for each in series] / np.array([1, 4, 96, 384, 92160])
    return float(np.polyval(terms[::-1], 1 / freedom))


def normal_tail(z: float) -> float:
    """The chance that a standard normal value is above z."""
    return math.erfc(z / math.sqrt(2)) / 2


def auc_interval(area: float, m: float, n: float, inflation: float = 1) -> Estimate:
    """The areas within 1.96 of their own Hanley-McNeil standard errors, made symmetric in m and n.

    Unlike DeLong's interval, this one does not shrink to a point at an area of 1.
    """
    tried = np.append(np.linspace(0, 1, 10_001), area)
    pairs = 1 + ((m + n) / 2 - 1) * ((1 - tried) / (2 - tried) + tried / (1 + tried))
    variance = np.maximum(tried * (1 - tried), 0) * pairs / (m * n) * inflation
    plausible = tried[np.square(tried - area) <= Z**2 * variance]
    return Estimate(float(area), float(plausible.min()), float(plausible.max()))
