"""Which samples come from one person, and so must stay on one side of every split."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import counted
from bigexpr.inputs.barcodes import barcode_donor
from bigexpr.inputs.sample_matching import is_accession
from bigexpr.inputs.sheets import FIRST_SOURCE
from bigexpr.store.cells import column_cells, column_key, is_vague, known_cells, pooled

_ID = r"(submitter)?(id|identifier|barcode|name|number|num|no|nr|code)"
_DONOR_COLUMN = re.compile(
    r"(bcr|submitted|unique|study|source|original)?"
    rf"(patient|donor|subject|individual|participant)s?({_ID})?"
    rf"|(cases?0?|subj|pat|pt|person|mouse|animal){_ID}|id(patient|donor|subject)"
)
# What SDRF, GEO and recount3 put around a column's own name.
_WRAPPING = re.compile(
    r"^(sample)?(characteristics?|comment|factorvalue|sraattribute|sra|gtex|tcgagdc|tcga)|ch[12]$"
)
_STUDY_COLUMN = re.compile(r"(study|series|dataset|cohort)(id|name)?")


def resolve_donors(
    samples: pd.DataFrame, group: str | None = None, used: np.ndarray | None = None
) -> np.ndarray:
    """Each sample's donor, as text. A sample of which nothing is known is its own donor.

    Without `group`, samples are linked by any column named like patient, donor or subject, and by
    their barcodes. Samples of one name share a donor, unless two studies each have their own `S1`.
    Only the samples that `used` marks are counted and named to the user; the others still link.
    """
    given, names = samples.index.tolist(), _distinct_names(samples)
    named = [c for c in samples if _DONOR_COLUMN.fullmatch(_WRAPPING.sub("", column_key(c)))]
    clues, pools = {}, []
    for column in [group] if group else named:
        cells = known_cells(column_cells(samples, column, "--group"))
        clue = ["" if is_vague(cell) else cell for cell in cells]
        clue = [name if c == old else c for c, old, name in zip(clue, given, names, strict=True)]
        clues[f"the column {column!r}"] = clue
        pools += _pool_members(clue)
    barcodes = [barcode_donor(name) or "" for name in given]
    if group:  # The user's column decides, and barcodes only fill its gaps.
        (clue,) = clues.values()
        unplaced = {barcode for barcode, cell in zip(barcodes, clue, strict=True) if not cell}
        barcodes = [barcode if barcode in unplaced else "" for barcode in barcodes]
    clues = {what: clue for what, clue in (clues | {"the barcodes": barcodes}).items() if any(clue)}
    donors = _name_groups(_link([*clues.values(), names], pools), [*clues.values(), names])
    told = np.arange(len(names)) if used is None else np.arange(len(names))[used]
    if clues:
        journal.note(
            f"Donors are from {' and '.join(clues)}: {counted(len(set(donors[told])), 'donor')} "
            f"for {counted(len(told), 'sample')}."
        )
        unknown = [given[at] for at in told if not any(clue[at] for clue in clues.values())]
        journal.changed("sample", unknown, "with no donor, each taken as its own")
    else:
        journal.note(
            "No donors are known, so samples count as independent. "
            "If some share a person, name that column with --group."
        )
    return donors


def _distinct_names(samples: pd.DataFrame) -> list[str]:
    """The names, with the source's in front where the sheets show that sources reuse them."""
    names = samples.index.tolist()
    column = next((c for c in (FIRST_SOURCE, "source") if c in samples), None)
    if column is None or samples.index.is_unique:
        return names
    n_sources = samples[column].groupby(level=0).nunique()
    reused = [name for name in n_sources.index[n_sources > 1] if not is_accession(name)]
    if not reused:
        return names
    own = samples[samples.index.isin(reused)].replace("", None)
    differs = own.groupby(level=0).nunique().max() > 1
    # A column such as the batch differs between any two files, even of the same samples.
    varies = own.groupby(own[column].to_numpy()).nunique().max() > 1
    studies = [bool(_STUDY_COLUMN.fullmatch(column_key(name))) for name in own]
    if not (differs & (varies | np.array(studies))).any():
        what = "taken as one donor's in several inputs (if they are not, give a donor column)"
        journal.changed("sample name", reused, what)
        return names
    journal.changed("sample name", reused, "used by several inputs for different samples")
    marked = zip(names, samples[column], samples.index.isin(reused), strict=True)
    return [f"{source}/{name}" if is_reused else name for name, source, is_reused in marked]


def _pool_members(clue: Sequence[str]) -> list[tuple[int, int]]:
    """Pairs of samples of which one is a pool, as in 'A, B', that includes the other's donor."""
    first = {cell: sample for sample, cell in enumerate(clue)}
    pools = ((sample, pooled(cell)) for cell, sample in first.items() if "," in cell or ";" in cell)
    # 'Smith, Ann' is no pool: ids have digits.
    return [
        (sample, first.setdefault(member, sample))
        for sample, members in list(pools)
        if all(any(map(str.isdigit, member)) for member in members)
        for member in members
    ]


def join_donors(donors: np.ndarray, clue: Sequence[str]) -> np.ndarray:
    """Make one donor of those whose samples share a clue. An empty clue links nothing."""
    known = donors.tolist()
    return _name_groups(_link([known, clue]), [known])


def _link(clues: Sequence[Sequence[str]], pairs: Sequence[tuple[int, int]] = ()) -> list[int]:
    """For each sample, one member of its group: those that a chain of shared clues connects."""
    parents = list(range(len(clues[0])))

    def root(sample: int) -> int:
        while parents[sample] != sample:
            parents[sample] = parents[parents[sample]]
            sample = parents[sample]
        return sample

    for one, other in pairs:
        parents[root(one)] = root(other)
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
