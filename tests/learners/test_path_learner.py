import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest

from bigexpr import cluster, journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners import path as paths
from bigexpr.learners import penalised
from bigexpr.learners.path import in_chunks, solver_kernels
from bigexpr.learners.path.sketch import Sketch
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.survival import Survival
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit
from tests.learners.optimality import KINDS, examine, family_of, simulate


def matrix_of(features, chunk=None):
    values = features.T if chunk is None else da.from_array(features.T, (-1, chunk))
    genes, samples = (pd.DataFrame(index=np.arange(n).astype(str)) for n in values.shape)
    return Matrix(values, genes, samples, Unit.parse("normalized"))


def cohort_of(kind, features, truth, chunk=None, **more):
    if kind == "cox":
        outcome = Survival("time", "event", truth[0].astype(float), truth[1] == 1)
        more["studies"] = truth[2].astype(str).astype(object)
    elif kind == "gaussian":
        outcome = Measurement("value", truth)
    else:
        outcome = Classes("label", tuple(np.unique(truth).astype(str)), truth)
    return Cohort.of(matrix_of(features, chunk), outcome, **more)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(in_chunks, "SPARE_GENES", (30, 30))
    monkeypatch.setattr(in_chunks, "PASS_VALUES", 100_000)


@pytest.mark.parametrize("kind", KINDS)
def test_learns_each_outcome_beside_a_covariate(kind):
    features, truth, _ = simulate(kind, 200, seed=1)
    covariates = pd.DataFrame({"age": 60 + 10 * features[:, 0].astype(float)})
    cohort = cohort_of(kind, features[:, 1:].copy(), truth, covariates=covariates)
    fit = penalised.Path().fit(cohort, 0)
    scores = fit.predictor.scores(cohort.features, covariates.to_numpy())

    assert set(np.argsort(-fit.predictor.gene_weights(149))[:3]) == {0, 1, 2}
    assert fit.predictor.covariate_coefficients.any()
    assert scores.shape == fit.held_out.shape == (200, len(cohort.outcome.blind_scores()))
    assert np.corrcoef(scores[:, -1], fit.held_out[:, -1])[0, 1] > 0.95
    if kind == "cox":
        assert abs(scores.mean()) < 1e-6
        assert fit.tuning.index_chosen == fit.tuning.index_best
        assert "for each study" in fit.method
    else:
        assert fit.tuning.index_chosen < fit.tuning.index_best


def test_a_donors_samples_count_as_one_patient():
    features, truth, _ = simulate("cox")
    donors = np.repeat(np.arange(60), np.arange(60) % 3 + 1)
    once = cohort_of("cox", features, truth)
    repeated = cohort_of("cox", features[donors], truth[:, donors], donors=donors)
    grids = [penalised.Path().fit(cohort, 0).tuning.values[:10] for cohort in (once, repeated)]
    np.testing.assert_allclose(*grids, rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("donors", [[0, 0, 0], [0, 0, 1], [0, 1, 2]], ids=str)
@pytest.mark.parametrize(("screen", "chunk"), [(None, None), (5, None), (None, 2), (5, 2)])
@pytest.mark.usefixtures("small_batches")
def test_tiny_cohorts(kind, donors, screen, chunk):
    features, truth, _ = simulate(kind, 3)
    covariates = pd.DataFrame({"sex": [0.0, 1, 1]})
    cohort = cohort_of(kind, features, truth, chunk, donors=np.array(donors), covariates=covariates)
    fit = penalised.Path(screen=screen).fit(cohort, 0)
    assert np.isfinite([fit.held_out, fit.predictor.scores(features, covariates.to_numpy())]).all()
    lists = penalised.Path(screen=screen).best_genes(cohort, np.tri(3, dtype=bool), 2)
    assert len(lists[0]) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_screened_noise_scores_as_noise(kind):
    _, truth, _ = simulate(kind, 90)
    noise = np.random.default_rng(5).normal(6, 1, (90, 3000)).astype(np.float32)
    cohort = cohort_of(kind, noise, truth)
    tuning = penalised.Path(screen=20).fit(cohort, 0).tuning
    assert len(tuning.genes) <= 20
    assert tuning.cv_mean.min() > 0.93 * tuning.cv_mean[0]

    # Whereas the same genes, chosen once for all folds, seem to predict.
    leaky = penalised.Path().fit(cohort.on(cohort.matrix.take_genes(tuning.genes)), 0).tuning
    assert leaky.cv_mean.min() < 0.93 * leaky.cv_mean[0]


def test_stopping_at_the_limit_is_said(monkeypatch):
    monkeypatch.setattr(solver_kernels, "MAX_NEWTON_STEPS", 1)
    cohort = cohort_of("binomial", *simulate("binomial")[:2])
    with journal.recording() as said:
        assert "limit of steps" in penalised.Path().fit(cohort, 0).method
        penalised.Path().best_genes(cohort, np.ones((1, 60), bool), 5)
    assert ["limit of steps" in warning for warning in said.warnings] == [True, True]


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("kind", KINDS)
def test_the_path_in_chunks_is_the_path_in_memory(kind):
    features, truth, folds = simulate(kind, 120, 800, seed=1)
    # Gene 500 says nothing by itself, but cancels the noise of gene 0.
    features[:, 500] = noise = np.random.default_rng(0).normal(0, 1.5, 120)
    features[:, 0] += noise
    rng = np.random.default_rng(1)
    settings = {
        "l1_ratio": 0.9,
        "weights": rng.uniform(0.5, 2, 120),
        "covariates": features[:, 1:2] + rng.normal(size=(120, 1)),
        "penalty_factor": np.arange(800) != 700,
    }
    problems = [
        paths.Problem.of(values, family_of(kind, truth), **settings)
        for values in (features, matrix_of(features, 50))
    ]
    whole, chunked = (paths.cross_validate_path(each, folds, max_genes=60) for each in problems)

    np.testing.assert_allclose(chunked.lambdas, whole.lambdas, rtol=1e-5)
    np.testing.assert_array_equal(chunked.genes, whole.genes)
    np.testing.assert_allclose(chunked.cv_mean, whole.cv_mean, rtol=1e-3)
    (objectives, breaches), (expected, _) = (
        examine(path, problems[0], kind, truth, features, every=3) for path in (chunked, whole)
    )
    np.testing.assert_allclose(objectives, expected, rtol=1e-5)
    assert breaches.max() < 1e-3


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("kind", ["multinomial", "cox"])
def test_the_learner_gives_the_same_genes_from_chunks(kind):
    features, truth, _ = simulate(kind, 100, 600)
    whole, chunked = (cohort_of(kind, features, truth, chunk) for chunk in (None, 30))
    learner, trainings = penalised.Path(), np.random.default_rng(0).random((5, 100)) < 0.5
    one, other = (learner.fit(cohort, 0).predictor for cohort in (whole, chunked))
    np.testing.assert_array_equal(one.genes, other.genes)
    np.testing.assert_allclose(one.coefficients, other.coefficients, atol=2e-3)
    np.testing.assert_array_equal(
        *(learner.best_genes(cohort, trainings, 12) for cohort in (whole, chunked))
    )


@pytest.mark.usefixtures("small_batches")
def test_workers_give_the_genes_that_threads_give():
    cohort = cohort_of("cox", *simulate("cox", 100, 30_000)[:2], 40)
    with cluster.connect(memory="600MB"):
        on_threads = penalised.Path().best_genes(cohort, np.ones((1, 100), bool), 8)
    with cluster.connect(workers=2):
        on_workers = penalised.Path().best_genes(cohort, np.ones((1, 100), bool), 8)
    np.testing.assert_array_equal(on_threads, on_workers)


def test_a_sketch_bounds_every_gradient_with_few_vectors():
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.ones(50), 1) * (np.arange(50) > 4)
    limits = np.geomspace(1, 0.1, 30, dtype=np.float32)[:, None]
    residuals = (weights * np.tanh(limits * rng.normal(0, 3, 50))).astype(np.float32)
    genes = rng.normal(size=(50, 2000))
    genes /= np.sqrt(weights @ genes**2)
    sketch = Sketch(weights, 1, 40, 0.05)
    assert all(sketch.add(row[None], limit) for row, limit in zip(residuals, limits, strict=True))

    ((_, gradients, errors),) = sketch.gradients(sketch.finish().T @ genes)
    assert (np.abs(gradients - residuals @ genes / limits).max(axis=1) <= errors + 1e-5).all()
    assert 0 < errors.max() <= 0.05
    assert sketch.n_vectors < 10


def test_memory_follows_the_genes_in_play(monkeypatch):
    monkeypatch.setattr(in_chunks, "SPARE_GENES", (300, 300))
    monkeypatch.setattr(in_chunks, "PASS_VALUES", 2**20)
    features, truth, folds = simulate("gaussian", 6000, 5000)

    small, large = (
        paths.Problem.of(matrix_of(features[:n], 500), paths.Gaussian(truth[:n]))
        for n in (20, 6000)
    )
    paths.cross_validate_path(small, folds[:20], max_genes=3)  # Compiling takes memory too.
    tracemalloc.start()
    with cluster.connect(memory="500MB"):
        genes = paths.cross_validate_path(large, folds, max_genes=3).genes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set() < set(genes) < {0, 1, 2, 3}
    assert peak < features.nbytes / 2
