"""Made-up follow-up, measurements, covariates and studies, and the marks that they leave on genes.

Each function gives the sheet's new columns, (k, sample) scores and (gene, k) loadings. `donors`
numbers each sample's donor, and `levels` is each gene's usual log2 count.
"""

import numpy as np

Addition = tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]

_MEDIAN_MONTHS = 48
_FOLLOW_UP_MONTHS = (12, 120)
_STUDY_SHIFT = 0.5


def invent_clinic(
    donors: np.ndarray,
    specimens: np.ndarray,
    levels: np.ndarray,
    signal: float,
    rng: np.random.Generator,
) -> Addition:
    """Survival follows age, stage and a hidden risk. Genes show that risk, the purity and age."""
    gene_rng, rng = rng.spawn(2)
    n = donors.max() + 1
    (hidden, aged), stage = rng.standard_normal((2, n)), rng.integers(3, size=n)
    hazard = np.log(2) / _MEDIAN_MONTHS * np.exp(0.9 * hidden + 0.35 * aged + 0.45 * (stage - 1))
    death, last_seen = rng.exponential(1 / hazard), rng.uniform(*_FOLLOW_UP_MONTHS, n)
    of_donors = {
        "time": np.minimum(death, last_seen).round(1),
        "event": (death <= last_seen).astype(int),
        "age": np.clip(60 + 11 * aged, 18, 95).round().astype(int),
        "sex": rng.choice(["female", "male"], n),
        "stage": np.array(["I", "II", "III"])[stage],
    }
    purity = rng.beta(6, 3, specimens.max() + 1).round(3)[specimens]
    columns = {name: values[donors] for name, values in of_donors.items()} | {"purity": purity}
    scores = np.array([hidden[donors], (purity - 2 / 3) / 0.15, aged[donors]])

    # Prognosis is spread thinly over many genes, while age marks a few.
    loadings = np.zeros((len(levels), len(scores)))
    for row, (one_in, size) in enumerate([(100, 0.1), (200, 0.2), (600, 0.15)]):
        marked = gene_rng.permutation(np.flatnonzero(levels > 4))[: max(len(levels) // one_in, 30)]
        loadings[marked, row] = signal * gene_rng.normal(0, size, len(marked))
    return columns, scores, loadings


def invent_studies(
    donors: np.ndarray, n_studies: int, levels: np.ndarray, rng: np.random.Generator
) -> Addition:
    """Donors are dealt evenly to laboratories, which each shift every gene by some amount."""
    shifts = rng.normal(0, _STUDY_SHIFT, (len(levels), n_studies))
    study = rng.permutation(donors.max() + 1)[donors] % n_studies
    names = np.array([f"study-{number + 1}" for number in range(n_studies)])
    return {"study": names[study]}, np.equal.outer(np.arange(n_studies), study), shifts
