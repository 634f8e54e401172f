"""What `explore` finds."""

from dataclasses import dataclass

import pandas as pd

from bigexpr.learners.classic.class_genes import SIGNIFICANCE, ClassGenes
from bigexpr.outcomes.options import OutcomeOptions
from bigexpr.stats.embedding import Embedding
from bigexpr.stats.groupings import Grouping
from bigexpr.stats.summaries import ValueSummary
from bigexpr.store.unit import Unit


@dataclass(frozen=True)
class Filtering:
    """`quantile` and `min_expression` filter sequencing data, and `low_variance` microarrays."""

    quantile: float
    min_expression: float
    low_variance: float


@dataclass(frozen=True, eq=False)
class Exploration:
    """Tables have a row for each gene or usable sample, in the matrix's order.

    Attributes:
        genes, samples, duplicates: as `genes.tsv`, `samples.tsv` and `duplicates.tsv`.
        filtering: as applied, so with the quantile raised for a rare class.
        dropped: how many genes each step of the filter dropped, in order.
        covariates: every column of the sheet.
        label: the classes, or else the quarters of a measurement or of survival.
        batch: the column named like a study or batch, else the one that components follow most.
        tested_within: its name, if the ANOVA allowed for it.
        followed: the share of each leading component (columns) that a column (rows) explains.
        embedding, class_genes: their gene positions count the kept genes only.
    """

    unit: Unit
    filtering: Filtering
    genes: pd.DataFrame
    dropped: dict[str, int]
    samples: pd.DataFrame
    duplicates: pd.DataFrame
    values: ValueSummary
    covariates: list[Grouping]
    sheet_counts: pd.DataFrame
    asked: OutcomeOptions
    label: Grouping | None
    batch: Grouping | None
    tested_within: str | None
    followed: pd.DataFrame
    embedding: Embedding
    class_genes: ClassGenes | None

    @property
    def is_quartered(self) -> bool:
        return self.asked.kind in ("measurement", "survival")

    @property
    def kept_genes(self) -> pd.DataFrame:
        return self.genes[self.genes["kept"]]

    @property
    def n_significant(self) -> int:
        return int((self.genes["anova_p"] < SIGNIFICANCE).sum())

    @property
    def top_genes(self) -> pd.DataFrame:
        """The forest's most important genes, best first; none without a label."""
        return self.kept_genes.iloc[self.class_genes.top if self.class_genes else []]

    @property
    def outliers(self) -> pd.DataFrame:
        """The most isolated first."""
        found = self.samples[self.samples["outlier"] != ""]
        return found.sort_values("isolation", ascending=False, kind="stable")

    @property
    def value_table(self) -> pd.DataFrame:
        return self.values.table(self.label.names if self.label else ())
