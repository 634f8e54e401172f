"""Every call that a comparison made, in a form that can be saved, merged and narrowed."""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError, suggest
from bigexpr.evaluate.splits import Draws
from bigexpr.learners.classic.classifier import log_shares
from bigexpr.locations import Location
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.outcome import Outcome
from bigexpr.outcomes.survival import Survival

TRIALS_FILE = "trials.npz"
_FORMAT_VERSION = 2
_OUTCOMES: dict[str, Any] = {kind.kind: kind for kind in (Classes, Measurement, Survival)}
_TEXTS = ("samples", "donors", "studies")
_TABLES = ("workflows", "genes", "rules")


@dataclass(frozen=True, eq=False)
class Trials:
    """Workflows tried on the same draws.

    Attributes:
        samples, donors, studies: for each sample, its name, its donor and its study.
        preparation: a sentence on each step that was fitted once, for the classic workflows.
        workflows: `workflow`, `selection`, `learner`. A recipe is its own selection and learner.
        scores: (workflow, tested sample, k), one draw after another.
        genes: `selection`, `gene`, `symbol`, and the `share` of draws in which it was chosen.
        rules: `selection` (empty for all), `rule`, and the `draws` in which it applied.
        covariates: the columns that entered beside the genes, in any of the merged runs.
    """

    outcome: Outcome
    samples: np.ndarray
    donors: np.ndarray
    studies: np.ndarray
    preparation: tuple[str, ...]
    draws: Draws
    workflows: pd.DataFrame
    scores: np.ndarray
    genes: pd.DataFrame
    rules: pd.DataFrame
    seed: int
    covariates: tuple[str, ...] = ()

    def by_draw(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each draw's test samples, and their (workflow, sample, k) scores."""
        ends = np.cumsum(self.draws.tested.sum(axis=1))[:-1]
        return zip(
            map(np.flatnonzero, self.draws.tested), np.split(self.scores, ends, axis=1), strict=True
        )

    @property
    def names(self) -> list[str]:
        return self.workflows["workflow"].tolist()

    def only(self, patterns: Sequence[str]) -> Trials:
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
            self, workflows=workflows, scores=self.scores[wanted], genes=genes, rules=rules
        )

    def to_bytes(self) -> bytes:
        outcome = {field.name: getattr(self.outcome, field.name) for field in fields(self.outcome)}
        arrays = {
            name: outcome.pop(name) for name, v in [*outcome.items()] if isinstance(v, np.ndarray)
        }
        about = {
            "format_version": _FORMAT_VERSION,
            "kind": self.outcome.kind,
            "outcome": outcome,
            "preparation": self.preparation,
            "covariates": self.covariates,
            "seed": self.seed,
            **{name: getattr(self, name).tolist() for name in _TEXTS},
            **{name: getattr(self, name).to_dict("list") for name in _TABLES},
            "draws": {name: getattr(self.draws, name) for name in ("method", "folds", "redrawn")},
        }
        arrays |= {"copies": self.draws.copies, "tested": self.draws.tested, "scores": self.scores}
        file = io.BytesIO()
        np.savez_compressed(
            file, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays
        )
        return file.getvalue()


def read_trials(folder: Location) -> Trials:
    """From the folder of a finished comparison."""
    location = locations.join(folder, TRIALS_FILE)
    try:
        with locations.open_input(location) as file, np.load(file) as stored:
            arrays = dict(stored)
        about = json.loads(arrays.pop("about").tobytes())
        version = about.pop("format_version")
        if version == 1:
            _migrate(about, arrays)
        if version <= _FORMAT_VERSION:
            return _trials(about, arrays)
    except InputError as error:
        raise InputError(f"{error} Give the --out folder of a finished comparison.") from None
    except zipfile.BadZipFile, ValueError, KeyError, TypeError, EOFError:
        raise InputError(f"{locations.shown(location)} is damaged. Compare again.") from None
    raise InputError(f"{locations.shown(location)} is from a newer bigexpr. Upgrade.")


def _migrate(about: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """The first release kept each call's class, which here gets the whole vote."""
    names, tested = about.pop("classes"), arrays["copies"] == 0
    about |= {"kind": "classes", "outcome": {"column": about.pop("label"), "names": names}}
    about["studies"] = [""] * tested.shape[1]
    scores = log_shares(np.eye(len(names), dtype=np.float32)[arrays.pop("calls")[:, tested]])
    arrays |= {"codes": np.array(about.pop("codes")), "tested": tested, "scores": scores}


def _trials(about: dict[str, Any], arrays: dict[str, np.ndarray]) -> Trials:
    draws = Draws(copies=arrays.pop("copies"), tested=arrays.pop("tested"), **about["draws"])
    about |= {name: pd.DataFrame(about[name]) for name in _TABLES}
    about |= {name: np.array(about[name]) for name in _TEXTS}
    about |= {
        "draws": draws,
        "scores": arrays.pop("scores"),
        "preparation": tuple(about["preparation"]),
        "covariates": tuple(about.get("covariates", ())),
    }
    settings = {k: tuple(v) if isinstance(v, list) else v for k, v in about["outcome"].items()}
    about["outcome"] = _OUTCOMES[about.pop("kind")](**settings, **arrays)
    return Trials(**about)


def merge_trials(runs: Sequence[Trials], sources: Sequence[str]) -> Trials:
    """All the runs' workflows. One that recurs with other calls gets its run's number, as `@2`."""
    merged = runs[0]
    for number, (run, source) in enumerate(zip(runs[1:], sources[1:], strict=True), start=2):
        if difference := _difference(runs[0], run):
            raise InputError(
                f"{source} and {sources[0]} cannot be merged: they have different {difference}. "
                "Run both on the same samples with the same outcome, --group, --resampling, "
                "--reps and --seed."
            )
        merged = _append(merged, run, f"@{number}")
    return merged


def _difference(first: Trials, other: Trials) -> str:
    compared: dict[str, Any] = {
        "samples": (first.samples, other.samples),
        "classes or outcomes": tuple([*run.outcome.truth().values()] for run in (first, other)),
        "draws": (first.draws.copies, other.draws.copies),
    }
    return next((name for name, pair in compared.items() if not np.array_equal(*pair)), "")


def _append(first: Trials, other: Trials, suffix: str) -> Trials:
    known = dict(zip(first.names, first.scores, strict=True))
    pairs = zip(other.names, other.scores, strict=True)
    repeated = np.array([np.array_equal(known.get(name, ()), scores) for name, scores in pairs])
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
        covariates=tuple(dict.fromkeys(first.covariates + other.covariates)),
        scores=np.concatenate([first.scores, other.scores[~repeated]]),
        **tables,
    )
