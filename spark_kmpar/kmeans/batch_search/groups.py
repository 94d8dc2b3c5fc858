"""Keeps the moving centers in groups, and finds out how many groups a row must look at."""

import math
from dataclasses import replace

import numpy as np

from spark_kmpar.data.byte_centers import ByteCenters, Units
from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.data.distances import offset_sums
from spark_kmpar.data.grouped_index import GroupedIndex
from spark_kmpar.kernels.byte_product import PANEL
from spark_kmpar.kmeans.batch_search.recipe import CENTERS_PER_GROUP, STEPS_PER_REGROUPING
from spark_kmpar.kmeans.lloyd import steps_to_means

_FEWEST_GROUPS = 8
_MOST_WORK = 0.7  # of a full scan's products


class CenterGroups:
    def __init__(self, test_rows: ByteRows, centers: np.ndarray, units: Units) -> None:
        self._test_rows, self._units = test_rows, units
        count = int(min(len(centers) / CENTERS_PER_GROUP, 4 * math.sqrt(len(centers))))
        self._anchors = centers[: count if count >= _FEWEST_GROUPS else 1].copy()
        self._groups = np.zeros(len(centers), np.intp)
        self._step = self._next_review = 0
        self._probes: int | None = None  # None: groups do not pay

    def index(self, centers: np.ndarray, slack: float) -> GroupedIndex:
        """An index whose labels cost at most about the share `slack` more than those of a full scan."""
        step, self._step = self._step, self._step + 1
        if step == self._next_review and len(self._anchors) > 1:
            self._next_review = 1 + 2 * step + (step == 0)
            return self._review(centers, slack)
        if self._probes is None:
            return GroupedIndex.in_one_group(centers, self._units)
        if step % STEPS_PER_REGROUPING == 0:
            self._regroup(centers, 1)
        return self._in_groups(centers, self._probes)

    def follow(self, donors: np.ndarray, moved: np.ndarray) -> None:
        self._groups[moved] = self._groups[donors]

    def _review(self, centers: np.ndarray, slack: float) -> GroupedIndex:
        """Tries ever more probes on the test rows."""
        self._regroup(centers, 3 if self._probes is None else 1)
        whole, index, sizes = (
            GroupedIndex.in_one_group(centers, self._units),
            self._in_groups(centers, 2),
            np.bincount(self._groups),
        )
        allowed, self._probes = (1 + slack) * whole.nearest(self._test_rows).squared.sum(), None
        while index.probes * (sizes @ sizes / len(centers) + PANEL / 2) + len(sizes) < _MOST_WORK * len(centers):
            if index.nearest(self._test_rows).squared.sum() <= allowed:
                self._probes = index.probes
                return index
            index = replace(index, probes=index.probes + 1 + index.probes // 4)
        return whole

    def _regroup(self, centers: np.ndarray, steps: int) -> None:
        """Lloyd steps on the centers."""
        rows = ByteRows.of(centers, np.ones(len(centers)), self._units)
        for _ in range(steps):
            self._groups = GroupedIndex.in_one_group(self._anchors, self._units).nearest(rows).labels
            offsets = offset_sums(centers, rows.weights, self._groups, self._anchors)
            sizes = np.bincount(self._groups, minlength=len(self._anchors))
            self._anchors += steps_to_means(self._anchors, offsets, sizes, on_sphere=False)

    def _in_groups(self, centers: np.ndarray, probes: int) -> GroupedIndex:
        is_used = np.bincount(self._groups, minlength=len(self._anchors)) > 0
        grouped = ByteCenters.of(centers, self._units, (np.cumsum(is_used) - 1)[self._groups])
        anchors = ByteCenters.of(self._anchors[is_used], self._units)
        return GroupedIndex(grouped, anchors, min(probes, grouped.group_count), self._units)
