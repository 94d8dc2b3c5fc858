"""ℓ1 distances of dense rows, and the sums that find medians."""

import numpy as np

from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.lanes import absolute
from spark_kmpar.kernels.simd import VECTOR_BYTES, load, multiply_add, splat, store, where_less

LANES = VECTOR_BYTES // 8

Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # the nearest center, the distance to it, and that to the next


@kernel
def dense_nearest(points: np.ndarray, rows: np.ndarray, centers: np.ndarray, tile: np.ndarray, found: Found) -> None:
    """`tile` is scratch space for (d + 3) * LANES values: a tile of rows, one per lane, then three results."""
    labels, nearest, runner_up = found
    dimension = points.shape[1]
    results, one = dimension * LANES, splat(tile, 1.0)
    for start in range(0, len(rows), LANES):
        count = len(rows) - start if start + LANES > len(rows) else LANES
        for lane in range(count):
            for j in range(dimension):
                tile[np.uintp(j * LANES + lane)] = points[np.uintp(rows[start + lane]), j]
        best = second = splat(tile, np.inf)
        winner = splat(tile, 0.0)
        for center in range(len(centers)):
            total = splat(tile, 0.0)
            for j in range(dimension):
                gap = multiply_add(load(tile, j * LANES), one, splat(tile, -centers[center, j]))
                total = multiply_add(absolute(gap), one, total)
            second = where_less(total, best, best, where_less(total, second, total, second))
            winner = where_less(total, best, splat(tile, center), winner)
            best = where_less(total, best, total, best)
        store(tile, results, winner)
        store(tile, results + LANES, best)
        store(tile, results + 2 * LANES, second)
        for lane in range(count):
            at, result = start + lane, results + lane
            labels[at], nearest[at], runner_up[at] = tile[result], tile[result + LANES], tile[result + 2 * LANES]


@kernel
def find_middles(order: np.ndarray, weights: np.ndarray, labels: np.ndarray, halves: tuple, out: np.ndarray) -> None:
    """order[j] lists the rows by their value in column j. out[:, c, j] become the two middle rows of cluster c there.

    `halves` holds a little less than half of each cluster's weight, a little more, and room for a running sum.
    """
    under, over, running = halves
    for j in range(len(order)):
        for cluster in range(len(running)):
            running[cluster] = 0.0
        for at in range(order.shape[1]):
            row = np.uintp(order[j, at])
            label = np.uintp(labels[row])
            before = running[label]
            running[label] = after = before + weights[row]
            if (before < over[label]) & (after >= under[label]) & (after > before):
                out[1, label, j] = row
                if before < under[label]:
                    out[0, label, j] = row


@kernel
def add_sides(
    values: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    pivots: np.ndarray,
    below: np.ndarray,
    above: np.ndarray,
) -> None:
    """Adds each row's weight to its cluster's `below` or `above`, in the columns where it differs from the pivot."""
    for row in range(len(values)):
        label, weight = np.uintp(labels[row]), weights[row]
        for j in range(values.shape[1]):
            below[label, j] += weight * (values[row, j] < pivots[label, j])
            above[label, j] += weight * (values[row, j] > pivots[label, j])


@kernel
def list_bracketed(
    values: np.ndarray, weights: np.ndarray, labels: np.ndarray, low: np.ndarray, high: np.ndarray, out: np.ndarray
) -> int:
    """Lists the flat positions of the values that have weight and lie in their cluster's and column's bracket."""
    count, width = 0, values.shape[1]
    for row in range(len(values)):
        label = np.uintp(labels[row])
        if weights[row] > 0:
            for j in range(width):
                out[np.uintp(count)] = row * width + j
                count += (low[label, j] <= values[row, j]) & (values[row, j] <= high[label, j])
    return count


@kernel
def fill_bins(bins: np.ndarray, entries: np.ndarray, table: np.ndarray) -> None:
    """Rows of `entries` and of `table` hold a weight, a least value and a greatest."""
    for at in range(len(bins)):
        place = np.uintp(bins[at])
        if table[place, 0] == 0:
            table[place, 1], table[place, 2] = np.inf, -np.inf
        table[place, 0] += entries[at, 0]
        table[place, 1], table[place, 2] = min(table[place, 1], entries[at, 1]), max(table[place, 2], entries[at, 2])
