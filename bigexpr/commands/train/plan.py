"""The settings of a fit, checked before any data are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from bigexpr.errors import InputError, suggest
from bigexpr.recipes.catalogue import RECIPES

PRINTED_RECIPE = "kesling2019"


@dataclass(frozen=True)
class Plan:
    """How to fit. Each field is the `train` argument of that name."""

    recipe: str = "auto"
    quantile: float = 0.75
    min_expression: float = 0.2
    low_variance: float | None = None
    max_genes: int | None = None
    screen: int | None = None
    estimator: Any = None
    param_grid: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None = None

    @property
    def is_classic(self) -> bool:
        return self.recipe not in (*RECIPES, PRINTED_RECIPE)

    def __post_init__(self) -> None:
        if self.is_classic:
            from bigexpr.learners.classic.workflow import NAMING, parse_workflow

            if parse_workflow(self.recipe) is None:
                near = suggest(self.recipe, [*RECIPES, PRINTED_RECIPE])
                raise InputError(f"There is no recipe {self.recipe!r}. {near} {NAMING}")
        if self.estimator is not None:
            from bigexpr.learners.classic.foreign import require_classifier

            require_classifier(self.estimator, "estimator=")
            if self.recipe != "auto":
                raise InputError("Give a recipe or an estimator, not both.")
        if self.param_grid is not None and self.estimator is None:
            raise InputError("param_grid needs the estimator that it is for.")
        for option, count in (("--max-genes", self.max_genes), ("--screen", self.screen)):
            if count is not None and not (isinstance(count, Integral) and count >= 1):
                raise InputError(f"{option} must be at least 1, and whole, not {count}.")
        unbounded = self.is_classic or self.recipe == "ranks" or self.estimator is not None
        if self.max_genes and unbounded:
            raise InputError(
                "--max-genes is for a panel that measures only the chosen genes, which this "
                "recipe cannot give. Use it with auto, lasso or elastic-net."
            )
