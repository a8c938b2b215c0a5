"""Matrix products on rows padded to whole vectors.

Every element of a product is summed in one fixed order, so a row's result depends neither on
the rows beside it nor on the number of threads. BLAS promises neither.
"""

from typing import Any

import numpy as np
from numba import carray, types
from numba.core import cgutils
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
    trailing_zeros,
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
    """Cut `out` into tiles whose running sums fill the processor's registers."""
    n_rows = len(out)
    while column < out.shape[1]:
        lines_left = (out.shape[1] - column) // lanes(out)
        if n_rows == 1 and lines_left >= 4:
            column += _tiles(out, start, a, b, 0, 1, column, 1, 4)
        elif n_rows == 1:
            column += _tiles(out, start, a, b, 0, 1, column, 1, 1)
        elif not _has_wide_registers():
            even = n_rows + n_rows % 2  # which tiles of six rows and of four cover exactly
            in_sixes = max(0, even - 4 * (even % 3))
            _tiles(out, start, a, b, 0, in_sixes, column, 6, 1)
            column += _tiles(out, start, a, b, in_sixes, n_rows, column, 4, 1)
        elif lines_left == 1:
            column += _tiles(out, start, a, b, 0, n_rows, column, 8, 1)
        elif lines_left in (2, 5):
            column += _tiles(out, start, a, b, 0, n_rows, column, 8, 2)
        elif lines_left == 3:
            column += _tiles(out, start, a, b, 0, n_rows, column, 4, 3)
        else:
            column += _tiles(out, start, a, b, 0, n_rows, column, 4, 4)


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
            left = upcoming
            upcoming = _nonzero_bits(a[min(r + 1, len(out) - 1)], first, stop)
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


@intrinsic
def _has_wide_registers(typing: Any) -> Any:
    def emit(context: Any, *_: Any) -> Any:
        _triple, _cpu, features = context.codegen().magic_tuple()
        return context.get_constant(types.boolean, "+avx512f" in features)

    return types.boolean(), emit


def _emit_length(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return builder.extract_value(context.make_array(kind)(context, builder, value).shape, 0)


@intrinsic(prefer_literal=True)
def _tiles(
    typing: Any,
    out: Any,
    start: Any,
    a: Any,
    b: Any,
    first_row: Any,
    stop_row: Any,
    column: Any,
    height: Any,
    lines: Any,
) -> Any:
    """Fill these rows of a strip of `out` that is `lines` vectors wide, `height` rows at a time.
    Returns the strip's width."""
    vector = VectorType(out.dtype)
    n_lines, tile_rows = lines.literal_value, height.literal_value

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = dict(zip("osab", zip((out, start, a, b), values, strict=False), strict=True))
        first, stop, left_edge = values[4:7]
        index = first.type
        columns = [builder.add(left_edge, index(line * vector.lanes)) for line in range(n_lines)]

        def n_rows(name: str) -> Any:
            return _emit_length(context, builder, *arrays[name])

        def clamp(row: Any, name: str) -> Any:
            last = builder.sub(n_rows(name), index(1))
            return builder.select(builder.icmp_signed("<", row, last), row, last)

        def line(name: str, row: Any, column: Any) -> Any:
            return emit_line_pointer(context, builder, *arrays[name], row, column)

        with cgutils.for_range_slice(builder, first, stop, index(tile_rows)) as (top, _):
            # A tile that overhangs the last row repeats it, so edges need no code of their own.
            rows = [clamp(builder.add(top, index(i)), "o") for i in range(tile_rows)]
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
        return index(n_lines * vector.lanes)

    return types.intp(out, start, a, b, types.intp, types.intp, types.intp, height, lines), emit


@intrinsic
def _transpose_square(typing: Any, out: Any, source: Any, row: Any, column: Any) -> Any:
    """Transpose one square of vectors. Rows past the source's last count as zeros.

    Shuffles are cheap only within a quarter of a vector, so the loads put the quarters in place.
    """
    vector = VectorType(out.dtype)
    n, quarter = vector.lanes, vector.lanes // 4
    low_halves = [
        first + lane + side
        for first in range(0, n, quarter)
        for lane in range(quarter // 2)
        for side in (0, n)
    ]
    high_halves = [pick + quarter // 2 for pick in low_halves]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, origin, top, left = values
        index = top.type
        height = _emit_length(context, builder, source, origin)
        zeros = cgutils.global_constant(builder.module, f"zeros.{n}", vector.llvm(None))

        def source_quarters(offset: int) -> Any:
            row = builder.add(top, index(offset))
            exists = builder.icmp_signed("<", row, height)
            at = emit_line_pointer(
                context, builder, source, origin, builder.select(exists, row, top), left
            )
            pointer = VectorType(out.dtype, quarter).llvm.as_pointer()
            return builder.bitcast(builder.select(exists, at, zeros), pointer)

        def joined(parts: list[Any]) -> Any:
            if len(parts) == 1:
                return parts[0]
            low = joined(parts[: len(parts) // 2])
            high = joined(parts[len(parts) // 2 :])
            return emit_shuffle(builder, low, high, list(range(2 * low.type.count)))

        rows = [source_quarters(offset) for offset in range(n)]
        for part in range(4):
            loaded = [builder.load(builder.gep(one, [index(part)]), align=4) for one in rows]
            lines = [joined(loaded[i::quarter]) for i in range(quarter)]
            for _ in range(quarter.bit_length() - 1):
                lines = [
                    emit_shuffle(builder, lines[i], lines[i + quarter // 2], picks)
                    for i in range(quarter // 2)
                    for picks in (low_halves, high_halves)
                ]
            for i, line in enumerate(lines):
                out_row = builder.add(left, index(part * quarter + i))
                at = emit_line_pointer(context, builder, out, target, out_row, top)
                builder.store(line, at, align=4)

    return types.void(out, source, types.intp, types.intp), emit
