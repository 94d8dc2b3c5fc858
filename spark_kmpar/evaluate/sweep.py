"""Good centers for a whole range of k on one sample, with a cost that never rises with k.

Each solution starts from a neighbour's: by adding centers on the way up, and by removing some on the way down.
Going up and down is a local search for every k at once, so little is spent on any single one.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spark_kmpar.data.matrix import to_dense
from spark_kmpar.data.sampling import Sample
from spark_kmpar.kmeans.lloyd import Clustering
from spark_kmpar.kmeans.search import best_additions, improve, remove_least_useful

_SETTLED = 2e-4  # the relative gain at which Lloyd steps stop
_MOST_STEPS = 30
_WORTHWHILE = 2e-4  # the relative gain that makes a solution worth passing on to its neighbours again
_MOST_LAPS = 6
_FEW, _PATIENCE = 8, 0.5  # so few centers offer few moves to a neighbour, and get a search of their own


class Solution(NamedTuple):
    centers: np.ndarray
    cost: float  # weight × squared distance, on the sample


class Sweep:
    """The best solution found for each k. A k above the number of distinct points gets none."""

    def __init__(self, sample: Sample, on_sphere: bool, random: np.random.Generator) -> None:
        self._random = random
        self._clustering = Clustering(sample.points, sample.weights, to_dense(sample.points[:1]), on_sphere)
        self._clustering.descend(0.0, 1)
        self.best = {1: Solution(self._clustering.centers, self._clustering.cost)}
        self._tried: dict[tuple[int, int], float] = {}  # (from k, to k): the cost at which that step last started

    def cover(self, ks: Sequence[int], budget: float) -> None:
        """Solves each of `ks`, then improves them all until `budget` multiply-adds are spent or nothing changes."""
        limit, highest = self._clustering.work + budget, max(self.best)
        # Removing the least useful center is surer and cheaper than finding a new one, so the first walk goes down.
        top = self._resized(self.best[highest].centers, max(highest, *ks))
        self.best.setdefault(len(top.centers), top)
        up = list(pairwise(sorted({*self.best, *(k for k in ks if k < len(top.centers))})))
        down = [step[::-1] for step in reversed(up)]
        for walk, steps in enumerate([down, up] * _MOST_LAPS):
            if walk and self._clustering.work >= limit:
                break
            for source, target in steps:
                if self.best[source].cost < (1 - _WORTHWHILE) * self._tried.get((source, target), np.inf):
                    self._step(source, target)
        for k in sorted(self.best):
            if 1 < k <= _FEW and self._clustering.work < limit:
                self._search(k, limit)
        for source, target in up:
            if self.best[target].cost >= self.best[source].cost:
                self._step(source, target)  # adding a center always lowers the cost

    def _search(self, k: int, limit: float) -> None:
        clustering = self._clustering
        clustering.move_to(self.best[k].centers)
        improve(clustering, limit, _PATIENCE, self._random)
        clustering.descend(_SETTLED, _MOST_STEPS)
        if clustering.cost < self.best[k].cost:
            self.best[k] = Solution(clustering.centers, clustering.cost)

    def _step(self, source: int, target: int) -> None:
        self._tried[source, target] = self.best[source].cost
        found = self._resized(self.best[source].centers, target)
        if len(found.centers) == target and (target not in self.best or found.cost < self.best[target].cost):
            self.best[target] = found

    def _resized(self, centers: np.ndarray, k: int) -> Solution:
        clustering = self._clustering
        if clustering.centers is not centers:
            clustering.move_to(centers)
        while (count := len(clustering.centers)) != k:
            if count < k:
                clustering.add(best_additions(clustering, min(k - count, count), self._random))
            else:
                remove_least_useful(clustering, min(count - k, count // 2))
            if len(clustering.centers) == count:  # every cluster is a single point
                break
            clustering.descend(_SETTLED, _MOST_STEPS)
        return Solution(clustering.centers, clustering.cost)
