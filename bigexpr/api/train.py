"""`bigexpr.train`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from bigexpr import journal
from bigexpr.api.predict import Model
from bigexpr.api.reported import ReportedResult, checked_formats
from bigexpr.api.result import RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands.cohort import findable_genes, label_cohort, with_positive
from bigexpr.commands.train import training as workflow
from bigexpr.commands.train.plan import Plan
from bigexpr.errors import InputError, counted
from bigexpr.inputs.loading import load_gene_ids
from bigexpr.inputs.selection import Conditions
from bigexpr.locations import Location
from bigexpr.model import file as model_file
from bigexpr.outcomes.labels import Merges
from bigexpr.outcomes.metrics import scores_json
from bigexpr.report.scores_text import VOTE_SHARES, flags_text, scores_text
from bigexpr.report.tables import to_text

if TYPE_CHECKING:
    from bigexpr.report.page import Report


class TrainResult(ReportedResult):
    """A model, and how far to trust it.

    Attributes:
        model: ready to `predict` or `save`.
        metrics: what `metrics.json` holds.
        coefficients: the genes that the model uses, heaviest first.
        split: each sample's donor, side and label.
        predictions: the test samples' calls.
        stress: test accuracy with fewer reads or fewer genes.
    """

    def __init__(
        self, run: RunRecord, training: workflow.Training, figure_formats: tuple[str, ...]
    ) -> None:
        super().__init__(run, figure_formats)
        self.model, self.metrics = Model(training.model), _metrics(training)
        self.coefficients, self.split = training.coefficients, training.split
        self.stress, self._training = training.stress, training
        shares = [f"p_{name}" for name in training.model.classes]
        untested = pd.DataFrame(columns=["sample", "predicted", *shares, "flags"])
        self.predictions = training.test.predictions if training.test else untested

    def summary(self) -> str:
        training, model = self._training, self._training.model
        sizes = zip(model.classes, model.class_sizes, strict=True)
        parts = [
            f"Trained {model.recipe} on {counted(self.metrics['n_train'], 'sample')} "
            f"({', '.join(f'{size:,} {name}' for name, size in sizes)}) "
            f"and {counted(self.metrics['n_genes_kept'], 'gene')}."
        ]
        if training.cross_validation and (splitter := training.splitter):
            title = (
                f"The cohort is small, so rely on {splitter.n_splits}-fold cross-validation, "
                f"summed over {splitter.n_repeats} repeats"
            )
            parts.append(scores_text(title, training.cross_validation))
        if training.test and (scores := training.test.scores):
            parts.append(scores_text(f"On {counted(scores.n_samples, 'test sample')}", scores))
            parts += [flags_text(training.test.flags), _stress_text(self.stress)]
        elif not training.cross_validation:
            parts.append("No sample was held out, so there is no estimate of accuracy.")
        if not model.classifier.gives_probabilities:
            parts.append(VOTE_SHARES)
        if len(self.coefficients):
            shown = self.coefficients.filter(
                ["symbol", "coefficient", "class", "weight", "stability"]
            )
            parts.append(f"It uses {counted(len(shown), 'gene')}:\n{to_text(shown, most_rows=15)}")
        return "\n\n".join(parts)

    def _build_report(self) -> "Report":
        from bigexpr.report.train import build

        return build(self._training)

    def _files(self) -> dict[str, Any]:
        files = {
            "metrics.json": self.metrics,
            "coefficients.tsv": self.coefficients,
            "split.tsv": self.split,
            "predictions.tsv": self.predictions,
        }
        if model_file.can_be_saved(self.model.frozen):
            files["model.zip"] = model_file.to_bytes(self.model.frozen)
        return files | self._report_files()


def _stress_text(stress: pd.DataFrame) -> str:
    lines = ["Test accuracy under stress:"]
    for kind, noun in (("depth", "reads"), ("genes", "genes")):
        rows = stress[stress["stress"] == kind]
        if len(rows):
            levels = (f"{row.accuracy:.3f} with {row.share:.0%}" for row in rows.itertuples())
            lines.append(f"  {', '.join(levels)} of the {noun}")
    return "\n".join(lines)


def _metrics(training: workflow.Training) -> dict[str, Any]:
    model, tuning, sides = training.model, training.tuning, training.split["side"]
    repeated = training.cross_validation
    metrics = scores_json(training.test_scores) | {
        "n_train": int((sides == "train").sum()),
        "n_test": int((sides == "test").sum()),
        "n_genes_kept": training.n_passed,
        "n_genes_screened": training.n_screened,
        "n_genes_selected": len(model.signature),
        "recipe": model.recipe,
        "headline": "cross_validation" if repeated else "test",
        "cross_validation": repeated and repeated.to_json(),
        "stress": training.stress.to_dict("records"),
    }
    if tuning and tuning.parameter == "λ":
        metrics["lambda_min"] = float(tuning.values[tuning.index_best])
        metrics["lambda_1se"] = float(tuning.values[tuning.index_chosen])
    return metrics


def train(
    data: Any,
    label: str,
    *,
    out: Location | None = None,
    recipe: str = "auto",
    classes: Merges | None = None,
    positive: str | None = None,
    group: str | None = None,
    test_fraction: float | None = None,
    test_where: Conditions | None = None,
    quantile: float = 0.75,
    min_expression: float = 0.2,
    low_variance: float | None = None,
    max_genes: int | None = None,
    screen: int | None = None,
    shared_with: Any = None,
    estimator: Any = None,
    param_grid: Any = None,
    figure_formats: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> TrainResult:
    """Train a classifier, and test it on donors that it never saw.

    Args:
        data: a store, a matrix file, or a Dataset, DataFrame or AnnData.
        label: the sheet's column that holds the classes.
        out: a folder to save the result in.
        recipe: auto, lasso, elastic-net, ranks, kesling2019, or a workflow of `compare`.
        classes: merges label values, as "NAME=A,B" or a mapping; other values are left out.
        positive: the class that sensitivity is about.
        group: the sheet's column of donors.
        test_fraction: the share to hold out; 0.25 by default, and 0 to train on everything.
        test_where: hold out the samples that meet this, such as "study=GTEx", instead.
        quantile: keep a gene if this quantile of its log2(x + 1) reaches `min_expression`.
        low_variance: the share of a microarray's genes to drop first; by default half for a
            workflow of `compare`, and none for a recipe.
        max_genes: use no more genes than this, for a small assay panel.
        screen: give the recipe only this many genes; by default 4,000 for very large cohorts.
        shared_with: other data; use only the genes that it has too.
        estimator: your own scikit-learn classifier, in place of a recipe.
        param_grid: its settings to choose among, by cross-validation with folds by donor.
    """
    if test_where and test_fraction is not None:
        raise InputError("Give --test-fraction or --test-where, not both.")
    holdout = workflow.Holdout(0.25 if test_fraction is None else test_fraction, test_where)
    plan = Plan(
        recipe, quantile, min_expression, low_variance, max_genes, screen, estimator, param_grid
    )
    formats = checked_formats(figure_formats)
    labelling = {"label": label, "classes": classes, "positive": positive, "group": group}
    held = {"test_fraction": None if test_where else holdout.fraction, "test_where": test_where}
    settings = labelling | held | vars(plan) | {"shared_with": shared_with}
    with running("train", data, options, out, **settings) as run:
        shared = None if shared_with is None else load_gene_ids(shared_with, run.reading)
        cohort = label_cohort(findable_genes(run.load(), shared), label, classes, group)
        training = workflow.train(with_positive(cohort, positive), plan, holdout, run.seed)
        if estimator is not None:
            journal.warn("A model with your own estimator is not saved: model files hold no code.")
        return run.finish(TrainResult(run.record, training, formats))
