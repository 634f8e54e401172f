"""The command line: options in, `bigexpr.api` called, a summary out.

Command modules import nothing heavy at the top, so that `--help` is instant.
"""

import atexit
import gc
import importlib

import click

from bigexpr import __version__

_COMMANDS = (
    "demo",
    "convert",
    "info",
    "normalize",
    "train",
    "predict",
    "calibrate",
    "compare",
    "rank",
    "explore",
    "export",
)


class _Commands(click.Group):
    """Each command is the function of its name in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(importlib.import_module(f"bigexpr.cli.{cmd_name}"), cmd_name)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="bigexpr")
def bigexpr() -> None:
    """From a gene-expression matrix of any size to a validated signature."""


def main() -> None:
    from bigexpr.cli.endings import ending_clearly

    # Imports make a few hundred thousand lasting objects. Searching them for garbage, as they are
    # made and again at exit, is a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    with ending_clearly():
        bigexpr(prog_name="bigexpr")
