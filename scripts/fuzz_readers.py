"""Feed damaged files to the readers, with Numba's bounds checks on.

    python scripts/fuzz_readers.py [SECONDS] [SEED]

Any bytes must give a matrix or an InputError, soon, and the kernel must agree with the general
routine on every line. Files that fail are kept, and their paths printed.
"""

import faulthandler
import gzip
import io
import os
import random
import shutil
import sys
import tarfile
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

FOLDER = Path(tempfile.mkdtemp(prefix="bigexpr-fuzz-"))
# Kernels in the usual cache were compiled without the checks.
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(FOLDER / "kernels")}

import numpy as np  # noqa: E402

import bigexpr  # noqa: E402
from bigexpr.formats import delimited, line_parser, tables  # noqa: E402
from bigexpr.inputs.loading import Reading, load_matrix  # noqa: E402


def tarred(content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for entry in map(tarfile.TarInfo, ["a.txt", "b.txt"]):
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()[:2560]


ROWS = b"".join(b"g%d,%d,%d.5,%d,0.%d,-1\n" % (n, n * n, n * n, 40 - n, n) for n in range(12))
SEEDS = [
    b"sample\ta\tb\tc\tD\nENSG1.1\t0.0000\t7.2479\t1.0000\t3.1234\ng2\t12.3456\t0.0000\t0.0000\t1\n",
    b'"","a","b"\r\n"g1",4.96515512259075,-1e-3\r\n"g,2",NA,"7"\r\n"g""3",,1.5E+07\r\n',
    b'sep=;\nA title;;\ngene;"a";b;\ng1;1,5;2;\n\ng2; 0,25 ;NaN;\nTotal;1,75;2;\n',
    b'"id" "a" "b"\n"1" "g1" 5 NA\n"2" "g2"  0  17\n',
    b"g1\t5\ng2\t0\ng3\t70\n__no_feature\t9\n",
    b"N_unmapped\t5\t5\t5\nN_noFeature\t1\t2\t3\ng1\t9\t9\t0\ng2\t0\t0\t0\n",
    b"#1.2\n2\t2\nName\tDescription\ta\tb\ng1\tA\t1\t2\ng2\tB\t0\t4\n",
    b"#1.3\n1\t2\t1\t1\nid\tsymbol\ta\tb\nkind\tna\tx\ty\ng1\tA\t1\t2\n",
    b'!Sample_characteristics_ch1\t"sex: f"\t"sex: m"\n!series_matrix_table_begin\n'
    b'"ID_REF"\t"GSM1"\t"GSM2"\n1\t2.5\t3\n2\t4\tnull\n!series_matrix_table_end\n',
    b"Name\tLength\tEffectiveLength\tTPM\tNumReads\nt1\t9\t8.5\t2.9e-06\t0.5\nt2\t9\t8\t0\t0\n",
    b"gene\tHugo_Symbol\ta\tLength\tb\tnote\ng1\tA\t123456789012345678901\t5\t.5\tok\n",
    b"gene,a_count,a_FPKM,b_count,b_FPKM,stat\ndx,x,x,y,y,\n" + ROWS,
    b"gene,liver,lung,GC,t,padj\n" + ROWS,
    b"id,age,ENSG00000000001,ENSG00000000002,ENSG00000000003,label\n" + ROWS,
    b"sample,gene,TPM\na,g1,1\na,g2,2.5\nb,g1,3\nb,g2,NA\n",
    b"Description\tAccession\ta\t\tb\n\tx\t\ty\n1\nabout\tg1\t5\tP\t-7\tA\n",
    b"3 2 1\n# A B\n0 1 0\n",
    b"<Header>\n</Header>\n<Code_Summary>\nCodeClass,Name,Accession,Count\nPositive,P,x,9\n"
    b"Endogenous1,g1|0,x,5\nEndogenous,g2,x,0\n</Code_Summary>\n",
    b"Gene ID\tStart\tCoverage\tFPKM\tTPM\ng1\t1\t1\t2\t3\ng1\t9\t1\t2\t3\n",
    b"%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 5\n2 2 7\n",
]
SEEDS += [tarred(SEEDS[4])]
R_FILES = sorted((Path(__file__).parents[1] / "tests/data/r").glob("*.[rR][dD]*"))
SEEDS += [gzip.decompress(f.read_bytes()) for f in R_FILES if f.read_bytes()[:2] == b"\x1f\x8b"]
# Each of these once showed a fault. They are tried first, as they are.
FINDINGS = [
    b'"id" "a" "b"\n"1" "g1" 5\r NA\n"2" "g2"  0  17\n',
    b"gene;a;b\ng1;1;2\n#g2;2;3\n",
    b"#1.3\n1\t2\t1\t1\nid\tsymbol\ta\tb\nkind\tna\tx\ty\ng1\tA\t\n",
    b"\xef\xbb\xbfg1\t5\ng2\t0\n",
]
TOKENS = [
    *(bytes([byte]) for byte in b'\t\n\r ,;|"#!.-+eE0199\0\xff\xe9'),
    *(b"NA", b"nan", b"1e400", b"1e-30", b"9" * 30, b"0" * 30, b"\xef\xbb\xbf", b"\xc2\xa0"),
    *(b"\n__x\t1", b"Total", b"gene", b'""', b"0.0000\t" * 3, b"1,234", b"\n\n"),
]


def mutated(rng):
    content = bytearray(rng.choice(SEEDS))
    if rng.random() < 0.3:  # Past the lines that the layout is judged by.
        content += content.splitlines(keepends=True)[-1] * 120
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at = rng.randrange(len(content) + 1) if rng.random() < 0.7 else -rng.randrange(1, 40)
        other = rng.choice(SEEDS)[rng.randrange(20) :][: rng.randrange(40)]
        new = rng.choice([rng.choice(TOKENS), rng.choice(TOKENS), b"", rng.randbytes(2), other])
        # In a binary format, most changes of length end the parse at once.
        content[at : at + rng.choice([0, 0, 1, 1, 4, 30, *[len(new)] * 20 * (0 in content)])] = new
    packing = rng.random()
    if packing < 0.05:
        content = bytearray(content.decode("latin-1").encode("utf-16"))
    elif packing < 0.1:
        content = bytearray(gzip.compress(content))
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content)


def read(path):
    try:
        matrix = load_matrix(path, Reading(unit="normalized"))
    except bigexpr.InputError:
        return None
    matrix = matrix.load()
    assert matrix.values.shape == (matrix.n_genes, matrix.n_samples)
    return matrix.genes.index.tolist(), matrix.values.dtype, np.nan_to_num(matrix.values, nan=-7)


def check(path, rng):
    delimited.BLOCK_BYTES = rng.choice([1, 7, 64, 4096])
    kernel, by_kernel = line_parser.parse_lines, read(path)
    line_parser.parse_lines = lambda text, start, *rest: (start, 0, 0, True)
    try:
        by_routine = read(path)
    finally:
        line_parser.parse_lines = kernel
    if by_kernel and by_routine:
        assert by_kernel[:2] == by_routine[:2]
        np.testing.assert_allclose(by_kernel[2], by_routine[2], rtol=3e-16)
    assert bool(by_kernel) == bool(by_routine)
    with suppress(bigexpr.InputError):
        tables.read_table(path)
        tables.read_names(path)
    if rng.random() < 0.03:
        with suppress(bigexpr.InputError):
            bigexpr.convert(path, FOLDER / "store.zarr", overwrite=True)
            bigexpr.open(FOLDER / "store.zarr").load()
    return bool(by_kernel)


def main(seconds=600, seed=0):
    rng, end = random.Random(seed), time.monotonic() + seconds
    path, faults, n_files, n_read = FOLDER / "input", set(), 0, 0
    for name in ("genes.tsv", "barcodes.tsv"):  # For Matrix Market.
        (FOLDER / name).write_text("a\nb\n")
    while n_files < len(FINDINGS) or time.monotonic() < end:
        path.write_bytes(FINDINGS[n_files] if n_files < len(FINDINGS) else mutated(rng))
        faulthandler.dump_traceback_later(120, exit=True)
        try:
            n_read += check(path, rng)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (fault := (type(error), place.filename, place.lineno)) not in faults:
                faults.add(fault)
                print(path.rename(FOLDER / f"fault-{n_files}"), repr(error)[:200], *fault[1:])
        n_files += 1
    print(f"{n_files:,} files, {n_read:,} read, {len(faults)} kinds of fault")
    if not faults:
        shutil.rmtree(FOLDER)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
