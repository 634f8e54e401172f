"""What `explore` found, and how, in words."""

from bigexpr.commands.exploration import Exploration
from bigexpr.errors import counted
from bigexpr.learners.classic import class_genes
from bigexpr.learners.classic.forest import RANKING_TREES
from bigexpr.outcomes.wording import class_words
from bigexpr.report import wording
from bigexpr.report.charts.colours import ORDERED_COLOURS, Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Highlight
from bigexpr.stats import tsne

_MUCH = 0.25
_QUARTERING = {
    "measurement": "the measurement",
    "survival": "their martingale residuals (events seen less events expected by then), which "
    "allow for censoring",
}


def scale(found: Exploration) -> str:
    """What the summaries of values and genes are in."""
    return (
        f"log2({wording.base_unit(found.unit)} + 1)" if found.unit.is_sequencing else "expression"
    )


def palette(found: Exploration) -> Palette:
    """Of the outcome's groups."""
    if not found.label:
        return Palette(())
    if found.is_quartered:
        return Palette(found.label.names, ORDERED_COLOURS)
    return Palette(class_words(found.label.column, found.label.names))


def group(found: Exploration) -> str:
    return "group" if found.is_quartered else "class"


def title(found: Exploration) -> str:
    by = f", by {shortened(found.label.column)}" if found.label else ""
    return f"A first look at {counted(len(found.samples), 'sample')}{by}"


def answer(found: Exploration) -> list[str]:
    sizes = f"Of {counted(len(found.genes), 'gene')}, {len(found.kept_genes):,} pass the filter."
    clean = found.outliers.empty and found.duplicates.empty
    samples = " No sample stands apart, and no two are nearly the same." if clean else ""
    return [f"{sizes} {_class_genes(found)}".strip(), _structure(found) + samples]


def _class_genes(found: Exploration) -> str:
    if not found.label:
        return ""
    if found.genes["anova_p"].isna().all():
        return "No gene can be tested: that takes two groups, and more samples than groups."
    passed, chance = found.n_significant, class_genes.SIGNIFICANCE * len(found.kept_genes)
    within = f" within each “{shortened(found.tested_within)}”" if found.tested_within else ""
    sentence = (
        f"Of those, {counted(passed, 'differs', 'differ')} between the {_groups(found)}{within} "
        f"at p < {class_genes.SIGNIFICANCE}, where chance alone would give about "
        f"{chance:,.0f}."
    )
    if passed <= 2 * chance:
        return f"{sentence} That is little or no sign of a difference."
    leaders = wording.listed(list(dict.fromkeys(found.top_genes["symbol"]))[:3])
    return f"{sentence} A random forest leans most on {leaders}."


def _groups(found: Exploration) -> str:
    assert found.label
    if found.is_quartered:
        return f"{counted(len(found.label.names), 'group')} of {shortened(found.label.column)}"
    return counted(len(found.label.names), "class", "classes")


def _structure(found: Exploration) -> str:
    shares, leading = found.embedding.components.shares, found.followed.iloc[:, :2]
    sentence = f"The first two principal components hold {shares[:2].sum():.0%} of the variance"
    links = [
        f"“{shortened(explained.idxmax())}” explains {explained.max():.0%} of the {ordinal}"
        for ordinal, (_, explained) in zip(("first", "second"), leading.items(), strict=True)
        if explained.max() >= _MUCH
    ]
    if links:
        return f"{sentence}: {', and '.join(links)}."
    return sentence + ("." if leading.empty else ", and follow no column of the sheet closely.")


def highlights(found: Exploration) -> list[Highlight]:
    classes = f"in {_groups(found)}" if found.label else ""
    items = [
        Highlight(f"{len(found.samples):,}", "samples", classes),
        Highlight(f"{len(found.kept_genes):,}", "genes kept", f"of {len(found.genes):,}"),
    ]
    if found.label:
        detail = f"ANOVA, p < {class_genes.SIGNIFICANCE}"
        items.append(Highlight(f"{found.n_significant:,}", f"differ by {group(found)}", detail))
    return [
        *items,
        Highlight(f"{len(found.outliers):,}", "outlying", "samples"),
        Highlight(
            f"{len(found.duplicates):,}",
            "near-duplicate",
            "pair" + "s" * (len(found.duplicates) != 1),
        ),
    ]


def methods(found: Exploration) -> str:
    filtering, n_samples = found.filtering, len(found.samples)
    parts = [f"The data were {len(found.genes):,} genes in {n_samples:,} samples."]
    if found.unit.is_sequencing:
        parts.append(
            wording.quantile_filter(found.unit, filtering.quantile, filtering.min_expression)
        )
        parts += [f"That left {len(found.kept_genes):,}.", wording.TMM]
    else:
        parts.append(wording.nonspecific_filter(found.dropped, filtering.low_variance))
    if found.values.error:
        parts.append(
            "The quartiles and shorth of all values were read from a histogram with bins of "
            f"{found.values.error:.2g}."
        )
    return " ".join([*parts, *_embedding_methods(found), *_class_methods(found)])


def _embedding_methods(found: Exploration) -> list[str]:
    n_genes, n_samples = len(found.embedding.genes), len(found.samples)
    which = "kept genes" if n_genes == len(found.kept_genes) else f"{n_genes:,} most variable genes"
    mapped = min(n_samples, tsne.MOST_FITTED)
    drawn = (
        f", on {mapped:,} samples drawn at random, among which the rest were placed by their "
        "nearest neighbours"
    )
    return [
        f"Principal components were computed exactly from the {which}, standardised. The first "
        f"{found.embedding.components.scores.shape[1]} were mapped by t-SNE (perplexity "
        f"{tsne.perplexity(mapped)}, {tsne.ITERATIONS} iterations){drawn * (mapped < n_samples)}."
    ]


def _class_methods(found: Exploration) -> list[str]:
    if not found.label or found.genes["anova_p"].isna().all():
        return []
    test = "one-way ANOVA"
    if found.tested_within:
        test = f"ANOVA, after a term for “{shortened(found.tested_within)}”"
    parts = [f"Each kept gene was tested by {test}, uncorrected for multiple testing."]
    if found.asked.kind in _QUARTERING:
        parts.insert(
            0, f"Samples were cut into groups at the quartiles of {_QUARTERING[found.asked.kind]}."
        )
    if genes := found.class_genes:
        which = f"The {len(genes.ranked):,} with p < {class_genes.SIGNIFICANCE}"
        if len(genes.ranked) < found.n_significant:
            which = f"The {len(genes.ranked):,} of largest F"
        parts.append(
            f"{which} were ranked by out-of-bag permutation importance in a random forest of "
            f"{RANKING_TREES} trees, and cut into {genes.clusters.max()} clusters by complete "
            "linkage on one minus the squared Spearman correlation."
        )
        if found.tested_within:
            parts.append("For those, and for the genes' figures, that term was taken out.")
        if genes.n_samples < len(found.samples):
            parts.append(f"Both used {genes.n_samples:,} samples, drawn evenly from the groups.")
    return parts
