"""Made-up genes and samples, named and annotated as in the Toil compendium."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr.inputs.barcodes import barcode_donor, barcode_tissue

_TISSUE_NAMES = (
    "Brain,Lung,Breast,Skin,Kidney,Esophagus,Thyroid,Prostate,Colon,Stomach,Blood Vessel,Liver,"
    "Ovary,Adipose Tissue,Bladder,Blood,Muscle,Heart,Pancreas,Testis,Cervix,Adrenal Gland,Nerve,"
    "Uterus,Pituitary,Spleen,Thymus,Eye,Bile duct,Rectum"
)
_TISSUES = _TISSUE_NAMES.split(",")


def invent_genes(
    n_genes: int, rng: np.random.Generator, ids: Sequence[str] | None = None
) -> pd.DataFrame:
    """Versioned ids with symbols; one in 1,200 is an `ENSGR` copy of another."""
    if ids is not None:
        symbols = [f"SIM{number + 1}" for number in range(len(ids))]
        return pd.DataFrame({"symbol": symbols}, index=pd.Index(ids, name="gene"))
    n_copies = n_genes // 1200
    numbers = rng.choice(5 * n_genes, n_genes - n_copies, replace=False) + 1
    versions = rng.integers(1, 16, len(numbers))
    # The leading 9 keeps them apart from real genes, so a model of these matches no real sample.
    genes = [f"ENSG09{n:09}.{version}" for n, version in zip(numbers, versions, strict=True)]
    genes += [gene.replace("ENSG0", "ENSGR") for gene in genes[:n_copies]]
    symbols = [f"SIM{number}" for number in (*numbers, *numbers[:n_copies])]
    table = pd.DataFrame({"symbol": symbols}, index=pd.Index(genes, name="gene"))
    return table.iloc[rng.permutation(n_genes)]


def invent_sample_names(n_samples: int, n_repeated: int, rng: np.random.Generator) -> list[str]:
    """Half are TCGA tumours. A normal comes from one of those patients, or else from GTEx."""
    n_distinct = n_samples - n_repeated
    n_tumors = (n_distinct + 1) // 2
    n_paired = (n_distinct - n_tumors) // 4
    n_gtex = n_distinct - n_tumors - n_paired
    patients = [f"TCGA-{code[:2]}-{code[2:]}" for code in _codes(n_tumors, 6, rng)]
    donors = rng.choice(_codes(max(n_gtex // 2, 1), 5, rng), n_gtex)
    gtex = zip(donors, rng.integers(1, 30, n_gtex), _codes(n_gtex, 5, rng), strict=True)
    names = [f"{patient}-01" for patient in patients]
    names += [f"{patient}-11" for patient in patients[:n_paired]]
    names += [f"GTEX-{donor}-{site:02}26-SM-{aliquot}" for donor, site, aliquot in gtex]
    names += [names[at] for at in rng.choice(n_distinct, n_repeated, replace=False)]
    return [names[at] for at in rng.permutation(n_samples)]


def _codes(count: int, width: int, rng: np.random.Generator) -> list[str]:
    numbers = rng.choice(36**width, count, replace=False)
    return [np.base_repr(number, 36).zfill(width) for number in numbers.tolist()]


def invent_sheet(names: Sequence[str], n_tissues: int, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each name, true to its barcode if it has one. Tissues differ in size."""
    distinct = list(dict.fromkeys(names))
    coins = rng.permutation(len(distinct)) % 2
    labels = [
        barcode_tissue(name) or ("normal", "tumor")[coin]
        for name, coin in zip(distinct, coins, strict=True)
    ]
    studies = ["GTEX" if name.startswith("GTEX") else "TCGA" for name in distinct]
    # A patient's tumour and normal are of one organ, while a GTEx donor gives several.
    organs, _ = pd.factorize(
        np.array([n if n.startswith("GTEX") else barcode_donor(n) or n for n in distinct])
    )
    tissues = [*_TISSUES, *(f"Tissue {n + 1}" for n in range(len(_TISSUES), n_tissues))]
    shares = 1 / np.arange(4, n_tissues + 4)
    sites = rng.choice(tissues[:n_tissues], len(distinct), p=shares / shares.sum())[organs]
    normal_type = {"GTEX": "Normal Tissue", "TCGA": "Solid Tissue Normal"}
    types = [
        "Primary Tumor" if label == "tumor" else normal_type[study]
        for label, study in zip(labels, studies, strict=True)
    ]
    columns = {"label": labels, "_primary_site": sites.tolist(), "_sample_type": types}
    sheet = pd.DataFrame(
        columns | {"_study": studies}, index=pd.Index(distinct, object, name="sample")
    )
    return sheet.loc[list(names)]
