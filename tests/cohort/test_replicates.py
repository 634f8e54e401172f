"""Samples of one specimen share a donor, and those of different people never do."""

import numpy as np
import pandas as pd
import pytest

from bigexpr import journal
from bigexpr.cohort.replicates import check_samples
from bigexpr.cohort.sketches import middle_ranks
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.inputs.loading import Reading, load_matrix
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import within_sample_ranks
from bigexpr.store.unit import Unit
from tests import cohorts

COUNTS = cohorts.counts({"normal": 30, "tumor": 30}, n_genes=3000).table.to_numpy().T
ARRAYS = np.log2(COUNTS + np.random.default_rng(0).uniform(8, 12, COUNTS.shape))


def as_matrix(values, unit="counts"):
    """From (sample, gene) values."""
    samples = pd.DataFrame(index=[f"s{at}" for at in range(len(values))])
    genes = pd.DataFrame(index=range(values.shape[1]))
    return Matrix(values.astype(np.float32).T, genes, samples, Unit.parse(unit))


def linked(values, unit="counts"):
    """Each sample's donor, numbered in order of appearance."""
    matrix = as_matrix(values, unit)
    return pd.factorize(check_samples(matrix, matrix.samples.index.to_numpy(object))[0])[0].tolist()


SCALES = {
    "counts": lambda counts: counts,
    "log2-counts": lambda counts: np.log2(counts + 1).round(2),
    "tpm": lambda counts: 1e6 * counts / counts.sum(axis=1, keepdims=True),
    "ranks": within_sample_ranks,
}
REPEATS = {
    "copied": lambda random: COUNTS,
    "resampled": lambda random: random.poisson(COUNTS),
    "thinned": lambda random: random.binomial(COUNTS, 0.5),
    "rescaled and rounded": lambda random: np.round(0.37 * COUNTS),
    "resampled and rescaled": lambda random: 3 * random.poisson(COUNTS),
}


@pytest.mark.parametrize("unit", SCALES)
@pytest.mark.parametrize("repeat", REPEATS)
def test_sequencing_replicates_are_linked(repeat, unit):
    both = np.vstack([COUNTS, REPEATS[repeat](np.random.default_rng(1))]).astype(float)
    assert linked(SCALES[unit](both), unit) == 2 * list(range(60))


def test_counts_are_linked_with_a_twentieth_of_the_reads_or_logged():
    for other in (np.random.default_rng(2).binomial(COUNTS, 0.05), np.log2(COUNTS + 1)):
        assert linked(np.vstack([COUNTS, other])) == 2 * list(range(60))


@pytest.mark.parametrize(
    "other",
    [ARRAYS + 1, 1.3 * ARRAYS, ARRAYS.round(), 2**ARRAYS, ARRAYS + np.sin(1e3 * ARRAYS) / 50],
)
def test_copies_of_arrays_are_linked(other):
    assert linked(np.vstack([ARRAYS, other]), "normalized") == 2 * list(range(60))


def test_copies_of_a_panel_are_linked():
    panel = ARRAYS[:, :40]
    assert linked(np.vstack([panel, panel + 1]), "normalized") == 2 * list(range(60))


def test_every_replicate_of_a_specimen_joins_one_donor():
    resampled = np.random.default_rng(3).poisson(COUNTS[:20], (2, 20, 3000))
    assert linked(np.vstack([*resampled, *resampled])) == 4 * list(range(20))


@pytest.mark.parametrize("n_genes", [1, 2, 10, 30, 120, 3000])
@pytest.mark.parametrize("share", [1, 0.03, 0.003, 0.0003])
def test_people_are_not_linked_by_few_genes_or_few_reads(n_genes, share):
    counts = np.random.default_rng(4).binomial(COUNTS[:, :n_genes], share) + 1.0
    for unit, scale in SCALES.items():
        assert linked(scale(counts), unit) == list(range(60)), unit


def test_featureless_noise_is_not_linked():
    random = np.random.default_rng(5)
    with journal.recording() as said:
        assert linked(random.poisson(500, (50, 1000))) == list(range(50))
        assert linked(random.normal(size=(50, 1000)), "normalized") == list(range(50))
    assert not said.warnings


def test_a_simulation_without_people_keeps_its_samples_apart_but_for_copies():
    counts = np.random.default_rng(6).poisson(COUNTS[0], (30, 3000))
    with journal.recording() as said:
        assert linked(np.vstack([counts, counts[:2]])) == [*range(30), 0, 1]
    assert "simulated people" in said.warnings[0]


def test_a_specimen_that_is_repeated_often_among_people_is_one_donor():
    counts = np.random.default_rng(6).poisson(COUNTS[0], (15, 3000))
    assert linked(np.vstack([counts, COUNTS[1:31]])) == [0] * 15 + list(range(1, 31))


def test_known_donors_are_joined_and_unusable_samples_named():
    values = np.vstack([COUNTS[:4], COUNTS[0], np.zeros((2, 3000))])
    with journal.recording() as said:
        donors, usable = check_samples(as_matrix(values), np.array(list("aabcdef"), dtype=object))
    assert "".join(donors) == "aabcaef"
    assert usable.tolist() == [True] * 5 + [False] * 2
    assert [change.names for change in said.changes] == [("s5", "s6"), ("s4",)]


def test_pairs_are_found_among_thousands_and_in_chunks():
    import dask.array as da

    logged = simulate_matrix(4000, 1000, n_repeated=0, n_tissues=3).values.T
    resampled = np.random.default_rng(7).poisson(2 ** logged[:300] - 1)
    matrix = as_matrix(np.vstack([logged, np.log2(resampled + 1)]), "log2-counts")
    lazy = Matrix(da.from_array(matrix.values, 700), matrix.genes, matrix.samples, matrix.unit)
    for each in (matrix, lazy):
        donors = check_samples(each, matrix.samples.index.to_numpy(object))[0]
        assert pd.factorize(donors)[0].tolist() == [*range(4000), *range(300)]


def test_ranks_are_those_of_pandas():
    values = np.random.default_rng(8).poisson(20, (9, 256)).astype(np.float32)
    values[:, ::17] = np.nan
    expected = pd.DataFrame(values).rank(axis=1, na_option="top") - 1
    np.testing.assert_array_equal(middle_ranks(values), np.floor(expected))


@pytest.mark.parametrize(
    ("folder", "unit", "has_replicates"),
    [
        ("cohorts/wang_colorectal", "counts", False),
        ("studies/tuberculosis/gse107991", "counts", False),
        ("studies/tuberculosis/gse34608", "normalized", False),
        ("studies/age/blood_gse94438", "normalized", False),
        ("studies/single/gtex_toil", "log2-tpm+0.001", True),  # K-562, and one muscle twice
    ],
)
def test_public_cohorts_have_only_their_own_replicates(public_data, folder, unit, has_replicates):
    matrix = load_matrix(public_data / folder / "matrix.tsv.gz", Reading(unit=unit))
    names = matrix.samples.index
    donors = check_samples(matrix, names.to_numpy(object))[0]
    assert (len(set(donors)) < len(names)) == has_replicates
    assert all(name[:9] == donor[:9] for name, donor in zip(names, donors, strict=True))
