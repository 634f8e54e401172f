from typing import Any

import click

from bigexpr import defaults
from bigexpr.cli import options
from bigexpr.cli.terminal import call


@click.command()
@options.data
@options.outcome
@options.out
@click.option(
    "--recipe",
    metavar="NAME",
    default=defaults.RECIPE,
    help="auto, lasso, elastic-net, ridge, ranks, kesling2019, or a workflow that compare ranked.",
)
@click.option("--positive", metavar="CLASS", help="The class that sensitivity is about.")
@click.option(
    "--threshold", metavar="RULE", help="0.3, youden, sensitivity=0.9 or specificity=0.9."
)
@options.prevalence
@options.horizon
@options.group
@options.design
@click.option(
    "--test-fraction",
    metavar="SHARE",
    type=click.FloatRange(0, 1, max_open=True),
    help=f"The share to hold out; 0 trains on everything. Default: {defaults.TEST_FRACTION}.",
)
@click.option(
    "--test-where", metavar="COLUMN=A,B", multiple=True, help="Hold out a study or batch instead."
)
@click.option(
    "--folds",
    metavar="N",
    type=click.IntRange(min=0),
    help=f"Cross-validate the whole procedure; 0 for never. Default: {defaults.FOLDS} if small.",
)
@click.option(
    "--max-genes",
    type=click.IntRange(min=1),
    metavar="N",
    help="Make a panel, which needs no other gene.",
)
@click.option("--shared-with", metavar="DATA", help="Train for this data's genes and platform.")
@click.option(
    "--screen",
    type=click.IntRange(min=1),
    metavar="N",
    help="Give each fit only its N best markers.",
)
@options.filtering
@options.low_variance
@options.figure_formats
@options.selecting
@options.reading
@options.running
def train(data: tuple[str, ...], **given: Any) -> None:
    """Train a signature, and test it on held-out donors and studies."""
    from bigexpr.api.train import train

    call(train, list(data), **given)
