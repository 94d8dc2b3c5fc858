"""What the methods work on: weighted rows on the driver, and centers among them.

Cuts are made in the input's units, and costs are measured in the model's space. So the rules of a standardised or
cosine model need no converting back.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_kmpar.data.matrix import Matrix, is_sparse, squared_norms, to_dense
from spark_kmpar.data.sampling import Sample
from spark_kmpar.trees.matching import best_matching, overlaps
from spark_kmpar.trees.metric import Metric
from spark_kmpar.trees.ranks import RankedColumns
from spark_kmpar.trees.tree import Tree

MOST_SPARSE_COLUMNS = 1024
USUAL_WORK = 1 << 24  # rows × columns × centers, for a sample

_ENOUGH_COLUMNS = 128


@dataclass(frozen=True)
class Rows:
    points: Matrix  # in the model's space
    weights: np.ndarray
    lengths: np.ndarray | None  # in the input's units; only for cosine distance
    ranked: RankedColumns  # the columns that may be cut, in the input's units
    features: np.ndarray  # the feature that each of those columns is
    metric: Metric
    is_whole: bool  # they are all of the data

    @classmethod
    def of(cls, sample: Sample, centers: np.ndarray, metric: Metric) -> "Rows":
        """Whole dense data offers all its columns. Of sparse or sampled wide rows, only the telling ones may be cut."""
        count = MOST_SPARSE_COLUMNS if is_sparse(sample.raw) else centers.shape[1]
        if not sample.is_whole:
            count = min(count, max(_ENOUGH_COLUMNS, len(centers), USUAL_WORK // (len(sample) * len(centers))))
        features = telling_features(centers, count)
        columns = to_dense(sample.raw if len(features) == centers.shape[1] else sample.raw[:, features])
        lengths = np.sqrt(squared_norms(sample.raw)) if metric.space.unit_length else None
        return cls(sample.points, sample.weights, lengths, RankedColumns.of(columns), features, metric, sample.is_whole)

    def __len__(self) -> int:
        return len(self.weights)

    def part(self, rows: np.ndarray) -> "Rows":
        points, weights = self.points[rows], self.weights[rows]
        lengths = None if self.lengths is None else self.lengths[rows]
        return Rows(points, weights, lengths, self.ranked.part(rows), self.features, self.metric, is_whole=False)

    def centers(self, labels: np.ndarray, start: np.ndarray) -> np.ndarray:
        return self.metric.centers(self.points, self.weights, labels, start)


def telling_features(centers: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` features. Each center in turn names the one in which it stands out most from the others."""
    if centers.shape[1] <= count:
        return np.arange(centers.shape[1])
    average = centers.mean(axis=0)
    choices = np.array([np.argsort(-np.abs(center - average), kind="stable")[:count] for center in centers]).T.ravel()
    return np.sort(choices[np.sort(np.unique(choices, return_index=True)[1])[:count]])


@dataclass(frozen=True)
class Problem:
    rows: Rows
    centers: np.ndarray  # in the model's space

    def prepare(self) -> None:
        """Fills the caches before threads share them. Python 3.11 locks each, which could deadlock the thread pool."""
        _ = self.labels, self.clusters, self.floors

    @cached_property
    def costs(self) -> np.ndarray:
        """Rows × centers, weighted."""
        return self.rows.metric.costs(self.rows.points, self.rows.weights, self.centers)

    @cached_property
    def labels(self) -> np.ndarray:
        return self.costs.argmin(axis=1)

    @cached_property
    def least_costs(self) -> np.ndarray:
        return self.rows.metric.row_costs(self.rows.points, self.rows.weights, self.labels, self.centers)

    @cached_property
    def clusters(self) -> np.ndarray:
        """The centers to be separated. Of those that coincide only the first has rows, so only it gets a leaf."""
        firsts: dict[bytes, int] = {}
        for cluster, center in enumerate(self.centers + 0.0):
            firsts.setdefault(center.tobytes(), cluster)
        return np.array(list(firsts.values()))

    @cached_property
    def coordinates(self) -> np.ndarray:
        """Columns × centers: where the centers lie among the ranked columns' values."""
        rows = self.rows
        places = rows.metric.space.backward(self.centers)[:, rows.features]
        if rows.lengths is not None:  # a cosine center is only a direction, so it is put as far out as its rows lie
            totals = np.bincount(self.labels, rows.weights, len(places))
            lengths = np.full(len(places), rows.lengths.mean())
            sums = np.bincount(self.labels, rows.weights * rows.lengths, len(places))
            places *= np.divide(sums, totals, out=lengths, where=totals > 0)[:, None]
        return np.ascontiguousarray(places.T)

    def matched(self, tree: Tree, leaves: np.ndarray) -> np.ndarray:
        """For each of a tree's clusters, a center's id, chosen so that as much weight as possible keeps its id."""
        return best_matching(overlaps(tree.cluster[leaves], self.labels, self.rows.weights, len(self.centers)))

    @cached_property
    def floors(self) -> np.ndarray:
        return self.rows.ranked.floors(self.coordinates)
