"""How large an input may be. Each limit is far above real use."""

from bigexpr import cluster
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


def check_memory(name: str, n_bytes: float) -> None:
    """For the formats that cannot be read piece by piece."""
    if n_bytes > max(_FREE_EXPANSION_BYTES, cluster.resources().memory * 0.8):
        raise InputError(
            f"{name} must be read whole, which takes over {n_bytes / 1e9:,.1f} GB. Raise --memory, "
            "or save it as a table with a row for each gene, which is read piece by piece."
        )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_FREE_EXPANSION_BYTES, _EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than {_EXPANSION} times its size, which real data do not. "
            "If you trust it, unpack it first."
        )
