"""The warnings of `train`: ways in which a good-looking result may mislead."""

from dataclasses import replace
from typing import Any

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import counted, examples
from bigexpr.evaluate.validation import Validation
from bigexpr.model.prediction import Prediction
from bigexpr.recipes.recipe import Fitted


def warn_of_fit(fitted: Fitted) -> None:
    model, tuning = fitted.model, fitted.fit.tuning
    for step in (step for step in model.steps if step.caution):
        journal.warn(step.caution)
    if not len(model.signature):
        same = "" if model.terms.columns else ", so every sample gets the same call"
        journal.warn(f"No gene was chosen{same}.")
    elif (
        tuning
        and tuning.parameter == "λ"
        and tuning.index_chosen == len(tuning.values) - 1
        and tuning.n_genes[0] < tuning.n_genes[-1]
    ):
        journal.warn(
            "The chosen λ lies at the end of the path, as when classes separate perfectly. With "
            "no turning point to go by, the gene list and the probabilities are not well settled."
        )


def warn_of_twins(test: Prediction) -> None:
    twins = test.table["sample"][test.flags["in-training"]]
    if len(twins):
        journal.warn(
            f"{counted(len(twins), 'test sample')} had the same profile or barcode donor as a "
            f"training sample ({examples(twins)}), which flatters the score. Give each pair one "
            "donor with --group."
        )


def warn_of_studies(cohort: Cohort, leavable: list[str]) -> None:
    """Say what can and cannot be known where too few studies can be left out."""
    names = sorted(set(cohort.studies))
    if len(leavable) >= 2 or len(names) < 2:
        others = [name for name in names if name not in leavable] * (len(names) > 1)
        journal.changed("study", others, "only trained on, being unfit to leave out")
        return
    kinds = [cohort.outcome.take(np.flatnonzero(cohort.studies == name)) for name in names]
    alike = [
        f"{name} has {own.describe()}"
        for name, own in zip(names, kinds, strict=True)
        if not own.varies
    ]
    shares_donors = len(set(zip(cohort.donors, cohort.studies, strict=True))) > len(
        set(cohort.donors)
    )
    why = (
        "; ".join(alike[:3])
        or "the rest would leave too little to train on"
        + (", as the studies share donors or sample names; if they should not, give --group")
        * shares_donors
    )
    known = (
        "No study has both sides of the outcome, so the outcome is confounded with the study: the "
        "model may only tell the studies apart, and no figure here can show otherwise."
        if len(alike) == len(names)
        else "So the figures hold for new samples of these same studies, where the outcome may be "
        "confounded with the study. How the model does in another laboratory cannot be known."
    )
    one = f" To hold out {leavable[0]!r} alone, use --test-where." if leavable else ""
    journal.warn(f"Under two of the {len(names):,} studies can be left out ({why}). {known}{one}")


def warn_of_scores(headline: Validation) -> None:
    performance: Any = headline.performance
    if headline.by_study:  # The means over studies are what the run leads with.
        performance = replace(performance, **{n: e for n, e in headline.estimates.items() if e})
    for caution in performance.cautions():
        journal.warn(caution)
