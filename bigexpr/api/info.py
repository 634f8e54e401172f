"""`bigexpr.info`."""

import json
from typing import Any

from bigexpr import locations
from bigexpr.api.result import Result, RunRecord
from bigexpr.commands.info import describe
from bigexpr.locations import Location

_MOST_LISTED = 12


class InfoResult(Result):
    """`facts` describes a store or a model, as `bigexpr info --json` prints it."""

    def __init__(self, run: RunRecord, facts: dict[str, Any]) -> None:
        super().__init__(run)
        self.facts = facts

    def to_json(self) -> str:
        return json.dumps(self.facts, indent=2)

    def summary(self) -> str:
        lines = []
        for name, value in self.facts.items():
            label = name.removeprefix("n_").replace("_", " ")
            if isinstance(value, dict) and any(isinstance(part, dict) for part in value.values()):
                lines += [f"{label}:", *(f"  {key}: {_text(part)}" for key, part in value.items())]
            elif value is not None:
                lines.append(f"{label}: {_text(value)}")
        return "\n".join(lines)

    def _files(self) -> dict[str, Any]:
        return {"info.json": self.facts}


def _text(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key} ({_text(part)})" for key, part in value.items()]
    if isinstance(value, list):
        more = [f"and {len(value) - _MOST_LISTED:,} more"] * (len(value) > _MOST_LISTED)
        return ", ".join([*map(str, value[:_MOST_LISTED]), *more]) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"{value:,}" if type(value) is int else str(value)


def info(location: Location) -> InfoResult:
    """Describe a store or a `model.zip`."""
    return InfoResult(RunRecord("info", [locations.shown(location)], {}, 0), describe(location))
