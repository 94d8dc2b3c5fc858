"""The data-point step of β-Lloyd, for many sets of centers on one small instance.

A state is a sorted row of candidate ids. Points are the leaves of a binary tree, whose node i has children 2i and
2i + 1. A cluster's cover lists the largest subtrees that lie wholly in it. Candidates are cut into tiles of one
vector each.
"""

from typing import NamedTuple

import numpy as np

from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.lanes import at_most, least, lowest_bit
from spark_kmpar.kernels.simd import VECTOR_BYTES, load, multiply_add, splat, store

LANES = VECTOR_BYTES // 4
TIE = 1e-10  # norms that differ by less than this share are equal
_SMALLEST_TERM = 1e-35  # smaller ones lose digits in float32, or vanish


class Partition(NamedTuple):
    """What it takes to find the clusters of a state."""

    ranks: np.ndarray  # candidates × points: each candidate's place among a point's nearest
    nearest: np.ndarray  # for each point, the rank of its center
    tree: np.ndarray  # each node's cluster; k if it is mixed, and k + 1 if it has no points
    labels: np.ndarray  # a view of the tree's leaves
    nodes: np.ndarray  # a list of nodes for each value in the tree
    counts: np.ndarray  # the lengths of those lists


class Screen(NamedTuple):
    """What it takes to find the best candidate for a cluster."""

    distances: np.ndarray  # candidates × points
    candidate_at: np.ndarray  # for each tile and lane
    sums: np.ndarray  # float32 sums of powers of distances, flat, for each tile, node and lane
    floors: np.ndarray  # the same layout, with a lane for each tile's least sum
    scores: np.ndarray  # one cluster's sums
    bounds: np.ndarray  # for each tile, at most its least score


class Memory(NamedTuple):
    """Caches, in which a key's low bits are its slot. A set's key is the sum of its members' salts."""

    salts: np.ndarray
    cluster_keys: np.ndarray  # to be cleared for each β
    cluster_centers: np.ndarray
    state_keys: np.ndarray
    state_covers: np.ndarray  # where a state's covers start in `covers`
    state_clusters: np.ndarray  # the keys of a state's clusters
    covers: np.ndarray  # for each cluster, a count and that many nodes
    used: np.ndarray  # how much of `covers` is taken


@kernel
def sum_subtrees(sums: np.ndarray, floors: np.ndarray, size: int) -> None:
    """Fills in the sums from those of the leaves, and the floors. The tree has `size` nodes."""
    one = splat(sums, 1.0)
    for tile in range(len(sums) // (size * LANES)):
        first = tile * size
        for node in range(size - 1, 0, -1):
            if 2 * node < size:
                left = (first + 2 * node) * LANES
                store(sums, (first + node) * LANES, multiply_add(load(sums, left), one, load(sums, left + LANES)))
            floors[(tile // LANES * size + node) * LANES + tile % LANES] = least(load(sums, (first + node) * LANES))


@kernel
def _assign(partition: Partition, state: np.ndarray) -> None:
    ranks, nearest, labels = partition.ranks, partition.nearest, partition.labels
    for v in range(len(labels)):
        nearest[v], labels[v] = ranks[np.uintp(state[0]), v], 0
    for cluster in range(1, len(state)):
        center, number = np.uintp(state[cluster]), np.int16(cluster)
        for v in range(len(labels)):
            rank, best, label = ranks[center, v], nearest[v], labels[v]
            # Numbers only rise, so a maximum does the work of a conditional store, which is slow.
            claim = number if rank < best else np.int16(0)
            nearest[v], labels[v] = min(rank, best), max(claim, label)


@kernel
def _write_covers(partition: Partition, state: np.ndarray, covers: np.ndarray, at: int) -> int:
    """Writes the covers of a state's clusters from covers[at] on, and returns where they end."""
    _assign(partition, state)
    tree, nodes, counts, k = partition.tree, partition.nodes, partition.counts, len(state)
    for node in range(len(tree) // 2 - 1, 1, -1):
        left, right = tree[np.uintp(2 * node)], tree[np.uintp(2 * node + 1)]
        tree[np.uintp(node)] = left if left == right else k
    for label in range(k + 2):
        counts[label] = 0
    nodes[k, 0], counts[k] = 1, 1
    visited = 0
    while visited < counts[k]:  # the list of mixed nodes is also the queue
        parent = nodes[k, np.uintp(visited)]
        visited += 1
        for child in (2 * parent, 2 * parent + 1):
            owner = np.uintp(tree[np.uintp(child)])
            nodes[owner, np.uintp(counts[owner])] = child
            counts[owner] += 1
    for cluster in range(k):
        covers[at] = counts[cluster]
        for place in range(counts[cluster]):
            covers[np.uintp(at + 1 + place)] = nodes[cluster, place]
        at += 1 + counts[cluster]
    return at


@kernel
def _add_up(table: np.ndarray, tile: int, size: int, covers: np.ndarray, at: int, out: np.ndarray) -> None:
    total, one = splat(table, 0.0), splat(table, 1.0)
    for place in range(at + 1, at + 1 + covers[at]):
        total = multiply_add(load(table, (tile * size + covers[np.uintp(place)]) * LANES), one, total)
    store(out, tile * LANES, total)


@kernel
def _screen(screen: Screen, size: int, covers: np.ndarray, at: int, slack: float) -> tuple[int, float]:
    """The one candidate that scores within the factor `slack` of the best, or -1 if there are more; and that bar."""
    distances, candidate_at, sums, floors, scores, bounds = screen
    tiles, underflow = len(scores) // LANES, distances.shape[1] * _SMALLEST_TERM
    for group in range(len(bounds) // LANES):
        _add_up(floors, group, size, covers, at, bounds)
    likeliest = 0
    for tile in range(tiles):
        likeliest = tile if bounds[tile] < bounds[likeliest] else likeliest
    bar = np.float32(np.inf)
    for turn in range(likeliest, likeliest + tiles):
        tile = turn - tiles if turn >= tiles else turn
        if bounds[tile] <= bar:
            _add_up(sums, tile, size, covers, at, scores)
            bounds[tile] = least(load(scores, tile * LANES))
            bar = min(bar, np.float32((bounds[tile] + underflow) * slack))
    close = winner = 0
    for tile in range(tiles):
        if bounds[tile] <= bar:
            passing = at_most(load(scores, tile * LANES), splat(scores, bar))
            close += 2 if passing & (passing - 1) else 1
            winner = tile * LANES + lowest_bit(passing)
    return candidate_at[winner] if close == 1 else -1, float(bar)


@kernel
def _norm(distances: np.ndarray, labels: np.ndarray, cluster: int, beta: float) -> float:
    """The β-norm of the distances to a cluster's points."""
    largest = total = 0.0
    for v in range(len(labels)):
        if labels[v] == cluster and distances[v] > largest:
            largest = distances[v]
    if largest == 0 or beta == np.inf:
        return largest
    for v in range(len(labels)):
        if labels[v] == cluster:
            total += (distances[v] / largest) ** beta
    return largest * total ** (1 / beta)


@kernel
def _settle(screen: Screen, bar: float, labels: np.ndarray, cluster: int, own: int, beta: float) -> tuple[int, bool]:
    """The best in float64 of the candidates that score up to `bar`, and whether it has no equal.

    A tie goes to the cluster's `own` center, or else to the lowest id.
    """
    distances, candidate_at, _, _, scores, bounds = screen
    best, best_norm, alone = -1, np.inf, True
    for place in range(len(distances)):
        if scores[place] <= bar and bounds[place // LANES] <= bar:
            candidate = candidate_at[place]
            norm = _norm(distances[candidate], labels, cluster, beta)
            if norm < best_norm * (1 - TIE):
                best, best_norm, alone = candidate, norm, True
            elif norm * (1 - TIE) <= best_norm:
                best, alone = own if best == own or candidate == own else min(best, candidate), False
    return best, alone


@kernel
def _insert(state: np.ndarray, count: int, center: int) -> int:
    """Adds a center to the sorted state[:count] unless it is there, and returns the new count."""
    place = count
    while place > 0 and state[place - 1] > center:
        place -= 1
    if place > 0 and state[place - 1] == center:
        return count
    for later in range(count, place, -1):
        state[later] = state[later - 1]
    state[place] = center
    return count + 1


@kernel
def _refill(distances: np.ndarray, candidate_of: np.ndarray, state: np.ndarray, count: int) -> None:
    """Clusters chose the same point, so the spare centers move onto the rows served worst, as they do in a fit."""
    while count < len(state):
        worst, worst_gap = np.intp(0), 0.0
        for v in range(len(candidate_of)):
            gap = np.inf
            for cluster in range(count):
                gap = min(gap, distances[state[cluster], v])
            if gap > worst_gap:
                worst, worst_gap = candidate_of[v], gap
        count = _insert(state, count, worst)


@kernel
def descend(
    partition: Partition,
    screen: Screen,
    memory: Memory,
    candidate_of: np.ndarray,
    rule: tuple[float, float, int],
    moved: np.ndarray,
    states: np.ndarray,
) -> None:
    """Steps each state in place: a center becomes the candidate with the least sum of distance^β to its cluster.

    `rule` is β, the slack of the screen, and the most steps. `moved` is scratch space for a state.
    """
    salts, cluster_keys, cluster_centers, state_keys, state_covers, state_clusters, covers, used = memory
    (beta, slack, steps), k, size = rule, len(moved), len(partition.tree)
    for row in range(len(states)):
        state = states[row]
        for _ in range(steps):
            key = 0
            for center in state:
                key += salts[np.uintp(center)]
            slot = key & (len(state_keys) - 1)
            if state_keys[slot] != key:
                if used[0] + size + k > len(covers):
                    state_keys[:] = 0
                    used[0] = 0
                state_keys[slot], state_covers[slot] = key, used[0]
                at, used[0] = used[0], _write_covers(partition, state, covers, used[0])
                for cluster in range(k):
                    key = 0
                    for place in range(at + 1, at + 1 + covers[at]):
                        key += salts[np.uintp(covers[np.uintp(place)])]
                    state_clusters[slot, cluster] = key
                    at += 1 + covers[at]

            at, count, state_slot = state_covers[slot], np.intp(0), slot  # a literal would be compiled for itself
            for cluster in range(k):
                key = state_clusters[state_slot, cluster]
                slot = key & (len(cluster_keys) - 1)
                best, alone = cluster_centers[slot], True
                if cluster_keys[slot] != key:
                    best, bar = _screen(screen, size, covers, at, slack)
                    if best < 0:
                        _assign(partition, state)
                        best, alone = _settle(screen, bar, partition.labels, cluster, state[cluster], beta)
                    if alone:
                        cluster_keys[slot], cluster_centers[slot] = key, best
                count = _insert(moved, count, best)
                at += 1 + covers[at]
            if count < k:
                _refill(screen.distances, candidate_of, moved, count)

            changed = False
            for cluster in range(k):
                changed |= state[cluster] != moved[cluster]
                state[cluster] = moved[cluster]
            if not changed:
                break


@kernel
def count_pairs(partition: Partition, truth: np.ndarray, states: np.ndarray, out: np.ndarray) -> None:
    """out[s, t, c] += the points with label t in cluster c of state s."""
    labels = partition.labels
    for row in range(len(states)):
        _assign(partition, states[row])
        for v in range(len(truth)):
            out[row, np.uintp(truth[v]), np.uintp(labels[v])] += 1
