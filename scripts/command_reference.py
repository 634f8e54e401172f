"""Rewrite the option tables of docs/commands.md from the command line's own declarations."""

from collections import Counter
from pathlib import Path

import click

from bigexpr.cli import bigexpr

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
MARK = "<!-- The rest is written by scripts/command_reference.py. -->\n"


def option_rows(command):
    context = click.Context(command, show_default=True)
    records = [p.get_help_record(context) for p in command.params if isinstance(p, click.Option)]
    cells = [(f"`{usage}`", " ".join(meaning.split())) for usage, meaning in records]
    return [f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in row)} |" for row in cells]


def table(rows):
    return "\n".join(["| option | meaning |", "| --- | --- |", *rows]) if rows else ""


def reference():
    context = click.Context(bigexpr)
    commands = [bigexpr.get_command(context, name) for name in bigexpr.list_commands(context)]
    uses = Counter(row for command in commands for row in option_rows(command))
    shared = [row for row, count in uses.items() if count > len(commands) / 2]
    parts = ["## Shared options", "Every command that reads `DATA` takes these.", table(shared)]
    for command in commands:
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        parts += [
            f"## {command.name}",
            f"`bigexpr {command.name} {usage}`",
            "\n".join(line.strip() for line in command.help.strip().splitlines()),
            table([row for row in option_rows(command) if row not in shared]),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def page():
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n" + reference()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
