"""Finds each repeated row's total weight, across partitions, by shuffling hashes alone.

All copies of a row share one coin. Sampled at its own weight, a row repeated m times would count as standing once.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spark_kmpar.data.block import PackedBlock, block_slices
from spark_kmpar.data.matrix import is_sparse

MOST_LISTED_REPEATS = 1 << 17  # a table this long travels with each task; more repeats are merged by a shuffle


def _no_hashes() -> np.ndarray:
    return np.empty(0, np.uint64)


def hash_ranges(hashes: np.ndarray, parts: int) -> Iterator[tuple[int, slice]]:
    """Cuts sorted hashes into `parts` ranges of equal width, and yields those that are not empty."""
    edges = [
        0,
        *np.searchsorted(hashes, np.arange(1, parts, dtype=np.uint64) * np.uint64((2**64 - 1) // parts)),
        len(hashes),
    ]
    return ((part, slice(edges[part], edges[part + 1])) for part in range(parts) if edges[part] < edges[part + 1])


@dataclass(frozen=True)
class Repeats:
    """The hashes of rows that stand more than once, sorted, and their total weights."""

    hashes: np.ndarray = field(default_factory=_no_hashes)
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __add__(self, other: "Repeats") -> "Repeats":
        hashes = np.concatenate([self.hashes, other.hashes])
        order = hashes.argsort()
        return Repeats(hashes[order], np.concatenate([self.weights, other.weights])[order])

    def pooled(self, hashes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row, the total weight of all its copies."""
        if not len(self.hashes):
            return weights
        unused_bits, starts, listed = self._buckets
        places = starts[(hashes >> unused_bits).view(np.int64)]
        rows = np.flatnonzero(listed[places] < hashes)
        while len(rows):
            places[rows] += 1
            rows = rows[listed[places[rows]] < hashes[rows]]
        rows = np.flatnonzero((listed[places] == hashes) & (places < len(self.hashes)))
        pooled = weights.copy()
        pooled[rows] = self.weights[places[rows]]
        return pooled

    @cached_property
    def _buckets(self) -> tuple[np.uint64, np.ndarray, np.ndarray]:
        """Hashes are uniform, so their top bits lead to within a step or two of their place in the list."""
        bits = len(self.hashes).bit_length() + 1
        sizes = np.bincount((self.hashes >> np.uint64(64 - bits)).view(np.int64), minlength=2**bits)
        return np.uint64(64 - bits), np.cumsum(sizes) - sizes, np.append(self.hashes, np.uint64(2**64 - 1))


@dataclass(frozen=True)
class Tally:
    """Hashes with their weights. After `combined`, each hash stands once and they are sorted."""

    hashes: np.ndarray
    weights: np.ndarray | None  # None: all 1
    repeated: np.ndarray = field(default_factory=_no_hashes)  # the hashes that were seen more than once

    @classmethod
    def of(cls, block: PackedBlock) -> "Tally":
        if block.weights is None:
            return cls(block.hashes.copy(), None)  # a view would keep the whole block alive
        return cls(block.hashes[block.weights > 0], block.weights[block.weights > 0])

    @classmethod
    def combined(cls, tallies: Sequence["Tally"]) -> "Tally":
        hashes = np.concatenate([_no_hashes(), *(tally.hashes for tally in tallies)])
        repeated = [_no_hashes(), *(tally.repeated for tally in tallies)]
        weights = None
        if any(tally.weights is not None for tally in tallies):
            order = hashes.argsort()
            hashes = hashes[order]
            weights = np.concatenate([np.ones(len(t.hashes)) if t.weights is None else t.weights for t in tallies])[
                order
            ]
        else:
            hashes.sort()  # several times faster than argsort
        again = hashes[1:] == hashes[:-1]
        if again.any():
            starts = np.flatnonzero(np.concatenate([[True], ~again]))
            copies = np.diff(starts, append=len(hashes))
            weights = copies.astype(np.float64) if weights is None else np.add.reduceat(weights, starts)
            hashes = hashes[starts]
            repeated.append(hashes[copies > 1])
        return cls(hashes, weights, np.unique(np.concatenate(repeated)))

    def split(self, parts: int) -> Iterator[tuple[int, "Tally"]]:
        repeated = dict(hash_ranges(self.repeated, parts))
        for part, rows in hash_ranges(self.hashes, parts):
            weights = None if self.weights is None else self.weights[rows]
            yield part, Tally(self.hashes[rows], weights, self.repeated[repeated.get(part, slice(0))])

    def repeats(self) -> Repeats:
        if self.weights is None:
            return Repeats()
        return Repeats(self.repeated, self.weights[np.searchsorted(self.hashes, self.repeated)])


def merge_repeats(block: PackedBlock) -> PackedBlock:
    """Merges equal rows into one that has their total weight, and sorts rows by hash."""
    block = block[block.hashes.argsort()]
    twins = np.flatnonzero(block.hashes[1:] == block.hashes[:-1])
    if not len(twins):
        return block
    # Among billions of rows some hashes collide, so the values have the last word.
    differences = block.values[twins] != block.values[twins + 1]
    differ = np.diff(differences.indptr) > 0 if is_sparse(differences) else differences.any(axis=1)
    first = np.ones(len(block), bool)
    first[twins[~differ] + 1] = False
    starts = np.flatnonzero(first)
    weights, counts = (np.add.reduceat(column, starts) for column in (block.all_weights(), block.all_counts()))
    return PackedBlock(block.values[starts], block.hashes[starts], weights, counts)


def scatter_by_hash(blocks: Iterable[PackedBlock], parts: int) -> Iterator[tuple[int, PackedBlock]]:
    """The first half of a shuffle that brings all copies of a row together and evens out the partitions."""
    for block in map(merge_repeats, blocks):
        for part, rows in hash_ranges(block.hashes, parts):
            yield part, block[rows]


def gather_by_hash(pieces: Iterable[PackedBlock]) -> Iterator[PackedBlock]:
    if pieces := list(pieces):
        whole = merge_repeats(PackedBlock.joined(pieces))
        yield from (whole[rows] for rows in block_slices(whole.values))
