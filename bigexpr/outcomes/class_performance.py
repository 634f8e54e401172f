"""How well calls of classes matched the truth."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import examples
from bigexpr.outcomes.blocks import shares, stacked
from bigexpr.outcomes.class_curves import (
    calibration_bins,
    decision_curve,
    threshold_curves,
    whole_numbers,
)
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.evidence import Evidence
from bigexpr.outcomes.metrics import Estimate, Z, estimates_json, wilson
from bigexpr.outcomes.outcome import Performance
from bigexpr.outcomes.pairs import auc_estimate

_NEARLY_NEVER = 0.25
_FEWEST_TO_JUDGE = 5


@dataclass(frozen=True, eq=False)
class ClassPerformance(Performance):
    """A figure that the samples cannot give is None, and such a table is empty.

    Attributes:
        positive: the class that sensitivity is about; None with more than two classes.
        words: each class as a sentence needs it, as in 'relapse = 1'.
        confusion: counts, with the true classes as rows and the calls as columns.
        auc: with more than two classes, the mean of `class_auc`, each against the rest.
        ppv, npv: the predictive values among these samples; `*_at_prevalence` at that stated.
        largest_class_share: the accuracy of always calling the commonest class.
        brier: mean squared error of the probabilities, from 0 to 1.
        roc: `class`, `false_positive_rate`, `true_positive_rate`, `threshold`, `low`, `high`.
        precision_recall: `class`, `recall`, `precision`, `threshold`.
        decision: `threshold`, `net_benefit`, `treat_all`.
        calibration: `confidence` (probability of the call), `accuracy`, `samples`, `low`, `high`.
        reliability: the same for the positive class, with `predicted` and `observed` first.
    """

    n_samples: int
    n_donors: int
    positive: str | None
    words: dict[str, str]
    threshold: float | None
    confusion: pd.DataFrame
    accuracy: Estimate
    balanced_accuracy: Estimate
    recall: dict[str, Estimate | None]
    auc: Estimate | None
    class_auc: dict[str, Estimate]
    largest_class_share: float
    brier: float
    roc: pd.DataFrame
    precision_recall: pd.DataFrame
    decision: pd.DataFrame
    calibration: pd.DataFrame
    reliability: pd.DataFrame
    design: str
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    ppv: Estimate | None = None
    npv: Estimate | None = None
    prevalence: float | None = None
    ppv_at_prevalence: Estimate | None = None
    npv_at_prevalence: Estimate | None = None

    @property
    def estimates(self) -> dict[str, Estimate | None]:
        names = ["accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity", "ppv", "npv"]
        if self.prevalence is not None:
            names += ["ppv_at_prevalence", "npv_at_prevalence"]
        return {name: getattr(self, name) for name in names}

    def to_json(self) -> dict[str, Any]:
        return estimates_json(self.estimates) | {
            "confusion": self.confusion.to_dict("index"),
            "recall": {name: found and found.value for name, found in self.recall.items()},
            "positive": self.positive,
            "threshold": self.threshold,
            "prevalence": self.prevalence,
            "largest_class_share": self.largest_class_share,
            "brier": self.brier,
            "calibration": self.calibration.to_dict("records"),
            "n_scored": self.n_samples,
        }

    def cautions(self) -> list[str]:
        found = []
        if untested := [self.words[name] for name, recall in self.recall.items() if recall is None]:
            found.append(
                f"No test sample is of {examples(untested)}, so the figures do not show whether "
                "the model can call that."
            )
        if self.largest_class_share == 1:
            return found
        no_better = self.accuracy.low <= self.largest_class_share
        if no_better and (self.auc is None or self.auc.low <= 0.5):
            found.append(
                f"The accuracy, {self.accuracy}, is not clearly above the "
                f"{self.largest_class_share:.3f} of always calling the largest class."
            )
        sizes, calls = self.confusion.sum(axis=1), self.confusion.sum(axis=0)
        rare = sizes.index[(sizes >= _FEWEST_TO_JUDGE) & (calls <= _NEARLY_NEVER * sizes)]
        if len(rare):
            found.append(
                f"The cut-off nearly never calls {examples(self.words[name] for name in rare)}: "
                f"{calls[rare].sum():,} calls for {sizes[rare].sum():,} such samples."
                + (
                    " Train with --threshold youden, or another rule, to move it."
                    * bool(self.positive)
                )
            )
        return found

    def method(self) -> str:
        return (
            "Proportions have Wilson's 95% intervals, combined for the balanced accuracy "
            "by recovering their variances. The AUC has a score interval on the Hanley-McNeil "
            "variance. A donor's samples of one class counted as one in all intervals."
            + self.design
        )


def score_classes(
    truth: np.ndarray,
    calls: pd.DataFrame,
    readout: ClassReadout,
    evidence: Evidence,
    prevalence: float | None,
) -> ClassPerformance:
    names, weights, k = list(readout.names), evidence.weights, len(readout.names)
    probabilities = calls[[f"p_{name}" for name in names]].to_numpy(dtype=float)
    called = pd.Index(names).get_indexer(calls["predicted"])
    counts = np.bincount(truth * k + called, weights, k * k).reshape(k, k)
    sizes, once = counts.sum(axis=1), shares(evidence.donors, truth) / evidence.inflation
    worth = np.bincount(truth, once, k)
    recall = [wilson(counts[c, c] / sizes[c], worth[c]) if sizes[c] else None for c in range(k)]

    areas, rocs, precisions = {}, {}, {}
    ranked = range(k) if readout.positive is None else [readout.side]
    for code in (code for code in ranked if 0 < sizes[code] < sizes.sum()):
        name, is_it, chances = names[code], truth == code, probabilities[:, code]
        # Log odds keep their order where probabilities have rounded to 1.
        by = calls["score"].to_numpy() if "score" in calls and readout.positive else chances
        if area := auc_estimate(is_it, by, evidence, weights):
            areas[name] = area
        sides = np.array([worth.sum() - worth[code], worth[code]])
        rocs[name], precisions[name] = threshold_curves(is_it, chances, weights, sides)

    decision, reliability, binary = pd.DataFrame(), pd.DataFrame(), {}
    if readout.positive is not None:
        is_it, chances = truth == readout.side, probabilities[:, readout.side]
        decision = decision_curve(is_it, chances, weights)
        reliability = calibration_bins(chances, is_it, evidence)
        order = [readout.side, 1 - readout.side]
        call_worth = np.bincount(called, once, k)[order]
        binary = _predictive(counts[np.ix_(order, order)], worth[order], call_worth, prevalence)
        binary |= {"sensitivity": recall[order[0]], "specificity": recall[order[1]]}

    confidence = probabilities[np.arange(len(called)), called]
    calibration = calibration_bins(confidence, called == truth, evidence)
    errors = np.square(probabilities - np.eye(k)[truth]).sum(axis=1)
    mean_area = np.mean([astuple(area) for area in areas.values()], axis=0) if areas else None
    return ClassPerformance(
        n_samples=evidence.n_samples,
        n_donors=evidence.n_donors,
        positive=readout.positive,
        words=dict(zip(names, readout.words, strict=True)),
        threshold=readout.threshold,
        confusion=pd.DataFrame([whole_numbers(row) for row in counts], names, names),
        accuracy=wilson(counts.trace() / sizes.sum(), worth.sum()),
        balanced_accuracy=_mean_of([found for found in recall if found]),
        recall=dict(zip(names, recall, strict=True)),
        auc=None if mean_area is None else Estimate(*mean_area.tolist()),
        class_auc=areas,
        largest_class_share=float(sizes.max() / sizes.sum()),
        brier=float(np.average(errors, weights=weights) / 2),
        roc=stacked(rocs, "class"),
        precision_recall=stacked(precisions, "class"),
        decision=decision,
        calibration=calibration.rename(columns={"predicted": "confidence", "observed": "accuracy"}),
        reliability=reliability,
        design=evidence.method("the AUC"),
        **binary,
    )


def _mean_of(independent: list[Estimate]) -> Estimate:
    """By the method of variance estimates recovery (Zou and Donner, 2008)."""
    values, lows, highs = np.array([astuple(each) for each in independent]).T
    down, up = (float(np.linalg.norm(values - limits)) / len(values) for limits in (lows, highs))
    mean = float(values.mean())
    return Estimate(mean, mean - down, mean + up)


def at_prevalence(
    sensitivity: Estimate | None, specificity: Estimate | None, prevalence: float
) -> dict[str, Estimate | None]:
    """By Bayes' rule. The limits are those of both rates at once, and so err on the wide side."""
    found: dict[str, Estimate | None] = dict.fromkeys(["ppv_at_prevalence", "npv_at_prevalence"])
    if sensitivity and specificity:
        rates = np.array([astuple(sensitivity), astuple(specificity)])
        mix = np.array([[prevalence], [1 - prevalence]])
        right, wrong = mix * rates, (mix * (1 - rates))[::-1]
        for name, own, calls in zip(found, right, right + wrong, strict=True):
            if calls[0]:
                values = np.divide(own, calls, out=np.array([0.0, 0, 1]), where=calls > 0)
                found[name] = Estimate(*values.tolist())
    return found


def _predictive(
    counts: np.ndarray, worth: np.ndarray, call_worth: np.ndarray, prevalence: float | None
) -> dict[str, Any]:
    """The positive class is first in each array."""
    found: dict[str, Any] = {"prevalence": prevalence}
    sizes = counts.sum(axis=1)
    for call, name in enumerate(["ppv", "npv"]):
        if not counts[:, call].any():
            continue
        found[name] = wilson(counts[call, call] / counts[:, call].sum(), call_worth[call])
        if prevalence is None or not sizes.all():
            continue
        # Each rate goes only so far out that, together, their ratio is at its 95% limit.
        rates = counts[:, call] / sizes
        errors = np.sqrt(1 / (rates * worth + 0.5) - 1 / (worth + 1))
        z = Z * float(np.hypot(*errors) / errors.sum())
        right, wrong = (np.array(astuple(wilson(rates[c], worth[c], z))) for c in (call, 1 - call))
        share = 1 - prevalence if call else prevalence
        values = share * right / (share * right + (1 - share) * wrong[[0, 2, 1]])
        found[f"{name}_at_prevalence"] = Estimate(*values.tolist())
    return found
