"""d^α seeding: each new center is a point drawn in proportion to weight × distance^α."""

import math

import numpy as np

from spark_kmpar.data.matrix import Matrix, stored_values
from spark_kmpar.kmeans.objective import K_MEANS, Objective
from spark_kmpar.progress import set_status

_LARGEST_BATCH = 256
_MOST_GREEDY_WORK = 6e8  # multiply-adds; beyond it, the search that follows makes better use of the time


def greedy_trials(points: Matrix, k: int) -> int:
    """The draws to compare for each center: 2 + ln k, or as many as are affordable."""
    affordable = _MOST_GREEDY_WORK / (k * (stored_values(points).size + 8 * points.shape[0]))
    return int(max(1, min(2 + math.log(k), affordable)))


def choose_seeds(
    points: Matrix,
    weights: np.ndarray,
    k: int,
    random: np.random.Generator,
    *,
    alpha: float = 2.0,
    trials: int = 1,
    objective: Objective = K_MEANS,
) -> np.ndarray:
    """The positions of k distinct points, or of all distinct points if there are fewer.

    α=0 is uniform, 2 is k-means++, and infinity is farthest first. Of several `trials`, the draw that lowers the
    cost most is kept.
    """
    chosen = [int(_draw(weights, 1, random)[0])]
    index = objective.index(points)
    squared = index.squared_distances(points[chosen])[0]
    while len(chosen) < k and squared.max() > 0:
        set_status(f"recompress: {len(chosen):,} of {k:,} centers")
        odds = weights * _powers(squared, squared.max(), alpha)
        if trials > 1:
            draws = _draw(odds, trials, random)
            outcomes = np.minimum(index.squared_distances(points[draws]), squared)
            best = objective.cost(outcomes, weights).argmin()
            added, squared = [draws[best]], outcomes[best]
        else:
            draws = _draw(odds, min(k - len(chosen), 1 + len(chosen) // 8, _LARGEST_BATCH), random)
            added = list(draws[_accepted(points[draws], squared[draws], alpha, random, objective)])
            squared = np.minimum(squared, objective.index(points[added]).assign(points).squared)
        chosen += added
    return np.array(chosen)


def _powers(squared: np.ndarray, largest: np.ndarray | float, alpha: float) -> np.ndarray:
    """(d / d_largest)^α. Ratios are at most 1, so no power overflows. A distance of 0 gives 0, even for α=0."""
    return np.where(squared > 0, (squared / largest) ** (alpha / 2), 0.0)


def _accepted(
    drawn: Matrix, squared: np.ndarray, alpha: float, random: np.random.Generator, objective: Objective
) -> list[int]:
    """Thins draws that were made at once, so that they follow the law of draws made one by one.

    Each is kept with the share of its odds that the ones kept before it have left. A batch then needs one fast scan
    of all points, where single draws need a slow one each.
    """
    between = objective.index(drawn).squared_distances(drawn)
    left, kept = squared, []
    for place, coin in enumerate(random.random(len(squared))):
        if coin < _powers(left[place], squared[place], alpha):
            kept.append(place)
            left = np.minimum(left, between[place])
    return kept


def _draw(odds: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    running = np.cumsum(odds)
    return np.searchsorted(running, (1.0 - random.random(count)) * running[-1])
