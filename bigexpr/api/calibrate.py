"""`bigexpr.calibrate`."""

from typing import Any, Unpack

from bigexpr.api.predict import Model, model_and_data, model_files
from bigexpr.api.result import Result, RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands import calibrate as command
from bigexpr.locations import Location
from bigexpr.outcomes.labels import Merges
from bigexpr.outcomes.metrics import Z
from bigexpr.outcomes.options import OutcomeOptions
from bigexpr.report import summaries


class CalibrateResult(Result):
    """A model for one laboratory.

    Attributes:
        model: ready to `predict` or `save`.
        metrics: how far the scores had moved, as `metrics.json` has it.
        predictions: the known samples' calls by the new model.
    """

    def __init__(self, run: RunRecord, found: command.Calibration) -> None:
        super().__init__(run)
        self.model, self.predictions, self._found = Model(found.model), found.after.table, found
        shift = found.shift
        self.metrics = {
            "n_samples": len(self.predictions),
            "shift": shift.amount,
            "interval": [shift.amount - Z * shift.error, shift.amount + Z * shift.error],
            "deviations": shift.deviations,
            "other_platform": found.before is None,
        }

    def summary(self) -> str:
        return summaries.of_calibration(self._found)

    def _files(self) -> dict[str, Any]:
        tables = {"metrics.json": self.metrics, "predictions.tsv": self.predictions}
        return tables | model_files(self.model.frozen)


def calibrate(
    model: Model | Location,
    data: Any,
    label: str | None = None,
    *,
    value: str | None = None,
    time: str | None = None,
    event: str | None = None,
    out: Location | None = None,
    classes: Merges | None = None,
    group: str | None = None,
    **options: Unpack[Options],
) -> CalibrateResult:
    """Move a model's cut-off and flags to one laboratory, from a few of its known samples.

    Args:
        model: a `Model`, or the path of a `model.zip`.
        data: that laboratory's samples. Those with no outcome are left out; controls alone will do.
        label: the sheet's column of true classes. Or give `value`, or `time` with `event`.
        out: a folder to save the new `model.zip` in.
        classes: which of the label's values mean which class, as "NAME=A,B" or a mapping.
    """
    asked = OutcomeOptions(label, classes, None, value, time, event)
    with running("calibrate", data, options, out, model=model, group=group, **vars(asked)) as run:
        frozen, matrix = model_and_data(model, run, *asked.columns, group)
        return run.finish(
            CalibrateResult(run.record, command.calibrate(frozen, matrix, asked, group))
        )
