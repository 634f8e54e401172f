"""Whether a cluster's workers run the same code, and see the same files, as this process."""

from typing import Any

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.locations import Location


def require_same_versions(client: Any) -> None:
    # Dask's own query needs nothing unpickled, so it works where bigexpr is not installed.
    found = client.get_versions(packages=["bigexpr"])
    ours = _versions(found["client"])
    for node, record in {"scheduler": found["scheduler"], **found["workers"]}.items():
        for name, version in _versions(record).items():
            if version != ours[name]:
                where = "The scheduler" if node == "scheduler" else f"The worker at {node}"
                theirs = f"{name} {version}" if version else f"no {name}"
                raise InputError(
                    f"{where} has {theirs}, and this command has {name} {ours[name]}. "
                    "Install the same versions on the scheduler, the workers and here."
                )


def _versions(record: dict[str, Any]) -> dict[str, str | None]:
    packages = record["packages"]
    python = ".".join(packages["python"].split(".")[:2])
    return {"Python": python} | {name: packages.get(name) for name in ("distributed", "bigexpr")}


def require_visible(client: Any, location: Location) -> None:
    path = locations.absolute(location)
    ours = _look(path)
    if ours is None:  # The reader has a better message for that.
        return
    for worker, theirs in client.run(_look, path, on_error="ignore").items():
        if theirs != ours:
            fault = "cannot see" if theirs is None else "sees another file at"
            raise InputError(
                f"The worker at {worker} {fault} {locations.shown(location)}. Workers read and "
                "write the data themselves: use a path that is mounted alike everywhere, or "
                "object storage to which they have credentials too."
            )


def _look(path: str) -> int | None:
    """A file's size, 0 for a folder, None if it is out of reach."""
    try:
        system, within = locations.filesystem(path)
        with locations.reaching(path):
            info = system.info(within)
    except InputError:
        return None
    return info["size"] or 0 if info["type"] == "file" else 0
