"""How the model does on samples that it never saw."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.commands.train.training import Training
from bigexpr.errors import counted
from bigexpr.model.prediction import Prediction
from bigexpr.report import scores
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import (
    FAINT,
    FULL_WIDTH,
    MUTED,
    Chart,
    Label,
    Lines,
    Mark,
    Panel,
)
from bigexpr.report.charts.colours import NEUTRAL, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure, Section, Table

_MOST_NAMED = 12


def section(training: Training, palette: Palette) -> Section:
    title, headline, test = (
        "How far to trust it",
        training.headline and training.headline.performance,
        training.test,
    )
    if headline is None:
        return Section(title, [])
    if "cross_validation" in training.validations:
        caption = "Summed over the repeats of cross-validation, each of which calls every sample."
    else:
        caption = f"The {counted(headline.n_samples, 'test sample')}."
    honest = training.model.predictor.gives_probabilities
    return Section(
        title,
        [
            scores.confusion(headline, palette, caption),
            scores.roc(headline, palette),
            _test_scores(test, palette) if test else None,
            scores.calibration(headline) if honest else None,
            _stress(training.stress),
            _mistakes(test) if test else None,
        ],
    )


def _test_scores(test: Prediction, palette: Palette) -> Figure:
    """Two classes share one scale. With more, each sample is scored for its own class."""
    table, model = test.table, test.model
    truth = pd.Index(model.readout.names).get_indexer(table["label"])
    shares = table[[f"p_{name}" for name in model.readout.names]].to_numpy()
    scored = (
        truth
        if model.readout.positive is None
        else model.readout.names.index(model.readout.positive)
    )
    x, y = shares[np.arange(len(table)), scored], common.scattered(truth)
    kind = "Probability of" if model.predictor.gives_probabilities else "Share of the vote for"
    across = axes.shares(f"{kind} {shortened(model.readout.positive or 'the true class')}")
    rows = axes.rows(palette.titles(), label="True class")

    marks: list[Mark] = [*palette.points(x, y, truth, table["sample"])]
    if model.readout.positive is not None:
        marks.insert(0, Lines(0.5, [rows.start, rows.end], MUTED, dashed=True))
    wrong = np.flatnonzero(table["predicted"] != table["label"])
    named = wrong if len(wrong) <= _MOST_NAMED else wrong[:0]
    marks += [common.beside(x[i], y[i], shortened(table["sample"][i], 30), across) for i in named]
    return Figure(
        "test_scores",
        "Each test sample's score",
        "Those called wrongly are named, where there is room." if len(named) else "One point each.",
        Chart(
            [Panel(across, rows, marks)], (), FULL_WIDTH, max(160, 19 * len(model.readout.names))
        ),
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
    accuracy = stress["accuracy"].to_numpy()
    marks: list[Mark] = [
        common.bars(accuracy, np.where(stress["stress"] == "none", FAINT, NEUTRAL)),
        *(Label(at, row, f"{at:.1%}", MUTED, "left", (4, 0)) for row, at in enumerate(accuracy)),
    ]
    return Figure(
        "stress",
        "With fewer reads or genes" if "depth" in set(stress["stress"]) else "With fewer genes",
        f"Accuracy on {counted(stress['samples'][0], 'test sample')}, each made worse at random.",
        Chart(
            [Panel(replace(axes.shares("Accuracy"), start=0, end=1.15), axes.rows(names), marks)]
        ),
        stress,
    )


def _mistakes(test: Prediction) -> Table | None:
    table = test.table
    rows = table[["sample", "label", "predicted"]].assign(
        score=scores.confidence(test), flags=table["flags"].str.replace(",", ", ")
    )
    wrong = rows[rows["predicted"] != rows["label"]].sort_values(
        "score", ascending=False, kind="stable"
    )
    caption = "The surest come first. A sure mistake may be a mislabelled sample."
    return (
        Table("Test samples called wrongly", caption, wrong, "predictions.tsv")
        if len(wrong)
        else None
    )
