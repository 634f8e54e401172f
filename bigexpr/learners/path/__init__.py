"""The lasso and elastic-net path for classes, measurements and survival, with cross-validation.

A `Problem` has the features and a `Family`. `cross_validation` scores the path and chooses λ,
`descent` moves all `fits` down it together, and a `design` gives them the genes, from memory or
from chunks. The modules named `_kernels` hold the compiled loops.
"""

from bigexpr.learners.path.cross_validation import Folds, PathFit, cross_validate_path
from bigexpr.learners.path.entry import first_to_enter
from bigexpr.learners.path.family import Cox, Family, Gaussian, Logistic
from bigexpr.learners.path.problem import Problem

__all__ = [
    "Cox",
    "Family",
    "Folds",
    "Gaussian",
    "Logistic",
    "PathFit",
    "Problem",
    "cross_validate_path",
    "first_to_enter",
]
