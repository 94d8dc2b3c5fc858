"""Exact weighted medians for each cluster and column, in a few passes and bounded memory.

A cell is one cluster's values in one column. The first pass tells on which side of a guess its median lies. Each
further pass counts the values of that bracket into bins, and the median's bin is the next bracket.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from spark_kmpar.data.block import Block
from spark_kmpar.data.matrix import is_sparse, read_only, to_dense
from spark_kmpar.kernels import manhattan
from spark_kmpar.kmeans.clusters import Clusters, sortable_bits

_MOST_BINS = 1 << 20  # over all cells, unless that leaves each fewer than the least
_CELLS_AT_ONCE = 1 << 19
_BINS_PER_CELL = (8, 4096)
_EVEN_PASSES = 4  # after these, bins are even in the values' bits, which no distribution can slow down
_VALUES_AT_ONCE = 1 << 20
_HALF = 1e-12  # a weight within this share of a half is exactly half


class SortedColumns:
    """Dense rows in memory, whose medians are wanted many times. Once they are sorted, one walk finds them all."""

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        self._points, self._weights = points, read_only(weights)
        self._order = np.array([column.argsort() for column in points.T.copy()], np.int32)

    def medians(self, labels: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """As `cluster_medians`."""
        totals, middles = np.bincount(labels, self._weights, len(guesses)), np.zeros((2, *guesses.shape), np.intp)
        halves = totals * (0.5 - _HALF), totals * (0.5 + _HALF), np.empty(len(totals))
        manhattan.find_middles(self._order, self._weights, labels, halves, middles)
        low, high = self._points[middles, np.arange(guesses.shape[1])]
        return np.where(totals[:, None] > 0, (low + high) / 2, guesses)


def cluster_medians(clusters: Clusters, guesses: np.ndarray) -> np.ndarray:
    """k × d, in the input's units. An empty cluster keeps its guess, and an even split gives the midpoint."""
    guesses = np.ascontiguousarray(guesses, np.float64)
    below, above, totals = clusters.map_reduce(partial(_sides, pivots=guesses), lambda a, b: tuple(map(np.add, a, b)))
    least_half = np.where(totals > 0, totals * (0.5 - _HALF), np.inf)[:, None]
    goes_down, goes_up = below >= least_half, above >= least_half
    medians, moments, open_cells = guesses.copy(), clusters.moments, np.flatnonzero(goes_down | goes_up)
    for first in range(0, len(open_cells), _CELLS_AT_ONCE):
        cells = owners, columns = np.divmod(open_cells[first : first + _CELLS_AT_ONCE], guesses.shape[1])
        low, high = (
            np.where(goes_down[cells], -np.inf, guesses[cells]),
            np.where(goes_up[cells], np.inf, guesses[cells]),
        )
        # Half of a cluster's weight lies at or beyond its median, so the column's scatter bounds how far out that is.
        reach = np.sqrt(2 * moments.scatter[columns]) / np.sqrt(totals[owners])
        start, stop = np.clip(moments.mean[columns] + [-reach, reach], low, high)
        wanted = totals[owners] / 2 - np.where(goes_down[cells], 0.0, below[cells])
        _narrow(clusters, _Brackets(owners, columns, low, high, start, stop, len(guesses)), wanted, totals, medians)
    return medians


def _narrow(clusters: Clusters, brackets: "_Brackets", wanted: np.ndarray, totals: np.ndarray, out: np.ndarray) -> None:
    """Fills in the medians of these cells. Each lies where the weight inside its bracket reaches `wanted`."""
    passes = 0
    while count := len(wanted):
        owners, columns = brackets.owners, brackets.columns
        bins = min(_MOST_BINS // count, 4 * clusters.distinct // len(out))
        brackets = replace(brackets, bins=int(np.clip(bins, *_BINS_PER_CELL)), by_bits=passes >= _EVEN_PASSES)
        table = clusters.map_reduce(brackets.histogram).table().reshape(count, brackets.bins, 3)
        low, high, before, found = _middle_bins(table, wanted, _HALF * totals[owners])
        out[owners[found], columns[found]] = (low + high)[found] / 2
        owners, columns, low, high, wanted = (array[~found] for array in (owners, columns, low, high, wanted - before))
        brackets, passes = _Brackets(owners, columns, low, high, low, high, len(out)), passes + 1


def _middle_bins(table: np.ndarray, wanted: np.ndarray, slack: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each cell's next bracket, the weight below it, and whether its two ends are the middle values."""
    weights, cells = table[:, :, 0], np.arange(len(table))
    running = np.cumsum(weights, axis=1)
    filled = weights > 0
    last = filled.shape[1] - 1 - filled[:, ::-1].argmax(axis=1)

    def first_reaching(weight: np.ndarray) -> np.ndarray:
        reached = filled & (running >= weight[:, None])
        return np.where(reached.any(axis=1), reached.argmax(axis=1), last)

    lower, upper = first_reaching(wanted - slack), first_reaching(wanted + slack)
    split = lower != upper
    low, high = table[cells, lower, 1 + split], table[cells, upper, 2 - split]
    return low, high, np.where(lower > 0, running[cells, lower - 1], 0.0), split | (low == high)


def _sides(block: Block, labels: np.ndarray, pivots: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each cell, the weight below and above its pivot; and each cluster's weight."""
    totals = np.bincount(labels, block.weights, len(pivots))
    if not is_sparse(block.raw):
        below, above = np.zeros((2, *pivots.shape))
        manhattan.add_sides(read_only(block.raw), read_only(block.weights), labels, read_only(pivots), below, above)
        return below, above, totals
    lengths = np.diff(block.raw.indptr)
    cells, weights = np.repeat(labels, lengths) * pivots.shape[1] + block.raw.indices, np.repeat(block.weights, lengths)
    stored, at = block.raw.data, pivots.ravel()[cells]
    # All rows count as zeros, and the stored values correct that.
    sides = [
        totals[:, None] * beyond(0.0, pivots)
        + np.bincount(cells, weights * (1.0 * beyond(stored, at) - beyond(0.0, at)), pivots.size).reshape(pivots.shape)
        for beyond in (np.less, np.greater)
    ]
    return *sides, totals


@dataclass
class _Histogram:
    """Entries of a weight, a least value and a greatest. They are summed into bins only once that saves room."""

    size: int
    pieces: list[tuple[np.ndarray, np.ndarray]]
    filled: np.ndarray | None = None

    def __add__(self, other: "_Histogram") -> "_Histogram":
        self.pieces += other.pieces
        if other.filled is not None:
            bins = np.flatnonzero(other.filled[:, 0])
            self.pieces.append((bins, other.filled[bins]))
        if self.filled is not None or sum(len(bins) for bins, _ in self.pieces) > self.size:
            self.table()
        return self

    def table(self) -> np.ndarray:
        self.filled = np.zeros((self.size, 3)) if self.filled is None else self.filled
        while self.pieces:
            manhattan.fill_bins(*self.pieces.pop(), self.filled)
        return self.filled


@dataclass(frozen=True)
class _Brackets:
    """For each open cell. Its bins cover `start` to `stop`, and the outer two also take the rest of its bracket."""

    owners: np.ndarray  # clusters
    columns: np.ndarray
    low: np.ndarray
    high: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    k: int
    bins: int = 0
    by_bits: bool = False

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, ...]:
        """The columns with an open cell. Then, for each cluster and such column, the bracket and the cell's number."""
        columns, places = np.unique(self.columns, return_inverse=True)
        low, high = np.full((2, self.k, len(columns)), np.nan)
        numbers = np.zeros(low.shape, np.intp)
        for table, of_cells in ((low, self.low), (high, self.high), (numbers, np.arange(len(places)))):
            table[self.owners, places] = of_cells
        return columns, low, high, numbers

    def histogram(self, block: Block, labels: np.ndarray) -> _Histogram:
        columns, low, high, numbers = self._lookup
        raw = block.raw if len(columns) == block.raw.shape[1] else block.raw[:, columns]
        found, step = _Histogram(len(self.owners) * self.bins, []), max(1, _VALUES_AT_ONCE // len(columns))
        for part in (slice(start, start + step) for start in range(0, len(block), step)):
            values, weights = np.ascontiguousarray(to_dense(raw[part])), read_only(block.weights[part])
            listed = np.empty(values.size + 1, np.intp)
            listed = listed[: manhattan.list_bracketed(read_only(values), weights, labels[part], low, high, listed)]
            rows, inside = listed // len(columns), values.ravel()[listed]
            cells = numbers.ravel()[(labels[part][rows] - rows) * len(columns) + listed]
            entries = np.stack([weights[rows], inside, inside], axis=1)
            found += _Histogram(found.size, [(cells * self.bins + self._bins_of(cells, inside), entries)])
        return found

    def _bins_of(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        start, stop = self.start, self.stop
        if self.by_bits:
            values, start, stop = map(sortable_bits, (values, start, stop))
        with np.errstate(over="ignore"):
            shares = (values - start[cells]) / np.where(stop > start, stop - start, 1)[cells]
            return np.clip(shares * self.bins, 0, self.bins - 1).astype(np.intp)
