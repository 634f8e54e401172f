from typing import Any

import click

from bigexpr.cli import options
from bigexpr.cli.terminal import call, say


@click.command()
@click.option("--out", metavar="DIR", help="The folder to work in. Default: a new bigexpr-demo.")
@options.overwrite
@options.quiet
def demo(**given: Any) -> None:
    """Run the main jobs on simulated and bundled data."""
    from bigexpr.api.demo import demo

    call(demo, show=(lambda text: None) if given["quiet"] else say, **given)
