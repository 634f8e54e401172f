"""R's .rds and .RData: a matrix, a data frame, or one of Bioconductor's containers."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError, examples, suggest
from bigexpr.formats import limits, r_objects
from bigexpr.formats.frames import frame_grid, text_frame
from bigexpr.formats.grid import ArrayGrid, Grid, id_frame
from bigexpr.formats.measures import kind_of, main_measure, unit_of
from bigexpr.formats.r_objects import RValue
from bigexpr.formats.r_tables import frame_of, matrix_of
from bigexpr.formats.streams import damage_reported, open_unpacked, split_part
from bigexpr.formats.tables import text_cells

_BLOCK_BYTES = 2**24
_WAY_OUT = (
    "In R, save the matrix alone, with its row and column names: saveRDS(as.matrix(x), file)."
)
# Where each container keeps its samples and genes: DGEList, EList, ExpressionSet, and the rest.
_SAMPLES = [("samples",), ("targets",), ("phenoData",), ("colData",)]
_GENES = [("genes",), ("featureData",), ("rowRanges", "elementMetadata"), ("elementMetadata",)]
_GENE_NAMES = [("NAMES",), ("rowRanges", "partitioning", "NAMES"), ("rowRanges", "ranges", "NAMES")]
_ASSAYS = [
    ("assays", "data", "listData"),
    ("assays", ".xData", ".->data", "listData"),  # Before Bioconductor 3.10.
    ("assays", ".xData", "data", "listData"),
    ("assayData",),
]


@dataclass(frozen=True)
class _Found:
    value: RValue
    assays: dict[str, RValue]

    @property
    def size(self) -> int:
        """Containers come before bare tables, and tables by their count of numbers."""
        if self.assays:
            return 2**62
        if (frame := frame_of(self.value)) is not None:
            return len(frame) * sum(kind.kind in "if" for kind in frame.dtypes)
        matrix = matrix_of(self.value)
        return matrix[0].shape[0] * matrix[0].shape[1] if matrix else 0


def r_grid(location: str, column: str | None) -> Grid:
    """`column` picks a container's assay."""
    name = locations.shown(location)
    with damage_reported(name, _WAY_OUT):
        objects = _objects(location)
        found = {label: _Found(value, _assays(value)) for label, value in objects.items()}
        sizes = {label: size for label, each in found.items() if (size := each.size)}
        if not sizes:
            held = (
                examples(c for value in objects.values() for c in value.classes[:1]) or "no table"
            )
            raise InputError(f"{name} holds {held}, and no matrix that bigexpr reads. {_WAY_OUT}")
        label = _only([each for each in sizes if sizes[each] * 10 > max(sizes.values())], name)
        journal.changed("other object", [o for o in objects if o != label], f"of {name} not read")
        chosen = found[label]
        how = f"R's {[*chosen.value.classes, 'matrix'][0]} {label}".strip()
        if chosen.assays:
            return _container_grid(chosen, column, name, how)
        return _grid(chosen.value, name, how)


def r_table(location: str) -> pd.DataFrame:
    """A data frame that is to serve as a sheet or a gene table."""
    name = locations.shown(location)
    with damage_reported(name, _WAY_OUT):
        frames = {label: frame_of(value) for label, value in _objects(location).items()}
    tables = {label: frame for label, frame in frames.items() if frame is not None}
    if not tables:
        raise InputError(f"{name} holds no data frame. Save the table with write.csv.")
    return tables[_only(list(tables), name)]


def _only(labels: list[str], name: str) -> str:
    if len(labels) > 1:
        raise InputError(
            f"{name} holds {examples(labels, most=12)}. Pick one, as in {name}#{labels[0]}"
        )
    return labels[0]


def _objects(location: str) -> dict[str, RValue]:
    path, part = split_part(location)
    name, blocks = locations.shown(path), []
    with journal.progress(f"Reading R's objects from {name}", None), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rdata warns of tags that it skips.
        with open_unpacked(path) as stream:
            while block := stream.read(_BLOCK_BYTES):
                blocks.append(block)
                limits.check_memory(name, 3 * sum(map(len, blocks)))
        content = b"".join(blocks)
        blocks.clear()
        objects = r_objects.parse(content, name)
    # A plain list, such as tximport or GEOquery gives, is searched like a workspace.
    for label, value in list(objects.items()):
        if value.items and not value.classes and not _assays(value) and label != part:
            del objects[label]
            objects |= {f"{label}${key}".lstrip("$"): item for key, item in value.members.items()}
    if part is None:
        return objects
    if part not in objects:
        raise InputError(f"{name} has no object {part!r}. {suggest(part, filter(None, objects))}")
    return {part: objects[part]}


def _assays(value: RValue) -> dict[str, RValue]:
    holder = next(filter(None, (value.get(*path) for path in _ASSAYS)), None)
    if holder is None and "data.frame" not in value.classes and {"counts", "E"} & {*value.members}:
        return {
            key: item
            for key, item in value.members.items()
            if "dim" in item.attributes and key not in ("design", "offset", "weights")
        }
    return holder.members if holder else {}


def _grid(value: RValue, name: str, how: str) -> Grid:
    if (frame := frame_of(value)) is None:
        values, rows, columns = _named(matrix_of(value), [], [], name)
        if hasattr(values, "tocsr"):
            return _array_grid(values, id_frame(rows), id_frame(columns), name, how)
        frame = pd.DataFrame(
            values, pd.Index(rows, dtype=object), pd.Index(columns, dtype=object), copy=False
        )
    return frame_grid(frame, name, how)


def _container_grid(found: _Found, column: str | None, name: str, how: str) -> Grid:
    assays, value = found.assays, found.value
    usual = next((key for key in ("exprs", "E") if key in assays), next(iter(assays)))
    assay = column or (main if kind_of(main := main_measure(assays)) == "counts" else usual)
    if assay not in assays:
        raise InputError(f"{name} has no assay {assay!r}. {suggest(assay, assays)}")
    samples, genes = (_table(value, paths) for paths in (_SAMPLES, _GENES))
    listed = (names.strings for path in _GENE_NAMES if (names := value.get(*path)))
    # A SummarizedExperiment's own names come before any that its assay still has.
    gene_ids = next(filter(None, listed), [])
    matrix = matrix_of(assays[assay])
    if matrix and genes.shape[1] and matrix[1][:3] in ([], ["1", "2", "3"]) and not gene_ids:
        gene_ids = text_cells(genes.iloc[:, 0])  # edgeR numbers the rows that have no names.
    sample_ids = _ids(samples) if "colData" in value.attributes else []
    values, rows, columns = _named(matrix, gene_ids, sample_ids, name)
    if "DGEList" in value.classes and not samples.empty:
        samples = samples.drop(columns=["lib.size", "norm.factors"], errors="ignore")
    in_order = bool(value.classes)
    genes, samples = _described(rows, genes, in_order), _described(columns, samples, in_order)
    grid = _array_grid(values, genes, samples, name, how)
    return replace(grid, how=f"{how}, assay {assay!r}", unit=unit_of(assay))


def _table(value: RValue, paths: list) -> pd.DataFrame:
    frames = (frame_of(value.get(*path)) for path in paths)
    found = [frame for frame in frames if frame is not None]
    return max(found, key=lambda frame: frame.shape[::-1], default=pd.DataFrame())


def _ids(frame: pd.DataFrame) -> list[str]:
    return [] if isinstance(frame.index, pd.RangeIndex) else list(frame.index)


def _described(ids: list[str], table: pd.DataFrame, in_order: bool) -> pd.DataFrame:
    """A container keeps its tables `in_order`; a plain list need not."""
    if table.index.is_unique and set(table.index) == set(ids):
        table = table.loc[ids]
    elif len(table) != len(ids) or not in_order:
        return id_frame(ids)
    return text_frame(
        table.loc[:, ~table.columns.duplicated()].set_axis(pd.Index(ids, dtype=object))
    )


def _named(matrix: tuple | None, rows: list[str], columns: list[str], name: str) -> tuple:
    """The matrix under these names, or where there are none under its own."""
    if matrix is None:
        raise InputError(
            f"{name} keeps its values in a form that bigexpr does not read. {_WAY_OUT}"
        )
    values, rows, columns = matrix[0], rows or matrix[1], columns or matrix[2]
    limits.check_shape(name, max(values.shape), min(values.shape))
    if (len(rows), len(columns)) != values.shape or not all(values.shape):
        raise InputError(f"The matrix in {name} lacks row or column names. {_WAY_OUT}")
    return values, rows, columns


def _array_grid(
    values: Any, genes: pd.DataFrame, samples: pd.DataFrame, name: str, how: str
) -> Grid:
    limits.check_shape(name, len(genes), len(samples))
    # R holds a sample's values together, so samples are the pieces.
    return ArrayGrid(
        name=name,
        how=how,
        columns=genes,
        rows=samples,
        n_rows=len(samples),
        flipped=True,
        samples_are_rows=True,
        values=values.T,
    )
