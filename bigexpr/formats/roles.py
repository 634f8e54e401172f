"""Which columns of a table hold ids, annotation and values, by their names and first cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bigexpr.errors import InputError
from bigexpr.formats.cells import NUMBER, TEXT

_FEATURE = r"(gene|probe|probeset|transcript|tx|feature|target|tracking|mirna|locus)s?"
_SYMBOL = re.compile(r"(hugo|hgnc|mgi|official|external)?(gene)?(symbol|(?<=gene)(short)?name)s?")
_ENTREZ = re.compile(r"(entrez|ncbi)(gene)?(id)?s?")
_ID = re.compile(
    rf"(ens(embl|g)?)?({_FEATURE})?(ids?(ref|version)?|names?|identifier|accession)?"
    r"|(sample|patient|subject|cell)s?(id|name|barcode)?|barcode|rownames?|refseq(id)?"
    r"|hybridizationref|compositeelementref"
)
_LIKE_IDS = re.compile(rf"{_FEATURE}|(\b|_)id\b|name|number|cluster|spot", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"|x|x?1|v1|n|no|nr|row|rown(o|um|umber)|index|unnamed0|indexlevel0")
_ANNOTATION = re.compile(
    r"(gene|transcript|tx|exon|exonic|feature|chrom|chromosome|eff|effective)?"
    r"(length|len|start|end|stop|strand|biotype|type|description|title|width)(position|pos|bp|kb)?"
    r"|chr|chrom|chromosome(name)?|seqnames?|position|gccontent|percentgc|taxid|notes?|comments?"
    r"|total|grandtotal|sum|rowsums?|mean|average|basemean|aveexpr|log2?(fc|foldchange)|lfcse"
    r"|pval(ue)?|padj|adjpval|qval(ue)?|fdr"
    r"|label|class|group|condition|status|outcome|batch|age|sex|gender|stage|grade|donor"
)


class NoValuesError(InputError):
    """The input may be a table or a list, but is no matrix."""


@dataclass(frozen=True)
class Roles:
    """Positions of columns. Those in neither list are empty, or number the rows."""

    ids: int
    annotation: list[int]
    values: list[int]


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.lower())


def heads_ids(heading: str) -> bool:
    """Whether a column of ids might be headed so; an empty heading counts."""
    key = _key(heading)
    return any(pattern.fullmatch(key) for pattern in (_ID, _SYMBOL, _ENTREZ))


def heads_genes(heading: str) -> bool:
    return heads_ids(heading) and bool(re.search(f"{_FEATURE}|symbol|ens|entrez", _key(heading)))


def gene_field(heading: str) -> str | None:
    """`symbol` or `entrez_id`, if a column so headed holds those."""
    key = _key(heading)
    return "symbol" if _SYMBOL.fullmatch(key) else "entrez_id" if _ENTREZ.fullmatch(key) else None


def find_roles(
    headings: Sequence[str], kinds: Sequence[str], first_cells: Sequence[str], name: str
) -> Roles:
    """`kinds` has each column's letters; `first_cells` are those of the first column in use."""
    used = [at for at, kind in enumerate(kinds) if headings[at] or kind.strip("-")]
    named = {at for at in used if _is_annotation(headings[at])}
    numeric = [at for at in used if at not in named and TEXT not in kinds[at]]
    inside = range(numeric[0], numeric[-1]) if numeric else range(0)
    text = {at for at in used if _is_text(kinds[at], at in inside)}
    if len(used) > 1 and _numbers_rows(headings[used[0]], first_cells):
        second = used[1]
        if second in text or (headings[second] and heads_ids(headings[second])):
            used = used[1:]
    if len(used) < 2:
        raise NoValuesError(f"{name} has no column of values beside its ids.")
    ids = _id_column(used, headings, text, name)
    others = [at for at in used if at != ids]
    values = [at for at in others if at not in named and at not in text]
    values = values or [at for at in others if _key(headings[at]) == "sample" and at not in text]
    if not values:
        raise NoValuesError(f"{name} has no column of numbers. Is it the expression matrix?")
    return Roles(ids, sorted(set(others) - set(values)), values)


def _is_annotation(heading: str) -> bool:
    if heading[-1:].isdigit():  # As most samples' names do, and there may be a million.
        return False
    key = _key(heading)
    return key.isascii() and bool(key) and bool(_ANNOTATION.fullmatch(key) or heads_ids(key))


def _is_text(kinds: str, among_values: bool) -> bool:
    """A little text among numbers is a mistake to report, not annotation."""
    n_text, n_numbers = kinds.count(TEXT), kinds.count(NUMBER)
    return n_text > n_numbers and not (among_values and n_numbers)


def _numbers_rows(heading: str, cells: Sequence[str]) -> bool:
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 10 for cell in cells):
        return False
    numbers = list(map(int, cells))
    counting = any(numbers == list(range(at, at + len(numbers))) for at in (0, 1))
    return bool(_ROW_NUMBER.fullmatch(_key(heading))) or (counting and not heads_genes(heading))


def _id_column(used: list[int], headings: Sequence[str], text: set[int], name: str) -> int:
    first = used[0]
    if heads_ids(headings[first]):
        return first
    if _is_annotation(headings[first]) or not (first in text or used[1] in text):
        headed = [at for at in used if headings[at] and heads_ids(headings[at])]
        if later := headed or sorted(text):
            return later[0]
    if first not in text and not _LIKE_IDS.search(headings[first]):
        raise InputError(
            f"{name} has no column of ids: the first, {headings[first]!r}, holds values. "
            "Save it with its row names, or if those are the ids, head them 'gene'."
        )
    return first
