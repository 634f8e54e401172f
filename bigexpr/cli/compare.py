from typing import Any

import click

from bigexpr import defaults
from bigexpr.cli import options, terminal

rank_by = click.option(
    "--rank-by",
    type=click.Choice(["accuracy", "balanced_accuracy", "auc", "r2", "r", "mae", "c_index"]),
    help="The score that ranks and is tested. Default: accuracy, r2 or c_index.",
)


@click.command()
@options.data
@options.outcome
@options.out
@click.option(
    "--grid",
    metavar="NAME|FILE",
    multiple=True,
    default=["default"],
    help="default, classic, a workflow's name or a TOML file; repeat to add.",
)
@click.option(
    "--reps", metavar="N", type=click.IntRange(min=1), default=defaults.REPS, help="Repetitions."
)
@click.option(
    "--resampling",
    type=click.Choice(["bootstrap", "kfold", "studies"]),
    default="bootstrap",
    help="Test on what a bootstrap draw leaves out, on stratified folds, or on each study in turn.",
)
@click.option(
    "--folds",
    metavar="N",
    type=click.IntRange(min=2),
    help=f"For --resampling kfold. Default: {defaults.FOLDS}.",
)
@rank_by
@options.group
@options.design
@options.low_variance
@options.filtering
@options.reading
@options.selecting
@options.figure_formats
@options.running
def compare(data: tuple[str, ...], **settings: Any) -> None:
    """Rank gene selections and learners on the same resampled draws.

    If it is stopped, the same command resumes from the draws that were finished.
    """
    from bigexpr.api.compare import compare

    terminal.call(compare, list(data), **settings)
