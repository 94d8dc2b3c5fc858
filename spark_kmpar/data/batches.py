"""The rows in batches, each a range of a hash of their values, so that no partitioning changes which rows share one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import add

import numpy as np

from spark_kmpar.data.block import Block, PackedBlock
from spark_kmpar.data.byte_centers import Units
from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.matrix import to_dense
from spark_kmpar.data.sampling import coins
from spark_kmpar.data.space import Space
from spark_kmpar.data.store import MemoryStore, Result, Store, merged
from spark_kmpar.threads import map_threads

_BYTES_BESIDE_A_ROW = 20  # its terms and its weight


@dataclass(frozen=True)
class Batching:
    count: int  # of hash ranges
    wanted: int  # the first so many are kept
    most_tasks: int  # for one batch
    salt: int

    def numbers(self, hashes: np.ndarray, parts: int = 1) -> np.ndarray:
        """Each row's batch or, with `parts` for each, its part."""
        return (coins(hashes, self.salt) * (self.count * parts)).astype(np.intp)


@dataclass(frozen=True)
class Batch:
    store: Store

    def map_reduce(self, mapper: Callable[[ByteRows], Result]) -> Result | None:
        """`mapper` gets all of a task's rows at once, and results are added up. An empty batch gives None."""
        return self.store.fold(partial(_map_all, mapper), add)


@contextmanager
def in_batches(data: Dataset, batching: Batching, units: Units) -> Iterator[list[Batch]]:
    """One pass rounds the rows to bytes and deals them out. A step then reads only its own rows.

    Batches stay with the executors, unless they are small enough for the driver.
    """
    nbytes = data.rows * batching.wanted / batching.count * (data.dimension + _BYTES_BESIDE_A_ROW)
    is_small, data.passes.count = nbytes <= data.driver_bytes, data.passes.count + 1
    parts = 1 if is_small else min(data.store.slots, batching.most_tasks)
    deal = partial(_deal, space=data.space, units=units, batching=batching, parts=parts)
    stores: Sequence[Store]
    if is_small:
        stores = data.store.on_driver(deal).split(iter, batching.wanted, parts)
    else:
        stores = data.store.split(deal, batching.wanted, parts)
    try:
        yield list(map_threads(_as_batch, stores))
    finally:
        for store in stores:
            store.release()


def _deal(
    blocks: Iterable[PackedBlock], space: Space, units: Units, batching: Batching, parts: int
) -> Iterator[tuple[int, ByteRows]]:
    pieces, targets = defaultdict(list), batching.wanted * parts
    for block in (Block(packed, space) for packed in blocks if len(packed)):
        numbers = batching.numbers(block.packed.hashes, parts)
        numbers[(numbers > targets) | (block.weights == 0)] = targets  # sorted last, and left out
        order = np.argsort(numbers.astype(np.min_scalar_type(targets)), kind="stable")
        edges = np.searchsorted(numbers[order], np.arange(targets + 1))
        rows = ByteRows.of(to_dense(block.narrow), block.weights, units, order[: edges[-1]])
        for target, (first, stop) in enumerate(pairwise(edges.tolist())):
            if first < stop:
                pieces[target].append(rows[first:stop])
    return ((target, ByteRows.joined(some)) for target, some in pieces.items())


def _as_batch(store: Store) -> Batch:
    """In memory, a batch's pieces are joined once. Spark would have to carry the result as one huge item."""
    if not isinstance(store, MemoryStore):
        return Batch(store)
    joined = store.cached(_gather)
    store.release()
    return Batch(joined)


def _gather(pieces: Iterable[ByteRows]) -> list[ByteRows]:
    return [ByteRows.joined(some)] if (some := list(pieces)) else []


def _map_all(mapper: Callable[[ByteRows], Result], pieces: Iterable[ByteRows]) -> Result | None:
    return merged(map(mapper, _gather(pieces)), add)
