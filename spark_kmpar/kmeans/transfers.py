"""Hartigan's moves: a row changes cluster where that pays once both means have followed it.

Lloyd steps overlook such moves. They matter where clusters have few rows, as in heavy tails.
"""

import numpy as np

from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import to_dense
from spark_kmpar.kmeans.lloyd import Clustering

_WORTHWHILE = 1e-5  # the relative gain that calls for a round
_MOST_ROWS, _MOST_VALUES = 256, 1 << 20  # weighed in one round
_MOST_STEPS = 300


def transfer_rows(clustering: Clustering, budget: float) -> None:
    """Starts and ends at a fixed point of Lloyd's steps. No round begins after `budget` more work."""
    limit = clustering.work + budget
    while clustering.work < limit and len(clustering.centers) > 1 and (centers := _after_moves(clustering)) is not None:
        clustering.keep(np.ones(len(centers), bool), centers)
        clustering.descend(0.0, _MOST_STEPS)


def _after_moves(clustering: Clustering) -> np.ndarray | None:
    """The means after the best moves that share no cluster, or None if those gain too little."""
    clustering.sharpen()
    weights, labels, centers = clustering.weights, clustering.labels, clustering.centers.copy()
    totals = clustering.cluster_sums(weights)
    rest = totals[labels] - weights
    saved = weights * clustering.squared * (totals[labels] / np.where(rest > 1e-6 * weights, rest, np.inf))
    hopes = saved - weights * clustering.runner_up * (totals.min() / (totals.min() + weights))
    rows = np.flatnonzero(hopes > 0)
    rows = rows[np.argsort(-hopes[rows], kind="stable")[: min(_MOST_ROWS, 1 + _MOST_VALUES // max(centers.shape))]]

    points, moving = to_dense(clustering.points[rows]), weights[rows, None]
    added = moving * CenterIndex(centers).squared_distances(points) * (totals / (totals + moving))
    added[np.arange(len(rows)), labels[rows]] = np.inf
    targets, gains = added.argmin(axis=1), saved[rows] - added.min(axis=1)
    clustering.work += 10 * len(rows) * centers.size

    touched, gain = np.zeros(len(centers), bool), 0.0
    for place in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]:
        row, source, target = rows[place], labels[rows[place]], targets[place]
        if not touched[source] and not touched[target]:
            touched[[source, target]], gain = True, gain + gains[place]
            centers[source] -= weights[row] / rest[row] * (points[place] - centers[source])
            centers[target] += weights[row] / (totals[target] + weights[row]) * (points[place] - centers[target])
    return centers if gain > _WORTHWHILE * clustering.cost else None
