"""Several studies: leaving each out, and calibrating a model to a new one."""

import json

import numpy as np
import pandas as pd
import pytest

import bigexpr
from bigexpr import InputError
from bigexpr.model.file import to_bytes
from tests import cohorts


def laboratory(name, sizes=(20, 20), seed=0, signal=1.5):
    return cohorts.arrays(sizes, seed=seed, signal=signal, study=name, shift=0.8)


@pytest.fixture(scope="module")
def four():
    return cohorts.joined([laboratory(name, seed=at) for at, name in enumerate("wxyz")])


@pytest.fixture(scope="module")
def trained(four):
    return bigexpr.train(four.matrix(), "label")


def test_a_studys_row_is_what_holding_it_out_gives(four, trained):
    rows = trained.studies.set_index("study")
    assert trained.metrics["headline"] == "studies"
    assert trained.metrics["studies"]["auc"] == pytest.approx(rows["auc"].mean())
    assert rows["n"].tolist() == [40] * 4
    held = bigexpr.train(four.matrix(), "label", test_where="study=y")
    for figure in ("balanced_accuracy", "auc", "brier"):
        assert held.metrics[figure] == rows.loc["y", figure]
    own = trained.out_of_fold.query("fold == 'y'").drop(columns="fold").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, held.predictions)

    noisy = four.table.copy()
    noisy.loc[:, own["sample"]] = np.random.default_rng(0).normal(8, 2, (len(noisy), 40))
    again = bigexpr.train(four.matrix(noisy), "label", test_where="study=y")
    assert to_bytes(again.model.frozen) == to_bytes(held.model.frozen)


def test_studies_of_unequal_mix_do_not_lift_shuffled_labels():
    mixes = [(36, 4), (4, 36), (32, 8), (8, 32), (35, 5), (5, 35)]
    parts = [laboratory(f"s{at}", sizes, at, signal=0) for at, sizes in enumerate(mixes)]
    found = bigexpr.train(cohorts.joined(parts).matrix(), "label").metrics["studies"]
    assert found["balanced_accuracy"] == pytest.approx(0.5, abs=0.1)
    assert found["auc"] == pytest.approx(0.5, abs=0.12)


def test_a_study_of_one_class_says_what_cannot_be_known():
    mixed, healthy, ill = laboratory("m"), laboratory("h", (30,), 1), laboratory("i", (0, 30), 2)
    result = bigexpr.train(cohorts.joined([mixed, healthy]).matrix(), "label", folds=0)
    assert result.studies is None
    assert any("another laboratory cannot be known" in warning for warning in result.warnings)
    result = bigexpr.train(cohorts.joined([healthy, ill]).matrix(), "label", folds=0)
    assert any("may only tell the studies apart" in warning for warning in result.warnings)
    with pytest.raises(InputError, match="two studies that can be left out"):
        bigexpr.compare(cohorts.joined([mixed, healthy]).matrix(), "label", resampling="studies")


def test_a_donor_in_two_studies_never_trains_the_model_that_calls_it(four):
    matrix = four.matrix()
    matrix.samples["patient"] = [f"p{number % 150}" for number in range(160)]
    draws = bigexpr.compare(
        matrix, "label", grid="auto", resampling="studies"
    ).comparison.trials.draws
    assert draws.copies.sum(axis=1).tolist() == [110, 120, 120, 110]


def test_compare_leaves_out_the_same_studies_and_ranks_by_auc(four, trained):
    result = bigexpr.compare(
        four.matrix(), "label", grid=["auto", "lasso"], resampling="studies", rank_by="auc"
    )
    own = result.scores.query("workflow == 'auto'")
    assert own["study"].tolist() == trained.studies["study"].tolist()
    np.testing.assert_allclose(own["auc"], trained.studies["auc"])
    assert result.ranking["auc"].is_monotonic_decreasing
    low, high = trained.metrics["studies"]["intervals"]["balanced_accuracy"]
    expected = bigexpr.rank(result, only="auto", rank_by="balanced_accuracy").corrected
    assert expected.high - expected.low > 0.8 * (high - low)


def test_one_cohort_on_request_and_a_label_called_study(four):
    pooled = bigexpr.train(four.matrix(), "label", study="none", folds=0)
    assert (pooled.metrics["headline"], pooled.model.frozen.crosses_platforms) == ("test", False)
    assert bigexpr.train(four.matrix(), "study", folds=0).metrics["accuracy"] == 1


@pytest.fixture(scope="module")
def local():
    """A model of one study, and a laboratory whose markers all read high."""
    model = bigexpr.train(cohorts.arrays(signal=1.5).matrix(), "label", folds=0).model
    new = cohorts.arrays((60, 60), seed=1, signal=1.5, study="new", shift=0.6)
    new.table.iloc[: cohorts.N_MARKERS] += 1.2
    return model, new


@pytest.mark.parametrize(
    "known", [[0, 1, 2, 60, 61, 62], [0, 1, 2, 3, 4]], ids=["both", "controls"]
)
def test_a_few_known_samples_move_the_cut_off_and_the_flags(local, known, tmp_path):
    model, new = local
    before = model.predict(new.matrix(), label="label")
    assert before.metrics["auc"] > 0.95 > 0.65 > before.metrics["balanced_accuracy"]
    (warning,) = before.warnings
    assert "the ranking holds" in warning
    assert "calibrate" in warning

    result = bigexpr.calibrate(
        model, new.matrix(new.table.iloc[:, known]), "label", out=tmp_path / "c"
    )
    assert result.metrics["interval"][0] > 0
    moved = bigexpr.load_model(tmp_path / "c" / "model.zip")
    pd.testing.assert_frame_equal(moved.formula[1:], model.formula[1:])
    assert "calibrated on" in bigexpr.info(tmp_path / "c" / "model.zip").facts["calibrations"][0]
    after = moved.predict(new.matrix(), label="label")
    assert after.metrics["balanced_accuracy"] > 0.9
    assert (after.metrics["n_scored"], after.warnings) == (120 - len(known), [])
    assert after.predictions["flags"].str.contains("unlike").mean() < 0.1
    foreign = new.matrix(
        new.table.iloc[:, :9].sample(frac=1, random_state=0).set_axis(new.table.index)
    )
    assert moved.predict(foreign).predictions["flags"].str.contains("unlike").all()


def test_calibrate_refuses_what_can_show_no_shift(local):
    model, new = local
    seen = cohorts.arrays(signal=1.5).matrix()
    with pytest.raises(InputError, match="has seen every one"):
        bigexpr.calibrate(
            bigexpr.train(seen, "label", test_fraction=0, folds=0).model, seen, "label"
        )
    odd = new.matrix()
    odd.samples["label"] = "latent"
    with pytest.raises(InputError, match="but not 'latent'"):
        model.calibrate(odd, "label")
    with pytest.raises(InputError, match="--label"):
        model.calibrate(new.matrix(), value="label")


def as_arrays(made, seed):
    """The same samples as an array sees them: logged, with a floor and each probe's affinity."""
    affinity = np.random.default_rng(7).normal(0, 0.5, (len(made.table), 1))
    noise = np.random.default_rng(seed).normal(0, 0.15, made.table.shape)
    return cohorts.Counts(
        0.8 * np.log2(made.table + 20) + affinity + noise, made.sheet, "normalized"
    )


@pytest.mark.parametrize("to_arrays", [True, False])
def test_a_model_crosses_technologies_in_two_ways_and_no_other(to_arrays):
    own, other = cohorts.counts(), cohorts.counts(seed=1, prefix="n")
    own, other = (own, as_arrays(other, 1)) if to_arrays else (as_arrays(own, 0), other)
    plain = bigexpr.train(own.matrix(), "label", folds=0).model
    with pytest.raises(InputError, match=r"--shared-with.*calibrate"):
        plain.predict(other.matrix())
    crossing = bigexpr.train(own.matrix(), "label", folds=0, shared_with=other.matrix()).model
    known = other.matrix(other.table.iloc[:, [0, 1, 2, -3, -2, -1]])
    for model in (crossing, plain.calibrate(known, "label").model):
        found = model.predict(other.matrix(), label="label")
        assert found.metrics["accuracy"] > 0.9
        assert not found.predictions["flags"].str.contains("other-unit").any()


def test_the_commands_write_each_studys_scores(run_bigexpr, tmp_path):
    inputs = []
    for at, name in enumerate("abc"):
        (tmp_path / name).mkdir()
        made = cohorts.counts({"control": 10 + at, "sick": 14 - at}, 400, at, prefix="S")
        made.sheet = made.sheet.drop(columns="patient")
        matrix, sheet = (as_arrays(made, at) if at else made).write(tmp_path / name)
        inputs += [matrix, "--samples", sheet]
    inputs += ["--label", "label"]
    done = run_bigexpr("train", *inputs, "--out", tmp_path / "m")
    assert "each left out in turn" in done.stdout
    table = pd.read_csv(tmp_path / "m" / "studies.tsv", sep="\t")
    assert table[["study", "n"]].to_numpy().tolist() == [["a", 24], ["b", 24], ["c", 24]]
    assert len(pd.read_csv(tmp_path / "m" / "out_of_fold.tsv", sep="\t")) == 72
    run_bigexpr(
        "predict", tmp_path / "m" / "model.zip", *inputs, "--by", "source", "--out", tmp_path / "p"
    )
    assert json.loads((tmp_path / "p" / "metrics.json").read_text())["studies"]["n_studies"] == 3
