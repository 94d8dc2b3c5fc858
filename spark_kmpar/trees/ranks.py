"""Columns as the ranks of their values, so that no node has to sort."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spark_kmpar.kernels.tree_refits import find_leaves
from spark_kmpar.kernels.tree_sweeps import floor_codes
from spark_kmpar.threads import map_threads
from spark_kmpar.trees.tree import Tree

_COLUMNS_AT_ONCE = 8  # the float64 values in a cache line


@dataclass(frozen=True)
class RankedColumns:
    """Row i has the value values[codes[j, i]] in column j."""

    codes: np.ndarray
    values: np.ndarray  # each column's distinct values in order, one column after the other
    starts: np.ndarray  # where each column's values begin, and where the last one's end
    most_values: int  # that any one column has, or more

    @classmethod
    def of(cls, rows: np.ndarray) -> "RankedColumns":
        codes = np.empty(rows.shape[::-1], np.int32)

        def rank(first: int) -> list[np.ndarray]:
            part = slice(first, first + _COLUMNS_AT_ONCE)
            return [_rank(column, out) for column, out in zip(_transposed(rows[:, part]), codes[part], strict=True)]

        distinct = [values for part in map_threads(rank, range(0, len(codes), _COLUMNS_AT_ONCE)) for values in part]
        starts = np.cumsum([0, *map(len, distinct)])
        codes += starts[:-1, None].astype(np.int32)
        return cls(codes, np.concatenate(distinct), starts, max(map(len, distinct)))

    def __len__(self) -> int:
        return len(self.codes)

    def part(self, rows: np.ndarray) -> "RankedColumns":
        return RankedColumns(self.codes.take(rows, axis=1), self.values, self.starts, self.most_values)

    def compact(self) -> "RankedColumns":
        """Without the values that no row has."""
        is_used = np.bincount(self.codes.ravel(), minlength=len(self.values)) > 0
        before = np.append(0, is_used.cumsum())
        codes, starts = before.astype(np.int32)[self.codes], before[self.starts]
        return RankedColumns(codes, self.values[is_used], starts, int(np.diff(starts).max()))

    def at(self, column: int, rows: np.ndarray) -> np.ndarray:
        return self.values[self.codes[column][rows]]

    def floors(self, coordinates: np.ndarray) -> np.ndarray:
        """For columns × centers coordinates, the code of the largest value that is not above each."""
        floors = np.empty(coordinates.shape, np.intp)
        floor_codes(self.values, self.starts, coordinates, floors)
        return floors

    def leaves(self, tree: Tree) -> np.ndarray:
        leaves = np.empty(self.codes.shape[1], np.intp)
        find_leaves(self.codes, self.values, (tree.feature, tree.threshold, tree.right, tree.cluster), leaves)
        return leaves


def _transposed(rows: np.ndarray) -> np.ndarray:
    """In pieces that stay in the cache. Adding 0 turns -0.0 into 0.0."""
    columns = np.empty(rows.shape[::-1])
    for start in range(0, len(rows), 2048):
        np.add(rows[start : start + 2048].T, 0.0, out=columns[:, start : start + 2048])
    return columns


def _rank(column: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Fills `codes` and returns the distinct values. Hashing first leaves only those to sort."""
    encoded = pa.array(column).dictionary_encode()
    distinct = encoded.dictionary.to_numpy()
    order = distinct.argsort()
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    ranks.take(encoded.indices.to_numpy(), out=codes, mode="clip")
    return distinct[order]
