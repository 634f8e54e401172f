"""Whether `train`'s intervals and p-values keep their word. Run `python -m benchmarks.noise`.

Each run trains on a new small cohort with `train`'s defaults. Run N always draws the same one.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import click
import numpy as np
import pandas as pd

import bigexpr
from benchmarks.accuracy import print_table

N_CARRIERS, N_FRESH = 10, 200


def log_values(rng, n_samples, carried):
    """(gene, sample) independent values, of which `N_CARRIERS` genes also follow `carried`."""
    n_genes = rng.integers(100, 201)
    values = rng.normal(rng.uniform(6, 12, (n_genes, 1)), 1, (n_genes, n_samples))
    values[:N_CARRIERS] += np.resize([1, -1], (N_CARRIERS, 1)) * carried
    return pd.DataFrame(values).add_prefix("gene", axis=0).add_prefix("patient")


def survival(rng, recipe, echo=0.0, effect=0.0):
    """Age always matters. The genes carry `echo` of it, and a hidden risk of that `effect`."""
    n = rng.integers(60, 101)
    age, hidden = rng.standard_normal((2, n))
    data = log_values(rng, n, echo * age + effect * hidden)
    death, loss = rng.exponential(np.exp(-0.7 * age - effect * hidden)), rng.exponential(2.5, n)
    columns = {"time": np.minimum(death, loss), "event": 1 * (death < loss), "age": 60 + 10 * age}
    asked = {"time": "time", "event": "event", "covariates": "age", "recipe": recipe}
    sheet = pd.DataFrame(columns, data.columns)
    found = bigexpr.train(data, samples=sheet, unit="normalized", **asked).metrics
    genes = found["genes_only"]
    figures = {"C of the genes": genes["c_index"], "p under 0.05": found["added_value_p"] < 0.05}
    if not (echo or effect):
        low, high = genes["intervals"]["c_index"]
        figures["interval covers"] = low <= 0.5 <= high
    return figures


def measurement(rng, recipe, effect):
    n = rng.integers(60, 101)
    hidden, error = rng.standard_normal((2, n + N_FRESH))
    data = log_values(rng, n + N_FRESH, hidden)
    sheet = pd.DataFrame({"value": effect * hidden + error}, data.columns)
    # Cross-validation scores the model and does not change it.
    asked = {"value": "value", "recipe": recipe, "folds": 0, "unit": "normalized"}
    model = bigexpr.train(data.iloc[:, :n], samples=sheet[:n], **asked).model
    calls = model.predict(data.iloc[:, n:], unit="normalized").predictions.set_index("sample")
    return {"interval covers": sheet["value"][n:].between(calls["lower"], calls["upper"]).mean()}


CASES = {
    "noise": (survival, {}),
    "echo": (survival, {"echo": 1.0}),
    "added": (survival, {"effect": 1.0}),
    "value-noise": (measurement, {"effect": 0.0}),
    "value": (measurement, {"effect": 1.0}),
}


def one_run(case, recipe, number):
    simulate, settings = CASES[case]
    return simulate(np.random.default_rng([list(CASES).index(case), number]), recipe, **settings)


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--runs", default=1000, help="Simulated cohorts for each case.")
@click.option("--recipe", default="auto")
def main(cases, runs, recipe):
    """Print each case's means as Markdown."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        means = {
            case: pd.DataFrame(pool.map(partial(one_run, case, recipe), range(runs))).mean()
            for case in cases or CASES
        }
    print_table(pd.DataFrame(means).T)


if __name__ == "__main__":
    main()
