"""What TRIPOD+AI (Collins and others, 2024) asks of a prediction model's paper, by topic."""

import pandas as pd

from bigexpr.commands.train.training import Training
from bigexpr.errors import counted
from bigexpr.report import wording
from bigexpr.report.page import Table
from bigexpr.report.scores.scored import Scored


def checklist(training: Training, checks: list[Scored]) -> Table:
    model, split = training.model, training.split
    n_studies = split["study"].nunique() if "study" in split else 1
    covariates = f", and {wording.listed(model.terms.columns)}" if model.terms.columns else ""
    checked = "; ".join(scored.samples for scored in checks)
    rows = [
        (
            "Data and participants",
            f"{counted(len(split), 'sample')} of {counted(split['donor'].nunique(), 'donor')} in "
            f"{counted(n_studies, 'study', 'studies')}; see the flow of samples.",
            "Sources, dates, setting, eligibility, treatments and characteristics.",
        ),
        (
            "Outcome",
            f"{wording.listed(model.readout.columns)}; in training, {model.readout.describe()}.",
            "Its definition, and when, by whom and how blindly it was assessed.",
        ),
        (
            "Predictors",
            f"{counted(training.n_passed, 'gene')} after filtering ({model.unit}){covariates}.",
            "The assay, its timing, and all that was done to the values beforehand.",
        ),
        (
            "Sample size and missing data",
            "Samples without the outcome were left out. A missing predictor gets a value "
            "fixed in training.",
            "Why this size is enough, and why data are missing.",
        ),
        (
            "Analysis and model output",
            f"The recipe {model.recipe}. The methods below give each step, and any threshold.",
            "Every other recipe, option or seed that was tried, and why this one was kept.",
        ),
        (
            "Performance",
            f"With 95% intervals, on {checked}."
            if checks
            else "Not estimated: no sample was held out.",
            "Fairness across groups of people (predict --by gives figures for each), and how the "
            "evaluation data differ from the intended use.",
        ),
        (
            "Model specification",
            "formula.tsv, formula.txt and transformation.tsv."
            if model.linear
            else "It is not linear, so it has no formula.",
            "Where the model, data and code can be had.",
        ),
        (
            "Context",
            "Nothing.",
            "Intended use, limitations, ethics, funding, conflicts of interest, protocol, "
            "registration and patient involvement.",
        ),
    ]
    return Table(
        "What TRIPOD+AI asks",
        "By topic. This helps to fill in the checklist, and does not replace it.",
        pd.DataFrame(
            rows, columns=["topic", "what this run knows", "what only the authors can supply"]
        ),
    )
