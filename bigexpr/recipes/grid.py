"""Grids of recipes: those with a name, those of a TOML file, and scikit-learn estimators."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from bigexpr import locations
from bigexpr.errors import InputError, examples, suggest
from bigexpr.learners.classic.foreign import ForeignLearner, require_estimator
from bigexpr.learners.classic.workflow import NAMING, Workflow, parse_selection, parse_workflow
from bigexpr.locations import Location
from bigexpr.recipes.catalogue import RECIPES, Settings, named_recipe, own_recipe, workflow_recipe
from bigexpr.recipes.recipe import Recipe

GridEntry = Location | Mapping[str, Any]
GridEntries = GridEntry | Sequence[GridEntry]

_MOST_WORKFLOWS = 10_000
_MOST_BYTES = 1_000_000
_CLASSIC_SELECTIONS = ["anova", "anova+forest30", "anova+clusters30"]
_CLASSIC_LEARNERS: dict[str, dict[str, Any]] = {
    "svm": {"cost": [1, 100], "gamma": [0.01, 0.001, 0.0001]},
    "knn": {"k": [3, 5, 7], "scaling": ["standardised", "unscaled"]},
    "rf": {"trees": [500, 750, 1000], "mtry": [5, 15]},
}
GRIDS: dict[str, dict[str, Any]] = {
    "default": {
        "workflows": [
            *("auto", "lasso", "elastic-net", "ranks"),
            "anova+svm-cost100-gamma0.0001",
            "anova+forest30+knn-k5-standardised",
            "anova+forest30+rf-trees500-mtry5",
        ]
    },
    "classic": {
        "grid": [
            {"selection": _CLASSIC_SELECTIONS, "learner": learner, **settings}
            for learner, settings in _CLASSIC_LEARNERS.items()
        ]
    },
}


def resolve_grid(
    grid: GridEntries, settings: Settings | None = None, for_classes: bool = True
) -> list[Recipe]:
    """An entry is a grid's or a recipe's name, a TOML file, or a mapping of names to estimators.

    An estimator may come after a selection, as in `("anova+forest30", estimator)`. Unless it is
    `for_classes` alone, the default grid has ridge in place of the classic workflows.
    """
    settings = settings or Settings()
    recipes: dict[str, Recipe] = {}
    for entry in grid if isinstance(grid, list | tuple) else [grid]:
        if isinstance(entry, Mapping):
            found = [_own(str(name), given, settings, for_classes) for name, given in entry.items()]
        else:
            found = [named_recipe(name, settings) for name in _names(entry, for_classes)]
        for recipe in found:
            if recipes.setdefault(recipe.name, recipe) != recipe:
                raise InputError(f"Two workflows are named {recipe.name!r}. Rename one.")
    if not recipes:
        raise InputError("The grid holds no workflow. List some, or use --grid default.")
    return list(recipes.values())


def _names(entry: Any, for_classes: bool) -> list[str]:
    if not isinstance(entry, str | os.PathLike):
        raise InputError(f"Give an estimator a name, as in grid={{'mine': {entry!r:.60}}}.")
    text = os.fspath(entry)
    if text == "default" and not for_classes:
        return ["auto", "lasso", "elastic-net", "ridge", "ranks"]
    if text in GRIDS:
        return _expand(GRIDS[text], text)
    if _is_known(text):
        return [text]
    if not (locations.is_remote(text) or text.endswith(".toml") or os.path.exists(text)):  # noqa: PTH110
        hint = NAMING if text.startswith("anova") else suggest(text, [*GRIDS, *RECIPES])
        raise InputError(f"--grid: {text!r} is no grid, workflow or file. {hint}")
    return _expand(_read_toml(text), locations.shown(text))


def _is_known(name: str) -> bool:
    return name in RECIPES or parse_workflow(name) is not None


def _own(name: str, given: Any, settings: Settings, for_classes: bool) -> Recipe:
    """After a selection it is a classic workflow; alone, it is what `train(estimator=)` fits."""
    selection_name, estimator = given if isinstance(given, tuple) else ("", given)
    if for_classes:
        require_estimator(estimator, f"The workflow {name!r}")
    if not selection_name:
        return own_recipe(name, estimator, None, settings)
    if not (selection := parse_selection(selection_name)):
        raise InputError(f"The workflow {name!r} has no selection {selection_name!r}. {NAMING}")
    learner = ForeignLearner(name, estimator)
    workflow = Workflow(selection, learner, selection_name, type(estimator).__name__)
    return workflow_recipe(name, workflow, settings)


def _read_toml(location: str) -> dict[str, Any]:
    with locations.open_input(location) as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise InputError(f"{locations.shown(location)} is over 1 MB, so it is not a grid file.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{locations.shown(location)} is not TOML in UTF-8: {error}.") from None


def _expand(description: dict[str, Any], source: str) -> list[str]:
    _check_keys(description, ["workflows", "grid"], source)
    named = [(str(name), source) for name in _listed(description.get("workflows", []))]
    for number, table in enumerate(_listed(description.get("grid", [])), start=1):
        place = f"{source}, [[grid]] number {number}"
        named += [(name, place) for name in _combinations(table, place, len(named))]
    for name, place in named:
        if not _is_known(name):
            recipes = ", ".join(RECIPES)
            raise InputError(f"{place}: {name!r} is no recipe ({recipes}) or workflow. {NAMING}")
    return [name for name, _ in named]


def _combinations(table: Any, place: str, so_far: int) -> Iterator[str]:
    """The names of all the workflows that one [[grid]] table describes."""
    learner = str(table.get("learner", "")) if isinstance(table, dict) else ""
    if learner not in _CLASSIC_LEARNERS:
        raise InputError(f"{place}: give one learner. {suggest(learner, _CLASSIC_LEARNERS)}")
    settings = list(_CLASSIC_LEARNERS[learner])
    _check_keys(table, ["selection", "learner", *settings], place)
    if missing := [name for name in settings if table.get(name, []) == []]:
        raise InputError(f"{place}: the learner {learner} also needs {examples(missing)}.")
    choices = [[_spell(name, value) for value in _listed(table[name])] for name in settings]
    selections = _listed(table.get("selection") or "anova")
    if so_far + len(selections) * prod(map(len, choices)) > _MOST_WORKFLOWS:
        raise InputError(f"{place}: that makes over {_MOST_WORKFLOWS:,} workflows. List fewer.")
    for selection, *parts in product(selections, *choices):
        yield f"{selection}+{'-'.join([learner, *parts])}"


def _spell(setting: str, value: Any) -> str:
    if isinstance(value, float):
        value = np.format_float_positional(value, trim="-")
    return str(value).replace("ized", "ised") if setting == "scaling" else f"{setting}{value}"


def _check_keys(table: dict[str, Any], known: list[str], place: str) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"{place}: there is no setting {key!r}. {suggest(key, known)}")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
