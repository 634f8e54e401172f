"""Every recipe, by name: the built-in ones, the classic workflows and users' estimators."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from bigexpr import defaults
from bigexpr.errors import InputError, suggest
from bigexpr.learners.auto import Auto
from bigexpr.learners.classic.workflow import NAMING, parse_workflow
from bigexpr.learners.learner import Learner
from bigexpr.learners.own_estimator import OwnEstimator
from bigexpr.learners.penalised import Path
from bigexpr.learners.ridge import Ridge
from bigexpr.learners.screening import Screen
from bigexpr.recipes.recipe import Recipe
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.filling import Fill
from bigexpr.steps.keeping import KeepExpressed, KeepMeasured, KeepVarying, KeepWellMeasured
from bigexpr.steps.levelling import Level
from bigexpr.steps.printed_tmm import PrintedTmm
from bigexpr.steps.ranking import Rank
from bigexpr.steps.scaling import Tmm
from bigexpr.steps.step import Step


@dataclass(frozen=True)
class Settings:
    """The options of that name, and two facts about the data that no value goes into.

    Attributes:
        several_pipelines: whether studies may have been processed in different ways.
        several_platforms: whether the model must serve values that share no scale.
    """

    quantile: float = defaults.QUANTILE
    min_expression: float = defaults.MIN_EXPRESSION
    low_variance: float | None = None
    max_genes: int | None = None
    screen: int | None = None
    several_pipelines: bool = False
    several_platforms: bool = False

    def __post_init__(self) -> None:
        for option, count in (("--max-genes", self.max_genes), ("--screen", self.screen)):
            if count is not None and not (isinstance(count, Integral) and count >= 1):
                raise InputError(f"{option} must be at least 1, and whole, not {count}.")

    @property
    def options(self) -> dict[str, object]:
        return {name: v for name, v in vars(self).items() if not name.startswith("several")}

    @property
    def gene_filter(self) -> GeneFilter:
        return GeneFilter(self.quantile, self.min_expression)


def plain_recipe(name: str, learner: Learner, settings: Settings, *shaping: Step) -> Recipe:
    """The steps that most recipes share, with `shaping` ahead of filling in."""
    scaling = (Rank(),) if settings.several_platforms else (Tmm(), Level())
    # The model holds every probe: another tissue shows best in those that are flat in this one.
    varying = () if settings.low_variance is None else (KeepVarying(settings.low_variance),)
    return Recipe(
        name,
        normalising=(KeepExpressed(settings.quantile, settings.min_expression), *scaling),
        shaping=(*varying, *shaping, KeepMeasured(), Fill()),
        learner=learner,
        max_genes=settings.max_genes,
        gene_filter=settings.gene_filter,
    )


def _auto(name: str, settings: Settings) -> Recipe:
    ranked = settings.several_platforms or settings.several_pipelines
    return plain_recipe(name, Auto(settings.screen), replace(settings, several_platforms=ranked))


def _ranks(name: str, settings: Settings) -> Recipe:
    steps = () if settings.several_platforms else (KeepWellMeasured(), Rank())
    return plain_recipe(name, Path(0.5, settings.screen), settings, *steps)


def _kesling2019(name: str, settings: Settings) -> Recipe:
    recipe = plain_recipe(name, Path(1.0, settings.screen), settings, PrintedTmm())
    return replace(recipe, normalising=recipe.normalising[:1], watching=(Tmm(),))


RECIPES: dict[str, Callable[[str, Settings], Recipe]] = {
    "auto": _auto,
    "lasso": lambda name, settings: plain_recipe(name, Path(1.0, settings.screen), settings),
    "elastic-net": lambda name, settings: plain_recipe(name, Path(0.5, settings.screen), settings),
    "ridge": lambda name, settings: plain_recipe(name, Ridge(settings.screen), settings),
    "ranks": _ranks,
    "kesling2019": _kesling2019,
}


def workflow_recipe(name: str, workflow: Learner, settings: Settings) -> Recipe:
    """A classic workflow, behind its study's filter."""
    if settings.low_variance is None:
        settings = replace(settings, low_variance=defaults.LOW_VARIANCE)
    recipe = plain_recipe(name, workflow, settings)
    screen = () if settings.screen is None else (Screen(settings.screen),)
    return replace(recipe, shaping=recipe.shaping + screen)


def own_recipe(name: str, estimator: Any, param_grid: Any, settings: Settings) -> Recipe:
    return plain_recipe(name, OwnEstimator(estimator, param_grid, settings.screen), settings)


def named_recipe(name: str, settings: Settings) -> Recipe:
    if name in RECIPES:
        return RECIPES[name](name, settings)
    if workflow := parse_workflow(name):
        return workflow_recipe(name, workflow, settings)
    raise InputError(f"There is no recipe {name!r}. {suggest(name, RECIPES)} {NAMING}")
