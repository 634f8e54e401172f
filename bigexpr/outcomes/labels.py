"""From a sheet's column to classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, suggest
from bigexpr.outcomes.positive import default_positive
from bigexpr.store.cells import Vocabulary, column_cells, folded, is_missing

Merges = str | Sequence[str] | Mapping[str, str | Sequence[str]]


@dataclass(frozen=True, eq=False)
class Labels:
    """Sorted class names, and each sample's position among them: -1 if it is left out."""

    names: tuple[str, ...]
    codes: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))


def resolve_labels(
    samples: pd.DataFrame, column: str, classes: Merges | None = None, allow_absent: bool = False
) -> Labels:
    """Each sample's class. `classes` merges values ('NAME=A,B') and leaves the others out.

    `allow_absent` is for scoring a new batch, where `classes` may name values that no sample has.
    """
    if not isinstance(column, str):
        raise InputError(
            f"The label is the name of a column, not a {type(column).__name__}. "
            "Pass the table that holds it as samples=."
        )
    cells = column_cells(samples, column, "--label")
    if classes:
        class_of = _merged_classes(Vocabulary(cells), classes, column, allow_absent)
    else:
        class_of = _plain_classes(cells, samples.index)
    names = tuple(sorted(set(class_of.values())))
    code_of = {name: code for code, name in enumerate(names)}
    codes = np.array([code_of[class_of[c]] if c in class_of else -1 for c in cells], dtype=int)
    empty = pd.Index(cells).isin([value for value in set(cells) if is_missing(value)])
    fate = "not scored" if allow_absent else "left out"
    journal.changed("sample", samples.index[(codes < 0) & empty], f"{fate}, with no {column!r}")
    journal.changed("sample", samples.index[(codes < 0) & ~empty], f"{fate}, in no --class")
    return Labels(names, codes)


def _plain_classes(cells: np.ndarray, samples: pd.Index) -> dict[str, str]:
    """Each value's class: the commonest of the spellings that differ only in case or spacing."""
    counts = Counter(cells)
    usual: dict[str, str] = {}
    for value in sorted(counts, key=lambda value: (-counts[value], value)):
        usual.setdefault(folded(value), value.strip())
    class_of = {value: usual[folded(value)] for value in counts if not is_missing(value)}
    for value, name in class_of.items():
        if value != name:
            journal.changed(
                "sample", samples[cells == value], f"labelled {value!r} put in {name!r}"
            )
    return class_of


def _merged_classes(
    vocabulary: Vocabulary, classes: Merges, column: str, allow_absent: bool
) -> dict[str, str]:
    terms = [(name, term) for name, listed in _parse(classes) for term in vocabulary.terms(listed)]
    spelled_out = {term for _, term in terms}
    class_of: dict[str, str] = {}
    for name, term in terms:
        if not allow_absent:
            vocabulary.require(term, column, "--class")
        for value in vocabulary.find(term):
            # 'AA' and 'aa' stay apart, and '*' means the rest, where a value is named as it is.
            if value != term and (value in spelled_out or is_missing(value)):
                continue
            if class_of.setdefault(value, name) != name:
                raise InputError(
                    f"--class puts {value!r} in both {class_of[value]!r} and {name!r}. "
                    "Name it in one class only."
                )
    return class_of


def _parse(classes: Merges) -> list[tuple[str, str | Sequence[str]]]:
    if isinstance(classes, Mapping):
        return [(str(name), str(v) if np.isscalar(v) else v) for name, v in classes.items()]
    parsed: list[tuple[str, str | Sequence[str]]] = []
    for text in [classes] if isinstance(classes, str) else classes:
        name, equals, listed = text.partition("=")
        if not (name.strip() and equals):
            raise InputError(f"Cannot read --class {text!r}. Write NAME=A,B.")
        parsed.append((name.strip(), listed))
    return parsed


def choose_positive(labels: Labels, positive: str | None = None) -> int:
    """The class that sensitivity is about: as given, or else by its name."""
    names = labels.names
    if positive is None:
        code = default_positive(names, labels.sizes.tolist())
        if len(names) == 2:
            journal.note(f"The positive class is {names[code]!r}; --positive picks the other.")
        return code
    positive = str(positive)
    alike = [positive] if positive in names else [n for n in names if folded(n) == folded(positive)]
    if not alike:
        raise InputError(f"--positive: there is no class {positive!r}. {suggest(positive, names)}")
    return names.index(alike[0])
