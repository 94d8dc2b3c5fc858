"""The continuous step for the sum of Euclidean distance^β: find a promising direction, then search along it.

A center moves only to a point that was measured to cost its cluster less, so the step is safe for every β.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from spark_kmpar.data.block import Block
from spark_kmpar.data.distances import CenterIndex, assigned_distances, offset_sums
from spark_kmpar.data.matrix import squared_norms, to_dense
from spark_kmpar.kernels.balls import balance_ball
from spark_kmpar.kmeans.clusters import Clusters, first_best
from spark_kmpar.kmeans.lloyd import steps_to_means
from spark_kmpar.kmeans.objective import Objective

_SMOOTH_UP_TO = 1000  # for a higher β, the gradient sees only the one farthest row
_ON_CENTER = 1e-14  # in squared radii; such a row has no direction, and below β = 2 would pull without bound
_FAR_ROWS, _FAR_VALUES = (16, 256), 1 << 20
_ROUGH_FAR_ROWS = 24

Line = tuple[np.ndarray, np.ndarray]  # a move for each center, and the fractions of it to try


def power_step(
    clusters: Clusters, objective: Objective, centers: np.ndarray, costs: np.ndarray, weights: np.ndarray, rough: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The move of each center, and its cluster's cost after it. `costs` and `weights` are the clusters' own."""
    lines = []
    if objective.beta <= _SMOOTH_UP_TO:
        radii = objective.per_weight(costs, weights) ** (2 / objective.degree)
        lines.append(_along_gradient(clusters, objective.beta, centers, np.where(radii > 0, radii, 1.0), rough))
    if objective.is_rooted:
        lines.append(_towards_far_rows(clusters, centers, rough))

    trials = partial(_costs_along, objective=objective, centers=centers, lines=lines)
    outcomes = np.vstack([costs, clusters.map_reduce(trials, objective.add)])
    best, moves, tried = first_best(outcomes), np.zeros(centers.shape), 1
    for move, fractions in lines:
        chosen = np.flatnonzero((best >= tried) & (best < tried + len(fractions)))
        moves[chosen] = fractions[best[chosen] - tried, None] * move[chosen]
        tried += len(fractions)
    return moves, outcomes[best, np.arange(len(best))]


def _along_gradient(clusters: Clusters, beta: float, centers: np.ndarray, radii: np.ndarray, rough: bool) -> Line:
    """To the mean under the weights w × distance^(β - 2), as in Weiszfeld's step."""
    pulls = clusters.map_reduce(partial(_pulls, beta=beta, centers=centers, radii=radii))
    # Newton's step lies between 1 and 1 / (β - 1) of that. Shorter ones serve a center that lies on a heavy row.
    below_two = [1, 2.5, 0.2] if rough else [1, 1.5, 2.5, 5, 16, 0.4, 0.05]
    fractions = np.geomspace(0.5 / (beta - 1), 1, 5) if beta >= 2 else np.array(below_two)
    return steps_to_means(centers, pulls[:, 1:], pulls[:, 0], False), fractions


def _pulls(block: Block, labels: np.ndarray, beta: float, centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """`radii` are squared power means of the distances, so that the ratios to them have no huge powers."""
    ratios = assigned_distances(block.points, labels, centers) / radii[labels]
    counts = (block.weights > 0) & (ratios > (_ON_CENTER if beta < 2 else -1))
    pulls = np.where(counts, ratios, 1.0) ** (beta / 2 - 1) * block.weights * counts
    return np.column_stack(
        [np.bincount(labels, pulls, len(centers)), offset_sums(block.points, pulls, labels, centers)]
    )


def _towards_far_rows(clusters: Clusters, centers: np.ndarray, rough: bool) -> Line:
    """To the middle of the smallest ball around each cluster's farthest rows, which for a high β are what matters."""
    count = _ROUGH_FAR_ROWS if rough else int(np.clip(_FAR_VALUES // centers.size, *_FAR_ROWS))
    far = clusters.top_rows(partial(_distances, centers=centers), count)
    points, shares = clusters.space.forward(far.raw), np.zeros(len(far.labels))
    present, starts = np.unique(far.labels, return_index=True)
    for start, stop in pairwise([*starts, len(shares)]):
        ball = points[start:stop]
        balance_ball(CenterIndex(ball).squared_distances(ball), 2 * count, np.empty(stop - start), shares[start:stop])
    middles = centers.copy()
    middles[present] = to_dense(points[starts])
    middles += offset_sums(points, shares, far.labels, middles)
    return middles - centers, 0.25 ** np.arange(5) if rough else 0.5 ** np.arange(14)


def _distances(block: Block, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return assigned_distances(block.points, labels, centers)


def _costs_along(
    block: Block, labels: np.ndarray, objective: Objective, centers: np.ndarray, lines: list[Line]
) -> np.ndarray:
    """Along a line, a squared distance is a parabola, so two measurements give it for all fractions."""
    start, costs = assigned_distances(block.points, labels, centers), []
    for move, fractions in lines:
        curvature = squared_norms(move)[labels]
        slope = assigned_distances(block.points, labels, centers + move) - start - curvature
        for fraction in fractions:
            squared = np.abs((fraction * curvature + slope) * fraction + start)
            costs.append(objective.cluster_costs(labels, squared, block.weights, len(centers)))
    return np.array(costs)
