"""The lasso and elastic-net logistic path, for two classes or more, with cross-validation.

`cross_validation` scores the path and chooses λ, `descent` moves all fits down it together, and
`gene_kernels` and `solver_kernels` hold the compiled loops.
"""

from bigexpr.learn.path.cross_validation import (
    PathFit,
    cross_validate_path,
    cross_validate_splits,
)

__all__ = ["PathFit", "cross_validate_path", "cross_validate_splits"]
