from typing import Any

import click

from bigexpr.cli import options, terminal


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.argument("store")
@options.reading
@options.selecting
@options.running
def convert(inputs: tuple[str, ...], store: str, **given: Any) -> None:
    """Read matrices or per-sample files into a store.

    Each INPUT is a file, a folder, a glob or a store. Several are joined by gene id.
    """
    from bigexpr.api.convert import convert

    terminal.call(convert, list(inputs), store, **given)
