import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bigexpr
from tests import cohorts, definitions

KINDS = [
    "auto",
    "lasso",
    "ranks",
    "kesling2019",
    "anova+forest30+svm-cost100-gamma0.01",
]


@pytest.fixture(scope="module")
def cohort():
    return cohorts.counts()


@pytest.fixture(scope="module")
def fresh():
    return cohorts.counts({"normal": 14, "tumor": 16}, seed=1, prefix="n")


@pytest.fixture(scope="module")
def trained(cohort):
    return bigexpr.train(cohort.matrix(), "label")


def flagged(result, flag):
    return result.predictions["flags"].str.contains(flag)


@pytest.mark.parametrize("recipe", KINDS)
def test_a_call_depends_on_the_sample_and_the_model_alone(fresh, tmp_path, recipe):
    model = bigexpr.train(cohorts.counts(fold=1.5).matrix(), "label", recipe=recipe, folds=0).model
    model.save(tmp_path / "model.zip")
    batch = model.predict(fresh.matrix()).predictions
    loaded = bigexpr.load_model(tmp_path / "model.zip")
    shuffled = fresh.table.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(
        loaded.predict(fresh.matrix(shuffled)).predictions, batch, check_exact=True
    )
    for positions in ([0], [29], [7, 3, 20]):
        part = loaded.predict(fresh.matrix(fresh.table.iloc[:, positions])).predictions
        pd.testing.assert_frame_equal(
            part, batch.iloc[positions].reset_index(drop=True), check_exact=True
        )


def test_proper_samples_are_right_and_rarely_flagged(trained, fresh):
    result = trained.model.predict(fresh.matrix(), label="label")
    assert result.metrics["accuracy"] == 1
    assert (result.predictions["flags"] != "").sum() <= 2
    assert result.reasons["gene"].isin(fresh.table.index[:40]).all()


def test_logarithms_and_other_ids_give_the_same_calls(trained, fresh):
    expected = trained.model.predict(fresh.table).predictions
    logged = np.log2(fresh.table + 1).round(4).rename(index=lambda gene: gene.replace(".3", ""))
    found = trained.model.predict(logged).predictions
    np.testing.assert_allclose(found["p_tumor"], expected["p_tumor"], atol=1e-3)
    assert found["flags"].tolist() == expected["flags"].tolist()


def test_another_unit_is_called_and_flagged(trained, fresh):
    per_length = fresh.table.div(np.random.default_rng(0).lognormal(0, 0.5, 800), axis=0)
    result = trained.model.predict(
        fresh.matrix(1e6 * per_length / per_length.sum(), "tpm"), label="label"
    )
    assert result.metrics["accuracy"] == 1
    assert flagged(result, "other-unit").all()
    assert not flagged(result, "shallow").any()


def test_microarray_values_are_refused(trained, fresh):
    with pytest.raises(bigexpr.InputError, match="Microarray and RNA-seq"):
        trained.model.predict(fresh.matrix(unit="normalized"))


def test_shallow_and_foreign_samples_are_flagged(trained, fresh):
    thinned = pd.DataFrame(np.random.default_rng(0).binomial(fresh.table, 0.05), *fresh.table.axes)
    assert flagged(trained.model.predict(fresh.matrix(thinned)), "shallow").all()
    foreign = cohorts.counts(tissue=1, prefix="f")
    assert flagged(trained.model.predict(foreign.matrix()), "unlike-training").all()


def test_a_mixture_of_the_classes_is_uncertain(trained, cohort):
    profiles = np.log(cohort.table + 1).T.groupby(cohort.sheet["label"].to_numpy()).mean()
    mixture = (np.exp(profiles.mean()) - 1).round().to_frame("mixture")
    assert flagged(trained.model.predict(mixture, unit="counts"), "uncertain").all()


def test_training_samples_are_recognised_and_scored_apart(trained, cohort):
    disguised = np.log2(cohort.table + 1).round(4).iloc[::-1]
    result = trained.model.predict(cohort.matrix(disguised, "log2-counts"), label="label")
    assert flagged(result, "in-training").tolist() == (trained.split["side"] == "train").tolist()
    assert (result.metrics["n_scored"], result.metrics["in_training"]["n_scored"]) == (30, 90)


def test_another_sample_of_a_training_donor_is_recognised(cohort, fresh):
    matrix = cohort.matrix()
    matrix.samples.index = [f"TCGA-AB-{number:04}-01" for number in range(120)]
    model = bigexpr.train(matrix, "label", test_fraction=0).model
    new = fresh.table.iloc[:, :2].set_axis(["TCGA-AB-0007-06A-11R", "TCGA-AB-9999-06"], axis=1)
    assert flagged(model.predict(new), "in-training").tolist() == [True, False]


def test_missing_genes_are_filled_until_half_the_weight_is_gone(trained, cohort, fresh):
    genes = trained.coefficients
    lost = genes[genes["weight"].cumsum() < 0.4]
    result = trained.model.predict(fresh.matrix(fresh.table.drop(lost["gene"])), label="label")
    assert result.metrics["accuracy"] == 1
    assert flagged(result, "genes-missing").all()
    assert result.predictions["missing_weight"].tolist() == pytest.approx(
        [lost["weight"].sum()] * 30, abs=1e-4
    )

    fewer = fresh.table.drop(genes["gene"][genes["weight"].cumsum() < 0.6])
    with pytest.raises(bigexpr.InputError, match="--shared-with"):
        trained.model.predict(fewer)
    retrained = bigexpr.train(cohort.matrix(), "label", shared_with=fewer)
    assert not flagged(retrained.model.predict(fewer), "genes-missing").any()


def test_an_empty_sample_is_named_and_left_out(trained, fresh):
    result = trained.model.predict(fresh.matrix(fresh.table.assign(n2=0)), label="label")
    assert "n2" not in result.predictions["sample"].tolist()
    assert result.metrics["n_scored"] == 29
    assert ["sample", "n2", "left out, all zero or missing"] in result.run.changes().values.tolist()


def test_unknown_labels_need_class(trained, fresh):
    matrix = fresh.matrix()
    matrix.samples["label"] = ["healthy"] * 14 + ["primary"] * 10 + ["metastasis"] * 6
    with pytest.raises(bigexpr.InputError, match="--class"):
        trained.model.predict(matrix, label="label")
    result = trained.model.predict(
        matrix, label="label", classes=["normal=healthy", "tumor=primary"]
    )
    assert (len(result.predictions), result.metrics["n_scored"]) == (30, 24)


@pytest.mark.parametrize("recipe", ["lasso", "kesling2019"])
@pytest.mark.parametrize("adapt", ["scale", "all"])
def test_adapting_follows_its_definition(recipe, adapt):
    weak = cohorts.counts(fold=1.4)
    result = bigexpr.train(weak.matrix(), "label", recipe=recipe, test_fraction=0, folds=0)
    other = cohorts.counts({"normal": 15, "tumor": 16}, fold=1.4, seed=2, prefix="n")
    shifted = other.table.mul(np.random.default_rng(0).lognormal(0, 1, 800), axis=0).round()
    scale = definitions.log_cpm if recipe == "lasso" else definitions.printed_scaling
    training, new = weak.table.to_numpy(float).T, shifted.to_numpy().T
    signature = weak.table.index.get_indexer(result.coefficients["gene"])

    def signature_features(fitted_to, applied_to, kept):
        features = np.zeros(applied_to.shape)
        features[:, kept] = scale(fitted_to[:, kept], applied_to[:, kept])
        return features[:, signature]

    old = signature_features(training, training, definitions.passes_filter(training))
    fitted_to = new if adapt == "all" else training
    kept = definitions.passes_filter(fitted_to)
    kept[signature] = True
    features = signature_features(fitted_to, new, kept)
    slopes = result.coefficients["coefficient"].to_numpy()
    centre = result.model.frozen.predictor.intercepts[1] + old.mean(axis=0) @ slopes
    odds = centre + (features - features.mean(axis=0)) / features.std(axis=0) @ (
        slopes * old.std(axis=0)
    )

    adapted = result.model.predict(other.matrix(shifted), adapt=adapt)
    np.testing.assert_allclose(adapted.predictions["p_tumor"], 1 / (1 + np.exp(-odds)), atol=1e-3)
    assert "assumes" in adapted.warnings[-1]


def test_adapting_needs_twenty_samples(trained, fresh):
    with pytest.raises(bigexpr.InputError, match="needs 20 samples"):
        trained.model.predict(fresh.table.iloc[:, :19], adapt="scale")


def test_the_command_calls_one_sample_without_heavy_imports(trained, fresh, tmp_path):
    trained.model.save(tmp_path / "model.zip")
    fresh.table[["n20"]].to_csv(tmp_path / "one.tsv", sep="\t")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "bigexpr",
        "predict",
        "model.zip",
        "one.tsv",
    ]
    done = subprocess.run(
        [*command, "--out", "out"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"sklearn", "dask", "xarray", "zarr", "matplotlib"}
    written = pd.read_csv(tmp_path / "out/predictions.tsv", sep="\t", converters={"p_tumor": float})
    expected = trained.model.predict(fresh.matrix()).predictions.set_index("sample")
    assert written["p_tumor"].tolist() == [expected["p_tumor"]["n20"]]
    assert json.loads((tmp_path / "out/run.json").read_text())["command"] == "predict"


def test_fpkm_do_not_pass_for_a_microarray(cohort, fresh):
    noise = np.random.default_rng(0).random(cohort.table.shape)
    array = np.log2(cohort.table + 20 + noise)
    model = bigexpr.train(array, "label", samples=cohort.sheet).model
    with pytest.raises(bigexpr.InputError, match="RNA-seq meets a microarray"):
        model.predict(np.log2(fresh.table["n0"] * np.exp(noise[:, 0]) / 7 + 1))
    floored = bigexpr.train(cohort.matrix(np.log2(cohort.table + 1), "normalized"), "label").model
    assert len(floored.predict(fresh.matrix(np.log2(fresh.table + 1), "normalized")).predictions)


def test_a_class_that_matches_nothing_is_a_warning(trained, fresh):
    result = trained.model.predict(fresh.matrix(), label="label", classes="tumor=tumr")
    assert "No call is scored" in result.warnings[0]
    assert set(result.run.changes()["change"]) == {"not scored, in no --class"}


def test_a_folder_is_not_a_model(fresh, tmp_path):
    with pytest.raises(bigexpr.InputError, match=r"is a folder\. Give the model\.zip"):
        bigexpr.predict(tmp_path, fresh.matrix())


def test_the_methods_tell_of_genes_that_were_filled_in(trained, fresh):
    assert "midway" not in trained.model.predict(fresh.matrix()).to_html()
    assert "midway" in trained.model.predict(fresh.matrix(fresh.table.iloc[3:])).to_html()
