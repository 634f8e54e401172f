"""`bigexpr.predict` and `bigexpr.load_model`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from bigexpr import locations, outputs
from bigexpr.api.reported import ReportedResult, checked_formats
from bigexpr.api.result import RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands import predict as workflow
from bigexpr.commands.signature import signature_table
from bigexpr.errors import counted
from bigexpr.locations import Location
from bigexpr.model import file as model_file
from bigexpr.model.frozen import Model as FrozenModel
from bigexpr.outcomes.labels import Merges
from bigexpr.outcomes.metrics import scores_json
from bigexpr.report.scores_text import VOTE_SHARES, flags_text, scores_text
from bigexpr.report.tables import to_text

if TYPE_CHECKING:
    from bigexpr.report.page import Report


class PredictResult(ReportedResult):
    """A call for each sample.

    Attributes:
        predictions: `sample`, `predicted`, `p_<class>` for each class, `flags`, and more.
        reasons: the genes that most favour each call, one to a row.
        metrics: with `label`, what `metrics.json` holds.
    """

    def __init__(
        self,
        run: RunRecord,
        prediction: workflow.Prediction,
        report: bool,
        figure_formats: tuple[str, ...],
    ) -> None:
        super().__init__(run, figure_formats)
        self.predictions = prediction.predictions
        self.reasons = prediction.reasons.drop(columns="row")
        self.metrics = _metrics(prediction)
        self._prediction, self._save_report = prediction, report or bool(figure_formats)

    def summary(self) -> str:
        prediction, model = self._prediction, self._prediction.model
        tally = self.predictions["predicted"].value_counts()
        shares = self.predictions[[f"p_{name}" for name in model.classes]]
        table = self.predictions[["sample", "predicted"]].assign(p=shares.max(axis=1))
        parts = [
            f"Called {counted(len(table), 'sample')}: "
            + ", ".join(f"{count:,} {name}" for name, count in tally.items()),
            to_text(table.join(self.predictions[["flags"]]), most_rows=10),
            flags_text(prediction.flags),
            "" if model.classifier.gives_probabilities else VOTE_SHARES,
        ]
        if new := prediction.scores:
            parts.append(scores_text(f"On {counted(new.n_samples, 'new sample')}", new))
        if seen := prediction.in_training_scores:
            title = f"On {counted(seen.n_samples, 'sample')} known from training, and so no test"
            parts.append(scores_text(title, seen))
        return "\n\n".join(filter(None, parts))

    def _build_report(self) -> "Report":
        from bigexpr.report.predict import build

        return build(self._prediction)

    def _files(self) -> dict[str, Any]:
        files: dict[str, Any] = {"predictions.tsv": self.predictions}
        if self.metrics is not None:
            files["metrics.json"] = self.metrics
        return files | self._report_files() if self._save_report else files


def _metrics(prediction: workflow.Prediction) -> dict[str, Any] | None:
    if "label" not in prediction.predictions:
        return None
    seen = prediction.in_training_scores
    return scores_json(prediction.scores) | {"in_training": seen and seen.to_json()}


class Model:
    """A trained classifier, with its filter, normalisation and guards frozen inside."""

    def __init__(self, frozen: FrozenModel) -> None:
        self.frozen = frozen

    @property
    def classes(self) -> tuple[str, ...]:
        return self.frozen.classes

    @property
    def signature(self) -> pd.DataFrame:
        """The genes that it uses, heaviest first."""
        return signature_table(self.frozen)

    def predict(self, data: Any, **arguments: Any) -> PredictResult:
        """Call each sample of a Dataset, DataFrame, AnnData or path. See `bigexpr.predict`."""
        return predict(self, data, **arguments)

    def save(self, file: Location, overwrite: bool = False) -> None:
        content = model_file.to_bytes(self.frozen)
        with outputs.staged_file(file, overwrite) as staging:
            locations.write_bytes(staging, content)

    def __repr__(self) -> str:
        genes = counted(len(self.frozen.signature), "gene")
        return f"<{self.frozen.recipe} model of {' / '.join(self.classes)}, on {genes}>"


def load_model(location: Location) -> Model:
    """Open a `model.zip`. It holds only data, so opening one runs no code."""
    return Model(model_file.read_model(location))


def predict(
    model: Model | Location,
    data: Any,
    *,
    out: Location | None = None,
    label: str | None = None,
    classes: Merges | None = None,
    group: str | None = None,
    adapt: str = "none",
    report: bool = False,
    figure_formats: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> PredictResult:
    """Call each sample with a trained model, and flag the calls to doubt.

    Args:
        model: a `Model`, or the path of a `model.zip`.
        data: a store, one or more files, or a Dataset, DataFrame or AnnData.
        out: a folder to save the result in.
        label: the sheet's column of true classes, to score the calls against.
        classes: which of its values mean which class, as "NAME=A,B" or a mapping.
        adapt: "none" calls each sample by itself. "scale" standardises genes with the new
            cohort's own means and deviations, and "all" also refits the filter and TMM to it.
        report: also save `report.html`.
    """
    formats = checked_formats(figure_formats)
    settings: dict[str, Any] = {"adapt": adapt, "label": label, "classes": classes, "group": group}
    with running("predict", data, options, out, model=model, **settings) as run:
        frozen = (model if isinstance(model, Model) else load_model(model)).frozen
        prediction = workflow.predict(frozen, run.load(frozen.unit, genes=frozen.genes), **settings)
        return run.finish(PredictResult(run.record, prediction, report, formats))
