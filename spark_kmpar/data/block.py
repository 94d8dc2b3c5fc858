"""Blocks of rows: packed as they are stored, and opened as algorithms see them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from spark_kmpar.data.matrix import (
    Matrix,
    as_float64,
    as_floats,
    in_column_order,
    is_sparse,
    row_hashes,
    stack,
    stored_values,
)
from spark_kmpar.data.space import Space

_VALUES_PER_BLOCK = 1 << 19  # 4 MB of float64: an opened block stays in the CPU's cache
_MOST_ROWS_PER_BLOCK = 1 << 16
_NARROW_TYPES = (np.uint8, np.int16, np.float32)

# Once glibc has seen an array this large freed, it reuses memory for smaller ones. Until then it maps new pages for
# each, and the page faults take longer than a pass's arithmetic. No page of this one is ever touched.
np.empty(31 << 20, np.uint8)

Problems = Counter[tuple[str, str]]  # (column, what is wrong) -> rows


@dataclass
class PackedBlock:
    values: Matrix  # in any numeric type that holds them exactly
    hashes: np.ndarray
    weights: np.ndarray | None = None  # None: all 1
    counts: np.ndarray | None = None  # the input rows that each row stands for; None: all 1
    problems: Problems = field(default_factory=Counter)  # the invalid rows that were left out of this block
    first_row: int | None = None  # where the block starts in the caller's array, if it is a stretch of one

    @classmethod
    def of(cls, values: Matrix, weights: np.ndarray | None = None) -> "PackedBlock":
        return cls(values, row_hashes(values), weights)

    @classmethod
    def joined(cls, blocks: Sequence["PackedBlock"]) -> "PackedBlock":
        weighted = any(block.weights is not None for block in blocks)
        counted = any(block.counts is not None for block in blocks)
        return cls(
            stack([block.values for block in blocks]),
            np.concatenate([block.hashes for block in blocks]),
            np.concatenate([block.all_weights() for block in blocks]) if weighted else None,
            np.concatenate([block.all_counts() for block in blocks]) if counted else None,
        )

    def __len__(self) -> int:
        return len(self.hashes)

    def __getitem__(self, rows: slice | np.ndarray) -> "PackedBlock":
        weights = None if self.weights is None else self.weights[rows]
        counts = None if self.counts is None else self.counts[rows]
        return PackedBlock(self.values[rows], self.hashes[rows], weights, counts)

    @property
    def nbytes(self) -> int:
        indices = self.values.indices.nbytes if is_sparse(self.values) else 0
        return stored_values(self.values).nbytes + indices + self.hashes.nbytes

    def all_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def all_counts(self) -> np.ndarray:
        return np.ones(len(self)) if self.counts is None else self.counts

    def row_count(self) -> int:
        return len(self) if self.counts is None else int(self.counts.sum())

    def checksum(self) -> int:
        """Adds up, modulo 2^64, to the same number however rows are ordered or split into blocks."""
        if self.weights is None:
            return int(self.hashes.sum())
        return int((self.hashes * (row_hashes(self.weights[:, None]) | np.uint64(1))).sum())

    def distinct(self) -> "PackedBlock":
        """The first copy of each row, in the order of their hashes: the same order under any partitioning."""
        return self[np.unique(self.hashes, return_index=True)[1]]


class Block:
    """What a pass sees. Copies of a row may lie in several blocks, and rows may weigh 0."""

    def __init__(self, packed: PackedBlock, space: Space) -> None:
        self.packed, self.weights, self._space = packed, packed.all_weights(), space
        # Made on first use. Before Python 3.12, a cached_property would make all threads take turns.
        self._raw = self._points = self._narrow = None

    @property
    def raw(self) -> Matrix:
        """float64, in the input's units."""
        if self._raw is None:
            self._raw = as_float64(self.packed.values)
        return self._raw

    @property
    def points(self) -> Matrix:
        """float64, in the space where distances are measured; the same object as `raw` unless the space changes it."""
        if self._points is None:
            self._points = self.raw if self._space.keeps_rows else self._space.forward(self.packed.values)
        return self._points

    @property
    def narrow(self) -> Matrix:
        """The points for distance kernels: in float32 where that holds them exactly."""
        if self._narrow is None:
            self._narrow = as_floats(self.packed.values) if self._space.keeps_rows else self.points
        return self._narrow

    def __len__(self) -> int:
        return len(self.weights)

    def rows_per_label(self, labels: np.ndarray, count: int) -> np.ndarray:
        """How many input rows carry each of `count` labels, whatever their weight."""
        return np.bincount(labels, self.packed.counts, count).astype(np.int64)


def block_slices(values: Matrix) -> Iterator[slice]:
    """Cuts rows into even blocks."""
    rows = values.shape[0]
    # Sparse blocks are larger, because a pass builds k × d sums for each and d is huge.
    limit, most_rows = (8 * _VALUES_PER_BLOCK, rows) if is_sparse(values) else (_VALUES_PER_BLOCK, _MOST_ROWS_PER_BLOCK)
    count = min(rows, max(-(-stored_values(values).size // limit), -(-rows // max(1, most_rows))))
    return (slice(rows * part // count, rows * (part + 1) // count) for part in range(count))


def with_columns_in_order(blocks: Iterable[PackedBlock], order: Sequence[int]) -> Iterator[PackedBlock]:
    for block in filter(len, blocks):
        values = in_column_order(block.values, order)
        yield PackedBlock(values, row_hashes(values), block.weights, block.counts)


def narrowed(values: Matrix) -> Matrix:
    """The values in the smallest type that loses nothing. Passes are bound by the bytes that they move."""
    stored = stored_values(values)
    with np.errstate(invalid="ignore", over="ignore"):
        for kind in _NARROW_TYPES:
            if np.dtype(kind).itemsize < stored.itemsize and np.array_equal(stored[:16].astype(kind), stored[:16]):
                narrow = values.astype(kind)
                if np.array_equal(stored_values(narrow), stored):
                    return narrow
    return values
