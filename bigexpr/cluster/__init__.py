"""Where work runs: this process's threads, a local Dask cluster or a running scheduler.

Only a run that uses a cluster imports `distributed`, and only `compute` and `map_dask` Dask.
"""

from bigexpr.cluster.session import (
    OVERHEAD_BYTES,
    Resources,
    connect,
    require_memory,
    require_shared,
    resources,
    threads_within,
)
from bigexpr.cluster.tasks import compute, map_dask, map_tasks, map_threads

__all__ = [
    "OVERHEAD_BYTES",
    "Resources",
    "compute",
    "connect",
    "map_dask",
    "map_tasks",
    "map_threads",
    "require_memory",
    "require_shared",
    "resources",
    "threads_within",
]
