"""Printing. Results go to standard output; notes, warnings and progress to standard error."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from bigexpr import journal

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, err: bool = False) -> None:
    """Print text, escaping control characters, which a terminal would obey, and any it lacks."""
    text = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)


class _Terminal(journal.Listener):
    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet

    def note(self, text: str) -> None:
        if not self.quiet:
            say(text, err=True)

    def warn(self, text: str) -> None:
        say(f"Warning: {text}", err=True)

    @contextmanager
    def progress(self, description: str, total: float | None) -> Iterator[journal.Advance]:
        if self.quiet or not sys.stderr.isatty():
            yield lambda amount: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(description), total=total)
            yield lambda amount: bar.advance(task, amount)


def call(function: Callable[..., Any], *arguments: Any, quiet: bool, **options: Any) -> Any:
    """Call a public function with the terminal listening, and print its summary."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    terminal = _Terminal(quiet)
    _start_numba()
    with journal.listening(terminal), warnings.catch_warnings():
        # A library's warning, as of a letter that a figure's font lacks, reads like one of ours.
        warnings.showwarning = lambda message, *place, **more: terminal.warn(str(message))
        result = function(*arguments, **given)
    if not quiet:
        say(result.summary())
        if "out" in given:
            from bigexpr.locations import shown

            say(f"Wrote {shown(given['out'])}", err=True)
    return result


def _start_numba() -> None:
    """Numba imports `scipy.linalg`, a tenth of a short command's time, to speed `np.correlate`.

    No kernel calls that, so while Numba looks, the module is hidden. In a user's own process it
    would not be ours to hide.
    """
    blas = "scipy.linalg.cython_blas"
    if "numba" in sys.modules and blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            import numba.np.arraymath  # noqa: F401
        finally:
            del sys.modules[blas]
