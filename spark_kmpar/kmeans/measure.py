"""The full-data pass that measures centers exactly, and finds where a Lloyd step would take them."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter

import numpy as np

from spark_kmpar.data.block import Block, PackedBlock
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import CenterIndex, offset_sums
from spark_kmpar.data.matrix import as_float64, is_sparse, read_only, rounded, to_dense, unit_rows
from spark_kmpar.data.sampling import first_copies, picked_rows
from spark_kmpar.data.sums import ClusterSums
from spark_kmpar.kernels.dense import add_offsets
from spark_kmpar.kmeans.objective import K_MEANS, Objective


@dataclass
class Measurement:
    """Sums over each cluster."""

    sizes: np.ndarray  # rows
    weights: np.ndarray
    costs: np.ndarray
    sums: ClusterSums
    objective: Objective
    stretches: list[tuple[int, np.ndarray]]  # the first row and the labels of each block that is part of an array

    def __add__(self, other: "Measurement") -> "Measurement":
        self.sizes += other.sizes
        self.weights += other.weights
        self.costs = self.objective.add(self.costs, other.costs)
        self.sums += other.sums
        self.stretches += other.stretches
        return self

    @property
    def offsets(self) -> np.ndarray:
        """Of weight × (row - center). Only k-means needs them, and other objectives get no columns."""
        return self.sums.total()

    def labels(self) -> np.ndarray | None:
        """Of all rows, in order, if they came from an array in this process and were not moved since."""
        parts = [labels for _, labels in sorted(self.stretches, key=itemgetter(0))]
        return np.concatenate(parts, dtype=np.intp) if sum(map(len, parts)) == self.sizes.sum() else None

    @property
    def cost(self) -> float:
        return float(self.objective.total(self.costs))


def measure(data: Dataset, centers: np.ndarray, objective: Objective = K_MEANS) -> Measurement:
    """`centers` lie in the Dataset's space."""
    return data.map_reduce(partial(_measure_block, index=objective.index(centers), objective=objective))


def _measure_block(block: Block, index: CenterIndex, objective: Objective) -> Measurement:
    labels, squared = index.assign(block.narrow)
    points, centers, k, first_row = block.narrow, index.centers, len(index.centers), block.packed.first_row
    if not objective.is_k_means:
        sums = ClusterSums((k, 0))
    elif is_sparse(points):
        sums = ClusterSums(centers.shape, added=offset_sums(points, block.weights, labels, centers))
    else:
        sums = ClusterSums(centers.shape, add_offsets, (read_only(centers),)).with_rows(points, block.weights, labels)
    return Measurement(
        sizes=block.rows_per_label(labels, k),
        weights=np.bincount(labels, block.weights, k),
        costs=objective.cluster_costs(labels, squared, block.weights, k),
        sums=sums,
        objective=objective,
        stretches=[] if first_row is None else [(first_row, labels.astype(np.min_scalar_type(k)))],
    )


def farthest_rows(data: Dataset, index: CenterIndex, count: int) -> np.ndarray:
    """One pass: up to `count` distinct rows that have weight and lie on no center, the farthest first, as centers."""
    rows = data.map_reduce(
        partial(_farthest_in_block, index=index, count=count),
        lambda a, b: _farthest(PackedBlock.joined([a, b]).distinct(), count),
    )
    raw = as_float64(to_dense(rows.values))
    return unit_rows(raw) if data.space.unit_length else raw


def _farthest_in_block(block: Block, index: CenterIndex, count: int) -> PackedBlock:
    squared = index.assign(block.narrow).squared
    rows = first_copies(block.packed.hashes, np.flatnonzero((squared > 0) & (block.weights > 0)))
    return _farthest(picked_rows(block, rows, rounded(squared[rows], 24)), count)


def _farthest(rows: PackedBlock, count: int) -> PackedBlock:
    """`rows` are sorted by hash, which settles ties, and carry their distances in the place of weights."""
    return rows[np.argsort(-rows.all_weights(), kind="stable")[:count]]
