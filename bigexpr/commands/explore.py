"""`explore`: the sheet, the values, the genes, the samples, and what goes with the outcome."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import cluster, journal
from bigexpr.cohort.confounding import find_confounders
from bigexpr.cohort.health import usable_samples
from bigexpr.commands.exploration import Exploration, Filtering
from bigexpr.commands.outcome_groups import MOST_GROUPS, groups_of
from bigexpr.errors import InputError, counted, examples
from bigexpr.inputs.annotation import gene_symbols
from bigexpr.learners.classic.class_genes import ClassGenes, find_class_genes
from bigexpr.outcomes.options import OutcomeOptions
from bigexpr.stats import groupings as sheet
from bigexpr.stats.blocked_anova import contrasts_within
from bigexpr.stats.embedding import SCREENED_GENES, Embedding, embed, embedding_bytes
from bigexpr.stats.groupings import Grouping
from bigexpr.stats.summaries import (
    ValueSummary,
    summarize_genes,
    summarize_values,
    summary_bytes,
)
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.keeping import sparing_rare_classes
from bigexpr.steps.nonspecific import fit_nonspecific
from bigexpr.steps.normalization import fit_normalization, normalized_matrix
from bigexpr.store.cells import column_cells
from bigexpr.store.matrix import Matrix

_SHOWN_COMPONENTS = 10
_SHALLOW_SHARE = 0.1
_EXTREME_FACTOR = 3


@dataclass(frozen=True)
class _Filtered:
    """The usable samples with all genes, and with the kept genes, normalised."""

    matrix: Matrix
    features: Matrix
    dropped_by: np.ndarray
    dropped: dict[str, int]
    libraries: dict[str, np.ndarray]


def explore(
    matrix: Matrix,
    asked: OutcomeOptions,
    batch: str | None,
    filtering: Filtering,
    seed: int,
) -> Exploration:
    if batch is not None:
        column_cells(matrix.samples, batch, "--batch")
    if labels := groups_of(matrix.samples, asked):
        known = np.flatnonzero(labels.codes >= 0)
        matrix = matrix if len(known) == matrix.n_samples else matrix.take_samples(known)
        if asked.kind == "classes" and matrix.unit.is_sequencing:
            spared = sparing_rare_classes(GeneFilter(filtering.quantile), labels.codes[known])
            filtering = replace(filtering, quantile=spared.quantile)
    _require_memory(matrix, min(matrix.n_genes, SCREENED_GENES))  # to refuse before a long pass
    filtered = _filter(matrix, filtering)
    matrix, features, kept = filtered.matrix, filtered.features, filtered.dropped_by == ""
    _require_size(features)
    _require_memory(matrix, features.n_genes)
    with journal.muted():  # Samples, and with them whole classes, may have been left out.
        labels = groups_of(matrix.samples, asked, allow_absent=True)

    with journal.stage("summaries"):
        genes = summarize_genes(matrix, filtering.quantile)
        extremes = genes["minimum"].min(), genes["maximum"].max()
        values = summarize_values(matrix, *extremes, labels.codes if labels else None)
    if missing := matrix.n_genes * matrix.n_samples - values.overall.count:
        journal.note(
            f"{counted(missing, 'value is', 'values are')} missing. Summaries and ANOVA pass over "
            "them; the components, the forest and the clusters take the gene's mean."
        )
    embedding = embed(features, genes["variance"].to_numpy()[kept], seed)
    covariates = sheet.read_groupings(matrix.samples)
    others = [
        c
        for c in covariates
        if c.groups_samples and c.column not in asked.columns and not (labels and _same(c, labels))
    ]
    batches = _choose_batch(matrix, batch, others, embedding)
    is_batch = batches and (batch or sheet.named_like_batch([batches]))
    blocks = _blocks(labels, batches) if labels and batches and is_batch else None
    p_values, class_genes = None, None
    if labels:
        with journal.stage("class genes"):
            p_values, class_genes = find_class_genes(features, labels.codes, blocks, seed)
    samples = _sample_table(filtered, values, embedding)
    found = Exploration(
        unit=matrix.unit,
        filtering=filtering,
        genes=_gene_table(filtered, genes, embedding, p_values, class_genes),
        dropped=filtered.dropped,
        samples=samples,
        duplicates=_duplicate_table(samples, embedding, labels),
        values=values,
        covariates=covariates,
        sheet_counts=sheet.count_values(covariates),
        asked=asked,
        label=labels,
        batch=batches,
        tested_within=batches.column if batches and blocks is not None else None,
        followed=_followed([labels, batches, *others, _depth(filtered)], embedding),
        embedding=embedding,
        class_genes=class_genes,
    )
    _warn_of_samples(found)
    if labels and batches and is_batch:
        _warn_of_batch(batches, labels)
    return found


def _blocks(labels: Grouping, batch: Grouping) -> np.ndarray | None:
    """Each sample's batch, if all classes can be compared within batches."""
    codes = np.unique(batch.codes, return_inverse=True)[1]
    return None if contrasts_within(labels.codes, codes) is None else codes


def _filter(matrix: Matrix, filtering: Filtering) -> _Filtered:
    if not matrix.unit.is_sequencing:
        with journal.stage("filter"):
            matrix = usable_samples(matrix)
            probes = fit_nonspecific(matrix, filtering.low_variance)
        features = matrix.take_genes(np.flatnonzero(probes.kept))
        return _Filtered(matrix, features, probes.dropped_by, probes.log, {})
    fit = fit_normalization(matrix, filtering.quantile, filtering.min_expression)
    step = "low expression"
    journal.changed("gene", matrix.genes.index[~fit.kept], f"dropped, {step}")
    libraries = {
        "library_size": fit.library_sizes,
        "upper_quartile": fit.upper_quartiles,
        "factor": fit.factors,
        "reference": np.arange(fit.matrix.n_samples) == fit.reference_sample,
    }
    features, dropped = normalized_matrix(fit.matrix, fit), {step: int((~fit.kept).sum())}
    return _Filtered(fit.matrix, features, np.where(fit.kept, "", step), dropped, libraries)


def _require_size(features: Matrix) -> None:
    if features.n_samples < 3 or features.n_genes < 2:
        raise InputError(
            f"explore needs 3 samples and 2 genes, and is left with {features.n_samples:,} and "
            f"{features.n_genes:,}. Check --where, --keep and the filter's options."
        )


def _require_memory(matrix: Matrix, n_kept: int) -> None:
    held = matrix.values.nbytes if matrix.in_memory else 0
    largest_step = max(summary_bytes(matrix), embedding_bytes(matrix.n_samples, n_kept))
    needed = held + largest_step
    cluster.require_memory(needed, "Exploring", "choose fewer samples with --where")


def _same(first: Grouping, second: Grouping) -> bool:
    """Whether two columns are one, or group the samples alike under other names."""
    return first.column == second.column or np.array_equal(
        pd.factorize(first.codes)[0], pd.factorize(second.codes)[0]
    )


def _choose_batch(
    matrix: Matrix, named: str | None, candidates: list[Grouping], embedding: Embedding
) -> Grouping | None:
    if named is not None:
        chosen = Grouping.of(named, column_cells(matrix.samples, named, "--batch"))
        if not 1 <= len(chosen.names) <= MOST_GROUPS:
            raise InputError(
                f"--batch: the column {named!r} has {len(chosen.names):,} values, and explore "
                f"shows 1 to {MOST_GROUPS}. Choose another."
            )
        return chosen
    if not candidates:
        return None
    plane = embedding.components.scores[:, :2]
    chosen = sheet.named_like_batch(candidates) or max(
        candidates, key=lambda found: found.explained(plane).sum()
    )
    journal.note(f"Samples are also coloured by {chosen.column!r}; --batch picks another column.")
    return chosen


def _depth(filtered: _Filtered) -> Grouping | None:
    sizes = filtered.libraries.get("library_size")
    quarters = None if sizes is None else Grouping.quartered("library size", sizes)
    return quarters if quarters and quarters.groups_samples else None


def _followed(covariates: list[Grouping | None], embedding: Embedding) -> pd.DataFrame:
    """Rows are ordered by how much of the leading components' variance they explain."""
    scores = embedding.components.scores[:, :_SHOWN_COMPONENTS]
    shares = {found.column: found.explained(scores) for found in covariates if found}
    weights = embedding.components.shares[:_SHOWN_COMPONENTS]
    order = sorted(shares, key=lambda column: -shares[column] @ weights)
    names = [f"pc{number + 1}" for number in range(scores.shape[1])]
    return pd.DataFrame([shares[column] for column in order], index=order, columns=names)


def _gene_table(
    filtered: _Filtered,
    summaries: pd.DataFrame,
    embedding: Embedding,
    p_values: np.ndarray | None,
    class_genes: ClassGenes | None,
) -> pd.DataFrame:
    genes, kept = filtered.matrix.genes, np.flatnonzero(filtered.dropped_by == "")
    table = summaries[["median", "iqr"]].assign(kept=filtered.dropped_by == "")
    table.insert(0, "gene", genes.index)
    if p_values is not None:
        table["anova_p"] = pd.Series(p_values, kept)
    table["symbol"] = gene_symbols(genes)
    table["quantile"] = summaries["quantile"]
    table["dropped_by"] = filtered.dropped_by
    table["in_pca"] = table.index.isin(kept[embedding.genes])
    if class_genes:
        table["importance"] = pd.Series(class_genes.importance, kept[class_genes.ranked])
        table["cluster"] = pd.Series(class_genes.clusters, kept[class_genes.ranked], "Int64")
    return table


def _sample_table(filtered: _Filtered, values: ValueSummary, embedding: Embedding) -> pd.DataFrame:
    names, near = filtered.matrix.samples.index, embedding.neighbours
    quartiles = ("lower_quartile", "median", "upper_quartile")
    table = pd.DataFrame(
        {
            "sample": names,
            **(filtered.libraries or dict(zip(quartiles, values.sample_quartiles.T, strict=True))),
            "nearest": names[near.positions[:, 0]],
            "isolation": near.isolation,
        }
    )
    reasons = {"far from the others": near.isolation > near.outlier_limit}
    if filtered.libraries:
        sizes, factors = table["library_size"], table["factor"]
        reasons["small library"] = sizes < _SHALLOW_SHARE * sizes.median()
        reasons["extreme TMM factor"] = ~factors.between(1 / _EXTREME_FACTOR, _EXTREME_FACTOR)
    texts = np.array(list(reasons))
    table["outlier"] = [", ".join(texts[row]) for row in np.column_stack(list(reasons.values()))]
    return table


def _duplicate_table(
    samples: pd.DataFrame, embedding: Embedding, labels: Grouping | None
) -> pd.DataFrame:
    pairs, distances = embedding.neighbours.near_duplicates()
    first, second = samples["sample"].to_numpy()[pairs.T]
    table = pd.DataFrame({"sample": first, "other": second, "distance": distances})
    if labels:
        table["same_class"] = labels.codes[pairs[:, 0]] == labels.codes[pairs[:, 1]]
    return table


def _warn_of_batch(batch: Grouping, labels: Grouping) -> None:
    cells = pd.DataFrame({batch.column: np.array([*batch.names, ""], object)[batch.codes]})
    for found in find_confounders(cells, labels.codes):
        journal.warn(
            f"The column {found.column!r} is confounded with the outcome: {found.count:,} of its "
            f"{found.size:,} {found.level!r} samples are {labels.names[found.code]!r}. What seems "
            "to differ between the groups may be a batch effect."
        )


def _warn_of_samples(found: Exploration) -> None:
    if len(outliers := found.outliers["sample"]):
        journal.warn(
            f"{counted(len(outliers), 'sample stands', 'samples stand')} apart from the rest: "
            f"{examples(outliers)}. See samples.tsv."
        )
    if len(pairs := found.duplicates):
        journal.warn(
            f"{counted(len(pairs), 'pair of samples is', 'pairs of samples are')} nearly the same, "
            f"first {pairs['sample'][0]!r} and {pairs['other'][0]!r}. Training keeps one "
            "specimen's replicates together; give any other pair from one person a donor "
            "(--group). See duplicates.tsv."
        )
