"""The k × d work of a step on one batch: its sums, and the running means and long axes that follow from them."""

import numpy as np

from spark_kmpar.kernels.byte_product import ROW_OFFSET
from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.rowwise import prefetch, projected_gap
from spark_kmpar.kernels.simd import LINE_BYTES

_AXIS_UNIT = 127  # an axis travels to the tasks as bytes, with its largest value at this


@kernel
def sum_clusters(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    members: np.ndarray,
    edges: np.ndarray,
    axes: np.ndarray,
    first: int,
    stop: int,
    sums: np.ndarray,
    projections: np.ndarray,
) -> None:
    """For each cluster c of the rows x = scale × byte, sums[c, 0] = Σ w·x.

    If there are axes, and with p = x · axes[c], sums[c, 1] = Σ w·p·x and projections[c] = Σ w·p.
    """
    values, scales, weights = rows
    for c in range(np.uintp(first), np.uintp(stop)):
        for part in range(sums.shape[1]):
            for j in range(sums.shape[2]):
                sums[c, part, j] = 0.0
        for place in range(edges[c], edges[c + np.uintp(1)]):
            if place + 4 < len(members):
                for offset in range(0, values.shape[1], LINE_BYTES):
                    prefetch(values, members[place + 4] * values.shape[1] + offset)
            i = np.uintp(members[place])
            factor = weights[i] * scales[i]
            if not len(axes):
                for j in range(sums.shape[2]):
                    sums[c, 0, j] += factor * np.int32(np.int8(values[i, j] - ROW_OFFSET))
                continue
            product = np.int32(0)
            for j in range(sums.shape[2]):
                product = np.int32(product + np.int8(values[i, j] - ROW_OFFSET) * axes[c, j])
            projections[c] += factor * product
            pull = factor * product * scales[i]
            for j in range(sums.shape[2]):
                value = np.float64(np.int32(np.int8(values[i, j] - ROW_OFFSET)))
                sums[c, 0, j] += factor * value
                sums[c, 1, j] += pull * value


@kernel
def blend_in(
    means: np.ndarray, batch: tuple[np.ndarray, np.ndarray, np.ndarray], totals: np.ndarray, first: int, stop: int
) -> None:
    """Makes means[c] the mean of `totals[c]` of weight, the batch's included. Its sums are measured from `origin`."""
    origin, sums, weights = batch
    for c in range(np.uintp(first), np.uintp(stop)):
        if weights[c] > 0:
            weight, share = weights[c], 1.0 / totals[c]
            for j in range(means.shape[1]):
                means[c, j] += share * (sums[c, 0, j] - weight * (means[c, j] - origin[0, j]))


@kernel
def turn_axes(
    axes: tuple[np.ndarray, np.ndarray, np.ndarray],
    batch: tuple[np.ndarray, np.ndarray, np.ndarray],
    projections: np.ndarray,
    means: np.ndarray,
    decay: float,
    first: int,
    stop: int,
) -> None:
    """A step of power iteration: with g = x - mean, adds Σ w·g·(g · the coarse axis / its length) to the decayed axis.

    Then renews the coarse axes. lengths[c] is (|axis|, |coarse axis|).
    """
    (fine, coarse, lengths), (origin, sums, weights) = axes, batch
    for c in range(np.uintp(first), np.uintp(stop)):
        along = projected_gap(means, np.intp(c), origin, 0, coarse)
        total, per_length, largest = projections[c] - along * weights[c], 1.0 / lengths[c, 1], np.int64(0)
        for j in range(fine.shape[1]):
            pull = sums[c, 1, j] - along * sums[c, 0, j] - total * (means[c, j] - origin[0, j])
            fine[c, j] = decay * fine[c, j] + per_length * pull
            bits = np.float64(abs(fine[c, j])).view(np.int64)
            largest = bits if bits > largest else largest
        unit = np.int64(largest).view(np.float64) / _AXIS_UNIT
        lengths[c, 0] = 0.0
        if unit > 1e-300:  # otherwise the cluster has had no rows yet, and keeps the axis that it has
            factor, squares = 1.0 / unit, np.int32(0)
            for j in range(fine.shape[1]):
                value = np.int32(np.rint(fine[c, j] * factor))
                coarse[c, j] = value
                squares = np.int32(squares + value * value)
            lengths[c, 0], lengths[c, 1] = unit * np.sqrt(np.float64(squares)), np.sqrt(np.float64(squares))
