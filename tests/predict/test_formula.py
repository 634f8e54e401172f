"""The score from `formula.tsv` and the documented steps, in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import bigexpr
from tests import cohorts, definitions


def by_hand(folder, table, transform):
    numbers = pd.read_table(folder / "transformation.tsv", index_col="gene")
    formula = pd.read_table(folder / "formula.tsv", index_col="term")["coefficient"]
    values = pd.DataFrame(
        transform(table.loc[numbers.index].to_numpy(float), numbers), numbers.index
    )
    return formula["(intercept)"] + formula.iloc[1:] @ values.loc[formula.index[1:]]


def check(folder, made, fresh, transform, **arguments):
    model = bigexpr.train(made.matrix(), "label", out=folder, folds=0, **arguments).model
    found = model.predict(fresh.matrix()).predictions
    assert found["score"].std() > 0.5
    np.testing.assert_allclose(found["score"], by_hand(folder, fresh.table, transform), atol=2e-3)
    positive = model.frozen.readout.positive
    np.testing.assert_allclose(found[f"p_{positive}"], 1 / (1 + np.exp(-found["score"])))


@pytest.mark.parametrize(
    "arguments", [{}, {"positive": "control"}, {"max_genes": 6}, {"recipe": "lasso"}], ids=str
)
def test_an_arrays_values_are_used_as_they_stand(tmp_path, arguments):
    check(
        tmp_path / "m",
        cohorts.arrays(),
        cohorts.arrays(seed=1),
        lambda values, _: values,
        **arguments,
    )


@pytest.mark.parametrize("recipe", ["auto", "lasso"])
def test_counts_go_through_tmm_against_the_reference(tmp_path, recipe):
    def log_cpm(counts, numbers):
        words = (tmp_path / "m" / "formula.txt").read_text()
        centre = float(words.partition("divide f by ")[2].partition(". ")[0])
        reference = numbers["reference"].to_numpy()
        factors = np.array([definitions.tmm_factor(y, reference) for y in counts.T]) / centre
        return np.log2(1e6 * counts / (counts.sum(axis=0) * factors) + 1)

    check(
        tmp_path / "m",
        cohorts.counts(fold=1.5),
        cohorts.counts(fold=1.5, seed=1, prefix="n"),
        log_cpm,
        recipe=recipe,
    )


def test_a_panel_is_scaled_by_its_own_genes(tmp_path):
    def scaled(counts, numbers):
        return np.log2(counts / (counts / numbers[["usual_cpm"]].to_numpy()).mean(axis=0) + 1)

    check(tmp_path / "m", cohorts.counts(), cohorts.counts(seed=1, prefix="n"), scaled, max_genes=6)


def test_several_studies_use_ranks(tmp_path):
    made = cohorts.joined(
        [cohorts.arrays(seed=n, study=f"s{n}", shift=0.5, signal=2) for n in range(2)]
    )
    check(
        tmp_path / "m",
        made,
        cohorts.arrays(seed=5, signal=2),
        lambda x, _: rankdata(x, axis=0) / len(x),
    )
