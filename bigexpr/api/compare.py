"""`compare` and `rank`, and their result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from bigexpr import __version__, defaults, journal, locations
from bigexpr.api.reported import ReportedResult, checked_formats
from bigexpr.api.result import RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands.cohort import Question, findable_genes, read_cohort, settings_for
from bigexpr.commands.compare import comparing
from bigexpr.commands.compare import rank as ranking
from bigexpr.commands.compare.checkpoints import Checkpoints
from bigexpr.commands.compare.comparing import Resampling
from bigexpr.commands.compare.trials import TRIALS_FILE, merge_trials, read_trials
from bigexpr.errors import InputError
from bigexpr.locations import Location
from bigexpr.outcomes.labels import Merges
from bigexpr.outcomes.metrics import Estimate
from bigexpr.outcomes.options import OutcomeOptions
from bigexpr.recipes.catalogue import Settings
from bigexpr.recipes.grid import GridEntries, resolve_grid
from bigexpr.report.tables import to_text

if TYPE_CHECKING:
    from bigexpr.report.page import Report


class CompareResult(ReportedResult):
    """Workflows ranked on the same draws.

    Attributes:
        ranking: a row for each workflow, best first, with means, spreads and recall by class.
        scores: a row for each workflow and draw.
        tests: the rest of the top ten against the best.
        genes: the share of draws in which each selection chose each gene.
        rules: in how many draws a rule for an awkward draw applied.
        best: the winner's name; `train(recipe=...)` takes any built-in one.
        corrected: what to expect of the winner, allowing for its having been picked.
        verdict: all that in a few sentences.
    """

    def __init__(
        self, run: RunRecord, comparison: ranking.Comparison, figure_formats: tuple[str, ...]
    ) -> None:
        super().__init__(run, figure_formats)
        self.comparison = comparison
        self.ranking: pd.DataFrame = comparison.ranking
        self.scores: pd.DataFrame = comparison.scores
        self.tests: pd.DataFrame = comparison.tests
        self.genes: pd.DataFrame = comparison.trials.genes
        self.rules: pd.DataFrame = comparison.trials.rules
        self.best: str = self.ranking["workflow"].iloc[0]
        self.corrected: Estimate = comparison.corrected
        self.verdict: str = comparison.verdict

    def summary(self) -> str:
        top = self.ranking[["workflow", *self.comparison.trials.outcome.measures, "sd"]]
        return "\n".join(
            [f"Means over {self.comparison.trials.draws}:", to_text(top, ranking.TOP), self.verdict]
        )

    def _build_report(self) -> Report:
        from bigexpr.report.compare import build

        return build(self.comparison)

    def _files(self) -> dict[str, Any]:
        tables = ("ranking", "scores", "tests", "genes", "rules")
        return {
            **{f"{name}.tsv": getattr(self, name) for name in tables},
            "verdict.txt": self.verdict + "\n",
            TRIALS_FILE: self.comparison.trials.to_bytes(),
            **self._report_files(),
        }


def compare(
    data: Any,
    label: str | None = None,
    *,
    value: str | None = None,
    time: str | None = None,
    event: str | None = None,
    out: Location | None = None,
    grid: GridEntries = "default",
    reps: int = defaults.REPS,
    resampling: str = "bootstrap",
    folds: int | None = None,
    rank_by: str | None = None,
    classes: Merges | None = None,
    group: str | None = None,
    study: str | None = None,
    covariates: str | Sequence[str] = (),
    low_variance: float | None = None,
    quantile: float = defaults.QUANTILE,
    min_expression: float = defaults.MIN_EXPRESSION,
    figure_formats: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> CompareResult:
    """Rank workflows by how well they predict an outcome in samples that they did not see.

    `grid` is "default", "classic", a workflow's name, a TOML file, a mapping of names to
    scikit-learn classifiers, or a list of any of these. A classifier may come after a gene
    selection, as in `{"lda": ("anova+forest30", LinearDiscriminantAnalysis())}`.

    With `out`, finished draws are kept in `<out>.unfinished`, and the same call resumes from them.
    """
    asked = OutcomeOptions(label, classes, None, value, time, event)
    question, how = (
        Question(asked, group, study, covariates),
        Resampling(resampling, reps, folds, rank_by),
    )
    settings, formats = (
        Settings(quantile, min_expression, low_variance),
        checked_formats(figure_formats),
    )
    for_classes = label is not None and not covariates
    resolve_grid(grid, settings, for_classes)  # A slip in it should not wait for the data.
    checkpoints = None if out is None else Checkpoints.beside(out, __version__)
    told = question.options | vars(how) | settings.options
    with running("compare", data, options, out, grid=grid, **told) as run:
        cohort = read_cohort(findable_genes(run.load(named_columns=question.columns)), question)
        recipes = resolve_grid(grid, settings_for(cohort, settings), for_classes)
        comparison = comparing.compare(cohort, recipes, how, run.seed, checkpoints)
        result = run.finish(CompareResult(run.record, comparison, formats))
    if checkpoints:
        checkpoints.remove()
    return result


def rank(
    comparisons: CompareResult | Location | Sequence[CompareResult | Location],
    *,
    out: Location | None = None,
    only: str | Sequence[str] = (),
    rank_by: str | None = None,
    figure_formats: str | Sequence[str] = (),
    overwrite: bool = False,
) -> CompareResult:
    """Merge, narrow and rank again comparisons that were made on the same draws. Nothing is fitted.

    `comparisons` are results of `compare`, or their folders; `only` is globs of workflow names.
    """
    given: list[Any] = [*comparisons] if isinstance(comparisons, list | tuple) else [comparisons]
    if not given:
        raise InputError("There is nothing to rank. Give one comparison or more.")
    formats, patterns = checked_formats(figure_formats), [only] if isinstance(only, str) else only
    with running("rank", given, {"overwrite": overwrite}, out, only=only, rank_by=rank_by) as run:
        runs, sources = [], []
        for number, each in enumerate(given, start=1):
            in_memory = isinstance(each, CompareResult)
            runs.append(each.comparison.trials if in_memory else read_trials(each))
            sources.append(f"Comparison {number}" if in_memory else locations.shown(each))
        trials = merge_trials(runs, sources)
        if patterns:
            narrowed = trials.only(patterns)
            journal.note(f"Keeping {len(narrowed.names):,} of the {len(trials.names):,} workflows.")
            trials = narrowed
        run.record.seed = trials.seed
        return run.finish(CompareResult(run.record, ranking.rank(trials, rank_by), formats))
