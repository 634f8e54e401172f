"""Write the package's human gene table from Bioconductor's org.Hs.eg.db.

    apt-get install r-bioc-org.hs.eg.db
    python scripts/export_human_genes.py /usr/lib/R/site-library/org.Hs.eg.db/extdata/*.sqlite

Afterwards, bring the version and dates in bigexpr/inputs/human/LICENSE up to date.
"""

import re
import sqlite3
import sys
import zipfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

TABLE = Path(__file__).parents[1] / "bigexpr" / "inputs" / "human" / "genes.zip"
# Other aliases are proteins' names, or spelled like the symbols of mice.
HUMAN_SYMBOL = re.compile(r"[A-Z][A-Z0-9-]+|C[0-9XY]+orf\d+[A-Z]?|DKFZp\w+")


def sole_owners(*rankings: list[tuple[int, str]]) -> dict[str, int]:
    """Each name's gene, from the first of these lists of links that gives it just one."""
    owners: dict[str, int] = {}
    for links in rankings:
        counts = Counter(name for _, name in set(links))
        owners = {name: gene for gene, name in links if counts[name] == 1} | owners
    return owners


def columns(database: sqlite3.Connection) -> dict[str, list[str]]:
    def links(query: str) -> list[tuple[int, str]]:
        return database.execute(query).fetchall()

    entrez = links(
        "SELECT _id, gene_id FROM genes JOIN genetype USING (_id) "
        "WHERE gene_type != 'biological-region' ORDER BY CAST(gene_id AS INTEGER)"
    )
    current = links("SELECT _id, symbol FROM gene_info")
    symbols = sole_owners(
        current, links("SELECT _id, symbol FROM gene_info JOIN ensembl USING (_id)")
    )
    ensembl = sole_owners(
        links("SELECT _id, ensembl_id FROM ensembl"),
        links("SELECT _id, ensembl_id FROM ncbi2ensembl"),
    )
    taken = {symbol for _, symbol in current}
    aliases = sole_owners(links("SELECT _id, alias_symbol FROM alias"))
    old = {n: gene for n, gene in aliases.items() if n not in taken and HUMAN_SYMBOL.fullmatch(n)}
    # Ensembl and the HGNC write MT-CO1 for the mitochondrial gene that Entrez knows as MTCO1.
    mitochondrial = links(
        "SELECT _id, alias_symbol FROM alias JOIN chromosomes USING (_id) WHERE chromosome = 'MT'"
    )
    old |= {f"MT-{name[2:]}": gene for gene, name in mitochondrial if re.match(r"MT\w", name)}
    table = {"entrez_id": [number for _, number in entrez]}
    for heading, owners in (("symbol", symbols), ("ensembl_ids", ensembl), ("old_symbols", old)):
        names = defaultdict(list)
        for name in sorted(owners):
            names[owners[name]].append(name)
        table[heading] = [" ".join(names[gene]) for gene, _ in entrez]
    return table


def main(path: str) -> None:
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        table = columns(database)
    with zipfile.ZipFile(TABLE, "w") as archive:
        for heading, cells in table.items():
            # A bare ZipInfo has a fixed date, so the same table gives the same bytes.
            archive.writestr(zipfile.ZipInfo(heading), "\n".join(cells), zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    main(sys.argv[1])
