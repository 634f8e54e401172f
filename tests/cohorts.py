"""Small cohorts of negative binomial counts, with known markers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr.cohort.cohort import Cohort
from bigexpr.inputs.annotation import join_gene_tables
from bigexpr.inputs.origins import Table
from bigexpr.outcomes.classes import Classes
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

N_MARKERS = 20


@dataclass
class Counts:
    """`table` is genes by samples. Class k's markers are genes 20k to 20k + 19."""

    table: pd.DataFrame
    sheet: pd.DataFrame
    unit: str = "counts"

    def matrix(self, table=None, unit=None):
        table, unit = self.table if table is None else table, unit or self.unit
        sheet = self.sheet.set_index("sample").reindex(table.columns).fillna("")
        return Matrix(table.to_numpy(float), pd.DataFrame(index=table.index), sheet, Unit(unit))

    def write(self, folder):
        self.table.to_csv(folder / "matrix.tsv", sep="\t")
        self.sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
        return folder / "matrix.tsv", folder / "samples.tsv"


def counts(sizes=None, n_genes=800, seed=0, fold=4.0, tissue=0, prefix="s"):
    """Cohorts of one `tissue` share their genes. Each class has the same first eight patients."""
    sizes = sizes or {"normal": 56, "tumor": 64}
    genes, random = np.random.default_rng([1, tissue]), np.random.default_rng([2, seed])
    level = 2 ** np.where(genes.random(n_genes) < 0.25, -6, genes.normal(7, 2, n_genes))
    level[: N_MARKERS * len(sizes)] = 200
    labels = np.repeat(list(sizes), list(sizes.values()))
    means = np.outer(level, 2 ** random.normal(0, 0.4, len(labels)))
    for code, name in enumerate(sizes):
        means[code * N_MARKERS : (code + 1) * N_MARKERS, labels == name] *= fold
    names = [f"{prefix}{number}" for number in range(len(labels))]
    within = np.concatenate([np.arange(size) for size in sizes.values()])
    patients = [
        f"{prefix}-p{at}" if at < 8 else f"p-{name}" for at, name in zip(within, names, strict=True)
    ]
    ids = pd.Index([f"ENSG{number:011}.3" for number in range(n_genes)], name="gene")
    table = pd.DataFrame(random.negative_binomial(8, 8 / (8 + means)), ids, names)
    return Counts(table, pd.DataFrame({"sample": names, "label": labels, "patient": patients}))


def of_features(features, codes, donors=None):
    """A cohort of `normalized` (sample, gene) values, with classes named by their numbers."""
    samples, genes = (pd.DataFrame(index=pd.RangeIndex(n).astype(str)) for n in features.shape)
    outcome = Classes("label", tuple(map(str, range(max(codes) + 1))), np.asarray(codes))
    return Cohort.of(Matrix(features.T, genes, samples, Unit("normalized")), outcome, donors)


def arrays(sizes=(40, 40), n_genes=400, seed=0, signal=1.0, study="", shift=0.0):
    """Logged arrays of one tissue, whose first 20 genes rise with the class.

    A `study` moves each gene by its own amount, of deviation `shift`.
    """
    random, level = np.random.default_rng([3, seed]), np.random.default_rng(4).normal(8, 2, n_genes)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    values = level + random.normal(0, 0.5, (len(codes), n_genes))
    values[:, :N_MARKERS] += 0.5 * signal * codes[:, None]
    values += np.random.default_rng([5, *study.encode()]).normal(0, shift, n_genes)
    names = [f"{study}a{seed}-{number}" for number in range(len(codes))]
    table = pd.DataFrame(values.T, pd.Index([f"G{n}" for n in range(n_genes)], name="gene"), names)
    labels = np.array(["control", "sick", "worse"])[codes]
    sheet = pd.DataFrame({"sample": names, "label": labels})
    return Counts(table, sheet.assign(study=study) if study else sheet, "normalized")


def joined(parts):
    tables, sheets = [part.table for part in parts], [part.sheet for part in parts]
    return Counts(pd.concat(tables, axis=1), pd.concat(sheets, ignore_index=True), parts[0].unit)


def join_genes(genes, table, source):
    return join_gene_tables([genes], [""], [Table(table, source)])[0]
