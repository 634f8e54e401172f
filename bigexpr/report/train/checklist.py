"""What TRIPOD+AI (Collins and others, 2024) asks of a prediction model's paper, by item."""

import pandas as pd

from bigexpr.commands.train.training import Training
from bigexpr.errors import counted
from bigexpr.report import wording
from bigexpr.report.page import Table
from bigexpr.report.scores.scored import Scored

_COLUMNS = ["items", "topic", "what this run knows", "what only the authors can supply"]
_Row = tuple[str, str, str, str]


def checklist(training: Training, checks: list[Scored]) -> Table:
    rows = [
        ("1–4", "Title, abstract and aims", "", "The clinical question, and whom it is for."),
        *_data(training),
        *_analysis(training, checks),
        (
            "17–19",
            "Ethics, open science and patients",
            "",
            "Approval, funding, conflicts of interest, protocol, registration, where data and "
            "code can be had, and the part that patients played.",
        ),
        *_results(training, checks),
        (
            "25–27",
            "Discussion",
            "predict flags doubtful samples, and declines those that lack too much.",
            "Interpretation, limitations, who can use the model, and the next steps.",
        ),
    ]
    return Table(
        "What TRIPOD+AI asks",
        "By the item numbers of the 2024 checklist. This helps to fill it in, and does not "
        "replace it.",
        pd.DataFrame(rows, columns=_COLUMNS),
    )


def _data(training: Training) -> list[_Row]:
    model, split = training.model, training.split
    n_studies = split["study"].nunique() if "study" in split else 1
    covariates = f", and {wording.listed(model.terms.columns)}" if model.terms.columns else ""
    scale = "as ranks" if model.crosses_platforms else f"from {model.unit} values"
    return [
        (
            "5–6",
            "Data and participants",
            f"{counted(len(split), 'sample')} of {counted(split['donor'].nunique(), 'donor')} in "
            f"{counted(n_studies, 'study', 'studies')}.",
            "Sources, dates, setting, eligibility and treatments.",
        ),
        (
            "7, 9",
            "Preparation and predictors",
            f"{counted(training.n_passed, 'gene')} after filtering, {scale}{covariates}.",
            "The assay, its timing and blinding, and all that was done to the values beforehand.",
        ),
        (
            "8",
            "Outcome",
            f"{wording.listed(model.readout.columns)}.",
            "Its definition, and when, by whom and how blindly it was assessed.",
        ),
        (
            "10–11",
            "Sample size and missing data",
            "Samples without the outcome were left out. A missing predictor gets a value "
            "fixed in training.",
            "Why this size is enough, and why data are missing.",
        ),
    ]


def _analysis(training: Training, checks: list[Scored]) -> list[_Row]:
    model = training.model
    return [
        (
            "12",
            "Analysis",
            f"The recipe {model.recipe}. The methods below give the splits, steps and tuning.",
            "Every other recipe, option or seed that was tried, and why this one was kept.",
        ),
        (
            "13",
            "Class imbalance",
            "No sample was added or dropped to balance the outcome. The methods give any weights."
            if model.readout.kind == "classes"
            else "It does not apply.",
            "Any balancing that was done beforehand.",
        ),
        (
            "14",
            "Fairness",
            "No step addresses it. predict --by gives figures for each group of people.",
            "What was done about it, and why.",
        ),
        ("15", "Model output", model.readout.method(), "Why that suits the intended use."),
        (
            "16",
            "Training against evaluation",
            f"Evaluated on {'; '.join(scored.samples for scored in checks)}."
            if checks
            else "No sample was held out.",
            "How those differ from training in setting, eligibility, outcome and assay.",
        ),
    ]


def _results(training: Training, checks: list[Scored]) -> list[_Row]:
    model = training.model
    by_study = " Each study's are in studies.tsv." * any(scored.by_study for scored in checks)
    return [
        (
            "20–21",
            "Participants and events",
            f"See the flow of samples. In training, {model.readout.describe()}.",
            "The participants' characteristics, by source, and their follow-up.",
        ),
        (
            "22",
            "Model specification",
            "formula.tsv, formula.txt and transformation.tsv."
            if model.linear
            else "It is not linear, so it has no formula.",
            "Where the model can be had, and on what terms.",
        ),
        (
            "23",
            "Performance",
            f"Figures with 95% intervals are above.{by_study}" if checks else "Not estimated.",
            "The same in the subgroups that matter.",
        ),
        ("24", "Model updating", "None was done.", "Any later calibrate, and its results."),
    ]
