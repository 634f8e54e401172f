"""Finding one list of genes in another that may name them differently."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import counted
from bigexpr.inputs.gene_ids import CLEAR_EVIDENCE, GeneIds, filled
from bigexpr.inputs.gene_names import ALIASES, annotated

Keys = Sequence[Hashable]
Route = tuple[str, Keys, Keys]


def match_genes(wanted: pd.DataFrame, offered: pd.DataFrame) -> np.ndarray:
    """For each wanted gene, its row in `offered`, or -1. Both are like `Matrix.genes`.

    Only genes that have one row on each side are matched, so a repeated id stays unmatched unless
    its annotation tells the rows apart.
    """
    return Links(wanted, offered, several=False).rows


class Links:
    """Which offered rows hold each wanted gene.

    Genes pair by id, by id without its version, by Ensembl id, by Entrez id, by symbol, and last
    by their other names. The order of the rows changes nothing. The human gene table speaks only
    for wanted genes that are left over, and never for a frame that is `annotated` already.

    Attributes:
        rows: for each wanted gene its row, the first if it has several, or -1.
        groups: all the rows of each wanted gene that has several.
    """

    def __init__(
        self, wanted: pd.DataFrame | GeneIds, offered: pd.DataFrame, several: bool = True
    ) -> None:
        self._ours = wanted if isinstance(wanted, GeneIds) else GeneIds(wanted)
        self._theirs, self.wanted_ids = GeneIds(offered), self._ours.ids
        self.rows = np.full(len(self.wanted_ids), -1)
        self.groups: dict[int, tuple[int, ...]] = {}
        self._taken, self._several = np.zeros(len(offered), dtype=bool), several
        self._matched: dict[str, list[int]] = {}
        self._find(self._ours, self._theirs)
        for how, genes in self._matched.items():
            if how and genes:
                journal.note(
                    f"{counted(len(genes), 'gene')} matched {how}, as "
                    f"{offered.index[self.rows[genes[0]]]!r} to {self.wanted_ids[genes[0]]!r}."
                )

    def _find(self, ours: GeneIds, theirs: GeneIds) -> None:
        wanted, offered = ours.frame, theirs.frame
        if ids_agree(ours, theirs):
            self._pair(("", ours.ids, theirs.ids))
        if self._open and any(theirs.stable):
            self._pair(("by id without its version", ours.stable, theirs.stable))
        if not self._open or self._only_ensembl_ids():
            return
        if len(wanted.columns) and len(offered.columns):
            self._pair(("", _annotated_ids(ours), _annotated_ids(theirs)))
        for route in _routes(ours, theirs):
            self._pair(route)
        if self._open and ALIASES not in wanted:
            ours = GeneIds(annotated(wanted))
            for route in _routes(ours, theirs):
                self._pair(route)
        if self._open:
            self._group_the_rest(ours, theirs)

    @property
    def _open(self) -> bool:
        return not (self._taken.all() or (self.rows >= 0).all())

    def _only_ensembl_ids(self) -> bool:
        """Whether the data are named like the wanted genes, in a way that has no other names."""
        theirs = self._theirs
        left = (theirs.stable[row] for row in np.flatnonzero(~self._taken))
        alike = 2 * self._taken.sum() > min(len(self.rows), len(self._taken))
        plain = theirs.frame.columns.empty and theirs.frame.index.is_unique
        return alike and plain and all(id_.startswith("ENS") for id_ in left)

    def _pair(self, route: Route) -> None:
        """Link the genes whose key names one row on each side."""
        how, ours, theirs = route
        left = np.flatnonzero(self.rows < 0)
        asked = [ours[gene] for gene in left.tolist()]
        rows = {theirs[row]: row for row in np.flatnonzero(~self._taken).tolist()}
        rows.pop("", None)
        if rows.keys().isdisjoint(asked):
            return
        for keys in (ours, theirs):
            if len(set(keys)) < len(keys):
                for key in [key for key, count in Counter(keys).items() if count > 1]:
                    rows.pop(key, None)
        found = np.array([rows.get(key, -1) for key in asked], dtype=int)
        new, found = left[found >= 0], found[found >= 0]
        self.rows[new], self._taken[found] = found, True
        self._matched.setdefault(how, []).extend(new.tolist())

    def _group_the_rest(self, ours: GeneIds, theirs: GeneIds) -> None:
        """Link genes with several rows on either side, and those known by another name."""
        left = np.flatnonzero(self.rows < 0).tolist()
        for how, keys, offered in _routes(ours, theirs) if self._several else ():
            self._group(how, [(gene, keys[gene]) for gene in left], [offered])
        aliases = ours.column(ALIASES)
        names = [(gene, name) for gene in left for name in aliases[gene].split()]
        self._group("by another name", names, [theirs.ids, theirs.ensembl, theirs.spellings])

    def _group(
        self, how: str, asked: Sequence[tuple[int, Hashable]], offered: Sequence[Keys]
    ) -> None:
        untaken = np.flatnonzero(~self._taken).tolist()
        free = {keys[row] for keys in offered for row in untaken} - {""}
        asked = [(gene, key) for gene, key in asked if key in free and self.rows[gene] < 0]
        positions = _positions(offered, {key for _, key in asked})
        found: dict[int, set[int]] = {}
        for gene, key in asked:
            found.setdefault(gene, set()).update(positions[key])
        claims: dict[tuple[int, ...], list[int]] = {}
        for gene, own in found.items():
            claims.setdefault(tuple(sorted(own)), []).append(gene)
        # A row that is taken shows one platform, where a probe does not stand in for another.
        claims = {
            rows: genes
            for rows, genes in claims.items()
            if not self._taken[list(rows)].any() and self._are_one_gene(genes, rows)
        }
        for rows, genes in claims.items():
            self.rows[genes], self._taken[list(rows)] = rows[0], True
            self.groups |= dict.fromkeys(genes, rows) if len(rows) > 1 else {}
            self._matched.setdefault(how, []).extend(genes)

    def _are_one_gene(self, genes: list[int], rows: tuple[int, ...]) -> bool:
        if len(genes) == len(rows) == 1:
            return True
        ours, theirs = self._ours, self._theirs
        if not self._several or len({ours.ids[gene] for gene in genes}) < len(genes):
            return False
        # Ensembl's genes and transcripts are no probes, however many share a symbol.
        if not any(ours.is_ensembl_gene[g] or ours.ids[g].startswith("ENS") for g in genes):
            return True
        return len(genes) == 1 and len({theirs.ensembl[row] for row in rows} - {""}) <= 1


def ids_agree(ours: GeneIds, theirs: GeneIds) -> bool:
    """Whether an id means one thing on both sides. A number may be a gene here, a spot there."""
    if not (ours.mostly_numbers and theirs.mostly_numbers):
        return True
    for name in ("entrez_id", "symbol"):
        said = dict(zip(ours.ids, ours.column(name), strict=True))
        cells = zip(theirs.ids, theirs.column(name), strict=True)
        if same := [said[id_] == cell for id_, cell in cells if cell and said.get(id_)]:
            return 2 * sum(same) > len(same)
    if set(ours.ids) == set(theirs.ids):
        return True
    odds = ours.entrez_evidence(theirs.entrez), theirs.entrez_evidence(ours.entrez)
    return not (min(odds) < -CLEAR_EVIDENCE and max(odds) > CLEAR_EVIDENCE)


def _routes(ours: GeneIds, theirs: GeneIds) -> Iterator[Route]:
    if any(theirs.ensembl) or any(theirs.stable):
        # A gene table may give a transcript's id, too.
        yield (
            "by Ensembl id",
            filled(ours.ensembl, ours.stable),
            filled(theirs.ensembl, theirs.stable),
        )
    if any(theirs.entrez) or any(theirs.numbers):
        frozen = ALIASES in ours.frame
        numbers = ours.entrez if frozen else ours.entrez_or_numbers(theirs.entrez)
        if any(numbers):
            yield "by Entrez id", numbers, theirs.entrez_or_numbers(numbers)
    yield "by symbol", ours.spellings, theirs.spellings


def _annotated_ids(genes: GeneIds) -> Keys:
    """What tells the rows of a repeated id apart."""
    cells = zip(genes.ids, genes.column("symbol"), genes.column("entrez_id"), strict=True)
    return [key if key[1] or key[2] else "" for key in cells]


def _positions(columns: Sequence[Keys], wanted: set[Hashable]) -> dict[Hashable, list[int]]:
    positions: dict[Hashable, list[int]] = {}
    for keys in columns if wanted else ():
        for row, key in enumerate(keys):
            if key in wanted:
                positions.setdefault(key, []).append(row)
    return positions
