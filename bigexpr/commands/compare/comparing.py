"""Compare recipes: try each on every draw, and rank them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from bigexpr import journal, locations
from bigexpr.cohort.cohort import Cohort
from bigexpr.cohort.confounding import confounding_warnings
from bigexpr.commands.cohort import checked
from bigexpr.commands.compare.checkpoints import Checkpoints, digest
from bigexpr.commands.compare.rank import Comparison, checked_metric, rank
from bigexpr.commands.compare.trials import Trials
from bigexpr.errors import counted
from bigexpr.evaluate.evaluate import Entrants, HeldOut, by_selection, evaluate, selection_name
from bigexpr.evaluate.splits import Draws, make_draws
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.outcomes.outcome import Outcome
from bigexpr.recipes.recipe import Recipe
from bigexpr.steps.step import group_moments


@dataclass(frozen=True)
class Resampling:
    """Each is the option of that name."""

    resampling: str
    reps: int
    folds: int | None
    rank_by: str | None


def compare(
    cohort: Cohort,
    recipes: list[Recipe],
    how: Resampling,
    seed: int,
    checkpoints: Checkpoints | None,
) -> Comparison:
    metric = checked_metric(cohort.outcome, how.rank_by)
    cohort, usable = checked(cohort)
    cohort = cohort.take(np.flatnonzero(usable))
    draws = make_draws(cohort, how.resampling, how.reps, how.folds, seed)
    entrants = Entrants.as_in_their_study(recipes, cohort)
    journal.note(
        f"Trying {counted(len(recipes), 'workflow')} on {draws} of "
        f"{counted(len(cohort), 'sample')}."
    )
    if cohort.n_studies > 1 and draws.method != "studies":
        journal.note(
            f"Each draw mixes the {cohort.n_studies:,} studies, so its score is not that of "
            "another laboratory. --resampling studies gives that."
        )
    for warning in confounding_warnings(cohort):
        journal.warn(warning)
    _say_gaps(cohort)
    selections = list(by_selection(recipes))
    scores, chosen = (
        [np.empty(0)] * len(draws),
        np.zeros((len(selections), cohort.matrix.n_genes), int),
    )
    applied = _rules_of_draws(draws, cohort.outcome)
    with journal.stage("resample"):
        for number, held_out in _try_draws(entrants, draws, seed, checkpoints):
            scores[number] = held_out.scores.astype(np.float32)
            chosen += held_out.chosen
            applied.update(
                pair for pair in zip(selections, held_out.rules.tolist(), strict=True) if pair[1]
            )
    names = [
        (r.name, selection_name(r), getattr(r.learner, "classifier_name", r.name)) for r in recipes
    ]
    trials = Trials(
        outcome=cohort.outcome,
        samples=cohort.matrix.samples.index.to_numpy(str),
        donors=cohort.donors.astype(str),
        studies=cohort.studies.astype(str),
        preparation=entrants.preparation,
        draws=draws,
        workflows=pd.DataFrame(names, columns=["workflow", "selection", "learner"]),
        scores=np.concatenate(scores, axis=1),
        genes=_gene_shares(chosen / len(draws), selections, cohort.matrix.genes),
        rules=_report_rules(+applied, len(draws)),
        seed=seed,
        covariates=tuple(cohort.covariates.columns),
    )
    with journal.stage("rank"):
        return rank(trials, metric)


def _say_gaps(cohort: Cohort) -> None:
    """Each draw drops and fills for itself, and says nothing."""
    missing = 1 - group_moments(cohort).counts.sum(axis=0) / len(cohort)
    ids = cohort.matrix.genes.index
    journal.changed("gene", ids[missing > 0.5], "not used, mostly missing")
    journal.changed(
        "gene",
        ids[(missing > 0) & (missing <= 0.5)],
        "with missing values, filled in within each draw",
    )


def _try_draws(
    entrants: Entrants, draws: Draws, seed: int, checkpoints: Checkpoints | None
) -> Iterator[tuple[int, HeldOut]]:
    """Each draw's number and result: first those that an earlier run finished, then the rest."""
    splits = dict(enumerate(draws.splits(seed)))
    if checkpoints:
        run = digest(
            checkpoints.version,
            entrants.recipes,
            entrants.preparation,
            seed,
            *_content(entrants.cohort),
        )
        keys, saved = (
            [digest(run, s.copies, s.tested, s.seed) for s in splits.values()],
            checkpoints.keys(),
        )
        for number, key in enumerate(keys):
            if key in saved and (held_out := checkpoints.read(key)):
                del splits[number]
                yield number, held_out
        if saved:
            journal.note(_resuming(checkpoints, len(draws) - len(splits), len(draws)))
    with journal.progress("Resampling", len(draws)) as advance:
        advance(len(draws) - len(splits))
        for number, held_out in zip(
            splits, evaluate(entrants, [*splits.values()], seed), strict=True
        ):
            if checkpoints:
                checkpoints.write(keys[number], held_out)
            advance(1)
            yield number, held_out


def _content(cohort: Cohort) -> list[object]:
    """All that a draw's result depends on, however the values are chunked."""
    matrix, outcome = cohort.matrix, cohort.outcome
    values = [
        each for block in matrix.map_blocks(_digests, description="Checking") for each in block
    ]
    texts = cohort.donors.tolist(), cohort.studies.tolist(), cohort.covariates.to_dict("list")
    return [
        values,
        matrix.unit,
        matrix.genes.to_dict("list"),
        *texts,
        *(getattr(outcome, f.name) for f in fields(outcome)),
    ]


def _digests(block: np.ndarray) -> list[str]:
    return [digest(row) for row in block]


def _resuming(checkpoints: Checkpoints, finished: int, total: int) -> str:
    folder = locations.shown(checkpoints.folder)
    if finished:
        return f"Resuming: {finished:,} of {counted(total, 'draw')} were finished in {folder}."
    return f"Starting afresh: the draws in {folder} are of other data, workflows or settings."


def _rules_of_draws(draws: Draws, outcome: Outcome) -> Counter[tuple[str, str]]:
    def lacking(present: np.ndarray) -> int:
        return int(
            (present @ np.eye(outcome.groups.max() + 1)[outcome.groups] == 0).any(axis=1).sum()
        )

    counts = {
        "a class was not drawn, so its samples counted as errors": lacking(draws.copies > 0),
        "a class had no test sample, so it got no recall": lacking(draws.tested),
        "nobody was left out, so the draw was made again": draws.redrawn,
    }
    return Counter({("", rule): count for rule, count in counts.items()})


def _report_rules(applied: Counter[tuple[str, str]], n_draws: int) -> pd.DataFrame:
    rows = [(selection, rule, count) for (selection, rule), count in sorted(applied.items())]
    for selection, rule, count in rows:
        whose = f", for {selection}" if selection else ""
        journal.note(f"In {count:,} of {counted(n_draws, 'draw')}{whose}, {rule}.")
    return pd.DataFrame(rows, columns=["selection", "rule", "draws"])


def _gene_shares(shares: np.ndarray, selections: list[str], genes: pd.DataFrame) -> pd.DataFrame:
    """Within each selection, the most often chosen first; genes never chosen are left out."""
    selection, gene = np.nonzero(shares)
    order = np.lexsort([-shares[selection, gene], selection])
    selection, gene = selection[order], gene[order]
    return pd.DataFrame(
        {
            "selection": np.array(selections, object)[selection],
            "gene": genes.index[gene],
            "symbol": gene_symbols(genes)[gene],
            "share": shares[selection, gene],
        }
    )
