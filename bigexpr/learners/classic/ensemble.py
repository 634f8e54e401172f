"""Classifiers that see some of the genes, and ensembles of them."""

from dataclasses import dataclass

import numpy as np

from bigexpr.learners.classic.classifier import Classifier


def vote_shares(calls: np.ndarray, n_classes: int) -> np.ndarray:
    """(sample, class) shares of the vote, from (voter, sample) class numbers."""
    n_voters, n_samples = calls.shape
    cells = calls + np.arange(0, n_samples * n_classes, n_classes)
    votes = np.bincount(cells.ravel(), minlength=n_samples * n_classes)
    return votes.reshape(n_samples, n_classes) / n_voters


@dataclass(frozen=True, eq=False)
class OnGenes:
    """A classifier that was fitted to the genes at these positions."""

    genes: np.ndarray
    classifier: Classifier

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.classifier.probabilities(features.take(self.genes, axis=1))

    def gene_weights(self, n_genes: int) -> np.ndarray:
        weights = np.zeros(n_genes)
        weights[self.genes] = self.classifier.gene_weights(len(self.genes))
        return weights

    def training_values_held(self) -> str:
        return self.classifier.training_values_held()


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Each member's call is one vote."""

    members: tuple[OnGenes, ...]
    n_classes: int

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        calls = [member.probabilities(features).argmax(axis=1) for member in self.members]
        return vote_shares(np.array(calls), self.n_classes)

    def gene_weights(self, n_genes: int) -> np.ndarray:
        return np.mean([member.gene_weights(n_genes) for member in self.members], axis=0)

    def training_values_held(self) -> str:
        held = self.members[0].training_values_held()
        return held and f"{held} in the first of {len(self.members)} members; the rest are alike"
