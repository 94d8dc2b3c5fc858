"""Operations along one row of a C-ordered matrix, eight columns at a time, for numba kernels.

A loop that numba vectorises leaves up to 31 columns to scalar code, which for most tables is all of them. Here the
last columns take one masked step, and sums have the same order on every CPU.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from spark_kmpar.kernels.simd import LINE_BYTES, VECTOR_BYTES, intrinsic, repeated, shuffled

STEP = 8  # columns

INDEX, INT = ir.IntType(64), ir.IntType(32)
_DOUBLES = ir.VectorType(ir.DoubleType(), STEP)


class Emitter:
    """Writes the LLVM code of one call. Arguments are named by their position."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder, self.arguments = builder, arguments
        self.arrays = {
            place: context.make_array(kind)(context, builder, arguments[place])
            for place, kind in enumerate(signature.args)
            if isinstance(kind, types.Array)
        }
        self.width = self._width_of(0)

    def _width_of(self, array: int) -> Any:
        return self.builder.extract_value(self.arrays[array].shape, 1)

    def row(self, matrix: int, number: Any) -> Any:
        return self.builder.gep(self.arrays[matrix].data, [self.builder.mul(number, self._width_of(matrix))])

    def at(self, row: Any, column: Any, count: int = STEP) -> Any:
        address = self.builder.gep(row, [column])
        return self.builder.bitcast(address, ir.VectorType(row.type.pointee, count).as_pointer())

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        shape = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, shape, name), arguments)

    def load(self, row: Any, column: Any, mask: Any) -> Any:
        """As float64, from a row of float32, float64 or int8."""
        stored, address = ir.VectorType(row.type.pointee, STEP), self.at(row, column)
        if mask is None:
            values = self.builder.load(address, align=1)
        else:
            name = f"llvm.masked.load.v{STEP}{stored.element.intrinsic_name}.p0"
            values = self.call(name, stored, address, INT(1), mask, stored(None))
        return (self.builder.sitofp if isinstance(stored.element, ir.IntType) else self.builder.fpext)(values, _DOUBLES)

    def gaps(self, row: Any, other: Any, column: Any, mask: Any) -> Any:
        return self.builder.fsub(self.load(row, column, mask), self.load(other, column, mask))

    def along_row(self, step: Callable[[Any, Any], None]) -> None:
        """Emits step(column, mask) for all columns of the first argument. Only the last step has a mask."""
        builder = self.builder
        whole = builder.and_(self.width, INDEX(-STEP))
        with cgutils.for_range_slice(builder, INDEX(0), whole, INDEX(STEP)) as (column, _):
            step(column, None)
        with builder.if_then(builder.icmp_signed("<", whole, self.width)):
            left = repeated(builder, builder.sub(self.width, whole), STEP)
            step(whole, builder.icmp_signed("<", left.type(list(range(STEP))), left))

    def sum_along_row(self, terms: Callable[[Any, Any], Any]) -> Any:
        builder = self.builder
        sums = cgutils.alloca_once_value(builder, _DOUBLES(None))
        self.along_row(lambda *at: builder.store(builder.fadd(builder.load(sums), terms(*at)), sums))
        total = builder.load(sums)
        for half in (4, 2, 1):
            total = builder.fadd(*(shuffled(builder, total, total, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(total, INT(0))


def emitted(body: Callable[[Emitter], Any]) -> Callable[..., Any]:
    return lambda *call: body(Emitter(*call))


def _require_c_order(*arrays: Any) -> None:
    if any(array.layout != "C" for array in arrays):
        raise TypeError("Kernels need C-ordered arrays.")


@intrinsic
def squared_gap(typing_context: Any, points: Any, row: Any, centers: Any, center: Any) -> Any:
    """The squared distance from points[row] to centers[center]."""
    _require_c_order(points, centers)

    def body(code: Emitter) -> Any:
        point, other = code.row(0, code.arguments[1]), code.row(2, code.arguments[3])
        return code.sum_along_row(lambda *at: code.builder.fmul(gaps := code.gaps(point, other, *at), gaps))

    return types.float64(points, types.intp, centers, types.intp), emitted(body)


@intrinsic
def projected_gap(typing_context: Any, points: Any, row: Any, centers: Any, center: Any, axes: Any) -> Any:
    """(points[row] - centers[center]) · axes[row]."""
    _require_c_order(points, centers, axes)

    def body(code: Emitter) -> Any:
        point, other, axis = (code.row(array, code.arguments[number]) for array, number in [(0, 1), (2, 3), (4, 1)])
        return code.sum_along_row(lambda *at: code.builder.fmul(code.gaps(point, other, *at), code.load(axis, *at)))

    return types.float64(points, types.intp, centers, types.intp, axes), emitted(body)


@intrinsic
def stage(typing_context: Any, points: Any, row: Any, origin: Any, scale: Any, staged: Any, place: Any) -> Any:
    """staged[place] = (points[row] - origin) * scale. The width of `staged` is rounded up to whole steps."""
    _require_c_order(points, origin, staged)

    def body(code: Emitter) -> None:
        builder, (_, row, _, scale, _, place) = code.builder, code.arguments
        point, target, scales = code.row(0, row), code.row(4, place), repeated(builder, scale, STEP)

        def step(column: Any, mask: Any) -> None:
            values = builder.fmul(code.gaps(point, code.arrays[2].data, column, mask), scales)
            if staged.dtype.bitwidth == 32:
                values = builder.fptrunc(values, ir.VectorType(ir.FloatType(), STEP))
            builder.store(values, code.at(target, column), align=4)

        code.along_row(step)

    return types.void(points, types.intp, origin, types.float64, staged, types.intp), emitted(body)


@intrinsic
def transpose(typing_context: Any, staged: Any, tile: Any, lane: Any) -> Any:
    """Column j of `staged`, which fills one cache line, goes to vector j of `tile`, from `lane` on."""
    count, lanes = 8 * LINE_BYTES // staged.dtype.bitwidth, 8 * VECTOR_BYTES // staged.dtype.bitwidth

    def body(code: Emitter) -> None:
        builder, rows = code.builder, [code.row(0, INDEX(row)) for row in range(count)]
        target = builder.gep(code.arrays[1].data, [code.arguments[2]])
        with cgutils.for_range_slice(builder, INDEX(0), code.width, INDEX(STEP)) as (column, _):
            lines = [builder.load(code.at(row, column), align=4) for row in rows]
            if count > STEP:
                lines = [shuffled(builder, a, b, range(count)) for a, b in zip(lines[::2], lines[1::2], strict=True)]
            for _ in range(3):  # dealing out even and odd places three times sorts the values by column
                pairs = list(zip(lines[::2], lines[1::2], strict=True))
                lines = [shuffled(builder, a, b, range(odd, 2 * count, 2)) for odd in (0, 1) for a, b in pairs]
            for offset, line in enumerate(lines):
                start = builder.mul(builder.add(column, INDEX(offset)), INDEX(lanes))
                builder.store(line, code.at(target, start, count), align=4)

    return types.void(staged, tile, types.intp), emitted(body)


@intrinsic
def prefetch(typing_context: Any, points: Any, offset: Any) -> Any:
    """Asks the CPU to bring what lies `offset` bytes into `points` to its cache. Past the end, that is harmless."""

    def body(code: Emitter) -> None:
        start = code.builder.bitcast(code.arrays[0].data, ir.IntType(8).as_pointer())
        address, reading, second_level, data = code.builder.gep(start, [code.arguments[1]]), INT(0), INT(2), INT(1)
        code.call("llvm.prefetch.p0", ir.VoidType(), address, reading, second_level, data)

    return types.void(points, types.intp), emitted(body)
