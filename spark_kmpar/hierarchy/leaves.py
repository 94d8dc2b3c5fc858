"""The leaves of a hierarchy: all distinct rows, or the cells of k-means|| candidates."""

from functools import partial

import numpy as np

from spark_kmpar.data.block import Block
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import is_sparse, rounded
from spark_kmpar.data.sampling import uniform_sample
from spark_kmpar.hierarchy.tree import Leaves
from spark_kmpar.kmeans.measure import measure
from spark_kmpar.kmeans.oversample import is_enough, run_rounds
from spark_kmpar.kmeans.tallies import tally_clusters

_PICKS_PER_ROUND = 0.27  # of the leaves, for four rounds: each fills the gaps that the earlier ones left


def all_rows(data: Dataset) -> Leaves:
    """One pass."""
    from scipy.spatial import KDTree

    sample = uniform_sample(data, data.distinct, seed=0)
    # Merging jumps about in a huge matrix, and takes a third less time when neighbours lie side by side.
    order = slice(None) if is_sparse(sample.points) else KDTree(sample.points).indices
    return Leaves(sample.points[order], sample.weights[order], exact=True)


def micro_clusters(data: Dataset, count: int, seed: int) -> tuple[Leaves, list[float]]:
    """`count` cells, each with the weight of its rows, and the costs of the rounds that chose them."""
    rounds = run_rounds(data, _PICKS_PER_ROUND * count, seed)
    candidates = next(candidates for candidates in rounds if is_enough(candidates, count, rounds=1))
    points = candidates.centers()[:count]
    if is_sparse(points):  # their means would be dense, so the picked rows stand for their cells
        _, weights, costs = data.map_reduce(partial(_weigh_cells, index=CenterIndex(points)))
        cost, radius = float(costs.sum()), float(np.sqrt(costs.sum() / data.total_weight))
    else:
        cells = measure(data, points)
        weights, cost = cells.weights, cells.cost
        totals = np.where(weights > 0, weights, 1.0)[:, None]
        steps = cells.offsets / totals
        radius = float(np.sqrt(max(0.0, cost - (totals * steps**2).sum()) / data.total_weight))
        # A mean's last digits depend on the partitioning, and would break ties between distances differently.
        grid = np.ldexp(1.0, np.frexp(rounded(np.sqrt(cells.costs[:, None] / totals), 16))[1] - 20)
        points = points + np.rint(steps / grid) * grid
    filled = np.flatnonzero(weights > 0)
    leaves = Leaves(points[filled], rounded(weights[filled]), exact=False, radius=float(rounded(radius, 24)))
    return leaves, [*candidates.costs, cost]


def _weigh_cells(block: Block, index: CenterIndex) -> np.ndarray:
    labels, squared = index.assign(block.narrow)
    return tally_clusters(block, labels, squared, index.centers.shape[0])
