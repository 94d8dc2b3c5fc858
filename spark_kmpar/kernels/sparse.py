"""Distances over compressed sparse rows, which are passed as (indptr, indices, data)."""

import numpy as np

from spark_kmpar.kernels.jit import kernel

Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]

_ROUNDING = 1e-12  # covers the error of |x|² + |c|² - 2x·c, relative to |x|² + |c|²
CANCELLATION = 1e-4  # a result this small beside its terms has lost too many digits


@kernel
def _merged_distance(points: Compressed, row: int, centers: Compressed, center: int, manhattan: bool) -> float:
    """A squared or an ℓ1 distance by plain differences, walking both sorted index lists."""
    i, i_end, c, c_end = points[0][row], points[0][row + 1], centers[0][center], centers[0][center + 1]
    total = 0.0
    while i < i_end or c < c_end:
        in_point = i < i_end and (c == c_end or points[1][i] <= centers[1][c])
        in_center = c < c_end and (i == i_end or centers[1][c] <= points[1][i])
        gap = (points[2][i] if in_point else 0.0) - (centers[2][c] if in_center else 0.0)
        total += abs(gap) if manhattan else gap * gap
        i += in_point
        c += in_center
    return total


@kernel
def sparse_distances(points: Compressed, centers: Compressed, manhattan: bool, out: np.ndarray) -> None:
    for row in range(out.shape[0]):
        for center in range(out.shape[1]):
            out[row, center] = _merged_distance(points, row, centers, center, manhattan)


@kernel
def _shared(value: float, other: float, manhattan: bool) -> float:
    """How much nearer two values are to each other than by way of 0."""
    return abs(value) + abs(other) - abs(value - other) if manhattan else 2.0 * value * other


@kernel
def sparse_nearest(
    points: Compressed,
    rows: np.ndarray,
    index: tuple[Compressed, Compressed, np.ndarray],
    manhattan: bool,
    scores: np.ndarray,
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fills `found` with each row's nearest center, and its squared or ℓ1 distances to that center and the next.

    `index` holds the centers by row, the centers by column, and their distances from 0. `scores` is scratch space.
    """
    (starts, columns, values), (by_row, (firsts, holders, held), norms) = points, index
    labels, squared, runner_up = found
    # Squared distances that agree to rounding are a tie. ℓ1 distances are summed exactly as those of dense rows are.
    doubtful, tie = (2.0, 0.0) if manhattan else (CANCELLATION, _ROUNDING)
    for at in range(len(rows)):
        row = rows[at]
        row_norm = 0.0
        for center in range(len(norms)):
            scores[center] = norms[center]
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            column, value = np.uint32(columns[entry]), values[entry]
            row_norm += abs(value) if manhattan else value * value
            first, last = np.uintp(firsts[column]), np.uintp(firsts[column + 1])
            if last - first == len(norms):  # a column that all centers use needs no lookups
                for other in range(first, last):
                    scores[other - first] -= _shared(value, held[other], manhattan)
            else:
                for other in range(first, last):
                    scores[np.uint32(holders[other])] -= _shared(value, held[other], manhattan)

        label, best, second = 0, np.inf, np.inf
        for center in range(len(norms)):
            distance, terms = scores[center] + row_norm, norms[center] + row_norm
            if distance < doubtful * terms and distance - _ROUNDING * terms < second:
                distance = _merged_distance(points, row, by_row, center, manhattan)
            if distance < best * (1.0 - tie):  # a tie goes to the first center
                label, best, second = center, distance, best
            elif distance < second:
                second = distance
        labels[at], squared[at], runner_up[at] = label, best, second


@kernel
def sparse_products(points: Compressed, labels: np.ndarray, centers: np.ndarray, out: np.ndarray) -> None:
    """out[i] += |x|² - 2x·c, for x = points[i] and the dense c = centers[labels[i]]."""
    for row in range(len(labels)):
        for entry in range(points[0][row], points[0][row + 1]):
            value = points[2][entry]
            out[row] += value * (value - 2.0 * centers[labels[row], points[1][entry]])


@kernel
def add_sparse_rows(points: Compressed, weights: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    """out[c] += the sum of w * x over cluster c."""
    for row in range(len(labels)):
        for entry in range(points[0][row], points[0][row + 1]):
            out[labels[row], points[1][entry]] += weights[row] * points[2][entry]
