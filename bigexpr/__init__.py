"""From a gene-expression matrix of any size to a validated classifier."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Public names load on first use, so that a command imports only the libraries that it needs.
_PUBLIC = {
    "InputError": "bigexpr.errors",
    "LogisticPathCV": "bigexpr.learn.logistic_path_cv",
}
__all__ = [
    "InputError",
    "LogisticPathCV",
]

if TYPE_CHECKING:
    from bigexpr.errors import InputError
    from bigexpr.learn.logistic_path_cv import LogisticPathCV


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return importlib.import_module("bigexpr.datasets")
    if name not in _PUBLIC:
        raise AttributeError(f"module 'bigexpr' has no attribute {name!r}")
    return getattr(importlib.import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "datasets"]
