"""Further operations on the vectors of `simd`, and on the bit masks that comparing them gives."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from spark_kmpar.kernels.simd import intrinsic, repeated


@intrinsic
def least(typing_context: Any, lanes: Any) -> Any:
    """The minimum of a float32 vector that holds no NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(lanes.vector.element, [lanes.vector])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.vector.reduce.fmin.{lanes.name}")
        return builder.call(function, arguments, fastmath=("nnan",))

    return types.float32(lanes), emit


@intrinsic
def at_most(typing_context: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane where a <= b."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(a.vector.count))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, a), emit


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def without_lowest_bit(typing_context: Any, bits: Any) -> Any:
    """bits & (bits - 1). Written that way, numba would take an overflow for impossible."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.and_(arguments[0], builder.sub(arguments[0], ir.IntType(64)(1)))

    return types.int64(types.int64), emit


def _sixty_four(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of 64 integers, from an array and a start."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    vector = ir.VectorType(ir.IntType(signature.args[0].dtype.bitwidth), 64)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())


@intrinsic
def take_marks(typing_context: Any, array: Any, start: Any) -> Any:
    """A bit for each of the 64 integers from array[start] on that is not 0. They are all set to 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _sixty_four(context, builder, signature, arguments)
        marks = builder.load(address, align=1)
        builder.store(marks.type(None), address, align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", marks, marks.type(None)), ir.IntType(64))

    return types.int64(array, types.intp), emit


@intrinsic
def fill_marked(typing_context: Any, array: Any, start: Any, bits: Any, value: Any) -> Any:
    """Of the 64 integers from array[start] on, those whose bit is set become `value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _sixty_four(context, builder, signature, arguments)
        marked = builder.bitcast(arguments[2], ir.VectorType(ir.IntType(1), 64))
        filled = builder.select(marked, repeated(builder, arguments[3], 64), builder.load(address, align=1))
        builder.store(filled, address, align=1)

    return types.void(array, types.intp, types.int64, array.dtype), emit


@intrinsic
def absolute(typing_context: Any, lanes: Any) -> Any:
    """The absolute value of each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(lanes.vector, [lanes.vector])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.fabs.{lanes.name}"), arguments)

    return lanes(lanes), emit
