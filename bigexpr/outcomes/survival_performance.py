"""How well risks matched survival. A donor's samples share the weight of one patient."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import counted
from bigexpr.outcomes.blocks import centred, members, shares, stacked, thinned
from bigexpr.outcomes.evidence import Evidence
from bigexpr.outcomes.hazards import RiskSets, cox_slope, kaplan_meier, log_rank
from bigexpr.outcomes.metrics import Estimate, Z, estimates_json, normal_tail
from bigexpr.outcomes.outcome import Performance
from bigexpr.outcomes.pairs import auc_estimate, concordance_estimate
from bigexpr.outcomes.risk_readout import RISK_GROUPS, RiskReadout
from bigexpr.stats.strata import quantile_bins

_FEW_EVENTS = 20
_MOST_BINS = 4
_LEAST_BIN_SIZE = 20


@dataclass(frozen=True, eq=False)
class SurvivalPerformance(Performance):
    """A figure that the samples cannot give is None, and such a table is empty.

    Attributes:
        hazard_ratio: for one standard deviation of risk.
        group_hazard_ratio, log_rank_p: of the high-risk group against the low.
        groups: `group`, `patients`, `events`, `median` (NaN if survival stays above a half).
        curves: `group`, then the columns of `kaplan_meier`. Each is 1 before its first time.
        at_risk: a row for each group, and a column for each of a few round times.
        horizon_auc: how well the risk tells those with an event by the horizon from survivors.
        calibration: survival to the horizon: `predicted`, `observed`, `low`, `high`, `patients`.
    """

    n_samples: int
    n_donors: int
    n_events: int
    time_column: str
    c_index: Estimate | None
    hazard_ratio: Estimate | None
    group_hazard_ratio: Estimate | None
    log_rank_p: float | None
    groups: pd.DataFrame
    curves: pd.DataFrame
    at_risk: pd.DataFrame
    horizon: float | None
    horizon_auc: Estimate | None
    calibration: pd.DataFrame
    design: str

    @property
    def estimates(self) -> dict[str, Estimate | None]:
        names = ["c_index", "hazard_ratio", "group_hazard_ratio"]
        names += [] if self.horizon is None else ["horizon_auc"]
        return {name: getattr(self, name) for name in names}

    def to_json(self) -> dict[str, Any]:
        groups = self.groups.astype(object).where(self.groups.notna(), None)
        return estimates_json(self.estimates) | {
            "n_events": self.n_events,
            "log_rank_p": self.log_rank_p,
            "risk_groups": groups.to_dict("records"),
            "horizon": self.horizon,
            "calibration": self.calibration.to_dict("records"),
            "n_scored": self.n_samples,
        }

    def cautions(self) -> list[str]:
        found = []
        if self.n_events < _FEW_EVENTS:
            found.append(
                f"The scored patients had {counted(self.n_events, 'event')}, too few events to "
                f"conclude much: a rough estimate takes {_FEW_EVENTS}, and a precise one 100."
            )
        if self.c_index is not None and self.c_index.low <= 0.5:
            found.append(f"The C index, {self.c_index}, is not clearly above the 0.5 of chance.")
        if len(self.groups) == 1 and self.n_donors >= _FEW_EVENTS:
            found.append(
                f"Every patient is in the {self.groups['group'][0]}-risk group. If the samples are "
                "from another laboratory, `bigexpr calibrate` corrects the level of their risks."
            )
        if self.horizon is not None and self.horizon_auc is None:
            found.append(
                f"Nothing is scored at {self.time_column} = {self.horizon:g}: that takes events "
                "before it, and patients followed beyond it."
            )
        return found

    def method(self) -> str:
        text = (
            "Harrell's C has a 95% score interval on the larger of its infinitesimal jackknife "
            "variance and its variance under chance. Hazard ratios are from Cox models with "
            "Breslow's ties and Wald intervals. Risk groups were compared by the log-rank test, "
            "and their Kaplan-Meier curves have Greenwood's intervals. A donor's samples shared "
            "the weight of one patient."
        )
        if self.horizon is not None:
            text += (
                " The time-dependent AUC sets events by the horizon against survivors, weighted by "
                "the inverse probability of censoring."
            )
        return text + self.design


def score_survival(
    times: np.ndarray,
    events: np.ndarray,
    calls: pd.DataFrame,
    readout: RiskReadout,
    evidence: Evidence,
) -> SurvivalPerformance:
    risks, group = calls["risk"].to_numpy(dtype=float), calls["risk_group"].to_numpy()
    weights, is_high = shares(evidence.donors), group == RISK_GROUPS[-1]
    curves = {
        name: kaplan_meier(times[rows], events[rows], weights[rows], evidence.inflation)
        for name in RISK_GROUPS
        if (rows := group == name).any()
    }
    ticks = _round_times(times.max())
    at_risk = [
        [round(weights @ ((group == name) & (times >= t))) for t in ticks] for name in curves
    ]

    # Risks of different models or studies differ by a constant, which is no part of their spread.
    risks_within = centred(risks, evidence.blocks, weights)
    freedom = evidence.n_donors - (evidence.blocks.max() + 1) / evidence.repeats
    deviation = np.sqrt(weights @ risks_within**2 / max(freedom, 1)) or 1

    horizon, horizon_auc, calibration = readout.horizon, None, pd.DataFrame()
    if horizon is not None:
        horizon_auc = _horizon_auc(times, events, risks, horizon, evidence)
        calibration = _calibration(times, events, calls["survival"].to_numpy(), horizon, evidence)
    return SurvivalPerformance(
        n_samples=evidence.n_samples,
        n_donors=evidence.n_donors,
        n_events=round(weights @ events),
        time_column=readout.time_column,
        c_index=concordance_estimate(times, events, risks, evidence),
        hazard_ratio=_hazard_ratio(times, events, risks_within / deviation, evidence),
        group_hazard_ratio=_hazard_ratio(times, events, is_high.astype(float), evidence),
        log_rank_p=_log_rank_p(times, events, is_high, evidence),
        groups=pd.DataFrame([_summary(name, curve) for name, curve in curves.items()]),
        curves=stacked({name: thinned(curve) for name, curve in curves.items()}, "group"),
        at_risk=pd.DataFrame(at_risk, list(curves), ticks),
        horizon=horizon,
        horizon_auc=horizon_auc,
        calibration=calibration,
        design=evidence.method("C, the hazard ratios and the log-rank test"),
    )


def _hazard_ratio(
    times: np.ndarray, events: np.ndarray, values: np.ndarray, evidence: Evidence
) -> Estimate | None:
    found = cox_slope(times, events, values, shares(evidence.donors), evidence.blocks)
    if found is None:
        return None
    slope, reach = found[0], min(Z * np.sqrt(found[1] * evidence.inflation), 100)
    return Estimate(*np.exp([slope, slope - reach, slope + reach]).tolist())


def _log_rank_p(
    times: np.ndarray, events: np.ndarray, is_high: np.ndarray, evidence: Evidence
) -> float | None:
    weights = shares(evidence.donors, evidence.blocks)
    excess, variance = log_rank(times, events, is_high, weights, evidence.blocks)
    if variance < 1e-9:
        return None
    return 2 * normal_tail(abs(excess) / np.sqrt(variance * evidence.repeats * evidence.inflation))


def _summary(name: str, curve: pd.DataFrame) -> dict[str, Any]:
    # Where the curve rests at exactly a half, the median is the middle of that stretch.
    reached, passed = (curve["time"][curve["survival"] <= 0.5 + by].min() for by in (1e-9, -1e-9))
    return {
        "group": name,
        "patients": round(curve["at_risk"].iloc[0]),
        "events": round(curve["events"].sum()),
        "median": float(reached if np.isnan(passed) else (reached + passed) / 2),
    }


def _round_times(last: float) -> list[float]:
    """From 0, at most seven."""
    power = 10 ** np.floor(np.log10(last / 6)) if last else 1
    step = next(size * power for size in (1, 2, 5, 10) if last / (size * power) < 7)
    return (np.arange(last // step + 1) * step).round(10).tolist()


def _horizon_auc(
    times: np.ndarray, events: np.ndarray, risks: np.ndarray, horizon: float, evidence: Evidence
) -> Estimate | None:
    """Cumulative cases against dynamic controls (Uno and others, 2007)."""
    weights, sets = shares(evidence.donors), RiskSets(times)
    censored = sets.ending(weights * ~events)
    exposed = np.maximum(sets.followed(weights) - sets.ending(weights * events), 1e-12)
    uncensored = np.r_[1, np.cumprod(1 - censored / exposed)][sets.level]
    is_case = events & (times <= horizon)
    weights = weights * np.where(is_case, 1 / uncensored, times > horizon)
    return auc_estimate(is_case, risks, evidence, weights)


def _calibration(
    times: np.ndarray, events: np.ndarray, chances: np.ndarray, horizon: float, evidence: Evidence
) -> pd.DataFrame:
    """A bin whose survivors were all censored before the horizon shows nothing, and is left out."""
    weights, found = shares(evidence.donors), []
    least = round(_LEAST_BIN_SIZE * len(times) / evidence.n_donors)
    for rows in members(quantile_bins(chances, _MOST_BINS, least)):
        curve = kaplan_meier(times[rows], events[rows], weights[rows], evidence.inflation)
        before = curve.loc[curve["time"] <= horizon, ["survival", "low", "high"]].to_numpy()
        observed = before[-1] if len(before) else np.ones(3)
        if times[rows].max() >= horizon or observed[0] < 1e-9:
            predicted = np.average(chances[rows], weights=weights[rows])
            found.append([predicted, *observed, round(weights[rows].sum())])
    return pd.DataFrame(found, columns=["predicted", "observed", "low", "high", "patients"])
