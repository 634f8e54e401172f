"""Bundled and simulated data."""

import importlib
from typing import TYPE_CHECKING, Any

# Names load on first use, so that one data set does not import what another needs.
_PUBLIC = {
    "load_all": "leukaemia",
    "write_all": "leukaemia",
    "write_simulated_cohort": "simulated",
}
__all__ = ["load_all", "write_all", "write_simulated_cohort"]

if TYPE_CHECKING:
    from bigexpr.datasets.leukaemia import load_all, write_all
    from bigexpr.datasets.simulated import write_simulated_cohort


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
