"""The hierarchy over weighted leaves, and its cuts."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.matrix import Matrix
from spark_kmpar.errors import InputError, counted
from spark_kmpar.hierarchy.pairs import condensed_distances
from spark_kmpar.hierarchy.settings import MOST_LEAVES, Stop
from spark_kmpar.kernels.linkage import merge_by_weighted_average

_NEIGHBOURING_CELLS = 3  # radii: the usual gap between micro-clusters that touch
_SHATTERED = 0.1  # clusters for each micro-cluster


@dataclass(frozen=True)
class Leaves:
    points: Matrix  # distinct rows or micro-clusters, in the space where distances are measured
    weights: np.ndarray
    exact: bool  # they are the distinct rows
    radius: float = 0.0  # the root mean squared distance from a row to its leaf

    def __len__(self) -> int:
        return len(self.weights)


@dataclass(frozen=True)
class Hierarchy:
    leaves: Leaves
    method: str
    merges: np.ndarray  # SciPy's linkage matrix: in each row two nodes, their distance, and the leaves below
    diameter: float  # the largest distance between two leaves

    @classmethod
    def over(cls, leaves: Leaves, method: str) -> "Hierarchy":
        from scipy.cluster.hierarchy import linkage

        if len(leaves) == 1:
            return cls(leaves, method, np.empty((0, 4)), 0.0)
        distances = condensed_distances(leaves.points)
        diameter = float(distances.max())
        # Only the average depends on how often a point occurs.
        if method == "average" and np.ptp(leaves.weights) > 0:
            return cls(leaves, method, _weighted_average_linkage(distances, leaves.weights), diameter)
        return cls(leaves, method, linkage(distances, method), diameter)

    def cluster_count(self, stop: Stop) -> int:
        count = len(self.leaves)
        if stop.k is not None:
            return min(stop.k, count)
        limit = self.diameter * stop.fraction if stop.fraction is not None else float(stop.distance or 0.0)
        # Median linkage can merge lower than it did before, so the first merge above the limit ends it.
        too_far = np.flatnonzero(self.merges[:, 2] > limit)
        clusters = count - int(too_far[0]) if len(too_far) else 1
        radius = self.leaves.radius
        if limit < radius or (limit < _NEIGHBOURING_CELLS * radius and clusters > max(1, _SHATTERED * count)):
            raise InputError(
                f"A distance of {limit:.3g} is finer than {counted(count, 'micro-cluster')} of radius {radius:.3g} can "
                f"resolve. Stop at a larger distance or at k, or raise microClusters (micro_clusters) up to "
                f"{MOST_LEAVES:,}."
            )
        return clusters

    def leaf_labels(self, k: int) -> np.ndarray:
        """Each leaf's cluster, from 0 to k - 1, once all but the last k - 1 merges are made."""
        count = len(self.leaves)
        roots = np.arange(2 * count - k)
        roots[self.merges[: count - k, :2].astype(np.intp)] = roots[count:, None].copy()  # so far, the parents
        for _ in range(count.bit_length()):  # each turn doubles the way that a node has gone up
            roots = roots[roots]
        return np.unique(roots[:count], return_inverse=True)[1]


def _weighted_average_linkage(distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import DisjointSet

    count = len(weights)
    pairs, heights = np.empty((count - 1, 2), np.intp), np.empty(count - 1)
    merge_by_weighted_average(distances, weights.copy(), np.empty(count, np.intp), pairs, heights)
    groups, nodes = DisjointSet(range(count)), list(range(count))
    merges = np.empty((count - 1, 4))
    for number, merge in enumerate(np.argsort(heights, kind="stable")):
        a, b = pairs[merge].tolist()
        children = sorted([nodes[groups[a]], nodes[groups[b]]])
        groups.merge(a, b)
        nodes[groups[a]] = count + number
        merges[number] = *children, heights[merge], groups.subset_size(a)
    return merges
