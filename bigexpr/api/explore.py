"""`bigexpr.explore`."""

from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from bigexpr import defaults
from bigexpr.api.reported import ReportedResult, checked_formats
from bigexpr.api.result import RunRecord
from bigexpr.api.run import Options, running
from bigexpr.commands import explore as workflow
from bigexpr.commands.exploration import Exploration, Filtering
from bigexpr.locations import Location
from bigexpr.outcomes.labels import Merges
from bigexpr.outcomes.options import OutcomeOptions
from bigexpr.report import explore as report
from bigexpr.report.page import Report
from bigexpr.report.tables import to_text


class ExploreResult(ReportedResult):
    """What `explore` found.

    Attributes:
        values: quartiles, mean and shorth of all values, then of each class.
        genes: each gene's median and IQR, whether it was kept, and with a label its ANOVA
            p-value, importance and cluster. `top_genes` are the forest's best rows.
        samples: each sample's depth, scaling and distance from the rest. `outliers` are its
            rows that stand apart.
        duplicates: pairs of samples that are nearly the same.
        embedding: each sample's principal components and t-SNE position.
        sheet_counts: how many samples have each value of each column.
    """

    def __init__(self, run: RunRecord, found: Exploration, figure_formats: tuple[str, ...]) -> None:
        super().__init__(run, figure_formats)
        self._found = found
        self.values, self.sheet_counts = found.value_table, found.sheet_counts
        self.genes, self.top_genes = found.genes, found.top_genes
        self.samples, self.outliers, self.duplicates = (
            found.samples,
            found.outliers,
            found.duplicates,
        )
        names = found.followed.columns
        self.embedding = pd.DataFrame(
            found.embedding.components.scores[:, : len(names)], None, names
        )
        self.embedding.insert(0, "sample", found.samples["sample"])
        self.embedding[["tsne1", "tsne2"]] = found.embedding.tsne

    def summary(self) -> str:
        return "\n".join([*report.words.answer(self._found), to_text(self.values)])

    def _build_report(self) -> Report:
        return report.build(self._found)

    def _files(self) -> dict[str, Any]:
        return {
            "summary.json": self._summary_json(),
            "genes.tsv": self.genes,
            "embedding.tsv": self.embedding,
            "samples.tsv": self.samples,
            "duplicates.tsv": self.duplicates,
            "sheet_counts.tsv": self.sheet_counts,
        } | self._report_files()

    def _summary_json(self) -> dict[str, Any]:
        found = self._found
        overall, *by_class = self.values.drop(columns="samples").to_dict("records")
        content = {
            "n_samples": len(self.samples),
            "n_genes": len(self.genes),
            "n_genes_kept": len(found.kept_genes),
            "unit": str(found.unit),
            "scale": report.words.scale(found),
            "values": overall,
            "quartile_error": found.values.error,
            "dropped": found.dropped,
            "variance_explained": found.embedding.components.shares.tolist(),
            "outliers": self.outliers["sample"].tolist(),
            "near_duplicates": self.duplicates[["sample", "other"]].to_numpy().tolist(),
        }
        if label := found.label:
            content["classes"] = dict(zip(label.names, label.sizes.tolist(), strict=True))
            content["values_by_class"] = dict(zip(label.names, by_class, strict=True))
            content["n_genes_anova"] = found.n_significant
            content["top_genes"] = self.top_genes["gene"].tolist()
            content["cluster_sizes"] = found.class_genes.sizes.tolist() if found.class_genes else []
        return content


def explore(
    data: Any,
    label: str | None = None,
    *,
    value: str | None = None,
    time: str | None = None,
    event: str | None = None,
    out: Location | None = None,
    classes: Merges | None = None,
    batch: str | None = None,
    quantile: float = defaults.QUANTILE,
    min_expression: float = defaults.MIN_EXPRESSION,
    low_variance: float | None = None,
    figure_formats: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> ExploreResult:
    """Summarise a cohort's sheet, values, genes and samples, and map the samples.

    Args:
        data: a store, anything that `convert` reads, a Dataset, a DataFrame or an AnnData.
        label: the column with the classes. With it, the genes that tell them apart are found too.
        value, time, event: a measurement, or survival, in its place; samples are then grouped in
            quarters of that outcome.
        out: a folder for the tables, the figures and `report.html`.
        classes: label values merged into classes, as `{"tumour": ["primary", "metastasis"]}`.
        batch: the column that colours the maps a second time. By default one named like a study
            or batch, else the one that the first two components follow most.
        quantile, min_expression: for sequencing data, keep a gene if this quantile of its
            log2(x + 1) is at least this. As in `train`, a rare class raises the quantile.
        low_variance: for microarrays, drop this share of the genes, those of smallest IQR; half
            by default.
        figure_formats: "png" or "pdf" or both, to save beside SVG.
    """
    formats = checked_formats(figure_formats)
    asked = OutcomeOptions(label, classes, value=value, time=time, event=event)
    dropped = defaults.LOW_VARIANCE if low_variance is None else low_variance
    filtering = Filtering(quantile, min_expression, dropped)
    settings: dict[str, Any] = {
        "label": label,
        "classes": classes,
        "value": value,
        "time": time,
        "event": event,
    }
    settings |= {"batch": batch, **vars(filtering), "figure_formats": formats}
    with running("explore", data, options, out, **settings) as run:
        matrix = run.load(named_columns=[*asked.columns, *filter(None, [batch])])
        found = workflow.explore(matrix, asked, batch, filtering, run.seed)
        return run.finish(ExploreResult(run.record, found, formats))
