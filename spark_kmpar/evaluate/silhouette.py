"""The silhouette (Rousseeuw, 1987): how much nearer a row is to its own cluster than to the next best one.

As in MLlib, a row is left out of its own cluster with its whole weight, and a row that is alone there scores 0.
"""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import Matrix, is_sparse, read_only, squared_norms, to_sparse
from spark_kmpar.data.space import Space
from spark_kmpar.evaluate.clusters import Clusters
from spark_kmpar.kernels.dense import scratch_for
from spark_kmpar.kernels.silhouette import least_of_others
from spark_kmpar.kernels.sparse import CANCELLATION

BINS = 100  # of a profile, from -1 to 1

_SCORES_AT_ONCE = 1 << 16  # they stay in the CPU's cache
_FEWEST_ROWS_AT_ONCE = 64
_ALONE = 1e-12  # the share of a cluster's weight that rounding may leave when its only row is taken out
_PAIRWISE_MEGABYTES = 32


@dataclass(frozen=True)
class Silhouette:
    mean: float
    distance: str  # "squared Euclidean", "cosine", "Euclidean" or "Manhattan"
    sampled_rows: int | None  # None: exact, on all rows
    cluster_means: np.ndarray
    profiles: np.ndarray  # clusters × BINS: the weight of the rows whose silhouette falls in each bin

    @property
    def exact(self) -> bool:
        return self.sampled_rows is None

    @property
    def method(self) -> str:
        """Says what was measured, since the distances give different scores."""
        return f"{self.distance} distance, " + ("exact" if self.exact else f"on {self.sampled_rows:,} sampled rows")


def squared_distance_name(space: Space) -> str:
    """Between unit vectors, 1 - cosine is half the squared distance, which gives the same silhouette."""
    return "cosine" if space.unit_length else "squared Euclidean"


def profiles_of(scores: np.ndarray, weights: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    bins = np.clip(np.floor(scores * (BINS // 2)).astype(np.intp) + BINS // 2, 0, BINS - 1)
    return np.bincount(labels * BINS + bins, weights, count * BINS).reshape(count, BINS)


def squared_silhouettes(
    points: Matrix, labels: np.ndarray, squared: np.ndarray, own_weights: np.ndarray, clusters: Clusters
) -> np.ndarray:
    """Exact, without pairs of rows: the mean squared distance to a cluster is that to its mean, plus its variance.

    `squared` is each row's squared distance to its own cluster's mean.
    """
    variances = np.where(clusters.weights > 0, clusters.per_weight(clusters.scatter), np.inf)
    totals = clusters.weights[labels]
    within = squared * totals + clusters.scatter[labels]
    return _scores(within, totals, own_weights, _nearest_other(points, labels, clusters.means, variances))


def _nearest_other(points: Matrix, labels: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """For each row, the least of squared distance plus variance over the clusters that are not its own."""
    least, norms = (_by_sparse_products if is_sparse(points) else _by_dense_products)(points, labels, means, variances)
    least += norms
    unsure, step = np.flatnonzero(least < CANCELLATION * norms), _rows_at_once(means)
    if len(unsure):
        index = CenterIndex(to_sparse(means) if is_sparse(points) else means)
        for rows in np.split(unsure, range(step, len(unsure), step)):
            least[rows] = _without_own(index.squared_distances(points[rows]) + variances, labels[rows])
    return least


def _by_dense_products(points: Matrix, labels: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """2 × rows: that least sum without the row's squared norm, and the norm. Both are taken from among the means."""
    origin, found = np.sort(means, axis=0)[len(means) // 2], np.empty((2, len(labels)))
    moved = np.ascontiguousarray(means - origin)
    terms = origin.copy(), -2.0 * moved, squared_norms(moved) + variances
    least_of_others(read_only(points), labels, terms, scratch_for(len(origin), found.dtype), found)
    return found


def _by_sparse_products(points: Matrix, labels: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The same, taken from 0."""
    factors, offsets = np.ascontiguousarray(-2.0 * means.T), squared_norms(means) + variances
    step = _rows_at_once(means)
    parts = (slice(start, start + step) for start in range(0, len(labels), step))
    least = [_without_own(points[part] @ factors + offsets, labels[part]) for part in parts]
    return np.array([np.concatenate(least), squared_norms(points)])


def _rows_at_once(means: np.ndarray) -> int:
    return max(_FEWEST_ROWS_AT_ONCE, _SCORES_AT_ONCE // len(means))


def _without_own(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    scores[np.arange(len(labels)), labels] = np.inf
    return scores.min(axis=1)


def pairwise_silhouettes(
    points: Matrix, weights: np.ndarray, labels: np.ndarray, own_weights: np.ndarray, metric: str
) -> np.ndarray:
    """By the definition, for any distance. The time grows with the square of the rows; the memory does not."""
    from sklearn.metrics import pairwise_distances_chunked

    labels = np.unique(labels, return_inverse=True)[1]
    totals = np.bincount(labels, weights)
    members = to_sparse((weights, (labels, np.arange(len(labels)))))

    def own_and_nearest(distances: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
        sums = distances @ members.T
        own = np.arange(len(sums)), labels[start : start + len(sums)]
        within, sums[own] = sums[own], np.inf
        return within, (sums / totals).min(axis=1)

    centered = points if is_sparse(points) else points - np.median(points, axis=0)
    chunks = pairwise_distances_chunked(
        centered, metric=metric, reduce_func=own_and_nearest, working_memory=_PAIRWISE_MEGABYTES
    )
    within, nearest = map(np.concatenate, zip(*chunks, strict=True))
    return _scores(within, totals[labels], own_weights, nearest)


def _scores(within: np.ndarray, totals: np.ndarray, own_weights: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """`within` sums weight × distance over a row's own cluster, which weighs `totals`."""
    others = totals - own_weights
    has_company = others > _ALONE * totals
    inside = within / np.where(has_company, others, 1.0)
    larger = np.maximum(inside, nearest)
    return np.divide(nearest - inside, larger, out=np.zeros(len(larger)), where=has_company & (larger > 0))
