"""`bigexpr.predict` and `bigexpr.load_model`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from bigexpr import locations, outputs
from bigexpr.api.reported import ReportedResult, checked_formats
from bigexpr.api.result import RunRecord
from bigexpr.api.run import Options, Run, running
from bigexpr.commands import predict as command
from bigexpr.errors import counted
from bigexpr.locations import Location
from bigexpr.model import file as model_file
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.signature import formula_files, formula_table, signature_table
from bigexpr.outcomes.labels import Merges
from bigexpr.outcomes.options import OutcomeOptions
from bigexpr.outcomes.outcome import Performance
from bigexpr.report import summaries
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

if TYPE_CHECKING:
    from bigexpr.api.calibrate import CalibrateResult
    from bigexpr.report.page import Report


class PredictResult(ReportedResult):
    """A call for each sample.

    Attributes:
        predictions: `sample`, the call, `flags`, and more.
        reasons: the genes that most favour each call, one to a row.
        metrics: with an outcome, what `metrics.json` holds.
        studies: with `by`, a row for each group.
    """

    def __init__(
        self,
        run: RunRecord,
        found: command.Predicted,
        report: bool,
        figure_formats: tuple[str, ...],
    ) -> None:
        super().__init__(run, figure_formats)
        self.predictions = found.prediction.table
        self.reasons = found.prediction.reasons.drop(columns="row")
        self.studies = found.by_study.table if found.by_study else found.groups
        self.metrics = _metrics(found) if found.is_scored else None
        self._found, self._save_report = found, report or bool(figure_formats)

    def summary(self) -> str:
        return summaries.of_predictions(self._found)

    def _build_report(self) -> Report:
        from bigexpr.report.predict import build

        return build(self._found)

    def _files(self) -> dict[str, Any]:
        named = {
            "predictions.tsv": self.predictions,
            "studies.tsv": self.studies,
            "metrics.json": self.metrics,
        }
        files = {name: content for name, content in named.items() if content is not None}
        return files | self._report_files() if self._save_report else files


def _metrics(found: command.Predicted) -> dict[str, Any]:
    others = {"in_training": found.in_training, "studies": found.by_study}
    scores = scores_json(found.prediction.model, found.performance)
    return scores | {name: own and own.to_json() for name, own in others.items()}


def scores_json(model: FrozenModel, performance: Performance | None) -> dict[str, Any]:
    """With nothing scored, the keys that scripts rely on are there all the same."""
    if performance:
        return performance.to_json()
    frozen = {
        key: fact for key, fact in model.readout.facts().items() if key in ("positive", "threshold")
    }
    return dict.fromkeys(model.readout.figures) | frozen


def model_files(model: FrozenModel) -> dict[str, Any]:
    saved = {"model.zip": model_file.to_bytes(model)} if model_file.can_be_saved(model) else {}
    return saved | formula_files(model)


class Model:
    """A trained signature, with its filter, normalisation and guards frozen inside."""

    def __init__(self, frozen: FrozenModel) -> None:
        self.frozen = frozen

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty for a measurement or survival."""
        return tuple(self.frozen.readout.facts().get("classes", ()))

    @property
    def signature(self) -> pd.DataFrame:
        """The genes that it uses, heaviest first."""
        return signature_table(self.frozen).drop(columns="position")

    @property
    def formula(self) -> pd.DataFrame | None:
        """As `formula.tsv`; None unless the model is linear."""
        return formula_table(self.frozen)

    def predict(self, data: Any, **arguments: Any) -> PredictResult:
        """Call each sample of a Dataset, DataFrame, AnnData or path. See `bigexpr.predict`."""
        return predict(self, data, **arguments)

    def calibrate(self, data: Any, label: str | None = None, **arguments: Any) -> CalibrateResult:
        """A model for the laboratory that these known samples are from. See `bigexpr.calibrate`."""
        from bigexpr.api.calibrate import calibrate

        return calibrate(self, data, label, **arguments)

    def save(self, file: Location, overwrite: bool = False) -> None:
        content = model_file.to_bytes(self.frozen)
        with outputs.staged_file(file, overwrite) as staging:
            locations.write_bytes(staging, content)

    def __repr__(self) -> str:
        frozen, genes = self.frozen, counted(len(self.frozen.signature), "gene")
        return (
            f"<{frozen.recipe} model of {' / '.join(self.classes or frozen.readout.columns)}, on "
            f"{genes}>"
        )


def load_model(location: Location) -> Model:
    """Open a `model.zip`. It holds only data, so opening one runs no code."""
    return Model(model_file.read_model(location)[0])


def model_and_data(
    model: Model | Location, run: Run, *named: str | None
) -> tuple[FrozenModel, Matrix]:
    """`named` are the sheet's columns that the command speaks of."""
    frozen = (model if isinstance(model, Model) else load_model(model)).frozen
    columns = [*filter(None, named), *frozen.readout.columns, *frozen.terms.columns]
    # Ranks are the same in any unit, so one that is in doubt does not matter.
    assumed = Unit("normalized") if frozen.crosses_platforms else frozen.unit
    return frozen, run.load(unit_in_doubt=assumed, named_columns=columns, genes=frozen.genes)


def predict(
    model: Model | Location,
    data: Any,
    *,
    out: Location | None = None,
    label: str | None = None,
    value: str | None = None,
    time: str | None = None,
    event: str | None = None,
    classes: Merges | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
    group: str | None = None,
    by: str | None = None,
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
        label: the sheet's column of true classes, to score the calls against. Or give `value`, or
            `time` with `event`.
        classes: which of its values mean which class, as "NAME=A,B" or a mapping.
        prevalence: the positive class's share, for predictive values.
        by: a column, such as the study, within each of whose values to score the calls.
        adapt: "none" calls each sample by itself. "scale" standardises genes with the new
            cohort's own means and deviations, and "all" also refits the filter and TMM to it.
        report: also save `report.html`.
    """
    formats = checked_formats(figure_formats)
    asked = OutcomeOptions(label, classes, None, value, time, event, None, prevalence, horizon)
    told = vars(asked) | {"model": model, "adapt": adapt, "group": group, "by": by}
    with running("predict", data, options, out, **told) as run:
        frozen, matrix = model_and_data(model, run, *asked.columns, group, by)
        found = command.predict(frozen, matrix, asked, adapt, group, by)
        return run.finish(PredictResult(run.record, found, report, formats))
