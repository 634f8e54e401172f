"""NanoString's RCC: one lane's counts, between tagged blocks of settings."""

import csv
import re
from functools import lru_cache
from itertools import compress

import numpy as np

from bigexpr.errors import InputError
from bigexpr.formats import cells, limits
from bigexpr.formats.encoding import decode
from bigexpr.formats.grid import Findings, Grid, ReadGrid, id_frame
from bigexpr.formats.head import Head
from bigexpr.formats.quantifiers import sample_name
from bigexpr.formats.streams import damage_reported, open_content

_MOST_BYTES = 2**24  # A panel has under a thousand probes.
_CONTROL = re.compile(r"positive|negative|ligation|spikein|binding|purification", re.IGNORECASE)
_COUNT = re.compile(r"\s*\d{1,15}\s*", re.ASCII)


def is_rcc(head: Head) -> bool:
    return head.lines[0].strip('\r\t ,;"') == "<Header>"


def rcc_grid(head: Head) -> Grid:
    with open_content(head.location, head.held) as content:
        text = decode(content.stream.read(_MOST_BYTES))
    first, rows = _block(text, head.name)
    headings = list(map(str.strip, rows[0])) if rows else []
    if not {"CodeClass", "Name", "Count"} <= set(headings):
        raise InputError(f"{head.name}, line {first:,}: RCC has CodeClass, Name and Count here.")
    kind, name, count = map(headings.index, ("CodeClass", "Name", "Count"))
    last = max(kind, name, count)
    for line, row in enumerate(rows[1:], first + 1):
        if (len(row) <= last or not _COUNT.fullmatch(row[count])) and "".join(row).strip():
            raise InputError(f"{head.name}, line {line:,}: not a probe with its count. Mend it.")
    rows = [row for row in rows[1:] if len(row) > last and row[count].strip()]
    kinds = tuple(row[kind] for row in rows)
    if any(re.search(r"\ds\s*$", own) for own in set(kinds)):
        raise InputError(
            f"{head.name} is a PlexSet lane, which holds eight samples. Export their counts "
            "from nSolver as a table, and give that."
        )
    is_gene, genes, controls = _panel(kinds, tuple(row[name] for row in rows))
    limits.check_shape(head.name, len(genes), 1)
    values = np.array([float(row[count]) for row in compress(rows, is_gene)]).reshape(-1, 1)
    narrow = bool(values.max(initial=0) <= 2**24)
    return ReadGrid(
        name=head.name,
        how="NanoString RCC, without control probes",
        columns=id_frame([sample_name(head.location)]),
        rows=id_frame(genes),
        n_rows=len(genes),
        samples_are_rows=False,
        unit="counts",
        one_sample=True,
        values=values,
        findings=Findings.of(values, narrow, "\n".join(genes).encode(), controls),
    )


@lru_cache(maxsize=4)
def _panel(
    kinds: tuple[str, ...], names: tuple[str, ...]
) -> tuple[list[bool], list[str], list[bytes]]:
    """Which probes are genes, their names, and those of the controls. Lanes share a panel."""
    is_gene = [not _CONTROL.match(kind.strip()) for kind in kinds]
    # A microRNA's name ends in its background factor: hsa-miR-1|0.014.
    probes = [
        re.sub(r"\|[\d.]+$", "", name) if kind.strip()[-1:].isdigit() else name
        for kind, name in zip(kinds, map(str.strip, names), strict=True)
    ]
    controls = [name.encode() for name, own in zip(probes, is_gene, strict=True) if not own]
    return is_gene, list(compress(probes, is_gene)), controls


def _block(text: str, name: str) -> tuple[int, list[list[str]]]:
    """The rows of Code_Summary, and the line of the first."""
    start, end = text.find("<Code_Summary>"), text.find("</Code_Summary>")
    if not 0 <= start < end:
        raise InputError(f"{name} is NanoString's RCC without a whole Code_Summary. Copy it again.")
    lines = text[start:end].replace("\r", "").split("\n")[1:-1]
    with damage_reported(name):
        rows = csv.reader(lines, delimiter=cells.find_delimiter(lines[:1]), skipinitialspace=True)
        return text.count("\n", 0, start) + 2, list(rows)
