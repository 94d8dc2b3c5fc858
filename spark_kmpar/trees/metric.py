"""What a row costs at a center, and which center suits a cluster, under a model's objective."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.distances import assigned_distances, offset_sums
from spark_kmpar.data.matrix import Matrix, is_sparse, read_only, squared_norms, unit_rows
from spark_kmpar.data.moments import Moments
from spark_kmpar.data.space import Space
from spark_kmpar.kernels.simd import aligned_zeros
from spark_kmpar.kernels.tree_rows import LANES, fill_distances
from spark_kmpar.kmeans.clusters import Clusters
from spark_kmpar.kmeans.objective import K_MEANS, Objective
from spark_kmpar.kmeans.steps import better_centers
from spark_kmpar.threads import core_count, map_threads

_WORTH_THREADS = 1 << 23  # multiply-adds
_MOST_MOVES = 8


@dataclass(frozen=True)
class Metric:
    space: Space
    objective: Objective = K_MEANS

    def costs(self, points: Matrix, weights: np.ndarray, centers: np.ndarray) -> np.ndarray:
        """Rows × centers. Cuts are chosen by sums, so for a largest distance, the fourth powers stand in."""
        costs = _distances(points, centers, self.objective)
        if self.objective.is_rooted:
            return (costs / (costs.max() or 1.0)) ** 2
        if self.objective.beta != 2 and not self.objective.manhattan:
            costs **= self.objective.beta / 2
        costs *= weights[:, None]
        return costs

    def row_costs(self, points: Matrix, weights: np.ndarray, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
        """Each row's share of a cost that is a sum, at a center that need not be its nearest."""
        squared, beta = self._squared(points, labels, centers), self.objective.beta
        return weights * (squared if beta == 2 else squared ** (beta / 2))

    def cluster_costs(self, points: Matrix, weights: np.ndarray, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
        """The objective's own cost of each cluster at its center."""
        return self.objective.cluster_costs(labels, self._squared(points, labels, centers), weights, len(centers))

    def centers(self, points: Matrix, weights: np.ndarray, labels: np.ndarray, start: np.ndarray) -> np.ndarray:
        """The best center for each label's rows. A label without rows keeps its center of `start`."""
        totals = np.bincount(labels, weights, len(start))
        if not self.objective.is_k_means:
            clusters = Clusters.in_memory(points, weights, labels, Moments.of(points, weights))
            costs = self.cluster_costs(points, weights, labels, start)
            return better_centers(clusters, self.objective, start, costs, totals, most_moves=_MOST_MOVES)
        means = start + offset_sums(points, weights, labels, start) / np.where(totals > 0, totals, 1.0)[:, None]
        return unit_rows(means) if self.space.unit_length else means

    def _squared(self, points: Matrix, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
        if not self.objective.manhattan:
            return assigned_distances(points, labels, centers)
        if not is_sparse(points):
            return np.abs(points - centers[labels]).sum(axis=1) ** 2
        # A row of zeros is as far away as the center is long, and each stored value corrects that.
        rows = np.repeat(np.arange(len(labels)), np.diff(points.indptr))
        at = centers[labels[rows], points.indices]
        corrections = np.bincount(rows, np.abs(points.data - at) - np.abs(at), len(labels))
        return (np.abs(centers).sum(axis=1)[labels] + corrections) ** 2


def _distances(points: Matrix, centers: np.ndarray, objective: Objective) -> np.ndarray:
    """Rows × centers: squared Euclidean distances, or Manhattan distances."""
    if is_sparse(points) and objective.manhattan:
        return np.sqrt(objective.index(centers).squared_distances(points))
    if is_sparse(points):
        return np.maximum(squared_norms(points)[:, None] - 2.0 * (points @ centers.T) + squared_norms(centers), 0.0)
    out = np.empty((len(points), len(centers)))

    def fill(part: slice) -> None:
        tile = aligned_zeros(8 * LANES * (points.shape[1] + 1)).view(np.float64)
        fill_distances(read_only(points[part]), read_only(centers), objective.manhattan, tile, out[part])

    if points.size * len(centers) < _WORTH_THREADS:
        fill(slice(None))
    else:
        step = -(-len(points) // core_count())
        list(map_threads(fill, (slice(start, start + step) for start in range(0, len(points), step))))
    return out
