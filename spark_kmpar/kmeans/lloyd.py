"""Weighted Lloyd steps on the driver, which skip the rows that Hamerly's bounds show cannot change cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from spark_kmpar.data.distances import CenterIndex, Nearest, assigned_distances, offset_sums, scan_work
from spark_kmpar.data.matrix import Matrix, is_sparse, squared_norms, stored_values, to_sparse, unit_rows
from spark_kmpar.data.screens import Frame
from spark_kmpar.kernels.search import loosen_bounds

_CENTER_WORK = 300  # for each value of the centers, whenever they change; it matters for wide sparse rows
_SPARSE_WORK = 8  # a stored value takes as long as this many dense ones
_STEP_OVERHEAD = 1e7  # a step's fixed cost, in multiply-adds


def steps_to_means(centers: np.ndarray, offsets: np.ndarray, weights: np.ndarray, on_sphere: bool) -> np.ndarray:
    """The move from each center to its cluster's mean, or for cosine distance to the mean's direction."""
    steps = offsets / np.where(weights > 0, weights, 1.0)[:, None]
    if not on_sphere:
        return steps
    means = centers + steps
    has_direction = steps.any(axis=1) & (squared_norms(means) > 1e-24)
    return np.where(has_direction[:, None], unit_rows(means) - centers, 0.0)


class Clustering:
    """Centers on weighted points. Between calls, `labels`, `squared` and `cost` are those of `centers`.

    `runner_up` is a lower bound on each row's squared distance to all other centers.
    """

    def __init__(self, points: Matrix, weights: np.ndarray, centers: np.ndarray, on_sphere: bool = False) -> None:
        self.points, self.weights, self.on_sphere = points, weights, on_sphere
        self.width = stored_values(points).size / len(weights)
        self.work = 0.0  # multiply-adds so far: the search is budgeted in work, so that no clock changes its result
        self.move_to(centers)

    def move_to(self, centers: np.ndarray) -> None:
        self.centers, self._loose = centers, np.zeros(len(self.weights), bool)
        self._frame: Frame | None = None if is_sparse(self.points) else CenterIndex(centers).frame
        self.labels, self.squared, self.runner_up = self.scan(centers)
        self.cost = float(np.einsum("i,i", self.squared, self.weights))

    def add(self, centers: np.ndarray) -> None:
        """Appends centers, measuring against the new ones only."""
        if len(centers):
            found = self.scan(centers)
            farther = np.maximum(self.squared, found.squared)
            self.runner_up = np.minimum(np.minimum(self.runner_up, found.runner_up), farther)
            self.labels = np.where(found.squared < self.squared, found.labels + len(self.centers), self.labels)
            self.squared = np.minimum(self.squared, found.squared)
            self.centers = np.concatenate([self.centers, centers])
            self.cost = float(np.einsum("i,i", self.squared, self.weights))

    @contextmanager
    def without_empty_columns(self) -> Iterator[None]:
        """Inside, sparse points lose the columns that none of them uses, so that the dense centers are smaller."""
        points = self.points
        if not is_sparse(points) or not points.nnz:
            yield
            return
        used, indices = np.unique(points.indices, return_inverse=True)
        self.points = to_sparse(
            (points.data, indices.astype(np.int32), points.indptr), shape=(points.shape[0], len(used))
        )
        self.move_to(self.centers.take(used, axis=1))
        yield
        centers = np.zeros((len(self.centers), points.shape[1]))
        centers[:, used] = self.centers
        self.points, self.centers = points, centers

    def cluster_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels, values, len(self.centers))

    def keep(self, kept: np.ndarray, centers: np.ndarray) -> None:
        """Drops the centers that are not `kept`, and moves the others to `centers`."""
        upper, lower = np.where(kept[self.labels], np.sqrt(self.squared), np.inf), np.sqrt(self.runner_up)
        drift = squared_norms(centers - self.centers[kept])
        self.centers, self.labels = centers, np.maximum(np.cumsum(kept) - 1, 0)[self.labels]
        rows, labels = self._reassign(upper, lower, drift)
        self.labels[rows] = labels
        self._measure(lower)

    def descend(self, tol: float, most_steps: int) -> None:
        """Lloyd steps, until one gains less than the share `tol` of the cost, or no row changes cluster."""
        upper, lower = np.sqrt(self.squared), np.sqrt(self.runner_up)
        totals, offsets = self._sums()
        for remaining in reversed(range(most_steps)):
            steps = steps_to_means(self.centers, offsets, totals, self.on_sphere)
            self.centers = self.centers + steps
            drift = squared_norms(steps)
            rows, joined = self._reassign(upper, lower, drift)
            if not remaining or not len(rows) or np.einsum("i,i", totals, drift) <= tol * self.cost:
                self.labels[rows] = joined
                break
            # A center at its cluster's mean has no pull left on it, but one on the sphere has.
            pull = offsets - totals[:, None] * steps if self.on_sphere else 0.0
            totals, offsets = self._switch(rows, joined, totals, pull)
        self._measure(lower)

    def sharpen(self) -> None:
        """Makes `runner_up` a close bound for every row."""
        if self._frame:
            self._frame = CenterIndex(self.centers).frame
        rows = np.flatnonzero(self._loose)
        self.runner_up[rows] = self.scan(self.centers, rows).runner_up
        self._loose[rows] = False

    def _reassign(self, upper: np.ndarray, lower: np.ndarray, drift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Updates the bounds after centers moved by √drift. Returns the rows that change cluster, and their labels."""
        self._loose = np.empty(len(upper), bool)
        loosen_bounds(self.labels, upper, lower, np.sqrt(drift), self._gaps_to_moved(drift > 0), self._loose)
        rows = np.flatnonzero(~self._loose)
        found = self.scan(self.centers, rows)
        upper[rows], lower[rows] = np.sqrt(found.squared), np.sqrt(found.runner_up)
        self.work += _STEP_OVERHEAD + 100 * len(upper) + _CENTER_WORK * self.centers.size
        switched = np.flatnonzero(found.labels != self.labels[rows])
        return rows[switched], found.labels[switched]

    def _measure(self, lower: np.ndarray) -> None:
        """The distances and the cost, once the labels are right."""
        if is_sparse(self.points):  # only a scan keeps the digits of sparse rows that lie close to their centers
            return self.move_to(self.centers)
        self.squared, self.runner_up = assigned_distances(self.points, self.labels, self.centers), lower * lower
        self.cost = float(np.einsum("i,i", self.squared, self.weights))
        self.work += scan_work(len(lower), 0, self.width)

    def _sums(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's weight, and its weighted offsets from its center."""
        return self.cluster_sums(self.weights), offset_sums(self.points, self.weights, self.labels, self.centers)

    def _switch(
        self, rows: np.ndarray, joined: np.ndarray, totals: np.ndarray, offsets: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Moves `rows` into the clusters `joined`, and updates the sums from those rows alone."""
        points, weights, left = self.points[rows], self.weights[rows], self.labels[rows]
        self.labels[rows] = joined
        after = totals + np.bincount(joined, weights, len(totals)) - np.bincount(left, weights, len(totals))
        if (after < 1e-3 * totals).any():  # a cluster lost nearly all its weight, so what is left is mostly rounding
            return self._sums()
        change = offset_sums(points, weights, joined, self.centers) - offset_sums(points, weights, left, self.centers)
        return after, offsets + change

    def _gaps_to_moved(self, moved: np.ndarray) -> np.ndarray:
        """The distance from each center to the nearest other center that moved."""
        if not moved.any() or self.centers.size > len(self.weights) * self.width / 4:
            return np.zeros(len(moved))  # measuring would cost about as much as it saves
        found = CenterIndex(self.centers[moved], self._frame).nearest(self.centers)
        return np.sqrt(np.where(moved, found.runner_up, found.squared))

    def scan(self, centers: np.ndarray, rows: np.ndarray | None = None) -> Nearest:
        """The nearest of `centers` for the points, or for points[rows]. Counts as work."""
        count = len(self.weights if rows is None else rows)
        width = self.width * (_SPARSE_WORK if is_sparse(self.points) else 1)
        self.work += scan_work(count, len(centers), width) + _CENTER_WORK * centers.size
        return CenterIndex(centers, self._frame).nearest(self.points, rows)
