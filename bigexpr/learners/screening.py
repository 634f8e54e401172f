"""A screen ahead of a learner that has no folds of its own, in which to screen again."""

from dataclasses import dataclass

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.markers import screened_genes
from bigexpr.steps.keeping import keep
from bigexpr.steps.step import Step, Stepped


@dataclass(frozen=True)
class Screen(Step):
    n_genes: int

    sees_outcome = True

    def fit(self, cohort: Cohort) -> Stepped:
        genes = np.sort(screened_genes(cohort, np.ones((1, len(cohort)), bool), self.n_genes)[0])
        dropped = cohort.matrix.genes.index.delete(genes)
        journal.changed("gene", dropped, "screened out (see --screen)")
        return keep(cohort, genes, f"Genes were screened to the {len(genes):,} best markers.")
