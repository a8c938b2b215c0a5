"""Matrix products on rows padded to whole vectors.

Every element of a product is summed in one fixed order, so a row's result depends neither on
the rows beside it nor on the number of threads. BLAS promises neither.
"""

from typing import Any

import numpy as np
from numba import carray, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from .compile import inline, pasted, routine, view
from .simd import (
    VectorType,
    address,
    emit_call,
    emit_line_pointer,
    emit_pointer,
    emit_shuffle,
    emit_splat,
    lanes,
    load,
    load_lines,
    nonzero_lanes,
    splat,
    store,
    total,
)

_LINES_IN_CACHE = 512  # of the right-hand matrix, in the nearest cache


@view
def matrix(flat: np.ndarray, start: int, rows: int, columns: int) -> np.ndarray:
    """View part of a flat buffer as a matrix."""
    return carray(address(flat, start), (rows, columns))


@inline
def dot(a: np.ndarray, b: np.ndarray) -> float:
    products = splat(a, 0)
    for i in range(0, len(a), lanes(a)):
        products = products + load(a, i) * load(b, i)
    return total(products)


@pasted
def multiply(out: np.ndarray, start: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """out = start + a @ b. A `start` of one row serves every row; `a` may have spare padding."""
    _fill_densely(out, start, a, b, 0)


@pasted
def multiply_skipping(
    out: np.ndarray, start: np.ndarray, a: np.ndarray, b: np.ndarray, has_zeros: bool
) -> None:
    """`multiply`, to the same digits. It is quicker if `a` `has_zeros`, as ReLU leaves it."""
    is_sparse = has_zeros and gains_from_zeros(out[0])
    _fill_densely(out, start, a, b, _fill_sparsely(out, start, a, b) if is_sparse else 0)


@inline
def gains_from_zeros(row: np.ndarray) -> bool:
    """Whether rows of a product that are this long repay the search for zeros."""
    return _has_wide_registers() and len(row) >= 8 * lanes(row)


@routine
def _fill_sparsely(out: np.ndarray, start: np.ndarray, a: np.ndarray, b: np.ndarray) -> int:
    """Fill as many columns as gain from it, and return their number."""
    column = 0
    while gains_from_zeros(out[0, column:]):
        if out.shape[1] - column >= 16 * lanes(out):
            column += _sparse_strip(out, start, a, b, column, 16)
        else:
            column += _sparse_strip(out, start, a, b, column, 8)
    return column


@routine
def _fill_densely(
    out: np.ndarray, start: np.ndarray, a: np.ndarray, b: np.ndarray, column: int
) -> None:
    while column < out.shape[1]:
        lines_left = (out.shape[1] - column) // lanes(out)
        if lines_left == 1 or not _has_wide_registers():
            column += _strip(out, start, a, b, column, 1)
        elif lines_left in (2, 5):
            column += _strip(out, start, a, b, column, 2)
        elif lines_left == 3:
            column += _strip(out, start, a, b, column, 3)
        else:
            column += _strip(out, start, a, b, column, 4)


@pasted
def _sparse_strip(
    out: np.ndarray, start: np.ndarray, a: np.ndarray, b: np.ndarray, column: int, lines: int
) -> int:
    """Fill a strip of `out` that is `lines` vectors wide, a row at a time; return its width."""
    depth = _LINES_IN_CACHE // lines
    for first in range(0, len(b), depth):
        stop = min(first + depth, len(b))
        upcoming = _nonzero_bits(a[0], first, stop)
        for r in range(len(out)):
            left, upcoming = upcoming, _nonzero_bits(a[min(r + 1, len(out) - 1)], first, stop)
            sums = load_lines(out[r] if first else start[min(r, len(start) - 1)], column, lines)
            while left:
                k = np.uint64(first + trailing_zeros(left))
                sums = sums + a[r, k] * load_lines(b[k], column, lines)
                left &= left - 1
            store(out[r], column, sums)
    return lines * lanes(out)


@inline
def _nonzero_bits(row: np.ndarray, first: int, stop: int) -> int:
    bits = 0
    for j in range(first, stop, lanes(row)):
        bits |= nonzero_lanes(load(row, j)) << (j - first)
    return bits & ((2 << (stop - first - 1)) - 1)


@routine
def transpose(out: np.ndarray, source: np.ndarray) -> None:
    """out = source.T, with the rows of both padded to whole vectors."""
    for row in range(0, source.shape[0], lanes(source)):
        for column in range(0, source.shape[1], lanes(source)):
            _transpose_square(out, source, row, column)


def _targets_avx512(context: Any) -> bool:
    _triple, _cpu, features = context.codegen().magic_tuple()
    return "+avx512f" in features


@intrinsic
def _has_wide_registers(typing: Any) -> Any:
    def emit(context: Any, *_: Any) -> Any:
        return context.get_constant(types.boolean, _targets_avx512(context))

    return types.boolean(), emit


@intrinsic(prefer_literal=True)
def _strip(typing: Any, out: Any, start: Any, a: Any, b: Any, column: Any, lines: Any) -> Any:
    """Fill a strip of `out` that is `lines` vectors wide, and return its width.

    The strip is cut into tiles whose running sums fit in the processor's registers.
    """
    vector = VectorType(out.dtype)
    n_lines = lines.literal_value

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = dict(zip("osab", zip((out, start, a, b), values, strict=False), strict=True))
        index = values[4].type
        columns = [builder.add(values[4], index(line * vector.lanes)) for line in range(n_lines)]

        def n_rows(name: str) -> Any:
            kind, value = arrays[name]
            return builder.extract_value(context.make_array(kind)(context, builder, value).shape, 0)

        def clamp(row: Any, name: str) -> Any:
            last = builder.sub(n_rows(name), index(1))
            return builder.select(builder.icmp_signed("<", row, last), row, last)

        def line(name: str, row: Any, column: Any) -> Any:
            return emit_line_pointer(context, builder, *arrays[name], row, column)

        def tile(top: Any, height: int) -> None:
            # A tile that overhangs the last row repeats it, so edges need no code of their own.
            rows = [clamp(builder.add(top, index(i)), "o") for i in range(height)]
            sums = [[cgutils.alloca_once(builder, vector.llvm) for _ in columns] for _ in rows]
            for row, row_sums in zip(rows, sums, strict=True):
                for at, slot in zip(columns, row_sums, strict=True):
                    builder.store(builder.load(line("s", clamp(row, "s"), at), align=4), slot)
            with cgutils.for_range(builder, n_rows("b")) as depth:
                rights = [builder.load(line("b", depth.index, at), align=4) for at in columns]
                for row, row_sums in zip(rows, sums, strict=True):
                    element = emit_pointer(context, builder, *arrays["a"], row, depth.index)
                    left = emit_splat(builder, builder.load(element), vector)
                    for right, slot in zip(rights, row_sums, strict=True):
                        summed = emit_call(builder, "fmuladd", left, right, builder.load(slot))
                        builder.store(summed, slot)
            for row, row_sums in zip(rows, sums, strict=True):
                for at, slot in zip(columns, row_sums, strict=True):
                    builder.store(builder.load(slot), line("o", row, at), align=4)

        height = (8 if n_lines < 3 else 4) if _targets_avx512(context) else 6
        with builder.if_else(builder.icmp_signed("==", n_rows("o"), index(1))) as (one, many):
            with one:
                tile(index(0), 1)
            with many, cgutils.for_range_slice(builder, index(0), n_rows("o"), index(height)) as at:
                tile(at[0], height)
        return index(n_lines * vector.lanes)

    return types.intp(out, start, a, b, types.intp, lines), emit


@intrinsic
def _transpose_square(typing: Any, out: Any, source: Any, row: Any, column: Any) -> Any:
    """Transpose one square of vectors in registers, by interleaving its halves log2(n) times."""
    n = VectorType(out.dtype).lanes
    interleaved = [lane + side for lane in range(n) for side in (0, n)]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, origin, top, left = values

        height = builder.extract_value(
            context.make_array(source)(context, builder, origin).shape, 0
        )

        def source_line(offset: int) -> Any:
            """Zeros for a row past the last."""
            row = builder.add(top, top.type(offset))
            exists = builder.icmp_signed("<", row, height)
            at = emit_line_pointer(
                context, builder, source, origin, builder.select(exists, row, top), left
            )
            return builder.select(exists, builder.load(at, align=4), at.type.pointee(None))

        square = [source_line(i) for i in range(n)]
        for _ in range(n.bit_length() - 1):
            square = [
                emit_shuffle(builder, square[i], square[i + n // 2], picks)
                for i in range(n // 2)
                for picks in (interleaved[:n], interleaved[n:])
            ]
        for i, vector in enumerate(square):
            at = emit_line_pointer(
                context, builder, out, target, builder.add(left, left.type(i)), top
            )
            builder.store(vector, at, align=4)

    return types.void(out, source, types.intp, types.intp), emit
