"""`bigexpr.train`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bigexpr import defaults, journal
from bigexpr.api.predict import Model, model_files, scores_json
from bigexpr.api.reported import ReportedResult, checked_formats
from bigexpr.api.result import RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands.cohort import Question, findable_genes, read_cohort, settings_for
from bigexpr.commands.train.sharing import share_genes
from bigexpr.commands.train.training import Checking, Training
from bigexpr.commands.train.training import train as fit_and_check
from bigexpr.errors import InputError
from bigexpr.inputs.selection import Conditions
from bigexpr.locations import Location
from bigexpr.outcomes.labels import Merges
from bigexpr.outcomes.options import OutcomeOptions
from bigexpr.recipes.catalogue import Settings, named_recipe, own_recipe
from bigexpr.report import summaries

if TYPE_CHECKING:
    from bigexpr.report.page import Report


class TrainResult(ReportedResult):
    """A model, and how far to trust it.

    Attributes:
        model: ready to `predict` or `save`.
        metrics: what `metrics.json` holds.
        coefficients: the genes that the model uses, heaviest first.
        split: each sample's donor, side and outcome.
        predictions: the test samples' calls.
        out_of_fold: each sample's call by a model that never saw it; None without folds.
        studies: the scores of each study when it was left out; None where none was.
        panel_sizes: how well panels of a few sizes do, out of fold.
        stress: the leading test figure with fewer reads or fewer genes.
    """

    def __init__(self, run: RunRecord, training: Training, figure_formats: tuple[str, ...]) -> None:
        super().__init__(run, figure_formats)
        model, headline = training.model, training.headline
        self.model, self.metrics = Model(model), _metrics(training, run.options["screen"])
        self.coefficients, self.panel_sizes = training.genes.table, training.genes.panel_sizes
        self.split, self.stress, self._training = training.split, training.stress, training
        columns = model.calls(np.zeros((0, len(model.usual_features.group_means)))).columns
        untested = pd.DataFrame(columns=["sample", *columns, "flags"])
        self.predictions = training.test.table if training.test else untested
        self.out_of_fold = headline.table if headline and headline.kind != "test" else None
        self.studies = headline.by_study.table if headline and headline.by_study else None

    def summary(self) -> str:
        return summaries.of_training(self._training)

    def _build_report(self) -> Report:
        from bigexpr.report.train import build

        return build(self._training, self.run.journal.changes)

    def _files(self) -> dict[str, Any]:
        names = ("coefficients", "split", "predictions", "out_of_fold", "studies")
        tables = {f"{n}.tsv": table for n in names if (table := getattr(self, n)) is not None}
        saved = model_files(self.model.frozen)
        return {"metrics.json": self.metrics} | tables | saved | self._report_files()


def _metrics(training: Training, screen: int | None) -> dict[str, Any]:
    model, tuning, sides = training.model, training.genes.tuning, training.split["side"]
    checks = {kind: found.to_json() for kind, found in training.validations.items()}
    test = training.validations.get("test")
    metrics = scores_json(model, test.performance if test else None) | {
        "n_train": int((sides == "train").sum()),
        "n_test": int((sides == "test").sum()),
        "n_genes_kept": training.n_passed,
        "n_genes_screened": screen if screen and screen < training.n_passed else None,
        "n_genes_selected": len(model.signature) if model.predictor.names_genes else None,
        "recipe": model.recipe,
        "headline": training.headline.kind if training.headline else "test",
        "cross_validation": checks.get("cross_validation"),
        "studies": checks.get("studies"),
        "stress": training.stress.to_dict("records"),
        "panel_sizes": training.genes.panel_sizes.dropna(axis=1).to_dict("records"),
    }
    if added := training.added_value:
        metrics["covariates_only"] = added.covariates_only.to_json()
        metrics["genes_only"] = added.genes_only.to_json()
        metrics["added_value_p"] = added.p_value
    if tuning and tuning.parameter == "λ":
        metrics["lambda_min"] = float(tuning.values[tuning.index_best])
        metrics["lambda_1se"] = float(tuning.values[tuning.index_chosen])
    return metrics


def train(
    data: Any,
    label: str | None = None,
    *,
    value: str | None = None,
    time: str | None = None,
    event: str | None = None,
    out: Location | None = None,
    recipe: str = defaults.RECIPE,
    classes: Merges | None = None,
    positive: str | None = None,
    threshold: str | float | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
    group: str | None = None,
    study: str | None = None,
    covariates: str | Sequence[str] = (),
    test_fraction: float | None = None,
    test_where: Conditions | None = None,
    folds: int | None = None,
    quantile: float = defaults.QUANTILE,
    min_expression: float = defaults.MIN_EXPRESSION,
    low_variance: float | None = None,
    max_genes: int | None = None,
    screen: int | None = None,
    shared_with: Any = None,
    estimator: Any = None,
    param_grid: Any = None,
    figure_formats: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> TrainResult:
    """Train a signature, and test it on donors and studies that it never saw.

    Args:
        data: a store, a matrix file, or a Dataset, DataFrame or AnnData; or a list of them.
        label: the sheet's column of classes. Or give `value`, or `time` with `event`.
        out: a folder to save the result in.
        recipe: auto, lasso, elastic-net, ridge, ranks, kesling2019, or a workflow of `compare`.
        classes: merges label values, as "NAME=A,B" or a mapping; other values are left out.
        positive: the class that sensitivity is about.
        threshold: a probability, "youden", "sensitivity=0.9" or "specificity=0.9".
        prevalence: the positive class's share where the test will be used, for predictive values.
        horizon: the time at which to give the probability of survival.
        group: the sheet's column of donors.
        study: its column of studies, or "none".
        covariates: its columns that enter the model beside the genes, unpenalised.
        test_fraction: the share to hold out; 0.25 by default, and 0 to train on everything.
        test_where: hold out the samples that meet this, such as "study=GTEx", instead.
        folds: cross-validate the whole procedure in this many folds, at any size; 0 for never.
        quantile: keep a gene if this quantile of its log2(x + 1) reaches `min_expression`.
        low_variance: the share of a microarray's genes to drop first; by default half for a
            classic workflow, and none for any other recipe.
        max_genes: make a panel of at most this many genes, which needs no others.
        screen: give each fit only this many genes, the best markers in its own samples.
        shared_with: other data; use only the genes that it has too, on a scale that it can reach.
        estimator: your own scikit-learn estimator, in place of a recipe.
        param_grid: its settings to choose among, by cross-validation with folds by donor.
    """
    asked = OutcomeOptions(
        label, classes, positive, value, time, event, threshold, prevalence, horizon
    )
    question, checking = (
        Question(asked, group, study, covariates),
        Checking(test_fraction, test_where, folds),
    )
    settings = Settings(quantile, min_expression, low_variance, max_genes, screen)
    if estimator is not None and recipe != defaults.RECIPE:
        raise InputError("Give a recipe or an estimator, not both.")
    if param_grid is not None and estimator is None:
        raise InputError("param_grid needs the estimator that it is for.")
    named_recipe(recipe, settings)  # A slip in the name should not wait for the data.
    formats = checked_formats(figure_formats)
    told = question.options | vars(checking) | settings.options | {"recipe": recipe}
    told |= {"shared_with": shared_with, "estimator": estimator, "param_grid": param_grid}
    with running("train", data, options, out, **told) as run:
        columns = [*question.columns, *checking.columns]
        matrix = run.load(named_columns=columns, spare_genes=shared_with is not None)
        cohort = read_cohort(findable_genes(matrix), question)
        settings = settings_for(cohort, settings)
        if shared_with is not None:
            shared, crosses = share_genes(cohort.matrix, shared_with, run.reading)
            crosses |= settings.several_platforms
            cohort, settings = cohort.on(shared), replace(settings, several_platforms=crosses)
        if estimator is None:
            chosen = named_recipe(recipe, settings)
        else:
            chosen = own_recipe(type(estimator).__name__, estimator, param_grid, settings)
            journal.warn("A model with your own estimator is not saved: model files hold no code.")
        training = fit_and_check(cohort, chosen, checking, matrix.n_samples, run.seed)
        return run.finish(TrainResult(run.record, training, formats))
