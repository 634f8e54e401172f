"""The cores and memory that this process may use, within its container's or batch job's limits.

Dask knows these too, but importing it takes longer than a whole small job.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from bigexpr.errors import InputError

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *([kmgt])(i?)b?")


@cache
def cores(root: Path = Path("/")) -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [visible or 1]
    for group in _control_groups(root, "cpu"):
        quota = _numbers(group / "cpu.max") or [
            *_numbers(group / "cpu.cfs_quota_us"),
            *_numbers(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2 and quota[0] > 0:
            limits.append(-(-quota[0] // quota[1]))
    return min(limits)


@cache
def memory(root: Path = Path("/")) -> int:
    """In bytes."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _control_groups(root, "memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _numbers(group / name)
    return min(limits)


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup, version 1 or 2, and of all that enclose it."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            yield from (mount / group for group in (own, *own.parents))


def _numbers(file: Path) -> list[int]:
    """Empty where the file is absent or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for word in file.read_text().split()]
    return []


def release_free_memory() -> None:
    """By itself, glibc gives back only what lies at the end of its heap."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def parse_size(size: str | int) -> int:
    """Bytes, from a number of them or from text such as 4GB, 4G or 512MiB."""
    n_bytes = 0
    if not isinstance(size, str):
        n_bytes = int(size)
    elif found := _SIZE.fullmatch(size.strip().lower()):
        number, prefix, binary = found.groups()
        n_bytes = int(float(number) * (1024 if binary else 1000) ** (1 + "kmgt".index(prefix)))
    if n_bytes <= 0:
        raise InputError(f"Cannot read --memory {size!r}. Give a size with its unit, as in 4GB.")
    return n_bytes
