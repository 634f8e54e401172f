"""Recipes fitted on one side of each split, and scored on the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pandas as pd

from bigexpr import cluster, journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError
from bigexpr.evaluate.splits import Split
from bigexpr.learners.classic.workflow import Workflow, bytes_needed, training_set, try_together
from bigexpr.outcomes.outcome import Readout
from bigexpr.recipes.recipe import Fitted, Recipe
from bigexpr.steps.step import Block, Memo, apply_steps, fit_steps, narrowed
from bigexpr.store.matrix import loadable_bytes

NOTHING_TO_LEARN = "the draw held one class or one donor, so no gene was used"
_COPIES_IN_A_FIT = 4  # of the values: the training samples, filtered, normalised and in the solver


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One split's test samples. Selections are in the order of `by_selection`.

    Attributes:
        scores: (recipe, test sample, k).
        chosen: (selection, gene), true where some model used the gene.
        rules: for each selection, the rule that had to be applied, or "".
        table: if asked for, the recipe's calls, indexed by the samples' positions.
        readout: what made those calls.
    """

    scores: np.ndarray
    chosen: np.ndarray
    rules: np.ndarray
    table: pd.DataFrame | None = None
    readout: Readout | None = None


@dataclass(frozen=True, eq=False)
class Entrants:
    """Recipes, with the cohort that each starts from.

    Attributes:
        prepared: by the recipe's position, the cohort after steps that were fitted once.
        preparation: a sentence on each of those steps.
    """

    recipes: Sequence[Recipe]
    cohort: Cohort
    prepared: dict[int, tuple[Cohort, np.ndarray]]
    preparation: tuple[str, ...] = ()

    @classmethod
    def as_in_their_study(cls, recipes: Sequence[Recipe], cohort: Cohort) -> Entrants:
        """Classic workflows get their label-free steps fitted once, on all samples."""
        recipes, prepared = list(recipes), {}
        methods: list[str] = []
        memo: Memo = {}
        loaded: dict[int, Cohort] = {}
        for at, recipe in enumerate(recipes):
            if isinstance(recipe.learner, Workflow):
                once = tuple(takewhile(lambda step: not step.sees_outcome, recipe.steps))
                done = fit_steps(once, cohort, memo)
                if id(done.cohort) not in loaded:
                    _require_memory(3 * done.cohort.matrix.values.nbytes, done.cohort)
                    loaded[id(done.cohort)] = done.cohort.on(done.cohort.matrix.load())
                genes = narrowed(done.frozen, np.arange(cohort.matrix.n_genes))
                prepared[at], methods = (loaded[id(done.cohort)], genes), [*methods, *done.methods]
                recipes[at] = replace(recipe, normalising=(), shaping=recipe.steps[len(once) :])
        return cls(recipes, cohort, prepared, tuple(filter(None, dict.fromkeys(methods))))


def selection_name(recipe: Recipe) -> str:
    """A recipe that is no classic workflow chooses its own genes."""
    return recipe.learner.selection_name if isinstance(recipe.learner, Workflow) else recipe.name


def by_selection(recipes: Sequence[Recipe]) -> dict[str, list[int]]:
    """The positions of the recipes that share each selection."""
    groups: dict[str, list[int]] = {}
    for position, recipe in enumerate(recipes):
        groups.setdefault(selection_name(recipe), []).append(position)
    return groups


def evaluate(
    entrants: Entrants, splits: Sequence[Split], seed: int, tables: bool = False
) -> Iterator[HeldOut]:
    """Each split is one task, and every step that is left is fitted afresh in it."""
    if not splits:
        return
    each, held = _bytes_needed(entrants, splits[0])
    _require_memory(held + each, entrants.cohort)
    with cluster.threads_within(each, held):
        yield from cluster.map_tasks(_try_split, splits, entrants, seed, tables)


def _bytes_needed(entrants: Entrants, split: Split) -> tuple[int, int]:
    """What each split takes, and what is held beside them."""
    matrix, prepared = entrants.cohort.matrix, dict(entrants.prepared.values())
    held = matrix.values.nbytes * matrix.in_memory
    each = 0
    for cohort in prepared:
        workflows = [entrants.recipes[at].learner for at in entrants.prepared]
        drawn = training_set(split.training(cohort), 0)
        more, in_turn = bytes_needed([w for w in workflows if isinstance(w, Workflow)], drawn)
        each, held = (
            each + more + 2 * cohort.features.nbytes,
            held + cohort.features.nbytes + in_turn,
        )
    if len(entrants.prepared) < len(entrants.recipes):
        # A fit's copies grow with the limit, to half of it. Count them as under a limit that is
        # enough, or the one that a refusal names would be refused too.
        enough = max(cluster.resources().memory, 2 * (cluster.OVERHEAD_BYTES + each + held))
        size, most = matrix.values.nbytes, loadable_bytes(enough)
        each += _COPIES_IN_A_FIT * min(size, most)
        held += size * (size <= most and not matrix.in_memory)
    return each, held


def _require_memory(needed: int, cohort: Cohort) -> None:
    cluster.require_memory(
        needed,
        f"Resampling {len(cohort):,} samples of {cohort.matrix.n_genes:,} genes",
        "use fewer samples (--where) or genes (--min-expression, --low-variance)",
    )


def _try_split(split: Split, entrants: Entrants, seed: int, tables: bool) -> HeldOut:
    cohort, recipes, groups = entrants.cohort, entrants.recipes, by_selection(entrants.recipes)
    known = cohort.outcome.take(np.flatnonzero(split.copies))
    present, columns = known.present()
    can_learn = known.varies and len(set(cohort.donors[split.copies > 0])) > 1
    if tables and not (can_learn and len(columns) == len(known.blind_scores())):
        raise InputError("A fold leaves too little to train on. Give more --folds, or --folds 0.")
    scores = np.full((len(recipes), split.tested.sum(), len(known.blind_scores())), -np.inf)
    chosen = np.zeros((len(groups), cohort.matrix.n_genes), bool)
    rules, table, readout = [], None, None
    sides: dict[int, tuple[Cohort, Cohort]] = {}
    memo: Memo = {}
    for number, positions in enumerate(groups.values()):
        recipe, rule = recipes[positions[0]], ""
        start, genes = entrants.prepared.get(positions[0], (cohort, None))
        if id(start) not in sides:
            sides[id(start)] = replace(split.training(start), outcome=present), split.test(start)
        training, test = sides[id(start)]
        if not can_learn:
            found, used, rule = present.blind_scores(), np.empty(0, int), NOTHING_TO_LEARN
        elif genes is not None:
            found, used, rule = _try_workflows(
                [recipes[at] for at in positions], training, test, split, memo
            )
            used = genes[used]
        else:
            with journal.muted():
                shared = memo if len(groups) > 1 else None
                fitted = recipe.fit(training, seed, tables and split.flagged, shared)
                used, readout = fitted.named_columns, fitted.model.readout
                found, table = _call(fitted, test, split) if tables else (fitted.scores(test), None)
        scores[np.ix_(np.array(positions), np.arange(len(test)), columns)] = found
        chosen[number, used] = True
        rules.append(rule)
    return HeldOut(scores, chosen, np.array(rules), table, readout)


def _try_workflows(
    recipes: list[Recipe], training: Cohort, test: Cohort, split: Split, memo: Memo
) -> tuple[np.ndarray, np.ndarray, str]:
    with journal.muted():
        shaped = fit_steps(recipes[0].shaping, training, memo)
    features = apply_steps(shaped.frozen, Block(test.features, test.matrix.unit)).values
    workflows = [recipe.learner for recipe in recipes if isinstance(recipe.learner, Workflow)]
    scores, used, rule = try_together(workflows, training_set(shaped.cohort, split.seed), features)
    return scores, narrowed(shaped.frozen, np.arange(test.matrix.n_genes))[used], rule


def _call(fitted: Fitted, test: Cohort, split: Split) -> tuple[np.ndarray, pd.DataFrame]:
    positions = np.flatnonzero(split.tested)
    if not split.flagged:
        scores = fitted.scores(test)
        return scores, fitted.model.calls(scores).set_axis(positions)
    found = fitted.predict(test)
    scores = found.scores if len(found.scores) == len(test) else fitted.scores(test)
    return scores, found.table.set_axis(positions[found.positions])
