"""Simulated cohorts that look like the Toil compendium: log2(count + 1) to four decimals.

About half of the values are zero, and a little over half of the genes pass the default filter.
Genes are correlated through latent factors, which a donor's samples partly share. Samples differ
in depth, composition and tissue, and a few genes differ a little between tumour and normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
import pandas as pd

from bigexpr import cluster, journal
from bigexpr.datasets.simulated_clinic import invent_clinic, invent_studies
from bigexpr.datasets.simulated_ids import invent_genes, invent_sample_names, invent_sheet
from bigexpr.inputs.barcodes import barcode_donor
from bigexpr.inputs.gene_ids import is_copy
from bigexpr.locations import Location
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

_DECIMALS = 4
_BLOCK_VALUES = 250_000
_N_FACTORS = 24
_FRACTIONAL_SHARE = 1 / 3  # of the genes, as in real RSEM output
# Well expressed, scarce and silent genes: their share, and the mean and spread of their log2 count.
_GENE_KINDS = np.array([[0.26, 9.2, 1.8], [0.26, 1.7, 2.2], [0.48, -6.7, 2.2]])


class Design(TypedDict, total=False):
    """Optional settings of a simulation.

    Attributes:
        signal: scales the difference between tumour and normal. 1 is weak, 3 is plain, 0 is none.
        clinical: adds `time` (months), `event`, `purity`, `age`, `sex` and `stage` to the sheet.
            `signal` then also scales what the genes show of survival, purity and age.
        n_studies: with 2 or more, adds `study`, and each study shifts the genes in its own way.
        n_tissues: default 30 from 5,000 samples on, else 1.
        n_repeated: samples that repeat another's name. Default: one in 150, up to 8.
        gene_ids, sample_names: used in place of made-up ones, and then they set the size.
    """

    signal: float
    clinical: bool
    n_studies: int
    n_tissues: int
    n_repeated: int
    gene_ids: Sequence[str]
    sample_names: Sequence[str]


@dataclass(frozen=True)
class CohortFiles:
    matrix: Path
    sheet: Path
    probemap: Path

    @classmethod
    def within(cls, folder: Location) -> CohortFiles:
        return cls(*(Path(folder, name) for name in ("matrix.tsv", "samples.tsv", "probemap.tsv")))


def simulate_matrix(
    n_samples: int, n_genes: int = 60_498, seed: int = 0, **design: Unpack[Design]
) -> Matrix:
    """In memory, the cohort that `write_simulated_cohort` writes for the same arguments."""
    cohort = _plan(n_samples, n_genes, seed, design)
    values = np.empty((len(cohort.samples), len(cohort.genes)), dtype=np.float32).T
    blocks = cohort.blocks()
    for rows, block in zip(blocks, cluster.map_threads(cohort.values, blocks), strict=True):
        values[rows] = block
    return Matrix(values, cohort.genes, cohort.samples, Unit("log2-counts"))


def write_simulated_cohort(
    folder: Location, n_samples: int, n_genes: int = 60_498, seed: int = 0, **design: Unpack[Design]
) -> CohortFiles:
    """Write a matrix, its sample sheet and a probemap as Xena has them, in little memory."""
    from bigexpr.formats.writers.delimited import header_line, value_lines

    cohort = _plan(n_samples, n_genes, seed, design)
    files = CohortFiles.within(folder)
    Path(folder).mkdir(parents=True, exist_ok=True)
    sheet = cohort.samples[~cohort.samples.index.duplicated()].sort_index()
    sheet.to_csv(files.sheet, sep="\t", lineterminator="\n")
    _probemap(cohort.genes).to_csv(files.probemap, sep="\t", lineterminator="\n", index=False)
    ids = cohort.genes.index.tolist()

    def lines(rows: slice) -> memoryview:
        return value_lines(ids[rows], cohort.values(rows), "\t", padded=True)

    blocks = cohort.blocks()
    with files.matrix.open("wb") as file, journal.progress("Simulating", len(blocks)) as advance:
        file.write(header_line(["sample", *cohort.samples.index], "\t"))
        for text in cluster.map_threads(lines, blocks):
            file.write(text)
            advance(1)
    return files


@dataclass(frozen=True)
class _Cohort:
    """A gene's expected log2 count in a sample is `loadings` (gene, k) @ `scores` (k, sample)."""

    genes: pd.DataFrame
    samples: pd.DataFrame
    loadings: np.ndarray
    scores: np.ndarray
    noise: np.ndarray
    fractional: np.ndarray
    seed: int

    def blocks(self) -> list[slice]:
        height = max(_BLOCK_VALUES // len(self.samples), 1)
        return [slice(start, start + height) for start in range(0, len(self.genes), height)]

    def values(self, rows: slice) -> np.ndarray:
        """(gene, sample). Each block has its own random stream, so any thread may draw it."""
        rng = np.random.default_rng([self.seed, 1, rows.start])
        level = self.loadings[rows] @ self.scores
        # Counting noise as a log-normal term: several times faster than drawing from a Poisson.
        spread = np.sqrt(self.noise[rows, None] ** 2 + 2 / (np.exp2(level) + 2))
        level += spread * rng.standard_normal(level.shape, dtype=np.float32)
        counts = np.floor(np.exp2(level) + rng.random(level.shape, dtype=np.float32))
        # RSEM splits the reads that fit several genes, so those genes' counts have two decimals.
        shared = np.flatnonzero(self.fractional[rows])
        parts = rng.random((len(shared), level.shape[1]), dtype=np.float32)
        counts[shared] = np.round(np.maximum(counts[shared] - parts, 0), 2)
        return np.round(np.log2(counts + 1, dtype=np.float64), _DECIMALS).astype(np.float32)


def _plan(n_samples: int, n_genes: int, seed: int, design: Design) -> _Cohort:
    # Genes have a stream of their own, so that cohorts of one seed share them at any size.
    gene_rng, sample_rng = np.random.default_rng([seed, 0]).spawn(2)
    genes = invent_genes(n_genes, gene_rng, design.get("gene_ids"))
    names = design.get("sample_names")
    if names is None:
        n_repeated = design.get("n_repeated", min(n_samples // 150, 8))
        names = invent_sample_names(n_samples, n_repeated, sample_rng)
    n_tissues = design.get("n_tissues", 30 if len(names) >= 5000 else 1)
    samples = invent_sheet(names, n_tissues, sample_rng)
    noise = gene_rng.uniform(0.25, 0.7, len(genes)).astype(np.float32)
    fractional = gene_rng.random(len(genes)) < _FRACTIONAL_SHARE
    own, _ = pd.factorize(samples.index)
    donor, _ = pd.factorize(np.array([barcode_donor(name) or name for name in samples.index]))
    scores, signal = _scores(samples, own, donor, sample_rng), design.get("signal", 1.0)
    loadings = _loadings(genes, len(scores), signal, gene_rng)

    additions, levels = [], loadings[:, 0]
    clinic_rng, study_rng = np.random.default_rng([seed, 2]).spawn(2)
    if design.get("clinical"):
        additions.append(invent_clinic(donor, own, levels, signal, clinic_rng))
    if design.get("n_studies", 1) > 1:
        additions.append(invent_studies(donor, design["n_studies"], levels, study_rng))
    for columns, more_scores, more_loadings in additions:
        samples = samples.assign(**{name: cells.astype(str) for name, cells in columns.items()})
        scores = np.vstack([scores, more_scores], dtype=np.float32)
        loadings = np.hstack([loadings, more_loadings], dtype=np.float32)
    return _Cohort(genes, samples, loadings, scores, noise, fractional, seed)


def _scores(
    samples: pd.DataFrame, own: np.ndarray, donor: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Rows: a constant, depth, composition, class, the latent factors, then one for each tissue."""
    latent = rng.standard_normal((2, _N_FACTORS, len(samples)))
    tissue, tissues = pd.factorize(samples["_primary_site"], sort=True)
    rows = [
        np.ones(len(samples)),
        rng.normal(0, 0.5, len(samples)),
        rng.standard_normal(len(samples))[own],
        np.where(samples["label"] == "tumor", 0.5, -0.5),
        0.8 * latent[0][:, own] + 0.6 * latent[1][:, donor],
        np.equal.outer(np.arange(len(tissues) if len(tissues) > 1 else 0), tissue),
    ]
    return np.vstack(rows, dtype=np.float32)


def _loadings(
    genes: pd.DataFrame, n_scores: int, signal: float, rng: np.random.Generator
) -> np.ndarray:
    n_genes = len(genes)
    shares, means, spreads = _GENE_KINDS.T
    kind = rng.choice(len(shares), n_genes, p=shares)
    level = rng.normal(means[kind], spreads[kind])
    level[[is_copy(gene) for gene in genes.index]] = -40
    # A few abundant genes rise and fall together, which shifts every other gene's share of reads.
    composition = np.where((level > 11) & (rng.random(n_genes) < 0.2), 0.9, 0)
    effect = np.zeros(n_genes)
    markers = rng.permutation(np.flatnonzero(level > 4))[: max(n_genes // 600, 20)]
    effect[markers] = signal * rng.choice([-1, 1], len(markers)) * rng.gamma(4, 0.05, len(markers))
    latent = rng.standard_normal((n_genes, _N_FACTORS)) * 0.3 / np.arange(1, _N_FACTORS + 1) ** 0.5
    n_tissues = n_scores - _N_FACTORS - 4
    tissues = rng.laplace(0, 0.45, (n_genes, n_tissues))
    columns = [level, np.ones(n_genes), composition, effect, latent, tissues]
    return np.column_stack(columns).astype(np.float32)


def _probemap(genes: pd.DataFrame) -> pd.DataFrame:
    starts = 10_000 + 4_000 * np.arange(len(genes))
    columns = {"id": genes.index, "gene": genes["symbol"].to_numpy(), "chrom": "chr1"}
    return pd.DataFrame(columns | {"chromStart": starts, "chromEnd": starts + 2_500, "strand": "+"})
