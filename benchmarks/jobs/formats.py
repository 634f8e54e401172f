"""convert from each dialect and format against plain TSV, and at ten times the usual sizes."""

import bz2
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow

from benchmarks.harness import Row
from benchmarks.jobs.convert import convert, gzipped

N_SAMPLES = 382


def quoted(text):
    return b'"' + text[:-1].replace(b"\t", b'","').replace(b"\n", b'"\n"') + b'"\n'


def in_body(old, new):
    """Replace within the values, and not in the ids."""
    return lambda text: re.sub(rb"(?m)\t.*$", lambda found: found[0].replace(old, new), text)


DIALECTS = {
    "commas": lambda text: text.replace(b"\t", b","),
    "spaces": lambda text: text.replace(b"\t", b" "),
    "semicolons and decimal commas": lambda text: in_body(b".", b",")(text).replace(b"\t", b";"),
    "every cell quoted": quoted,
    "padded cells, CRLF": lambda text: text.replace(b"\t", b", ").replace(b"\n", b"\r\n"),
    "UTF-16": lambda text: text.decode().encode("utf-16"),
    "zstd": lambda text: pyarrow.compress(text, "zstd", asbytes=True),
    "bzip2": bz2.compress,
}


def save_zip(frame, path, plain):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(plain, plain.name)


def save_h5ad(frame, path, plain):
    import anndata

    obs, var = (pd.DataFrame(index=ids.astype(object).rename(None)) for ids in frame.axes[::-1])
    anndata.AnnData(frame.to_numpy(np.float32).T.copy(), obs, var).write_h5ad(path)


def save_text(frame, path, form):
    line = "%s" + f"\t{form}" * frame.shape[1] + "\n"
    with path.open("w") as file:
        file.write("\t".join(["id", *frame.columns]) + "\n")
        for name, row in zip(frame.index, frame.to_numpy(), strict=True):
            file.write(line % (name, *row.tolist()))


FORMATS = {
    "exponents": lambda frame, path, plain: save_text(frame, path, "%.5e"),
    "samples as rows": lambda frame, path, plain: save_text(frame.T, path, "%.4f"),
    "zip": save_zip,
    "Parquet": lambda frame, path, plain: frame.to_parquet(path),
    "h5ad": save_h5ad,
}


def made(path, make):
    """`path`, after `make(partial path)` has made it once."""
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        make(partial := path.with_suffix(".partial"))
        partial.rename(path)
    return path


def read(plain):
    return pd.read_csv(plain, sep="\t", index_col=0)


def dialects(bench):
    plain = bench.cohort(N_SAMPLES).matrix
    folder = plain.with_name("formats")
    files = {"gzip": gzipped(plain)}
    for name, change in DIALECTS.items():
        files[name] = made(
            folder / name, lambda to, f=change: to.write_bytes(f(plain.read_bytes()))
        )
    for name, save in FORMATS.items():
        files[name] = made(folder / name, lambda to, save=save: save(read(plain), to, plain))
    baseline = convert(bench, plain)
    for name, path in files.items():
        ours = convert(bench, path, repeats=1 if name == "bzip2" else 2)
        yield Row(f"`convert`, {N_SAMPLES} samples, {name}", ours, "plain TSV", baseline)


def workbook(bench):
    plain = bench.cohort(24).matrix

    def save(path):
        with path.open("wb") as file:
            read(plain).to_excel(file, engine="xlsxwriter")

    book = made(plain.with_name("book.xlsx"), save)
    peer = bench.python(f"import pandas; pandas.read_excel({str(book)!r}, engine='calamine')")
    yield Row("`convert`, 24 samples, xlsx", convert(bench, book), "pandas, reading only", peer)


def sample_files(bench, n_files):
    """Links to a hundred distinct HTSeq files, so that the disk holds no more than those."""
    plain = bench.cohort(100).matrix

    def save(folder):
        folder.mkdir()
        counts = (np.exp2(read(plain)) - 1).round().astype(int)
        for number in range(n_files):
            path = folder / f"sample{number}.txt"
            if number < counts.shape[1]:
                counts.iloc[:, number].to_csv(path, sep="\t", header=False)
            else:
                path.hardlink_to(folder / f"sample{number % counts.shape[1]}.txt")

    return made(plain.with_name(f"htseq-{n_files}"), save)


def sizes(bench):
    kinds = {
        "{:,} files of one sample": (500, lambda n: sample_files(bench, n)),
        "{:,} samples of 2,000 genes": (10_000, lambda n: bench.cohort(n, 2000).matrix),
        "{:,} genes of 200 samples": (60_000, lambda n: bench.cohort(200, n).matrix),
    }
    for wording, (usual, make) in kinds.items():
        for size in (usual, *[10 * usual] * bench.full):
            yield Row(f"`convert`, {wording.format(size)}", convert(bench, make(size), repeats=1))


def run(bench):
    yield from dialects(bench)
    yield from workbook(bench)
    yield from sizes(bench)
