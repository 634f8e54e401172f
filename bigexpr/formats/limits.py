"""How large an input may be. Each limit is far above real use."""

from bigexpr.errors import InputError

GENES = 5_000_000
SAMPLES = 1_000_000
LINE_BYTES = 256 * 2**20
TABLE_BYTES = 2**30
_FREE_EXPANSION_BYTES = 256 * 2**20
_EXPANSION = 500


def check_shape(name: str, n_genes: int, n_samples: int) -> None:
    for number, most, noun in ((n_genes, GENES, "genes"), (n_samples, SAMPLES, "samples")):
        if number > most:
            raise InputError(
                f"{name} has more than {most:,} {noun}, the most that bigexpr reads. "
                "Split it, or see whether --transpose is right."
            )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_FREE_EXPANSION_BYTES, _EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than {_EXPANSION} times its size, which real data do not. "
            "If you trust it, unpack it first."
        )
