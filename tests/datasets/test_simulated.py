import numpy as np
import pandas as pd
import pytest

from bigexpr import cluster
from bigexpr.datasets.simulated import simulate_matrix, write_simulated_cohort
from bigexpr.inputs.barcodes import barcode_donor
from bigexpr.outcomes.reading import OutcomeOptions, read_outcome
from tests.outcomes.simulations import cross_validate, scored


def test_the_files_hold_the_matrix_whatever_the_number_of_threads(tmp_path):
    files = write_simulated_cohort(tmp_path, 300, 2400, seed=3)
    with cluster.connect(memory="100MB"):
        matrix = simulate_matrix(300, 2400, seed=3)
    header, first, *_ = files.matrix.read_text().splitlines()
    assert header.split("\t")[1:] == list(matrix.samples.index)
    assert first.split("\t")[1:] == [f"{value:.4f}" for value in matrix.values[0]]
    written = pd.read_csv(files.matrix, sep="\t", index_col=0)
    np.testing.assert_array_equal(written.to_numpy(np.float32), matrix.values)
    sheet = pd.read_csv(files.sheet, sep="\t", index_col=0)
    assert list(sheet.loc[matrix.samples.index, "label"]) == list(matrix.samples["label"])
    assert matrix.samples.index.duplicated().sum() == 2
    assert written.index.str.startswith("ENSGR").sum() == 2


def test_it_looks_like_toil():
    values = simulate_matrix(120, 12_000).values
    assert 0.46 < (values == 0).mean() < 0.54
    assert 30_500 < (np.quantile(values, 0.75, axis=1) >= 0.2).mean() * 60_498 < 33_500


def test_signal_sets_the_difference_between_the_classes():
    def largest_difference(signal):
        matrix = simulate_matrix(400, 500, signal=signal)
        tumor = (matrix.samples["label"] == "tumor").to_numpy()
        return np.abs(matrix.values[:, tumor].mean(1) - matrix.values[:, ~tumor].mean(1)).max()

    assert largest_difference(0) < 0.5 < 1 < largest_difference(5)


def test_given_ids_are_used_and_labels_follow_their_barcodes():
    names = ["TCGA-AA-0001-01", "TCGA-AA-0001-11", "GTEX-AAAA-0126-SM-1"]
    matrix = simulate_matrix(3, gene_ids=["a", "b"], sample_names=names)
    assert list(matrix.genes.index) == ["a", "b"]
    assert matrix.samples["label"].to_dict() == dict(
        zip(names, ["tumor", "normal", "normal"], strict=True)
    )


@pytest.mark.parametrize("options", [{"time": "time", "event": "event"}, {"value": "purity"}])
@pytest.mark.parametrize("signal", [0, 3])
def test_genes_show_the_clinic_as_far_as_there_is_signal(options, signal):
    matrix = simulate_matrix(600, 400, clinical=True, signal=signal, n_repeated=0)
    donors = np.array([barcode_donor(name) for name in matrix.samples.index])
    outcome = read_outcome(matrix.samples, OutcomeOptions(**options)).checked(donors)
    genes = matrix.values.T - matrix.values.mean(axis=1)
    rows, folds, scores = cross_validate(outcome, genes, donors=donors)
    found = scored(outcome, scores, rows, folds, donors).estimates
    assert (found["r"].low > 0 if "value" in options else found["c_index"].low > 0.5) == bool(
        signal
    )


def test_studies_shift_genes_and_keep_donors_whole():
    plain, shifted = simulate_matrix(90, 500), simulate_matrix(90, 500, n_studies=3)
    study, expressed = shifted.samples["study"], plain.values.min(axis=1) > 6
    assert study.groupby(study.index.map(barcode_donor)).nunique().max() == 1
    moved = pd.DataFrame((shifted.values - plain.values)[expressed].T).groupby(study.to_numpy())
    assert moved.mean().std(axis=1).tolist() == pytest.approx([0.5] * 3, abs=0.15)
    assert moved.std().max(axis=None) < 0.1
