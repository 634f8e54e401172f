"""A recipe as a scikit-learn `Pipeline`, made of the very steps and learner that `train` fits."""

from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from bigexpr import defaults
from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError, suggest
from bigexpr.estimators.checks import FLOATS, class_codes, survival_of
from bigexpr.inputs.unit_checks import check_declared
from bigexpr.inputs.unit_inference import Evidence, evident_unit
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.outcome import Outcome
from bigexpr.recipes.catalogue import Settings, named_recipe
from bigexpr.stats.softmax import softmax
from bigexpr.steps.step import Block, apply_steps, fit_steps, narrowed
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

_OUTCOMES = ("classes", "measurement", "survival")


def pipeline(
    recipe: str = defaults.RECIPE, unit: str | None = None, outcome: str = "classes"
) -> Pipeline:
    """A built-in recipe, from raw (sample, gene) values on.

    A step that does not suit the unit, as TMM does not suit arrays, lets the values pass. The
    settings of a step or of the learner are parameters, as in `learner__l1_ratio`.

    Args:
        recipe: any that `train` takes by name.
        unit: what the values are, as for `--unit`. By default it is inferred.
        outcome: what `y` is: "classes", "measurement", or "survival" as `CoxPathCV` takes it.
    """
    if outcome not in _OUTCOMES:
        raise InputError(f"There is no outcome {outcome!r}. {suggest(outcome, _OUTCOMES)}")
    found = named_recipe(recipe, Settings())
    steps = [
        (type(step).__name__.lower(), RecipeStep(step, None if at else unit, outcome))
        for at, step in enumerate(found.steps)
    ]
    return Pipeline([*steps, ("learner", RecipeLearner(found.learner, None, outcome))])


class _Adaptor(BaseEstimator):
    """`part` is a step or a learner. Steps hand the unit on in their DataFrame's `attrs`."""

    def __init__(self, part: Any, unit: str | None = None, outcome: str = "classes") -> None:
        self.part = part
        self.unit = unit
        self.outcome = outcome

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {field.name: getattr(self.part, field.name) for field in fields(self.part) if deep}
        return own | super().get_params(deep=False)

    def set_params(self, **params: Any) -> Self:
        own = {name: params.pop(name) for name in [*params] if name in vars(self.part)}
        super().set_params(**params)
        self.part = replace(self.part, **own)
        return self

    def _values(self, X: Any, fitting: bool) -> np.ndarray:
        X = X.transpose(..., "gene").to_pandas() if "gene" in getattr(X, "dims", ()) else X
        return validate_data(self, X, reset=fitting, dtype=FLOATS, ensure_all_finite="allow-nan")

    def _truth(self, y: Any) -> Outcome:
        if self.outcome == "survival":
            return survival_of(y)
        if self.outcome == "measurement":
            return Measurement("y", np.asarray(y, dtype=float))
        labels, codes = class_codes(np.asarray(y))
        return Classes("y", tuple(map(str, labels)), codes)

    def _cohort(self, X: Any, y: Any, groups: Any = None) -> Cohort:
        values, outcome = self._values(X, fitting=True), self._truth(y)
        check_consistent_length(values, outcome.known, groups)
        declared = self.unit or (
            X.attrs.get("bigexpr_unit") if isinstance(X, pd.DataFrame) else None
        )
        unit = Unit.parse(declared) if declared else evident_unit(Evidence.of(values))
        if unit is None:
            raise InputError("The values do not show their unit. Pass unit=, such as 'tpm'.")
        if self.unit:
            check_declared(values, unit)
        self.unit_ = unit
        genes = pd.DataFrame(index=getattr(self, "feature_names_in_", range(values.shape[1])))
        matrix = Matrix(values.T, genes, pd.DataFrame(index=range(len(values))), unit)
        return Cohort.of(matrix, outcome, None if groups is None else np.asarray(groups))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


class RecipeStep(TransformerMixin, _Adaptor):
    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        done = fit_steps([self.part], self._cohort(X, y))
        self.frozen_ = done.frozen
        return self._frame(Block(done.cohort.features, done.cohort.matrix.unit))

    def transform(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        values = self._values(X, fitting=False).astype(np.float32, order="C", copy=False)
        return self._frame(apply_steps(self.frozen_, Block(values, self.unit_)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        numbered = [f"x{at}" for at in range(self.n_features_in_)]
        names = (
            getattr(self, "feature_names_in_", numbered)
            if input_features is None
            else input_features
        )
        return narrowed(self.frozen_, np.asarray(names, dtype=object))

    def _frame(self, block: Block) -> pd.DataFrame:
        frame = pd.DataFrame(block.values, copy=False)
        if hasattr(self, "feature_names_in_"):
            frame.columns = pd.Index(self.get_feature_names_out(), dtype=object)
        frame.attrs["bigexpr_unit"] = str(block.unit)
        return frame


def _has_classes(learner: RecipeLearner) -> bool:
    return learner.outcome == "classes"


class RecipeLearner(_Adaptor):
    """`fit` asks for `groups`, the donors, so that its inner folds keep each one whole."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self, part: Any, unit: str | None = None, outcome: str = "classes", random_state: int = 0
    ) -> None:
        super().__init__(part, unit, outcome)
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.predictor_ = self.part.fit(self._cohort(X, y, groups), self.random_state).predictor
        if _has_classes(self):
            self.classes_ = class_codes(np.asarray(y))[0]
        return self

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values = self._values(X, fitting=False)
        return self.predictor_.scores(values, np.empty((len(values), 0)))

    @available_if(_has_classes)
    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, the measurement, or the log hazard ratio."""
        scores = self._scores(X)
        return self.classes_[scores.argmax(axis=1)] if _has_classes(self) else scores[:, 0]

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, R², or the C index."""
        if _has_classes(self):
            return float(np.mean(self.predict(X) == np.asarray(y)))
        scores, truth = self._scores(X), self._truth(y)
        return truth.measure(scores, np.zeros(len(scores)))[truth.measures[0]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if _has_classes(self):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
