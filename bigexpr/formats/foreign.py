"""Formats that bigexpr does not read, each with its name and the way out."""

import re

from bigexpr.errors import InputError

_AS_TABLE = "Save the matrix as CSV or Parquet, and give that."
_COUNT_FIRST = "Count the reads of each gene first, as with Salmon, STAR or featureCounts."
_SUMMARISE = "Summarise the arrays in R ({}), and give the matrix as .rds or CSV."
_FORMATS = [
    (rb"ARROW1|FEA1", "Arrow or Feather", _AS_TABLE),
    (rb"\x93NUMPY", "a NumPy array, which has no ids", _AS_TABLE),
    (rb"\x80[\x02-\x05]", "a Python pickle, which can run code", _AS_TABLE),
    (rb"MATLAB \d\.\d MAT", "a MATLAB file", _AS_TABLE),
    (rb"\$FL[23]@", "an SPSS file", _AS_TABLE),
    (rb"<stata_dta>", "a Stata file", _AS_TABLE),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file", _AS_TABLE),
    (rb"SQLite format 3", "an SQLite database", _AS_TABLE),
    (rb"\x0b\x0e\x0a[\x0c\xc1]", "a file of R's qs package", "Save it with saveRDS."),
    (
        rb"(RD[AB][23]\n)?[AB]\n(\d\n|[\2\3]\0\0\0)\d{6}\n|RD[AB][23]\n",
        "R's data as text",
        "Save it with saveRDS.",
    ),
    (rb"(RDX[23]\n)?X\n\0\0\0", "R's data", "As a table, save it with write.csv."),
    (rb"PAR1", "Parquet", "Unpack it if it is packed. As a sheet, save it as CSV."),
    (rb"\x89HDF", "HDF5", "Unpack it if it is packed. As a sheet, save it as CSV."),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", "Unpack it, and give the folder."),
    (rb"(?s:.{257})ustar[\0 ]", "a tar archive", "Unpack it, and give the folder."),
    (rb"BAM\x01|CRAM[\x01-\x04]|@HD\tVN:", "aligned reads", _COUNT_FIRST),
    (rb"@\S.*\n[ACGTN]+\r?\n\+|NCBI\.sra", "raw reads", _COUNT_FIRST),
    (
        rb"\[CEL\]|@\0\0\0\x04\0\0\0|;\x01\0\0\0",
        "an Affymetrix CEL file",
        _SUMMARISE.format("oligo::rma"),
    ),
    (rb"IDAT[\0-\x03]\0", "an Illumina IDAT file", _SUMMARISE.format("limma::read.idat")),
    (
        rb"TYPE\t.*\nFEPARAMS\t|ATF\t1",
        "an Agilent or GenePix scan",
        _SUMMARISE.format("limma::read.maimages"),
    ),
    (rb"%PDF-", "a PDF", "Give the table as text or as a workbook."),
    (rb"\x89PNG|\xff\xd8\xff", "a picture", "Give the table as text or as a workbook."),
    (
        rb"(?i:\s*<(!doctype html|html))",
        "a web page",
        "If a download made it, get the file itself.",
    ),
    (rb"\s*<\?xml ", "XML", _AS_TABLE),
    (rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', "JSON", _AS_TABLE),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the file with git lfs pull."),
]


def refuse_foreign(start: bytes, name: str) -> None:
    """Stop if the first bytes show a format that is not a table in text."""
    for mark, what, way_out in _FORMATS:
        if re.match(mark, start[:4096]):
            raise InputError(f"{name} is {what}, which bigexpr does not read here. {way_out}")
