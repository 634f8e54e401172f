from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bigexpr
from bigexpr.datasets.leukaemia import all_matrix
from bigexpr.learners.classic.forest import forest_importance
from bigexpr.learners.classic.gene_clusters import cluster_genes
from bigexpr.learners.classic.training import TrainingSet
from bigexpr.stats.anova import matrix_moments
from bigexpr.steps.nonspecific import fit_nonspecific


def test_the_whole_cohort_is_there_with_every_digit():
    data = bigexpr.datasets.load_all()
    assert dict(data.sizes) == {"gene": 12_625, "sample": 128}
    assert data.attrs["unit"] == "normalized"
    # print(exprs(ALL)["1001_at", "01010"], digits = 17)
    assert data["expression"].sel(gene="1001_at", sample="01010") == 4.9325370052223505
    assert data["mol.biol"].sel(sample="01005") == "BCR/ABL"


def test_the_b_cell_samples_are_those_of_the_study():
    matrix = all_matrix(b_cell=True)
    assert matrix.samples["mol.biol"].value_counts().sort_index().tolist() == [10, 37, 5, 42]
    quartiles = np.quantile(matrix.values, [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(quartiles, [1.985, 4.122, 5.469, 6.829, 14.045], atol=0.0005)


def test_the_files_lose_nothing(tmp_path):
    matrix_file, sheet_file = bigexpr.datasets.write_all(tmp_path / "new", b_cell=True)
    matrix = all_matrix(b_cell=True)
    read = pd.read_csv(matrix_file, sep="\t", index_col=0, dtype=object).astype(float)
    np.testing.assert_array_equal(read, matrix.values)
    assert pd.read_csv(sheet_file, sep="\t", dtype=str)["sample"].tolist() == list(read.columns)


@pytest.fixture(scope="module")
def study(public_data):
    matrix = all_matrix(b_cell=True)
    probes = pd.read_csv(public_data / "hgu95av2" / "probes.tsv", sep="\t", dtype=str, index_col=0)
    matrix = replace(matrix, genes=probes.loc[matrix.genes.index])
    fit = fit_nonspecific(matrix, 0.5414)
    codes = np.unique(matrix.samples["mol.biol"], return_inverse=True)[1]
    passed = fit.kept & (matrix_moments(matrix, codes).p_values() < 0.01)
    return fit, matrix.take_genes(np.flatnonzero(passed)), codes


def test_the_filters_give_the_counts_of_the_study(study):
    fit, passed, _ = study
    assert list(fit.log.values()) == [1165, 19, 2856, 4648]
    assert (fit.kept.sum(), passed.n_genes) == (3937, 745)


def test_the_clusters_have_the_sizes_of_the_study(study):
    sizes = " ".join(map(str, np.sort(np.bincount(cluster_genes(study[1].values.T)))))
    assert sizes == (
        "13 14 15 15 15 17 17 17 18 18 18 19 19 19 20 20 21 21 22 22 23 24 29 30 34 34 45 52 54 60"
    )


def test_the_forest_ranks_the_probes_of_the_study_high(study):
    _, passed, codes = study
    importance = forest_importance(TrainingSet.of(passed.values.T, codes, seed=0))
    best = set(passed.genes.index[np.argsort(-importance)[:15]])
    assert {"1635_at", "1674_at", "40504_at", "37015_at", "1467_at"} <= best
