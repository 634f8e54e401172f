"""What a run really opens, so that none of its outputs can replace one of its inputs."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field

from bigexpr.errors import InputError


@dataclass
class Reads:
    """All paths are absolute, with links resolved. `outputs` gives each one's name for the user."""

    outputs: Mapping[str, str] = field(default_factory=dict)
    paths: set[str] = field(default_factory=set)

    def add(self, path: str) -> None:
        if path not in self.paths:
            _require_apart(path, self.outputs)
            self.paths.add(path)

    def require_apart(self, outputs: Mapping[str, str]) -> None:
        """For outputs that are named only after the reading."""
        for path in sorted(self.paths):
            _require_apart(path, outputs)


current: ContextVar[Reads | None] = ContextVar("reads", default=None)


def _require_apart(path: str, outputs: Mapping[str, str]) -> None:
    for output, name in outputs.items():
        if f"{path}/".startswith(f"{output}/"):
            raise InputError(
                f"Writing {name} would destroy the input {path}. "
                "Choose another name for the output."
            )
