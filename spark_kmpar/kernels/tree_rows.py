"""Row by row work for threshold trees. Nodes are in preorder, so a cut's left child is the node after it."""

import numpy as np

from spark_kmpar.kernels.jit import kernel, summing_kernel
from spark_kmpar.kernels.lanes import absolute, at_most, fill_marked, lowest_bit, without_lowest_bit
from spark_kmpar.kernels.simd import VECTOR_BYTES, load, multiply_add, splat, store

LANES = VECTOR_BYTES // 8
BATCH = 64  # rows, one for each bit of a mask
STRIDE = BATCH + 8  # from one column of a tile to the next; at a power of two they would evict each other
_WORTH_SKIPPING = 15  # nodes; fewer take less time than a mispredicted branch


@kernel
def route_rows(values: np.ndarray, tested: np.ndarray, nodes: tuple, scratch: tuple, out: tuple) -> None:
    """Finds each row's leaf in each of several trees, whose nodes stand end to end. A tested NaN leads to none.

    `nodes` holds each node's place among the `tested` columns, its threshold, and the end of its subtree.
    `leaves` has room for whole batches.
    Narrows margins[node] to the largest value that goes left and the smallest that goes right.
    No CPU can predict a row's turns, so a batch of rows descends at once, as a mask of bits.
    """
    (place, threshold, end), (tile, masks), (leaves, margins) = nodes, scratch, out
    for start in range(0, len(values), BATCH):
        count = BATCH if start + BATCH <= len(values) else len(values) - start
        for i in range(count):
            for j in range(len(tested)):
                tile[np.uintp(j * STRIDE + i)] = values[np.uintp(start + i), np.uintp(tested[j])]
        node = 0
        for tree in range(len(leaves)):
            root, masks[node] = node, -1 if count == BATCH else ~(-1 << count)
            while node < end[root]:
                rows, first = masks[node], place[node] * STRIDE
                if first < 0:
                    fill_marked(leaves, tree * leaves.shape[1] + start, rows, node - root)
                elif end[node] - node > _WORTH_SKIPPING and not rows:
                    node = end[node] - 1
                else:
                    left = right = 0
                    for lane in range(0, BATCH, LANES):
                        x = load(tile, first + lane)
                        left |= at_most(x, splat(tile, margins[node, 0])) << lane
                        right |= at_most(splat(tile, margins[node, 1]), x) << lane
                    within = rows & ~(left | right)
                    while within:
                        i, within = lowest_bit(within), without_lowest_bit(within)
                        value = tile[first + i]
                        if value <= threshold[node]:
                            left, margins[node, 0] = left | 1 << i, max(margins[node, 0], value)
                        elif value > threshold[node]:
                            right, margins[node, 1] = right | 1 << i, min(margins[node, 1], value)
                    masks[node + 1], masks[end[node + 1]] = rows & left, rows & right
                node += 1


@summing_kernel
def add_leaf_sums(rows: tuple, leaves: np.ndarray, cluster: np.ndarray, centers: np.ndarray, out: tuple) -> None:
    """Counts the rows and weight of each leaf, apart by whether its cluster is their reference's.

    Also adds up each cluster's weighted offsets and squared distances from its center, if `centers` has columns.
    """
    (points, copies, weights, reference), (tallies, offsets, costs) = rows, out
    for i in range(len(leaves)):
        leaf, weight = np.uintp(leaves[i]), weights[i]
        label, agrees = np.uintp(cluster[leaf]), np.uintp(cluster[leaf] == reference[i])
        tallies[leaf, agrees, 0] += copies[i]
        tallies[leaf, agrees, 1] += weight
        total = 0.0
        for j in range(centers.shape[1]):
            gap = points[i, j] - centers[label, j]
            offsets[label, j] += weight * gap
            total += gap * gap
        costs[label] += weight * total


@kernel
def fill_distances(points: np.ndarray, centers: np.ndarray, manhattan: bool, tile: np.ndarray, out: np.ndarray) -> None:
    """Squared Euclidean or Manhattan distances, rows × centers. Vector lanes hold rows, so few centers are fast too.

    `tile` is scratch space for d + 1 vectors.
    """
    width, one = points.shape[1], splat(tile, 1.0)
    for start in range(0, len(points), LANES):
        count = LANES if start + LANES <= len(points) else len(points) - start
        for i in range(count):
            for j in range(width):
                tile[np.uintp(j * LANES + i)] = points[np.uintp(start + i), j]
        for c in range(len(centers)):
            total = splat(tile, 0.0)
            for j in range(width):
                gap = multiply_add(splat(tile, -centers[c, j]), one, load(tile, j * LANES))
                total = multiply_add(absolute(gap), one, total) if manhattan else multiply_add(gap, gap, total)
            store(tile, width * LANES, total)
            for i in range(count):
                out[np.uintp(start + i), c] = tile[np.uintp(width * LANES + i)]


@kernel
def update_two_cheapest(
    costs: np.ndarray, rows: np.ndarray, centers: np.ndarray, places: np.ndarray, cheapest: np.ndarray, out: tuple
) -> None:
    """Keeps cheapest[row] at the row's two cheapest of `centers`. places[c] is c's position in `centers`, or -1.

    `out` receives, for each of `rows`, the first one's position, its cost, and how much more the second costs.
    """
    own, least, regrets = out
    for i in range(len(rows)):
        row = rows[i]
        first, second = cheapest[row, 0], cheapest[row, 1]
        if first == second or places[first] < 0 or places[second] < 0:
            first, second, first_cost, second_cost = centers[0], centers[0], np.inf, np.inf
            for c in centers:
                cost = costs[row, c]
                if cost < first_cost:
                    first, second, first_cost, second_cost = c, first, cost, first_cost
                elif cost < second_cost:
                    second, second_cost = c, cost
            cheapest[row, 0], cheapest[row, 1] = first, second
        own[i], least[i], regrets[i] = places[first], costs[row, first], costs[row, second] - costs[row, first]
