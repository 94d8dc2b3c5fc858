"""Distances and sums over dense rows, which are read as float32 or float64 and measured in float64.

Kernels fill arrays that the caller allocates: allocating inside would double the time they take to compile.
"""

import numpy as np

from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.rowwise import STEP, prefetch, squared_gap, stage, transpose
from spark_kmpar.kernels.simd import (
    LINE_BYTES,
    VECTOR_BYTES,
    aligned_zeros,
    load,
    multiply_add,
    splat,
    store,
    where_less,
)

CENTERS_PER_STEP = 4
LARGEST_SAFE_NORM = 1e30  # beyond it, float32 products may overflow
UNDERFLOW = 1e-30


def scratch_for(dimension: int, precision: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Room for a few rows side by side, and for a tile: a vector for each column, a row in each lane, then results."""
    width = dimension + -dimension % STEP
    space = aligned_zeros(width * LINE_BYTES + (width + 3) * VECTOR_BYTES)
    staged, tile = space[: width * LINE_BYTES].view(precision), space[width * LINE_BYTES :].view(precision)
    return staged.reshape(LINE_BYTES // precision.itemsize, width), tile


@kernel
def screen_nearest(
    points: np.ndarray,
    rows: np.ndarray,
    centers: np.ndarray,
    screen: tuple[np.ndarray, float, np.ndarray, np.ndarray, float],
    scratch: tuple[np.ndarray, np.ndarray],
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Finds the likely nearest center of points[rows] by a matrix product with a fused argmin.

    `found` gets that center, the float64 squared distance to it, and a lower bound on the squared distance to all
    other centers. Where the distance is below the bound, the center is certain.
    `scratch` comes from `scratch_for`.
    """
    origin, scale, panels, norms, keep = screen
    labels, squared, runner_up = found
    staged, tile = scratch
    dimension = points.shape[1]
    lanes = VECTOR_BYTES // tile.itemsize
    results = dimension * lanes
    full_pace = -(-8 * lanes // len(panels)) if 8 * lanes < LINE_BYTES * len(panels) else LINE_BYTES
    unscale = 1.0 / (scale * scale)
    for start in range(0, len(rows), lanes):
        count = len(rows) - start if start + lanes > len(rows) else lanes
        for first in range(0, count, len(staged)):
            for lane in range(first, count if first + len(staged) > count else first + len(staged)):
                stage(points, rows[np.uintp(start + lane)], origin, scale, staged, lane - first)
            transpose(staged, tile, first)

        best = second = splat(tile, np.inf)
        winner = norm = splat(tile, 0.0)
        for j in range(dimension):
            x = load(tile, j * lanes)
            norm = multiply_add(x, x, norm)
        # If rows are scanned in order, the next tile comes from memory, bit by bit, while this one is multiplied.
        is_next = start + 2 * lanes <= len(rows) and rows[start + 2 * lanes - 1] - rows[start] == 2 * lanes - 1
        ahead, pace = (rows[start] + lanes * is_next) * dimension * points.itemsize, full_pace * is_next
        for panel in range(len(panels)):
            a, b = splat(tile, norms[panel, 0]), splat(tile, norms[panel, 1])
            c, d = splat(tile, norms[panel, 2]), splat(tile, norms[panel, 3])
            for j in range(dimension):
                prefetch(points, ahead)
                ahead += pace
                x = load(tile, j * lanes)
                a = multiply_add(x, splat(tile, panels[panel, j, 0]), a)
                b = multiply_add(x, splat(tile, panels[panel, j, 1]), b)
                c = multiply_add(x, splat(tile, panels[panel, j, 2]), c)
                d = multiply_add(x, splat(tile, panels[panel, j, 3]), d)
            center = panel * CENTERS_PER_STEP
            for score in (a, b, c, d):
                loser = where_less(best, score, score, best)
                second = where_less(loser, second, loser, second)
                winner = where_less(score, best, splat(tile, center), winner)
                best = where_less(score, best, score, best)
                center += 1
        store(tile, results, winner)
        store(tile, results + lanes, second)
        store(tile, results + 2 * lanes, norm)

        for lane in range(count):
            at = np.uintp(start + lane)
            label = np.intp(tile[np.uintp(results + lane)])
            row_norm = tile[np.uintp(results + 2 * lanes + lane)]
            bound = (tile[np.uintp(results + lanes + lane)] + row_norm * keep - UNDERFLOW) * unscale
            labels[at] = label
            squared[at] = squared_gap(points, rows[at], centers, label)
            runner_up[at] = bound if row_norm < LARGEST_SAFE_NORM else 0.0


@kernel
def squared_distances(points: np.ndarray, by_column: np.ndarray, out: np.ndarray) -> None:
    """out[i, c] += the squared distance from points[i] to by_column[:, c], by plain float64 differences."""
    dimension, count = by_column.shape
    for start in range(0, count, 512):  # a stretch of columns stays in the cache for all points
        stop = start + 512 if start + 512 < count else count
        for i in range(len(points)):
            for j in range(dimension):
                value = points[i, j]
                for c in range(np.uintp(start), np.uintp(stop)):
                    gap = by_column[j, c] - value
                    out[i, c] += gap * gap


@kernel
def distances_from_few(few: np.ndarray, points: np.ndarray, out: np.ndarray) -> None:
    """out[f, i] = the squared distance from few[f] to points[i]."""
    for i in range(len(points)):
        for f in range(len(few)):
            out[f, i] = squared_gap(points, i, few, f)


@kernel
def largest_offset(points: np.ndarray, origin: np.ndarray) -> float:
    largest = np.int64(0)
    for i in range(len(points)):
        for j in range(points.shape[1]):
            # Positive floats sort as their bits do, and only a maximum of integers is vectorised.
            bits = np.float64(abs(points[i, j] - origin[j])).view(np.int64)
            largest = bits if bits > largest else largest
    return np.int64(largest).view(np.float64)


@kernel
def assigned_distances(points: np.ndarray, labels: np.ndarray, centers: np.ndarray, out: np.ndarray) -> None:
    """out[i] = the squared distance from points[i] to centers[labels[i]]."""
    for i in range(len(points)):
        out[i] = squared_gap(points, i, centers, labels[i])


@kernel
def add_offsets(
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    centers: np.ndarray,
    first: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """out[c] += the sum of w * (x - centers[c]), for c from `first` to `stop`. Offsets keep their digits far out."""
    for i in range(len(points)):
        if first <= labels[i] < stop:
            label, weight = np.uintp(labels[i]), weights[i]
            for j in range(points.shape[1]):
                out[label, j] += weight * (points[i, j] - centers[label, j])
