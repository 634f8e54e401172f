"""`train`: split by donor, fit on one side, and measure on the other how far to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import cluster, journal
from bigexpr.commands.cohort import Cohort, check_samples
from bigexpr.commands.predict import Prediction, call_samples, score_rows, with_labels
from bigexpr.commands.signature import signature_table
from bigexpr.commands.train import cautions
from bigexpr.commands.train.fitting import Fitted, fit_model
from bigexpr.commands.train.plan import Plan
from bigexpr.commands.train.stress import stress_test
from bigexpr.errors import InputError, counted
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.inputs.selection import Conditions, matches
from bigexpr.learners.fit import Tuning
from bigexpr.model.calls import Caller
from bigexpr.model.frozen import Model
from bigexpr.outcomes.metrics import Scores, score
from bigexpr.stats.splits import DonorKFold, donor_split

_FEWEST_FOR_ONE_SPLIT = 100
_FEWEST_INDEPENDENT = 50  # replicates of a few donors make a cohort no larger
_CV_FOLDS, _CV_REPEATS = 5, 3
# A cohort within both of these is read once, not for each pass.
_MOST_LOADED_BYTES, _MOST_LOADED_SHARE_OF_MEMORY = 600_000_000, 1 / 8


@dataclass(frozen=True)
class Training:
    """A model, and the evidence on it.

    Attributes:
        split: `sample`, `donor`, `side` (train or test), `label`.
        coefficients: the signature; see `signature_table`.
        tuning: the path and its inner cross-validation; None for recipes without one.
        tuning_symbols: the symbol of each of `tuning.genes`.
        test: the test samples' calls and `scores`; None if everything was used for training.
        cross_validation: for small cohorts, the whole procedure repeated over all samples.
        splitter: what made its folds.
        stress: see `stress_test`; empty without test samples.
        n_passed: how many genes passed the filter.
        n_screened: how many genes the screen kept, if there was one.
        validation_method: how the model was checked, as sentences to follow `model.method`.
    """

    model: Model
    split: pd.DataFrame
    coefficients: pd.DataFrame
    tuning: Tuning | None
    tuning_symbols: np.ndarray
    test: Prediction | None
    cross_validation: Scores | None
    splitter: DonorKFold | None
    stress: pd.DataFrame
    n_passed: int
    n_screened: int | None
    validation_method: str

    @property
    def test_scores(self) -> Scores | None:
        return self.test.scores if self.test else None

    @property
    def headline(self) -> Scores | None:
        return self.cross_validation or self.test_scores


@dataclass(frozen=True)
class Holdout:
    """Which samples to test on: those that meet `where`, or else a random `fraction`."""

    fraction: float = 0.25
    where: Conditions | None = None


def train(cohort: Cohort, plan: Plan, holdout: Holdout, seed: int) -> Training:
    with journal.stage("read"):
        cohort, usable = check_samples(_loaded_if_small(cohort))
    is_train, is_test = (side & usable for side in _sides(cohort, holdout, seed))
    _require_training_classes(cohort, is_train)

    fitted = fit_model(cohort.take(np.flatnonzero(is_train)), plan, seed)
    model, tuning = fitted.model, fitted.recipe_fit.tuning

    with journal.stage("test"):
        test, stress = _test(fitted, cohort.take(np.flatnonzero(is_test)), seed)
    cross_validation, splitter = None, None
    if _is_small(cohort, usable) and not holdout.where:
        everyone = cohort.take(np.flatnonzero(usable))
        splitter = DonorKFold(min(_CV_FOLDS, len(set(everyone.donors))), _CV_REPEATS, seed)
        with journal.stage("cross-validate"):
            cross_validation = _cross_validate(everyone, splitter, plan, seed)

    cautions.warn_of_confounders(cohort, is_train)
    cautions.warn_of_fit(model, tuning)
    symbols = gene_symbols(model.genes.iloc[model.inputs.genes[tuning.genes] if tuning else []])
    training = Training(
        model=model,
        split=_split_table(cohort, is_train, is_test),
        coefficients=signature_table(model, fitted.recipe_fit.stability),
        tuning=tuning,
        tuning_symbols=symbols,
        test=test,
        cross_validation=cross_validation,
        splitter=splitter,
        stress=stress,
        n_passed=fitted.n_passed,
        n_screened=fitted.n_screened,
        validation_method=_method(cohort, holdout, is_train, is_test, splitter),
    )
    cautions.warn_of_scores(training.headline)
    return training


def _loaded_if_small(cohort: Cohort) -> Cohort:
    most = min(_MOST_LOADED_BYTES, _MOST_LOADED_SHARE_OF_MEMORY * cluster.resources().memory)
    is_small = cohort.matrix.values.nbytes <= most
    return replace(cohort, matrix=cohort.matrix.load()) if is_small else cohort


def _is_small(cohort: Cohort, usable: np.ndarray) -> bool:
    return usable.sum() < _FEWEST_FOR_ONE_SPLIT or cohort.independent.sum() < _FEWEST_INDEPENDENT


def _sides(cohort: Cohort, holdout: Holdout, seed: int) -> tuple[np.ndarray, np.ndarray]:
    if not holdout.where:
        is_test = donor_split(cohort.codes, cohort.donors, holdout.fraction, seed)
        return ~is_test, is_test
    is_test = matches(cohort.matrix.samples, holdout.where, "--test-where")
    if not is_test.any():
        raise InputError("No labelled sample meets --test-where. Check its conditions.")
    of_test_donor = pd.Index(cohort.donors).isin(cohort.donors[is_test])
    straddling = cohort.matrix.samples.index[of_test_donor & ~is_test]
    journal.changed("sample", straddling, "left out of training, as the donor is in the test set")
    return ~of_test_donor, is_test


def _require_training_classes(cohort: Cohort, is_train: np.ndarray) -> None:
    for code, name in enumerate(cohort.classes):
        n_donors = len(set(cohort.donors[is_train & (cohort.codes == code)]))
        if n_donors < 2:
            raise InputError(
                f"The class {name!r} has {counted(n_donors, 'donor')} left to train on, and needs "
                "2. Hold out less (--test-fraction, --test-where), or leave it out with --where."
            )


def _test(fitted: Fitted, cohort: Cohort, seed: int) -> tuple[Prediction | None, pd.DataFrame]:
    if not len(cohort.codes):
        return None, pd.DataFrame(columns=["stress", "share", "accuracy", "samples"])
    caller = Caller(fitted.model, fitted.kept, cohort.matrix.unit)
    prediction, called = call_samples(caller, cohort.matrix)
    cohort = cohort.take(called)
    prediction = with_labels(prediction, cohort.codes)
    cautions.warn_of_twins(prediction)
    return (
        replace(prediction, scores=score_rows(prediction, cohort.codes, cohort.donors)),
        stress_test(fitted.model, cohort.matrix, fitted.kept, cohort.codes, seed),
    )


def _cross_validate(cohort: Cohort, splitter: DonorKFold, plan: Plan, seed: int) -> Scores:
    """Every step, from the filter on, refitted in each fold."""
    splits = list(splitter.split(None, cohort.codes, cohort.donors))
    probabilities = []
    with journal.progress("Cross-validating", len(splits)) as advance:
        for fold in cluster.map_threads(_refit_and_call, splits, cohort, plan, seed):
            probabilities.append(fold)
            advance(1)
    tested = np.concatenate([test for _, test in splits])
    truth, donors = cohort.codes[tested], cohort.donors[tested]
    return score(truth, np.concatenate(probabilities), cohort.classes, cohort.positive, donors)


def _refit_and_call(
    split: tuple[np.ndarray, np.ndarray], cohort: Cohort, plan: Plan, seed: int
) -> np.ndarray:
    training, test = map(cohort.take, split)
    present, codes = np.unique(training.codes, return_inverse=True)
    probabilities = np.zeros((len(test.codes), len(cohort.classes)))
    if len(present) == 1:
        probabilities[:, present] = 1
        return probabilities
    training = replace(training, codes=codes, classes=tuple(cohort.classes[c] for c in present))
    with journal.muted():
        fitted = fit_model(training, plan, seed)
    values = test.matrix.load().values.T.take(fitted.kept, axis=1)
    probabilities[:, present] = fitted.model.probabilities(values, test.matrix.unit)
    return probabilities


def _split_table(cohort: Cohort, is_train: np.ndarray, is_test: np.ndarray) -> pd.DataFrame:
    table = {
        "sample": cohort.matrix.samples.index,
        "donor": cohort.donors,
        "side": np.where(is_test, "test", "train"),
        "label": np.array(cohort.classes, dtype=object)[cohort.codes],
    }
    return pd.DataFrame(table)[is_train | is_test].reset_index(drop=True)


def _method(
    cohort: Cohort,
    holdout: Holdout,
    is_train: np.ndarray,
    is_test: np.ndarray,
    splitter: DonorKFold | None,
) -> str:
    grouped = len(set(cohort.donors)) < len(cohort.donors)
    trained = f"The model was trained on {counted(is_train.sum(), 'sample')}"
    how = f"those with {_spelled(holdout.where)}" if holdout.where else "drawn at random by class"
    sentences = [
        f"{trained} and tested on {is_test.sum():,} others, {how}."
        if is_test.any()
        else f"{trained}, with none held out."
    ]
    if splitter:
        sentences.append(
            f"As the cohort is small, accuracy was estimated by {splitter.n_repeats} repeats of "
            f"{splitter.n_splits}-fold cross-validation over all samples, refitting every step in "
            "each fold."
        )
    if grouped:
        sentences.append("A donor's samples stayed on one side of every split and fold.")
    return " ".join(sentences)


def _spelled(conditions: Conditions) -> str:
    if isinstance(conditions, Mapping):
        conditions = [f"{k}={','.join(map(str, np.ravel(v)))}" for k, v in conditions.items()]
    return conditions if isinstance(conditions, str) else " and ".join(conditions)
