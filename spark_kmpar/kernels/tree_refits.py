"""Cuts chosen freely, without regard to where the centers lie. Columns are ranked: values[codes[j, row]]."""

import numpy as np

from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.lanes import lowest_bit, take_marks, without_lowest_bit


@kernel
def _descend(codes: np.ndarray, values: np.ndarray, nodes: tuple, node: int, row: int) -> int:
    column, threshold, right, _ = nodes
    while column[node] >= 0:
        node = node + 1 if values[codes[column[node], row]] <= threshold[node] else right[node]
    return node


@kernel
def find_leaves(codes: np.ndarray, values: np.ndarray, nodes: tuple, leaves: np.ndarray) -> None:
    for row in range(len(leaves)):
        leaves[row] = _descend(codes, values, nodes, np.intp(0), row)  # a literal would be compiled for itself


@kernel
def _cheapest_prefix(
    codes: np.ndarray, start: int, rows: np.ndarray, gains: np.ndarray, sums: tuple
) -> tuple[float, int]:
    """The least sum of `gains` over the rows up to a code, with a row left on each side; and that code.

    `sums` is cleared space for the codes from `start` on: a bin for each, and a mark for those that occur.
    """
    bins, marks = sums
    low = high = codes[rows[0]] - start
    for i in range(len(rows)):
        place = codes[np.uintp(rows[i])] - start
        bins[np.uintp(place)] += gains[i]
        marks[np.uintp(place)] = 1
        low, high = min(low, place), max(high, place)
    running, best, best_place = 0.0, np.inf, -1
    for first in range(low, high + 1, 64):
        bits = take_marks(marks, first)
        while bits:
            place, bits = first + lowest_bit(bits), without_lowest_bit(bits)
            running += bins[np.uintp(place)]
            bins[np.uintp(place)] = 0.0
            if running < best and place < high:
                best, best_place = running, place
    return best, start + best_place


@kernel
def refit_cuts(ranked: tuple, nodes: tuple, leaves: np.ndarray, columns: np.ndarray, scratch: tuple) -> None:
    """From the root down, replaces each cut by the one that is cheapest given the subtrees below it.

    A cut may keep its column or take one of `columns`. Updates the columns and thresholds of `nodes`, and `leaves`.
    """
    codes, values, starts, costs = ranked
    column, threshold, right, cluster = nodes
    sums, gains, rows, spare, others, spans = scratch
    spans[0, 0], spans[0, 1] = 0, len(rows)
    for node in range(len(column)):
        if column[node] < 0:
            continue
        start, end = spans[node, 0], spans[node, 1]
        here = rows[start:end]
        best = scale = 0.0
        for i in range(len(here)):
            row = here[i]
            is_left = leaves[row] < right[node]
            others[i] = _descend(codes, values, nodes, right[node] if is_left else node + 1, row)
            gains[i] = (costs[row, cluster[leaves[row]]] - costs[row, cluster[others[i]]]) * (2 * is_left - 1)
            scale += abs(gains[i])
            best += gains[i] * is_left
        for turn in range(len(columns) + 1 if len(here) else 0):
            j = columns[turn - 1] if turn else column[node]
            total, code = _cheapest_prefix(codes[j], starts[j], here, gains, sums)
            if total < best - 1e-13 * scale:
                best, column[node], threshold[node] = total, j, values[code]

        lefts = rights = 0
        for i in range(len(here)):
            row = here[i]
            goes_left = values[codes[column[node], row]] <= threshold[node]
            if goes_left != (leaves[row] < right[node]):
                leaves[row] = others[i]
            here[lefts], spare[rights] = row, row
            lefts += goes_left
            rights += not goes_left
        for i in range(rights):
            here[lefts + i] = spare[i]
        spans[node + 1, 0], spans[node + 1, 1] = start, start + lefts
        spans[right[node], 0], spans[right[node], 1] = start + lefts, end


@kernel
def cheapest_split(
    codes: np.ndarray, rows: np.ndarray, costs: np.ndarray, totals: np.ndarray, left: np.ndarray
) -> tuple[float, int]:
    """For `rows` in the order of their `codes`: the least cost with one center on each side, and the rows on the left.

    `totals` holds each center's cost for all of `rows`, and `left` as many zeros.
    """
    best, best_count = np.inf, 0
    for i in range(len(rows) - 1):
        for c in range(len(totals)):
            left[c] += costs[rows[i], c]
        if codes[i] != codes[i + 1]:
            least_left = least_right = np.inf
            for c in range(len(totals)):
                least_left, least_right = min(least_left, left[c]), min(least_right, totals[c] - left[c])
            if least_left + least_right < best:
                best, best_count = least_left + least_right, i + 1
    return best, best_count
