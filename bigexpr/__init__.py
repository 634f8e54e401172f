"""From a gene-expression matrix of any size to a validated classifier."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Public names load on first use, so that a command imports only the libraries that it needs.
_PUBLIC = {
    "DonorKFold": "bigexpr.validation.splits",
    "InputError": "bigexpr.errors",
    "LogisticPathCV": "bigexpr.learn.logistic_path_cv",
    "Model": "bigexpr.api.predict",
    "load_model": "bigexpr.api.predict",
    "normalize": "bigexpr.api.normalize",
    "predict": "bigexpr.api.predict",
    "train": "bigexpr.api.train",
}
__all__ = [
    "DonorKFold",
    "InputError",
    "LogisticPathCV",
    "Model",
    "load_model",
    "normalize",
    "predict",
    "train",
]

if TYPE_CHECKING:
    from bigexpr.api.normalize import normalize
    from bigexpr.api.predict import Model, load_model, predict
    from bigexpr.api.train import train
    from bigexpr.errors import InputError
    from bigexpr.learn.logistic_path_cv import LogisticPathCV
    from bigexpr.validation.splits import DonorKFold


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return importlib.import_module("bigexpr.datasets")
    if name not in _PUBLIC:
        raise AttributeError(f"module 'bigexpr' has no attribute {name!r}")
    return getattr(importlib.import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "datasets"]
