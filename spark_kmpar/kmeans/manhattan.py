"""Nearest centers by ℓ1 distance."""

from functools import cached_property

import numpy as np

from spark_kmpar.data.distances import CenterIndex, Nearest
from spark_kmpar.data.matrix import Matrix, as_float64, compressed, is_sparse, read_only, to_dense, to_sparse
from spark_kmpar.kernels import manhattan, sparse
from spark_kmpar.kernels.simd import aligned_zeros


class ManhattanIndex(CenterIndex):
    """A CenterIndex whose squared distances are the squares of ℓ1 distances."""

    def squared_distances(self, points: Matrix) -> np.ndarray:
        if is_sparse(self.centers) or is_sparse(points):
            distances = np.empty((points.shape[0], self.centers.shape[0]))
            sparse.sparse_distances(compressed(to_sparse(points)), self._sparse_index[0], True, distances)
            return distances**2
        from scipy.spatial.distance import cdist

        return cdist(to_dense(points), self._dense, "cityblock") ** 2

    def _scan_dense(self, points: np.ndarray, rows: np.ndarray, found: Nearest, with_runner_up: bool) -> None:
        tile = aligned_zeros(8 * (points.shape[1] + 3) * manhattan.LANES).view(np.float64)
        manhattan.dense_nearest(read_only(as_float64(points)), rows, self._dense, tile, tuple(found))
        _square(found)

    def _scan_sparse(self, points: Matrix, rows: np.ndarray, found: Nearest) -> None:
        scores = np.empty(self.centers.shape[0])
        sparse.sparse_nearest(compressed(points), rows, self._sparse_index, True, scores, tuple(found))
        _square(found)

    @cached_property
    def _sparse_index(self) -> tuple[sparse.Compressed, sparse.Compressed, np.ndarray]:
        return compressed(self._sparse), compressed(self._sparse_by_column), abs(self._sparse).sum(axis=1)


def _square(found: Nearest) -> None:
    for distances in found[1:]:
        np.square(distances, out=distances)
