"""Every call that a comparison made, in a form that can be saved, merged and narrowed."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError, suggest
from bigexpr.evaluate.resampling import Draws
from bigexpr.locations import Location

TRIALS_FILE = "trials.npz"
_FORMAT_VERSION = 1
_TABLES = ("workflows", "genes", "rules")


@dataclass(frozen=True, eq=False)
class Trials:
    """Workflows tried on the same draws.

    Attributes:
        label: the sheet's column that was predicted.
        samples, donors, codes: for each sample, its name, its donor and its number in `classes`.
        preparation: a sentence on each label-free step; these were fitted once, on all samples.
        workflows: `workflow`, `selection`, `learner`. A recipe is its own selection and learner.
        calls: (workflow, draw, sample) class numbers; -1 where the sample was trained on.
        genes: `selection`, `gene`, `symbol`, and the `share` of draws in which it was chosen.
        rules: `selection` (empty for all), `rule`, and the `draws` in which it applied.
    """

    label: str
    classes: tuple[str, ...]
    samples: np.ndarray
    donors: np.ndarray
    codes: np.ndarray
    preparation: tuple[str, ...]
    draws: Draws
    workflows: pd.DataFrame
    calls: np.ndarray
    genes: pd.DataFrame
    rules: pd.DataFrame
    seed: int

    @property
    def names(self) -> list[str]:
        return self.workflows["workflow"].tolist()

    def only(self, patterns: Sequence[str]) -> "Trials":
        """The workflows whose names match any of these globs."""
        wanted = np.zeros(len(self.workflows), bool)
        for pattern in patterns:
            matched = [name == pattern or fnmatchcase(name, pattern) for name in self.names]
            if not any(matched):
                raise InputError(f"No workflow matches {pattern!r}. {suggest(pattern, self.names)}")
            wanted |= matched
        workflows = self.workflows[wanted].reset_index(drop=True)
        genes, rules = (
            table[table["selection"].isin(["", *workflows["selection"]])].reset_index(drop=True)
            for table in (self.genes, self.rules)
        )
        return replace(
            self, workflows=workflows, calls=self.calls[wanted], genes=genes, rules=rules
        )

    def to_bytes(self) -> bytes:
        about = {
            "format_version": _FORMAT_VERSION,
            **{name: getattr(self, name) for name in ("label", "classes", "preparation", "seed")},
            **{name: getattr(self, name).tolist() for name in ("samples", "donors", "codes")},
            **{name: getattr(self, name).to_dict("list") for name in _TABLES},
            "draws": {name: getattr(self.draws, name) for name in ("method", "folds", "redrawn")},
        }
        text = np.frombuffer(json.dumps(about).encode(), np.uint8)
        file = io.BytesIO()
        np.savez_compressed(file, about=text, copies=self.draws.copies, calls=self.calls)
        return file.getvalue()


def read_trials(folder: Location) -> Trials:
    """From the folder of a finished comparison."""
    location = locations.join(folder, TRIALS_FILE)
    try:
        with locations.open_input(location) as file, np.load(file) as arrays:
            about = json.loads(arrays["about"].tobytes())
            copies, calls = arrays["copies"], arrays["calls"]
        version = about.pop("format_version")
    except InputError as error:
        raise InputError(f"{error} Give the --out folder of a finished comparison.") from None
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError):
        raise InputError(f"{locations.shown(location)} is damaged. Compare again.") from None
    if version != _FORMAT_VERSION:
        raise InputError(f"{locations.shown(location)} is from a newer bigexpr. Upgrade.")
    about |= {name: pd.DataFrame(about[name]) for name in _TABLES}
    about |= {name: np.array(about[name]) for name in ("samples", "donors", "codes")}
    about |= {name: tuple(about[name]) for name in ("classes", "preparation")}
    return Trials(**about | {"draws": Draws(copies=copies, **about["draws"]), "calls": calls})


def merge_trials(runs: Sequence[Trials], sources: Sequence[str]) -> Trials:
    """All the runs' workflows. One that recurs with other calls gets its run's number, as `@2`."""
    merged = runs[0]
    for number, (run, source) in enumerate(zip(runs[1:], sources[1:], strict=True), start=2):
        if difference := _difference(runs[0], run):
            raise InputError(
                f"{source} and {sources[0]} cannot be merged: they have different {difference}. "
                "Run both on the same samples with the same --label, --group, --resampling, "
                "--reps and --seed."
            )
        merged = _append(merged, run, f"@{number}")
    return merged


def _difference(first: Trials, other: Trials) -> str:
    compared = {
        "samples": (first.samples, other.samples),
        "classes": (np.take(first.classes, first.codes), np.take(other.classes, other.codes)),
        "draws": (first.draws.copies, other.draws.copies),
    }
    return next((name for name, pair in compared.items() if not np.array_equal(*pair)), "")


def _append(first: Trials, other: Trials, suffix: str) -> Trials:
    known = dict(zip(first.names, first.calls, strict=True))
    pairs = zip(other.names, other.calls, strict=True)
    repeated = np.array([np.array_equal(known.get(name, ()), calls) for name, calls in pairs])
    journal.changed("workflow", np.array(other.names)[repeated], "in two runs alike, kept once")
    clashing = [name for name in np.array(other.names)[~repeated] if name in known]
    journal.changed("workflow", clashing, f"in two runs with other results, renamed with {suffix}")

    # The same selection chooses other genes where the runs prepared the data differently.
    ours, theirs = (
        {name: rows.reset_index(drop=True) for name, rows in run.genes.groupby("selection")}
        for run in (first, other)
    )
    differing = [name for name in ours if name in theirs and not ours[name].equals(theirs[name])]
    renames = {
        "workflow": {name: name + suffix for name in clashing},
        "selection": {name: f"{name}{suffix}" for name in differing},
    }
    added = {"workflows": other.workflows[~repeated], "genes": other.genes, "rules": other.rules}
    tables = {
        name: pd.DataFrame(
            [*getattr(first, name).to_numpy(), *table.replace(renames).to_numpy()],
            columns=table.columns,
        ).drop_duplicates(ignore_index=True)
        for name, table in added.items()
    }
    return replace(
        first,
        preparation=tuple(dict.fromkeys(first.preparation + other.preparation)),
        calls=np.concatenate([first.calls, other.calls[~repeated]]),
        **tables,
    )
