"""Exact nearest centers and per-cluster sums, for dense and sparse float64 rows alike."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_kmpar.data.matrix import (
    Matrix,
    compressed,
    is_sparse,
    read_only,
    squared_norms,
    to_dense,
    to_sparse,
)
from spark_kmpar.kernels import dense, sparse
from spark_kmpar.threads import core_count, map_threads

_WORTH_A_THREAD = 2e7  # multiply-adds; less takes about as long as waking a thread
_SETTLED_AT_ONCE = 1 << 17  # distances held while near ties are settled
_PROBES = 16  # the centers that are looked at to choose the origin and the precision
_CLEAR_GAP = 16  # rounding errors between a center and its neighbour
_MOST_BLURRED = 0.15  # beyond this share of near ties, settling them costs more than a float64 product


class Nearest(NamedTuple):
    labels: np.ndarray  # the nearest center in float64; a tie goes to the lowest index
    squared: np.ndarray  # the squared distance to it
    runner_up: np.ndarray  # a close lower bound on the squared distance to every other center


class Frame(NamedTuple):
    """Where and how finely rows are screened. It decides how many near ties must be settled, never a label."""

    origin: np.ndarray
    precision: type[np.floating]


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

    def __reduce__(self) -> tuple[type, tuple[Matrix]]:
        return CenterIndex, (self.centers,)

    def nearest(self, points: Matrix, rows: np.ndarray | None = None) -> Nearest:
        """The nearest center of each of `points`, or of points[rows]. Holds no rows × centers matrix."""
        rows = np.arange(points.shape[0]) if rows is None else rows
        found = Nearest(np.empty(len(rows), np.intp), np.empty(len(rows)), np.empty(len(rows)))
        scan = self._scan_sparse if is_sparse(points) else self._scan_dense
        pieces = int(scan_work(len(rows), *self.centers.shape) / _WORTH_A_THREAD)
        if pieces <= 1 or (pieces := min(pieces, core_count())) == 1:
            scan(points, rows, found)
            return found

        def scan_piece(piece: int) -> None:
            part = slice(len(rows) * piece // pieces, len(rows) * (piece + 1) // pieces)
            scan(points, rows[part], Nearest(*(array[part] for array in found)))

        list(map_threads(scan_piece, range(pieces)))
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
        dense.squared_distances(read_only(to_dense(points)), self._by_column, distances)
        return distances

    def _scan_dense(self, points: np.ndarray, rows: np.ndarray, found: Nearest) -> None:
        scratch = dense.scratch_for(points.shape[1], self._screen[2].dtype)
        dense.screen_nearest(read_only(points), rows, self._dense, self._screen, scratch, tuple(found))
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
        """Around the centers' median, in float32 unless that cannot tell them apart."""
        count, width = self._dense.shape
        probes = self._dense[:: 1 + count // _PROBES]
        origin = np.sort(probes, axis=0)[len(probes) // 2]  # far outliers must not drag it from the bulk
        if count <= _PROBES:
            return Frame(origin, np.float32)
        gaps = np.partition(self.squared_distances(probes), 1, axis=1)[:, 1]
        blurred = gaps < _CLEAR_GAP * _rounding(width, np.float32) * squared_norms(probes - origin)
        return Frame(origin, np.float64 if blurred.mean() > _MOST_BLURRED else np.float32)

    @cached_property
    def _screen(self) -> tuple[np.ndarray, float, np.ndarray, np.ndarray, float]:
        """The centers, moved to the frame's origin and scaled to about 1, in panels."""
        (origin, precision), (count, width) = self.frame, self._dense.shape
        moved = np.zeros((count + -count % dense.CENTERS_PER_STEP, width))
        np.subtract(self._dense, origin, out=moved[:count])
        scale = 1.0 / min(max(float(np.abs(moved).max()) or 1.0, 1e-150), 1e150)
        moved *= scale
        norms = squared_norms(moved)
        norms[count:] = np.inf
        # Shrinking both norms by the worst rounding error turns every score into a lower bound.
        keep = 1.0 - _rounding(width, precision)
        panels = moved.reshape(-1, dense.CENTERS_PER_STEP, width).transpose(0, 2, 1).astype(precision, order="C")
        panels *= -2
        return origin, scale, panels, (norms * keep).astype(precision).reshape(-1, dense.CENTERS_PER_STEP), keep

    @cached_property
    def _sparse(self) -> Matrix:
        return to_sparse(self.centers)

    @cached_property
    def _sparse_by_column(self) -> Matrix:
        return self._sparse.T.tocsr()

    @cached_property
    def _sparse_index(self) -> tuple[sparse.Compressed, sparse.Compressed, np.ndarray]:
        return compressed(self._sparse), compressed(self._sparse_by_column), squared_norms(self._sparse)


def _rounding(width: int, precision: type[np.floating]) -> float:
    """The worst error of |x|² + |c|² - 2x·c, relative to |x|² + |c|². In float64 it covers the direct sum's too."""
    return (width + 8) * float(np.finfo(precision).eps) * (4 if precision is np.float64 else 1)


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
        dense.add_offsets(read_only(points), read_only(weights), labels, read_only(centers), sums)
    return sums
