"""The report of `train`."""

from collections.abc import Sequence

from bigexpr.commands.train.training import Training
from bigexpr.errors import counted
from bigexpr.journal import Change
from bigexpr.outcomes.class_readout import ClassReadout
from bigexpr.outcomes.outcome import Readout
from bigexpr.report import wording
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Highlight, Report, Section
from bigexpr.report.scores.scored import Scored
from bigexpr.report.scores_text import VOTE_SHARES
from bigexpr.report.train import genes, methods, trust, tuning
from bigexpr.report.train.checklist import checklist


def build(training: Training, changes: Sequence[Change]) -> Report:
    """`changes` are the run's, for the samples that were left out."""
    checks = [Scored.of(found) for found in reversed(training.validations.values())]
    test = checks[-1] if training.test and len(checks) > 1 else None
    highlights = checks[0].highlights(test) if checks else []
    if training.model.predictor.names_genes:
        used, passed = len(training.genes.table), training.n_passed
        highlights.append(Highlight(f"{used:,}", "genes used", f"of {passed:,}"))
    reach = f"{_reach(training, checks)} {methods.uncalled(training)}".strip()
    return Report(
        title=_title(training.model.readout),
        answer=[_headline(checks), *filter(None, [reach, _model(training)])],
        highlights=highlights,
        sections=[
            *trust.sections(training, checks),
            genes.section(training),
            tuning.section(training),
            Section("For a paper", [methods.flow(training, changes), checklist(training, checks)]),
        ],
        methods=methods.paragraphs(training, changes),
    )


def _title(readout: Readout) -> str:
    column = shortened(readout.columns[0])
    if readout.kind == "survival":
        return f"Predicting survival ({column}, {shortened(readout.columns[1])})"
    if not isinstance(readout, ClassReadout):
        return f"Predicting {column}"
    if len(readout.names) > 2:
        return f"Telling apart {len(readout.names)} classes of {column}"
    positive, other = (shortened(readout.words[side]) for side in (readout.side, 1 - readout.side))
    return f"Telling {positive} from {other}"


def _headline(checks: list[Scored]) -> str:
    if not checks:
        return "No sample was held out, so there is no estimate of this model's accuracy."
    if studies := checks[0].by_study:
        where = f"In a study that it never saw (the mean of {len(studies.performances):,})"
    elif checks[0].pooled:
        where = f"In cross-validation of all {checks[0].performance.n_samples:,} samples"
    else:
        where = f"On {checks[0].samples} that it never saw"
    return checks[0].sentence(where)


def _reach(training: Training, checks: list[Scored]) -> str:
    """What the figures can and cannot tell."""
    if not checks:
        return ""
    if studies := checks[0].by_study:
        figure = next(iter(checks[0].estimates), "")
        spread = ""
        if figure in studies.table:
            low, high = (
                wording.written(figure, v) for v in studies.table[figure].agg(["min", "max"])
            )
            spread = f" By study, {checks[0].named(figure)} ran from {low} to {high}."
        return (
            f"That is what to expect on average in another laboratory like these.{spread} The "
            "interval is for the mean: how it does in any one new laboratory cannot be known "
            "until it is tried there. Figures from samples of the training studies, such as the "
            "test's, do not answer that."
        )
    if training.checking.test_where:
        return f"The test samples are those with {training.checking.spelled}."
    source = "these same studies" if "study" in training.split else "this cohort"
    return (
        f"That holds for new samples like those of {source}. No study was left out, so how it "
        "does in another laboratory is not known."
    )


def _model(training: Training) -> str:
    model, symbols = training.model, training.genes.table["symbol"].unique()
    n_train = (training.split["side"] == "train").sum()
    said = f"The model ({model.recipe}) was trained on {counted(n_train, 'sample')}"
    if model.predictor.names_genes:
        leaders = (
            f", led by {wording.listed(symbols[:3])}" * (len(symbols) > 3) if len(symbols) else ""
        )
        uses = [*model.terms.columns, counted(len(training.genes.table), "gene")]
        said += f", and uses {wording.listed(uses)}{leaders}."
    else:
        said += ". It does not say which genes it uses, so there is no signature."
    if training.added_value:
        said += f" {trust.added_value_words(training.added_value)}"
    return said if model.predictor.gives_probabilities else f"{said} {VOTE_SHARES}"
