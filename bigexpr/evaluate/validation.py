"""One recipe's held-out calls, scored as a whole and study by study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.evaluate.evaluate import Entrants, HeldOut, evaluate
from bigexpr.evaluate.splits import Draws
from bigexpr.outcomes.class_performance import ClassPerformance, at_prevalence
from bigexpr.outcomes.metrics import Estimate, student
from bigexpr.outcomes.outcome import Performance, Readout
from bigexpr.recipes.recipe import Recipe

_RATIOS = ("hazard_ratio", "group_hazard_ratio")


@dataclass(frozen=True)
class ByStudy:
    """Each study's own performance."""

    performances: Mapping[str, Performance]

    @cached_property
    def table(self) -> pd.DataFrame:
        """As `studies.tsv`: `study`, `n`, each figure, then the limits of those that have any."""
        rows = []
        for name, found in self.performances.items():
            figures = {
                k: v for k, v in found.to_json().items() if isinstance(v, int | float | None)
            }
            row = {"study": name, "n": figures.pop("n_scored")} | figures
            for key, estimate in found.estimates.items():
                row |= {f"{key}_{end}": getattr(estimate, end, None) for end in ("low", "high")}
            rows.append(row)
        table = pd.DataFrame(rows).dropna(axis=1, how="all")
        return table.drop(columns=["horizon", "prevalence"], errors="ignore")

    @cached_property
    def means(self) -> dict[str, Estimate | None]:
        """Over the studies, each counting once, with a t interval for the spread between them."""
        each = [found.estimates for found in self.performances.values()]
        means = {name: _mean([own[name] for own in each], name in _RATIOS) for name in each[0]}
        first = next(iter(self.performances.values()))
        if len(each) > 1 and isinstance(first, ClassPerformance) and first.prevalence:
            # A study with no false positive has a PPV of 1 at any prevalence: no mean of those.
            means |= at_prevalence(means["sensitivity"], means["specificity"], first.prevalence)
        return means

    def to_json(self) -> dict[str, Any]:
        figures = self.table.drop(columns=["study", "n"]).filter(regex="(?<!_low)(?<!_high)$")
        counts = figures.filter(regex="^n_").sum().astype(int).to_dict()
        means = {name: found and found.value for name, found in self.means.items()}
        limits = {name: e and [e.low, e.high] for name, e in self.means.items()}
        totals = {"n_studies": len(self.table), "n_scored": int(self.table["n"].sum())}
        others = figures.drop(columns="log_rank_p", errors="ignore").mean().to_dict()
        return others | means | counts | totals | {"intervals": limits}


def _mean(estimates: Sequence[Estimate | None], is_ratio: bool) -> Estimate | None:
    known = np.array([[e.value, e.low, e.high] for e in estimates if e]).reshape(-1, 3)
    if len(known) < 2:
        return Estimate(*known[0].tolist()) if len(known) else None
    with np.errstate(divide="ignore"):
        values, lows, highs = (np.log(known) if is_ratio else known).T
    limit, mean = student(len(values) - 1), values.mean()
    # Studies that agree by luck say no more than their own intervals allow.
    own = np.nan_to_num([values - lows, highs - values])
    down, up = np.maximum(
        limit * values.std(ddof=1) / len(values) ** 0.5, np.linalg.norm(own, axis=1) / len(values)
    )
    found = np.array([mean, mean - down, mean + up])
    found = found.clip(np.fmin.reduce([*lows, *values]), np.fmax.reduce([*highs, *values]))
    return Estimate(*(np.exp(found) if is_ratio else found).tolist())


def score_table(
    cohort: Cohort, table: pd.DataFrame, readout: Readout, folds: np.ndarray | None = None
) -> Performance:
    """`table` is calls, indexed by the samples' positions in the cohort."""
    rows = table.index.to_numpy()
    outcome = cohort.outcome.take(rows)
    return outcome.score(table, readout, cohort.donors[rows], cohort.studies[rows], folds)


def score_studies(cohort: Cohort, parts: Sequence[tuple[pd.DataFrame, Readout]]) -> ByStudy:
    found: dict[str, Performance] = {}
    for table, readout in parts:
        studies = cohort.studies[table.index]
        found |= {
            name: score_table(cohort, table[studies == name], readout) for name in set(studies)
        }
    return ByStudy(dict(sorted(found.items())))


@dataclass(frozen=True)
class Validation:
    """What a recipe did on samples that it never saw.

    Attributes:
        scores: (tested sample, k), one split after another.
        table: the first repetition's calls, with `fold`.
        performance: of all calls together, ranks being compared within a split.
    """

    draws: Draws
    scores: np.ndarray
    table: pd.DataFrame
    performance: Performance
    by_study: ByStudy | None = None

    @classmethod
    def of(
        cls, cohort: Cohort, draws: Draws, held_out: Sequence[HeldOut], readout: Readout
    ) -> Validation:
        parts = [
            (each.table, each.readout)
            for each in held_out
            if each.table is not None and each.readout
        ]
        tables = [table.assign(fold=number + 1) for number, (table, _) in enumerate(parts)]
        whole, first = pd.concat(tables), pd.concat(tables[: draws.folds]).sort_index()
        folds = whole["fold"].to_numpy() if len(draws) > 1 else None
        by_study = None
        if draws.method == "studies":
            by_study, first = (
                score_studies(cohort, parts),
                first.assign(fold=cohort.studies[first.index]),
            )
        scores = np.vstack([each.scores[0] for each in held_out])
        performance = score_table(cohort, whole, readout, folds)
        return cls(draws, scores, first.reset_index(drop=True), performance, by_study)

    @property
    def kind(self) -> str:
        """Its name in `metrics.json`."""
        return {"holdout": "test", "kfold": "cross_validation"}.get(self.draws.method, "studies")

    @property
    def estimates(self) -> dict[str, Estimate | None]:
        return self.by_study.means if self.by_study else self.performance.estimates

    def to_json(self) -> dict[str, Any]:
        return (self.by_study or self.performance).to_json()


def validate(
    recipe: Recipe, cohort: Cohort, draws: Draws, readout: Readout, seed: int, flagged: bool = True
) -> Validation:
    """The whole recipe, from the filter on, is fitted again for each split."""
    splits = [replace(split, flagged=split.flagged and flagged) for split in draws.splits(seed)]
    held_out = []
    with journal.progress("Cross-validating", len(splits)) as advance:
        for found in evaluate(Entrants([recipe], cohort, {}), splits, seed, tables=True):
            held_out.append(found)
            advance(1)
    return Validation.of(cohort, draws, held_out, readout)
