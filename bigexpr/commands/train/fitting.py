"""From training samples to a frozen model. Nothing here is ever given a test sample."""

from dataclasses import dataclass

import numpy as np

from bigexpr import cluster, journal
from bigexpr.commands.cohort import Cohort
from bigexpr.commands.train.plan import PRINTED_RECIPE, Plan
from bigexpr.commands.train.profiling import profile_training
from bigexpr.errors import InputError
from bigexpr.learners.fit import RecipeFit
from bigexpr.model.frozen import Inputs, Model
from bigexpr.recipes.catalogue import fit_recipe
from bigexpr.stats.anova import ClassMoments, matrix_moments
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.nonspecific import fit_nonspecific
from bigexpr.steps.normalization import Normalization, fit_normalization, normalized_matrix
from bigexpr.steps.printed_tmm import PrintedTMM
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import take_columns

SCREENED_GENES = 4000
_LOW_VARIANCE = 0.5
# Fixed sizes, not shares of this machine's memory, so that the model is the same everywhere.
_MOST_VALUES = 200_000_000
_MOST_VALUES_BY_CLASSES = 1_000_000_000


@dataclass(frozen=True)
class Fitted:
    """`kept` holds the position of each of the model's genes in the cohort's matrix."""

    model: Model
    recipe_fit: RecipeFit
    kept: np.ndarray
    n_passed: int
    n_screened: int | None


@dataclass(frozen=True)
class _Normalised:
    kept: np.ndarray
    levels: Matrix
    features: Matrix
    passed: np.ndarray  # (kept gene,) those that the classifier may be given
    method: str
    normalization: Normalization | None = None
    printed_tmm: PrintedTMM | None = None


def fit_model(cohort: Cohort, plan: Plan, seed: int) -> Fitted:
    """Filter, normalise, fit the recipe and profile the samples, which must all be usable."""
    codes, n_screened = cohort.codes, _screen_size(cohort, plan)
    normalised = _normalise(cohort, plan, in_memory=n_screened is None)

    with journal.stage("fit"):
        moments = level_moments = matrix_moments(normalised.levels, codes)
        if normalised.features is not normalised.levels:
            moments = matrix_moments(normalised.features, codes)
        genes, selection = _input_genes(normalised, moments, n_screened)
        inputs = _describe(moments, genes)
        features = _reduced_matrix(normalised.features, inputs, moments)
        fit = _fit_classifier(features, cohort, plan, seed)

    with journal.stage("profile"):
        held_out = fit.classifier.probabilities(features) if fit.held_out is None else fit.held_out
        profile, prints = profile_training(
            normalised.levels, _class_means(level_moments), codes, held_out
        )

    annotation = cohort.matrix.genes.filter(["symbol", "entrez_id", "ensembl_id"])
    model = Model(
        recipe=plan.recipe if plan.estimator is None else type(plan.estimator).__name__,
        label=cohort.label,
        classes=cohort.classes,
        positive=cohort.positive,
        method=" ".join(filter(None, [normalised.method, selection, fit.method])),
        class_sizes=tuple(np.bincount(codes).tolist()),
        unit=cohort.matrix.unit,
        genes=annotation.iloc[normalised.kept],
        quantile=plan.quantile,
        min_expression=plan.min_expression,
        normalization=normalised.normalization,
        printed_tmm=normalised.printed_tmm,
        inputs=inputs,
        classifier=fit.classifier,
        profile=profile,
        fingerprints=prints,
    )
    return Fitted(model, fit, normalised.kept, int(normalised.passed.sum()), n_screened)


def _screen_size(cohort: Cohort, plan: Plan) -> int | None:
    """How many genes to screen down to, if any. Refuses what would not fit in memory."""
    n_samples, n_genes = cohort.matrix.n_samples, cohort.matrix.n_genes
    n_values = n_samples * n_genes
    too_large = n_values > _MOST_VALUES or n_values * len(cohort.classes) > _MOST_VALUES_BY_CLASSES
    screen = plan.screen or (SCREENED_GENES if too_large else n_genes)
    # The matrix itself, and as much again for the solvers' copies of the genes in play.
    needed = 2 * 4 * n_samples * min(screen, n_genes)
    cluster.require_memory(needed, "Training", "keep fewer genes with --screen")
    return screen if screen < n_genes else None


def _normalise(cohort: Cohort, plan: Plan, in_memory: bool) -> _Normalised:
    matrix, is_printed = cohort.matrix, plan.recipe == PRINTED_RECIPE
    if not matrix.unit.is_sequencing:
        if is_printed:
            raise InputError(f"--recipe {PRINTED_RECIPE} is for RNA-seq. Use --recipe lasso.")
        # The model holds every probe: another tissue shows best in those that are flat in this one.
        every_gene = np.arange(matrix.n_genes)
        levels = _float32_genes(matrix, every_gene)
        levels = levels.load() if in_memory else levels
        return _Normalised(every_gene, levels, levels, *_filter_probes(matrix, plan))

    genes = GeneFilter(plan.quantile, plan.min_expression)
    if not is_printed or len(cohort.classes) > 2:
        genes = genes.for_rarest_class(int(np.bincount(cohort.codes).min()) / matrix.n_samples)
    fit = fit_normalization(matrix, genes.quantile, genes.min_expression)
    journal.changed("gene", matrix.genes.index[~fit.kept], "dropped, low expression")
    with journal.stage("tmm"):
        printed = PrintedTMM.of(fit) if is_printed else None
        levels = normalized_matrix(matrix, fit)
        levels = levels.load() if in_memory and not is_printed else levels
        features = levels if printed is None else printed.scaled_matrix(fit)
    kept = np.flatnonzero(fit.kept)
    method = _sequencing_method(plan, len(kept), genes.quantile)
    passed = np.ones(len(kept), dtype=bool)
    return _Normalised(kept, levels, features, passed, method, fit.frozen, printed)


def _filter_probes(matrix: Matrix, plan: Plan) -> tuple[np.ndarray, str]:
    """Which genes pass, and a sentence on the filter if there was one."""
    if plan.low_variance is None and not plan.is_classic:
        return np.ones(matrix.n_genes, dtype=bool), ""
    share = _LOW_VARIANCE if plan.low_variance is None else plan.low_variance
    passed = fit_nonspecific(matrix, share).kept
    return passed, f"The non-specific filter (IQR quantile {share:g}) kept {passed.sum():,} genes."


def _float32_genes(matrix: Matrix, genes: np.ndarray) -> Matrix:
    return matrix.map_values(
        take_columns, genes, genes=matrix.genes.iloc[genes], unit=matrix.unit, dtype=np.float32
    )


def _input_genes(
    normalised: _Normalised, moments: ClassMoments, n_screened: int | None
) -> tuple[np.ndarray, str]:
    """The genes to give the classifier, and a sentence on how they were chosen."""
    features = normalised.features
    ids, sentences = features.genes.index, []
    eligible = 2 * moments.counts.sum(axis=0) >= features.n_samples
    journal.changed("gene", ids[~eligible], "not used, mostly missing")
    genes = np.flatnonzero(eligible & normalised.passed)
    if not (moments.pooled_deviations()[genes] > 0).any():
        raise InputError("No gene varies among the training samples. Check the matrix.")
    if n_screened is not None and n_screened < len(genes):
        best = np.sort(genes[np.argsort(-moments.f_statistics()[genes])[:n_screened]])
        journal.changed("gene", ids[np.setdiff1d(genes, best)], "screened out (see --screen)")
        genes = best
        sentences.append(
            f"Genes were screened to the {len(genes):,} best markers in the training samples."
        )
    if (moments.counts.sum(axis=0)[genes] < features.n_samples).any():
        sentences.append("Missing values were set midway between the classes' training means.")
    return genes, " ".join(sentences)


def _class_means(moments: ClassMoments) -> np.ndarray:
    return np.where(moments.counts > 0, moments.means, moments.pooled_means()).astype(np.float32)


def _describe(moments: ClassMoments, genes: np.ndarray) -> Inputs:
    # Rounding to float32 also drops the last bits, which depend on how the samples were chunked.
    pooled = moments.pooled_means(), moments.pooled_deviations()
    means, deviations = np.array(pooled, np.float32).take(genes, axis=1)
    return Inputs(genes, _class_means(moments).take(genes, axis=1), means, deviations)


def _reduced_matrix(features: Matrix, inputs: Inputs, moments: ClassMoments) -> np.ndarray:
    """(sample, input gene) in memory, with nothing missing."""
    if len(inputs.genes) < features.n_genes:
        features = _float32_genes(features, inputs.genes)
    values = features.load().values.T
    has_gaps = moments.counts.sum(axis=0)[inputs.genes] < features.n_samples
    journal.changed(
        "gene", features.genes.index[has_gaps], "with missing values, set midway between classes"
    )
    return inputs.filled(values) if has_gaps.any() else values


def _fit_classifier(features: np.ndarray, cohort: Cohort, plan: Plan, seed: int) -> RecipeFit:
    codes, donors = cohort.codes, cohort.donors
    if plan.estimator is not None:
        from bigexpr.learners.own_estimator import fit_own_estimator

        return fit_own_estimator(plan.estimator, plan.param_grid, features, codes, donors, seed)
    if plan.is_classic:
        from bigexpr.learners.classic.workflow import fit_workflow

        method = f"The workflow {plan.recipe} was fitted to the training samples."
        return RecipeFit(fit_workflow(plan.recipe, features, codes, seed), method)
    name = "lasso" if plan.recipe == PRINTED_RECIPE else plan.recipe
    sequencing = cohort.matrix.unit.is_sequencing
    return fit_recipe(
        name, features, codes, donors, sequencing=sequencing, seed=seed, max_genes=plan.max_genes
    )


def _sequencing_method(plan: Plan, n_kept: int, quantile: float) -> str:
    kept = (
        f"A filter kept the {n_kept:,} genes whose {quantile:g} quantile of log2(x + 1) was "
        f"at least {plan.min_expression:g} in the training samples"
    )
    if plan.recipe == PRINTED_RECIPE:
        return f"{kept}. Counts were scaled as printed by Kesling (2019), which is not TMM."
    return (
        f"{kept}. Libraries were scaled by TMM (Robinson and Oshlack, 2010) against one training "
        "sample, and values became log2(CPM + 1)."
    )
