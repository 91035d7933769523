"""A layer's matrix products.

BLAS first copies both matrices into its own layout. That pays on large ones, but takes a third of the time on a
small layer. So those are multiplied without a copy, a tile at a time, with the tile's sums in vector registers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import intrinsic
from threadpoolctl import threadpool_info

from fitdoctor._core.types import Array
from fitdoctor.models._engine.compiling import inlined

TILE_ROWS = 6  # with 16 columns of float32, that fills 12 of AVX2's 16 registers
WIDE, NARROW = 16, 4  # columns of a tile
WIDEST = 32 if binding.get_host_cpu_features().get("avx512f") else WIDE  # the sums are the same at any width
# OpenBLAS falls back to AVX2 on processors newer than itself, and then tiles win on large layers too.
BLAS_LAGS = WIDEST > WIDE and any(pool.get("architecture") in ("Haswell", "Zen") for pool in threadpool_info())
SMALL_LAYER = 2**18 if BLAS_LAGS else 8192  # weights; a larger layer exceeds the L1 cache, and BLAS is as fast


def _tile_of(columns: int) -> Callable[..., object]:
    """A function that sets a tile of `out`, from (row, column) on, to that tile of a·b. `a` may be transposed."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]) -> None:
        out, a, b = (context.make_array(signature.args[k])(context, builder, arguments[k]) for k in range(3))
        row, column = arguments[3:]
        kind = signature.args[0].dtype
        vector, align = ir.VectorType(context.get_value_type(kind), columns), kind.bitwidth // 8

        def cell(array: Any, i: ir.Value, j: ir.Value) -> ir.Value:
            shape, strides = (cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides))
            return cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "A", (i, j))

        def vector_at(array: Any, i: ir.Value) -> ir.Value:
            return builder.bitcast(cell(array, i, column), vector.as_pointer())

        def broadcast(value: ir.Value) -> ir.Value:
            first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), columns)(None))

        rows = [builder.add(row, row.type(offset)) for offset in range(TILE_ROWS)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(b.shape, 0)) as loop:
            right = builder.load(vector_at(b, loop.index), align=align)
            for i, total in zip(rows, sums, strict=True):
                term = builder.fmul(broadcast(builder.load(cell(a, i, loop.index))), right, flags=("contract",))
                builder.store(builder.fadd(builder.load(total), term, flags=("contract",)), total)
        for i, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), vector_at(out, i), align=align)

    @intrinsic
    def tile(_: object, out: types.Array, a: types.Array, b: types.Array, row: object, column: object) -> object:
        contiguous = out.layout == b.layout == "C" and out.dtype == a.dtype == b.dtype
        return (types.void(out, a, b, types.intp, types.intp), emit) if contiguous else None

    return tile


_widest_tile, _wide_tile, _narrow_tile, _single_tile = map(_tile_of, (WIDEST, WIDE, NARROW, 1))


@inlined
def product(a: Array, b: Array, out: Array, small: bool) -> None:
    rows, columns = out.shape
    if not small or rows < TILE_ROWS:
        np.dot(a, b, out)
        return
    step = WIDEST if columns % WIDEST == 0 else WIDE if columns >= WIDE else NARROW if columns >= NARROW else 1
    for left in range(0, columns, step):
        for top in range(0, rows, TILE_ROWS):
            row, column = min(top, rows - TILE_ROWS), min(left, columns - step)  # the last tiles overlap others
            if step == WIDEST:
                _widest_tile(out, a, b, row, column)
            elif step == WIDE:
                _wide_tile(out, a, b, row, column)
            elif step == NARROW:
                _narrow_tile(out, a, b, row, column)
            else:
                _single_tile(out, a, b, row, column)


@inlined
def product_with_transpose(a: Array, b: Array, out: Array, small: bool, scratch: Array) -> None:
    """a·bᵀ. `scratch` has room for b."""
    if not small:
        np.dot(a, b.T, out)
        return
    transposed = scratch[: b.size].reshape((b.shape[1], b.shape[0]))
    for i in range(b.shape[1]):
        for j in range(b.shape[0]):
            transposed[i, j] = b[j, i]
    product(a, transposed, out, small)
