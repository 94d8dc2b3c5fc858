"""d^α seeding for all α at once.

With its uniform draws fixed, a round sorts the points by falling distance, lays out their shares of the sum of d^α,
and picks the point under the draw. A larger α only moves that pick towards the farthest point, so the seeds change
at finitely many breakpoints.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_kmpar.tuning.instance import ID_BITS, Geometry, sorted_keys

PRECISION = 1e-10  # of a breakpoint

_VALUES_AT_ONCE = 1 << 16  # a few arrays of this size stay in the CPU's cache
_MOST_ITERATIONS = 100
# With these for α = 0 and for log 0, a point that lies on a center has odds 0 at every α, and no product is NaN.
_LEAST_ALPHA, _LOG_OF_ZERO = 1e-200, -1e250


class Seedings(NamedTuple):
    edges: np.ndarray  # seeds[i] are chosen for α from edges[i] to edges[i + 1]
    seeds: np.ndarray  # candidate ids, in the order of their rounds


def enumerate_seedings(geometry: Geometry, draws: np.ndarray, low: float, high: float) -> Seedings:
    """Every outcome for α from `low` to `high`, which may be equal. `draws` has a number in [0, 1) for each round."""
    first = np.full((1, 1), geometry.candidate_of[int(draws[0] * len(geometry.truth))])
    rounds = draws[1 : len(geometry.distances)]
    leaves = list(_walk(geometry, rounds, Seedings(np.array([low, high], float), first), geometry.distances[first[0]]))
    edges = np.concatenate([*(leaf.edges[:-1] for leaf in leaves), [high]])
    return Seedings(np.maximum.accumulate(edges), np.concatenate([leaf.seeds for leaf in leaves]))


def seeds_at(geometry: Geometry, draws: np.ndarray, alpha: float) -> np.ndarray:
    """The seeds for one α, and each row of `draws`."""
    seeds = [geometry.candidate_of[(draws[:, 0] * len(geometry.truth)).astype(np.intp)]]
    nearest, alphas = geometry.distances[seeds[0]], np.full(len(draws), alpha)
    for draw in draws.T[1 : len(geometry.distances)]:
        keys, logs = _by_falling_distance(nearest)
        places = _place_of_pick(logs, alphas, draw[:, None])
        seeds.append(geometry.candidate_of[keys[np.arange(len(draws)), places] & ID_BITS])
        nearest = np.minimum(nearest, geometry.distances[seeds[-1]])
    return np.column_stack(seeds)


def _walk(geometry: Geometry, draws: np.ndarray, root: Seedings, nearest: np.ndarray) -> Iterator[Seedings]:
    """Goes through the execution tree depth first, a batch of nodes at a time, and yields leaves by rising α."""
    batch = max(1, _VALUES_AT_ONCE // nearest.shape[1])
    pending = [(root, nearest, np.zeros(1, np.intp))]
    while pending:
        nodes, before, parents = pending.pop()
        if (done := nodes.seeds.shape[1] - 1) == len(draws):
            yield nodes
            continue
        if len(parents) > batch:
            pending.append((Seedings(nodes.edges[batch:], nodes.seeds[batch:]), before, parents[batch:]))
        seeds = nodes.seeds[:batch]
        nearest = np.minimum(before[parents[:batch]], geometry.distances[seeds[:, -1]])
        edges, parents, picks = _branch(nearest, nodes.edges[: batch + 1], draws[done])
        children = np.column_stack([seeds[parents], geometry.candidate_of[picks]])
        pending.append((Seedings(edges, children), nearest, parents))


def _branch(nearest: np.ndarray, edges: np.ndarray, draw: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One round from each node: the children's edges, their parents, and the points that they pick."""
    keys, logs = _by_falling_distance(nearest)
    at_low, at_high = (_place_of_pick(logs, alphas, draw) for alphas in (edges[:-1], edges[1:]))

    counts = np.maximum(at_low - at_high, 0) + 1
    parents = np.repeat(np.arange(len(counts)), counts)
    moves = np.arange(len(parents)) - (np.cumsum(counts) - counts)[parents]
    places, starts = at_low[parents] - moves, edges[parents]
    later = np.flatnonzero(moves)
    batch = max(1, _VALUES_AT_ONCE // logs.shape[1])
    for part in (later[start : start + batch] for start in range(0, len(later), batch)):
        nodes = parents[part]
        starts[part] = _crossings(logs[nodes], places[part], draw, edges[nodes], edges[nodes + 1])
    return np.append(starts, edges[-1]), parents, keys[parents, places] & ID_BITS


def _by_falling_distance(nearest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its sorted keys, and the logarithm of each distance over the largest."""
    keys = sorted_keys(nearest)[:, ::-1]
    falling = (keys & ~ID_BITS).view(np.float64)
    with np.errstate(divide="ignore"):
        return keys, np.maximum(np.log(falling / falling[:, :1]), _LOG_OF_ZERO)


def _odds(logs: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    odds = logs * np.maximum(alphas, _LEAST_ALPHA)[:, None]
    return np.exp(odds, out=odds)


def _place_of_pick(logs: np.ndarray, alphas: np.ndarray, draw: float | np.ndarray) -> np.ndarray:
    running = np.cumsum(_odds(logs, alphas), axis=1)
    return (running > draw * running[:, -1:]).argmax(axis=1)


def _crossings(logs: np.ndarray, places: np.ndarray, draw: float, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each row, the α at which the points up to its place hold the share `draw`.

    The log odds of that share are nearly linear in α, so Newton's method needs few steps. It bisects where it would
    leave the bracket.
    """
    found = np.empty(len(logs))
    rows, alphas = np.arange(len(logs)), (low + high) / 2
    for _ in range(_MOST_ITERATIONS):
        starts = np.arange(len(rows)) * logs.shape[1]
        cuts = np.column_stack([starts, starts + places + 1]).ravel()
        odds = _odds(logs, alphas)
        head, tail = np.add.reduceat(odds.ravel(), cuts).reshape(-1, 2).T
        head_slope, tail_slope = np.add.reduceat(np.multiply(odds, logs, out=odds).ravel(), cuts).reshape(-1, 2).T
        with np.errstate(all="ignore"):
            excess = np.log(head * (1 - draw) / (tail * draw))
            newton = alphas - excess / (head_slope / head - tail_slope / tail)
        low, high = np.where(excess > 0, low, alphas), np.where(excess > 0, alphas, high)
        inside = (low <= newton) & (newton <= high)
        found[rows] = following = np.where(inside, newton, (low + high) / 2)
        # A Newton step leaves an error of about its own square.
        going = np.abs(following - alphas) > np.where(inside, 0.1 * PRECISION**0.5, PRECISION)
        if not going.any():
            break
        rows, logs, places, alphas, low, high = (array[going] for array in (rows, logs, places, following, low, high))
    return found
