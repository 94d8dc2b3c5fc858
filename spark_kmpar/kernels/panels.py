"""Vectors with a float32 lane for each center of a panel. A panel's values are a row of a C-ordered matrix."""

from typing import Any

from llvmlite import ir
from numba import types

from spark_kmpar.kernels.byte_product import PANEL
from spark_kmpar.kernels.rowwise import INDEX, INT, Emitter, emitted
from spark_kmpar.kernels.simd import Lanes, intrinsic, repeated, shuffled

_PANEL = Lanes(types.float32, 4 * PANEL)


@intrinsic
def load_panel(typing_context: Any, matrix: Any, row: Any) -> Any:
    """matrix[row], which may hold int32, as float32."""

    def body(code: Emitter) -> Any:
        values = code.builder.load(code.at(code.row(0, code.arguments[1]), INDEX(0), PANEL), align=4)
        return values if matrix.dtype == types.float32 else code.builder.sitofp(values, _PANEL.vector)

    return _PANEL(matrix, types.intp), emitted(body)


@intrinsic
def store_panel(typing_context: Any, matrix: Any, row: Any, values: Any) -> Any:
    def body(code: Emitter) -> None:
        code.builder.store(code.arguments[2], code.at(code.row(0, code.arguments[1]), INDEX(0), PANEL), align=4)

    return types.void(matrix, types.intp, _PANEL), emitted(body)


@intrinsic
def filled(typing_context: Any, value: Any) -> Any:
    return _PANEL(types.float32), lambda context, builder, signature, arguments: repeated(builder, arguments[0], PANEL)


@intrinsic
def product_plus(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded twice, so that CPUs with and without a fused instruction agree."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(builder.fmul(*arguments[:2]), arguments[2])

    return a(a, a, a), emit


@intrinsic
def smallest(typing_context: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        least = arguments[0]
        for distance in (8, 4, 2, 1):
            other = shuffled(builder, least, least, [lane ^ distance for lane in range(PANEL)])
            least = builder.select(builder.fcmp_ordered("<", other, least), other, least)
        return builder.extract_element(least, INT(0))

    return types.float32(_PANEL), emit


@intrinsic
def lanes_within(typing_context: Any, values: Any, limit: Any) -> Any:
    """A bit for each lane, which is set unless its value is above `limit`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        within = builder.fcmp_unordered("<=", arguments[0], repeated(builder, arguments[1], PANEL))
        return builder.zext(builder.bitcast(within, ir.IntType(PANEL)), INDEX)

    return types.intp(_PANEL, types.float32), emit


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.intp(types.intp), emit


@intrinsic
def bit_count(typing_context: Any, bits: Any) -> Any:
    return types.intp(types.intp), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])
