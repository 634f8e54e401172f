"""Figures on how well calls match the truth, for `train` and `predict` and every outcome."""

from bigexpr.outcomes.class_performance import ClassPerformance
from bigexpr.outcomes.survival_performance import SurvivalPerformance
from bigexpr.outcomes.value_performance import ValuePerformance
from bigexpr.report.page import Figure, Table
from bigexpr.report.scores import classes, curves, survival, values
from bigexpr.report.scores.scored import Scored


def main_figure(scored: Scored) -> Figure | None:
    match scores := scored.performance:
        case ClassPerformance():
            return curves.roc(scores, scored)
        case SurvivalPerformance():
            return survival.kaplan_meier(scores, scored)
    assert isinstance(scores, ValuePerformance)
    return values.predicted(scores, scored)


def other_figures(scored: Scored, gives_probabilities: bool) -> list[Figure | Table | None]:
    match scores := scored.performance:
        case ClassPerformance():
            repeats = " Counts are means over any repeats." * (scored.pooled == "fold")
            return [
                classes.confusion(scores, scored.caption + repeats),
                curves.precision_recall(scores, scored),
                classes.calibration(scores, scored.caption) if gives_probabilities else None,
                curves.decision(scores, scored) if gives_probabilities else None,
            ]
        case SurvivalPerformance():
            return [survival.calibration(scores, scored), survival.groups(scores, scored)]
    return []
