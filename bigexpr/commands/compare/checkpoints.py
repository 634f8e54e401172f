"""Finished draws, kept beside the output folder until the comparison is saved."""

import contextlib
import hashlib
import io
import re
import zipfile
from dataclasses import dataclass

import numpy as np

from bigexpr import locations
from bigexpr.evaluate.evaluate import HeldOut
from bigexpr.locations import Location

_OURS = re.compile(r"draw-[0-9a-f]{32}\.npz")


def digest(*parts: object) -> str:
    """Of arrays by their content, and of anything else by its repr."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(repr((part.shape, part.dtype)).encode())
            hashed.update(np.ascontiguousarray(part).data)
        else:
            hashed.update(repr(part).encode())
    return hashed.hexdigest()[:32]


@dataclass(frozen=True)
class Checkpoints:
    """A file for each draw, named by a digest of all that its result depends on."""

    folder: str
    version: str

    @classmethod
    def beside(cls, out: Location, version: str) -> Checkpoints:
        """`version` is bigexpr's: another might compute a draw differently."""
        return cls(locations.absolute(out) + ".unfinished", version)

    def keys(self) -> set[str]:
        system, path = locations.filesystem(self.folder)
        with locations.reaching(self.folder):
            files = system.ls(path, detail=False) if system.isdir(path) else []
        names = (file.rpartition("/")[2] for file in files)
        return {name[5:-4] for name in names if _OURS.fullmatch(name)}

    def read(self, key: str) -> HeldOut | None:
        """None for a file that a kill cut short; the zip format's checksums tell."""
        with locations.open_input(self._file(key)) as file:
            content = io.BytesIO(file.read())
        try:
            with np.lib.npyio.NpzFile(content) as arrays:
                return HeldOut(arrays["scores"], arrays["chosen"], arrays["rules"])
        except zipfile.BadZipFile, ValueError, KeyError:
            return None

    def write(self, key: str, held_out: HeldOut) -> None:
        content = io.BytesIO()
        np.savez(content, scores=held_out.scores, chosen=held_out.chosen, rules=held_out.rules)
        locations.write_bytes(self._file(key), content.getvalue())

    def remove(self) -> None:
        """Only our own files; the folder stays if it holds anything else."""
        system, path = locations.filesystem(self.folder)
        # A bucket may let us write and not delete. The results are saved all the same.
        with locations.reaching(self.folder), contextlib.suppress(PermissionError):
            for key in self.keys():
                system.rm_file(locations.filesystem(self._file(key))[1])
        if not locations.is_remote(self.folder):
            with contextlib.suppress(OSError):
                system.rmdir(path)

    def _file(self, key: str) -> str:
        return locations.join(self.folder, f"draw-{key}.npz")
