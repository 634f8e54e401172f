"""A model's genes as a table, and its formula for use without bigexpr."""

import numpy as np
import pandas as pd

from bigexpr.inputs.annotation import gene_symbols
from bigexpr.model.frozen import FrozenModel
from bigexpr.outcomes.class_readout import ClassReadout


def signature_table(model: FrozenModel) -> pd.DataFrame:
    """One row for each gene, heaviest first; none for an estimator that names no gene.

    The columns are `position` among the model's genes, `gene`, `symbol`; for linear models
    `coefficient`, and with classes the `class` that it is for (the positive one, or with more than
    two that of the largest, followed by `coefficient_<class>` for each); `weight`, its share of the
    model's; and its level in training: `mean`, or `mean_<class>`, the class that it is `high_in`,
    and `log2_fold_change`.
    """
    linear, readout = model.linear, model.readout
    used = linear.genes if linear else np.flatnonzero(model.weights * model.predictor.names_genes)
    positions = model.feature_genes[used]
    genes = model.genes.iloc[positions]
    table = {"position": positions, "gene": genes.index, "symbol": gene_symbols(genes)}
    if linear:
        table |= _coefficient_columns(linear.coefficients, model)
    table["weight"] = model.weights[used]
    assert model.guards is not None
    means = model.guards.profile.class_means[:, positions]
    if isinstance(readout, ClassReadout):
        table |= {f"mean_{name}": row for name, row in zip(readout.names, means, strict=True)}
        table |= _difference_columns(means, readout, model)
    else:
        table["mean"] = means[0]
    heaviest_first = np.argsort(-table["weight"], kind="stable")
    return pd.DataFrame(table).iloc[heaviest_first].reset_index(drop=True)


def _coefficient_columns(slopes: np.ndarray, model: FrozenModel) -> dict[str, np.ndarray]:
    readout = model.readout
    if not isinstance(readout, ClassReadout):
        return readout.formula(slopes)
    if len(slopes) == 2:
        return readout.formula(slopes) | {"class": np.full(slopes.shape[1], readout.positive)}
    largest = np.abs(slopes).argmax(axis=0)
    return {
        "coefficient": slopes[largest, np.arange(len(largest))],
        "class": np.array(readout.names, dtype=object)[largest],
        **{f"coefficient_{name}": row for name, row in readout.formula(slopes).items()},
    }


def _difference_columns(
    means: np.ndarray, readout: ClassReadout, model: FrozenModel
) -> dict[str, np.ndarray]:
    """The positive class against the other; with more, the highest against the rest's mean."""
    highest, genes = means.argmax(axis=0), np.arange(means.shape[1])
    own = means[readout.side if len(means) == 2 else highest, genes]
    rest = (means.sum(axis=0) - own) / (len(means) - 1)
    columns = {"high_in": np.array(readout.names, dtype=object)[highest]}
    if model.crosses_platforms:
        return columns | {"rank_difference": own - rest}
    if model.unit.is_sequencing or np.nanmax(np.abs(means), initial=0) < 32:
        return columns | {"log2_fold_change": own - rest}
    return columns | {
        "log2_fold_change": np.log2(
            np.where((own > 0) & (rest > 0), own / np.where(rest, rest, 1), np.nan)
        )
    }


def formula_table(model: FrozenModel) -> pd.DataFrame | None:
    if (linear := model.linear) is None:
        return None
    genes = model.genes.iloc[model.feature_genes[linear.genes]]
    slopes = np.column_stack(
        [linear.intercepts, linear.coefficients, linear.covariate_coefficients]
    )
    terms = ["(intercept)", *genes.index, *model.terms.names]
    columns = pd.DataFrame(model.readout.formula(slopes))
    return pd.DataFrame({"term": terms}).join(columns, suffixes=("", ".1"))


def formula_files(model: FrozenModel) -> dict[str, pd.DataFrame | str]:
    """The formula, the transformation in words, and each gene's numbers for it."""
    if (formula := formula_table(model)) is None:
        return {}
    numbers, present = {"gene": model.genes.index}, np.arange(len(model.genes))
    for step in model.steps:
        for name, values in step.columns().items():
            numbers[name] = np.full(len(model.genes), np.nan, np.float32)
            numbers[name][present] = values
        present = step.narrowed(present)
    words = "\n".join(f"{n}. {text}" for n, text in enumerate(formula_in_words(model), start=1))
    return {
        "formula.tsv": formula,
        "formula.txt": words + "\n",
        "transformation.tsv": pd.DataFrame(numbers),
    }


def formula_in_words(model: FrozenModel) -> list[str]:
    """From one sample's values to its score."""
    unit = (
        "Any unit will do" if model.crosses_platforms else f"Training had {model.unit.name} values"
    )
    covariates = (
        " A covariate's term is its number; a term such as stage=III is 1 for that level, else 0."
    ) * bool(model.terms.columns)
    return [
        f"Take the sample's {len(model.genes):,} genes of transformation.tsv. {unit}.",
        *filter(None, (step.in_words() for step in model.steps)),
        "The score is the intercept of formula.tsv plus each coefficient times its term's value."
        f"{covariates} {model.readout.score_meaning}",
    ]
