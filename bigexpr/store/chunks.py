"""The chunks of `expression`, read and written directly.

They are ordinary Zarr 3 chunks: Blosc LZ4, then a CRC-32C. Going through zarr-python would cost
more than the decoding does, on one thread, and it would fill in a chunk that is missing.
"""

import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.store.sources import MOST_BLOCK_VALUES, Source, split_by

_CHUNK_VALUES = 2**18
_CHUNK_SAMPLES = 64
# The CRC-32C of any bytes followed by their own.
_INTACT = 0x48674BC7


def chunk_shape(n_genes: int, n_samples: int, most_genes: int) -> tuple[int, int]:
    """(genes, samples) of a chunk: narrow, so that scattered samples are cheap to read."""
    widest = max(min(MOST_BLOCK_VALUES // n_genes, n_samples), 1)
    genes = max(min(_CHUNK_VALUES // min(_CHUNK_SAMPLES, widest), n_genes, most_genes), 1)
    return genes, min(_CHUNK_VALUES // genes, widest)


def read_part(store: str, key: str) -> bytes:
    """One of a store's files."""
    locations.will_read(store)
    location = locations.join(store, key)
    with locations.reaching(location):
        try:
            if not locations.is_remote(location):
                return Path(location).read_bytes()
            system, path = locations.filesystem(location)
            return system.cat_file(path)
        except FileNotFoundError:
            raise damaged(store, key, "missing") from None


def read_chunk(store: str, key: str) -> bytes:
    """A chunk's bytes, checked against their checksum."""
    import google_crc32c

    content = read_part(store, key)
    if len(content) <= 4 or google_crc32c.value(content) != _INTACT:
        raise damaged(store, key, "damaged (its checksum is wrong)")
    return content


def remove_folder(folder: str) -> None:
    system, path = locations.filesystem(folder)
    # Where nothing may be deleted it stays, and does no harm.
    with locations.reaching(folder), suppress(FileNotFoundError, PermissionError):
        system.rm(path, recursive=True)


def damaged(store: str, key: str, fault: str) -> InputError:
    return InputError(
        f"In the store {locations.shown(store)}, {key} is {fault}. "
        "Copy the store again, or convert again."
    )


def _by_chunk(positions: np.ndarray, size: int) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """For each chunk in use along an axis: its number, which positions it holds, and where."""
    return [
        (number, places.astype(np.uint32), (positions[places] - number * size).astype(np.uint32))
        for number, places in split_by(positions // size)
    ]


class Chunks(Source):
    """The values of the store at `store`. `owner` is kept alive with it, in this process."""

    def __init__(
        self,
        store: str,
        shape: tuple[int, int],
        chunk: tuple[int, int],
        dtype: Any,
        owner: Any = None,
    ) -> None:
        super().__init__(*shape, dtype)
        self.store, self.chunk, self.owner = store, chunk, owner
        self.gene_chunk = chunk[0]
        whole_chunks = max(self.block_samples // chunk[1], 1) * chunk[1]
        self.block_samples = max(min(whole_chunks, MOST_BLOCK_VALUES // shape[0]), 1)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"owner": None}

    def groups(self, samples: np.ndarray) -> np.ndarray:
        return samples // self.chunk[1]

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        from bigexpr.store.turning import turn

        height, width = self.chunk
        bands = _by_chunk(np.arange(self.shape[0]) if genes is None else genes, height)
        chunk = np.empty(self.chunk, self.dtype)
        for column, rows, its_samples in _by_chunk(samples, width):
            for band, columns, its_genes in bands:
                self._decode(f"expression/c/{band}/{column}", chunk)
                turn(chunk, its_genes, its_samples, out, rows, columns)

    def _decode(self, key: str, chunk: np.ndarray) -> None:
        from numcodecs import blosc

        content = read_chunk(self.store, key)
        # Bytes 4 to 8 of a Blosc frame give its size when unpacked.
        if int.from_bytes(content[4:8], "little") != chunk.nbytes:
            raise damaged(self.store, key, "not of the size that expression/zarr.json gives")
        try:
            blosc.decompress(memoryview(content)[:-4], chunk)
        except RuntimeError:
            raise damaged(self.store, key, "damaged") from None

    def write(self, values: np.ndarray, gene: int, sample: int) -> None:
        """Write (gene, sample) values whose first cell starts a chunk. Twice is harmless."""
        import google_crc32c

        from bigexpr.store.packing import pack, packed_room

        height, width = self.chunk
        chunk = np.empty(self.chunk, self.dtype)
        room = np.empty(packed_room(chunk.nbytes) + 4, np.uint8)
        for top in range(0, values.shape[0], height):
            for left in range(0, values.shape[1], width):
                part = values[top : top + height, left : left + width]
                if part.shape != self.chunk:
                    chunk.fill(np.nan)
                chunk[: part.shape[0], : part.shape[1]] = part
                end = pack(chunk, room)
                struct.pack_into("<I", room.data, end, google_crc32c.value(room[:end]))
                key = f"expression/c/{(gene + top) // height}/{(sample + left) // width}"
                locations.write_bytes(locations.join(self.store, key), room[: end + 4].data)
