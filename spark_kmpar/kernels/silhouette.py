"""The next best cluster of dense rows."""

import numpy as np

from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.rowwise import stage, transpose
from spark_kmpar.kernels.simd import VECTOR_BYTES, load, multiply_add, splat, store, where_less

_LANES = VECTOR_BYTES // 8


@kernel
def least_of_others(points: np.ndarray, labels: np.ndarray, terms: tuple, scratch: tuple, out: np.ndarray) -> None:
    """For x = row - origin, out[0] is the least factors[c] · x + offsets[c] of any c but its label; out[1] is |x|².

    `terms` holds the origin, the factors and the offsets. `scratch` comes from `dense.scratch_for`, for float64.
    """
    (origin, factors, offsets), (staged, tile) = terms, scratch
    results, last = points.shape[1] * _LANES, len(offsets) - 1
    for start in range(0, len(points), _LANES):
        count = _LANES if start + _LANES <= len(points) else len(points) - start
        for lane in range(count):
            stage(points, start + lane, origin, 1.0, staged, lane % len(staged))
            if lane % len(staged) == len(staged) - 1 or lane == count - 1:
                transpose(staged, tile, lane - lane % len(staged))
        for lane in range(count):
            tile[np.uintp(results + lane)] = labels[np.uintp(start + lane)]
        own, least, norm = load(tile, results), splat(tile, np.inf), splat(tile, 0.0)
        for j in range(0, results, _LANES):
            norm = multiply_add(load(tile, j), load(tile, j), norm)
        for first in range(0, last + 1, 2):  # two sums at a time keep the CPU's multipliers busy
            second = first + (first < last)
            a, b = splat(tile, offsets[first]), splat(tile, offsets[second])
            for j in range(points.shape[1]):
                x = load(tile, j * _LANES)
                a = multiply_add(x, splat(tile, factors[first, j]), a)
                b = multiply_add(x, splat(tile, factors[second, j]), b)
            for score, cluster in ((a, splat(tile, first)), (b, splat(tile, second))):
                lower = where_less(score, least, score, least)
                least = where_less(own, cluster, lower, where_less(cluster, own, lower, least))
        store(tile, results, least)
        store(tile, results + _LANES, norm)
        for lane in range(count):
            out[0, start + lane], out[1, start + lane] = tile[results + lane], tile[results + _LANES + lane]
