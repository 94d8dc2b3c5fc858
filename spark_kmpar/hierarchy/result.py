"""What a linkage returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spark_kmpar.data.distances import CenterIndex, assigned_distances, offset_sums
from spark_kmpar.data.matrix import Matrix, is_sparse, to_dense, to_sparse
from spark_kmpar.data.space import Space
from spark_kmpar.errors import InputError, counted
from spark_kmpar.hierarchy.pairs import least_distance_across
from spark_kmpar.hierarchy.settings import Stop
from spark_kmpar.hierarchy.tree import Hierarchy, Leaves
from spark_kmpar.kmeans.fit import MOST_CENTER_BYTES, warn_if_fewer
from spark_kmpar.kmeans.order import canonical_order
from spark_kmpar.kmeans.result import Centers, FitReport


class FittedLinkage:
    """A hierarchy, cut into clusters. A row belongs to the cluster of its nearest leaf."""

    def __init__(self, hierarchy: Hierarchy, leaf_labels: np.ndarray, centers: Centers) -> None:
        self.hierarchy, self.leaf_labels, self.centers, self.space = hierarchy, leaf_labels, centers, centers.space
        self._index = CenterIndex(hierarchy.leaves.points)

    @classmethod
    def cut(cls, hierarchy: Hierarchy, stop: Stop, space: Space) -> "FittedLinkage":
        leaves, k = hierarchy.leaves, hierarchy.cluster_count(stop)
        warn_if_fewer(k, stop.k or 1, "distinct point" if leaves.exact else "micro-cluster")
        if (size := 8 * k * leaves.points.shape[1]) > MOST_CENTER_BYTES:
            raise InputError(
                f"The centers of {counted(k, 'cluster')} would take {size / 2**30:,.1f} GiB, above the limit of "
                f"{MOST_CENTER_BYTES >> 30} GiB. Stop at fewer clusters, or reduce the features."
            )
        labels = hierarchy.leaf_labels(k)
        members = to_dense(leaves.points[np.unique(labels, return_index=True)[1]])
        offsets = offset_sums(leaves.points, leaves.weights, labels, members)
        centers = space.backward(members + offsets / np.bincount(labels, leaves.weights)[:, None])
        order = canonical_order(centers)
        return cls(hierarchy, np.argsort(order)[labels], Centers(centers[order], space))

    @cached_property
    def spacing(self) -> float | None:
        """The least distance between leaves of different clusters. None if there is one cluster."""
        k = len(self.centers.values)
        if k == 1:
            return None
        if self.hierarchy.method == "single":
            return float(self.hierarchy.merges[1 - k, 2])
        return least_distance_across(self.hierarchy.leaves.points, self.leaf_labels)

    def labels(self, raw: Matrix) -> np.ndarray:
        """The cluster of valid float64 rows."""
        return self.leaf_labels[self._index.assign(self.space.forward(raw)).labels]

    def assign(self, raw: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The cluster of valid float64 rows, and the Euclidean distance to its center."""
        labels, squared, _ = self.place(self.space.forward(raw))
        return labels, np.sqrt(squared)

    def place(self, points: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For points in the model's space: the cluster, and the squared distances to its center and to the leaf."""
        leaves, to_leaf = self._index.assign(points)
        labels = self.leaf_labels[leaves]
        return labels, assigned_distances(points, labels, self.centers.index.centers), to_leaf

    def to_state(self) -> dict[str, Any]:
        state = {**vars(self.hierarchy), **vars(self.hierarchy.leaves), **self.space.to_state()}
        if is_sparse(points := state.pop("leaves").points):
            state |= {"points": points.data, "indices": points.indices, "indptr": points.indptr}
        return {**state, "leaf_labels": self.leaf_labels, "centers": self.centers.values}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "FittedLinkage":
        points, centers = state["points"], Centers(state["centers"], Space.from_state(state))
        if "indptr" in state:
            shape = len(state["weights"]), centers.values.shape[1]
            points = to_sparse((points, state["indices"], state["indptr"]), shape=shape)
            points.check_format()
        leaves = Leaves(points, state["weights"], state["exact"], state["radius"])
        return cls(
            Hierarchy(leaves, state["method"], state["merges"], state["diameter"]), state["leaf_labels"], centers
        )


@dataclass(frozen=True)
class LinkageReport(FitReport):
    exact: bool = True
    reach: float = 0.0  # the farthest that a row with weight lies from its leaf
