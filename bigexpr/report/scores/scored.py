"""One set of held-out calls, as the pages speak of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bigexpr.errors import counted
from bigexpr.evaluate.validation import ByStudy, Validation
from bigexpr.outcomes.class_performance import ClassPerformance
from bigexpr.outcomes.metrics import Estimate
from bigexpr.outcomes.outcome import Performance
from bigexpr.outcomes.survival_performance import SurvivalPerformance
from bigexpr.outcomes.value_readout import COVERAGE
from bigexpr.report import wording
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Highlight
from bigexpr.report.scores_text import name_of

MEANS_METHOD = (
    "Means over studies or groups count each once (hazard ratios on the log scale), and have a t "
    "interval for the spread between them, widened where their own intervals call for it."
)
_HIGHLIGHTED = {
    *("accuracy", "auc", "sensitivity", "specificity"),
    *("c_index", "horizon_auc", *wording.RATIOS, "r2", "r", "mae", "coverage"),
}


@dataclass(frozen=True)
class Scored:
    """With `by_study`, its figures are means over the studies, and its curves pool them.

    Attributes:
        name: for a heading, as in 'Test'.
        samples: which they are, as in '33 test samples'.
        pooled: what its curves pool, if several models made the calls.
    """

    name: str
    samples: str
    performance: Performance
    by_study: ByStudy | None = None
    pooled: str = ""

    @classmethod
    def of(cls, found: Validation) -> Scored:
        scores, n = found.performance, found.performance.n_samples
        if found.kind == "test":
            return cls("Test", counted(n, "test sample"), scores)
        if found.by_study:
            samples = f"{n:,} samples of {len(found.by_study.performances):,} left-out studies"
            return cls("Left-out studies", samples, scores, found.by_study, "study")
        return cls("Cross-validation", f"{n:,} cross-validated samples", scores, None, "fold")

    @property
    def caption(self) -> str:
        return f"From {self.samples}."

    @property
    def estimates(self) -> Mapping[str, Estimate]:
        found = self.by_study.means if self.by_study else self.performance.estimates
        return {name: estimate for name, estimate in found.items() if estimate}

    @cached_property
    def blind(self) -> dict[str, float]:
        """What a model that knows nothing would reach, by figure."""
        facts = (self.by_study or self.performance).to_json()
        found: dict[str, float | None] = dict.fromkeys(("auc", "c_index", "horizon_auc"), 0.5)
        found |= dict.fromkeys(wording.RATIOS, 1) | {"r": 0, "r2": 0}
        found |= {"accuracy": facts.get("largest_class_share"), "mae": facts.get("blind_mae")}
        if isinstance(self.performance, ClassPerformance) and self.performance.positive:
            found["balanced_accuracy"] = 0.5
        return {name: value for name, value in found.items() if value is not None}

    def named(self, figure: str) -> str:
        scores, names = self.performance, {"coverage": f"inside the {COVERAGE:.0%} interval"}
        if isinstance(scores, ClassPerformance) and scores.positive:
            names["sensitivity"] = f"sensitivity for {shortened(scores.words[scores.positive], 24)}"
            for name in ("ppv", "npv") if scores.prevalence else ():
                stated = f"{100 * (scores.prevalence or 0):g}%"
                names[f"{name}_at_prevalence"] = f"{name.upper()} at a prevalence of {stated}"
        elif isinstance(scores, ClassPerformance):
            names["auc"] = "mean AUC"
        if isinstance(scores, SurvivalPerformance):
            names["hazard_ratio"] = "hazard ratio per SD of risk"
            names["group_hazard_ratio"] = "hazard ratio, high to low"
            if scores.horizon:
                names["horizon_auc"] = (
                    f"AUC at {shortened(scores.time_column, 16)} = {scores.horizon:g}"
                )
        return names.get(figure, name_of(figure))

    def sentence(self, where: str) -> str:
        """`where` opens it, as in 'On 95 test samples'."""
        found, blind = self.estimates, self.blind
        said = {name: wording.stated(name, estimate) for name, estimate in found.items()}
        if "accuracy" in found:
            area = f" Its {self.named('auc')} is {said['auc']}." if "auc" in found else ""
            return (
                f"{where}, the model is right on {said['accuracy']}, where always calling the "
                f"largest class would be right on {blind['accuracy']:.1%}.{area}"
            )
        if "mae" in found:
            fit = [f"{name_of(name)} is {said[name]}" for name in ("r2", "r") if name in found]
            return (
                f"{where}, the mean error is {said['mae']}, where always giving the training mean "
                f"would be off by {wording.written('mae', blind['mae'])}."
                + f" {' and '.join(fit)}."
                * bool(fit)
            )
        if "c_index" not in found:
            return f"{where}, there are too few events to score the model."
        ratio = said.get("group_hazard_ratio")
        groups = f" The high-risk group has {ratio} times the hazard of the low." * bool(ratio)
        return f"{where}, the C index is {said['c_index']}, where chance gives 0.5.{groups}"

    def highlights(self, test: Scored | None = None) -> list[Highlight]:
        found, beside, items = self.estimates, test.estimates if test else {}, []
        shown = _HIGHLIGHTED | ({"balanced_accuracy"} if "sensitivity" not in found else set())
        for name in (name for name in found if name in shown):
            detail = wording.interval(name, found[name])
            if name in beside:
                detail += f"\nin the test, {wording.written(name, beside[name].value)}"
            value = wording.written(name, found[name].value)
            items.append(Highlight(value, self.named(name), detail))
        return items
