from typing import Any

import click

from bigexpr.cli import options, terminal


@click.command()
@options.data
@options.out
@options.outcome
@click.option(
    "--batch",
    metavar="COLUMN",
    help="Colour by this, and test genes within it. Default: a study or batch.",
)
@options.reading
@options.selecting
@options.filtering
@options.low_variance
@options.figure_formats
@options.running
def explore(data: tuple[str, ...], **given: Any) -> None:
    """Look at a cohort: its values, genes, outliers and batch effects."""
    from bigexpr.api.explore import explore

    terminal.call(explore, list(data), **given)
