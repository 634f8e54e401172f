"""A GTF or GFF3 file as a table of transcripts and their genes."""

import re
from collections.abc import Iterable

import pandas as pd

from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.encoding import decode

_FEATURE = re.compile(rb"(?:[^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[.012]\t.*?\w+[ =]")
_KEYS = {
    "gene_id": rb"gene_id",
    "transcript_id": rb"transcript_id",
    "gene_name": rb"gene_name|gene_symbol|gene",
}
_PATTERNS = [re.compile(rb'[\t; ](?:%b)[ =]"*([^";\r\n]*)' % key) for key in _KEYS.values()]
_ENTREZ = re.compile(rb"GeneID:(\d+)")


def is_feature(line: bytes) -> bool:
    return bool(_FEATURE.match(line))


def gtf_table(lines: Iterable[bytes], name: str) -> pd.DataFrame:
    """`gene_id`, `transcript_id`, `gene_name` and `entrez_id`.

    The lines are streamed, since nearly all of a file's gigabyte or two is about exons.
    """
    rows: dict[tuple[bytes, bytes], tuple[bytes, bytes]] = {}
    last = b"\0"
    for line in lines:
        if last in line or line.startswith(b"#"):
            continue
        gene, transcript, symbol = (_value(pattern, line) for pattern in _PATTERNS)
        if gene:
            rows.setdefault((gene, transcript), (symbol, _value(_ENTREZ, line)))
            last = b'transcript_id "%b"' % transcript if transcript else b"\0"
            limits.check_shape(name, len(rows), 1)
    if not rows:
        raise InputError(f"{name} gives its features no gene_id. Use the annotation's GTF file.")
    transcribed = {gene for gene, transcript in rows if transcript}
    cells = [
        (gene, transcript or gene, *names)
        for (gene, transcript), names in rows.items()
        if transcript or gene not in transcribed
    ]
    columns = (decode(b"\n".join(column)).split("\n") for column in zip(*cells, strict=True))
    table = dict(zip([*_KEYS, "entrez_id"], columns, strict=True))
    return pd.DataFrame({key: own for key, own in table.items() if any(own)}, dtype=object)


def _value(pattern: re.Pattern[bytes], line: bytes) -> bytes:
    return found[1] if (found := pattern.search(line)) else b""
