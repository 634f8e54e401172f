"""A workflow is a gene selection and a learner, and its name spells out both.

anova+svm-cost100-gamma0.0001
anova+forest30+knn-k3-standardised
anova0.05+clusters20x25+rf-trees500-mtry5
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.learners.classic.ensemble import Ensemble, OnGenes
from bigexpr.learners.classic.forest import Forest
from bigexpr.learners.classic.neighbours import Knn
from bigexpr.learners.classic.scaling import SCALINGS
from bigexpr.learners.classic.selection import Selection, on_gene_sets
from bigexpr.learners.classic.svm import Svm
from bigexpr.learners.classic.training import TrainingSet
from bigexpr.learners.classifier import Classifier

_WHOLE = r"([1-9]\d{0,4})"
_POSITIVE = r"((?=[\d.]*[1-9])\d{1,12}(?:\.\d{1,12})?)"
_SELECTION = re.compile(
    rf"anova{_POSITIVE}?(?:\+forest{_WHOLE}|\+clusters{_WHOLE}(?:x{_WHOLE})?)?", re.ASCII
)
_LEARNERS: dict[str, Any] = {
    rf"svm-cost{_POSITIVE}-gamma{_POSITIVE}": lambda cost, gamma: Svm(float(cost), float(gamma)),
    rf"knn-k{_WHOLE}-({'|'.join(SCALINGS)})": lambda k, scaling: Knn(int(k), scaling),
    rf"rf-trees{_WHOLE}-mtry{_WHOLE}": lambda trees, mtry: Forest(int(trees), int(mtry)),
}
NAMING = (
    "A workflow is anova, anova+forest30 or anova+clusters30, then +svm-cost100-gamma0.01, "
    f"+knn-k3-standardised (or {SCALINGS[0]}, {SCALINGS[2]}) or +rf-trees500-mtry5, with any "
    "numbers above 0 (whole ones up to 99999)."
)


@dataclass(frozen=True)
class Workflow:
    """Without a selection, the learner gets every gene that the label-free steps kept."""

    name: str
    selection: Selection | None
    learner: Any
    selection_name: str = ""
    learner_name: str = ""


def parse_selection(text: str) -> Selection | None:
    found = _SELECTION.fullmatch(text)
    if not found or float(found[1] or 0) > 1:
        return None
    p, top, clusters, members = found.groups()
    return Selection(float(p or 0.01), int(top or 0), int(clusters or 0), int(members or 50))


def parse_workflow(name: str) -> Workflow | None:
    """The built-in workflow of this name, or None if the name spells none."""
    selection_name, _, learner_name = name.rpartition("+")
    selection = parse_selection(selection_name)
    for pattern, make in _LEARNERS.items():
        if selection and (found := re.fullmatch(pattern, learner_name, re.ASCII)):
            return Workflow(name, selection, make(*found.groups()), selection_name, learner_name)
    return None


def fit_workflow(name: str, features: np.ndarray, codes: np.ndarray, seed: int) -> Classifier:
    """Fit a built-in workflow to (sample, gene) features and class numbers."""
    workflow = parse_workflow(name)
    if workflow is None or workflow.selection is None:
        raise InputError(f"There is no workflow {name!r}. {NAMING}")
    training = TrainingSet.of(features, codes, seed)
    gene_sets = workflow.selection.choose(training)
    if rule := workflow.selection.rule_applied(training):
        journal.warn(f"{rule}.")
    fitted = map(workflow.learner.fit, on_gene_sets(training, gene_sets))
    members = tuple(map(OnGenes, gene_sets, fitted))
    return Ensemble(members, training.n_classes) if workflow.selection.clusters else members[0]
