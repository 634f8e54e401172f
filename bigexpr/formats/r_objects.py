"""The objects in an .rds or .RData file, as the rdata package parses them.

Its converter is not used: it converts everything, and stops at the first class that it lacks.
"""

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType
from rdata.parser._parser import BYTECODE_SPECIAL_SET, RObjectInfo
from rdata.parser._xdr import ParserXDR

from bigexpr.formats import limits
from bigexpr.formats.encoding import decode

_OBJECT_BYTES, _STRING_BYTES = 400, 120
_PACKAGE, _BASE_NAMESPACE, _UNBOUND = _UNKNOWN_TO_RDATA = 248, 250, 252
_STRING_START = struct.Struct(">3xBi")


class _Parser(ParserXDR):
    """Keeps count of memory, and reads strings, of which there are many, without an object each."""

    def __init__(self, content: bytes, name: str) -> None:
        makers = {key: self._counted(key) for key in DEFAULT_ALTREP_MAP}
        super().__init__(content, expand_altrep=True, altrep_constructor_dict=makers)  # type: ignore[arg-type]
        self._content, self._name, self._used = content, name, len(content)

    def _use(self, n_bytes: float) -> None:
        self._used += n_bytes  # type: ignore[assignment]
        limits.check_memory(self._name, self._used)

    def _counted(self, key: bytes) -> Any:
        def make(state: Any) -> Any:
            if key.startswith(b"compact"):  # A range, of which only the length and ends are stored.
                self._use(48 * abs(float(state.value[0])))
            elif key == b"deferred_string":
                self._use(_OBJECT_BYTES * len(state.value[0].value))
            return DEFAULT_ALTREP_MAP[key](state)

        return make

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> Any:
        # An ordinary object among byte code's constants starts afresh. rdata carries on as in
        # byte code, and then fails on the methods that older SummarizedExperiments hold.
        if info_int is None or RObjectType(info_int) not in BYTECODE_SPECIAL_SET:
            bytecode_rep_list = info_int = None
            if (kind := self._content[self.file.tell() + 3]) in _UNKNOWN_TO_RDATA:
                return self._placeholder(kind, reference_list)
        return super().parse_R_object(reference_list, bytecode_rep_list, info_int)

    def _placeholder(self, kind: int, references: Any) -> RObject:
        self.parse_int()
        nothing = RObject(RObjectInfo(RObjectType.NILVALUE, False, False, False, 0, 0), None, None)
        if kind == _PACKAGE:  # A zero and its names follow, and later objects may refer to it.
            self.parse_int()
            self._parse_vector_value(references)
            references.append(nothing)
        return nothing

    def parse_int(self) -> int:
        return struct.unpack(">i", self.file.read(4))[0]

    def _parse_array_values(self, dtype: Any, length: int) -> np.ndarray:
        stored = np.dtype(dtype).newbyteorder(">")
        values = np.frombuffer(self._content, stored, max(length, 0), self.file.tell())
        self.file.seek(values.nbytes, 1)
        self._use(values.nbytes + _OBJECT_BYTES)
        return values.astype(dtype)

    def _parse_vector_value(self, reference_list: Any, bytecode_rep_list: Any = None) -> list[Any]:
        content, length, at = self._content, self.parse_int(), self.file.tell()
        if not 0 <= 4 * length <= len(content) - at:
            raise EOFError("it ends too soon")
        if not length or content[at + 3] != RObjectType.CHAR.value:
            self._use(_OBJECT_BYTES * (length + 1))
            return [self.parse_R_object(reference_list, bytecode_rep_list) for _ in range(length)]
        self._use(_STRING_BYTES * length)
        strings = []
        for _ in range(length):
            n_bytes = max(_STRING_START.unpack_from(content, at)[1], 0)  # NA has the length -1.
            at += 8 + n_bytes
            strings.append(content[at - n_bytes : at])
        self.file.seek(at)
        return strings


def parse(content: bytes, name: str) -> dict[str, RValue]:
    """A workspace's objects by name, or the one object of an .rds under ""."""
    is_workspace = content.startswith(b"RDX")
    parser = _Parser(content, name)
    parser.file.seek(7 if is_workspace else 2)
    root = parser.parse_all().object
    return _pairs(root) if is_workspace else {"": RValue(root)}


def _resolved(node: Any) -> Any:
    return node.referenced_object if node.info.type == RObjectType.REF else node


def _pairs(node: Any) -> dict[str, RValue]:
    found = {}
    while node is not None and node.info.type == RObjectType.LIST:
        found[decode(_resolved(node.tag).value.value)] = RValue(_resolved(node.value[0]))
        node = node.value[1]
    return found


@dataclass(frozen=True)
class RValue:
    node: Any

    @cached_property
    def attributes(self) -> dict[str, RValue]:
        """An S4 object's slots are among them."""
        return _pairs(self.node.attributes)

    @property
    def classes(self) -> list[str]:
        return self.text_of("class")

    @property
    def numbers(self) -> np.ndarray | None:
        """A vector of numbers, with NaN for NA."""
        if self.node.info.type not in (RObjectType.INT, RObjectType.REAL, RObjectType.LGL):
            return None
        values = self.node.value
        return np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values

    @property
    def strings(self) -> list[str] | None:
        if self.node.info.type != RObjectType.STR:
            return None
        return [decode(getattr(cell, "value", cell) or b"") for cell in self.node.value]

    @property
    def items(self) -> list[RValue]:
        is_list = self.node.info.type == RObjectType.VEC
        return [RValue(_resolved(item)) for item in self.node.value] if is_list else []

    @property
    def members(self) -> dict[str, RValue]:
        """What a list or an environment holds, by name, or else by number."""
        if self.node.info.type == RObjectType.ENV:
            chains = [self.node.value.frame, *(self.node.value.hash_table.value or ())]
            return {name: value for chain in chains for name, value in _pairs(chain).items()}
        items = self.items
        names = self.text_of("names") or [""] * len(items)
        return {
            name or str(at): item
            for at, (name, item) in enumerate(zip(names, items, strict=True), 1)
        }

    def text_of(self, attribute: str) -> list[str]:
        return (attribute in self.attributes and self.attributes[attribute].strings) or []

    def get(self, *path: str) -> RValue | None:
        """Follow slots and members, as R's @ and $ do."""
        if not path:
            return self
        inner = self.attributes.get(path[0]) or self.members.get(path[0])
        return inner.get(*path[1:]) if inner else None
