import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f, f_oneway
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import bigexpr
from bigexpr.datasets.leukaemia import all_matrix
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.stats import embedding, summaries
from bigexpr.store.writing import write_store
from tests import cohorts


def read(file):
    return pd.read_csv(file, sep="\t", dtype={"sample": str})


@pytest.fixture(scope="module")
def leukaemia():
    return bigexpr.explore(all_matrix(b_cell=True), "mol.biol")


def test_summary_of_all_is_the_studys(leukaemia):
    overall = leukaemia.values.iloc[0, 2:].astype(float).round(3).tolist()
    assert overall == [1.985, 4.122, 5.469, 5.624, 6.829, 14.045, 4.911]
    assert (leukaemia.values["count"] // 12_625).tolist() == [94, 10, 37, 5, 42]


def test_components_and_anova_of_all_agree_with_the_libraries(leukaemia):
    matrix, genes = all_matrix(b_cell=True), leukaemia.genes
    kept = matrix.values[genes["kept"]].T
    exact = PCA(10, svd_solver="full").fit_transform(StandardScaler().fit_transform(kept))
    np.testing.assert_allclose(leukaemia.embedding.filter(like="pc"), exact, atol=1e-7)
    labels = matrix.samples["mol.biol"].to_numpy()
    p_values = f_oneway(*(kept[labels == name] for name in set(labels))).pvalue
    np.testing.assert_allclose(genes["anova_p"].dropna(), p_values)
    np.testing.assert_allclose(genes["median"], np.median(matrix.values, axis=1))


def test_filter_ranking_and_clusters_of_all_are_the_studys(public_data, tmp_path):
    probes = public_data / "hgu95av2" / "probes.tsv"
    matrix = all_matrix(b_cell=True)
    bigexpr.explore(matrix, "mol.biol", genes=probes, low_variance=0.5414, out=tmp_path / "out")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert list(summary["dropped"].values()) == [1165, 19, 2856, 4648]
    assert (summary["n_genes_kept"], summary["n_genes_anova"]) == (3937, 745)
    sizes = (
        "13 14 15 15 15 17 17 17 18 18 18 19 19 19 20 20 21 21 22 22 23 24 29 30 34 34 45 52 54 60"
    )
    assert summary["cluster_sizes"][::-1] == list(map(int, sizes.split()))
    assert {"1635_at", "1674_at", "40504_at", "37015_at", "1467_at"} <= set(summary["top_genes"])


def test_command_writes_its_files(run_bigexpr, tmp_path):
    write_store(simulate_matrix(40, 800, signal=3), tmp_path / "store")
    out = tmp_path / "out"
    done = run_bigexpr("explore", tmp_path / "store", "--label", "label", "--out", out)
    assert "pass the filter" in done.stdout
    assert list(read(out / "genes.tsv"))[:5] == ["gene", "median", "iqr", "kept", "anova_p"]
    components = [f"pc{number}" for number in range(1, 11)]
    assert list(read(out / "embedding.tsv")) == ["sample", *components, "tsne1", "tsne2"]
    drawn, tabled = (
        {file.stem for file in out.glob(f"figures/*.{kind}")} for kind in ("svg", "tsv")
    )
    assert drawn == tabled
    assert (out / "report.html").read_text().count("<svg") == len(drawn) > 12


@pytest.mark.parametrize(("as_compendium", "workers"), [(False, None), (True, None), (True, 2)])
def test_a_store_gives_what_memory_gives(as_compendium, workers, tmp_path, monkeypatch):
    if as_compendium:
        monkeypatch.setattr(embedding, "MOST_SAMPLES_ON_ALL_GENES", 50)
        monkeypatch.setattr(embedding, "SCREENED_GENES", 60)
        monkeypatch.setattr(summaries, "MOST_EXACT_VALUES", 0)
    matrix = simulate_matrix(90, 2500, signal=3)
    write_store(matrix, tmp_path / "store")
    held = bigexpr.explore(matrix, "label")
    stored = bigexpr.explore(tmp_path / "store", "label", workers=workers)
    for name in ("values", "genes", "samples", "embedding"):
        pair = getattr(held, name), getattr(stored, name)
        pd.testing.assert_frame_equal(*pair, rtol=1e-9, check_dtype=False)
    assert (held.genes["in_pca"].sum() == 60) == as_compendium
    assert ("60 most variable genes" in held.to_html()) == as_compendium


def test_copies_strangers_and_shallow_libraries_are_named():
    matrix = simulate_matrix(60, 3000, n_repeated=0)
    values, names = matrix.values.copy(), matrix.samples.index
    random = np.random.default_rng(0)
    values[:, 1] = values[:, 0]
    values[:, 2] = random.permutation(values[:, 2])
    values[:, 3] = np.log2(random.poisson((2.0 ** values[:, 3] - 1) / 40) + 1)
    values[:, 4] = 0
    found = bigexpr.explore(replace(matrix, values=values))
    assert found.duplicates.to_numpy().tolist() == [[names[0], names[1], 0]]
    reasons = found.outliers.set_index("sample")["outlier"]
    assert set(reasons.index) == {names[2], names[3]}
    assert "far from" in reasons[names[2]]
    assert "small library" in reasons[names[3]]
    assert names[4] not in set(found.embedding["sample"])
    assert len(found.warnings) == 2


def test_a_batch_effect_is_found_and_said():
    matrix = all_matrix(b_cell=True).take_genes(np.arange(1500))
    second = (matrix.samples["mol.biol"] == "NEG").to_numpy() ^ (np.arange(94) % 12 == 0)
    shift = np.random.default_rng(0).normal(size=(1500, 1)) * second
    sheet = matrix.samples.assign(batch=np.where(second, "two", "one"))
    found = bigexpr.explore(
        replace(matrix, values=matrix.values + shift, samples=sheet), "mol.biol"
    )
    assert "“batch” explains 100% of the first" in found.summary()
    assert any("'batch' is confounded" in warning for warning in found.warnings)
    assert "embedding_by_batch" in found.figures


@pytest.mark.parametrize("labels", ["aab", "abc", "aaa", "aabbb"])
def test_tiny_cohorts_with_gaps_and_flat_genes_get_a_report(labels, tmp_path):
    values = np.random.default_rng(0).normal(size=(len(labels), 300))
    values[:, 0], values[:, 1], values[0, 2:9] = 1, np.nan, np.nan
    names = [f"s{i}" for i in range(len(labels))]
    data = pd.DataFrame(values.T, [f"g{i}" for i in range(300)], names)
    sheet = pd.DataFrame({"sample": names, "kind": list(labels)})
    found = bigexpr.explore(data, "kind", samples=sheet, unit="normalized", out=tmp_path / "out")
    assert np.isfinite(found.embedding.iloc[:, 1:]).all(axis=None)
    assert "nan" not in "".join(file.read_text() for file in tmp_path.glob("out/figures/*.svg"))


@pytest.mark.parametrize(
    ("n_samples", "arguments", "message"),
    [
        (2, {}, "needs 3 samples"),
        (20, {"label": "lable"}, "Did you mean 'label'"),
        (20, {"batch": "plate"}, "--batch: the samples have no column 'plate'"),
        (20, {"classes": ["a=tumor"]}, "Give --label with it"),
        (20, {"figure_formats": ["jpg"]}, "cannot be saved as 'jpg'"),
        (300, {"label": "sample"}, "shows 1 to 200"),
        (20, {"memory": "1MB"}, "--memory"),
    ],
)
def test_refusals(n_samples, arguments, message):
    matrix = simulate_matrix(300, 300).take_samples(np.arange(n_samples))
    with pytest.raises(bigexpr.InputError, match=message):
        bigexpr.explore(matrix, **arguments)


@pytest.mark.parametrize("outcome", [{"value": "dose"}, {"time": "months", "event": "died"}])
def test_the_gene_that_goes_with_any_outcome_is_found(outcome):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(8, 1, (80, 60))).add_prefix("g").add_prefix("s", axis=0)
    table["g7"] = 8 + 2 * (driver := random.normal(size=80))
    lasted, followed = np.exp(random.normal(3 - driver, 0.2)), random.uniform(10, 150, 80)
    columns = {"dose": driver, "months": np.minimum(lasted, followed), "died": lasted < followed}
    sheet = pd.DataFrame({"sample": table.index, **columns}).astype(str)
    sheet.loc[0, ["dose", "months"]] = ""
    found = bigexpr.explore(table.T, samples=sheet, unit="normalized", **outcome)
    assert found.top_genes["gene"].iloc[0] == "g7"
    medians = found.figure_tables["top_genes"].query("gene == 'g7'")
    assert medians["median"].is_monotonic_increasing
    assert "time" not in outcome or medians["class"].iloc[-1] == "shortest survival"
    groups = found.figure_tables["embedding_by_label"]["group"]
    assert sorted(groups.value_counts()) == [19, 20, 20, 20]


def test_the_filter_is_that_of_train_and_spares_a_rare_class():
    matrix = simulate_matrix(60, 300, n_repeated=0)
    is_rare, values = np.arange(60) < 6, matrix.values.copy()
    values[0] = 6 * is_rare
    sheet = matrix.samples.assign(label=np.where(is_rare, "rare", "usual"))
    matrix = replace(matrix, values=values, samples=sheet)
    kept = bigexpr.explore(matrix, "label").genes["kept"]
    trained = bigexpr.train(matrix, "label", test_fraction=0, folds=0)
    assert kept[0]
    assert kept.sum() == trained.metrics["n_genes_kept"]


def test_a_difference_between_studies_is_not_taken_for_one_between_classes():
    mixes = {"x": (20, 6, 4), "y": (5, 15, 10), "z": (4, 6, 20)}
    parts = [
        cohorts.arrays(sizes, seed=at, study=name, shift=1.5)
        for at, (name, sizes) in enumerate(mixes.items())
    ]
    cohort = cohorts.joined(parts)
    found = bigexpr.explore(cohort.matrix(), "label", low_variance=0)
    passed = found.genes["anova_p"].to_numpy() < 0.01
    assert passed[: cohorts.N_MARKERS].all()
    assert passed[cohorts.N_MARKERS :].sum() < 12
    assert "within each “study”" in found.summary()
    medians = found.figure_tables["top_genes"].pivot(index="gene", columns="class", values="median")
    markers = medians.loc[medians.index.isin(cohort.table.index[: cohorts.N_MARKERS])]
    np.testing.assert_allclose(markers["worse"] - markers["control"], 1, atol=0.5)

    values = cohort.table.to_numpy().T
    designs = (
        pd.get_dummies(cohort.sheet[c], dtype=float) for c in (["study"], ["study", "label"])
    )
    without, full = (np.square(values - x.to_numpy() @ np.linalg.pinv(x) @ values) for x in designs)
    ratios = (without - full).sum(axis=0) / 2 / (full.sum(axis=0) / (90 - 5))
    np.testing.assert_allclose(found.genes["anova_p"], f.sf(ratios, 2, 90 - 5), rtol=1e-3)


def test_classes_that_are_whole_studies_are_compared_across_them_with_a_warning():
    healthy, ill = cohorts.arrays((20,), study="h"), cohorts.arrays((0, 20), seed=1, study="i")
    found = bigexpr.explore(cohorts.joined([healthy, ill]).matrix(), "label", batch="study")
    assert found.genes["anova_p"].min() < 0.001
    assert "within each" not in found.summary()
    assert any("confounded" in warning for warning in found.warnings)
