"""A vector type for kernels: one cache line of floats, with ordinary arithmetic.

A formula written on vectors reads like the maths and compiles to vector instructions on any
processor, because LLVM splits a line into the registers that there are. Python numbers in such
a formula take the vector's precision, so float32 stays float32.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LINE_BYTES = 64
SHORT_LANES = 4
INT32 = ir.IntType(32)

type Vector = Any  # exists only inside kernels


def padded(width: int, dtype: Any) -> int:
    """Round a width up to whole vectors."""
    lanes = LINE_BYTES // np.dtype(dtype).itemsize
    return -(-width // lanes) * lanes


def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(size + LINE_BYTES, dtype)
    skip = -raw.ctypes.data % LINE_BYTES // raw.itemsize
    return raw[skip : skip + size]


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or 8 * LINE_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lanes})")

    @property
    def llvm(self) -> Any:
        element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        return ir.VectorType(element, self.lanes)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


def emit_shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(picks))(picks))


def emit_splat(builder: Any, scalar: Any, vector: VectorType) -> Any:
    single = builder.insert_element(vector.llvm(None), scalar, INT32(0))
    return emit_shuffle(builder, single, single, [0] * vector.lanes)


def emit_call(builder: Any, name: str, *operands: Any) -> Any:
    """Call the LLVM intrinsic of that name on vectors."""
    kind = operands[0].type
    signature = ir.FunctionType(kind, [kind] * len(operands))
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, operands)


def emit_pointer(context: Any, builder: Any, kind: Any, value: Any, *indices: Any) -> Any:
    """The address of an array's element, checked only under NUMBA_BOUNDSCHECK."""
    array = context.make_array(kind)(context, builder, value)
    check = context.enable_boundscheck
    return cgutils.get_item_pointer(context, builder, kind, array, indices, boundscheck=check)


def emit_line_pointer(
    context: Any, builder: Any, kind: Any, value: Any, *indices: Any, lanes: int | None = None
) -> Any:
    """The address of the vector that starts at an array's element."""
    vector = VectorType(kind.dtype, lanes)
    last_lane = builder.add(indices[-1], indices[-1].type(vector.lanes - 1))
    emit_pointer(context, builder, kind, value, *indices[:-1], last_lane)  # for its bounds check
    first_lane = emit_pointer(context, builder, kind, value, *indices)
    return builder.bitcast(first_lane, vector.llvm.as_pointer())


def _lanewise(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Teach Numba `function` on vectors, and on vectors mixed with numbers."""

    def result(*operands: Any) -> VectorType | None:
        return next((kind for kind in operands if isinstance(kind, VectorType)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        operands = [
            value
            if kind == vector
            else emit_splat(builder, context.cast(builder, value, kind, vector.dtype), vector)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *operands)

    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b)}
    type_callable(function)(lambda context: typers[arity])
    for kinds in product((VectorType, types.Number), repeat=arity):
        if VectorType in kinds:
            lower_builtin(function, *kinds)(lower)


def _indicator(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(
        builder.fcmp_ordered(comparison, a, b), a.type(1.0), a.type(0.0)
    )


def _replace_where(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), b, a)


def _power_of_two(builder: Any, exponent: Any) -> Any:
    bits, fraction, bias = (32, 23, 127) if exponent.type.count == 16 else (64, 52, 1023)
    whole = ir.VectorType(ir.IntType(bits), exponent.type.count)
    biased = builder.add(builder.fptosi(exponent, whole), whole(bias))
    return builder.bitcast(builder.shl(biased, whole(fraction)), exponent.type)


_FUSE = ("contract",)  # a product and a sum may become one instruction; nothing is reordered
_lanewise(operator.add, 2, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_lanewise(operator.sub, 2, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_lanewise(operator.mul, 2, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_lanewise(operator.truediv, 2, lambda builder, a, b: builder.fdiv(a, b))
_lanewise(operator.neg, 1, lambda builder, a: builder.fneg(a))
_lanewise(operator.gt, 2, _indicator(">"))  # comparisons give 1.0 or 0.0
_lanewise(operator.ge, 2, _indicator(">="))
_lanewise(np.maximum, 2, _replace_where("<"))  # NaN in the first operand stays NaN
_lanewise(np.minimum, 2, _replace_where(">"))
_lanewise(
    np.nan_to_num,
    1,
    lambda builder, a: builder.select(builder.fcmp_ordered("ord", a, a), a, a.type(None)),
)  # only NaN is replaced
_lanewise(abs, 1, lambda builder, a: emit_call(builder, "fabs", a))
_lanewise(np.sqrt, 1, lambda builder, a: emit_call(builder, "sqrt", a))
_lanewise(np.rint, 1, lambda builder, a: emit_call(builder, "rint", a))
_lanewise(np.exp2, 1, _power_of_two)  # of whole numbers only


@intrinsic
def lanes(typing: Any, array: Any) -> Any:
    """How many of an array's elements make a vector."""
    count = VectorType(array.dtype).lanes
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def by_precision(typing: Any, like: Any, single: Any, double: Any) -> Any:
    """`single` where the vector or array holds float32, else `double`."""
    chosen = 1 if like.dtype.bitwidth == 32 else 2
    kind = types.unliteral(single)
    return kind(like, kind, kind), lambda context, builder, signature, values: values[chosen]


@intrinsic
def splat(typing: Any, like: Any, number: Any) -> Any:
    """A vector of one number, in the precision of an array."""
    vector = VectorType(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_splat(builder, values[1], vector)

    return vector(like, like.dtype), emit


def _loading(array: Any, vector: VectorType) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = emit_line_pointer(context, builder, array, *values[:2], lanes=vector.lanes)
        return builder.load(pointer, align=4)

    return emit


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The vector at `start` in a contiguous one-dimensional array."""
    vector = VectorType(array.dtype)
    return vector(array, types.intp), _loading(array, vector)


@intrinsic
def load_short(typing: Any, array: Any, start: Any) -> Any:
    """Like `load`, for `SHORT_LANES` elements."""
    vector = VectorType(array.dtype, SHORT_LANES)
    return vector(array, types.intp), _loading(array, vector)


@intrinsic(prefer_literal=True)
def load_lines(typing: Any, array: Any, start: Any, lines: Any) -> Any:
    """Like `load`, for several cache lines as one long vector."""
    vector = VectorType(array.dtype, lines.literal_value * VectorType(array.dtype).lanes)
    return vector(array, types.intp, lines), _loading(array, vector)


@intrinsic
def load_padded(typing: Any, array: Any, start: Any) -> Any:
    """Like `load`, with zeros for whatever lies past the array's end."""
    vector = VectorType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = emit_pointer(context, builder, array, *values)
        size = context.make_array(array)(context, builder, values[0]).nitems
        numbers = ir.VectorType(INT32, vector.lanes)
        left = builder.insert_element(
            numbers(None), builder.trunc(builder.sub(size, values[1]), INT32), INT32(0)
        )
        left = emit_shuffle(builder, left, left, [0] * vector.lanes)
        mask = builder.icmp_signed("<", numbers(list(range(vector.lanes))), left)
        operands = [
            builder.bitcast(pointer, vector.llvm.as_pointer()),
            INT32(4),
            mask,
            vector.llvm(None),
        ]
        kind = ir.FunctionType(vector.llvm, [operand.type for operand in operands])
        name = f"llvm.masked.load.v{vector.lanes}{vector.llvm.element.intrinsic_name}.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

    return vector(array, types.intp), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element of a one-dimensional array into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.bitcast(emit_pointer(context, builder, array, *values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, INT32(0), INT32(3), INT32(1)])  # read, keep, data

    return types.void(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = emit_line_pointer(context, builder, array, *values[:2], lanes=vector.lanes)
        builder.store(values[2], pointer, align=4)

    return types.void(array, types.intp, VectorType(array.dtype, vector.lanes)), emit


@intrinsic
def nonzero_lanes(typing: Any, vector: Any) -> Any:
    """A bit for each lane that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.fcmp_unordered("!=", values[0], vector.llvm(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return bits(bits), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of a vector's lanes, always in the same order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        folded = values[0]
        while (half := folded.type.count // 2) > 0:
            low = emit_shuffle(builder, folded, folded, list(range(half)))
            high = emit_shuffle(builder, folded, folded, list(range(half, 2 * half)))
            folded = builder.fadd(low, high)
        return builder.extract_element(folded, INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def first_lane(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def address(typing: Any, array: Any, index: Any) -> Any:
    """A pointer to an element of a one-dimensional array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_pointer(context, builder, array, *values)

    return types.CPointer(array.dtype)(array, types.intp), emit
