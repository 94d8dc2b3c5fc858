"""Datasets from arrays in this process."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spark_kmpar.data.block import PackedBlock, block_slices
from spark_kmpar.data.build import build_dataset
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.matrix import Matrix, as_float64, in_best_form, is_sparse, to_dense, to_sparse
from spark_kmpar.data.store import MemoryStore
from spark_kmpar.data.validation import RowCheck, refuse_problems
from spark_kmpar.errors import InputError, counted
from spark_kmpar.threads import map_threads

_REMEDY = "Fix or remove those rows."


def as_matrix(values: Any, name: str = "X") -> Matrix:
    """Rows of numbers from an array, a list, a pandas DataFrame or a SciPy sparse matrix. Arrays are not copied."""
    if hasattr(values, "tocsr"):
        matrix = to_sparse(values)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    else:
        matrix = _numbers(values, name)
    if matrix.ndim != 2:
        raise InputError(
            f"{name} must have rows and columns, but its shape is {matrix.shape}. "
            "For a single feature, use reshape(-1, 1)."
        )
    return matrix


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        if hasattr(values, "iloc") and values.ndim == 2 and all(kind.kind in "biuf" for kind in values.dtypes):
            # Booleans beside numbers would pass through Python objects.
            values = values.to_numpy(np.float64, na_value=np.nan) if len(set(values.dtypes)) > 1 else values
        array = np.ma.filled(values.astype(np.float64), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        if array.dtype == np.float16:  # NumPy widens these slowly, so it is done once
            return array.astype(np.float32)
        exact = array.dtype == np.float32 or (array.dtype.kind in "iu" and array.dtype.itemsize <= 4)
        return array if exact else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only real numbers, the same count in each row: {error}") from None


def valid_rows(rows: Matrix, names: Sequence[str] | None, remedy: str | None, *, unit_length: bool) -> np.ndarray:
    """A mask. With a `remedy`, invalid rows are refused."""
    check = _check(rows, None, names or ["X"], unit_length)
    if remedy:
        refuse_problems(check.problems, remedy)
    return check.valid


def checked_points(values: Any) -> Matrix:
    """`values` as valid float64 rows."""
    points = as_float64(as_matrix(values))
    valid_rows(points, None, _REMEDY, unit_length=False)
    return points


def checked_weights(weights: Any, rows: int) -> np.ndarray | None:
    """One float64 for each row. The Dataset checks their values."""
    if weights is None:
        return None
    weights = np.ascontiguousarray(_numbers(weights, "weights"), np.float64)
    if weights.shape != (rows,):
        raise InputError(f"X has {counted(rows, 'row')}, but weights has shape {weights.shape}. Give one a row.")
    return weights


def checked_centers(values: Any, *, unit_length: bool = False) -> np.ndarray | None:
    """A valid float64 copy of centers that a user gave."""
    if values is None:
        return None
    centers = np.array(to_dense(as_matrix(values, "The list of centers")), np.float64, order="C")
    refuse_problems(_check(centers, None, ["centers"], unit_length).problems, "Fix those centers.")
    return centers


def map_rows(function: Callable[[Matrix], np.ndarray], values: Any) -> np.ndarray:
    """Applies `function` to valid rows as float64 blocks, on all cores, and joins its results in order."""
    matrix = as_matrix(values)
    parts = list(block_slices(matrix))
    if len(parts) <= 1:
        return function(as_float64(in_best_form(matrix)))
    return np.concatenate(list(map_threads(lambda part: function(as_float64(in_best_form(matrix[part]))), parts)))


def _check(values: Matrix, weights: np.ndarray | None, names: Sequence[str], unit_length: bool) -> RowCheck:
    check = RowCheck(values.shape[0])
    check.check_values(values, names)
    if unit_length:
        check.check_directions(as_float64(values), "X")
    if weights is not None:
        check.check_weights(weights, "weights")
    return check


def from_arrays(
    values: Any,
    weights: Any = None,
    *,
    unit_length: bool = False,
    k: int | None = None,
    names: Sequence[str] | None = None,
) -> Dataset:
    """Validates rows and cuts them into blocks, which are views of `values` where its layout allows."""
    matrix = as_matrix(values)
    weights = checked_weights(weights, matrix.shape[0])
    names = names or (["X"] if is_sparse(matrix) else [f"X[:, {j}]" for j in range(matrix.shape[1])])

    def pack(part: slice) -> PackedBlock:
        block = PackedBlock.of(in_best_form(matrix[part]), None if weights is None else weights[part])
        block.problems = _check(block.values, block.weights, names, unit_length).problems
        block.first_row = part.start
        return block

    blocks = list(map_threads(pack, block_slices(matrix)))
    refuse_problems(sum((block.problems for block in blocks), Counter()), _REMEDY)
    return build_dataset(MemoryStore.of(blocks), name="X", remedy=_REMEDY, k=k)
