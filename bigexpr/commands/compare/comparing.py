"""Compare workflows: prepare the data once, try each on every draw, and rank them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr import cluster, journal, locations
from bigexpr.commands.cohort import check_samples, label_cohort
from bigexpr.commands.compare.checkpoints import Checkpoints, digest
from bigexpr.commands.compare.rank import Comparison, rank
from bigexpr.commands.compare.trials import Trials
from bigexpr.errors import InputError, counted
from bigexpr.evaluate.resampling import Draws, make_draws
from bigexpr.evaluate.trial import ReducedCohort, Trial, by_selection, bytes_needed, try_draw
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.learners.classic.workflow import Workflow
from bigexpr.outcomes.labels import Merges
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.nonspecific import fit_nonspecific
from bigexpr.steps.normalization import fit_normalization, normalized_matrix
from bigexpr.store.matrix import Matrix

MOST_MISSING = 0.2


@dataclass(frozen=True)
class Settings:
    """Each is the option of that name."""

    label: str
    classes: Merges | None
    group: str | None
    resampling: str
    reps: int
    folds: int | None
    rank_by: str
    low_variance: float
    quantile: float
    min_expression: float
    seed: int


def compare(
    matrix: Matrix, workflows: list[Workflow], settings: Settings, checkpoints: Checkpoints | None
) -> Comparison:
    labelled = label_cohort(matrix, settings.label, settings.classes, settings.group)
    labelled, usable = check_samples(labelled)
    labelled = labelled.take(np.flatnonzero(usable))
    matrix, codes, donors = labelled.matrix, labelled.codes, labelled.donors.astype(str)
    draws = make_draws(
        codes, donors, settings.resampling, settings.reps, settings.folds, settings.seed
    )

    reduced, preparation = _reduce(matrix, int(np.bincount(codes).min()) / len(codes), settings)
    held = reduced.values.nbytes + 4 * len(workflows) * draws.copies.size
    _require_memory(held + 2 * reduced.values.nbytes, reduced)
    features, genes, filling = _complete(reduced.load())
    cohort = ReducedCohort(features, codes, donors, matrix.unit.is_sequencing)
    each, in_turn = bytes_needed(draws.copies[0], cohort, workflows)
    _require_memory(held + each + in_turn, reduced)
    journal.note(
        f"Trying {counted(len(workflows), 'workflow')} on {draws} of "
        f"{counted(len(codes), 'sample')} and {counted(len(genes), 'gene')}."
    )
    with journal.stage("resample"), cluster.threads_within(each, held + in_turn):
        tried = _try_draws(cohort, workflows, draws, settings.seed, checkpoints)
        calls, chosen, applied = _gather(tried, workflows, draws, len(genes))
    rules = _report_rules(_rules_of_draws(draws, codes) + applied, len(draws))
    names = [(each.name, each.selection_name, each.learner_name) for each in workflows]
    trials = Trials(
        label=settings.label,
        classes=labelled.classes,
        samples=matrix.samples.index.to_numpy(str),
        donors=donors,
        codes=codes,
        preparation=(preparation, *filling),
        draws=draws,
        workflows=pd.DataFrame(names, columns=["workflow", "selection", "learner"]),
        calls=calls,
        genes=_gene_shares(chosen / len(draws), list(by_selection(workflows)), genes),
        rules=rules,
        seed=settings.seed,
    )
    with journal.stage("rank"):
        return rank(trials, settings.rank_by)


def _reduce(matrix: Matrix, rarest_share: float, settings: Settings) -> tuple[Matrix, str]:
    """The label-free steps, and a sentence on them."""
    if not matrix.unit.is_sequencing:
        with journal.stage("filter"):
            kept = fit_nonspecific(matrix, settings.low_variance).kept
        return matrix.take_genes(np.flatnonzero(kept)), (
            f"The non-specific filter, with the {settings.low_variance:g} quantile of the IQRs as "
            f"its cut-off, kept {kept.sum():,} of {counted(len(kept), 'gene')}."
        )
    quantile = GeneFilter(settings.quantile).for_rarest_class(rarest_share).quantile
    fit = fit_normalization(matrix, quantile, settings.min_expression)
    journal.changed("gene", matrix.genes.index[~fit.kept], "dropped, low expression")
    return normalized_matrix(fit.matrix, fit), (
        f"The {fit.kept.sum():,} of {counted(len(fit.kept), 'gene')} whose {quantile:g} "
        f"quantile of log2(x + 1) is at least {settings.min_expression:g} were normalised by TMM "
        "and turned into log2 CPM."
        + " That quantile was set by the size of the rarest class."
        * (quantile > settings.quantile)
    )


def _complete(matrix: Matrix) -> tuple[np.ndarray, pd.DataFrame, list[str]]:
    """(sample, gene) features with nothing missing, their genes, and a sentence if any were."""
    features = matrix.values.T
    missing = np.isnan(features).mean(axis=0)
    if not missing.any():
        return features, matrix.genes, []
    kept = missing <= MOST_MISSING
    if not kept.any():
        raise InputError(
            f"Every gene is missing in over {MOST_MISSING:.0%} of the samples. "
            "Leave out the samples with many gaps, with --where or --keep."
        )
    features, genes, gapped = features.compress(kept, axis=1), matrix.genes[kept], missing[kept] > 0
    columns = features[:, gapped]
    features[:, gapped] = np.where(np.isnan(columns), np.nanmedian(columns, axis=0), columns)
    journal.changed("gene", matrix.genes.index[~kept], f"dropped, over {MOST_MISSING:.0%} missing")
    journal.changed("gene", genes.index[gapped], "with missing values, filled with the median")
    sentence = (
        f"Genes missing in over {MOST_MISSING:.0%} of the samples ({(~kept).sum():,}) were "
        f"dropped, and the gaps in {counted(gapped.sum(), 'gene')} were filled with its median."
    )
    return features, genes, [sentence]


def _require_memory(needed: int, reduced: Matrix) -> None:
    cluster.require_memory(
        needed,
        f"Comparing on {reduced.n_samples:,} samples and {reduced.n_genes:,} genes",
        "use fewer samples (--where) or genes (--min-expression, --low-variance)",
    )


def _try_draws(
    cohort: ReducedCohort,
    workflows: list[Workflow],
    draws: Draws,
    seed: int,
    checkpoints: Checkpoints | None,
) -> Iterator[tuple[int, Trial]]:
    """Each draw's number and trial: first those that an earlier run finished, then the rest."""
    seeds = np.random.SeedSequence([seed, 2]).generate_state(len(draws)).tolist()
    tasks = dict(enumerate(zip(draws.copies, seeds, strict=True)))
    if checkpoints:
        run = digest(checkpoints.version, workflows, *vars(cohort).values())
        keys, saved = [digest(run, *task) for task in tasks.values()], checkpoints.keys()
        for number, key in enumerate(keys):
            if key in saved and (trial := checkpoints.read(key)):
                del tasks[number]
                yield number, trial
        if saved:
            journal.note(_resuming(checkpoints, len(draws) - len(tasks), len(draws)))
    with journal.progress("Resampling", len(draws)) as advance:
        advance(len(draws) - len(tasks))
        trials = cluster.map_tasks(try_draw, tasks.values(), cohort, workflows)
        for number, trial in zip(tasks, trials, strict=True):
            if checkpoints:
                checkpoints.write(keys[number], trial)
            advance(1)
            yield number, trial


def _resuming(checkpoints: Checkpoints, finished: int, total: int) -> str:
    folder = locations.shown(checkpoints.folder)
    if finished:
        return f"Resuming: {finished:,} of {counted(total, 'draw')} were finished in {folder}."
    return f"Starting afresh: the draws in {folder} are of other data, workflows or settings."


def _gather(
    tried: Iterable[tuple[int, Trial]], workflows: list[Workflow], draws: Draws, n_genes: int
) -> tuple[np.ndarray, np.ndarray, Counter[tuple[str, str]]]:
    """All calls, and in how many draws each selection chose each gene and met each rule."""
    selections = list(by_selection(workflows))
    calls = np.empty((len(workflows), *draws.copies.shape), np.int16)
    chosen = np.zeros((len(selections), n_genes), int)
    applied: Counter[tuple[str, str]] = Counter()
    for number, trial in tried:
        calls[:, number] = trial.calls
        chosen += trial.chosen
        applied.update(
            pair for pair in zip(selections, trial.rules.tolist(), strict=True) if pair[1]
        )
    return calls, chosen, applied


def _rules_of_draws(draws: Draws, codes: np.ndarray) -> Counter[tuple[str, str]]:
    def lacking(present: np.ndarray) -> int:
        return int((present @ np.eye(codes.max() + 1)[codes] == 0).any(axis=1).sum())

    counts = {
        "a class was not drawn, so its samples counted as errors": lacking(~draws.tested),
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
