"""Exact nearest centers and per-cluster sums, for dense and sparse rows alike. Dense rows may be float32."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from spark_kmpar.data.byte_centers import ByteScreen
from spark_kmpar.data.matrix import (
    Matrix,
    as_float64,
    compressed,
    is_sparse,
    read_only,
    squared_norms,
    to_dense,
    to_sparse,
)
from spark_kmpar.data.screens import FloatCenters, Frame, choose_frame, lay_out
from spark_kmpar.kernels import dense, sparse
from spark_kmpar.threads import in_ranges

_WORTH_A_THREAD = 2e7  # multiply-adds; less takes about as long as waking a thread
_SETTLED_AT_ONCE = 1 << 17  # distances held while near ties are settled


class Nearest(NamedTuple):
    labels: np.ndarray  # the nearest center in float64; a tie goes to the lowest index
    squared: np.ndarray  # the squared distance to it
    runner_up: np.ndarray  # a close lower bound on the squared distance to every other center


class Assignment(NamedTuple):
    labels: np.ndarray
    squared: np.ndarray


def scan_work(rows: int, centers: int, width: float) -> float:
    """The cost of a nearest-center scan, in multiply-adds: the product, the argmin, and reading each row."""
    return rows * (centers * (width + 2) + 48 * width + 300)


class CenterIndex:
    """Centers, laid out on first use for fast nearest-center scans. Make one per pass and let tasks share it."""

    def __init__(self, centers: Matrix, frame: Frame | None = None) -> None:
        """The `frame` of similar centers saves choosing one."""
        self.centers = centers
        if frame:
            self.frame = frame

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.centers, vars(self).get("frame"))

    def nearest(self, points: Matrix, rows: np.ndarray | None = None) -> Nearest:
        """The nearest center of each of `points`, or of points[rows]. Holds no rows × centers matrix."""
        return self._scan(points, np.arange(points.shape[0]) if rows is None else rows, with_runner_up=True)

    def assign(self, points: Matrix) -> Assignment:
        """As `nearest`, but without runners-up, for which a screen must let more centers through."""
        return Assignment(*self._scan(points, np.arange(points.shape[0]), with_runner_up=False)[:2])

    def _scan(self, points: Matrix, rows: np.ndarray, with_runner_up: bool) -> Nearest:
        found = Nearest(np.empty(len(rows), np.intp), np.empty(len(rows)), np.empty(len(rows)))
        scan = self._scan_sparse if is_sparse(points) else partial(self._scan_dense, with_runner_up=with_runner_up)

        def scan_part(first: int, stop: int) -> None:
            scan(points, rows[first:stop], Nearest(*(array[first:stop] for array in found)))

        in_ranges(scan_part, len(rows), int(scan_work(len(rows), *self.centers.shape) / _WORTH_A_THREAD))
        return found

    def squared_distances(self, points: Matrix) -> np.ndarray:
        """The whole points × centers matrix, for a few points."""
        if is_sparse(points) and is_sparse(self.centers):
            terms = squared_norms(points)[:, None] + self._sparse_index[2]
            distances = terms - 2.0 * (points @ self._sparse_by_column).toarray()
            rows, centers = np.nonzero(distances < sparse.CANCELLATION * terms)
            if len(rows):
                distances[rows, centers] = squared_norms(points[rows] - self.centers[centers])
            return distances
        distances = np.zeros((points.shape[0], self.centers.shape[0]))
        dense.squared_distances(read_only(as_float64(to_dense(points))), self._by_column, distances)
        return distances

    def _scan_dense(self, points: np.ndarray, rows: np.ndarray, found: Nearest, with_runner_up: bool) -> None:
        points, screen = read_only(points), self._screen
        if isinstance(screen, ByteScreen):
            return screen.scan(points, rows, with_runner_up, tuple(found))
        dense.screen_nearest(
            points, rows, self._dense, screen, dense.scratch_for(points.shape[1], screen[2].dtype), tuple(found)
        )
        near_ties = np.flatnonzero(found.squared >= found.runner_up)
        step = max(1, _SETTLED_AT_ONCE // len(self._dense))
        for start in range(0, len(near_ties), step):
            part = near_ties[start : start + step]
            distances = self.squared_distances(points[rows[part]])
            best = np.arange(len(part)), distances.argmin(axis=1)
            found.labels[part], found.squared[part] = best[1], distances[best]
            distances[best] = np.inf
            found.runner_up[part] = distances.min(axis=1)

    def _scan_sparse(self, points: Matrix, rows: np.ndarray, found: Nearest) -> None:
        scores = np.empty(self.centers.shape[0])
        sparse.sparse_nearest(compressed(points), rows, self._sparse_index, False, scores, tuple(found))

    @cached_property
    def _dense(self) -> np.ndarray:
        return read_only(np.ascontiguousarray(to_dense(self.centers), np.float64))

    @cached_property
    def _by_column(self) -> np.ndarray:
        return self._dense.T.copy()

    @cached_property
    def frame(self) -> Frame:
        return choose_frame(self._dense)

    @cached_property
    def _screen(self) -> ByteScreen | FloatCenters:
        return lay_out(self._dense, self.frame)

    @cached_property
    def _sparse(self) -> Matrix:
        return to_sparse(self.centers)

    @cached_property
    def _sparse_by_column(self) -> Matrix:
        return self._sparse.T.tocsr()

    @cached_property
    def _sparse_index(self) -> tuple[sparse.Compressed, sparse.Compressed, np.ndarray]:
        return compressed(self._sparse), compressed(self._sparse_by_column), squared_norms(self._sparse)


def assigned_distances(points: Matrix, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """The squared distance from each row to centers[labels]."""
    if is_sparse(points):
        distances = squared_norms(centers)[labels]
        sparse.sparse_products(compressed(points), labels, centers, distances)
        return np.maximum(distances, 0.0)
    distances = np.empty(len(points))
    dense.assigned_distances(read_only(points), labels, read_only(centers), distances)
    return distances


def offset_sums(points: Matrix, weights: np.ndarray, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Each cluster's sum of w * (x - center). Divided by the cluster's weight, it is the step to its mean."""
    if is_sparse(points):
        sums = centers * -np.bincount(labels, weights, len(centers))[:, None]
        sparse.add_sparse_rows(compressed(points), read_only(weights), labels, sums)
    else:
        sums = np.zeros(centers.shape)
        dense.add_offsets(read_only(points), read_only(weights), labels, read_only(centers), 0, len(sums), sums)
    return sums
