"""From a gene-expression matrix of any size to a validated classifier."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Public names load on first use, so that a command imports only the libraries that it needs.
_PUBLIC = {
    "AnovaFilter": "bigexpr.estimators.selectors",
    "ClusterEnsemble": "bigexpr.estimators.learners",
    "DonorKFold": "bigexpr.stats.splits",
    "ExpressionFilter": "bigexpr.estimators.transformers",
    "ForestClassifier": "bigexpr.estimators.learners",
    "ForestRanking": "bigexpr.estimators.selectors",
    "GeneClusters": "bigexpr.estimators.selectors",
    "InputError": "bigexpr.errors",
    "KNNClassifier": "bigexpr.estimators.learners",
    "LogisticPathCV": "bigexpr.estimators.logistic_path_cv",
    "Model": "bigexpr.api.predict",
    "NonSpecificFilter": "bigexpr.estimators.selectors",
    "SVMClassifier": "bigexpr.estimators.learners",
    "TMMNormalizer": "bigexpr.estimators.transformers",
    "compare": "bigexpr.api.compare",
    "convert": "bigexpr.api.convert",
    "demo": "bigexpr.api.demo",
    "explore": "bigexpr.api.explore",
    "export": "bigexpr.api.export",
    "info": "bigexpr.api.info",
    "load_model": "bigexpr.api.predict",
    "normalize": "bigexpr.api.normalize",
    "open": "bigexpr.api.open",
    "predict": "bigexpr.api.predict",
    "rank": "bigexpr.api.compare",
    "train": "bigexpr.api.train",
}
__all__ = [
    "AnovaFilter",
    "ClusterEnsemble",
    "DonorKFold",
    "ExpressionFilter",
    "ForestClassifier",
    "ForestRanking",
    "GeneClusters",
    "InputError",
    "KNNClassifier",
    "LogisticPathCV",
    "Model",
    "NonSpecificFilter",
    "SVMClassifier",
    "TMMNormalizer",
    "compare",
    "convert",
    "demo",
    "explore",
    "export",
    "info",
    "load_model",
    "normalize",
    "open",
    "predict",
    "rank",
    "train",
]

if TYPE_CHECKING:
    from bigexpr.api.compare import compare, rank
    from bigexpr.api.convert import convert
    from bigexpr.api.demo import demo
    from bigexpr.api.explore import explore
    from bigexpr.api.export import export
    from bigexpr.api.info import info
    from bigexpr.api.normalize import normalize
    from bigexpr.api.open import open
    from bigexpr.api.predict import Model, load_model, predict
    from bigexpr.api.train import train
    from bigexpr.errors import InputError
    from bigexpr.estimators.learners import (
        ClusterEnsemble,
        ForestClassifier,
        KNNClassifier,
        SVMClassifier,
    )
    from bigexpr.estimators.logistic_path_cv import LogisticPathCV
    from bigexpr.estimators.selectors import (
        AnovaFilter,
        ForestRanking,
        GeneClusters,
        NonSpecificFilter,
    )
    from bigexpr.estimators.transformers import ExpressionFilter, TMMNormalizer
    from bigexpr.stats.splits import DonorKFold


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return importlib.import_module("bigexpr.datasets")
    if name not in _PUBLIC:
        raise AttributeError(f"module 'bigexpr' has no attribute {name!r}")
    return getattr(importlib.import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "datasets"]
