"""How well the recipes do on public cohorts, and under stress. Run `python -m benchmarks.accuracy`.

The folder of cohorts is the one that the tests use: see BIGEXPR_TEST_DATA in the README.
"""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import click
import numpy as np
import pandas as pd

import bigexpr
from bigexpr.datasets.leukaemia import all_matrix
from bigexpr.inputs.loading import Reading, load_matrix

DATA = Path(os.environ.get("BIGEXPR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
RECIPES = ("auto", "lasso", "elastic-net", "ridge", "ranks", "kesling2019")
TRAINED_ON = {"wang_kidney": None, "wang_colorectal": None, "toil_excerpt": "label=UCS,DLBC"}
OTHER_TISSUES = {
    "wang_kidney": [("wang_colorectal", None), ("toil_excerpt", None), ("gse50760", None)],
    "wang_colorectal": [("wang_kidney", None), ("toil_excerpt", None)],
    "toil_excerpt": [("wang_kidney", None), ("wang_colorectal", None)],
}


@cache
def cohort(name, where=None):
    folder = DATA / "cohorts" / name
    probemap = DATA / "xena" / "gencode.v23.annotation.gene.probemap.gz"
    reading = Reading(
        samples=folder / "samples.tsv",
        genes=probemap if name == "toil_excerpt" else None,
        unit="fpkm" if name == "gse50760" else None,
    )
    return load_matrix(folder / "matrix.tsv.gz", replace(reading, where=where))


def unlike(result):
    return result.predictions["flags"].str.contains("unlike-training").to_numpy()


def one_seed(name, recipe, seed):
    matrix, random = cohort(name, TRAINED_ON[name]), np.random.default_rng(seed)
    trained = bigexpr.train(matrix, "label", recipe=recipe, seed=seed, folds=0)
    test = matrix.take_samples(np.flatnonzero(trained.split["side"] == "test"))
    thinned = random.binomial(test.values.round().astype(int), 1 / 20).astype(float)
    stressed = {
        "a twentieth of the reads": replace(test, values=thinned),
        "a fifth of the genes removed": test.take_genes(
            np.flatnonzero(random.random(test.n_genes) >= 0.2)
        ),
    }
    figures = {"test accuracy": trained.metrics["accuracy"]}
    for stress, data in stressed.items():
        figures[f"with {stress}"] = accuracy_or_refusal(trained.model, data)
    if name == "wang_colorectal":
        other = cohort("gse50760", "label=normal,primary")
        classes = ["normal=normal", "tumor=primary"]
        figures["right of 36 in gse50760"] = 36 * accuracy_or_refusal(trained.model, other, classes)
    if recipe == "auto":
        foreign = [unlike(trained.model.predict(cohort(*each))) for each in OTHER_TISSUES[name]]
        figures["unlike-training: test samples"] = unlike(trained).mean()
        figures["unlike-training: other tissues"] = np.concatenate(foreign).mean()
        if name == "wang_colorectal":
            figures["unlike-training: those 36"] = unlike(trained.model.predict(other)).mean()
    return figures


def accuracy_or_refusal(model, data, classes=None):
    """A model that declines has got none right."""
    try:
        return model.predict(data, label="label", classes=classes).metrics["accuracy"]
    except bigexpr.InputError as error:
        if "of the model's weight" not in str(error):
            raise
        return 0.0


def print_table(table):
    print("| |", " | ".join(table.columns), "|\n| --- |" + " ---: |" * table.shape[1])
    for name, row in table.iterrows():
        print("|", name, "|", " | ".join("" if np.isnan(x) else f"{x:.3f}" for x in row), "|")
    print(flush=True)


def under_stress(recipes, seeds):
    columns = {}
    for recipe in recipes:
        means = [
            pd.DataFrame([one_seed(name, recipe, seed) for seed in range(seeds)])
            .mean()
            .add_prefix(f"`{name}`, ")
            for name in TRAINED_ON
        ]
        columns[f"`{recipe}`"] = pd.concat(means)
    return pd.concat(columns, axis=1)


def by_bootstrap(recipes, draws):
    recipes = [recipe for recipe in recipes if recipe != "kesling2019"]
    study = {"genes": DATA / "hgu95av2" / "probes.tsv", "low_variance": 0.5414}
    cases = {
        "ALL, the study's filter": (all_matrix(b_cell=True), "mol.biol", study),
        **{f"`{name}`": (cohort(name), "label", {}) for name in ("khan", "singh", "gse50760")},
    }
    rows = {}
    for name, (matrix, label, options) in cases.items():
        result = bigexpr.compare(matrix, label, grid=[*recipes, "classic"], reps=draws, **options)
        accuracy = result.ranking.set_index("workflow")["accuracy"]
        rows[name] = {f"`{recipe}`": accuracy[recipe] for recipe in recipes}
        rows[name]["best of the 54 classic"] = accuracy.drop(recipes).max()
    return pd.DataFrame(rows).T


@click.command()
@click.option("--recipe", "recipes", multiple=True, default=RECIPES, type=click.Choice(RECIPES))
@click.option("--seeds", default=10, help="Splits of each RNA-seq cohort; 0 skips that table.")
@click.option("--draws", default=100, help="Bootstrap draws; 0 skips that table.")
def main(recipes, seeds, draws):
    """Print both tables as Markdown."""
    if seeds:
        print_table(under_stress(recipes, seeds))
    if draws:
        print_table(by_bootstrap(recipes, draws))


if __name__ == "__main__":
    main()
