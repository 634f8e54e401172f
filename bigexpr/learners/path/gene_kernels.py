"""The compiled pass over a (sample, gene) matrix in memory, which serves every fit at once.

Each gene's result is summed in sample order, so it does not depend on how genes are shared out.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bigexpr.compiled import vector_kernel

TILE = 1024  # genes handled together, so that their sums stay in the processor's cache
SAMPLE_BLOCK = 8
# The sums of so many genes and rows fill twelve of AVX2's sixteen registers.
LANES, ROW_BLOCK = 16, 6


def by_sample(residuals: np.ndarray) -> np.ndarray:
    """(sample, row) from (row, sample), with zeros to make up whole blocks of rows."""
    packed = np.zeros((residuals.shape[1], -(-len(residuals) // ROW_BLOCK) * ROW_BLOCK), np.float32)
    packed[:, : len(residuals)] = residuals.T
    return packed


def scratch_for(packed: np.ndarray) -> np.ndarray:
    # Rows that are a power of two apart would compete for the same places in the cache.
    return np.empty((packed.shape[1], TILE + LANES), np.float32)


@vector_kernel
def measure_gradients(
    start: int,
    stop: int,
    features: np.ndarray,
    centres: np.ndarray,
    residuals: np.ndarray,
    rows: np.ndarray,
    factors: np.ndarray,
    gradients: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Set `gradients[row, gene]` to residuals · centred gene, times its factor in that fit.

    A row is one class of one fit, and `residuals` are those of `rows`, as `by_sample` gives them.
    `sums` is scratch from `scratch_for`. This is a matrix product, but BLAS is slower with so few
    rows, and cannot centre as it goes, without which float32 loses a gene of large mean.
    """
    n_samples, n_classes = len(features), len(gradients) // len(factors)
    for left in range(start, stop, TILE):
        width = min(TILE, stop - left)
        whole = width - width % LANES
        for row in range(len(sums)):
            for j in range(width):
                sums[row, j] = 0
        for top in range(0, n_samples, SAMPLE_BLOCK):
            bottom = min(top + SAMPLE_BLOCK, n_samples)
            for j in range(0, whole, LANES):
                for row in range(0, len(sums), ROW_BLOCK):
                    _add_block(features, centres, residuals, sums, top, bottom, left + j, row, j)
        for j in range(whole, width):
            for row in range(len(rows)):
                for i in range(n_samples):
                    sums[row, j] += residuals[i, row] * (features[i, left + j] - centres[left + j])
        for row in range(len(rows)):
            out, factor = gradients[rows[row], left:], factors[rows[row] // n_classes, left:]
            for j in range(width):
                out[j] = sums[row, j] * factor[j]


@intrinsic
def _add_block(
    typing: Any,
    features: Any,
    centres: Any,
    residuals: Any,
    sums: Any,
    top: Any,
    bottom: Any,
    gene: Any,
    row: Any,
    column: Any,
) -> Any:
    """Add samples `top:bottom` to `sums[row:, column:]`, for `ROW_BLOCK` rows and `LANES` genes.

    It is written in vectors because the compiler will not keep a block of sums in registers.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        first, last, gene, row, column = arguments[4:]

        def place(which: int, *indices: Any) -> Any:
            kind = signature.args[which]
            array = context.make_array(kind)(context, builder, arguments[which])
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        def lanes(which: int, *indices: Any) -> Any:
            return builder.bitcast(place(which, *indices), vector.as_pointer())

        rows = [builder.add(row, row.type(offset)) for offset in range(ROW_BLOCK)]
        homes = [lanes(3, each, column) for each in rows]
        totals = [cgutils.alloca_once_value(builder, builder.load(at, align=4)) for at in homes]
        centre = builder.load(lanes(1, gene), align=4)
        everywhere = ir.VectorType(ir.IntType(32), LANES)(None)
        flags = [ir.IntType(32)(flag) for flag in (0, 2, 1)]  # to read, into the second cache, data
        kinds = [cgutils.voidptr_t, *(flag.type for flag in flags)]
        prefetch = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), kinds), "llvm.prefetch.p0"
        )
        with cgutils.for_range(builder, last, first) as loop:
            # Only a hint, so it may point past the last sample.
            ahead = place(0, builder.add(loop.index, first.type(SAMPLE_BLOCK)), gene)
            builder.call(prefetch, [builder.bitcast(ahead, cgutils.voidptr_t), *flags])
            values = builder.fsub(builder.load(lanes(0, loop.index, gene), align=4), centre)
            for each, total in zip(rows, totals, strict=True):
                residual = builder.load(place(2, loop.index, each))
                one = builder.insert_element(vector(None), residual, ir.IntType(32)(0))
                spread = builder.shuffle_vector(one, one, everywhere)
                product = builder.fmul(spread, values, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for home, total in zip(homes, totals, strict=True):
            builder.store(builder.load(total), home, align=4)

    return types.void(features, centres, residuals, sums, *[types.intp] * 5), build
