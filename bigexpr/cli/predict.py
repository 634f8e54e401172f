from typing import Any

import click

from bigexpr.cli import options
from bigexpr.cli.terminal import call


@click.command()
@click.argument("model")
@options.data
@options.out
@options.outcome
@options.prevalence
@options.horizon
@options.group
@click.option("--by", metavar="COLUMN", help="Also give the results for each value of this column.")
@click.option(
    "--adapt",
    type=click.Choice(["none", "scale", "all"]),
    default="none",
    help="Standardise with the new cohort (scale), or refit the filter and TMM too (all).",
)
@click.option("--report", is_flag=True, help="Also write report.html.")
@options.figure_formats
@options.selecting
@options.reading
@options.running
def predict(model: str, data: tuple[str, ...], **given: Any) -> None:
    """Call new samples, and flag the calls to doubt."""
    from bigexpr.api.predict import predict

    call(predict, model, list(data), **given)
