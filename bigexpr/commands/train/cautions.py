"""The warnings of `train`: ways in which a good-looking result may mislead."""

import numpy as np

from bigexpr import journal
from bigexpr.cohort.confounding import find_confounders
from bigexpr.commands.cohort import Cohort
from bigexpr.commands.predict import Prediction
from bigexpr.errors import counted, examples
from bigexpr.learners.fit import Tuning
from bigexpr.model.frozen import Model
from bigexpr.outcomes.metrics import Scores
from bigexpr.steps.printed_tmm import PRINTED_CAUTION
from bigexpr.store.cells import column_key

_MOST_CONFOUNDERS_DESCRIBED = 3


def warn_of_confounders(cohort: Cohort, is_train: np.ndarray) -> None:
    # Replicates would pass for independent evidence, and make the donor itself a confounder.
    rows = is_train & cohort.independent
    sheet = cohort.matrix.samples[rows]
    others = [name for name in sheet if column_key(name) != column_key(cohort.label)]
    found = find_confounders(sheet[others], cohort.codes[rows])
    noun = "samples" if rows.sum() == is_train.sum() else "donors"
    for each in found[:_MOST_CONFOUNDERS_DESCRIBED]:
        journal.warn(
            f"The column {each.column!r} is confounded with the label (Cramér's V "
            f"{each.strength:.2f}): {each.count:,} of its {each.size:,} {each.level!r} training "
            f"{noun} are {cohort.classes[each.code]!r}. If it is a study or batch, the model may "
            "have learned that instead; hold one out with --test-where to see."
        )
    if rest := [each.column for each in found[_MOST_CONFOUNDERS_DESCRIBED:]]:
        journal.warn(f"Also confounded with the label: {examples(rest, most=20)}.")


def warn_of_fit(model: Model, tuning: Tuning | None) -> None:
    if model.printed_tmm is not None:
        journal.warn(PRINTED_CAUTION)
    if not len(model.signature):
        journal.warn("No gene was chosen, so every sample gets the same call.")
    elif tuning and tuning.parameter == "λ" and tuning.index_chosen == len(tuning.values) - 1:
        journal.warn(
            "The chosen λ lies at the end of the path, as when classes separate perfectly. With no "
            "turning point to go by, the gene list and the probabilities are not well settled."
        )


def warn_of_twins(test: Prediction) -> None:
    twins = test.predictions["sample"][test.flags["in-training"]]
    if len(twins):
        journal.warn(
            f"{counted(len(twins), 'test sample')} had the same profile or barcode donor as a "
            f"training sample ({examples(twins)}), which flatters the score. Remove the copies, "
            "or give them one donor with --group."
        )


def warn_of_scores(headline: Scores | None) -> None:
    if headline is None:
        return
    if untested := [name for name, recall in headline.recall.items() if recall is None]:
        journal.warn(
            f"No test sample is of {examples(untested)}, so the figures do not show whether the "
            "model can call that."
        )
    if headline.largest_class_share == 1:
        return
    no_better = headline.accuracy.low <= headline.largest_class_share
    if no_better and (headline.auc is None or headline.auc.low <= 0.5):
        journal.warn(
            f"The accuracy, {headline.accuracy}, is not clearly above the "
            f"{headline.largest_class_share:.3f} of always calling the largest class."
        )
