from typing import Any

import click

from bigexpr.cli import options
from bigexpr.cli.terminal import call


@click.command()
@options.data
@options.out
@options.filtering
@click.option("--write-matrix", is_flag=True, help="Also save log2 CPM as normalized.zarr.")
@options.selecting
@options.reading
@options.running
def normalize(data: tuple[str, ...], **given: Any) -> None:
    """Filter genes and compute TMM factors, as edgeR does."""
    from bigexpr.api.normalize import normalize

    call(normalize, list(data), **given)
