"""What the numbers in a matrix mean."""

from dataclasses import dataclass

from bigexpr.errors import InputError, suggest

_SEQUENCING = ("counts", "cpm", "tpm", "fpkm")
UNIT_NAMES = (*_SEQUENCING, *(f"log2-{base}" for base in _SEQUENCING), "normalized")


@dataclass(frozen=True)
class Unit:
    """A unit by name. A `log2-` value is log2(x + pseudocount); others ignore the pseudocount."""

    name: str
    pseudocount: float = 1.0

    def __post_init__(self) -> None:
        if self.name not in UNIT_NAMES:
            raise InputError(f"There is no unit {self.name!r}. {suggest(self.name, UNIT_NAMES)}")

    @classmethod
    def parse(cls, text: str) -> "Unit":
        """Read `counts`, `log2-counts` or, with its pseudocount, `log2-tpm+0.001`."""
        name, _, added = text.strip().lower().partition("+")
        try:
            pseudocount = float(added or 1)
        except ValueError:
            pseudocount = -1
        if not 0 <= pseudocount < float("inf") or (added and not name.startswith("log2-")):
            raise InputError(f"Cannot read the unit {text!r}. Write it like log2-tpm+0.001.")
        return cls(name, pseudocount)

    @property
    def is_log(self) -> bool:
        return self.name.startswith("log2-")

    @property
    def is_sequencing(self) -> bool:
        return self.name != "normalized"

    @property
    def base(self) -> str:
        """The unit once any logarithm is undone."""
        return self.name.removeprefix("log2-")

    def __str__(self) -> str:
        return f"{self.name}+{self.pseudocount:g}" if self.is_log else self.name
