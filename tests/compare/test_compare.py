import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, recall_score, roc_auc_score

import bigexpr
from bigexpr import InputError
from bigexpr.datasets.leukaemia import all_matrix
from bigexpr.datasets.simulated import simulate_matrix

SVM, KNN = "anova+svm-cost100-gamma0.001", "anova+forest10+knn-k3-standardised"
ENSEMBLE = "anova+clusters10x5+rf-trees20-mtry3"
STUDY_BEST = "anova+forest30+svm-cost100-gamma0.01"


@pytest.fixture(scope="module")
def compare(arrays):
    def run(grid=(SVM, KNN, ENSEMBLE), data=arrays[0], **settings):
        settings = {"samples": arrays[1], "reps": 20, "unit": "normalized"} | settings
        return bigexpr.compare(data, "kind", grid=grid, **settings)

    return run


def test_the_command_writes_its_files(arrays, run_bigexpr, tmp_path):
    done = run_bigexpr("compare", *arrays[2], "--reps", 3, "--out", tmp_path / "out")
    assert [entry.name for entry in tmp_path.iterdir()] == ["out"]
    ranking, scores, tests = (
        pd.read_csv(tmp_path / "out" / f"{name}.tsv", sep="\t")
        for name in ("ranking", "scores", "tests")
    )
    assert list(ranking)[:2] == ["workflow", "accuracy"]
    assert list(scores)[:3] == ["workflow", "rep", "accuracy"]
    assert {"auto", "lasso", "elastic-net", "ranks"} < set(ranking["workflow"])
    assert ranking["accuracy"].is_monotonic_decreasing
    assert (len(ranking), len(scores), len(tests)) == (7, 21, 6)
    assert f"The best of 7 workflows is {ranking['workflow'][0]}," in done.stdout
    assert "fitted once on all samples" in (tmp_path / "out" / "report.html").read_text()
    assert (
        "ranking is rough" in json.loads((tmp_path / "out" / "run.json").read_text())["warnings"][0]
    )


@pytest.mark.parametrize(("resampling", "folds"), [("bootstrap", None), ("kfold", 3)])
def test_the_tables_follow_from_the_calls(compare, resampling, folds):
    result = compare(reps=6, resampling=resampling, folds=folds)
    trials = result.comparison.trials
    for at, name in enumerate(trials.names):
        rows = result.scores[result.scores["workflow"] == name]
        for (tested, scores), (_, row) in zip(trials.by_draw(), rows.iterrows(), strict=True):
            assert not set(trials.donors[tested]) & set(np.delete(trials.donors, tested))
            truth, called = trials.outcome.codes[tested], scores[at].argmax(axis=1)
            area = roc_auc_score(
                truth,
                np.exp(scores[at].astype(float))
                / np.exp(scores[at].astype(float)).sum(axis=1)[:, None],
                multi_class="ovr",
            )
            assert row["auc"] == pytest.approx(area, abs=0.02)
            recalls = recall_score(truth, called, average=None)
            assert row["accuracy"] == pytest.approx(accuracy_score(truth, called))
            assert row["balanced_accuracy"] == pytest.approx(recalls.mean())
            assert row["recall_né"] == pytest.approx(recalls[2])
    by_name = result.scores.groupby("workflow")["accuracy"]
    np.testing.assert_allclose(
        result.ranking["accuracy"], by_name.mean()[result.ranking["workflow"]]
    )
    last = result.tests.iloc[-1]
    pair = by_name.get_group(result.best), by_name.get_group(last["workflow"])
    expected = wilcoxon(*pair, method="asymptotic", correction=True).pvalue
    assert last["wilcoxon_p"] == pytest.approx(expected)


def test_the_genes_that_carry_the_signal_are_chosen_most(compare):
    genes = compare().genes.query("selection == 'anova+forest10'")
    assert genes["share"].sum() == pytest.approx(10)
    assert all(int(gene[1:]) < 60 for gene in genes["gene"][:8])


def test_the_verdict_tells_a_useless_workflow_from_an_equal_one(compare):
    own = {"guess": DummyClassifier(), "lda": ("anova+forest10", LinearDiscriminantAnalysis())}
    result = compare([SVM, "anova+svm-cost10-gamma0.001", own])
    worse = result.tests.set_index("workflow")["worse"]
    assert worse["guess"]
    assert not worse.iloc[0]
    assert f"cannot be told from it: {worse.index[0]}" in result.verdict
    assert "guess" not in result.verdict
    assert "not clearly above" not in result.verdict


def test_the_seed_fixes_everything(compare):
    first, again, other = compare(reps=3), compare(reps=3), compare(reps=3, seed=1)
    assert first.scores.equals(again.scores)
    assert first.verdict == again.verdict
    assert not first.scores.equals(other.scores)


def test_awkward_draws_are_counted_and_none_is_dropped(compare, arrays):
    sheet = arrays[1].assign(kind=["rare"] * 3 + ["a", "b"] * 22 + [""]).drop(columns="patient")
    result = compare(
        ["anova0.000000001+knn-k1-unscaled", "anova+forest30+knn-k1-robust"], samples=sheet, reps=60
    )
    drawn = result.comparison.trials.draws.copies[:, :3] > 0
    counts = dict(zip(result.rules["rule"].str[:19], result.rules["draws"], strict=True))
    assert counts["a class was not dra"] == (~drawn).all(axis=1).sum() > 0
    assert counts["a class had no test"] == drawn.all(axis=1).sum() > 0
    assert counts["ANOVA kept no gene,"] > 0
    assert counts["ANOVA kept fewer ge"] > 0
    assert result.scores["accuracy"].notna().sum() == 120
    assert result.scores["recall_rare"].isna().sum() == 2 * drawn.all(axis=1).sum()


def test_missing_values_are_filled_or_their_genes_dropped(compare, arrays):
    data = arrays[0].copy()
    data.iloc[0, :2] = data.iloc[1, :40] = np.nan
    result = compare(data=data, reps=2, low_variance=0)
    changes = result.run.changes().set_index("name")["change"]
    assert "filled" in changes["g0"]
    assert "mostly missing" in changes["g1"]
    assert "g1" not in set(result.genes["gene"])


def test_counts_are_normalised_and_a_store_gives_the_same(tmp_path):
    matrix = simulate_matrix(40, 1500, seed=0, signal=3)
    bigexpr.convert(matrix, tmp_path / "store")
    in_memory, stored = (
        bigexpr.compare(data, "label", grid=[SVM, "ranks"], reps=3)
        for data in (matrix, tmp_path / "store")
    )
    assert "TMM" in " ".join(stored.comparison.trials.preparation)
    assert stored.scores.equals(in_memory.scores)


def test_a_run_that_would_not_fit_is_refused(arrays):
    wide = pd.DataFrame(
        np.random.default_rng(0).normal(7, 1, (30_000, 48)), columns=list(arrays[0])
    )
    with pytest.raises(InputError, match="needs about"):
        bigexpr.compare(
            wide.rename("g{}".format),
            "kind",
            samples=arrays[1],
            grid="anova1+clusters30+knn-k1-robust",
            low_variance=0,
            memory="2GB",
        )


def test_with_shuffled_labels_all_are_at_chance():
    matrix = all_matrix(b_cell=True)
    grid = [SVM, STUDY_BEST, ENSEMBLE, KNN, "auto"]
    results = []
    for seed in range(8):
        shuffled = np.random.default_rng(seed).permutation(94) % 2
        sheet = pd.DataFrame({"sample": matrix.samples.index, "coin": shuffled.astype(str)})
        results.append(bigexpr.compare(matrix, "coin", samples=sheet, grid=grid, reps=5, seed=seed))
    means = (
        pd.concat(each.ranking for each in results).groupby("workflow")["balanced_accuracy"].mean()
    )
    np.testing.assert_allclose(means, 0.5, atol=0.05)
    assert all("not clearly above" in each.verdict for each in results)


def test_the_best_workflow_of_the_study_scores_as_it_did(public_data):
    result = bigexpr.compare(
        bigexpr.datasets.load_all(b_cell=True),
        "mol.biol",
        genes=public_data / "hgu95av2" / "probes.tsv",
        low_variance=0.5414,
        grid=STUDY_BEST,
    )
    assert len(result.scores) == 100
    assert 0.79 <= result.ranking["accuracy"][0] <= 0.83


@pytest.mark.parametrize(("cohort", "least"), [("khan", 0.9), ("singh", 0.8), ("wang_kidney", 0.9)])
def test_the_classic_grid_runs_on_other_cohorts(public_data, cohort, least):
    folder = public_data / "cohorts" / cohort
    result = bigexpr.compare(
        folder / "matrix.tsv.gz",
        "label",
        samples=folder / "samples.tsv",
        grid="classic",
        reps=1,
        unit=None if cohort == "wang_kidney" else "normalized",
    )
    assert len(result.ranking) == 54
    assert result.ranking["accuracy"].median() >= least


def test_runs_on_the_same_draws_merge_into_the_run_of_both(compare, run_bigexpr, tmp_path):
    compare([SVM, KNN], out=tmp_path / "a")
    compare([KNN, ENSEMBLE], out=tmp_path / "b")
    compare(out=tmp_path / "both", rank_by="balanced_accuracy")
    folders = tmp_path / "a", tmp_path / "b"
    run_bigexpr("rank", *folders, "--rank-by", "balanced_accuracy", "--out", tmp_path / "merged")
    for name in ("ranking.tsv", "scores.tsv", "tests.tsv", "genes.tsv", "rules.tsv", "verdict.txt"):
        assert (tmp_path / "merged" / name).read_text() == (tmp_path / "both" / name).read_text()
    narrowed = bigexpr.rank(tmp_path / "merged", only="*knn*")
    assert narrowed.ranking.equals(compare(KNN).ranking)
    assert set(narrowed.genes["selection"]) == {"anova+forest10"}
    with pytest.raises(InputError, match="No workflow matches"):
        bigexpr.rank(narrowed, only="svm")


def test_the_same_workflow_on_other_genes_is_kept_apart(compare):
    merged = bigexpr.rank([compare(SVM), compare(SVM, low_variance=0.8)])
    assert set(merged.ranking["workflow"]) == {SVM, f"{SVM}@2"}
    assert (
        set(merged.genes["selection"]) == set(merged.ranking["selection"]) == {"anova", "anova@2"}
    )


@pytest.mark.parametrize(
    ("settings", "difference"),
    [
        ({"seed": 1}, "draws"),
        ({"reps": 3}, "draws"),
        ({"where": "patient!=p1"}, "samples"),
        ({"classes": ["B=B/ALL", "other=T,né"]}, "classes"),
    ],
)
def test_other_draws_are_refused(compare, settings, difference):
    with pytest.raises(InputError, match=f"different {difference}"):
        bigexpr.rank([compare(SVM, reps=2), compare(KNN, **{"reps": 2} | settings)])


def test_a_folder_that_is_no_comparison_is_refused(tmp_path):
    with pytest.raises(InputError, match="finished comparison"):
        bigexpr.rank(tmp_path)
    (tmp_path / "trials.npz").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(InputError, match="damaged"):
        bigexpr.rank(tmp_path)


@pytest.mark.parametrize("name", [SVM, KNN, ENSEMBLE])
def test_a_workflow_can_be_trained_saved_and_applied(arrays, tmp_path, name):
    trained = bigexpr.train(arrays[0], "kind", samples=arrays[1], recipe=name, out=tmp_path / "m")
    tested = trained.predictions.set_index("sample")
    applied = bigexpr.predict(tmp_path / "m" / "model.zip", arrays[0][tested.index])
    shares = applied.predictions.set_index("sample").filter(like="p_")
    pd.testing.assert_frame_equal(shares, tested[list(shares)])
    assert "shares of a vote" in applied.summary()


@pytest.mark.parametrize("metric", ["accuracy", "auc"])
def test_a_perfect_score_on_few_donors_is_not_taken_for_certain(metric):
    matrix = simulate_matrix(20, 1500, seed=0, signal=30)
    found = bigexpr.compare(matrix, "label", grid=["auto", "ridge"], reps=5, rank_by=metric)
    expected = found.comparison.corrected
    assert (expected.value, expected.high) == pytest.approx((1, 1))
    assert expected.low < 0.9


def test_the_memory_that_a_refusal_names_is_enough(tmp_path):
    bigexpr.convert(simulate_matrix(300, 60_000, signal=3), tmp_path / "store")
    asked = {"grid": ["ranks", SVM], "reps": 2, "min_expression": 12}
    with pytest.raises(InputError, match="needs about") as refusal:
        bigexpr.compare(tmp_path / "store", "label", memory="450MB", **asked)
    named = re.findall(r"about (.+?B)", str(refusal.value))[0]
    assert len(bigexpr.compare(tmp_path / "store", "label", memory=named, **asked).ranking) == 2
