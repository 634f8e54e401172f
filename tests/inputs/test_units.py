import numpy as np
import pandas as pd
import pytest

import bigexpr
from bigexpr import InputError
from bigexpr.inputs.ingestion import Room
from bigexpr.inputs.loading import Reading, load_matrix
from bigexpr.inputs.unit_checks import check_declared
from bigexpr.store.scales import to_linear
from bigexpr.store.unit import Unit

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(RANDOM.lognormal(1, 3.5, 3000).clip(max=1e5), (20, 3000)).astype(float)
EXPECTED = np.where(RANDOM.random(COUNTS.shape) < 0.25, COUNTS * 1.037, COUNTS).round(2)
CPM = COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e6
FPKM = CPM / RANDOM.lognormal(3, 1, 3000)
TPM = FPKM / FPKM.sum(axis=1, keepdims=True) * 1e6
ARRAY = RANDOM.normal(7, 2, COUNTS.shape)


def named(values):
    return pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)


def load(values, in_doubt=None, **how):
    return load_matrix(named(values), Reading(**how), in_doubt).unit


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_samples", [1, 20])
@pytest.mark.parametrize(
    ("values", "unit"),
    [
        (COUNTS, "counts"),
        (EXPECTED, "counts"),
        (COUNTS.clip(max=5), "counts"),
        (np.log2(EXPECTED + 1).round(4), "log2-counts"),
        (np.log2(COUNTS + 1).round(2), "log2-counts"),
        (np.log2(COUNTS.clip(max=4) + 1), "log2-counts"),
        (np.log2(COUNTS + 0.5), "log2-counts+0.5"),
        (CPM, "cpm"),
        (TPM.round(2), "tpm"),
        (np.log2(TPM.round(2) + 0.001).round(4), "log2-tpm+0.001"),
        (np.log2(CPM + 1), "log2-cpm"),
        (np.log1p(COUNTS).round(4), "ln-counts"),
        (np.log10(EXPECTED + 1), "log10-counts"),
        (np.log1p(TPM).round(3), "ln-tpm"),
        (np.log10(TPM + 0.01).round(4), "log10-tpm+0.01"),
        (ARRAY, "normalized"),
        ((ARRAY * 100 - 600).round(), "normalized"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_evident_units(values, unit, n_samples, dtype):
    assert load(values[:n_samples].astype(dtype)) == Unit.parse(unit)


@pytest.mark.parametrize(
    "values",
    [
        FPKM,
        np.log2(FPKM + 1).round(4),
        np.log2(FPKM + 1).round(1),
        np.log2(FPKM + 0.001),
        np.log1p(FPKM),
        np.log2((COUNTS + 2) / COUNTS.sum(axis=1, keepdims=True) * 1e5),
        COUNTS + 10,
        COUNTS * 0,
    ],
)
def test_doubt_asks(values):
    with pytest.raises(InputError, match="--unit"):
        load(values)


@pytest.mark.parametrize(
    ("values", "unit", "message"),
    [
        (np.log2(COUNTS + 1), "counts", r"\(0 to 16.*logarithms. Pass --unit log2-counts\+1"),
        (np.log2(FPKM + 1), "counts", "look like logarithms"),
        (np.log2(TPM + 1), "tpm", "log2-tpm"),
        (ARRAY - 7, "counts", "negative. Pass --unit normalized"),
        (COUNTS, "log2-counts", "too large"),
        (np.log10(TPM + 1), "log2-tpm", "another base. Pass --unit log10-tpm"),
        (np.log1p(COUNTS), "log2-fpkm", "another base. Pass --unit ln-counts"),
        (np.log2(FPKM + 1), "fpkm", "look like logarithms"),
        (TPM, "counts", "sums to a million. Pass --unit tpm"),
        (COUNTS * 3, "tpm", "far more than a million. Pass --unit counts"),
    ],
)
def test_impossible_declarations_are_refused(values, unit, message):
    with pytest.raises(InputError, match=message):
        load(values, unit=unit)
    with pytest.raises(InputError, match=message):
        check_declared(values, Unit(unit))


def test_one_negative_value_anywhere_is_found():
    values = COUNTS.copy()
    values[1, 7] = -1
    with pytest.raises(InputError, match=r"\(-1 to"):
        load(values, unit="counts")


def test_a_pseudocount_that_is_not_given_is_read_off_the_floor():
    assert load(np.log2(FPKM + 0.001).round(4), unit="log2-fpkm") == Unit("log2-fpkm", 0.001)


def test_the_models_unit_settles_doubt_only_if_it_fits():
    assert load(COUNTS + 10, Unit("counts")) == Unit("counts")
    assert load(FPKM, Unit("fpkm")) == Unit("fpkm")
    assert load(TPM, Unit("counts")) == Unit("tpm")
    for values, unit in ((FPKM, "counts"), (FPKM, "log2-fpkm"), (np.log2(FPKM + 1), "log2-counts")):
        with pytest.raises(InputError, match="--unit"):
            load(values, Unit(unit))


@pytest.mark.parametrize("depth", [0.1, 10])
@pytest.mark.parametrize("declared", [None, "log2-cpm"])
def test_edgers_logged_cpm_gives_back_its_cpm(depth, declared):
    """As cpm(log=TRUE) defines them: a prior count of 2, scaled to each library."""
    rng = np.random.default_rng(1)
    counts = rng.poisson(
        COUNTS.mean(axis=0) * depth * rng.uniform(0.5, 2, (20, 1)) * np.linspace(0.01, 1, 3000)
    )
    sizes = counts.sum(axis=1, keepdims=True) * rng.lognormal(0, 0.1, (20, 1))
    prior = 2 * sizes / sizes.mean()
    logs = np.log2((counts + prior) / (sizes + 2 * prior) * 1e6)
    unit = load(logs, unit=declared)
    assert unit.name == "log2-cpm"
    np.testing.assert_allclose(to_linear(logs, unit), counts / sizes * 1e6, rtol=0.01)


def test_logarithms_without_a_common_floor_have_no_pseudocount():
    voom = np.log2((COUNTS + 0.5) / np.linspace(2, 30, 20)[:, None])
    assert load(voom[:, COUNTS.min(axis=0) > 0], unit="log2-cpm") == Unit("log2-cpm", 0)


def old_array(noise):
    rng = np.random.default_rng(2)
    signal = 2 ** (rng.normal(7, 1.8, 3000) + rng.normal(0, 0.3, (20, 3000)))
    return (signal + rng.normal(0, noise, signal.shape)).round().clip(1)


@pytest.mark.parametrize("n_samples", [1, 20])
def test_an_old_arrays_whole_numbers_are_not_counts(n_samples):
    logs = np.log2(old_array(0)[:n_samples]).round(4)
    assert load(logs) == load(logs, Unit("log2-counts")) == Unit("normalized")


def test_nor_are_they_where_noise_reaches_zero():
    assert load(np.log2(old_array(30)), Unit("log2-counts")) == Unit("normalized")
    with pytest.raises(InputError, match="do not show their unit"):
        load(old_array(30) - 1, Unit("counts"))


@pytest.mark.parametrize("n_genes", [60, 3000])
def test_an_array_is_not_taken_for_a_models_counts(n_genes):
    assert (
        load(ARRAY[:, :n_genes].clip(0.5, None) + ARRAY[:, :n_genes] / 99, Unit("log2-counts")).name
        == "normalized"
    )
    with pytest.raises(InputError, match="--unit"):
        load(2 ** ARRAY[:, :n_genes], Unit("counts"))


def test_natural_logarithms_are_not_taken_for_a_models_log2(told):
    fpkm = np.tile(TPM, 5) / 12
    assert load(np.log2(fpkm + 1), Unit("log2-fpkm")) == Unit("log2-fpkm")
    for logs in (np.log1p(fpkm), np.log10(fpkm + 1)):
        with pytest.raises(InputError, match="ln- or log10-"):
            load(logs, Unit("log2-fpkm"))
    assert not told.warnings
    load(np.log1p(fpkm), unit="log2-fpkm")
    assert "too small for so many genes" in told.warnings[0]


@pytest.mark.parametrize("other", [TPM, FPKM, np.log2(COUNTS + 1)])
@pytest.mark.parametrize("declared", [None, "counts"])
def test_a_matrix_pasted_from_two_units_is_refused(other, declared):
    with pytest.raises(InputError, match=r"not in one unit: 's10'.* and 's0'"):
        load(np.vstack([(COUNTS + (COUNTS > 0) * 4)[:10], other[10:]]), unit=declared)


def test_logged_tpm_is_found_among_tpm_where_most_genes_are_faint():
    values = np.tile(TPM, 2) / 20
    values[1] = np.log2(values[1] + 1)
    with pytest.raises(InputError, match="'s1' look like logarithms"):
        load(values, unit="fpkm")


def test_an_unrounded_array_among_rounded_ones_is_no_second_unit():
    values = (ARRAY * 100 - 600).round()
    values[5] += 0.3
    assert load(values) == Unit("normalized")


@pytest.mark.parametrize("way", ["memory", "store", "files"])
@pytest.mark.parametrize(
    ("most", "odd"), [(COUNTS, TPM), (TPM, COUNTS), (TPM * 0.7, np.log2(COUNTS + 1))]
)
def test_one_sample_in_another_unit_is_found_among_many(most, odd, way, tmp_path):
    def run(values):
        data = named(values).T
        if way == "files":
            for name in data:
                data[name].to_csv(tmp_path / f"{name}.txt", sep="\t", header=False)
            data = tmp_path / "*.txt"
        elif way == "store":
            data.to_csv(data := tmp_path / "matrix.csv")
        room = Room(0 if way == "store" else 2**30)
        return load_matrix(data, Reading(unit="fpkm"), room=room)

    values = np.vstack([most, most])
    values[[1, 2, 3]] *= np.arange(3000) % 500 == 0  # Failed libraries must not hide it.
    values = values + (values > 0) * 4 * (most is not TPM)
    assert run(values).n_samples == 40
    values[22] = odd[0]
    with pytest.raises(InputError, match=r"not in one unit.*'s22'"):
        run(values)


@pytest.mark.parametrize("unit", ["log2-counts", "log2-tpm", "log2-fpkm"])
@pytest.mark.parametrize("n_samples", [1, 6])
def test_an_array_floored_at_zero_is_not_taken_for_logged_sequencing(unit, n_samples, told):
    rng = np.random.default_rng(3)
    light = rng.lognormal(4, 2.2, 12_000) * rng.lognormal(0, 0.2, (n_samples, 12_000))
    scanned = 1 / (1 / light + 1 / 30_000)
    logs = np.log2((scanned - 10).clip(1))
    with pytest.raises(InputError, match="do not show their unit"):
        load(logs, Unit(unit))
    library = np.log2(light * (light > 10) / (1 if unit == "log2-counts" else 10) + 1)
    assert load(library, Unit(unit)) == Unit(unit)
    load(logs, unit=unit)
    assert "Check --unit" in told.warnings[0]


@pytest.mark.parametrize(("scale", "unit"), [(np.asarray, "counts"), (np.log2, "log2-counts")])
def test_one_huge_value_is_named_in_any_sample(scale, unit, told):
    values = COUNTS + 1
    load(scale(values), unit=unit)
    assert not told.warnings
    values[1, 7] = 4e9
    load(scale(values), unit=unit)
    assert "In 's1'" in told.warnings[0]
    assert "'g7'" in told.warnings[0]


def test_base_coverage_is_not_counts():
    bases = COUNTS * 150 + (COUNTS > 0) * RANDOM.integers(-70, 0, COUNTS.shape)
    assert load(np.tile(bases, 3)) == Unit("coverage")
    assert load(np.tile(COUNTS, 3) + (np.tile(COUNTS, 3) > 1000) * 10**6) == Unit("counts")


def test_values_changed_after_saving_do_not_keep_their_unit(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq
    import zarr

    store, export = tmp_path / "store.zarr", tmp_path / "export.parquet"
    bigexpr.convert(named(COUNTS), store)
    bigexpr.export(store, export)
    saved = pq.read_table(export)
    columns = [pa.array(np.log1p(c)) if pa.types.is_floating(c.type) else c for c in saved.columns]
    pq.write_table(pa.table(columns, schema=saved.schema), export)
    zarr.open_array(store / "expression", mode="r+")[:] = TPM.T
    for changed, unit in ((export, "ln-counts"), (store, "tpm")):
        with pytest.raises(InputError, match=f"changed since.*--unit {unit}"):
            load_matrix(changed)
        assert load_matrix(changed, Reading(unit=unit)).unit == Unit(unit)


def test_recount3s_files_say_that_they_hold_coverage(write):
    text = "##annotation=G026\n##date.generated=2020\ngene_id\ta\tb\nA\t150\t0\nB\t7500\t225\n"
    assert load_matrix(write(text)).unit == Unit("coverage")


@pytest.mark.parametrize(
    ("values", "unit", "left"),
    [(TPM, "tpm", [5e5, 25e4, 25e4]), (EXPECTED * 9, "counts", [1.5, 2.5, 0.7])],
)
def test_a_failed_library_is_no_second_unit(values, unit, left):
    values = values.copy()
    values[0] = 0
    values[0, :3] = left
    assert load(values, unit=unit) == Unit(unit)
