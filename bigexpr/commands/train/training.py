"""`train`: split by donor, fit on one side, and find out how far to trust the model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd

from bigexpr import defaults, journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.cohort.confounding import confounding_warnings
from bigexpr.commands.cohort import checked
from bigexpr.commands.train import cautions
from bigexpr.commands.train.covariates import AddedValue, added_value
from bigexpr.commands.train.genes import GeneEvidence, gene_evidence
from bigexpr.commands.train.stress import stress_test
from bigexpr.errors import InputError
from bigexpr.evaluate.evaluate import HeldOut
from bigexpr.evaluate.splits import Draws, Split, leavable_studies, make_draws, shortfall
from bigexpr.evaluate.validation import Validation, validate
from bigexpr.inputs.gene_names import annotated
from bigexpr.inputs.selection import Conditions, matches
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.prediction import Prediction
from bigexpr.recipes.recipe import GENE_NAMES, Fitted, Recipe
from bigexpr.stats.splits import donor_split

# Under these many donors one split says too little, or there is none and folds are affordable.
_FEW_DONORS, _AFFORDABLE_DONORS = 200, 2000
_REPEATS = 3


@dataclass(frozen=True)
class Checking:
    """How to check the model. Each field is the option of that name."""

    test_fraction: float | None = None
    test_where: Conditions | None = None
    folds: int | None = None

    def __post_init__(self) -> None:
        if self.test_where and self.test_fraction is not None:
            raise InputError("Give --test-fraction or --test-where, not both.")
        if self.folds not in (None, 0) and not (
            isinstance(self.folds, Integral) and self.folds > 1
        ):
            raise InputError(f"--folds must be 2 or more, or 0 for none, not {self.folds}.")

    @property
    def fraction(self) -> float:
        return defaults.TEST_FRACTION if self.test_fraction is None else self.test_fraction

    @property
    def columns(self) -> list[str]:
        return [name.strip() for name in re.findall(r"(?:^| and )([^=!<>]+)", self.spelled)]

    @property
    def spelled(self) -> str:
        conditions = self.test_where or ""
        if isinstance(conditions, Mapping):
            conditions = [f"{k}={','.join(map(str, np.ravel(v)))}" for k, v in conditions.items()]
        return conditions if isinstance(conditions, str) else " and ".join(conditions)


@dataclass(frozen=True)
class Training:
    """A model, and the evidence on it.

    Attributes:
        split: `sample`, `donor`, `side` (train or test), the outcome, and any `study`.
        flow: `stage`, `samples` and `donors`, from what was given to what was trained on.
        test: the test samples' calls; None if everything was used for training.
        validations: by kind (test, cross_validation, studies); the last is the headline.
        stress: see `stress_test`; empty without test samples.
        n_passed: how many genes passed the filters.
    """

    model: FrozenModel
    checking: Checking
    split: pd.DataFrame
    flow: pd.DataFrame
    genes: GeneEvidence
    test: Prediction | None
    validations: dict[str, Validation]
    added_value: AddedValue | None
    stress: pd.DataFrame
    n_passed: int

    @property
    def headline(self) -> Validation | None:
        return [None, *self.validations.values()][-1]


def train(cohort: Cohort, recipe: Recipe, checking: Checking, n_given: int, seed: int) -> Training:
    labelled, usable = checked(cohort)
    cohort, split = (
        labelled.take(np.flatnonzero(usable)),
        _holdout(labelled, usable, checking, seed),
    )
    fitted = recipe.fit(split.training(cohort), seed)
    # Only now, since the non-specific filter goes by the Entrez ids that the user gave.
    named = annotated(cohort.matrix.genes.filter(GENE_NAMES)).iloc[fitted.columns]
    fitted = replace(fitted, model=replace(fitted.model, genes=named))
    n_passed = fitted.features.matrix.n_genes
    model = fitted.model
    cautions.warn_of_fit(fitted)
    with journal.stage("test"):
        held = split.test(cohort)
        test, validations = _test(fitted, cohort, split, held)
        stress = stress_test(fitted, held, seed)
        del held
    with journal.stage("genes"):
        genes = gene_evidence(recipe, fitted, seed)
    del fitted  # The folds need its memory.

    with journal.stage("cross-validate"):
        for draws in _resamplings(cohort, checking, seed):
            found = validate(recipe, cohort, draws, model.readout, seed)
            validations[found.kind] = found
    trained = split.copies > 0
    stages = {"usable": np.ones(len(cohort), bool), "training": trained, "test": split.tested}
    flow = [
        ("given", n_given, None),
        ("with the outcome", len(labelled), len(set(labelled.donors))),
    ]
    flow += [
        (name, len(cohort.donors[rows]), len(set(cohort.donors[rows])))
        for name, rows in stages.items()
    ]
    training = Training(
        model=model,
        checking=checking,
        split=_split_table(cohort, split),
        flow=pd.DataFrame(flow, columns=["stage", "samples", "donors"]).astype({"donors": "Int64"}),
        genes=genes,
        test=test,
        validations=validations,
        added_value=None,
        stress=stress,
        n_passed=n_passed,
    )
    # Only leaving studies out answers for the study column.
    pooled = replace(cohort, studies=np.full(len(cohort), "", dtype=object))
    for warning in confounding_warnings(cohort if "studies" in validations else pooled):
        journal.warn(warning)
    if headline := training.headline:
        cautions.warn_of_scores(headline)
        if model.terms.columns:
            with journal.stage("covariates"):
                return replace(
                    training, added_value=added_value(recipe, model, cohort, headline, seed)
                )
    return training


def _holdout(cohort: Cohort, usable: np.ndarray, checking: Checking, seed: int) -> Split:
    """Of the usable samples. All take part in the draw, so that a failed one moves no other."""
    if checking.test_where:
        tested = matches(cohort.matrix.samples, checking.test_where, "--test-where") & usable
        if not tested.any():
            raise InputError("No usable sample with an outcome meets --test-where. Check it.")
    else:
        tested = donor_split(cohort.outcome.strata, cohort.donors, checking.fraction, seed)
    split, rows = Split.holding_out(tested[usable], cohort.donors[usable]), np.flatnonzero(usable)
    straddling = cohort.matrix.samples.index[rows][(split.copies == 0) & ~split.tested]
    journal.changed("sample", straddling, "left out of training, as the donor is in the test set")
    left = replace(cohort, outcome=cohort.outcome.take(rows), donors=cohort.donors[rows])
    if why := shortfall(left, split):
        raise InputError(
            f"Too little is left to train on; hold out less (--test-fraction, --test-where). {why}"
        )
    return split


def _test(
    fitted: Fitted, cohort: Cohort, split: Split, test: Cohort
) -> tuple[Prediction | None, dict[str, Validation]]:
    if not split.tested.any():
        return None, {}
    prediction, readout = fitted.predict(test), fitted.model.readout
    cautions.warn_of_twins(prediction)
    tested = np.zeros(len(cohort), bool)
    tested[np.flatnonzero(split.tested)[prediction.positions]] = True
    table, nothing = prediction.table.set_axis(np.flatnonzero(tested)), np.empty(0)
    held_out = HeldOut(prediction.scores[None], nothing, nothing, table, readout)
    draws = Draws("holdout", split.copies[None], tested[None])
    return prediction, {"test": Validation.of(cohort, draws, [held_out], readout)}


def _resamplings(cohort: Cohort, checking: Checking, seed: int) -> list[Draws]:
    """Those beside the holdout, the one that is closest to a user's next samples last."""
    leavable = [] if checking.test_where else leavable_studies(cohort)
    if not checking.test_where:
        cautions.warn_of_studies(cohort, leavable)
    n_donors, by_study = len(set(cohort.donors)), len(leavable) >= 2
    most = _AFFORDABLE_DONORS if checking.fraction == 0 else _FEW_DONORS
    by_default = n_donors < most and not (by_study or checking.test_where)
    found = []
    if checking.folds or (checking.folds is None and by_default):
        repeats = _REPEATS if n_donors < _FEW_DONORS else 1
        found.append(make_draws(cohort, "kfold", repeats, checking.folds, seed))
    if by_study:
        found.append(make_draws(cohort, "studies", 1, None, seed))
    return found


def _split_table(cohort: Cohort, split: Split) -> pd.DataFrame:
    table = {
        "sample": cohort.matrix.samples.index,
        "donor": cohort.donors,
        "side": np.where(split.tested, "test", "train"),
        **cohort.outcome.truth(),
        **({"study": cohort.studies} if cohort.n_studies > 1 else {}),
    }
    return pd.DataFrame(table)[(split.copies > 0) | split.tested].reset_index(drop=True)
