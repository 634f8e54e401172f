from typing import Any

import click

from bigexpr.cli import options
from bigexpr.cli.terminal import call


@click.command()
@click.argument("data")
@click.argument("file")
@click.option(
    "--scale",
    type=click.Choice(["raw", "linear", "log2-cpm", "cpm", "counts"]),
    default="raw",
    help="raw is as stored, and linear undoes any logarithm. The others filter and apply TMM.",
)
@click.option("--symbols", is_flag=True, help="Add a column of gene symbols after the ids.")
@click.option("--write-samples", metavar="FILE", help="Also write the samples' table, as TSV.")
@options.filtering
@options.selecting
@options.reading
@options.running
def export(data: str, file: str, **given: Any) -> None:
    """Write a matrix, raw or normalised, for other tools.

    FILE ends in .tsv or .csv (also .gz), .parquet, .h5ad or .xlsx.
    """
    from bigexpr.api.export import export

    call(export, data, file, **given)
