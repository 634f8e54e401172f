"""What a gene's id and annotation say about it: its Ensembl id, Entrez id and symbol."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from bigexpr.inputs import human

_COPY = "_PAR_Y"
_VERSION = r"(?:\.\d+(?:_\d+)?)?(?![0-9A-Za-z])"
_ACCESSION = re.compile(rf"(ENS[A-Z]*\d{{10,11}}|[NX][MR]_\d+){_VERSION}")
_ACCESSION_STARTS = ("ENS", "NM_", "NR_", "XM_", "XR_")
_ENSEMBL_GENE = re.compile(rf"(?<![0-9A-Za-z])ENS[A-Z]*GR?\d{{10,11}}{_VERSION}(?:{_COPY})?")
_LONE_ENSEMBL_GENE = re.compile(r"^(?:(ENS[A-Z]*G\d{11})(?:\.\d+)?|.*)$", re.MULTILINE)
_BETWEEN_NAMES = re.compile(r" ?[|(] ?|\)|\.\.(?=\d+\.$)|\.$")
_NO_SYMBOL = re.compile(r"\d*|\?|NA|M?STRG\.\d+(\.\d+)?|gene[-:].*")
_ENSEMBL_START = re.compile(r"ENS[A-Z]*\d{10}")
_GENCODE_SYMBOL = 5
# Of a list of Entrez ids, about this share is in another; the rest are retired or not measured.
_KNOWN_SHARE = 0.9
_NEAR = 100
CLEAR_EVIDENCE = 5.0


def stable_id(gene: str) -> str:
    """An Ensembl or RefSeq id without its version, else "". Copies on Y end in `_PAR_Y`.

    >>> stable_id("ENSG00000182378.12"), stable_id("ENSGR0000182378.12")
    ('ENSG00000182378', 'ENSG00000182378_PAR_Y')
    """
    found = _ACCESSION.match(gene)
    if not found:
        return ""
    return found[1].replace("ENSGR", "ENSG0") + _COPY if is_copy(gene) else found[1]


def is_copy(gene: str) -> bool:
    """Whether this is the Y chromosome's copy of a gene that is counted on X."""
    return gene.startswith("ENSGR0") or _COPY in gene


def entrez_id(cell: str) -> str:
    """The number, else "". Tables write 0 for none, and spreadsheets add '.0'."""
    number = cell.removesuffix(".0")
    return number.lstrip("0") if number.isascii() and number.isdigit() and len(number) < 16 else ""


def _is_compound(text: str) -> bool:
    # One pattern for all four would take many times as long over a whole list of ids.
    return "|" in text or "(" in text or ".." in text or bool(_ENSEMBL_START.search(text))


def split_id(gene: str) -> tuple[str, str, str]:
    """The Ensembl gene id, Entrez id and symbol in an id. Any other lone name may be a symbol.

    >>> split_id("TP53 (7157)"), split_id("ENSG00000141510.16_TP53")
    (('', '7157', 'TP53'), ('ENSG00000141510', '', 'TP53'))
    """
    if not _is_compound(gene):
        return "", "", "" if gene.isdigit() else gene
    ensembl = ""
    if found := _ENSEMBL_GENE.search(gene):
        ensembl = stable_id(found[0])
        if len(found[0]) == len(gene) or is_copy(gene):
            return ensembl, "", ""
        if gene.startswith("ENS") and gene.count("|") > _GENCODE_SYMBOL:
            return ensembl, "", gene.split("|")[_GENCODE_SYMBOL]
        gene = "|".join(side.strip("_:;,.- ") for side in _ENSEMBL_GENE.split(gene))
    names = list(filter(None, _BETWEEN_NAMES.split(gene)))
    symbols = [name for name in names if not (_NO_SYMBOL.fullmatch(name) or stable_id(name))]
    entrez = next(filter(None, map(entrez_id, names)), "")
    several = len(set(symbols)) > 1 and all(name.replace("orf", "").isupper() for name in symbols)
    if several and not (ensembl or entrez):
        return "", "", ""  # A probe of several genes.
    return ensembl, entrez, next(iter(symbols), "")


class GeneIds:
    """The keys of a frame like `Matrix.genes`, each worked out when it is first needed.

    Every list has a cell for each gene, "" where nothing is known. Annotation comes before what
    an id spells out. The human gene table adds nothing here.
    """

    def __init__(self, genes: pd.DataFrame) -> None:
        self.frame, self.ids = genes, genes.index.tolist()

    def column(self, name: str) -> list[str]:
        return self.frame[name].tolist() if name in self.frame else [""] * len(self.ids)

    @cached_property
    def _text(self) -> str:
        return "\n".join(self.ids)

    @cached_property
    def are_compound(self) -> bool:
        """Whether any id has more to it than one plain name."""
        return _is_compound(self._text)

    @cached_property
    def _has_accessions(self) -> bool:
        refseq = any(start in self._text for start in _ACCESSION_STARTS[1:])
        return refseq or bool(_ENSEMBL_START.search(self._text))

    @cached_property
    def _spelled_out(self) -> list[list[str]]:
        """The ids' Ensembl ids, Entrez ids and symbols."""
        blank = [""] * len(self.ids)
        if not self.are_compound:
            return [blank, blank, ["" if id_.isdigit() else id_ for id_ in self.ids]]
        ensembl, entrez, symbols = self._lone_ensembl.copy(), blank, blank.copy()
        for row in (row for row, gene in enumerate(self._lone_ensembl) if not gene):
            ensembl[row], entrez[row], symbols[row] = split_id(self.ids[row])
        return [ensembl, entrez, symbols]

    @cached_property
    def _lone_ensembl(self) -> list[str]:
        """The commonest kind of id, without its version, found in one search of all."""
        found = _LONE_ENSEMBL_GENE.findall(self._text) if self._has_accessions else []
        return found if len(found) == len(self.ids) else [""] * len(self.ids)

    @cached_property
    def stable(self) -> list[str]:
        if not self._has_accessions:
            return [""] * len(self.ids)
        return [
            lone or (stable_id(id_) if id_.startswith(_ACCESSION_STARTS) else "")
            for id_, lone in zip(self.ids, self._lone_ensembl, strict=True)
        ]

    @cached_property
    def is_ensembl_gene(self) -> list[bool]:
        """Whether the row is itself a gene of Ensembl's, and not a probe or transcript of one."""
        pairs = zip(self._spelled_out[0], self.stable, strict=True)
        return [own != "" and stable in ("", own) for own, stable in pairs]

    @cached_property
    def ensembl(self) -> list[str]:
        if "ensembl_id" not in self.frame:
            return self._spelled_out[0]
        pairs = zip(self._spelled_out[0], self.column("ensembl_id"), strict=True)
        return [own or (given and stable_id(given)) for own, given in pairs]

    @cached_property
    def entrez(self) -> list[str]:
        """Those that are stated. An id that is only a number may be anything: see `numbers`."""
        return [number and entrez_id(number) for number in self._stated("entrez_id", 1)]

    @cached_property
    def symbols(self) -> list[str]:
        return self._stated("symbol", 2)

    def _stated(self, name: str, part: int) -> list[str]:
        cells = self._spelled_out[part]
        if name in self.frame:
            cells = filled(self.column(name), cells)
        if any(cells) and (_COPY in self._text or "ENSGR0" in self._text):
            return ["" if is_copy(id_) else cell for id_, cell in zip(self.ids, cells, strict=True)]
        return cells

    @cached_property
    def spellings(self) -> list[str]:
        """The symbols as they are compared. R writes HLA-A as HLA.A."""
        return [symbol.replace(".", "-") for symbol in self.symbols]

    @cached_property
    def numbers(self) -> list[str]:
        return [entrez_id(id_) if id_[:1].isdigit() else "" for id_ in self.ids]

    @cached_property
    def mostly_numbers(self) -> bool:
        return 2 * sum(map(str.isdigit, self.ids)) > len(self.ids)

    def entrez_evidence(self, known: Iterable[str] = ()) -> float:
        """Log odds that the bare numbers are Entrez ids: human ones, or like those `known`."""
        if not any(self.numbers):
            return 0.0
        pairs = zip(self.numbers, self.entrez, strict=True)
        if same := [number == given for number, given in pairs if number and given]:
            return np.inf if 2 * sum(same) > len(same) else -np.inf
        numbers, others = _sorted(self.numbers), _sorted(known)
        like = max(_log_odds(numbers, others), _log_odds(others, numbers)) if len(others) else 0.0
        if like > CLEAR_EVIDENCE:
            return like
        odds = _log_odds(numbers, _sorted(human.column("entrez_id")))
        return odds + like * (abs(odds) < CLEAR_EVIDENCE and like > 0)

    def entrez_or_numbers(self, known: Iterable[str] = ()) -> list[str]:
        """`entrez`, with the bare numbers if they are Entrez ids."""
        if self.entrez_evidence(known) <= 0:
            return self.entrez
        return filled(self.entrez, self.numbers)


def filled(cells: list[str], others: list[str]) -> list[str]:
    return [cell or other for cell, other in zip(cells, others, strict=True)]


def _sorted(numbers: Iterable[str]) -> np.ndarray:
    return np.unique(np.array([int(number) for number in numbers if number], dtype=np.int64))


def _log_odds(numbers: np.ndarray, known: np.ndarray) -> float:
    """Whether `numbers` hit the `known` ones more often than their neighbours would."""
    if len(numbers) > 2 and len(numbers) > 0.95 * (numbers[-1] - numbers[0]):
        return -np.inf  # They count rows or spots.
    low, high = np.maximum(numbers - _NEAR, 1), numbers + _NEAR
    near = np.searchsorted(known, high) - np.searchsorted(known, low)
    chance = (near / (high - low)).clip(0.02, _KNOWN_SHARE - 0.01)
    hit, missed = _KNOWN_SHARE / chance, (1 - _KNOWN_SHARE) / (1 - chance)
    return float(np.log(np.where(np.isin(numbers, known), hit, missed)).sum())
