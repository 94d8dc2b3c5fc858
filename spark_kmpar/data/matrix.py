"""Rows as a dense array or as compressed sparse rows. SciPy is imported only where rows are sparse."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from spark_kmpar.kernels.columns import scale_to_length_one
from spark_kmpar.kernels.hashing import hash_dense_rows, hash_sparse_rows

Matrix: TypeAlias = Any  # numpy.ndarray or scipy.sparse.csr_array

_WIDEST_ALWAYS_DENSE = 128
_DENSEST_SPARSE = 0.04


def is_sparse(matrix: Matrix) -> bool:
    return not isinstance(matrix, np.ndarray)


def to_dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if is_sparse(matrix) else matrix


def to_sparse(*source: Any, **options: Any) -> Matrix:
    """Takes the arguments of `scipy.sparse.csr_array`."""
    from scipy.sparse import csr_array

    return csr_array(*source, **options)


def stored_values(matrix: Matrix) -> np.ndarray:
    return matrix.data if is_sparse(matrix) else matrix


def in_best_form(matrix: Matrix) -> Matrix:
    """Sparse if wide and nearly all zeros, else dense. The values decide, not the form that they came in."""
    rows, width = matrix.shape
    if width <= _WIDEST_ALWAYS_DENSE:
        return to_dense(matrix)
    stored, most = stored_values(matrix), _DENSEST_SPARSE * rows * width
    # In most dense matrices, the first few rows settle it.
    if np.count_nonzero(stored[: len(stored) // 8]) >= most or (nonzeros := np.count_nonzero(stored)) >= most:
        return to_dense(matrix)
    if not is_sparse(matrix) or nonzeros < matrix.nnz:
        matrix = to_sparse(matrix, copy=True)
        matrix.eliminate_zeros()
    return matrix


def as_float64(matrix: Matrix) -> Matrix:
    return matrix.astype(np.float64, copy=False) if is_sparse(matrix) else np.ascontiguousarray(matrix, np.float64)


def as_floats(matrix: Matrix) -> Matrix:
    """float32 for dense rows that it holds exactly, else float64. Kernels widen such rows as they read them."""
    is_narrow = not is_sparse(matrix) and np.can_cast(matrix.dtype, np.float32)
    return np.ascontiguousarray(matrix, np.float32) if is_narrow else as_float64(matrix)


def stack(matrices: Sequence[Matrix]) -> Matrix:
    if not any(map(is_sparse, matrices)):
        return np.concatenate(matrices)
    from scipy.sparse import vstack

    return vstack([to_sparse(matrix) for matrix in matrices], format="csr")


def in_column_order(matrix: Matrix, order: Sequence[int]) -> Matrix:
    return matrix[:, order].sorted_indices() if is_sparse(matrix) else matrix.take(order, axis=1)


def on_columns_in_order(function: Callable[[Matrix], Any], order: Sequence[int], matrix: Matrix) -> Any:
    return function(in_column_order(matrix, order))


def read_only(array: np.ndarray) -> np.ndarray:
    """Rows go into kernels read-only and in C order, since numba compiles anew for each other kind of array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def compressed(matrix: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A sparse matrix in the one form that kernels take."""
    return (
        read_only(matrix.indptr.astype(np.int64, copy=False)),
        read_only(matrix.indices.astype(np.int32, copy=False)),
        read_only(matrix.data),
    )


def squared_norms(points: Matrix) -> np.ndarray:
    return points.power(2).sum(axis=1) if is_sparse(points) else np.einsum("ij,ij->i", points, points)


def unit_rows(points: Matrix) -> Matrix:
    """Rows scaled to length 1, in float64. Zero rows stay zero."""
    if not is_sparse(points):
        scaled = np.empty(points.shape)
        scale_to_length_one(read_only(as_floats(points)), np.zeros((1, points.shape[1])), scaled)
        return scaled
    lengths = np.sqrt(squared_norms(points))
    lengths[lengths == 0] = 1.0
    values = points.data / np.repeat(lengths, np.diff(points.indptr))
    return to_sparse((values, points.indices, points.indptr), shape=points.shape)


def row_hashes(points: Matrix) -> np.ndarray:
    """64 bits a row, which depend on its values alone."""
    points = as_floats(points)
    hashes = np.empty(points.shape[0], np.uint64)
    if is_sparse(points):
        indptr, indices, values = compressed(points)
        hash_sparse_rows(indptr, indices, values.view(np.uint64), points.shape[1], hashes)
    else:
        hash_dense_rows(read_only(points), hashes)
    return hashes


def rounded(values: Any, bits: int = 36) -> Any:
    """Drops the last bits, which in a sum depend on the order of its terms, and so on the partitioning."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(np.ldexp(fraction, bits)), exponent - bits)
