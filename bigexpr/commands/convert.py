"""convert: any inputs into one store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bigexpr import journal, locations, outputs
from bigexpr.inputs.ingestion import Room
from bigexpr.inputs.loading import Reading, load_matrix
from bigexpr.locations import Location
from bigexpr.store.unit import Unit
from bigexpr.store.writing import finish_store, say_renamed, write_values


@dataclass(frozen=True)
class Conversion:
    store: str
    n_genes: int
    n_samples: int
    unit: Unit
    dtype: str
    sample_columns: tuple[str, ...]
    gene_columns: tuple[str, ...]


def convert(
    inputs: Any,
    store: Location,
    reading: Reading,
    record: Callable[[], dict[str, Any]],
    overwrite: bool,
) -> Conversion:
    """`record` gives the run's attributes once all has been said."""
    with outputs.staged_folder(store, overwrite) as staging:
        room = Room.default(staging)
        room.direct = True
        with journal.stage("read"):
            matrix = load_matrix(inputs, reading, room=room, genes="stored")
        with journal.stage("write"):
            chunks = write_values(matrix, staging)
            room.clear()
        say_renamed(matrix)
        finish_store(matrix, chunks, record())
    return Conversion(
        locations.shown(store),
        matrix.n_genes,
        matrix.n_samples,
        matrix.unit,
        str(chunks.dtype),
        tuple(matrix.samples),
        tuple(matrix.genes),
    )
