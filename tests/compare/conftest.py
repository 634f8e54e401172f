import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def arrays(tmp_path_factory):
    """A small microarray cohort of three classes and 40 donors: as frames, and as arguments."""
    random = np.random.default_rng(0)
    codes = np.arange(48) % 3
    values = random.normal(7, 1, (400, 48))
    values[:60] += 0.7 * random.normal(size=(60, 3))[:, codes]
    names = [f"s{n}" for n in range(48)]
    matrix = pd.DataFrame(values, pd.Index([f"g{n}" for n in range(400)], name="gene"), names)
    sheet = pd.DataFrame(
        {
            "sample": names,
            "kind": np.array(["B/ALL", "T", "né"])[codes],
            "patient": [f"p{n % 40}" for n in range(48)],
        }
    )
    folder = tmp_path_factory.mktemp("arrays")
    matrix.to_csv(folder / "matrix.tsv", sep="\t")
    sheet.to_csv(folder / "sheet.tsv", sep="\t", index=False)
    arguments = [folder / "matrix.tsv", "--samples", folder / "sheet.tsv", "--label", "kind"]
    return matrix, sheet, arguments
