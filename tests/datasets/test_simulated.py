import numpy as np
import pandas as pd

from bigexpr import cluster
from bigexpr.datasets.simulated import simulate_matrix, write_simulated_cohort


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
