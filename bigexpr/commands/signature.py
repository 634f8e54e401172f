"""The genes that a model uses, as a table."""

import numpy as np
import pandas as pd

from bigexpr.inputs.annotation import gene_symbols
from bigexpr.learners.linear import LinearClassifier
from bigexpr.model.frozen import Model


def signature_table(model: Model, stability: np.ndarray | None = None) -> pd.DataFrame:
    """One row for each gene, heaviest first.

    The columns are `gene`, `symbol`; for linear models `coefficient` and the `class` that it is
    for (the positive one, or with more than two that of the largest, followed by
    `coefficient_<class>` for each); `weight`, its share of the model's; if given, `stability`, the
    share of folds that chose it too; and `mean_<class>`, its level in training.
    """
    linear = model.classifier if isinstance(model.classifier, LinearClassifier) else None
    used = linear.genes if linear else np.flatnonzero(model.weights)
    positions = model.inputs.genes[used]
    genes = model.genes.iloc[positions]
    table = {"gene": genes.index, "symbol": gene_symbols(genes)}
    if linear:
        table |= _coefficient_columns(linear.coefficients, model)
    table["weight"] = model.weights[used]
    if stability is not None:
        table["stability"] = stability
    for name, means in zip(model.classes, model.profile.class_means, strict=True):
        table[f"mean_{name}"] = means[positions]
    heaviest_first = np.argsort(-table["weight"], kind="stable")
    return pd.DataFrame(table).iloc[heaviest_first].reset_index(drop=True)


def _coefficient_columns(slopes: np.ndarray, model: Model) -> dict[str, np.ndarray]:
    classes = np.array(model.classes, dtype=object)
    if model.positive is not None:
        positive = model.classes.index(model.positive)
        return {"coefficient": slopes[positive] - slopes[1 - positive], "class": classes[positive]}
    largest = np.abs(slopes).argmax(axis=0)
    return {
        "coefficient": slopes[largest, np.arange(len(largest))],
        "class": classes[largest],
        **{f"coefficient_{name}": row for name, row in zip(classes, slopes, strict=True)},
    }
