from typing import Any

import click

from bigexpr.cli import options, terminal
from bigexpr.cli.compare import rank_by


@click.command()
@click.argument("comparisons", metavar="DIR...", nargs=-1, required=True)
@click.option("--out", metavar="DIR", help="Folder for the results. Default: only print them.")
@click.option("--only", metavar="GLOB", multiple=True, help="Keep these workflows; repeat to add.")
@rank_by
@options.figure_formats
@options.overwrite
@options.quiet
def rank(comparisons: tuple[str, ...], **settings: Any) -> None:
    """Merge, narrow and rank again the results of compare."""
    from bigexpr.api.compare import rank

    terminal.call(rank, list(comparisons), **settings)
