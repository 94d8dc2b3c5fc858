"""Items as the binary cells of a DataFrame, which joined in order are a stream of pickles. Runs in Python workers."""

import io
import pickle
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from spark_kmpar.data.store import Result, Task
from spark_kmpar.spark.workers.arrow_numbers import arrow_numbers
from spark_kmpar.spark.workers.tasks import run_task

# Spark batches by rows. With a block in each row, its buffers grow to a whole partition, and passes take twice as long.
CELL_BYTES = 1024


def to_small_cells(task: Task[Iterable[Any]], source: Iterable[Any]) -> Iterator[pa.RecordBatch]:
    """The items that `task` yields, each cut into many rows, whose order must not change."""
    for item in run_task(task, source):
        yield pa.record_batch([_cells(item, CELL_BYTES)], names=["item"])


def to_targeted_cells(
    task: Task[Iterable[tuple[int, Any]]], source: Iterable[Any], size: int | None = None
) -> Iterator[pa.RecordBatch]:
    """The (target, item) pairs that `task` yields. Without a `size` each is one row, which shuffles need."""
    for target, item in run_task(task, source):
        cells = _cells(item, size)
        yield pa.record_batch([arrow_numbers(np.full(len(cells), target, np.int32)), cells], names=["target", "item"])


def from_cells(task: Task[Result], batches: Iterable[pa.RecordBatch]) -> Result:
    """Runs `task` on the items in the column `item`."""
    stream = io.BufferedReader(_Joined(_contents(batch.column("item")) for batch in batches if batch.num_rows))
    return task(pickle.load(stream) for _ in iter(stream.peek, b""))


def _cells(item: Any, size: int | None = None) -> pa.Array:
    pickled = pickle.dumps(item, protocol=5)
    offsets = np.append(np.arange(0, len(pickled), size or len(pickled)), len(pickled)).astype(np.int32)
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(pickled)])


def _contents(cells: pa.Array) -> pa.Buffer:
    _, offsets, contents = cells.buffers()
    ends = np.frombuffer(offsets, np.int64 if pa.types.is_large_binary(cells.type) else np.int32)
    return contents[ends[cells.offset] : ends[cells.offset + len(cells)]]


class _Joined(io.RawIOBase):
    """Buffers, none of them empty, read as one file."""

    def __init__(self, buffers: Iterable[pa.Buffer]) -> None:
        self._buffers, self._left = iter(buffers), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        self._left = self._left or memoryview(next(self._buffers, b"")).cast("B")
        count = min(len(target), len(self._left))
        target[:count], self._left = self._left[:count], self._left[count:]
        return count
