"""Blocks in an RDD, on classic Spark."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from spark_kmpar.data.store import Dealer, MemoryStore, Result, Task, fetched
from spark_kmpar.spark import internals
from spark_kmpar.spark.columns import arrow_type
from spark_kmpar.spark.workers import tasks

if TYPE_CHECKING:  # pyspark-client has neither
    from pyspark import RDD, SparkContext

FAN_IN = 16  # the most results that one process merges
_BYTES_PER_TASK = 512 << 20
_MOST_LOCAL_BYTES = 2 << 30


class Source(NamedTuple):
    """An RDD, and the scope of any job that may compute it: also a late one, after Spark lost a cached block."""

    rdd: "RDD"
    scope: internals.JobScope = nullcontext


class RddStore:
    def __init__(self, source: Source, level: StorageLevel, cleanup: ExitStack) -> None:
        self._rdd, self._scope = source
        self._level, self._cleanup = level, cleanup
        self._kept = cleanup.enter_context(ExitStack())
        self.partitions = self._rdd.getNumPartitions()
        self.slots = self._rdd.context.defaultParallelism

    def fold(self, task: Task[Result | None], merge: Callable[[Result, Result], Result]) -> Result | None:
        if not self.partitions:
            return None
        depth = max(1, math.ceil(math.log(self.partitions, FAN_IN)))
        results = self._map(partial(tasks.single_result, task))
        with self._scope():
            return results.treeReduce(partial(tasks.merge_present, merge), depth)

    def shuffled(self, split: Dealer, partitions: int) -> "RddStore":
        items = self._map(split).partitionBy(partitions, int).map(itemgetter(1))
        return self._holding(items)

    def split(self, deal: Dealer, count: int, parts: int) -> "list[RddStore]":
        dealt = self._map(deal).partitionBy(count * parts, int)
        shares = (internals.only_partitions(dealt, range(at, at + parts)) for at in range(0, count * parts, parts))
        return [self._holding(share.values()).cached(iter) for share in shares]

    def cached(self, transform: Task[Iterable[Any]]) -> "RddStore":
        rdd = self._map(transform).persist(as_objects(self._level)).setName("spark-kmpar blocks")
        store = self._holding(rdd)
        store._kept.callback(rdd.unpersist)
        return store

    def on_driver(self, transform: Task[Iterable[Any]]) -> MemoryStore:
        return fetched(self, transform)

    def release(self) -> None:
        self._kept.close()

    def _holding(self, rdd: "RDD") -> "RddStore":
        return RddStore(Source(rdd, self._scope), self._level, self._cleanup)

    def _map(self, task: Task[Iterable[Any]]) -> "RDD":
        return self._rdd.mapPartitions(partial(tasks.run_task, task))


def as_objects(level: StorageLevel) -> StorageLevel:
    """Blocks are bytes already, so serialising them again would only cost a copy on every pass."""
    return StorageLevel(level.useDisk, level.useMemory, level.useOffHeap, not level.useOffHeap, level.replication)


def run_on_partitions(rdd: "RDD", task: Task[Result]) -> list[Result]:
    return rdd.mapPartitions(partial(tasks.run_task, partial(tasks.single_result, task))).collect()


def task_count(nbytes: int, slots: int) -> int:
    """Few, full tasks: each costs a round trip to a Python worker on every pass."""
    return slots * max(1, -(-nbytes // (_BYTES_PER_TASK * slots)))


def arrow_batches(df: DataFrame, context: "SparkContext") -> Source | None:
    """A DataFrame's rows as Arrow record batches, if this Spark lets us have them.

    mapInArrow would need a second pool of Python workers, and a second copy of every block on its way to an RDD.
    """
    if (estimate := internals.estimated_bytes(df)) is None:
        return None
    if is_local(context):  # an unknown size is a huge one, and here more tasks cannot bring more machines
        estimate = min(estimate, _MOST_LOCAL_BYTES)
    if (found := internals.arrow_messages(df, task_count(estimate, context.defaultParallelism))) is None:
        return None
    messages, scope = found
    schema = pa.schema([(field.name, arrow_type(field.dataType)) for field in df.schema])
    return Source(messages.map(partial(tasks.read_arrow, schema)), scope)


def few_arrow_batches(df: DataFrame, most_bytes: int, row_bytes: int) -> list[pa.RecordBatch] | None:
    """All rows, if Spark expects them to fit in `most_bytes` and they do. This starts no Python worker."""
    if (estimate := internals.estimated_bytes(df)) is None or estimate > most_bytes // 2:
        return None
    most_rows = min(most_bytes // row_bytes, 2**30)
    batches = internals.collect_arrow(df.limit(most_rows + 1))
    return batches if batches and sum(batch.num_rows for batch in batches) <= most_rows else None


def is_local(context: "SparkContext") -> bool:
    return context.master == "local" or str(context.master).startswith("local[")
