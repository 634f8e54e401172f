import numpy as np
import pytest

from bigexpr.outcomes.added_value import added_value_p
from tests.outcomes.simulations import KINDS, cross_validate, outcome_of


def p_value(kind, random, n=80, echo=0.0, own=0.0, copies=1, repeats=1, n_genes=30):
    covariates, hidden = random.normal(size=(n, 2)), random.normal(size=n)
    genes = random.normal(size=(n, n_genes))
    genes[:, :10] += echo * covariates[:, :1]
    genes[:, 10:20] += hidden[:, None]
    donors = np.repeat(np.arange(n), copies)
    outcome = outcome_of(kind, 1.2 * covariates[:, 0] + own * hidden, random).take(donors)
    (rows, folds, both), (_, _, alone) = (
        cross_validate(outcome, used[donors], covariates[donors], repeats=repeats, donors=donors)
        for used in (genes, genes[:, :0])
    )
    given = covariates[donors][rows], donors[rows], 0 * rows, folds
    return added_value_p(outcome.take(rows), both, alone, *given)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("design", [{}, {"echo": 1.5}, {"echo": 1.5, "copies": 3, "n": 50}])
def test_genes_that_add_nothing_rarely_seem_to(kind, design):
    random = np.random.default_rng(0)
    assert np.mean([p_value(kind, random, **design) < 0.05 for _ in range(100)]) <= 0.08


@pytest.mark.parametrize("kind", KINDS)
def test_genes_that_add_are_found(kind):
    random = np.random.default_rng(0)
    assert np.mean([p_value(kind, random, 120, echo=1, own=1.5) < 0.05 for _ in range(20)]) >= 0.8


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_without_genes_adds_nothing(kind):
    assert p_value(kind, np.random.default_rng(0), n_genes=0, repeats=2) == 1
