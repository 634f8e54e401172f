"""Classes, as an outcome."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import counted, examples
from bigexpr.outcomes.blocks import numbered, shares
from bigexpr.outcomes.class_performance import ClassPerformance, score_classes
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.evidence import Evidence
from bigexpr.outcomes.outcome import Outcome
from bigexpr.outcomes.pairs import area_under_curve
from bigexpr.outcomes.thresholds import choose_threshold
from bigexpr.outcomes.wording import class_sizes
from bigexpr.stats.softmax import softmax


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """Sorted class names, and each sample's position among them: -1 if it has none."""

    column: str
    names: tuple[str, ...]
    codes: np.ndarray
    positive: str | None = None
    threshold: str | float | None = None
    prevalence: float | None = None

    kind = "classes"
    measures = ("accuracy", "balanced_accuracy", "auc")

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.known], minlength=len(self.names))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def known(self) -> np.ndarray:
        return self.codes >= 0

    @property
    def strata(self) -> np.ndarray:
        return self.codes

    @property
    def groups(self) -> np.ndarray:
        return self.codes

    @property
    def group_names(self) -> tuple[str, ...]:
        return self.names

    def targets(self, studies: np.ndarray) -> np.ndarray:
        return np.eye(len(self.names))[self.codes]

    def residuals(self, scores: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        return self.targets(blocks) - softmax(scores)

    def blind_scores(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.sizes / self.sizes.sum())

    def truth(self) -> dict[str, np.ndarray]:
        return {"label": np.array([*self.names, ""], dtype=object)[self.codes]}

    def describe(self) -> str:
        return class_sizes(self.column, self.names, self.sizes)

    def shortfall(self, donors: np.ndarray, fewest: int) -> str:
        sizes, known = self.sizes, self.known
        present = [name for name, size in zip(self.names, sizes, strict=True) if size]
        if len(present) < 2:
            found = (
                f"Every labelled sample is {present[0]!r}" if present else "No sample has a label"
            )
            return (
                f"{found}, and a classifier needs two classes. Check --label, --class and --where."
            )
        each = shares(donors, self.codes)[known]
        n_donors = np.bincount(self.codes[known], each, len(sizes)).round().astype(int)
        small = np.flatnonzero(n_donors < fewest)
        if not len(small):
            return ""
        name, size, count = self.names[small[0]], sizes[small[0]], n_donors[small[0]]
        others = examples(self.names[code] for code in small[1:])
        return (
            f"The class {name!r} has {counted(size, 'sample')} from {counted(count, 'donor')}, and "
            f"a class needs {fewest} donors to be both learned and tested"
            + (f"; also too small: {others}. " if others else ". ")
            + "Leave it out with --where, or merge it with --class."
            + (" If the donors are wrong, name their column with --group." if size > count else "")
        )

    @property
    def varies(self) -> bool:
        return bool(np.count_nonzero(self.sizes) > 1)

    def present(self) -> tuple[Classes, np.ndarray]:
        old = np.flatnonzero(self.sizes)
        if len(old) == len(self.names):
            return self, old
        names = tuple(self.names[code] for code in old)
        codes = np.where(self.known, np.searchsorted(old, self.codes), -1)
        return replace(self, names=names, codes=codes, positive=None, threshold=None), old

    @property
    def tunes_readout(self) -> bool:
        return isinstance(self.threshold, str)

    def freeze(self, held_out: np.ndarray, donors: np.ndarray, studies: np.ndarray) -> ClassReadout:
        sizes = tuple(self.sizes.tolist())
        readout = ClassReadout(
            self.column, self.names, self.positive, sizes, prevalence=self.prevalence
        )
        if self.threshold is None:
            return readout
        is_positive, weights = self.codes == readout.side, shares(donors, self.codes)
        found = choose_threshold(self.threshold, readout.log_odds(held_out), is_positive, weights)
        rule = self.threshold if isinstance(self.threshold, str) else None
        return replace(readout, threshold=found, rule=rule)

    def measure(self, scores: np.ndarray, studies: np.ndarray) -> dict[str, float]:
        sizes, right = self.sizes, scores.argmax(axis=1) == self.codes
        hits = np.bincount(self.codes, right, len(sizes))
        recall = np.divide(hits, sizes, out=np.full(len(sizes), np.nan), where=sizes > 0)
        ranked = (
            {1: scores[:, 1] - scores[:, 0]}
            if len(sizes) == 2
            else dict(enumerate(softmax(scores).T))
        )
        blocks = numbered(studies)
        areas = [area_under_curve(self.codes == code, by, blocks) for code, by in ranked.items()]
        return {
            "accuracy": _mean(right),
            "balanced_accuracy": _mean(recall),
            "auc": _mean(np.array(areas)),
            **{f"recall_{name}": r for name, r in zip(self.names, recall.tolist(), strict=True)},
        }

    def score(
        self,
        calls: pd.DataFrame,
        readout: Any,
        donors: np.ndarray,
        studies: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> ClassPerformance:
        evidence = Evidence.of(calls, donors, studies, folds)
        return score_classes(self.codes, calls, readout, evidence, self.prevalence)


def _mean(values: np.ndarray) -> float:
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else np.nan
