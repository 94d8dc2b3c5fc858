"""What each k scores on a sample, and how sharply the cost bends there."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.distances import CenterIndex, assigned_distances
from spark_kmpar.data.sampling import Sample
from spark_kmpar.evaluate.clusters import Clusters
from spark_kmpar.evaluate.gaps import share_apart
from spark_kmpar.evaluate.silhouette import squared_silhouettes

LOOK_AHEAD = 2  # the larger ks that an elbow is measured against, so that one poor solution makes none
_FLAT = 1e-12


@dataclass(frozen=True)
class KScore:
    """Only the cost is defined for k=1; the rest is NaN there."""

    k: int
    cost: float
    elbow: float = np.nan  # how many times faster the cost falls before k than after, on log scales; 1 is no bend
    silhouette: float = np.nan  # by squared distance; higher is better
    calinski_harabasz: float = np.nan  # higher is better
    davies_bouldin: float = np.nan  # lower is better


def elbow_at(k: int, costs: dict[int, float]) -> float:
    """Without clusters the cost follows a power of k, which is a straight line on log scales."""
    before = max(other for other in costs if other < k)
    after = sorted(other for other in costs if other > k)[:LOOK_AHEAD]
    if not after or not costs[k]:  # every distinct point has its own center
        return np.inf

    def slope(low: int, high: int) -> float:
        return float(np.log(costs[low] / costs[high]) / np.log(high / low)) if costs[high] else np.inf

    return slope(before, k) / max(_FLAT, *(slope(k, other) for other in after))


class SampleClustering:
    """A sample's rows, labelled by their nearest centers. The sample stands for `rows` rows of equal weight."""

    def __init__(self, sample: Sample, centers: np.ndarray, rows: float) -> None:
        self._sample, self._rows = sample, rows
        weights = sample.weights
        self._labels = labels = CenterIndex(centers).assign(sample.points).labels
        self._clusters = clusters = Clusters.of(sample.points, weights, labels, len(centers))
        self._squared = assigned_distances(sample.points, labels, clusters.means)
        own = np.minimum(weights, weights.sum() / rows)
        scores = squared_silhouettes(sample.points, labels, self._squared, own, clusters)
        self._silhouette_sums = np.bincount(labels, weights * scores, len(centers))

    def score(self, cost: float, elbow: float) -> KScore:
        clusters, weights = self._clusters, self._sample.weights
        k = len(clusters.weights)
        return KScore(
            k=k,
            cost=cost,
            elbow=elbow,
            silhouette=float(self._silhouette_sums.sum() / weights.sum()),
            calinski_harabasz=clusters.calinski_harabasz(self._rows),
            davies_bouldin=clusters.davies_bouldin(np.bincount(self._labels, weights * np.sqrt(self._squared), k)),
        )

    def share_apart(self) -> float:
        sample, clusters = self._sample, self._clusters
        row_weight = sample.weights.sum() / (self._rows if sample.is_whole else len(sample))
        return share_apart(sample, self._labels, clusters, clusters.per_weight(self._silhouette_sums), row_weight)
