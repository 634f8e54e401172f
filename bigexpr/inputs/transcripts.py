"""Summing transcripts to genes."""

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, counted, examples
from bigexpr.formats.grid import id_frame
from bigexpr.formats.roles import gene_field, heads_ids
from bigexpr.inputs.gene_ids import stable_id
from bigexpr.store.matrix import Matrix


def sum_transcripts(matrix: Matrix, table: pd.DataFrame, source: str) -> Matrix:
    """`table` has a column of transcript ids and one of gene ids, with or without a header."""
    if matrix.unit.is_log or not matrix.unit.is_sequencing:
        raise InputError(f"--transcripts adds values up, which {matrix.unit} values do not allow.")
    transcripts = matrix.genes.index.tolist()
    gene_of, symbols = _links(transcripts, table, source)
    genes = np.array([gene_of.get(name) or gene_of.get(_bare(name), "") for name in transcripts])
    known = np.flatnonzero(genes != "")
    journal.changed("transcript", matrix.genes.index[genes == ""], f"left out, not in {source}")
    codes, ids = pd.factorize(genes[known].astype(object))
    order = np.argsort(codes, kind="stable")
    starts = np.searchsorted(codes[order], np.arange(len(ids)))
    journal.note(f"Summed {counted(len(known), 'transcript')} to {counted(len(ids), 'gene')}.")
    frame = id_frame(ids, {"symbol": [symbols[gene] for gene in ids]} if symbols else None)
    return matrix.map_values(
        _sum_runs, known[order], starts, genes=frame, unit=matrix.unit, dtype=np.float64
    )


def _sum_runs(block: np.ndarray, order: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(block.take(order, axis=1), starts, axis=1, dtype=np.float64)


def _bare(transcript: str) -> str:
    """Without its version, and without what GENCODE's FASTA headers add after a bar."""
    return stable_id(transcript) or transcript.partition("|")[0]


def _links(
    transcripts: list[str], table: pd.DataFrame, source: str
) -> tuple[dict[str, str], dict[str, str]]:
    """Each transcript's gene, and each gene's symbol if the table has them."""
    # A table without a header has its first row there; a real heading matches no transcript.
    columns = {str(name): [str(name), *table[name].tolist()] for name in table}
    wanted = set(map(_bare, transcripts))
    found = {name: len(wanted.intersection(map(_bare, cells))) for name, cells in columns.items()}
    key = max(found, key=found.__getitem__, default="")
    others = [name for name in columns if name != key and name != "unnamed"]
    if not found.get(key) or not others:
        raise InputError(
            f"{source} must have a column of transcript ids, such as {examples(transcripts[:3])}, "
            "and a column of gene ids."
        )
    headed = [name for name in others if "gene" in name.lower() and heads_ids(name)]
    gene = min(headed or others[:1], key=lambda name: gene_field(name) == "symbol")
    gene_of: dict[str, str] = {}
    for transcript, its_gene in zip(columns[key], columns[gene], strict=True):
        if its_gene and gene_of.setdefault(transcript, its_gene) != its_gene:
            raise InputError(f"{source} gives {transcript!r} more than one gene. Keep one.")
    symbol = next((name for name in others if name != gene and gene_field(name) == "symbol"), None)
    symbols = dict(zip(columns[gene], columns[symbol], strict=True)) if symbol else {}
    return {_bare(name): its_gene for name, its_gene in gene_of.items()} | gene_of, symbols
