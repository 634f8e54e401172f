from typing import Any

import click

from bigexpr.cli import options
from bigexpr.cli.terminal import call


@click.command()
@options.data
@options.label(required=True)
@options.out
@click.option(
    "--recipe",
    metavar="NAME",
    default="auto",
    help="auto, lasso, elastic-net, ranks, kesling2019, or a workflow that compare ranked.",
)
@click.option("--positive", metavar="CLASS", help="The class that sensitivity is about.")
@options.group
@click.option(
    "--test-fraction",
    metavar="SHARE",
    type=click.FloatRange(0, 1, max_open=True),
    help="The share to hold out; 0 trains on everything. Default: 0.25.",
)
@click.option(
    "--test-where", metavar="COLUMN=A,B", multiple=True, help="Hold out a study or batch instead."
)
@click.option("--max-genes", type=click.IntRange(min=1), metavar="N", help="For a small panel.")
@click.option("--shared-with", metavar="DATA", help="Use only the genes that this data has too.")
@click.option(
    "--screen",
    type=click.IntRange(min=1),
    metavar="N",
    help="Give the recipe only the N best markers. Default: 4,000 for very large cohorts.",
)
@options.filtering
@click.option(
    "--low-variance",
    metavar="SHARE",
    type=click.FloatRange(0, 1, max_open=True),
    help="For microarrays: drop this share of the genes, those of smallest IQR. "
    "Default: 0.5 for a workflow of compare, and none for a recipe.",
)
@options.figure_formats
@options.selecting
@options.reading
@options.running
def train(data: tuple[str, ...], **given: Any) -> None:
    """Train a classifier and test it on held-out donors."""
    from bigexpr.api.train import train

    call(train, list(data), **given)
