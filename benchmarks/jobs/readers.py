"""convert from R's files, archives and the other formats, against only reading them."""

import tarfile
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow.csv
import scipy.io
import scipy.sparse
from isal import igzip

from benchmarks.harness import Row
from benchmarks.jobs.convert import convert
from benchmarks.jobs.formats import made, read

N_SAMPLES, N_GENES = 100, 20_000
PANEL, LONG_GENES = 800, 2000


def counts_of(bench, n_samples):
    counts = np.exp2(read(bench.cohort(n_samples, N_GENES).matrix)) - 1
    return counts.round().astype(np.int32).rename_axis(index="gene", columns="sample")


def save_rds(bench, counts, path):
    counts.to_csv(table := path.with_suffix(".csv"))
    bench.r("read_rds.R", table, path)
    table.unlink()


def save_tar(bench, counts, path):
    genes, file = counts.index.tolist(), path.with_suffix(".gz")
    with tarfile.open(path, "w") as archive:
        for sample in counts:
            lines = map("{}\t{}\n".format, genes, counts[sample].tolist(), strict=True)
            file.write_bytes(igzip.compress("".join(lines).encode()))
            archive.add(file, f"{sample}.txt.gz")
    file.unlink()


def save_matrix_market(bench, counts, path):
    path.mkdir()
    scipy.io.mmwrite(path / "matrix.mtx", scipy.sparse.coo_array(counts))
    (path / "features.tsv").write_text("\n".join(counts.index))
    (path / "barcodes.tsv").write_text("\n".join(counts.columns))


def save_parts(bench, counts, path):
    path.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(counts)), 10)):
        counts.iloc[rows].to_parquet(path / f"part.{number}.parquet")


def save_archs4(bench, counts, path):
    import h5py

    with h5py.File(path, "w") as file:
        values = counts.to_numpy(np.uint32)
        file.create_dataset("data/expression", data=values, chunks=(2000, 1), compression="gzip")
        file["meta/genes/ensembl_gene"] = list(counts.index)
        file["meta/samples/geo_accession"] = list(counts.columns)


def save_rcc(bench, counts, path):
    path.mkdir()
    for sample in counts:
        rows = "".join(f"Endogenous,{g},,{n}\n" for g, n in counts[sample][:PANEL].items())
        block = f"<Code_Summary>\nCodeClass,Name,Accession,Count\n{rows}</Code_Summary>\n"
        (path / f"{sample}.RCC").write_text("<Header>\n</Header>\n" + block)


def save_res(bench, counts, path):
    with path.open("w") as file:
        file.write("Description\tAccession\t" + "\t\t".join(counts) + f"\n\t\n{len(counts)}\n")
        for gene, row in zip(counts.index, counts.to_numpy().tolist(), strict=True):
            file.write(f"about\t{gene}\t" + "\tP\t".join(map(str, row)) + "\tP\n")


def save_long(bench, counts, path):
    counts[:LONG_GENES].stack().rename("count").to_csv(path)


def save_measures(bench, counts, path):
    scaled = (counts / 7).round(2).add_suffix("_FPKM")
    table = pd.concat([counts.add_suffix("_count"), scaled], axis=1).copy().reset_index()
    pyarrow.csv.write_csv(pyarrow.table(table), path)


EACH = "pd.concat([pd.read_csv({}) for f in {}], axis=1)"
# How each is saved, and how pandas or its usual companion reads `path`. None is R.
FORMATS = {
    "SummarizedExperiment": (save_rds, None),
    "RAW.tar": (
        save_tar,
        "import tarfile; tar = tarfile.open(path); "
        + EACH.format("tar.extractfile(f), sep='\\t', compression='gzip', index_col=0", "tar"),
    ),
    "Matrix Market": (save_matrix_market, "import scipy.io; scipy.io.mmread(path / 'matrix.mtx')"),
    "Parquet in parts": (save_parts, "pd.read_parquet(path)"),
    "ARCHS4": (save_archs4, "import h5py; pd.DataFrame(h5py.File(path)['data/expression'][:])"),
    f"RCC of {PANEL} probes": (
        save_rcc,
        EACH.format(f"f, skiprows=3, nrows={PANEL}, index_col=1", "path.iterdir()"),
    ),
    "RES": (save_res, "pd.read_csv(path, sep='\\t', skiprows=3, header=None)"),
    f"long table of {LONG_GENES:,} genes": (
        save_long,
        "pd.read_csv(path).pivot(index='gene', columns='sample')",
    ),
    "counts and FPKM": (save_measures, "pd.read_csv(path)"),
}


def run(bench):
    for n_samples, repeats in ((N_SAMPLES, 2), (10 * N_SAMPLES, 1)):
        counts = cache(partial(counts_of, bench, n_samples))
        folder = bench.cohort(n_samples, N_GENES).matrix.with_name("readers")
        for name, (save, code) in FORMATS.items():
            path = folder / save.__name__.removeprefix("save_")
            made(path, lambda to, f=save, c=counts: f(bench, c(), to))
            start = f"import pathlib, pandas as pd; path = pathlib.Path({str(path)!r}); "
            peer = bench.python(start + code, repeats) if code else bench.r("read_rds.R", path)
            ours = convert(bench, path, "--unit", "counts", repeats=repeats)
            job = f"`convert`, {n_samples:,} samples, {name}"
            yield Row(job, ours, f"{'pandas' if code else 'R'}, reading only", peer)
