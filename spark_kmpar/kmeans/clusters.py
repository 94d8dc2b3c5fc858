"""Rows whose clusters are fixed, on the executors or on the driver. Steps are written once, against this."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from operator import add
from typing import Any

import numpy as np

from spark_kmpar.data.block import Block, PackedBlock
from spark_kmpar.data.dataset import Dataset, Result
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import Matrix, as_float64, in_best_form, rounded
from spark_kmpar.data.moments import Moments
from spark_kmpar.data.repeats import Repeats
from spark_kmpar.data.sampling import first_copies, picked_rows
from spark_kmpar.data.space import Space
from spark_kmpar.kmeans.objective import TIE


@dataclass(frozen=True)
class Clusters:
    fold: Callable[[Callable[[Block, np.ndarray], Any], Callable[[Any, Any], Any]], Any]
    moments: Moments  # in the input's units
    distinct: int
    space: Space = field(default_factory=Space)
    repeats: Repeats = field(default_factory=Repeats)

    @classmethod
    def of(cls, data: Dataset, label_rows: Callable[[Block], np.ndarray]) -> "Clusters":
        """`label_rows` is pickled for Spark."""

        def fold(mapper: Callable[[Block, np.ndarray], Any], merge: Callable[[Any, Any], Any]) -> Any:
            return data.map_reduce(partial(_with_labels, mapper=mapper, label_rows=label_rows), merge)

        return cls(fold, data.moments, data.distinct, data.space, data.repeats)

    @classmethod
    def around(cls, data: Dataset, index: CenterIndex) -> "Clusters":
        return cls.of(data, partial(_nearest_labels, index=index))

    @classmethod
    def in_memory(cls, points: Matrix, weights: np.ndarray, labels: np.ndarray, moments: Moments) -> "Clusters":
        block = Block(PackedBlock(points, np.arange(len(weights), dtype=np.uint64), weights), Space())
        return cls(lambda mapper, _: mapper(block, labels), moments, len(weights))

    def map_reduce(
        self, mapper: Callable[[Block, np.ndarray], Result], merge: Callable[[Result, Result], Result] = add
    ) -> Result:
        """One pass, as a Dataset's, in which `mapper` also gets the block's labels."""
        return self.fold(mapper, merge)

    def top_rows(self, score_rows: Callable[[Block, np.ndarray], np.ndarray], count: int) -> "TopRows":
        """One pass: each cluster's `count` distinct rows of the highest score, among those that have weight."""
        return self.map_reduce(partial(_top_of_block, score_rows=score_rows, repeats=self.repeats, count=count))


def _with_labels(block: Block, mapper: Callable[[Block, np.ndarray], Any], label_rows: Callable[[Block], Any]) -> Any:
    return mapper(block, label_rows(block))


def _nearest_labels(block: Block, index: CenterIndex) -> np.ndarray:
    return index.assign(block.narrow).labels


@dataclass(frozen=True)
class TopRows:
    """Sorted by cluster and falling score. Hashes settle ties."""

    rows: PackedBlock  # each with its total weight
    labels: np.ndarray
    scores: np.ndarray
    count: int

    @property
    def raw(self) -> Matrix:
        return as_float64(in_best_form(self.rows.values))

    def __add__(self, other: "TopRows") -> "TopRows":
        rows = PackedBlock.joined([self.rows, other.rows])
        labels, scores = np.append(self.labels, other.labels), np.append(self.scores, other.scores)
        distinct = first_copies(rows.hashes, np.arange(len(rows)))
        kept = distinct[_ranked(labels[distinct], scores[distinct], rows.hashes[distinct], self.count)]
        return TopRows(rows[kept], labels[kept], scores[kept], self.count)


def _top_of_block(
    block: Block,
    labels: np.ndarray,
    score_rows: Callable[[Block, np.ndarray], np.ndarray],
    repeats: Repeats,
    count: int,
) -> TopRows:
    hashes, scores, rows = block.packed.hashes, rounded(score_rows(block, labels)), np.flatnonzero(block.weights > 0)
    rows = first_copies(hashes, rows) if len(repeats.hashes) else rows
    rows = rows[_ranked(labels[rows], scores[rows], hashes[rows], count)]
    weights = repeats.pooled(hashes[rows], block.weights[rows])
    return TopRows(picked_rows(block, rows, weights), labels[rows], scores[rows], count)


def _ranked(labels: np.ndarray, scores: np.ndarray, hashes: np.ndarray, count: int) -> np.ndarray:
    # A fast sort of each label above its score's leading bits leaves few rows for the full one.
    shift = int(labels.max(initial=0)).bit_length() + 1
    keys = labels.astype(np.uint64) << np.uint64(64 - shift) | ~sortable_bits(scores) >> np.uint64(shift)
    sizes = np.bincount(labels)
    last_kept = np.sort(keys)[np.maximum(np.cumsum(sizes) - np.maximum(sizes - count, 0) - 1, 0)]
    rows = np.flatnonzero(keys <= last_kept[labels])
    rows = rows[np.lexsort((hashes[rows], -scores[rows], labels[rows]))]
    return rows[np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows]) < count]


def sortable_bits(values: np.ndarray) -> np.ndarray:
    """Unsigned integers in the order of the float64 values. The two zeros are one."""
    bits = (values + 0.0).view(np.int64)
    return (bits ^ (bits >> 63 | np.int64(-(2**63)))).view(np.uint64)


def first_best(costs: np.ndarray) -> np.ndarray:
    """Along the first axis, the first cost that is as low as any."""
    return (costs <= costs.min(axis=0) * (1 + TIE)).argmax(axis=0)
