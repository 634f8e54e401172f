"""Sheet columns that go with the outcome, so that a model may have learned them instead."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import examples
from bigexpr.outcomes.outcome import Outcome
from bigexpr.stats.chi_squared import chi_squared_ratio
from bigexpr.stats.groupings import Grouping
from bigexpr.store.cells import column_key, is_missing, known_cells

_STRONG = 0.3
_Z_ONE_IN_A_THOUSAND = 3.09
_FEWEST_TO_A_LEVEL = 3  # on average; a column with less is an id or a measurement
_MOST_DESCRIBED = 3

_BATCH_WORDS = re.compile(
    r"\b(batch|study|series|dataset|cohort|project|source|plate|cent(er|re)|site|tss|hospital|"
    r"clinic|institut(e|ion)|lab|laboratory|country|run|lane|flow ?cell|pool|kit|lot|chip|slide|"
    r"sentrix|platform|gpl|scanner|instrument|sequencer|machine|operator|technician|protocol|"
    r"library|prep|chemistry|date|smcenter|sm(na|ge)btch)(e?s|id|no)?\b|batch"
)
# A site in the body, or a date in the patient's life, belongs to the outcome.
_CLINICAL_WORDS = re.compile(
    r"\b(primary|tumou?r|tissue|body|anatomic\w*|biopsy|metasta\w+|disease|organ|resection|"
    r"death|birth|diagnosis|relapse|recurrence|progression|follow\w*|contact|event|treatment|"
    r"therapy|surgery|size)\b"
)
_BATCH_VALUE = re.compile(
    r"(batch|plate|run|lane|pool|site|cent(er|re)|lab|gse|gpl|[sed]rp|prj[a-z]{2})[ _-]?\d+"
    r"|(batch|plate|run|lane|pool|site|cent(er|re)|lab)[ _-][a-z]"
    r"|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}|.*(hiseq|novaseq|nextseq|illumina|affymetrix).*"
)


@dataclass(frozen=True)
class Confounder:
    """`strength` is Cramér's V. Its most telling `level` has `count` of `size` in class `code`."""

    column: str
    strength: float
    level: str
    code: int
    count: int
    size: int


def confounding_warnings(cohort: Cohort) -> list[str]:
    """A sentence for each column that looks like a batch and goes with the outcome."""
    # Replicates would pass for independent evidence, and make the donor itself a confounder.
    rows = cohort.independent & cohort.outcome.known
    outcome, studies = cohort.outcome.take(rows), cohort.studies[rows]
    modelled = {column_key(name) for name in (*outcome.columns, *cohort.covariates.columns)}
    batches = pd.DataFrame(
        {
            name: cells
            for name, column in cohort.matrix.samples[rows].items()
            if column_key(name) not in modelled
            and _looks_like_batch(str(name), cells := known_cells(column.to_numpy(dtype=object)))
            and not _follows(cells, studies)
        }
    )
    noun = "samples" if rows.sum() == cohort.outcome.known.sum() else "donors"
    found = (
        _class_findings(batches, outcome, noun)
        if outcome.groups.any()
        else _level_findings(batches, outcome, studies, noun)
    )
    warnings = [
        f"The column {column!r} is confounded with {finding}. The model may have learned that "
        "instead; hold one of its values out with --test-where to see."
        for column, finding in list(found.items())[:_MOST_DESCRIBED]
    ]
    if rest := list(found)[_MOST_DESCRIBED:]:
        warnings.append(f"Also confounded with the outcome: {examples(rest, most=20)}.")
    return warnings


def _looks_like_batch(column: str, cells: np.ndarray) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", column).casefold()
    if _CLINICAL_WORDS.search(words) and "batch" not in words and "source site" not in words:
        return False
    if _BATCH_WORDS.search(words) and words.split()[:2] != ["source", "name"]:
        return True
    return all(_BATCH_VALUE.fullmatch(cell.casefold()) for cell in set(cells) - {""})


def _follows(cells: np.ndarray, studies: np.ndarray) -> bool:
    """Whether no study has two values of it, so that leaving studies out has dealt with it."""
    filled = cells != ""
    return len(set(zip(cells[filled], studies[filled], strict=True))) == len(set(studies[filled]))


def _class_findings(batches: pd.DataFrame, outcome: Outcome, noun: str) -> dict[str, str]:
    (labels,) = outcome.truth().values()
    names = dict(zip(outcome.groups.tolist(), labels, strict=True))
    return {
        each.column: f"the label (Cramér's V {each.strength:.2f}): {each.count:,} of its "
        f"{each.size:,} {each.level!r} training {noun} are {names[each.code]!r}"
        for each in find_confounders(batches, outcome.groups)
    }


def _level_findings(
    batches: pd.DataFrame, outcome: Outcome, studies: np.ndarray, noun: str
) -> dict[str, str]:
    """By an analysis of variance of what a learner would fit, which allows for censoring."""
    targets = outcome.targets(studies)[:, :1]
    found = []
    for column, cells in batches.items():
        batch = Grouping.of(str(column), cells.to_numpy(dtype=object))
        if len(batch.names) < 2 or batch.is_id:
            continue
        share, freedom = float(batch.explained(targets)[0]), len(batch.names) - 1
        chi_squared = freedom + share * (batch.sizes.sum() - freedom)
        if share >= _STRONG**2 and _is_beyond_chance(chi_squared, freedom):
            found.append((share, batch))
    return {
        batch.column: f"the outcome: its {len(batch.names):,} values explain {share:.0%} of how "
        f"the training {noun} differ in {outcome.columns[0]!r}"
        for share, batch in sorted(found, key=lambda pair: -pair[0])
    }


def _is_beyond_chance(chi_squared: float, freedom: int) -> bool:
    return bool(chi_squared >= freedom * chi_squared_ratio(freedom, _Z_ONE_IN_A_THOUSAND))


def find_confounders(sheet: pd.DataFrame, codes: np.ndarray) -> list[Confounder]:
    """Columns whose link with the classes is both strong and beyond chance, strongest first."""
    found = (_confounder(str(name), cells.to_numpy(), codes) for name, cells in sheet.items())
    return sorted(filter(None, found), key=lambda confounder: -confounder.strength)


def _confounder(column: str, cells: np.ndarray, codes: np.ndarray) -> Confounder | None:
    level_of, levels = pd.factorize(cells)
    table = np.zeros((len(levels), codes.max() + 1))
    np.add.at(table, (level_of, codes), 1)
    filled = np.array([not is_missing(level) for level in levels])
    table, levels = table[filled], levels[filled]
    n, n_classes = table.sum(), int(np.count_nonzero(table.sum(axis=0)))
    if min(len(levels), n_classes) < 2 or n < _FEWEST_TO_A_LEVEL * len(levels):
        return None

    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / n
    residuals = (table - expected) / np.sqrt(np.maximum(expected, 1e-12))
    chi_squared, freedom = np.square(residuals).sum(), (len(levels) - 1) * (n_classes - 1)
    dimensions = min(len(levels), n_classes) - 1
    is_strong = chi_squared - freedom >= _STRONG**2 * n * dimensions
    if not (is_strong and _is_beyond_chance(chi_squared, freedom)):
        return None
    row, code = np.unravel_index(residuals.argmax(), table.shape)
    strength = float(np.sqrt(chi_squared / (n * dimensions)))
    return Confounder(
        column, strength, levels[row], int(code), int(table[row, code]), int(table[row].sum())
    )
