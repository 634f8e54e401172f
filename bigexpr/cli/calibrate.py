from typing import Any

import click

from bigexpr.cli import options
from bigexpr.cli.terminal import call


@click.command()
@click.argument("model")
@options.data
@options.out
@options.outcome
@options.group
@options.selecting
@options.reading
@options.running
def calibrate(model: str, data: tuple[str, ...], **given: Any) -> None:
    """Fit a model's cut-off to your laboratory, from a few known samples.

    Controls alone will do. The genes and their weights stay as they are.
    """
    from bigexpr.api.calibrate import calibrate

    call(calibrate, model, list(data), **given)
