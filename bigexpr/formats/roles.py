"""Which columns of a table hold ids, annotation and values, by their names and first cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bigexpr.errors import InputError
from bigexpr.formats.cells import NUMBER, TEXT
from bigexpr.formats.measures import is_measure

_FEATURE = r"(gene|probe|probeset|transcript|tx|feature|target|tracking|mirna|locus)s?"
_SYMBOL = re.compile(r"(hugo|hgnc|mgi|official|external)?(gene)?(symbol|(?<=gene)(short)?name)s?")
_ENTREZ = re.compile(r"(entrez|ncbi)(gene)?(id)?s?")
_ID = re.compile(
    rf"(ens(embl|g)?)?({_FEATURE})?(ids?(ref|version)?|names?|identifier|accession(number|no)?)?"
    r"|(sample|patient|subject|cell)s?(id|name|barcode)?|barcode|rownames?|refseq(id)?"
    r"|hybridizationref|compositeelementref"
)
_LIKE_IDS = re.compile(rf"{_FEATURE}|(\b|_)id\b|name|number|cluster|spot", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"|x|x?1|v1|n|no|nr|row|rown(o|um|umber)|index|unnamed0|indexlevel0")
_SAMPLE = re.compile(
    r"((bio)?sample|patient|subject|donor|run|library|cell(line)?|model|specimen|array|aliquot)s?"
    r"(id|name|barcode|accession)?|barcode|gsm|variable"
)
_GENE_FACT = re.compile(
    r"(gene|transcript|tx|exon|exonic|feature|chrom|chromosome|eff|effective)?"
    r"(length|len|start|end|stop|chr|chrom|strand|biotype|type|description|title|width)(position|pos|bp|kb)?"
    r"|chr|chrom|chromosome(name)?|seqnames?|position|gccontent|percentgc|taxid|notes?|comments?"
    r"|reference|locus|source|codeclass"
)
_TRAITS = (
    "label|class|classes|group|condition|status|outcome|batch|age|sex|gender|stage|grade|response"
    "|responder|diagnosis|subtype|phenotype|time|event|survival|target|treatment|recurrence|relapse"
)
_TRAIT = re.compile(_TRAITS)
_TRAIT_WORD = re.compile(
    rf"{_TRAITS}|days|months|years|os|pfs|dfs|rfs|dss|pfi|dmfs|dead|death|censored|bmi|rin|purity"
    r"|score|followup|smoker|smoking|tumou?r|ecog|dose|ic50|auc"
)
_WORDS = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+")
_ANNOTATION = re.compile(
    rf"{_GENE_FACT.pattern}|total|grandtotal|sum|rowsums?|mean|average|basemean|aveexpr|log2?(fc|foldchange)|lfcse"
    r"|pval(ue)?|padj|adjpval|qval(ue)?|fdr"
    r"|label|class|group|condition|status|outcome|batch|age|sex|gender|stage|grade|donor"
)


class NoValuesError(InputError):
    """The input may be a table or a list, but is no matrix."""


@dataclass(frozen=True)
class Roles:
    """Positions of columns. Those in no list are empty, or number the rows.

    Attributes:
        skipped: annotation that is not worth reading.
        numeric: the annotation that only its heading keeps from being values.
        keyless: whether no column holds ids, so that `ids` is only the first of the values.
    """

    ids: int
    annotation: list[int]
    values: list[int]
    skipped: list[int] = field(default_factory=list)
    numeric: list[int] = field(default_factory=list)
    keyless: bool = False


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.lower())


def heads_ids(heading: str) -> bool:
    """Whether a column of ids might be headed so; an empty heading counts."""
    key = heading_key(heading)
    return any(pattern.fullmatch(key) for pattern in (_ID, _SYMBOL, _ENTREZ))


def heads_genes(heading: str) -> bool:
    return heads_ids(heading) and bool(
        re.search(f"{_FEATURE}|symbol|ens|entrez", heading_key(heading))
    )


def heads_samples(heading: str) -> bool:
    return bool(_SAMPLE.fullmatch(heading_key(heading)))


def describes_genes(heading: str) -> bool:
    return heads_genes(heading) or bool(
        _GENE_FACT.fullmatch(heading_key(heading)) or re.search(_FEATURE, heading_key(heading))
    )


def names_trait(heading: str) -> bool:
    """Whether this is the name of something known of each sample, and of no gene or sample."""
    return bool(_TRAIT.fullmatch(heading_key(heading)))


def mentions_trait(heading: str) -> bool:
    # Symbols such as HTR5A-OS and Gm12-ps have a hyphen, and clinical headings seldom do.
    likely = "-" not in heading and bool(_TRAIT_WORD.search(heading.lower()))
    return likely and any(map(_TRAIT_WORD.fullmatch, words_of(heading)))


def words_of(heading: str) -> list[str]:
    """Its words in lower case, and all of them as one: `log2FoldChange`, `P.Value`."""
    parts = [part for part in re.split(r"[\W_]+", heading) if part]
    humps = [word for part in parts if part[0].islower() for word in _WORDS.findall(part)]
    return [word.lower() for word in [*parts, *humps, "".join(parts)]]


def gene_field(heading: str) -> str | None:
    """`symbol` or `entrez_id`, if a column so headed holds those."""
    key = heading_key(heading)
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
    first = used[0] if used else 0
    if len(used) > 1 and _numbers_rows(headings[used[0]], first_cells):
        second = used[1]
        names_rows = second in text and not mentions_trait(headings[second])
        if names_rows or (headings[second] and heads_ids(headings[second])):
            used = used[1:]
    if len(used) < 2:
        raise NoValuesError(f"{name} has no column of values beside its ids.")
    ids = _id_column(used, headings, text, first_cells if first == used[0] else ())
    keyless = ids is None
    ids = used[0] if ids is None else ids
    others = [at for at in used if at != ids]
    values = [at for at in others if at not in named and at not in text]
    values = values or [
        at for at in others if heading_key(headings[at]) == "sample" and at not in text
    ]
    if not values:
        raise NoValuesError(f"{name} has no column of numbers. Is it the expression matrix?")
    annotation = sorted(set(others) - set(values))
    numbers = [at for at in annotation if NUMBER in kinds[at] and TEXT not in kinds[at]]
    return Roles(ids, annotation, values, numeric=numbers, keyless=keyless)


def _is_annotation(heading: str) -> bool:
    if heading[-1:].isdigit():  # As most samples' names do, and there may be a million.
        return False
    if heading in ("IDS", "Ids"):  # The gene of iduronate 2-sulfatase.
        return False
    key = heading_key(heading)
    return key.isascii() and bool(key) and bool(_ANNOTATION.fullmatch(key) or heads_ids(key))


def _is_text(kinds: str, among_values: bool) -> bool:
    """A little text among numbers is a mistake to report, not annotation."""
    n_text, n_numbers = kinds.count(TEXT), kinds.count(NUMBER)
    return n_text > n_numbers and not (among_values and n_numbers)


def _numbers_rows(heading: str, cells: Sequence[str]) -> bool:
    cells = [cell.removesuffix(".0") for cell in cells]
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 10 for cell in cells):
        return False
    numbers = list(map(int, cells))
    counting = any(numbers == list(range(at, at + len(numbers))) for at in (0, 1))
    return bool(_ROW_NUMBER.fullmatch(heading_key(heading))) or (
        counting and not heads_genes(heading)
    )


def _id_column(
    used: list[int], headings: Sequence[str], text: set[int], first_cells: Sequence[str]
) -> int | None:
    first = used[0]
    headed = [at for at in used if headings[at] and heads_ids(headings[at])]
    sentences = sum(cell.count(" ") > 1 for cell in first_cells) * 2 > len(first_cells)
    if heads_ids(headings[first]):
        return next((at for at in headed if sentences and at in text - {first}), first)
    later = headed or sorted(at for at in text if not mentions_trait(headings[at]))
    is_other = _is_annotation(headings[first]) or is_measure(headings[first])
    numbers = [int(cell[:18]) for cell in first_cells if cell.isascii() and cell.isdigit()]
    rising = len(numbers) > 7 and numbers == sorted(set(numbers))
    if later and (is_other or not (first in text or used[1] in text or (rising and not headed))):
        return later[0]
    if first in text or rising:
        return first
    # gene_1 beside gene_2 heads values, however like a heading of ids it sounds.
    one, other = (headings[at].rstrip("0123456789") for at in used[:2])
    return first if _LIKE_IDS.search(headings[first]) and one != other else None
