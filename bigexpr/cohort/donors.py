"""Which samples come from one person, and so must stay on one side of every split."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import counted
from bigexpr.inputs.barcodes import barcode_donor
from bigexpr.store.cells import column_cells, column_key, known_cells

_ID = r"(submitter)?(id|identifier|barcode|name|number|num|no|nr|code)"
_DONOR_COLUMN = re.compile(
    rf"(bcr|submitted|unique|study|source)?(patient|donor|subject|individual|participant)s?({_ID})?"
    rf"(ch1)?|(cases?|subj|pat|pt|person){_ID}|id(patient|donor|subject)"
)


def resolve_donors(samples: pd.DataFrame, group: str | None = None) -> np.ndarray:
    """Each sample's donor, as text. A sample of which nothing is known is its own donor.

    Without `group`, samples are linked by any column named like patient, donor or subject, and by
    their barcodes. Samples of the same name always share a donor.
    """
    names = samples.index.tolist()
    named = [column for column in samples if _DONOR_COLUMN.fullmatch(column_key(column))]
    clues = {
        f"the column {column!r}": list(known_cells(column_cells(samples, column, "--group")))
        for column in ([group] if group else named)
    }
    barcodes = [barcode_donor(name) or "" for name in names]
    if group:  # The user's column decides, and barcodes only fill its gaps.
        (given,) = clues.values()
        unplaced = {barcode for barcode, cell in zip(barcodes, given, strict=True) if not cell}
        barcodes = [barcode if barcode in unplaced else "" for barcode in barcodes]
    clues = {what: clue for what, clue in (clues | {"the barcodes": barcodes}).items() if any(clue)}
    donors = _name_groups(_link([*clues.values(), names]), [*clues.values(), names])
    if clues:
        journal.note(
            f"Donors are from {' and '.join(clues)}: {counted(len(set(donors)), 'donor')} "
            f"for {counted(len(names), 'sample')}."
        )
        unknown = [name for name, *own in zip(names, *clues.values(), strict=True) if not any(own)]
        journal.changed("sample", unknown, "with no donor, each taken as its own")
    else:
        journal.note(
            "No donors are known, so samples count as independent. "
            "If some share a person, name that column with --group."
        )
    return donors


def join_donors(donors: np.ndarray, clue: Sequence[str]) -> np.ndarray:
    """Make one donor of those whose samples share a clue. An empty clue links nothing."""
    known = donors.tolist()
    return _name_groups(_link([known, clue]), [known])


def _link(clues: Sequence[Sequence[str]]) -> list[int]:
    """For each sample, one member of its group: those that a chain of shared clues connects."""
    parents = list(range(len(clues[0])))

    def root(sample: int) -> int:
        while parents[sample] != sample:
            parents[sample] = parents[parents[sample]]
            sample = parents[sample]
        return sample

    for clue in clues:
        first: dict[str, int] = {}
        for sample, value in enumerate(clue):
            if value and first.setdefault(value, sample) != sample:
                parents[root(sample)] = root(first[value])
    return [root(sample) for sample in range(len(parents))]


def _name_groups(groups: list[int], clues: Sequence[Sequence[str]]) -> np.ndarray:
    """Call each group by its best clue, with a mark where two groups would get one name."""
    names: dict[int, str] = {}
    taken: set[str] = set()
    for clue in clues:
        for value, group in sorted(p for p in zip(clue, groups, strict=True) if p[1] not in names):
            if value and group not in names:
                while value in taken:
                    value += "'"
                names[group] = value
                taken.add(value)
    return np.array([names.get(group, "") for group in groups], dtype=object)
