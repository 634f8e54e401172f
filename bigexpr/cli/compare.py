from typing import Any

import click

from bigexpr.cli import options, terminal

rank_by = click.option(
    "--rank-by",
    type=click.Choice(["accuracy", "balanced_accuracy"]),
    default="accuracy",
    help="The score that ranks and is tested.",
)


@click.command()
@options.data
@options.label(required=True)
@options.out
@click.option(
    "--grid",
    metavar="NAME|FILE",
    multiple=True,
    default=["default"],
    help="default, classic, a workflow's name or a TOML file; repeat to add.",
)
@click.option("--reps", metavar="N", type=click.IntRange(min=1), default=100, help="Repetitions.")
@click.option(
    "--resampling",
    type=click.Choice(["bootstrap", "kfold"]),
    default="bootstrap",
    help="Test on what a bootstrap draw leaves out, or on stratified folds; always by donor.",
)
@click.option(
    "--folds", metavar="N", type=click.IntRange(min=2), help="For --resampling kfold. Default: 5."
)
@rank_by
@options.group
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
