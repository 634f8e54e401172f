"""What a run tells its user: notes, warnings, changes to the data, progress and timings.

Any layer may call `note`, `warn`, `changed`, `stage` and `progress`. They reach the journal of the
run in progress, which ends up in `run.json`, and the terminal if one is listening. Call them from
the thread that runs the workflow: tasks return their findings instead.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from bigexpr.errors import counted, examples

Advance = Callable[[float], None]


@dataclass(frozen=True)
class Change:
    """Genes or samples that were dropped, merged, renamed or filled in."""

    kind: str
    names: tuple[str, ...]
    what: str


@dataclass
class Journal:
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)


class Listener:
    """Hears a run as it happens. This one stays silent; the command line's prints."""

    def note(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        pass

    @contextmanager
    def progress(self, description: str, total: float | None) -> Iterator[Advance]:
        yield lambda amount: None


_SILENT = Listener()
_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)
_listener: ContextVar[Listener] = ContextVar("listener", default=_SILENT)


def current() -> Journal:
    """The journal being kept; outside a run, one that nobody reads."""
    return _journal.get() or Journal()


@contextmanager
def recording() -> Iterator[Journal]:
    token = _journal.set(Journal())
    try:
        yield current()
    finally:
        _journal.reset(token)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """Discard what is said inside, for work that repeats a step already reported."""
    with recording(), listening(_SILENT):
        yield


class _WithoutNotes(Listener):
    def __init__(self, listener: Listener) -> None:
        self.warn, self.progress = listener.warn, listener.progress  # type: ignore[method-assign]


@contextmanager
def condensed() -> Iterator[None]:
    """For a step repeated over many inputs: drop its notes, and say each kind of change once."""
    with recording() as held, listening(_WithoutNotes(_listener.get())):
        yield
    current().warnings += held.warnings
    merged: dict[tuple[str, str], list[str]] = {}
    for change in held.changes:
        merged.setdefault((change.kind, change.what), []).extend(change.names)
    for (kind, what), names in merged.items():
        changed(kind, dict.fromkeys(names), what)


def note(text: str) -> None:
    """Say what was decided on the user's behalf."""
    current().notes.append(text)
    _listener.get().note(text)


def warn(text: str) -> None:
    """Say why a result may mislead."""
    current().warnings.append(text)
    _listener.get().warn(text)


def changed(
    kind: str, names: Iterable[object], what: str, shown: Iterable[object] | None = None
) -> None:
    """Count on the terminal and list in the output: `changed("sample", ids, "left out, no label")`.

    `kind` is a singular noun. Nothing is said where `names` is empty, or twice. `shown` are other
    names for them, for the terminal.
    """
    listed = tuple(map(str, names))
    if listed and Change(kind, listed, what) not in current().changes:
        current().changes.append(Change(kind, listed, what))
        note(
            f"{counted(len(listed), kind)} {what}: {examples(listed if shown is None else shown)}."
        )


@contextmanager
def stage(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds = current().seconds
    seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - start


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Advance]:
    """Show a bar. The function that it yields may be called from any thread."""
    with _listener.get().progress(description, total) as advance:
        yield advance
