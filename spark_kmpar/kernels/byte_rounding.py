"""Rounds a row to bytes with one scale, and measures what that loses. Every CPU rounds alike."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from spark_kmpar.kernels.byte_product import CHUNK
from spark_kmpar.kernels.rowwise import INDEX, INT, STEP, Emitter, emitted
from spark_kmpar.kernels.simd import intrinsic, repeated, shuffled

_LARGEST_BYTE = 127
# A 16-bit sum takes half of a chunk's columns. Rounding lengthens those 32 by at most √32 / 2, so both sides stay
# within 181, and by Cauchy-Schwarz their product within 181² < 2^15. Partial sums may wrap around, which is harmless.
_LONGEST_HALF_CHUNK = 178
_SMALLEST_SCALE = 1e-18  # squares below its square may have underflowed

_FLOAT = ir.FloatType()
_FLOATS = ir.VectorType(_FLOAT, STEP)


def _swapped(builder: Any, vector: Any, distance: int) -> Any:
    return shuffled(builder, vector, vector, [lane ^ distance for lane in range(STEP)])


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _across(builder: Any, vector: Any, combine: Any, distances: tuple[int, ...] = (4, 2, 1)) -> Any:
    for distance in distances:
        vector = combine(vector, _swapped(builder, vector, distance))
    return vector


def _all(value: float) -> Any:
    return _FLOATS([value] * STEP)


@intrinsic
def round_to_bytes(typing_context: Any, staged: Any, is_center: Any, offset: Any, rounded: Any, place: Any) -> Any:
    """staged[0] ≈ scale × (the bytes of rounded[place] - offset). Returns the scale, |staged[0]|² and |the error|².

    `staged` holds float32, in whole steps, and `rounded` holds int32.
    """

    def body(code: Emitter) -> Any:
        builder, (_, is_center, offset, _, place) = code.builder, code.arguments
        source = code.row(0, INDEX(0))
        target = builder.bitcast(code.row(3, place), ir.IntType(8).as_pointer())
        largest, longest, norm, error = (cgutils.alloca_once_value(builder, _all(0.0)) for _ in range(4))

        def larger(a: Any, b: Any) -> Any:
            return _larger(builder, a, b)

        def update(held: Any, combine: Any, value: Any) -> None:
            builder.store(combine(builder.load(held), value), held)

        with cgutils.for_range_slice(builder, INDEX(0), code.width, INDEX(CHUNK)) as (begin, _):
            squares = cgutils.alloca_once_value(builder, _all(0.0))
            end = code.call("llvm.smin.i64", INDEX, builder.add(begin, INDEX(CHUNK)), code.width)
            with cgutils.for_range_slice(builder, begin, end, INDEX(STEP)) as (column, _):
                values = builder.load(code.at(source, column), align=4)
                sizes = code.call("llvm.fabs.v8f32", _FLOATS, values)
                # The 16-bit sum of a pair's products saturates beyond 255 × 128.
                sizes = builder.select(is_center, _across(builder, sizes, builder.fadd, (1,)), sizes)
                update(largest, larger, sizes)
                update(squares, builder.fadd, builder.fmul(values, values))
            update(norm, builder.fadd, builder.load(squares))
            update(longest, larger, _across(builder, builder.load(squares), builder.fadd, (4, 1)))

        scale = larger(builder.fdiv(builder.load(largest), _all(_LARGEST_BYTE)), _all(_SMALLEST_SCALE))
        lengths = code.call("llvm.sqrt.v8f32", _FLOATS, builder.load(longest))
        scale = _across(builder, larger(scale, builder.fdiv(lengths, _all(_LONGEST_HALF_CHUNK))), larger)
        inverse, offsets = builder.fdiv(_all(1.0), scale), repeated(builder, builder.trunc(offset, INT), STEP)
        with cgutils.for_range_slice(builder, INDEX(0), code.width, INDEX(STEP)) as (column, _):
            values = builder.load(code.at(source, column), align=4)
            # Adding 1.5 × 2^23 rounds to a whole number, and leaves it in the lowest bits.
            shifted = builder.fadd(builder.fmul(values, inverse), _all(1.5 * 2**23))
            lost = builder.fsub(values, builder.fmul(builder.fsub(shifted, _all(1.5 * 2**23)), scale))
            update(error, builder.fadd, builder.fmul(lost, lost))
            whole = builder.add(builder.bitcast(shifted, offsets.type), offsets)
            builder.store(builder.trunc(whole, ir.VectorType(ir.IntType(8), STEP)), code.at(target, column), align=1)
        sums = [_across(builder, builder.load(held), builder.fadd) for held in (norm, error)]
        return cgutils.pack_array(builder, [builder.extract_element(vector, INT(0)) for vector in (scale, *sums)])

    return types.UniTuple(types.float32, 3)(staged, types.boolean, types.intp, rounded, types.intp), emitted(body)
