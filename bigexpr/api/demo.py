"""`bigexpr.demo`: the main jobs on data that need no download, each shown as a command."""

import itertools
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bigexpr import locations
from bigexpr.api.compare import compare
from bigexpr.api.convert import convert
from bigexpr.api.predict import predict
from bigexpr.api.result import Result, RunRecord
from bigexpr.api.train import train
from bigexpr.datasets.leukaemia import write_all
from bigexpr.datasets.simulated import CohortFiles, write_simulated_cohort
from bigexpr.errors import InputError
from bigexpr.locations import Location

_N_SAMPLES, _SIGNAL, _REPETITIONS = 240, 3.0, 20
_INPUTS = "cohort", "new-sample", "leukaemia"
_OUTPUTS = "cohort.zarr", "model", "calls", "comparison"


class DemoResult(Result):
    """`commands` are the lines that were shown, and `results` their results by command name."""

    def __init__(self, run: RunRecord, folder: Path) -> None:
        super().__init__(run)
        self.folder = folder
        self.commands: list[str] = []
        self.results: dict[str, Any] = {}

    def summary(self) -> str:
        pages = (self.folder / name / "report.html" for name in ("model", "comparison"))
        return "\nThe reports:\n" + "\n".join(f"  {page}" for page in pages)

    def _files(self) -> dict[str, Any]:
        return {}

    def _write_stores(self, folder: str) -> list[str]:
        """Write the inputs, and claim the names that the commands go on to write."""
        cohort, new, leukaemia = (Path(folder, name) for name in _INPUTS)
        # One study, in which a quarter of the tumours have a normal from the same patient.
        tissues = [(n, "01") for n in range(_N_SAMPLES // 2)]
        tissues += [(n - _N_SAMPLES // 8, "11") for n in range(_N_SAMPLES // 2, _N_SAMPLES)]
        names = [f"TCGA-ZZ-{patient:04}-{tissue}" for patient, tissue in tissues]
        write_simulated_cohort(cohort, 0, seed=self.run.seed, signal=_SIGNAL, sample_names=names)
        write_simulated_cohort(new, 1, seed=self.run.seed, signal=_SIGNAL, sample_names=["NEW-1"])
        write_all(leukaemia, b_cell=True)
        return [*_INPUTS, *_OUTPUTS]


def demo(
    out: Location | None = None, *, overwrite: bool = False, show: Callable[[str], None] = print
) -> DemoResult:
    """Convert, train and predict on a simulated cohort, then compare workflows on a real one.

    Args:
        out: the folder to work in; by default a new `bigexpr-demo` here.
        show: is given each heading, command and summary.
    """
    if out is not None and locations.is_remote(out):
        raise InputError("The demo writes to a folder on this machine. Give --out a path.")
    folder = _unused_folder() if out is None else Path(out).expanduser()
    result = DemoResult(RunRecord("demo", [], {}, seed=0), folder)

    def run(function: Callable[..., Result], *arguments: Any, **options: Any) -> None:
        flags = [part for name, value in options.items() for part in (f"--{name}", value)]
        command = shlex.join(["bigexpr", function.__name__, *map(str, [*arguments, *flags])])
        show(f"\n$ {command}")
        result.commands.append(command)
        result.results[function.__name__] = function(*arguments, **options)
        show(result.results[function.__name__].summary())

    show(
        f"1. A SIMULATED cohort in Toil's format: {_N_SAMPLES} tumour and normal samples, and one "
        "more to call.\n   Its genes and patients are made up. The first run also compiles code."
    )
    result.save(folder, overwrite)
    cohort, new, leukaemia = (CohortFiles.within(folder / name) for name in _INPUTS)
    store, model, calls, comparison = (folder / name for name in _OUTPUTS)
    run(convert, cohort.matrix, store, samples=cohort.sheet, genes=cohort.probemap)
    run(train, store, label="label", out=model)
    run(predict, model / "model.zip", new.matrix, out=calls)

    show("\n2. Real data: four mutation classes in 94 B-cell leukaemias (Chiaretti et al., 2004).")
    run(
        compare,
        leukaemia.matrix,
        samples=leukaemia.sheet,
        label="mol.biol",
        reps=_REPETITIONS,
        out=comparison,
    )
    return result


def _unused_folder() -> Path:
    numbered = (f"bigexpr-demo-{number}" for number in itertools.count(2))
    names = itertools.chain(["bigexpr-demo"], numbered)
    return next(Path(name) for name in names if not Path(name).exists())
