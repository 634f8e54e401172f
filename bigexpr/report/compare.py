"""The report of `compare`."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bigexpr.commands.compare.rank import LEVEL, TOP, Comparison, in_words
from bigexpr.errors import counted
from bigexpr.outcomes.outcome import LOWER_IS_BETTER
from bigexpr.report import wording
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import (
    FAINT,
    FULL_WIDTH,
    INK,
    Chart,
    Key,
    Panel,
    Points,
)
from bigexpr.report.charts.colours import ACCENT, NEUTRAL, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure, Highlight, Report, Section, Table
from bigexpr.report.summaries import told_apart

_SCORING = {
    "bootstrap": "trained on a draw with replacement and tested on the samples left out (the e0 "
    "bootstrap)",
    "kfold": "tested on each stratified fold after training on the others",
    "studies": "tested on each study after training on the others",
}
_LONGEST_NAME = 60
_MOST_GENES, _MOST_SELECTIONS = 20, 3


def build(found: Comparison) -> Report:
    return Report(
        title=f"Which workflow best predicts {_predicted(found)}?",
        answer=[*_paragraphs(found.verdict), _refitting(found)],
        highlights=_highlights(found),
        sections=[
            Section("The best workflows", [_top_ten(found), _tests(found), _recalls(found)]),
            Section(
                "What matters", [_by(found, "learner"), _by(found, "selection"), _genes(found)]
            ),
            Section("Every workflow", [_ranking(found), _rules(found)]),
        ],
        methods=[_methods(found)],
    )


def _predicted(found: Comparison) -> str:
    outcome = found.trials.outcome
    return "survival" if outcome.kind == "survival" else shortened(outcome.columns[0])


def _refitting(found: Comparison) -> str:
    if not found.trials.preparation:
        return "Every step was fitted again in each draw, exactly as train fits it."
    return (
        "For the classic workflows, steps that see no outcome, such as the gene filter, were "
        "fitted once on all samples, and the rest again in each draw. A recipe has every step "
        "fitted again in each draw, exactly as train fits it."
    )


def _paragraphs(verdict: str) -> list[str]:
    """The first sentence, then the rest."""
    first, stop, rest = verdict.partition(". ")
    return [first + stop.strip(), rest] if rest else [first]


def _axis(label: str, found: Comparison, *values: ArrayLike, most: int = 7) -> axes.Axis:
    return (axes.shares if found.metric in wording.SHARES else axes.numbers)(
        label, *values, most=most
    )


def _metric(found: Comparison) -> str:
    return in_words(found.metric)


def _highlights(found: Comparison) -> list[Highlight]:
    expected, trials = found.corrected, found.trials
    items = [
        Highlight(
            wording.written(found.metric, found.ranking[found.metric][0]),
            f"best {_metric(found)}",
            "mean",
        )
    ]
    if np.isfinite(expected.value):
        interval = wording.interval(found.metric, expected)
        items.append(
            Highlight(wording.written(found.metric, expected.value), "to expect of it", interval)
        )
    return [
        *items,
        Highlight(wording.written(found.metric, found.chance), "by guessing"),
        Highlight(
            f"{len(found.ranking):,}",
            "workflow" + "s" * (len(found.ranking) > 1),
            str(trials.draws),
        ),
        Highlight(f"{len(trials.samples):,}", "samples", _outcome(found)),
    ]


def _outcome(found: Comparison) -> str:
    names = found.trials.outcome.group_names
    return f"{len(names)} classes" if names else found.trials.outcome.describe()


def _top_ten(found: Comparison) -> Figure:
    top = found.ranking.head(TOP)
    five = top[["min", "q1", "median", "q3", "max"]].to_numpy()
    fills = [ACCENT, *np.where(found.tests["worse"], FAINT, NEUTRAL)]
    x = _axis(wording.capital(f"{_metric(found)} in each draw"), found, five, found.chance)
    y = replace(axes.rows(top["workflow"].tolist(), _LONGEST_NAME), end=-1)
    means = top[found.metric], np.arange(len(top))
    marks = [
        *common.verticals({"guessing": found.chance}, x, y),
        *common.box_plots(five, fills),
        Points(*means, INK, "D", 9),
        Points(*means, "#ffffff", "D", 6),
    ]
    names = {ACCENT: "the best", NEUTRAL: "cannot be told from it", FAINT: "significantly worse"}
    legend = [Key(name, fill, "s") for fill, name in names.items() if fill in fills]
    return Figure(
        "top_workflows",
        "The top ten" if len(top) == TOP else "The workflows",
        "Minimum, quartiles, maximum and mean (◇) over the draws, on the samples left out."
        + " Lower is better." * (found.metric in LOWER_IS_BETTER),
        Chart([Panel(x, y, marks)], legend, FULL_WIDTH, common.rows_height(len(top)) + 16),
        top[["workflow", found.metric, "min", "q1", "median", "q3", "max"]],
    )


def _tests(found: Comparison) -> Table | None:
    names = {
        "workflow": "workflow",
        "mean_difference": "the best's mean minus its own",
        "wilcoxon_p": "Wilcoxon p",
        "corrected_t_p": "corrected t p",
        "holm_p": "Holm p",
        "worse": "worse",
    }
    caption = (
        "Draws overlap, which makes the Wilcoxon test too eager. The verdict rests on the "
        "corrected t test, itself an approximation, after Holm's adjustment."
    )
    rows = found.tests[list(names)].rename(columns=names)
    return Table("Each against the best", caption, rows) if len(rows) else None


def _recalls(found: Comparison) -> Figure | None:
    if not found.trials.outcome.group_names:
        return None
    top, palette = found.ranking.head(TOP), Palette(found.trials.outcome.group_names)
    columns = [f"recall_{name}" for name in palette.names]
    recalls = top[columns].to_numpy()
    if palette.numbered:
        words = np.where(np.isnan(recalls), "", np.char.mod("%.0f%%", 100 * recalls))
        ranks = axes.columns(range(1, len(top) + 1), "Workflow, by its rank")
        panel = Panel(ranks, axes.rows(palette.titles()), common.written_cells(recalls.T, words.T))
    else:
        rows = replace(axes.rows(top["workflow"].tolist(), _LONGEST_NAME), grid=True)
        panel = Panel(axes.shares("Mean recall"), rows, common.class_dots(recalls, palette))
    legend = () if palette.numbered else palette.legend()
    return Figure(
        "recall_by_class",
        "Recall of each class",
        "The share of a class's samples that were called rightly. Accuracy can hide a rare class "
        "that is always missed.",
        Chart([panel], legend, FULL_WIDTH, common.rows_height(len(panel.y.ticks))),
        top[["workflow", *columns]],
    )


def _by(found: Comparison, part: str) -> Figure | None:
    """Each workflow's mean score, in the row of its learner or its selection."""
    ranking = found.ranking
    at, names = pd.factorize(ranking[part])
    # With one workflow to a row, it would only repeat the ranking on a magnified axis.
    if not 2 <= len(names) < len(ranking):
        return None
    means = ranking[found.metric]
    marks = [
        Points(means[1:], at[1:], NEUTRAL, "o", 8, 0.75, ranking["workflow"][1:]),
        Points(means[0], at[0], ACCENT, "o", 8, names=ranking["workflow"][0]),
    ]
    x = _axis(f"Mean {_metric(found)}", found, means, most=5)
    panel = Panel(x, replace(axes.rows(names.tolist(), 32), grid=True), marks)
    return Figure(
        f"by_{part}",
        f"By {part}" if part == "learner" else "By gene selection",
        "Each point is a workflow.",
        Chart([panel], height=common.rows_height(len(names))),
        ranking[[part, "workflow", found.metric]],
    )


def _genes(found: Comparison) -> Figure | None:
    genes = found.trials.genes.sort_values("share", ascending=False, kind="stable")
    in_all = genes.loc[genes["share"] == 1, "selection"].value_counts()
    # A recipe such as ridge keeps every gene, and its first few would mean nothing.
    unselective = set(in_all.index[in_all > _MOST_GENES]) & set(found.ranking["learner"])
    choosing = set(genes["selection"]) - unselective
    selections = [name for name in found.ranking["selection"].unique() if name in choosing]
    panels = []
    for selection in selections[:_MOST_SELECTIONS]:
        own = genes[genes["selection"] == selection]
        top, always = own.head(_MOST_GENES), (own["share"] == 1).sum()
        rows = replace(axes.rows(told_apart(top).tolist(), 24), start=_MOST_GENES - 0.5)
        x = axes.shares("Draws" + f"; {always:,} always chosen" * bool(always), 0, 1, most=3)
        panels.append(Panel(x, rows, [common.bars(top["share"])], shortened(selection, 24)))
    if not panels:
        return None
    return Figure(
        "chosen_genes",
        "The genes chosen most often",
        "For the best gene selections. A gene that is chosen in few draws owes its place to luck. "
        "Ties are in the matrix's order.",
        Chart(panels, width=FULL_WIDTH, height=common.rows_height(_MOST_GENES)),
        found.trials.genes,
    )


def _ranking(found: Comparison) -> Table:
    rows = found.ranking[["workflow", *found.trials.outcome.measures, "sd", "se"]]
    rows.insert(0, "rank", np.arange(1, len(rows) + 1))
    caption = (
        f"Means over the draws. The deviation (sd) is of {_metric(found)}, as is the standard "
        "error (se), which allows for the draws' overlap."
    )
    return Table("The ranking", caption, rows.rename(columns=in_words), "ranking.tsv")


def _rules(found: Comparison) -> Table | None:
    caption = "Draws that needed a special rule. No draw was dropped."
    return Table("Awkward draws", caption, found.trials.rules) if len(found.trials.rules) else None


def _methods(found: Comparison) -> str:
    trials, draws = found.trials, found.trials.draws
    n_samples, n_donors = len(trials.samples), len(set(trials.donors))
    whole = f" from {n_donors:,} donors" if n_donors < n_samples else ""
    parts = [
        f"{counted(len(found.ranking), 'workflow was', 'workflows were')} scored for predicting "
        f"{_predicted(found)} ({_outcome(found)}) in {n_samples:,} "
        f"samples{whole}.",
        f"Unpenalised covariates: {wording.listed(trials.covariates)}."
        if trials.covariates
        else "",
        _refitting(found),
        "The steps fitted once were these." * bool(trials.preparation),
        *trials.preparation,
        f"Over the same {draws}, each workflow was {_SCORING[draws.method]}.",
        "A donor's samples were kept together." * bool(whole),
    ]
    if len(found.tests):
        parts += [
            f"The best by mean {_metric(found)} was compared with the next {len(found.tests)} by "
            "the paired Wilcoxon signed-rank test and by the corrected resampled t test (Nadeau "
            f"and Bengio, 2003), an approximation, with Holm's adjustment at the {LEVEL} level.",
            "Its score was corrected for its having been chosen by bootstrap bias correction "
            "(Tsamardinos, Greasidou and Borboudakis, 2018).",
        ]
    return " ".join(filter(None, parts))
