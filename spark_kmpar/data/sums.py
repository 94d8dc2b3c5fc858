"""Sums of rows by cluster, for passes in which the k × d result is larger than a block."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spark_kmpar.data.matrix import read_only
from spark_kmpar.threads import in_ranges

_ROWS_PER_CLUSTER = 2  # with fewer, making and merging an array of their own takes longer than adding them
_VALUES_WORTH_A_THREAD = 1 << 18


@dataclass
class ClusterSums:
    """Rows wait until there are enough to pay for an array of sums, or until the sums are read or pickled."""

    shape: tuple[int, ...]  # clusters come first
    kernel: Callable[..., None] | None = None  # (points, weights, labels, *arguments, first cluster, stop, sums)
    arguments: tuple = ()
    waiting: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = field(default_factory=list)
    added: np.ndarray | None = None

    def with_rows(self, points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> "ClusterSums":
        self.waiting.append((read_only(points), read_only(weights), labels))
        return self._added_if_due()

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        if self.added is None:
            self.added = other.added
        elif other.added is not None:
            self.added += other.added
        if other.waiting:
            self.kernel, self.arguments, self.waiting = other.kernel, other.arguments, self.waiting + other.waiting
        return self._added_if_due()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return ClusterSums, (self.shape, None, (), [], self.total())

    def total(self) -> np.ndarray:
        sums = self.added = np.zeros(self.shape) if self.added is None else self.added
        kernel, waiting, self.waiting = self.kernel, self.waiting, []
        if kernel is None or not waiting:
            return sums

        def add_clusters(first: int, stop: int) -> None:
            for rows in waiting:
                kernel(*rows, *self.arguments, first, stop, sums)

        # Threads share out the clusters, so each sum has the same order on any number of cores.
        in_ranges(add_clusters, len(sums), sum(points.size for points, _, _ in waiting) // _VALUES_WORTH_A_THREAD)
        return sums

    def _added_if_due(self) -> "ClusterSums":
        if sum(len(labels) for _, _, labels in self.waiting) >= _ROWS_PER_CLUSTER * self.shape[0]:
            self.total()
        return self
