"""Files of one sample, as HTSeq, STAR, the GDC, RSEM, Salmon, kallisto and StringTie write them."""

import re
import unicodedata
from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import locations
from bigexpr.errors import InputError, suggest
from bigexpr.formats.delimited import TextGrid
from bigexpr.formats.grid import Findings, Grid, Piece, id_frame, whole_of
from bigexpr.formats.head import Head
from bigexpr.formats.layout import Layout
from bigexpr.formats.measures import is_measure, main_measure, unit_of
from bigexpr.formats.roles import Roles, gene_field
from bigexpr.formats.statistics import has_test, sounds_like_statistic

# The headings that give each tool away. The first is the column that is read.
_TOOLS = {
    "GDC STAR": ("unstranded", "stranded_first", "stranded_second"),
    "RSEM": ("expected_count", "effective_length"),
    "Salmon": ("NumReads", "EffectiveLength"),
    "kallisto": ("est_counts", "eff_length"),
    "StringTie": ("TPM", "FPKM", "Coverage"),
}
_MOST_COLUMNS = 20
_NO_NAME = re.compile(r"|x|v\d", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STRANDS = ("unstranded", "forward", "reverse")
_STRAND_NAMES = dict(
    zip([*_STRANDS, "2", "3", "4", *_TOOLS["GDC STAR"]], [0, 1, 2] * 3, strict=True)
)
_ENDINGS = re.compile(
    r"((^|[._-])(gz|bz2|xz|zst|zip|txt|tsv|csv|tab|out|sf|xlsx?|rcc|gene_abund|abund|fpkm_tracking|results|genes|isoforms|quant"
    r"|abundance|counts?|htseq(-count)?|rna_seq|augmented_star_gene_counts)|[._-]?ReadsPerGene)+$",
    re.IGNORECASE,
)


def sample_grid(
    head: Head, layout: Layout, rows: list[list[str]], column: str | None
) -> Grid | None:
    """The grid of a file that holds one sample, or None for a matrix."""
    headings, roles = layout.headings, layout.roles
    if not layout.has_header:
        return _headerless(head, layout, rows, column)
    tool = next((name for name, marks in _TOOLS.items() if set(marks) <= set(headings)), None)
    numeric = {headings[at].casefold(): at for at in roles.values[:_MOST_COLUMNS]}
    offers = [headings[at] for at in numeric.values()]
    measures = list(filter(is_measure, offers))
    measured = len(numeric) == len(roles.values) and bool(measures)
    measured = measured and all(sounds_like_statistic(name, False) for name in offers)
    if not (tool or measured or (len(roles.values) == 1 and not has_test(headings))):
        # In a matrix, --column may name a sample, or else what each sample has a column of.
        named = [
            at for at in roles.values if column and headings[at].casefold() == column.casefold()
        ]
        if len(named) != 1:
            return None
        numeric = {headings[named[0]].casefold(): named[0]}
    wanted = column or (_TOOLS[tool][0] if tool else main_measure(measures or offers))
    if wanted.casefold() not in numeric:
        offered = suggest(wanted, (headings[at] for at in roles.values))
        raise InputError(f"{head.name} has no column of values named {wanted!r}. {offered}")
    chosen = numeric[wanted.casefold()]
    unit = unit_of(wanted)
    if not (tool or column or measured or _NO_NAME.fullmatch(wanted)):
        return TextGrid.of(head, layout, rows, samples_are_rows=False, one_sample=True)
    kept = Roles(roles.ids, [at for at in roles.annotation if gene_field(headings[at])], [chosen])
    how = f"{tool or layout.dialect}, column {headings[chosen]!r}"
    kind = LociGrid if unit and {"start", "locus"} & {h.lower() for h in headings} else TextGrid
    return kind.of(head, replace(layout, roles=kept), rows, **_facts(head, how, unit))


def _headerless(head: Head, layout: Layout, rows: list[list[str]], column: str | None) -> Grid:
    values = layout.roles.values
    if len(values) == 3 and any(row[layout.roles.ids] == "N_noFeature" for row in rows):
        if column is not None and column not in _STRAND_NAMES:
            raise InputError(f"{head.name} has no column {column!r}. {suggest(column, _STRANDS)}")
        strand = None if column is None else _STRAND_NAMES[column]
        return StarGrid.of(head, layout, rows, strand=strand, **_facts(head, "STAR", "counts"))
    if column is not None and column.isdigit() and int(column[:9]) - 1 in values:
        values = [int(column) - 1]
    if len(values) > 1:
        raise InputError(
            f"{head.name} seems to have no header: line {layout.first_line + 1:,} holds numbers. "
            "Add a line of sample names, or if those are the names, head the first column 'gene'."
        )
    layout = replace(layout, roles=Roles(layout.roles.ids, [], values))
    how = f"no header, as from HTSeq; column {values[0] + 1}"
    return TextGrid.of(head, layout, rows, **_facts(head, how, None))


def _facts(head: Head, how: str, unit: str | None) -> dict:
    return {
        "how": how,
        "unit": unit,
        "columns": id_frame([sample_name(head.location)]),
        "annotation": [],
        "samples_are_rows": False,
        "one_sample": True,
    }


def sample_name(location: str) -> str:
    """The file's name without what tools add; its folder's where that leaves nothing."""
    folder, file = locations.shown(locations.absolute(location)).split("/")[-2:]
    # The GDC's sample sheets give the folder's name, as `File ID`.
    own = "" if _UUID.fullmatch(folder) and _UUID.match(file) else _ENDINGS.sub("", file)
    return unicodedata.normalize("NFC", own or folder or file)


@dataclass(kw_only=True)
class LociGrid(TextGrid):
    """StringTie and Cufflinks give a gene a row for each locus, in no set order. Sum them."""

    def pieces(self) -> Generator[Piece]:
        values, found = whole_of(super().pieces())
        rows = np.array(found.labels.split(b"\n")[:-1], object).reshape(len(values), -1)
        ids = rows[:, self.parser.id_label]
        again = pd.Index(ids).duplicated() & (ids != b"")
        if again.any():
            groups = pd.factorize(np.where(ids == b"", np.arange(len(ids)), ids))[0]
            values = np.bincount(groups, values[:, 0])[:, None]
            labels = b"\n".join([*rows[~again].ravel(), b""])
            found = Findings.of(values, False, labels, found.left_out)
            found = replace(found, summed=tuple(ids[again]))
        yield Piece(values, found)


@dataclass(kw_only=True)
class StarGrid(TextGrid):
    """STAR counts each gene three ways. In a stranded library one strand has nearly all reads."""

    strand: int | None

    def pieces(self) -> Generator[Piece]:
        counts, found = whole_of(super().pieces())
        strand = self.strand
        if strand is None:
            _, forward, reverse = np.nansum(counts, axis=0)
            strand = 1 if forward > 4 * reverse else 2 if reverse > 4 * forward else 0
        self.how = f"STAR, column {_STRANDS[strand]!r}"
        values = counts[:, [strand]]
        yield Piece(values, Findings.of(values, found.narrow, found.labels, found.left_out))
