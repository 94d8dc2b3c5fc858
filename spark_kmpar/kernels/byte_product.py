"""Exact products of 8-bit rows with 8-bit centers, by the best instruction that the CPU has for them.

A 32-bit lane holds four columns of one center, and a row's four columns are repeated across the lanes. x86 wants one
side unsigned, so there rows are stored with 128 added, and each sum starts at what takes that out again.

Before VNNI, x86 multiplies bytes only into 16-bit sums of pairs, and widening each of those would halve the speed.
So they are added up in 16 bits through a chunk of columns, and rounding is made just coarse enough for that.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from spark_kmpar.kernels.rowwise import INDEX, INT, Emitter, emitted
from spark_kmpar.kernels.simd import intrinsic, repeated, shuffled
from spark_kmpar.kernels.target import BYTE_PRODUCT

_INSTRUCTION, _BITS = BYTE_PRODUCT.split(".")
_LANES = int(_BITS) // 32

PANEL = 16  # centers
CHUNK = 64  # columns
HAS_SHORT_SUMS = _INSTRUCTION == "pmaddubsw"
ROW_OFFSET = 128 if _INSTRUCTION in ("pmaddubsw", "vpdpbusd") else 0

_VECTORS = PANEL // _LANES
ROWS_PER_STEP = (24 if _INSTRUCTION == "sdot" else 12) // _VECTORS  # the sums that the registers can hold
PANELS_PER_STEP = 2 if _VECTORS == 1 else 1  # AVX-512 has room for twice as many, which halves the loads

_BYTES, _SHORTS, _INTS = (ir.VectorType(ir.IntType(bits), 32 * _LANES // bits) for bits in (8, 16, 32))


def _multiply_add(code: Emitter, sums: Any, row: Any, centers: Any) -> Any:
    builder = code.builder
    if _INSTRUCTION == "vpdpbusd":
        return code.call(f"llvm.x86.avx512.vpdpbusd.{_BITS}", _INTS, sums, row, centers)
    if _INSTRUCTION == "sdot":
        return code.call(
            "llvm.aarch64.neon.sdot.v4i32.v16i8",
            _INTS,
            sums,
            builder.bitcast(centers, _BYTES),
            builder.bitcast(row, _BYTES),
        )
    if _INSTRUCTION == "pmaddubsw":
        name = "llvm.x86.avx2.pmadd.ub.sw" if _LANES == 8 else "llvm.x86.avx512.pmaddubs.w.512"
        return builder.add(
            sums, code.call(name, _SHORTS, builder.bitcast(row, _BYTES), builder.bitcast(centers, _BYTES))
        )
    wide = ir.VectorType(ir.IntType(16), _BYTES.count)
    products = builder.mul(*(builder.sext(builder.bitcast(side, _BYTES), wide) for side in (row, centers)))
    pairs = builder.add(*_even_and_odd(builder, products))  # at most 2 × 127², which fits
    return builder.add(sums, _widened(builder, pairs))


def _even_and_odd(builder: Any, vector: Any) -> list[Any]:
    return [shuffled(builder, vector, vector, range(odd, vector.type.count, 2)) for odd in (0, 1)]


def _widened(builder: Any, shorts: Any) -> Any:
    """The sum of each pair of 16-bit lanes."""
    return builder.add(*_even_and_odd(builder, builder.sext(shorts, ir.VectorType(INT, shorts.type.count))))


def _multiply(code: Emitter, panel_count: int) -> None:
    builder, (_, _, job, _, _, panel, _, shift) = code.builder, code.arguments
    across = range(panel_count * _VECTORS)

    def entries(column: int) -> list[Any]:
        lines = (code.row(1, builder.add(job, INDEX(r))) for r in range(ROWS_PER_STEP))
        return [builder.sext(builder.load(builder.gep(line, [INDEX(column)])), INDEX) for line in lines]

    sources = [code.row(0, row) for row in entries(0)]
    places = [(r, v) for r in range(ROWS_PER_STEP) for v in across]
    sums = {place: cgutils.alloca_once(builder, _SHORTS if HAS_SHORT_SUMS else _INTS) for place in places}

    def vectors(matrix: int, step: Any) -> list[Any]:
        lines = (code.row(matrix, builder.add(panel, INDEX(v // _VECTORS))) for v in across)
        starts = (builder.add(builder.mul(step, INDEX(PANEL)), INDEX(v % _VECTORS * _LANES)) for v in across)
        return [builder.load(code.at(*where, _LANES), align=4) for where in zip(lines, starts, strict=True)]

    def targets() -> dict[tuple[int, int], Any]:
        lines = [code.row(6, builder.add(slot, shift)) for slot in entries(1)]
        return {(r, v): code.at(lines[r], INDEX(v * _LANES), _LANES) for r, v in places}

    def add_chunk(chunk: Any, steps: Any) -> None:
        opening = vectors(4, chunk)
        for (_, v), held in sums.items():
            builder.store(builder.bitcast(opening[v], held.type.pointee), held)
        with cgutils.for_range(builder, steps) as loop:
            step = builder.add(builder.mul(chunk, INDEX(CHUNK // 4)), loop.index)
            centers = vectors(3, step)
            for r, source in enumerate(sources):
                columns = repeated(builder, builder.load(builder.gep(source, [step])), _LANES)
                for v, vector in enumerate(centers):
                    builder.store(_multiply_add(code, builder.load(sums[r, v]), columns, vector), sums[r, v])

    if not HAS_SHORT_SUMS:
        add_chunk(INDEX(0), code.width)
        for place, target in targets().items():
            builder.store(builder.load(sums[place]), target, align=4)
        return

    def add_short_chunk(chunk: Any, steps: Any) -> None:
        add_chunk(chunk, steps)
        name = "llvm.x86.avx2.pmadd.wd" if _LANES == 8 else "llvm.x86.avx512.pmaddw.d.512"
        for place, target in results.items():
            total = code.call(name, _INTS, builder.load(sums[place]), _SHORTS([1] * _SHORTS.count))
            builder.store(builder.add(builder.load(target, align=4), total), target, align=4)

    for target in (results := targets()).values():
        builder.store(_INTS(None), target, align=4)
    whole, rest = (divide(code.width, INDEX(CHUNK // 4)) for divide in (builder.udiv, builder.urem))
    with cgutils.for_range(builder, whole) as chunks:
        add_short_chunk(chunks.index, INDEX(CHUNK // 4))  # a known count of steps lets LLVM unroll them
    with builder.if_then(builder.icmp_unsigned(">", rest, INDEX(0))):
        add_short_chunk(whole, rest)


def _multiplier(panel_count: int) -> Any:
    @intrinsic
    def multiply(
        context: Any, rows: Any, jobs: Any, job: Any, panels: Any, starts: Any, panel: Any, products: Any, shift: Any
    ) -> Any:
        """Multiplies ROWS_PER_STEP rows with the centers of `panel_count` panels. All matrices hold int32.

        Each of `jobs`, from `job` on, names one of `rows`, and the row of `products` that, plus `shift`, gets its
        first results. A row of `panels` or `starts` is one panel's, with PANEL values for each quad or each start.
        """
        signature = types.void(rows, jobs, types.intp, panels, starts, types.intp, products, types.intp)
        return signature, emitted(partial(_multiply, panel_count=panel_count))

    return multiply


multiply_panel, multiply_panels = _multiplier(1), _multiplier(PANELS_PER_STEP)
