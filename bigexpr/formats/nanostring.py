"""NanoString's RCC: one lane's counts, between tagged blocks of settings."""

import re
from dataclasses import replace

import numpy as np

from bigexpr.errors import InputError
from bigexpr.formats import cells, limits
from bigexpr.formats.encoding import decode
from bigexpr.formats.grid import Findings, Grid, ReadGrid, id_frame
from bigexpr.formats.head import Head
from bigexpr.formats.quantifiers import sample_name
from bigexpr.formats.streams import open_content

_MOST_BYTES = 2**24  # A panel has under a thousand probes.
_CONTROL = re.compile(r"positive|negative|ligation|spikein|binding|purification", re.IGNORECASE)
_COUNT = re.compile(r"\d{1,15}", re.ASCII)


def is_rcc(head: Head) -> bool:
    return head.lines[0].strip('\r\t ,;"') == "<Header>"


def rcc_grid(head: Head) -> Grid:
    with open_content(head.location, head.held) as content:
        text = decode(content.stream.read(_MOST_BYTES))
    first, rows = _block(text, head.name)
    headings = rows[0] if rows else []
    if not {"CodeClass", "Name", "Count"} <= set(headings):
        raise InputError(f"{head.name}, line {first:,}: RCC has CodeClass, Name and Count here.")
    kind, name, count = map(headings.index, ("CodeClass", "Name", "Count"))
    probes: list[tuple[str, float]] = []
    controls: list[tuple[str, float]] = []
    for line, row in enumerate(rows[1:], first + 1):
        if not any(row):
            continue
        if len(row) <= max(kind, name, count) or not _COUNT.fullmatch(row[count]):
            raise InputError(f"{head.name}, line {line:,}: not a probe with its count. Mend it.")
        if re.search(r"\ds$", row[kind]):
            raise InputError(
                f"{head.name} is a PlexSet lane, which holds eight samples. Export their counts "
                "from nSolver as a table, and give that."
            )
        # A microRNA's name ends in its background factor: hsa-miR-1|0.014.
        gene = re.sub(r"\|[\d.]+$", "", row[name]) if row[kind][-1:].isdigit() else row[name]
        (controls if _CONTROL.match(row[kind]) else probes).append((gene, float(row[count])))
    limits.check_shape(head.name, len(probes), 1)
    genes = [gene for gene, _ in probes]
    values = np.array([[number] for _, number in probes]).reshape(-1, 1)
    found = Findings.of(values, bool(values.max(initial=0) <= 2**24), "\n".join(genes).encode())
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
        findings=replace(found, left_out=tuple(gene.encode() for gene, _ in controls)),
    )


def _block(text: str, name: str) -> tuple[int, list[list[str]]]:
    """The rows of Code_Summary, and the line of the first."""
    start, end = text.find("<Code_Summary>"), text.find("</Code_Summary>")
    if not 0 <= start < end:
        raise InputError(f"{name} is NanoString's RCC without a whole Code_Summary. Copy it again.")
    lines = text[start:end].split("\n")[1:-1]
    delimiter = cells.find_delimiter(lines)
    return text.count("\n", 0, start) + 2, [cells.split(line, delimiter) for line in lines]
