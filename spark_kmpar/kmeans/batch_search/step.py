"""One step's pass over a batch."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.data.grouped_index import GroupedIndex
from spark_kmpar.data.matrix import read_only
from spark_kmpar.kernels.batch_steps import sum_clusters
from spark_kmpar.threads import VALUES_WORTH_A_THREAD, in_ranges


@dataclass
class BatchSums:
    """Over each cluster's rows in one batch."""

    origin: np.ndarray  # 1 × d; rows are measured from it
    cost: float
    weights: np.ndarray
    losses: np.ndarray  # what the rows would cost more at their runners-up
    vectors: np.ndarray  # the sum of the rows and, while centers may move, of the rows times their projections
    projections: np.ndarray  # on the cluster's long axis

    @property
    def for_kernels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.origin, self.vectors, self.weights

    def __add__(self, other: "BatchSums") -> "BatchSums":
        self.cost += other.cost
        self.weights += other.weights
        self.losses += other.losses
        self.vectors += other.vectors
        self.projections += other.projections
        return self


def sum_rows(rows: ByteRows, index: GroupedIndex, k: int, axes: np.ndarray) -> BatchSums:
    """`axes` has no rows once centers stay where they are."""
    labels, squared, runner_up = index.nearest(rows)
    members = np.argsort(labels.astype(np.min_scalar_type(k)), kind="stable")
    edges = np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=k))])
    scales = rows.terms[:, 0].astype(np.float64) / index.units.scale
    arguments = (
        (read_only(rows.rounded.view(np.uint8)), scales, read_only(rows.weights)),
        members,
        edges,
        read_only(axes),
    )
    vectors, projections = np.empty((k, 2 if len(axes) else 1, axes.shape[1])), np.zeros(k)
    parts = (rows.rounded.size + vectors.size) // VALUES_WORTH_A_THREAD
    in_ranges(lambda first, stop: sum_clusters(*arguments, first, stop, vectors, projections), k, parts)
    gaps = np.where(np.isfinite(runner_up), runner_up - squared, squared)
    weights, losses = (np.bincount(labels, values, k) for values in (rows.weights, rows.weights * gaps))
    cost = float(np.einsum("i,i", rows.weights, squared))
    return BatchSums(index.units.origin[None], cost, weights, losses, vectors, projections)
