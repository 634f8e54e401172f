"""Several whole matrices: their sheets, genes, probes and units."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import bigexpr
from bigexpr import InputError, cluster
from bigexpr.cohort.health import usable_samples
from bigexpr.inputs import human
from bigexpr.inputs.gene_names import annotated
from bigexpr.inputs.loading import Reading, load_matrix
from bigexpr.inputs.meeting import whole_inputs
from bigexpr.inputs.origins import short_names
from bigexpr.inputs.probes import line_up, one_platform, shared_genes
from bigexpr.store.unit import Unit

GENES = [f"gene{n}" for n in range(300)]
SYMBOLS = ["ESR1", "TP53", "ERBB2", "FOXA1"]


def counts(genes, samples, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.poisson(rng.lognormal(2, 3, (len(genes), 1)), (len(genes), len(samples)))
    return pd.DataFrame(values.astype(float), list(genes), list(samples)).rename_axis("gene")


def array(genes, samples, seed=0):
    values = np.random.default_rng(seed).normal(7, 2, (len(genes), len(samples)))
    return pd.DataFrame(values.round(3), list(genes), list(samples)).rename_axis("gene")


def table(matrix):
    return pd.DataFrame(matrix.load().values, matrix.genes.index, matrix.samples.index)


def sheet(names, labels, **columns):
    return pd.DataFrame({"sample": list(names), "label": list(labels), **columns})


@pytest.fixture
def save(write):
    return lambda frame, name: write(frame.to_csv(index=bool(frame.index.name)), name)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["a/x.tsv", "b/y.tsv"], ["x.tsv", "y.tsv"]),
        (["t/a/out/m.tsv", "t/b/out/m.tsv"], ["a", "b"]),
        (["a/1/m", "a/2/m", "b/1/m"], ["a/1", "2", "b"]),
        (["the DataFrame"] * 2, ["the DataFrame 1", "the DataFrame 2"]),
    ],
)
def test_inputs_are_named_by_what_tells_them_apart(paths, names):
    assert short_names(paths) == names


def test_each_sheet_serves_the_ids_that_it_has(told):
    data = [counts(GENES, "ab"), counts(GENES, "cd")]
    ages = pd.DataFrame({"sample": list("ad"), "age": [30, 60]})
    sheets = [sheet("dc", "yx"), sheet("ab", "xy").rename(columns=str.title), ages, sheet("z", "x")]
    samples = load_matrix(data, Reading(samples=sheets)).samples
    assert samples[["label", "age"]].to_numpy().T.tolist() == [list("xyxy"), ["30", "", "", "60"]]
    assert "sample sheet 4 is not used" in told.warnings[0]
    with pytest.raises(InputError, match="gives 'a' the label 'y', and another sheet 'x'"):
        load_matrix(data[0], Reading(samples=[sheet("ab", "xy"), sheet("ab", "yy")]))


@pytest.mark.parametrize("way", ["order", "folder", "name", "column", "fit"])
def test_one_name_in_two_studies_gets_each_its_own_row(way, save):
    names = ["S1", "S2", "S3"], ["S1", "S2", "S4" if way == "fit" else "S3"]
    files = ("north.csv", "south.csv") if way != "folder" else ("north/m.csv", "south/m.csv")
    data = [save(counts(GENES, own), file) for own, file in zip(names, files, strict=True)]
    north, south = sheet(names[0], "xxy", site="north"), sheet(names[1], "yzz", site="South")
    sheets = {
        "order": [north, south],
        "folder": [save(south, "south/s.csv"), save(north, "north/s.csv")],
        "name": [save(south, "south_sheet.csv"), save(north, "about north.csv")],
        "column": pd.concat([south, north], ignore_index=True),
        "fit": [south, north],
    }[way]
    assert "".join(load_matrix(data, Reading(samples=sheets)).samples["label"]) == "xxyyzz"


@pytest.mark.parametrize("given", [sheet(["S1", "S2"], "xy"), sheet(["S1", "S2"] * 2, "xyyx")])
def test_one_name_in_two_studies_and_one_sheet_is_asked_about(given):
    data = [counts(GENES, ["S1", "S2"], seed) for seed in (0, 1)]
    with pytest.raises(InputError, match=r"'S1', 'S2' may be different samples.*once for each"):
        load_matrix(data, Reading(samples=given))


def test_an_accession_in_two_series_is_one_sample():
    data = [counts(GENES, ["GSM1000", name]) for name in ("GSM1001", "GSM1002")]
    given = sheet(["GSM1000", "GSM1001", "GSM1002"], "xyz")
    assert "".join(load_matrix(data, Reading(samples=given)).samples["label"]) == "xyxz"


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("own_source", [False, True])
def test_analyses_use_the_genes_that_all_matrices_measured(stored, own_source, save, tmp_path):
    small, large = counts(GENES[:100], "abc"), counts(GENES[::-1], "def", 1)
    small.iloc[3, 0] = np.nan
    data = [save(small, "small/m.csv"), save(large, "large/m.csv")]
    given = sheet("abcdef", "xyxyxy", **{"source": "blood"} if own_source else {})
    if stored:
        bigexpr.convert(data, tmp_path / "all.zarr", samples=given)
        data, given = tmp_path / "all.zarr", None
        assert bigexpr.open(data).sizes["gene"] == 300
    matrix = usable_samples(load_matrix(data, Reading(samples=given)))
    np.testing.assert_array_equal(table(matrix), small.join(large))
    assert matrix.in_memory != stored
    inputs = whole_inputs(matrix.take_samples(np.array([0, 5])))
    assert inputs is None if stored else list(inputs) == ["small", "large"]
    for kept, n_genes in (("a,b", 100), ("d,e", 300)):
        assert load_matrix(data, Reading(where=f"sample={kept}")).n_genes == n_genes


def test_a_short_file_of_one_sample_costs_nobody_their_genes(save, write, tmp_path):
    data = [save(counts(GENES, "abc"), "m.csv"), write("gene0\t5\ngene1\t0\n", "short.txt")]
    bigexpr.convert(data, tmp_path / "all.zarr")
    for given in (data, tmp_path / "all.zarr"):
        matrix = load_matrix(given)
        assert (matrix.n_genes, whole_inputs(matrix)) == (300, None)
        assert list(usable_samples(matrix).samples.index) == list("abc")


def test_different_units_meet_as_ranks_on_shared_genes(save, tmp_path):
    reads, spots = counts(GENES, "abc"), array(GENES[100:][::-1], "de")
    reads["c"] = 0.0
    bigexpr.convert(reads, tmp_path / "reads.zarr")
    matrix = load_matrix([tmp_path / "reads.zarr", spots])
    assert (matrix.unit, matrix.in_memory) == (Unit("ranks"), False)
    expected = rankdata(reads.join(spots, how="inner").drop(columns="c"), axis=0) / 200
    np.testing.assert_allclose(table(usable_samples(matrix)), expected, rtol=1e-6)
    with pytest.raises(InputError, match=r"holds counts and .* holds normalized"):
        bigexpr.convert([reads, spots], tmp_path / "mixed.zarr")


def test_counts_and_their_logarithms_stay_counts():
    one, other = counts(GENES, "ab"), counts(GENES, "cd", 1)
    matrix = load_matrix([one, np.log2(other + 1)])
    assert matrix.unit == Unit("counts")
    np.testing.assert_allclose(table(matrix), one.join(other), rtol=1e-5)


def test_a_unit_is_given_once_for_all_or_once_for_each():
    data = [counts(GENES, "ab") * 0.37, 2 ** array(GENES, "cd")]
    assert load_matrix(data, Reading(unit=["fpkm", "normalized"])).unit == Unit("ranks")
    assert (
        load_matrix(data, Reading(unit=["fpkm", "normalized"], where="sample=a")).unit.name
        == "fpkm"
    )
    with pytest.raises(InputError, match="3 times for 2 inputs"):
        load_matrix(data, Reading(unit=["fpkm"] * 3))
    logged_and_not = [array(GENES, "ab"), data[1]]
    assert load_matrix(logged_and_not, Reading(unit="normalized")).unit == Unit("ranks")


def test_studies_without_a_gene_in_common_are_refused():
    with pytest.raises(InputError, match="No gene is in all of"):
        load_matrix([counts(GENES, "ab"), counts(GENES[:150], "cd"), counts(GENES[150:], "ef")])


def test_many_inputs_are_told_in_a_few_lines(save, told):
    data = [save(counts(GENES[n:], [f"a{n}", f"b{n}"], n), f"{n}/m.csv") for n in range(12)]
    sheets = [sheet([f"a{n}", f"b{n}"], "xy") for n in range(12)]
    load_matrix(data, Reading(samples=sheets))
    assert len(told.notes) == 2
    assert "Joined 12 inputs" in told.notes[1]
    assert "289 genes by 24 samples" in told.notes[1]


@pytest.fixture
def platforms():
    """Two arrays whose spots are both numbered from 1, with their gene tables."""
    genes = [["ESR1", "ESR1", "TP53", "ERBB2", "ESR1"], ["TP53", "FOXA1", "ESR1", "ERBB2", "ERBB2"]]
    data = [array(list("12345"), samples, n) for n, samples in enumerate(("ab", "cd"))]
    data[0].iloc[0, 0] = np.nan
    tables = [pd.DataFrame({"probe": list("12345"), "symbol": own}) for own in genes]
    means = [frame.groupby(own).mean() for frame, own in zip(data, genes, strict=True)]
    return data, tables, means


@pytest.mark.parametrize("stored", [False, True])
def test_probes_are_averaged_across_platforms(platforms, stored, tmp_path):
    data, tables, means = platforms
    reading = Reading(genes=tables, unit="normalized")
    if stored:
        bigexpr.convert(data, tmp_path / "all.zarr", genes=tables, unit="normalized")
        assert np.isfinite(bigexpr.open(tmp_path / "all.zarr").expression.values).sum() == 19
        data, reading = tmp_path / "all.zarr", Reading()
    joined = table(load_matrix(data, reading))
    np.testing.assert_allclose(joined.sort_index(), means[0].join(means[1], how="inner"), rtol=1e-6)


def test_studies_of_one_platform_keep_their_own_values(platforms):
    data, tables, means = platforms
    again = array(list("12345"), "ef", 2)
    reading = Reading(genes=[*tables, tables[1]], unit="normalized")
    joined = table(load_matrix([*data, again], reading))
    expected = pd.concat([*means, again.groupby(tables[1]["symbol"].to_numpy()).mean()], axis=1)
    np.testing.assert_allclose(joined.sort_index(), expected.dropna(), rtol=1e-6)


def test_equal_lists_are_one_platform_though_ids_differ_only_in_version():
    genes = pd.DataFrame(index=[f"NM_{n:06}.{version}" for n in range(20) for version in (1, 2)])
    assert one_platform([genes, genes.copy()])


def test_the_bad_one_of_many_small_inputs_is_named(save, write):
    data = [save(counts(GENES, [f"a{n}", f"b{n}"], n), f"{n}.csv") for n in range(5)]
    text = counts(GENES, "xy").to_csv() + "last,1\n"
    with pytest.raises(InputError, match=r"bad\.csv, line 302"):
        load_matrix([*data[:3], write(text, "bad.csv"), *data[3:]])


def test_a_models_probes_find_their_genes_on_another_platform(platforms):
    data, tables, means = platforms
    ours, theirs = (
        load_matrix(frame, Reading(genes=own, unit="normalized"))
        for frame, own in zip(data, tables, strict=True)
    )
    assert ours.n_genes == 5
    offered, rows = line_up(annotated(ours.genes), theirs)
    np.testing.assert_allclose(offered.values[rows], means[1].loc[tables[0]["symbol"]], rtol=1e-6)
    shared = shared_genes(ours, theirs.genes)
    np.testing.assert_allclose(table(shared).sort_index(), means[0], rtol=1e-6)
    assert list(shared_genes(ours, ours.genes[1:]).genes.index) == list("2345")


def test_a_probe_does_not_stand_in_for_another_of_its_platform():
    wanted = pd.DataFrame({"symbol": ["ESR1", "ESR1"]}, ["a_at", "b_at"])
    genes = pd.DataFrame({"probe": ["a_at", "c_at"], "symbol": "ESR1"})
    offered = load_matrix(array(genes["probe"], "ab"), Reading(genes=genes))
    assert list(line_up(wanted, offered)[1]) == [0, -1]


@pytest.mark.parametrize("unit", ["counts", "log2-counts"])
def test_repeated_rows_of_sequencing_are_summed(unit):
    reads = counts([*SYMBOLS, "ESR1"], "abc") + 1
    scaled = (lambda x: np.log2(x + 1)) if unit != "counts" else (lambda x: x)
    offered, rows = line_up(
        pd.DataFrame(index=SYMBOLS), load_matrix(scaled(reads), Reading(unit=unit))
    )
    expected = scaled(reads.groupby(level=0).sum().loc[SYMBOLS])
    np.testing.assert_allclose(offered.values[rows], expected, rtol=1e-6)


def test_in_predict_no_input_costs_another_a_gene():
    full, short = counts(GENES, "ab"), counts(GENES[:200], "cd")
    matrix = load_matrix([full, short], genes=pd.DataFrame(index=GENES[150:]))
    np.testing.assert_array_equal(table(matrix), full.join(short)[150:])


def test_the_breast_studies_keep_the_oestrogen_receptor(public_data):
    def load(*studies):
        folders = [public_data / "studies" / "breast_probes" / name for name in studies]
        sides = {side: [f / f"{side}.tsv" for f in folders] for side in ("samples", "genes")}
        return load_matrix([f / "matrix.tsv.gz" for f in folders], Reading(**sides))

    training, nki = load("vdx", "expo"), load("nki")
    assert set(whole_inputs(training)) == {"vdx", "expo"}
    for genes in (training.genes, shared_genes(training, nki.genes).genes):
        offered, rows = line_up(annotated(genes), nki)
        assert set(offered.genes.index[rows[genes["symbol"] == "ESR1"]]) == {"NM_000125"}
    assert "ESR1" in load("vdx", "nki").genes.index


def test_a_model_of_counts_is_shared_with_an_array_by_its_own_gene_table():
    symbols = human.column("symbol")[:200]
    ensembl = annotated(pd.DataFrame(index=symbols))["ensembl_id"]
    ensembl, names = ensembl[ensembl != ""], [f"s{n}" for n in range(24)]
    probes = pd.DataFrame({"probe": [f"{n}_at" for n in range(300)], "symbol": symbols[50:] * 2})
    spots = array(probes["probe"], "ab")
    how = {"samples": sheet(names, "xy" * 12), "label": "label", "folds": 0}
    result = bigexpr.train(counts(ensembl, names), genes=probes, shared_with=spots, **how)
    assert set(result.model.frozen.genes["symbol"]) <= set(symbols[50:])
    assert len(bigexpr.predict(result.model, spots, genes=probes).predictions) == 2


def test_joined_stores_are_ranked_on_workers_as_in_memory(tmp_path):
    data = [counts(GENES, "abc"), array(GENES[100:], "de")]
    stores = [tmp_path / "reads.zarr", tmp_path / "spots.zarr"]
    for frame, store in zip(data, stores, strict=True):
        bigexpr.convert(frame, store)
    with cluster.connect(None, 1, None):
        np.testing.assert_array_equal(table(load_matrix(stores)), table(load_matrix(data)))
