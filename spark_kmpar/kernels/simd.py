"""Vectors of float32 or float64 lanes for numba kernels.

numba vectorises simple loops, but cannot keep a tile of running sums in registers. These operations can.
LLVM lowers them to the widest instructions that the CPU has.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from spark_kmpar.kernels.target import VECTOR_BYTES

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which a type checker cannot know

LINE_BYTES = 64


def aligned_empty(shape: tuple[int, ...], kind: type[np.number]) -> np.ndarray:
    """An array that starts on a cache line: a vector load across two lines takes twice as long."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    spare = np.empty(size + LINE_BYTES, np.uint8)
    skip = -spare.__array_interface__["data"][0] % LINE_BYTES
    return spare[skip : skip + size].view(kind).reshape(shape)


def aligned(array: np.ndarray) -> np.ndarray:
    """The array, or a copy of it, on a cache line."""
    if array.__array_interface__["data"][0] % LINE_BYTES == 0:
        return array
    copy = aligned_empty(array.shape, array.dtype.type)
    copy[...] = array
    return copy


def aligned_zeros(size: int) -> np.ndarray:
    space = aligned_empty((size,), np.uint8)
    space.fill(0)
    return space


class Lanes(types.Type):
    def __init__(self, number: Any, size: int = VECTOR_BYTES) -> None:
        count = 8 * size // number.bitwidth
        self.vector = ir.VectorType(ir.FloatType() if number.bitwidth == 32 else ir.DoubleType(), count)
        super().__init__(name=f"v{count}f{number.bitwidth}")  # as LLVM spells it


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def shuffled(builder: Any, a: Any, b: Any, places: Sequence[int]) -> Any:
    """The lanes at `places` in the two vectors laid end to end."""
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(places))(list(places)))


def repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, ir.IntType(32)(0))
    return shuffled(builder, first, first, [0] * count)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), Lanes(signature.args[0].dtype).vector.as_pointer())


@intrinsic
def load(typing_context: Any, array: Any, start: Any) -> Any:
    """The vector that begins at array[start]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing_context: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Writes a vector from array[start] on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def splat(typing_context: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, as a number of the type that the array `like` holds."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeated(builder, arguments[1], lanes.vector.count)

    return lanes(like, like.dtype), emit


@intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(a.vector, [a.vector] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.fmuladd.{a.name}"), arguments)

    return a(a, a, a), emit


@intrinsic
def where_less(typing_context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", arguments[0], arguments[1]), arguments[2], arguments[3])

    return a(a, a, a, a), emit
