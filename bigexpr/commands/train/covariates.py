"""Whether the genes add anything to the covariates."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr.cohort.cohort import Cohort
from bigexpr.evaluate.validation import Validation, validate
from bigexpr.learners.penalised import Path
from bigexpr.model.frozen import FrozenModel
from bigexpr.outcomes.added_value import added_value_p
from bigexpr.recipes.recipe import Recipe
from bigexpr.steps.filling import Fill
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit


@dataclass(frozen=True)
class AddedValue:
    """Both on the same held-out samples as the headline."""

    covariates_only: Validation
    genes_only: Validation
    p_value: float


def added_value(
    recipe: Recipe, model: FrozenModel, cohort: Cohort, both: Validation, seed: int
) -> AddedValue:
    # A path with one constant gene never leaves its start: the fit on the covariates alone.
    blank = np.zeros((1, len(cohort)), np.float32), pd.DataFrame(index=[""])
    no_genes = cohort.on(Matrix(*blank, cohort.matrix.samples, Unit("normalized")))
    no_covariates = replace(cohort, covariates=cohort.covariates.iloc[:, :0])
    covariates_only, genes_only = (
        validate(*pair, both.draws, model.readout, seed, flagged=False)
        for pair in (
            (Recipe("covariates", (), (Fill(),), Path()), no_genes),
            (recipe, no_covariates),
        )
    )
    folds, rows = np.nonzero(both.draws.tested)
    p_value = added_value_p(
        cohort.outcome.take(rows),
        both.scores,
        covariates_only.scores,
        model.terms.encode(cohort.covariates)[rows],
        cohort.donors[rows],
        cohort.studies[rows],
        folds if len(both.draws) > 1 else None,
    )
    return AddedValue(covariates_only, genes_only, p_value)
