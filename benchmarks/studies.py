"""How well signatures do in another study. Run `python -m benchmarks.studies`.

The cohorts are in BIGEXPR_TEST_DATA/studies, a folder for each family and in it one for each study.
"""

from functools import cache

import click
import numpy as np
import pandas as pd

import bigexpr
from benchmarks.accuracy import DATA, print_table
from bigexpr.inputs.loading import Reading, load_matrix

SURVIVAL = {"time": "time", "event": "event"}
OTHER_OUTCOMES = {
    "glioma": (SURVIVAL, "c_index"),
    "dlbcl": (SURVIVAL | {"unit": "normalized"}, "c_index"),
    "age": ({"value": "age"}, "r"),
    "single/tcga_gbm": ({"value": "purity"}, "r"),
    "single/cgp_camptothecin": ({"value": "ic50"}, "r"),
}


def folders(family):
    return sorted(file.parent for file in (DATA / "studies" / family).rglob("matrix.tsv.gz"))


def files(studies):
    tables = [study / "genes.tsv" for study in studies if (study / "genes.tsv").exists()]
    sheets = [study / "samples.tsv" for study in studies]
    matrices = [study / "matrix.tsv.gz" for study in studies]
    return {"data": matrices, "samples": sheets, "genes": tables or None}


@cache
def matrix_of(*studies):
    given = files(studies)
    return load_matrix(given.pop("data"), Reading(**given))


def after_calibrating(model, new, draws):
    """Mean balanced accuracy on the samples that are not among the three known of each class."""
    labels, random, found = new.samples["label"].to_numpy(), np.random.default_rng(0), []
    for _ in range(draws):
        known = [random.choice(np.flatnonzero(labels == name), 3, False) for name in model.classes]
        moved = model.calibrate(new.take_samples(np.concatenate(known)), "label").model
        rest = new.take_samples(np.delete(np.arange(len(labels)), np.concatenate(known)))
        found.append(moved.predict(rest, label="label").metrics["balanced_accuracy"])
    return np.mean(found)


def classes(family, draws):
    studies = folders(family)
    joined = matrix_of(*studies)
    alone = bigexpr.train(joined, "label", study="source", test_fraction=0).metrics["studies"]
    calibrated = []
    for study in studies:
        model = bigexpr.train(
            joined, "label", study="source", test_where={"source": study.name}
        ).model
        calibrated.append(after_calibrating(model, matrix_of(study), draws))
    return [alone["balanced_accuracy"], alone["auc"], np.mean(calibrated)]


def other_platform(draws):
    expo, nki, vdx = folders("breast_probes")
    model = bigexpr.train(**files([vdx, expo]), label="label", test_fraction=0).model
    print("ESR1 is in the model:", "ESR1" in set(model.signature["symbol"]))
    alone = model.predict(matrix_of(nki), label="label").metrics
    return [
        alone["balanced_accuracy"],
        alone["auc"],
        after_calibrating(model, matrix_of(nki), draws),
    ]


def other_outcome(family, recipe):
    outcome, figure = OTHER_OUTCOMES[family]
    found = bigexpr.train(
        **files(folders(family)), **outcome, recipe=recipe, test_fraction=0
    ).metrics
    return found[found["headline"]][figure]


@click.command()
@click.option("--draws", default=20, help="Draws of 3 + 3 known samples; 0 skips that table.")
@click.option("--recipe", "recipes", multiple=True, default=["auto", "lasso", "ridge"])
def main(draws, recipes):
    """Print the tables of classes and of other outcomes as Markdown."""
    if draws:
        rows = {family: classes(family, draws) for family in ("tuberculosis", "bladder")}
        rows["vdx and expo to nki"] = other_platform(draws)
        print_table(pd.DataFrame(rows, ["each sample alone", "AUC", "after 3 + 3"]))
    rows = {r: {family: other_outcome(family, r) for family in OTHER_OUTCOMES} for r in recipes}
    print_table(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
