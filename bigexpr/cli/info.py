import click

from bigexpr.cli.terminal import say


@click.command()
@click.argument("location", metavar="STORE|MODEL")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
def info(location: str, as_json: bool) -> None:
    """Describe a store or a model."""
    from bigexpr.api.info import info

    result = info(location)
    say(result.to_json() if as_json else result.summary())
