"""How a command ends when it does not succeed: one message, and a status that says why."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from bigexpr.cli.terminal import say
from bigexpr.errors import InputError


class _Stopped(BaseException):
    """Unwinds the run, so that it clears away its unfinished output and closes its cluster."""


def _stop(number: int, frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_DFL)  # A second one ends the process on the spot.
    raise _Stopped(number)


@contextmanager
def ending_clearly() -> Iterator[None]:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)
    try:
        yield
    except _Stopped as stopped:
        _exit(f"Stopped by {signal.Signals(stopped.args[0]).name}.", 128 + stopped.args[0])
    except InputError as error:
        _exit(f"Error: {error}", 2)
    except MemoryError:
        _exit("Error: Out of memory. Give --memory the amount that is really free.", 1)
    except Exception as error:
        from bigexpr.locations import is_access_error

        if not is_access_error(error):
            raise
        _exit(f"Error: Reading or writing failed: {str(error) or type(error).__name__}", 1)


def _exit(message: str, status: int) -> NoReturn:
    from bigexpr.locations import without_credentials

    say(without_credentials(message), err=True)
    sys.exit(status)
