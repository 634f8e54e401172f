"""Export the ALL cohort from Debian's r-bioc-all into the package: python scripts/export_all.py"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

TARGET = Path(__file__).parents[1] / "bigexpr" / "datasets" / "all"
EXPORT = """
suppressMessages(library(ALL)); data(ALL)
writeBin(as.vector(exprs(ALL)), "values", endian = "little")
writeLines(featureNames(ALL), "probes")
write.table(cbind(sample = sampleNames(ALL), pData(ALL)), "sheet",
            sep = "\\t", na = "", quote = FALSE, row.names = FALSE)
"""


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "export.R").write_text(EXPORT)
        subprocess.run(["Rscript", "export.R"], cwd=folder, check=True)
        probes = np.array((folder / "probes").read_bytes().split())
        values = np.fromfile(folder / "values", np.uint8).reshape(-1, len(probes), 8)
        (TARGET / "samples.tsv").write_bytes((folder / "sheet").read_bytes())
    # (byte of the float64, probe, sample): like bytes compress together, and nothing is rounded.
    np.savez_compressed(TARGET / "expression.npz", planes=values.T.copy(), probes=probes)


if __name__ == "__main__":
    main()
