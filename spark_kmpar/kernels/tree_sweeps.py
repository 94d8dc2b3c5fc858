"""Sweeps over the thresholds that separate a node's centers.

A row is a mistake for the thresholds between its value and its center's. So it adds a step to the running cost at
one end and takes it back at the other, and one scan over a column's ranked values gives the cost of every threshold.
The values that the node's rows have are marked, so that the scan of a small node skips all others.
Gap b holds the thresholds that have b of the node's centers on their left.
"""

import math
from typing import NamedTuple

import numpy as np

from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.lanes import lowest_bit, take_marks, without_lowest_bit

_HUGE = 1e307


class NodeRows(NamedTuple):
    rows: np.ndarray
    own: np.ndarray  # each row's center, as a position among the node's centers
    penalties: np.ndarray  # what it costs, at least, to be cut off from it


class NodeCenters(NamedTuple):
    """One line for each of the columns that are tried, with the centers in the order of their coordinates there."""

    columns: np.ndarray
    ids: np.ndarray
    coordinates: np.ndarray
    floors: np.ndarray  # the code of the largest value that is not above the coordinate
    ranks: np.ndarray  # where each center stands in that order


class DepthTerm(NamedTuple):
    """ExShallow's charge for the depth that a cut is expected to lead to."""

    price: float  # of one level; 0 leaves the term out
    needs_rows: bool  # each side of a cut must have as many rows as centers
    repeats: np.ndarray  # columns × 2: whether the path to this node already goes left, or right, on that column
    depths: np.ndarray  # a cache of expected depths, by the centers and the share of rows on the left; 0: unknown


class Sums(NamedTuple):
    """Scratch space for one column. A value's place is its code less the lowest center's; those beyond share one."""

    bins: np.ndarray  # places × 2: the step in cost, and the rows
    marks: np.ndarray  # 1 for each place that has rows
    steps: np.ndarray  # the step in cost at each center
    places: np.ndarray  # first each place's gap, and then the list of marked places
    queue: np.ndarray  # for `expected_depth`
    open_gaps: np.ndarray  # how many of the gaps before each could still win


@kernel
def floor_codes(values: np.ndarray, starts: np.ndarray, coordinates: np.ndarray, floors: np.ndarray) -> None:
    for j in range(len(coordinates)):
        for c in range(coordinates.shape[1]):
            low, high = starts[j], starts[j + 1]
            while low < high:
                middle = (low + high) // 2
                if values[middle] <= coordinates[j, c]:
                    low = middle + 1
                else:
                    high = middle
            floors[j, c] = low - 1


@kernel
def expected_depth(rows: int, centers: int, rows_left: int, centers_left: int, queue: np.ndarray) -> float:
    """The mean depth of the rows if every later cut divides rows and centers as this one does.

    Nodes are visited level by level and queued without a branch, so that the CPU works on several at once.
    """
    queue[0, 0], queue[0, 1] = rows_left, centers_left
    size = int((rows_left > 0) & (centers_left > 1))
    queue[size, 0], queue[size, 1] = rows - rows_left, centers - centers_left
    size += (rows > rows_left) & (centers - centers_left > 1)
    at, total = 0, rows
    while at < size:
        n, k = queue[np.uintp(at), 0], queue[np.uintp(at), 1]
        k_left = min(max(math.ceil(k * centers_left / centers), 1), k - 1)
        n_left = min(max(math.ceil(n * rows_left / rows), 1), n - 1) if n > 1 else int(2 * k_left > k)
        queue[np.uintp(size), 0], queue[np.uintp(size), 1] = n_left, k_left
        size += (n_left > 0) & (k_left > 1)
        queue[np.uintp(size), 0], queue[np.uintp(size), 1] = n - n_left, k - k_left
        size += (n > n_left) & (k - k_left > 1)
        at, total = at + 1, total + n
    return total / rows


@kernel
def _add_mistakes(codes: np.ndarray, node: NodeRows, centers: NodeCenters, line: int, sums: Sums) -> bool:
    """Charges each mistake its penalty. Returns whether the rows differ in this column."""
    codes, floors, ranks = codes[centers.columns[line]], centers.floors[line], centers.ranks[line]
    (rows, own, penalties), (bins, marks, steps, _, _, _) = node, sums
    low, high = floors[0], floors[-1] + 1
    varies, some_code = False, codes[rows[0]] if len(rows) else 0
    for i in range(len(rows)):
        code, rank = codes[np.uintp(rows[i])], np.uintp(ranks[np.uintp(own[i])])
        step = penalties[i] * (2 * (code <= floors[rank]) - 1)
        place = np.uintp(min(max(code, low), high) - low)
        bins[place, 0] += step
        bins[place, 1] += 1.0
        marks[place] = 1
        steps[rank] -= step
        varies |= code != some_code
    return varies


@kernel
def _add_detours(
    codes: np.ndarray, costs: np.ndarray, node: NodeRows, centers: NodeCenters, line: int, sums: Sums
) -> None:
    """Charges each mistake for the way to the cheapest center on its side."""
    codes, floors, ranks = codes[centers.columns[line]], centers.floors[line], centers.ranks[line]
    ids, (bins, marks, steps, gaps, _, open_gaps) = centers.ids[line], sums
    low, high, last = floors[0], floors[-1] + 1, len(ids) - 1
    gaps[0] = 0
    for gap in range(1, last + 2):
        for spot in range(floors[gap - 1] + 1 - low, (floors[gap] if gap <= last else high) + 1 - low):
            gaps[np.uintp(spot)] = gap
    for i in range(len(node.rows)):
        row, rank = node.rows[i], ranks[node.own[i]]
        place = min(max(codes[row], low), high) - low
        gap = gaps[place]
        bins[place, 1] += 1.0
        marks[place] = 1
        if open_gaps[max(gap, rank) + 1] == open_gaps[min(gap, rank + 1)]:
            continue
        # The row sees the centers from one end of the order, and more of them as the threshold nears its own center.
        way, end, seen = (1, 0, max(gap, 1)) if gap <= rank else (-1, last, last + 1 - min(gap, last))
        cheapest = np.inf
        for other in range(end, end + way * seen, way):
            cheapest = min(cheapest, costs[row, ids[other]])
        own = costs[row, ids[rank]]
        bins[place, 0] += way * (cheapest - own)
        for other in range(end + way * seen, rank + way, way):
            if open_gaps[max(other, rank) + 1] == open_gaps[min(other, rank) + 1]:  # no open gap is left on the way
                steps[other] += way * (own - cheapest)
                break
            cost = min(cheapest, costs[row, ids[other]])
            steps[other] += way * (cost - cheapest)
            cheapest = cost


@kernel
def _scan(values: np.ndarray, centers: NodeCenters, line: int, sums: Sums, terms: tuple, out: tuple) -> None:
    """Lowers the score of each gap to its best, and notes the lowest threshold that has it. Clears the sums."""
    coordinates, floors, column = centers.coordinates, centers.floors, centers.columns[line]
    bins, marks, steps, marked, queue, _ = sums
    (price, needs_rows, repeats, depths), rows, tolerance = terms
    scores, thresholds = out
    low, count, resolution = floors[line, 0], floors.shape[1], depths.shape[1] - 1
    listed = 0
    for first in range(0, floors[line, -1] + 2 - low, 64):
        bits = take_marks(marks, first)
        while bits:
            marked[np.uintp(listed)], bits = first + lowest_bit(bits), without_lowest_bit(bits)
            listed += 1
    marked[listed] = len(bins)

    running, rows_left, at = bins[0, 0], bins[0, 1], int(marked[0] == 0)
    for gap in range(1, count):
        running += steps[gap - 1]
        last, limit = floors[line, gap] - low, coordinates[line, gap]
        best, best_threshold, place = scores[line, gap], coordinates[line, gap - 1], -1  # -1: on the center itself
        while True:
            if running < best - tolerance:
                score = running
                if needs_rows and (rows_left < gap or rows - rows_left < count - gap):
                    score = np.inf
                elif price > 0:
                    share = int(rows_left * resolution / rows + 0.5)
                    if depths[gap, share] == 0:
                        rounded = min(max(share * rows // resolution, 1), rows - 1)
                        depths[gap, share] = expected_depth(rows, count, rounded, gap, queue)
                    repeated = rows_left * repeats[column, 0] + (rows - rows_left) * repeats[column, 1]
                    score += price * (depths[gap, share] - repeated / rows)
                if score < best - tolerance:
                    threshold = values[low + place] if place >= 0 else best_threshold
                    if threshold < limit:
                        best, best_threshold = score, threshold
            place = marked[np.uintp(at)]
            if place > last:
                break
            running += bins[np.uintp(place), 0]
            rows_left += bins[np.uintp(place), 1]
            at += 1
        scores[line, gap], thresholds[line, gap] = best, best_threshold
    for at in range(listed):
        bins[np.uintp(marked[at]), 0] = bins[np.uintp(marked[at]), 1] = 0.0
    for gap in range(count):
        steps[gap] = 0.0


@kernel
def sweep_lines(
    ranked: tuple, lines: np.ndarray, node: NodeRows, centers: NodeCenters, terms: tuple, sums: Sums, out: tuple
) -> None:
    """For `lines`: the least sum of penalties in each gap, its threshold, and whether the node's rows differ.

    If `ranked` holds any costs, it instead turns those lower bounds into exact scores where they could win, and into
    inf elsewhere. `lines` then come in the order of their best bounds, so that an early score rules out most others.
    """
    (codes, values, costs), (scores, thresholds, varies), open_gaps = ranked, out, sums.open_gaps
    count, best, tolerance = scores.shape[1], _HUGE, terms[2]
    for line in lines:
        if len(costs):
            for gap in range(count):
                open_gaps[gap + 1] = open_gaps[gap] + (scores[line, gap] <= best + 2 * tolerance)
                scores[line, gap] = np.inf if open_gaps[gap + 1] > open_gaps[gap] else -np.inf  # no scan lowers -inf
            open_gaps[count + 1] = open_gaps[count]
            if open_gaps[count]:
                _add_detours(codes, costs, node, centers, line, sums)
        else:
            varies[line] = _add_mistakes(codes, node, centers, line, sums)
        if open_gaps[count] or not len(costs):
            _scan(values, centers, line, sums, terms, (scores, thresholds))
        for gap in range(count):
            if scores[line, gap] == -np.inf:
                scores[line, gap] = np.inf
            best = min(best, scores[line, gap])
