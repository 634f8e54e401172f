"""The evidence on a model's genes: their levels, whether they come again, and how few would do."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.learners.learner import Learner
from bigexpr.learners.panel import panel_curve
from bigexpr.learners.tuning import Tuning
from bigexpr.model.signature import signature_table
from bigexpr.recipes.recipe import Fitted, Recipe
from bigexpr.stats.splits import donor_split
from bigexpr.steps.step import group_moments

MOST_SAMPLES = 1000
N_HALVINGS = 4
_SHOWN_GENES = 30
# A half's list holds at most this share of the genes, and this many for each class, since a gene
# gets onto longer lists by luck.
_LIST_SHARE, _LIST_LENGTH = 1 / 16, 50
_SHORTEST_LIMIT = 10


@dataclass(frozen=True)
class GeneEvidence:
    """All from the training samples, and past `MOST_SAMPLES` of them partly from a random share.

    Attributes:
        table: as `coefficients.tsv`.
        tuning: the path and its inner cross-validation; None for recipes without one.
        tuning_symbols: the symbol of each of `tuning.genes`.
        levels: (sample, gene) of the table's first genes; `samples` has those samples' outcome.
        panel_sizes: `genes`, then the outcome's measures out of fold; empty for a workflow.
    """

    table: pd.DataFrame
    tuning: Tuning | None
    tuning_symbols: np.ndarray
    levels: np.ndarray
    samples: pd.DataFrame
    panel_sizes: pd.DataFrame


def gene_evidence(recipe: Recipe, fitted: Fitted, seed: int) -> GeneEvidence:
    model, tuning, everyone = fitted.model, fitted.fit.tuning, fitted.features
    rows = np.arange(len(everyone))
    if len(rows) > MOST_SAMPLES:
        drawn = donor_split(everyone.outcome.strata, rows, MOST_SAMPLES / len(rows), seed)
        rows = np.union1d(rows[drawn], np.unique(everyone.outcome.strata, return_index=True)[1])
    features = everyone.take(rows)
    features = features.on(features.matrix.load())
    table = signature_table(model)
    positions = table.pop("position").to_numpy()
    is_same = fitted.levels.matrix is everyone.matrix
    levels = features if is_same else fitted.levels.take(rows)
    values = (
        levels.matrix.take_genes(positions).load().values.T
        if len(table)
        else np.empty((len(rows), 0))
    )
    table = table.assign(**_level_columns(fitted.levels, levels, values, positions))
    panel_sizes = pd.DataFrame()
    if recipe.learner.ranks_genes:
        with journal.muted():
            panel_sizes = panel_curve(recipe.learner, features, seed)
            if len(table):
                signature = np.searchsorted(fitted.feature_columns, fitted.columns[positions])
                at = table.columns.get_loc("weight") + 1
                again, by_luck = _stability(recipe.learner, features, signature, seed)
                table.insert(at, "stability", again)
                table["stability_shuffled"] = by_luck
    tuned = fitted.features.matrix.genes.iloc[tuning.genes if tuning else []]
    samples = pd.DataFrame({"sample": levels.matrix.samples.index, **levels.outcome.truth()})
    return GeneEvidence(
        table, tuning, gene_symbols(tuned), values[:, :_SHOWN_GENES], samples, panel_sizes
    )


def _level_columns(
    everyone: Cohort, some: Cohort, values: np.ndarray, positions: np.ndarray
) -> dict[str, np.ndarray]:
    """Each class's deviation; without classes, how the gene by itself goes with the outcome."""
    if names := everyone.outcome.group_names:
        moments = group_moments(everyone)
        variances = (moments.squares / np.maximum(moments.counts - 1, 1))[:, positions]
        return {f"sd_{name}": np.sqrt(row) for name, row in zip(names, variances, strict=True)}
    target = some.outcome.targets(some.studies)[:, 0]
    both = pd.DataFrame(np.column_stack([target, values]))
    both = (both - both.groupby(some.studies).transform("mean")).fillna(0).to_numpy()
    lengths = np.maximum(np.linalg.norm(both, axis=0), 1e-12)
    return {"correlation": (both[:, 0] @ both / lengths)[1:] / lengths[0]}


def _stability(
    learner: Learner, cohort: Cohort, signature: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The share of halvings in which both halves, which share no donor, choose the gene too.

    Beside it, the mean of each ten places once the outcome is shuffled within studies.
    """
    longest = min(
        _LIST_SHARE * cohort.matrix.n_genes, _LIST_LENGTH * max(cohort.outcome.groups.max() + 1, 2)
    )
    length = min(len(signature), max(int(longest), _SHORTEST_LIMIT))
    random, shuffled = np.random.default_rng([seed, 3]), np.arange(len(cohort))
    for study in np.unique(cohort.studies):
        shuffled[cohort.studies == study] = random.permutation(shuffled[cohort.studies == study])
    noise = replace(cohort, outcome=cohort.outcome.take(shuffled))
    shares = []
    for each in (cohort, noise):
        seeds = random.integers(2**31, size=N_HALVINGS).tolist()
        halves = [each.folds(2, own) == side for own in seeds for side in (0, 1)]
        whole = [np.ones(len(cohort), bool)] * (each is noise)
        lists = learner.best_genes(each, np.array(halves + whole), length)
        genes = lists.pop() if whole else signature
        found = np.array([np.isin(genes, chosen) for chosen in lists])
        shares.append((found[::2] & found[1::2]).mean(axis=0))
    by_luck = pd.Series(np.pad(shares[1], (0, len(signature) - len(shares[1]))))
    return shares[0], by_luck.groupby(by_luck.index // 10).transform("mean").to_numpy()
