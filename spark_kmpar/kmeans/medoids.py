"""The step of Balcan, Dick and White (2018): each cluster takes as its center the row that costs it least."""

from functools import partial

import numpy as np

from spark_kmpar.data.block import Block
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import Matrix, is_sparse, to_dense, to_sparse
from spark_kmpar.data.sampling import uniform_sample
from spark_kmpar.kmeans.clusters import Clusters, TopRows, first_best
from spark_kmpar.kmeans.objective import TIE, Objective
from spark_kmpar.kmeans.order import canonical_order

MOST_ROWS_ALL_TRIED = 5000
_SHORTLIST, _SHORTLIST_VALUES = (8, 64), 1 << 22
_DISTANCES_AT_ONCE = 1 << 18


def nearest_rows(data: Dataset, objective: Objective, centers: np.ndarray) -> np.ndarray:
    """One pass: the row nearest to each center. One that attracts no row copies another's, and so stays empty."""
    found = _shortlists(data, objective, centers, 1)
    places = np.maximum(np.searchsorted(found.labels, np.arange(len(centers)), "right") - 1, 0)
    return to_dense(found.raw[places])


def best_rows(
    data: Dataset, objective: Objective, centers: np.ndarray, costs: np.ndarray, targets: np.ndarray | None
) -> np.ndarray:
    """Two passes. Each cluster tries all rows, or else the few nearest to its target. All are in the input's units.

    A center stays unless it is beaten, and other ties go to the first row in the canonical order.
    """
    k = len(centers)
    if targets is None:
        raw = uniform_sample(data, data.distinct, 0).raw
        starts, stops = np.zeros(k, np.intp), np.full(k, raw.shape[0])
    else:
        found = _shortlists(data, objective, targets, int(np.clip(_SHORTLIST_VALUES // centers.size, *_SHORTLIST)))
        raw = found.raw
        starts, stops = (np.searchsorted(found.labels, np.arange(k), side) for side in ("left", "right"))
    trials = partial(_costs_of_rows, objective=objective, rows=data.space.forward(raw), starts=starts, stops=stops)
    outcomes = Clusters.around(data, objective.index(data.space.forward(centers))).map_reduce(trials, objective.add)

    moved = centers.copy()
    for cluster, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        tried = outcomes[cluster, : stop - start]
        if first_best(np.append(costs[cluster], tried)):
            best = raw[start + np.flatnonzero(tried <= tried.min() * (1 + TIE))]
            moved[cluster] = to_dense(best[canonical_order(best)[:1]])[0]
    return moved


def _shortlists(data: Dataset, objective: Objective, targets: np.ndarray, count: int) -> TopRows:
    index = objective.index(data.space.forward(targets))
    return Clusters.around(data, index).top_rows(partial(_closeness, index=index), count)


def _closeness(block: Block, labels: np.ndarray, index: CenterIndex) -> np.ndarray:
    return -index.assign(block.narrow).squared


def _costs_of_rows(
    block: Block, labels: np.ndarray, objective: Objective, rows: Matrix, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """costs[c, i] is the cost of this block's part of cluster c, with rows[starts[c] + i] as its center."""
    costs = np.zeros((len(starts), (stops - starts).max()))
    rows, order = to_sparse(rows) if is_sparse(block.points) else rows, np.argsort(labels, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        cluster, index = labels[members[0]], objective.index(block.points[members])
        own, step = rows[starts[cluster] : stops[cluster]], max(1, _DISTANCES_AT_ONCE // len(members))
        for first in range(0, own.shape[0], step):
            squared = index.squared_distances(own[first : first + step])
            costs[cluster, first : first + len(squared)] = objective.cost(squared, block.weights[members])
    return costs
