"""The lasso and elastic-net logistic path, for two classes or more, with cross-validation.

`cross_validation` scores the path and chooses λ, `descent` moves all fits down it together, and
`gene_kernels` and `solver_kernels` hold the compiled loops.
"""

from bigexpr.learners.path.cross_validation import Folds, PathFit, cross_validate_path

__all__ = ["Folds", "PathFit", "cross_validate_path"]
