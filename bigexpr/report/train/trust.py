"""How the model does on samples that it never saw."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from bigexpr.commands.train.covariates import AddedValue
from bigexpr.commands.train.training import Training
from bigexpr.errors import counted
from bigexpr.model.prediction import Prediction
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.report import scores, wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import (
    FAINT,
    FULL_WIDTH,
    MUTED,
    Chart,
    Label,
    Mark,
    Panel,
)
from bigexpr.report.charts.colours import NEUTRAL, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure, Section, Table
from bigexpr.report.scores import forests
from bigexpr.report.scores.scored import Scored
from bigexpr.report.scores_text import name_of
from bigexpr.report.summaries import LEVEL, brief_calls, covariate_effects

_MOST_NAMED = 12


def sections(training: Training, checks: list[Scored]) -> list[Section]:
    """`checks` has the headline first."""
    if not checks:
        return []
    (headline, *others), test, readout = checks, training.test, training.model.readout
    main, beside, by_study = scores.main_figure(headline), None, None
    if (
        test
        and others
        and not (main and main.is_wide)
        and (tested := scores.main_figure(others[-1]))
    ):
        beside = replace(tested, name=f"test_{tested.name}", title="The same in the test")
    if headline.by_study:
        caption = "Each is scored by a model trained on the others alone, with 95% intervals."
        by_study = forests.studies(headline, headline.by_study, "Each study, left out", caption)
    parts: list[Figure | Table | None] = [
        by_study,
        forests.estimates(checks),
        _covariates(training, headline),
    ]
    parts += [_effects(training), main, beside]
    rest = scores.other_figures(headline, training.model.predictor.gives_probabilities)
    each: list[Figure | Table | None] = []
    if test and isinstance(readout, ClassReadout):
        each = [_test_scores(test, readout), _mistakes(test)]
    return [
        Section("How far to trust it", [*parts, *rest, _stress(training.stress)]),
        Section("The test samples", each),
    ]


def added_value_words(added: AddedValue) -> str:
    verdict = "add to" if added.p_value < LEVEL else "are not shown to add to"
    return f"The genes {verdict} the covariates ({wording.p_value(added.p_value)})."


def _covariates(training: Training, headline: Scored) -> Figure | None:
    added = training.added_value
    figure = next((name for name in ("auc", "c_index", "r2") if name in headline.estimates), None)
    if not (added and figure):
        return None
    models = {
        "covariates alone": added.covariates_only.estimates[figure],
        "genes alone": added.genes_only.estimates[figure],
        "both": headline.estimates[figure],
    }
    numbers = [(name, *astuple(found)) for name, found in models.items() if found]
    return Figure(
        "covariates",
        f"Do the genes add to {wording.listed(training.model.terms.columns)}?",
        f"{added_value_words(added)} All three are from the same {headline.samples}, so the test "
        "can find a gain where their 95% intervals overlap.",
        forests.forest(list(models), {figure: list(models.values())}, headline),
        pd.DataFrame(numbers, columns=["model", figure, "low", "high"]),
    )


def _effects(training: Training) -> Table | None:
    rows = covariate_effects(training.model)
    caption = (
        "In the model, beside the genes: for one unit of a number, or for a level against the one "
        "not listed. They are from the training samples, and have no intervals."
    )
    return None if rows is None else Table("The covariates", caption, rows, "formula.tsv")


def _test_scores(test: Prediction, readout: ClassReadout) -> Figure:
    """Two classes share one scale. With more, each sample is scored for its own class."""
    table, model, palette = test.table, test.model, Palette(readout.words)
    truth = pd.Index(readout.names).get_indexer(table["label"])
    shares = table[[f"p_{name}" for name in readout.names]].to_numpy()
    scored = truth if readout.positive is None else readout.side
    x, y = shares[np.arange(len(table)), scored], common.scattered(truth)
    kind = "Probability of" if model.predictor.gives_probabilities else "Share of the vote for"
    across = axes.shares(
        f"{kind} {shortened(readout.words[readout.side]) if readout.positive else 'the true class'}"
    )
    rows = axes.rows(palette.titles(), label="True class")

    marks: list[Mark] = [*palette.points(x, y, truth, table["sample"])]
    if readout.positive is not None:
        cut = readout.threshold or 0.5
        marks += common.verticals({f"threshold {cut:.3g}": cut}, across, rows)
    wrong = np.flatnonzero(table["predicted"] != table["label"])
    named = wrong if len(wrong) <= _MOST_NAMED else wrong[:0]
    marks += [common.beside(x[i], y[i], shortened(table["sample"][i], 30), across) for i in named]
    return Figure(
        "test_scores",
        "Each test sample's score",
        "Those called wrongly are named, where there is room." if len(named) else "One point each.",
        Chart([Panel(across, rows, marks)], (), FULL_WIDTH, max(160, 19 * len(readout.names))),
        table[["sample", "label", "predicted"]].assign(score=x),
    )


def _stress(stress: pd.DataFrame) -> Figure | None:
    if stress.empty:
        return None
    nouns = {"depth": "reads", "genes": "genes"}
    names = [
        f"{row.share:.0%} of the {nouns[row.stress]}" if row.stress in nouns else "as they are"
        for row in stress.itertuples()
    ]
    figure = stress.columns[2]
    values, label = stress[figure].to_numpy(), wording.capital(name_of(figure))
    marks: list[Mark] = [common.bars(values, np.where(stress["stress"] == "none", FAINT, NEUTRAL))]
    for row, value in enumerate(values):
        marks.append(
            Label(max(value, 0), row, wording.written(figure, value), MUTED, "left", (4, 0))
        )
    x = (axes.shares if figure in wording.SHARES else axes.numbers)(label, 0, 1, values)
    x = replace(x, end=x.end + 0.15 * (x.end - x.start))  # room for the numbers
    return Figure(
        "stress",
        "With fewer reads or genes" if "depth" in set(stress["stress"]) else "With fewer genes",
        f"On {counted(stress['samples'].iloc[0], 'test sample')}, each made worse at random.",
        Chart([Panel(x, axes.rows(names), marks)], height=26 * len(names)),
        stress,
    )


def _mistakes(test: Prediction) -> Table | None:
    table = test.table
    rows = table[["sample", "label", "predicted"]].assign(
        score=brief_calls(test)["p"], flags=table["flags"].str.replace(",", ", ")
    )
    wrong = rows[rows["predicted"] != rows["label"]].sort_values(
        "score", ascending=False, kind="stable"
    )
    caption = "The surest come first. A sure mistake may be a mislabelled sample."
    return (
        Table(
            "Test samples called wrongly",
            caption,
            wrong.rename(columns={"score": "p of the call"}),
            "predictions.tsv",
        )
        if len(wrong)
        else None
    )
