"""The distance behind `unlike-training`, on tissues and laboratories that it has not seen."""

import numpy as np
import pandas as pd
import pytest

from bigexpr.model.fingerprints import Fingerprints, choose_gene_sets, known, profile_digests
from bigexpr.model.marker_distance import marker_distances
from bigexpr.model.profile import Profile
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

N_GENES = 600
GENES = np.random.default_rng(0)
USUAL = GENES.normal(7, 2, N_GENES)
TISSUES = GENES.normal(0, 1.5, (8, N_GENES)) * (GENES.random(N_GENES) < 0.3)
LAYERS = GENES.normal(0, 2.0, (3, N_GENES)) * (GENES.random(N_GENES) < 0.3)
LABORATORIES = GENES.normal(0, 1.0, (8, N_GENES))


def draw(tissues, seed, mixed=0.0):
    random = np.random.default_rng(seed)
    layers = mixed * random.normal(size=(len(tissues), 3)) @ LAYERS
    noise = random.normal(0, 0.4, (len(tissues), N_GENES))
    return (USUAL + TISSUES[tissues] + layers + noise).astype(np.float32)


def as_matrix(levels):
    samples = pd.DataFrame(index=[f"s{at}" for at in range(levels.shape[1])])
    return Matrix(levels, pd.DataFrame(index=range(len(levels))), samples, Unit("normalized"))


def fit(levels, groups, studies=None, donors=None):
    studies = np.full(len(groups), "") if studies is None else studies.astype(str)
    return Profile.fit(as_matrix(levels.T), groups, studies, donors)[0]


def flagged(profile, levels):
    return (profile.distances(levels) > profile.distance_limit).mean()


GROUPS = np.arange(400) % 4
UNKNOWN = 4 + GROUPS


@pytest.fixture(scope="module")
def mixtures():
    return fit(draw(GROUPS, 1, mixed=1), GROUPS)


def test_unknown_tissues_show_beside_classes_that_are_mixtures(mixtures):
    assert 0.002 < flagged(mixtures, draw(np.tile(GROUPS, 3), 2, mixed=1)) < 0.04
    assert flagged(mixtures, draw(UNKNOWN, 3, mixed=1)) > 0.98


def test_a_distance_rests_on_its_own_sample_and_not_on_its_level(mixtures):
    levels = draw(GROUPS[:30], 4, mixed=1)
    levels[:10][np.random.default_rng(0).random((10, N_GENES)) < 0.2] = np.nan
    distances = mixtures.distances(levels)
    assert distances.tolist() == [mixtures.distances(row[None])[0] for row in levels]
    np.testing.assert_allclose(mixtures.distances(levels + 3), distances, rtol=0.01)


def test_absent_genes_neither_raise_nor_hide_the_flag(mixtures):
    known, unknown = draw(GROUPS, 5, mixed=1), draw(UNKNOWN, 6, mixed=1)
    known[:, ::3] = unknown[:, ::3] = np.nan
    assert flagged(mixtures, known) < 0.04
    assert flagged(mixtures, unknown) > 0.9
    assert mixtures.distances(np.full((1, N_GENES), np.nan))[0] == np.inf


def test_a_few_failed_samples_do_not_widen_the_limit():
    levels = draw(GROUPS, 1)
    levels[:6, 50:] = 0
    assert flagged(fit(levels, GROUPS), draw(UNKNOWN, 2)) == 1


def test_replicates_do_not_tighten_the_limit():
    donors = np.arange(120) % 40
    profile = fit(draw(GROUPS[:40], 1)[donors], GROUPS[donors], donors=donors)
    assert flagged(profile, draw(GROUPS, 2)) < 0.1


def test_chunks_change_nothing(mixtures):
    import dask.array as da

    lazy = as_matrix(da.from_array(draw(GROUPS, 1, mixed=1).T, (200, 70)))
    profile = Profile.fit(lazy, GROUPS, np.full(400, ""))[0]
    np.testing.assert_array_equal(profile.distance_percentiles, mixtures.distance_percentiles)


@pytest.mark.parametrize(("n_samples", "n_genes"), [(2, 600), (6, 1), (12, 3), (12, 600), (80, 60)])
@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("values", ["drawn", "constant", "gaps"])
def test_awkward_training_sets_give_a_limit(n_samples, n_genes, n_groups, values):
    groups = np.arange(n_samples) % n_groups
    levels = draw(groups, 1)[:, :n_genes] * (values != "constant")
    if values == "gaps":
        levels[np.random.default_rng(0).random(levels.shape) < 0.2] = np.nan
    profile = fit(levels, groups)
    assert profile.class_means.shape == (n_groups, n_genes)
    assert np.isfinite([profile.distance_limit, *profile.distance_percentiles]).all()
    assert np.isfinite(profile.calibrated(levels[:3], groups[:3]).distance_limit)


def test_a_new_laboratory_passes_a_model_of_several():
    groups, studies = GROUPS[:200] % 2, np.arange(200) // 40
    profile = fit(draw(groups, 1) + LABORATORIES[studies], groups, studies)
    new = draw(groups[:120], 2) + LABORATORIES[5 + studies[:120]]
    assert flagged(profile, new) < 0.1
    assert flagged(fit(draw(groups, 1) + LABORATORIES[studies], groups), new) > 0.5


@pytest.mark.parametrize("known", [[0, 0, 0], [0, 0, 0, 1, 1, 1], [0, 1] * 25])
@pytest.mark.parametrize("n_studies", [1, 4])
def test_calibrated_flags_mark_a_laboratory_s_own_outliers(known, n_studies):
    groups, studies = GROUPS[:160] % 2, np.arange(160) * n_studies // 160
    profile = fit(draw(groups, 1) + LABORATORIES[studies], groups, studies)
    shift, known = 2 * LABORATORIES[7], np.array(known)
    ordinary, foreign = draw(groups, 2) + shift, draw(UNKNOWN, 3) + shift
    assert profile.has_shifted(profile.distances(ordinary))

    local = profile.calibrated(draw(known, 4) + shift, known)
    assert flagged(local, ordinary) < 0.03
    assert flagged(local, foreign) > 0.98
    assert not local.has_shifted(local.distances(ordinary))


def test_samples_like_training_s_have_not_shifted(mixtures):
    distances = mixtures.distances(draw(GROUPS, 7, mixed=1))
    assert sum(map(mixtures.has_shifted, distances.reshape(-1, 10))) == 0


def test_format_1_keeps_its_distance_and_can_be_calibrated():
    means = (USUAL + TISSUES[:2]).astype(np.float32)
    profile, levels = Profile(means, np.linspace(1, 2, 101)), draw(GROUPS % 2, 1) + 1
    gaps = levels - means[GROUPS % 2]
    expected = (2 * (-gaps.min(axis=1)).clip(0) + gaps.max(axis=1)) / 3
    np.testing.assert_allclose(profile.distances(levels), expected, rtol=1e-5)
    assert profile.distance_limit == 1.99
    moved = levels + LABORATORIES[0]
    assert flagged(profile.calibrated(moved[:6], GROUPS[:6] % 2), moved) == 0


@pytest.mark.parametrize("n_genes", [1, 37, 3500])
@pytest.mark.parametrize("level_counts", [False, True])
def test_marker_distances_follow_their_definition(n_genes, level_counts):
    rng = np.random.default_rng(n_genes)
    means = rng.normal(6, 2, (3, n_genes)).astype(np.float32)
    levels = means[np.arange(9) % 3] + rng.standard_t(3, (9, n_genes)) + rng.normal(size=(9, 1))
    levels[1:4, 1::3], levels[4], levels[5] = np.nan, np.nan, np.sort(levels[5])

    def defined(row):
        gaps = (row - means)[:, ~np.isnan(row)]
        if not gaps.size:
            return np.inf
        gaps = gaps if level_counts else gaps - gaps.mean(axis=1, keepdims=True)
        ordered, extreme = np.sort(gaps[np.square(gaps).sum(axis=1).argmin()]), len(gaps.T) // 1000
        return (2 * max(-ordered[extreme], 0) + max(ordered[-1 - extreme], 0)) / 3

    found = marker_distances(levels, means, level_counts)
    np.testing.assert_allclose(found, [defined(row) for row in levels], atol=1e-4)


@pytest.mark.parametrize("distinct", [3, 10**6])
def test_a_training_sample_is_known_however_many_of_its_values_tie(distinct):
    levels = np.random.default_rng(0).integers(0, distinct, (30, 400)).astype(np.float32)
    sets = choose_gene_sets(levels.mean(axis=0))
    prints = Fingerprints(sets, known(profile_digests(levels[:20], sets)), np.empty(0))
    assert prints.know_profiles(profile_digests(levels, sets)).tolist() == [1] * 20 + [0] * 10
