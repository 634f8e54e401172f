"""Lining new samples up with a model, and refusing those that it cannot call."""

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, counted, examples
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.inputs.probes import line_up
from bigexpr.model.calls import Caller, Calls
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.prediction import MOST_MISSING_WEIGHT
from bigexpr.steps.levelling import Levelled
from bigexpr.store.matrix import Matrix

WAYS_ACROSS = (
    "For a model that crosses, train again with --shared-with and this data; or fit this model to "
    "the platform with `bigexpr calibrate` and a few known samples."
)
_FEWEST_OTHER_GENES = 100
_MOST_ODD_ZEROS = 0.05
_GROSS_STRETCH = 4  # beyond what a handful of genes can differ by


def lined_up(model: FrozenModel, matrix: Matrix) -> tuple[Caller, Matrix, np.ndarray]:
    """The caller, the matrix that it reads, and which samples lack a covariate."""
    offered = matrix.genes
    matrix, columns = line_up(model.genes, matrix)
    absent = columns < 0
    if absent.all():
        raise InputError(
            f"No gene matches: the model has {examples(model.genes.index)}, and the data "
            f"{examples(offered.index)}. Give --genes a table that links the two kinds of id."
        )
    mattering, symbols, lost = _weighed(model, absent)
    if lost > MOST_MISSING_WEIGHT:
        raise InputError(
            f"The data lack {counted(len(symbols), 'gene')} with {lost:.0%} of the model's "
            f"weight ({examples(symbols)}), so its calls would mean little. Train again with "
            "--shared-with and this data, to use only the genes that it has."
        )
    if _needs_other_genes(model) and not _has_other_genes(model, absent):
        raise InputError(
            "The data hold little but the model's own genes, and it needs others to put a sample "
            "on its scale. For a model that uses its own genes alone, train with --max-genes 2 or "
            "more."
        )
    what = f"of the signature absent, and filled in neutrally ({lost:.1%} of its weight)"
    journal.changed("gene", model.genes.index[mattering], what, shown=symbols)
    others = np.setdiff1d(np.flatnonzero(absent), mattering)
    journal.changed("gene", model.genes.index[others], "absent that the score does not weigh")
    covariates = model.terms.read(matrix.samples)
    caller = Caller(model, columns, matrix.unit, model.terms.encode(covariates))
    return caller, matrix, model.terms.lacking(covariates)


def name_gaps(caller: Caller, matrix: Matrix, calls: Calls) -> None:
    """Genes that only some samples lack, as where inputs differ. The worst sample's are named."""
    lost = np.where(calls.is_empty, 0, calls.missing_weight)
    worst, model = int(lost.argmax()), caller.model
    if not lost[worst]:
        return
    values = caller.aligned(matrix.take_samples(np.array([worst])).load().values.T).values[0]
    mattering, symbols, weight = _weighed(model, np.isnan(values) & (caller.columns >= 0))
    what = (
        f"of the signature missing in {matrix.samples.index[worst]!r}, which lacks most, and "
        f"filled in neutrally ({weight:.1%} of its weight)"
    )
    journal.changed("gene", model.genes.index[mattering], what, shown=symbols)


def _weighed(model: FrozenModel, absent: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The absent genes that have weight, heaviest first; their symbols; and their share of it."""
    lost = model.weights * absent[model.feature_genes]
    mattering = model.feature_genes[np.argsort(-lost, kind="stable")[: np.count_nonzero(lost)]]
    return mattering, gene_symbols(model.genes.iloc[mattering]), float(lost.sum())


def _needs_other_genes(model: FrozenModel) -> bool:
    """Weights that sum to zero ignore an array's level; nothing else can do without its scale."""
    slopes = model.linear.coefficients if model.linear else np.ones((1, 1))
    ignores_level = np.abs(slopes.sum(axis=1)).max() <= 1e-4 * np.abs(slopes).sum()
    return bool(len(model.signature)) and any(
        step.needs_many_genes and not (isinstance(step, Levelled) and ignores_level)
        for step in model.steps
    )


def _has_other_genes(model: FrozenModel, absent: np.ndarray) -> bool:
    others, enough = ~np.delete(absent, model.signature), model.guards and model.guards.enough_genes
    if enough and (~absent).sum() >= enough:
        return True
    return bool(absent.mean() <= 0.5 or others.sum() >= _FEWEST_OTHER_GENES)


def other_technology(caller: Caller, probed: np.ndarray) -> str:
    """Why the model cannot read values of this kind, or ''. `probed` is a few samples."""
    model, unit = caller.model, caller.unit
    if model.crosses_platforms:
        return ""
    if model.unit.is_sequencing != unit.is_sequencing or unit.name == "ranks":
        return (
            f"The model was trained on {model.unit.name} values and these are {unit.name}. "
            "Microarray and RNA-seq values cannot be compared. If the unit is wrong, give --unit."
        )
    if caller.levelled is None:
        return ""
    # FPKM do not show their unit, and so pass for `normalized`; but their zeros give them away.
    values, usual = caller.aligned(probed).values, caller.levelled
    values = values[(np.abs(values) > 0).any(axis=1)]
    # By Chebyshev's inequality, at most 4% of the training values were five deviations out.
    unheard_of = (values == 0) & (np.abs(usual.means) > 5 * usual.deviations)
    share = unheard_of.sum() / max(np.isfinite(values).sum(), 1)
    return (
        f"{share:.0%} of these values are 0 in genes that were far from 0 in training, as when "
        "RNA-seq meets a microarray model; the two cannot be compared. If 0 stands for a missing "
        "value, leave those cells empty."
    ) * bool(share > _MOST_ODD_ZEROS)


def off_scale(caller: Caller, spreads: np.ndarray) -> np.ndarray:
    """(sample,) whether its values spread too little or too widely to be on training's scale."""
    if (usual := caller.levelled) is None:
        return np.zeros(len(spreads), dtype=bool)
    slack = 1 if _has_other_genes(caller.model, caller.columns < 0) else _GROSS_STRETCH
    return (spreads < usual.least_spread / slack) | (spreads > usual.most_spread * slack)


def other_scale(spreads: np.ndarray, names: pd.Index) -> str:
    ratio = float(np.median(spreads))
    guesses = {
        "not logged, where training's were: take log2": ratio > 10,
        "logged, where training's were not: undo the logarithm": ratio < 0.1,
        "natural logarithms: divide them by ln 2": abs(ratio / np.log(2) - 1) < 0.12,
        "logarithms to base 10: divide them by log10 2": abs(ratio / np.log10(2) - 1) < 0.12,
    }
    guess = next((text for text, fits in guesses.items() if fits), "from another platform")
    return (
        f"The values of {examples(names)} are on another scale than training's, with {ratio:.3g} "
        f"times the spread across genes. They may be {guess}."
    )
