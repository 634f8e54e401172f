"""What the numbers in a matrix mean."""

import math
from dataclasses import dataclass

from bigexpr.errors import InputError, suggest

_SEQUENCING = ("counts", "cpm", "tpm", "fpkm")
# What takes each kind of logarithm to base 2.
LOGARITHMS = {"log2": 1.0, "ln": math.log2(math.e), "log10": math.log2(10)}
_LOGGED = (f"{logarithm}-{base}" for logarithm in LOGARITHMS for base in _SEQUENCING)
UNIT_NAMES = (*_SEQUENCING, "normalized", *_LOGGED, "coverage", "ranks")


@dataclass(frozen=True)
class Unit:
    """A unit by name.

    A `log2-`, `ln-` or `log10-` value is that logarithm of x + pseudocount; others ignore the
    pseudocount. `ranks` are within each sample, from 0 to 1: where inputs of different units meet.
    `coverage` is recount3's: the bases of a gene's reads, which say nothing of their number.
    """

    name: str
    pseudocount: float = 1.0

    def __post_init__(self) -> None:
        if self.name not in UNIT_NAMES:
            raise InputError(f"There is no unit {self.name!r}. {suggest(self.name, UNIT_NAMES)}")

    @classmethod
    def parse(cls, text: str) -> Unit:
        """Read `counts`, `log2-counts` or, with its pseudocount, `log2-tpm+0.001`."""
        name, _, added = text.strip().lower().partition("+")
        try:
            pseudocount = float(added or 1)
        except ValueError:
            pseudocount = -1
        if not 0 <= pseudocount < float("inf") or (added and "-" not in name):
            raise InputError(f"Cannot read the unit {text!r}. Write it like log2-tpm+0.001.")
        return cls(name, pseudocount)

    @property
    def is_log(self) -> bool:
        return "-" in self.name

    @property
    def bits(self) -> float:
        """What a logged value is multiplied by to give log2(x + pseudocount)."""
        return LOGARITHMS[self.name.partition("-")[0]]

    @property
    def is_sequencing(self) -> bool:
        return self.name not in ("normalized", "ranks")

    @property
    def base(self) -> str:
        """The unit once any logarithm is undone."""
        return self.name.rpartition("-")[2]

    def __str__(self) -> str:
        return f"{self.name}+{self.pseudocount:g}" if self.is_log else self.name


RANKS = Unit("ranks")
