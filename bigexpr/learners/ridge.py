"""The `ridge` recipe: every gene, with glmnet's objective at alpha = 0, for any outcome."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError
from bigexpr.learners import ridge_fits
from bigexpr.learners.learner import Fit, Learner
from bigexpr.learners.markers import screened_genes
from bigexpr.learners.path import Family
from bigexpr.learners.path.cross_validation import mean_and_error
from bigexpr.learners.penalised import family_of, for_every_class
from bigexpr.learners.ridge_fits import RidgeFits
from bigexpr.learners.spread_genes import strongest_genes
from bigexpr.learners.tuning import Tuning

N_FOLDS, N_FOLDS_IN_CHUNKS = 10, 5
_PATIENCE = 3  # steps past the least deviance
_CLEAR_RISE = 0.005  # as a share of it. Less may be a bump before weaker components come in.


@dataclass(frozen=True)
class Ridge(Learner):
    """With `screen`, each fit uses only that many genes, chosen on its own samples."""

    screen: int | None = None

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        n_folds = N_FOLDS if len(cohort) <= ridge_fits.MOST_FOR_GRAM else N_FOLDS_IN_CHUNKS
        folds, trainings = inner_folds(cohort, n_folds, seed)
        family = family_of(cohort)
        groups = self._groups(cohort, family, trainings)
        whole = groups[0]
        penalties = whole.penalties()
        sides = trainings[1:] * whole.weights, ~trainings[1:] * whole.weights
        steps, held_out, deviances = [], [], []
        for parts in zip(*(group.path(penalties) for group in groups), strict=True):
            scores = np.concatenate([part.scores for part in parts])[1:]
            family.level(scores, sides[0] / sides[0].sum(axis=1, keepdims=True))
            totals, sizes = family.held_out(scores, *sides)
            steps.append(parts[0].take(np.array([0])))
            held_out.append(scores[folds, :, np.arange(len(folds))])
            deviances.append(totals)
            if _is_past_best(np.array(deviances), sizes):
                break

        cv_mean, cv_se = np.array([mean_and_error(totals, sizes) for totals in deviances]).T
        best = int(cv_mean.argmin())
        # With many genes a light penalty often wins by luck, and would make sure calls on noise.
        gain, error = mean_and_error(deviances[0] - deviances[best], sizes)
        chosen = best if gain > error or family.keeps_minimum else 0
        slopes = whole.slopes(steps)
        predictor = whole.predictor(slopes[chosen], steps[chosen].scores)
        tuning = Tuning(
            parameter="λ",
            values=penalties[: len(steps)] * whole.to_glmnet,
            n_genes=np.full(len(steps), len(predictor.genes)),
            cv_mean=cv_mean,
            cv_se=cv_se,
            index_best=best,
            index_chosen=chosen,
            n_folds=len(trainings) - 1,
            genes=predictor.genes,
            coefficients=for_every_class(slopes[..., whole.varying], family),
        )
        rule = (
            "the λ of least deviance"
            if chosen == best
            else "the largest λ, which no other beat by a standard error"
        )
        method = (
            f"A ridge {family.name} was fitted to {len(predictor.genes):,} standardised genes."
            + " The covariates were not penalised." * (cohort.covariates.shape[1] > 0)
            + f" Within the training samples, {tuning.n_folds}-fold cross-validation"
            + ", with the genes screened again in each fold," * (len(groups) > 1)
            + f" chose {rule} ({tuning.values[chosen]:.3g})."
        )
        scores = for_every_class(held_out[chosen] * family.unit + family.origin, family)
        return Fit(predictor, method, tuning, scores)

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        most = min(most, self.screen or most)
        if cohort.outcome.kind == "classes":
            return screened_genes(cohort, trainings, most)
        return strongest_genes(cohort, trainings, most, with_references=False)

    def _groups(self, cohort: Cohort, family: Family, trainings: np.ndarray) -> list[RidgeFits]:
        if self.screen is None or self.screen >= cohort.matrix.n_genes:
            return [RidgeFits(cohort, family, trainings)]
        lists = screened_genes(cohort, trainings, self.screen)
        # Where no gene varies, one stands in and is found to be constant.
        return [
            RidgeFits(
                cohort, family, training[None], np.sort(genes) if len(genes) else np.arange(1)
            )
            for training, genes in zip(trainings, lists, strict=True)
        ]


def inner_folds(cohort: Cohort, n_folds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's fold, and the (fit, sample) mask of all samples and then each fold's rest."""
    folds = cohort.folds(n_folds, seed)
    if not folds.any():
        raise InputError(
            "The training samples are all from one donor, so none can be held out to choose a "
            "penalty. Check --group."
        )
    return folds, folds != np.arange(-1, folds.max() + 1)[:, None]


def _is_past_best(deviances: np.ndarray, sizes: np.ndarray) -> bool:
    """From (step, part) totals: whether the last step is clearly worse than the best."""
    best = deviances.sum(axis=1).argmin()
    rise, error = mean_and_error(deviances[-1] - deviances[best], sizes)
    least = mean_and_error(deviances[best], sizes)[0]
    return bool(len(deviances) - best > _PATIENCE and rise > max(2 * error, _CLEAR_RISE * least))
