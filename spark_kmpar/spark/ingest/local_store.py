"""Blocks in Spark's scratch folder, for a local master.

All tasks run on this machine, so they can map blocks from the page cache instead of having the JVM push them through
a socket on every pass. Any task can read any block, which also evens out skewed partitions for free.
"""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from pyspark import StorageLevel

from spark_kmpar.data.store import Dealer, MemoryStore, Task
from spark_kmpar.spark.ingest.rdd_store import RddStore, Source, run_on_partitions, task_count
from spark_kmpar.spark.workers import item_files, tasks

if TYPE_CHECKING:
    from pyspark import RDD


class LocalStore(RddStore):
    def __init__(
        self,
        source: Source,
        task: Dealer,
        root: str,
        cleanup: ExitStack,
        partitions: int | None = None,
    ) -> None:
        """Stores under `root` the (target, item) pairs that `task` yields. Without `partitions`, they are dealt out."""
        scratch = tempfile.TemporaryDirectory(prefix="kmpar-", dir=root, ignore_cleanup_errors=True)
        write = partial(item_files.write_items, task, cleanup.enter_context(scratch))
        with source.scope():
            written = run_on_partitions(source.rdd, partial(tasks.result_or_refusal, write))
        self._root, self._context = root, source.rdd.context
        self._folders: dict[str, int] = {}
        items = self.nbytes = 0
        for folder, count, size in tasks.raise_refusal(written):
            self._folders[folder] = 0 if partitions else items  # dealing goes on where the last task left off
            items, self.nbytes = items + count, self.nbytes + size
        self._parts = partitions or max(1, min(task_count(self.nbytes, self._context.defaultParallelism), items))
        super().__init__(Source(self._read(range(self._parts))), StorageLevel.DISK_ONLY, cleanup)
        self._kept.callback(scratch.cleanup)

    def shuffled(self, split: Dealer, partitions: int | None) -> "LocalStore":
        return LocalStore(Source(self._rdd), split, self._root, self._cleanup, partitions)

    def split(self, deal: Dealer, count: int, parts: int) -> list[RddStore]:
        dealt, stores = self.shuffled(deal, count * parts), []
        for first in range(0, count * parts, parts):
            stores.append(RddStore(Source(dealt._read(range(first, first + parts))), self._level, self._cleanup))
            stores[-1]._kept.callback(dealt.release)
        return stores

    def cached(self, transform: Task[Iterable[Any]]) -> "LocalStore":
        return self.shuffled(partial(tasks.numbered, transform), None)

    def on_driver(self, transform: Task[Iterable[Any]]) -> MemoryStore:
        in_files = self.cached(transform)  # spares the JVM's heap
        here = in_files.in_memory()
        in_files.release()
        return here

    def in_memory(self) -> MemoryStore:
        """The same items, read by this process."""
        return MemoryStore.of(list(item_files.read_items(self._folders, 1, 0, mapped=False)))

    def _read(self, parts: range) -> "RDD":
        read = partial(item_files.read_items, self._folders, self._parts)
        return self._context.parallelize(parts, len(parts)).flatMap(read)
