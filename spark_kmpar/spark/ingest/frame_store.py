"""Blocks in a DataFrame, by public calls alone: for Spark Connect, and wherever else RDDs cannot be had."""

import pickle
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_kmpar.data.store import Dealer, MemoryStore, Result, Task, fetched, merged
from spark_kmpar.spark.ingest.rdd_store import FAN_IN, as_objects, task_count
from spark_kmpar.spark.workers import tasks
from spark_kmpar.spark.workers.item_cells import CELL_BYTES, from_cells, to_small_cells, to_targeted_cells

_TARGETED = "target int, item binary"


class FrameStore:
    def __init__(self, frame: DataFrame, partitions: int, slots: int, level: StorageLevel, cleanup: ExitStack) -> None:
        self._frame, self._level, self._cleanup = frame, level, cleanup
        self._kept = cleanup.enter_context(ExitStack())
        self.partitions, self.slots, self.is_cached = partitions, slots, False

    @classmethod
    def ingest(cls, df: DataFrame, pack: Task[Iterable[Any]], level: StorageLevel, cleanup: ExitStack) -> "FrameStore":
        """Caches the items that `pack` makes of each partition's Arrow batches."""
        store = cls(_in_small_cells(df, pack), 1, 1, level, cleanup)._persisted()
        partitions, cells = _partitions_and_rows(store._frame)
        # Connect does not tell how many cores there are, but gives a range a partition for each.
        store.slots = _partitions_and_rows(df.sparkSession.range(1 << 16))[0]
        store.partitions = min(partitions, task_count(cells * CELL_BYTES, store.slots))
        store._frame = store._frame.coalesce(store.partitions)
        return store

    def fold(self, task: Task[Result | None], merge: Callable[[Result, Result], Result]) -> Result | None:
        results, count = _results(self._frame, partial(from_cells, task)), self.partitions
        while count > FAN_IN:
            count = -(-count // FAN_IN)
            results = _results(results.repartition(count), partial(from_cells, partial(merged, merge=merge)))
        return merged(_collected(results), merge)

    def shuffled(self, split: Dealer, partitions: int) -> "FrameStore":
        # Hashing may send two targets to one partition, which is harmless: each target still arrives whole.
        frame = _in_whole_cells(self._frame, partial(from_cells, split)).repartition(partitions, "target")
        return FrameStore(frame, partitions, self.slots, self._level, self._cleanup)

    def split(self, deal: Dealer, count: int, parts: int) -> "list[FrameStore]":
        # A query would run a shuffle anew. A cached frame skips its batches that hold none of the wanted targets.
        cells = partial(to_targeted_cells, partial(from_cells, deal), size=CELL_BYTES)
        dealt = self._holding(self._frame.mapInArrow(cells, _TARGETED))._persisted()
        if dealt.is_cached:
            dealt._frame.count()  # fills the cache on all cores; a share has only a few tasks
        stores, tasks_each = [], parts if dealt.is_cached else self.partitions
        for first in range(0, count * parts, parts):
            share = dealt._frame.where(sql.col("target").between(first, first + parts - 1)).coalesce(tasks_each)
            stores.append(FrameStore(share, tasks_each, self.slots, self._level, self._cleanup))
            stores[-1]._kept.callback(dealt.release)
        return stores

    def cached(self, transform: Task[Iterable[Any]]) -> "FrameStore":
        return self._holding(_in_small_cells(self._frame, partial(from_cells, transform)))._persisted()

    def on_driver(self, transform: Task[Iterable[Any]]) -> MemoryStore:
        return fetched(self, transform)

    def release(self) -> None:
        self._kept.close()

    def _holding(self, frame: DataFrame) -> "FrameStore":
        return FrameStore(frame, self.partitions, self.slots, self._level, self._cleanup)

    def _persisted(self) -> "FrameStore":
        with suppress(PySparkException):  # serverless platforms refuse caching, so each pass reads the input again
            self._kept.callback(self._frame.persist(as_objects(self._level)).unpersist)
            self.is_cached = True
        return self


def run_on_batches(df: DataFrame, task: Task[Result]) -> list[Result]:
    """What `task` returns for each partition's Arrow batches."""
    return _collected(_results(df, task))


def _partitions_and_rows(frame: DataFrame) -> tuple[int, int]:
    last, rows = frame.select(sql.spark_partition_id().alias("id")).selectExpr("max(id)", "count(*)").collect()[0]
    return 1 + (last or 0), rows


def _in_small_cells(frame: DataFrame, task: Task[Iterable[Any]]) -> DataFrame:
    return frame.mapInArrow(partial(to_small_cells, task), "item binary")


def _in_whole_cells(frame: DataFrame, task: Dealer) -> DataFrame:
    return frame.mapInArrow(partial(to_targeted_cells, task), _TARGETED)


def _results(frame: DataFrame, task: Task[Any]) -> DataFrame:
    return _in_whole_cells(frame, partial(tasks.numbered, partial(tasks.single_result, task)))


def _collected(results: DataFrame) -> list[Any]:
    return [pickle.loads(row.item) for row in results.collect()]
