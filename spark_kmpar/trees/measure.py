"""The pass that measures trees exactly, on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_kmpar.data.block import Block
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import CenterIndex, offset_sums
from spark_kmpar.data.matrix import is_sparse, read_only, squared_norms
from spark_kmpar.kernels.tree_rows import add_leaf_sums
from spark_kmpar.kmeans.objective import Objective
from spark_kmpar.trees.metric import Metric
from spark_kmpar.trees.tree import Tree, route_all


class Entrant(NamedTuple):
    tree: Tree
    centers: np.ndarray | None  # of its own clusters, on the sample; None where the objective has no centers


@dataclass
class LeafCounts:
    """One entry for each node; a cut's is 0."""

    rows: np.ndarray
    agreeing_rows: np.ndarray  # in the cluster that the reference gives them
    weights: np.ndarray
    agreeing_weights: np.ndarray

    def __add__(self, other: "LeafCounts") -> "LeafCounts":
        return LeafCounts(*(ours + vars(other)[name] for name, ours in vars(self).items()))


@dataclass
class TreeMeasurement:
    entrant_costs: np.ndarray  # of each cluster, at the entrant's center
    offsets: np.ndarray  # weight × (row - that center); only for k-means
    counts: LeafCounts
    margins: np.ndarray  # for each cut, the nearest value on either side

    def merged(self, other: "TreeMeasurement", objective: Objective) -> "TreeMeasurement":
        lows, highs = np.maximum(self.margins, other.margins)[:, 0], np.minimum(self.margins, other.margins)[:, 1]
        costs = objective.add(self.entrant_costs, other.entrant_costs)
        return TreeMeasurement(costs, self.offsets + other.offsets, self.counts + other.counts, np.c_[lows, highs])

    def cost(self, entrant: Entrant, metric: Metric) -> float:
        """For k-means, at the centroids of all rows: the offsets tell how much closer those are than the sample's."""
        if not metric.objective.is_k_means or entrant.centers is None:
            return float(metric.objective.total(self.entrant_costs))
        leaves = entrant.tree.leaves
        weights = np.bincount(entrant.tree.cluster[leaves], self.counts.weights[leaves], len(entrant.centers))
        steps = self.offsets / np.where(weights > 0, weights, 1.0)[:, None]
        scatter = np.maximum(self.entrant_costs - weights * squared_norms(steps), 0.0)
        if metric.space.unit_length:  # the sum of 1 - cosine is weight × (1 - |mean|), here without cancellation
            scatter /= 1 + np.sqrt(squared_norms(entrant.centers + steps))
        return float(scatter.sum())


Measured = tuple[float, list[TreeMeasurement]]


def measure_trees(
    data: Dataset, entrants: Sequence[Entrant], metric: Metric, index: CenterIndex, ids: np.ndarray
) -> Measured:
    """The reference's cost, and each tree's sums. A row's reference cluster is ids[its nearest center in `index`]."""
    mapper = partial(_measure_block, entrants=entrants, metric=metric, index=index, ids=ids)
    cost, measurements = data.map_reduce(mapper, partial(_merge, objective=metric.objective))
    return cost / 2 if metric.space.unit_length else cost, measurements


def _merge(a: Measured, b: Measured, objective: Objective) -> Measured:
    return float(objective.add(a[0], b[0])), [x.merged(y, objective) for x, y in zip(a[1], b[1], strict=True)]


def _measure_block(
    block: Block, entrants: Sequence[Entrant], metric: Metric, index: CenterIndex, ids: np.ndarray
) -> Measured:
    nearest, squared = index.assign(block.points)
    reference, routes = ids[nearest], route_all([entrant.tree for entrant in entrants], block.raw)
    measurements = [
        _measure_tree(block, entrant, metric, reference, *route)
        for entrant, route in zip(entrants, routes, strict=True)
    ]
    return float(metric.objective.cost(squared, block.weights)), measurements


def _measure_tree(
    block: Block, entrant: Entrant, metric: Metric, reference: np.ndarray, leaves: np.ndarray, margins: np.ndarray
) -> TreeMeasurement:
    tree, centers = entrant
    # The kernel counts. For k-means on dense rows it also sums up the clusters, which otherwise takes further readings.
    points = means = np.zeros((tree.cluster.max() + 1, 0))
    if centers is not None and metric.objective.is_k_means and not is_sparse(block.points):
        points, means = block.points, centers
    tallies, offsets, costs = np.zeros((len(tree), 2, 2)), np.zeros(means.shape), np.zeros(len(means))
    rows = read_only(points), read_only(block.packed.all_counts()), read_only(block.weights), reference
    add_leaf_sums(rows, leaves, tree.cluster, read_only(means), (tallies, offsets, costs))
    if centers is not None and means is not centers:
        labels = tree.cluster[leaves]
        costs = metric.cluster_costs(block.points, block.weights, labels, centers)
        offsets = offset_sums(block.points, block.weights, labels, centers) if metric.objective.is_k_means else offsets
    sizes, weights = tallies[:, :, 0].astype(np.int64), tallies[:, :, 1]
    counts = LeafCounts(sizes.sum(axis=1), sizes[:, 1], weights.sum(axis=1), weights[:, 1])
    return TreeMeasurement(costs, offsets, counts, margins)
