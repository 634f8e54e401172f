"""The methods text of `train`, and its flow of samples."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from bigexpr.commands.train.genes import MOST_SAMPLES, N_HALVINGS
from bigexpr.commands.train.training import Training
from bigexpr.errors import counted
from bigexpr.journal import Change
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.signature import formula_in_words
from bigexpr.outcomes import added_value
from bigexpr.report import wording
from bigexpr.report.page import Table
from bigexpr.report.scores.scored import MEANS_METHOD


def paragraphs(training: Training, changes: Sequence[Change]) -> list[str]:
    model = training.model
    parts = [
        _samples(training, changes),
        [f"The model ({model.recipe}) was made from the training samples alone.", model.method],
        _checks(training),
        _formula(model) if model.linear else [],
        _genes(training),
    ]
    return [text for sentences in parts if (text := " ".join(filter(None, sentences)))]


def _formula(model: FrozenModel) -> list[str]:
    """As `formula.txt`, less its marks for code and what the model's own paragraph has said."""
    sentences = " ".join(formula_in_words(model)).replace("`", "").removesuffix(".").split(". ")
    return ["To score a new sample:", *(f"{s}." for s in sentences if s not in model.method)]


def flow(training: Training, changes: Sequence[Change]) -> Table:
    stages = training.flow.itertuples(index=False, name=None)
    left_out = [(why, count, None) for why, count in _left_out(changes).items()]
    unchosen = [row for row in left_out if row[0].startswith("left out by --")]
    rows = [*unchosen, *stages, *(row for row in left_out if row not in unchosen)]
    table = pd.DataFrame(rows, columns=training.flow.columns).astype({"donors": "Int64"})
    caption = "Any rows after “test” say why samples were lost on the way. changes.tsv names each."
    return Table("The flow of samples", caption, table)


def uncalled(training: Training) -> str:
    n_test = (training.split["side"] == "test").sum()
    if not training.test or not (n := n_test - len(training.test.table)):
        return ""
    return (
        f"Of the {n_test:,} test samples, {n:,} could not be called, as the model's genes were "
        "zero or missing there; the figures leave them out."
    )


def _left_out(changes: Sequence[Change]) -> Counter[str]:
    found: Counter[str] = Counter()
    for change in changes:
        if change.kind == "sample" and change.what.startswith("left out"):
            found[change.what] += len(change.names)
    return found


def _samples(training: Training, changes: Sequence[Change]) -> list[str]:
    checking, split, readout = training.checking, training.split, training.model.readout
    given, known, usable, trained, tested = training.flow.itertuples()

    def whose(stage: tuple) -> str:
        *_, samples, donors = stage
        return counted(samples, "sample") + f" of {counted(donors, 'donor')}" * bool(
            donors < samples
        )

    studies = f" from {split['study'].nunique():,} studies" if "study" in split else ""
    reasons = [f"{count:,} {why}" for why, count in _left_out(changes).items()]
    how = f"those with {checking.spelled}" if checking.test_where else "drawn at random by outcome"
    return [
        f"Of {counted(given.samples, 'sample')}, {known.samples:,} had the outcome."
        * bool(known.samples < given.samples),
        f"The analysis of {wording.listed(readout.columns)} used {whose(usable)}{studies}.",
        f"Not used: {'; '.join(reasons)}." * bool(reasons),
        f"The model was trained on {whose(trained)} ({readout.describe()})"
        + (f" and tested on {whose(tested)}, {how}." if training.test else ", with none held out."),
        uncalled(training),
        "A donor's samples stayed on one side of every split and fold."
        * bool(split["donor"].duplicated().any()),
    ]


def _checks(training: Training) -> list[str]:
    if not (headline := training.headline):
        return []
    sentences = [
        f"Over {found.draws}, using all usable samples, every step was fitted again on each "
        "training part, with any tuning and any cut-off."
        for found in training.validations.values()
        if found.kind != "test"
    ]
    leading = {"test": "the test", "studies": "the left-out studies"}.get(
        headline.kind, "cross-validation"
    )
    scores = (
        next(iter(headline.by_study.performances.values()))
        if headline.by_study
        else headline.performance
    )
    return [
        *sentences,
        f"The main figures are from {leading}.",
        scores.method(),
        MEANS_METHOD * bool(headline.by_study),
        added_value.METHOD * bool(training.added_value),
    ]


def _genes(training: Training) -> list[str]:
    evidence, sentences = training.genes, []
    if "stability" in evidence.table:
        sentences.append(
            f"A gene's stability is the share of {N_HALVINGS} random halvings of the training "
            "donors in which both halves chose it; the same was found with the outcome shuffled "
            "within studies."
        )
    if len(evidence.panel_sizes):
        sentences.append(
            "Smaller panels were chosen, fitted and scored in folds of the training samples."
        )
    if sentences and len(evidence.samples) < (training.split["side"] == "train").sum():
        sentences.append(f"That work used about {MOST_SAMPLES:,} of them, drawn at random.")
    return sentences
