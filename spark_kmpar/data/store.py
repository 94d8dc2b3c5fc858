"""Where blocks live. A Dataset needs a few operations of it, which memory, an RDD and a DataFrame all offer."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from operator import add
from typing import Any, Protocol, TypeVar

from spark_kmpar.threads import map_threads

Result = TypeVar("Result")

Task = Callable[[Iterable[Any]], Result]  # runs on the items of one partition
Dealer = Task[Iterable[tuple[int, Any]]]  # yields items, each after the number of the partition that it goes to


class Store(Protocol):
    """Picklable items in partitions."""

    @property
    def partitions(self) -> int: ...

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""

    def fold(self, task: Task[Result | None], merge: Callable[[Result, Result], Result]) -> Result | None:
        """Runs `task` on each partition and merges the results that are not None, in any order."""

    def shuffled(self, split: Dealer, partitions: int) -> "Store":
        """Sends each (target, item) that `split` yields to the partition `target`. The result is read once."""

    def split(self, deal: Dealer, count: int, parts: int) -> "Sequence[Store]":
        """`count` stores that can be read again and again, and are released together.

        Each gets `parts` successive targets of `deal`, in as many partitions.
        """

    def cached(self, transform: Task[Iterable[Any]]) -> "Store":
        """The items that `transform` yields for each partition, kept for many passes."""

    def on_driver(self, transform: Task[Iterable[Any]]) -> "MemoryStore":
        """As `cached`, but the items come to this process."""

    def release(self) -> None:
        """Frees what this store keeps, ahead of the end of the fit."""


def merged(results: Iterable[Result | None], merge: Callable[[Result, Result], Result]) -> Result | None:
    """Merges the results that are not None."""
    present = (result for result in results if result is not None)
    first = next(present, None)
    return None if first is None else reduce(merge, present, first)


def fetched(store: Store, transform: Task[Iterable[Any]]) -> "MemoryStore":
    """`on_driver` in one job, whose results are the items."""
    return MemoryStore.of(store.fold(partial(_listed, transform), add) or [])


def _listed(transform: Task[Iterable[Any]], items: Iterable[Any]) -> list[Any]:
    return list(transform(items))


class MemoryStore:
    """Items in this process. Partitions run on all cores."""

    slots = 1  # rows need no rebalancing here, since a block is a partition

    def __init__(self, parts: Sequence[Sequence[Any]]) -> None:
        self._parts = parts

    @classmethod
    def of(cls, items: Sequence[Any], most_partitions: int = 64) -> "MemoryStore":
        count = max(1, min(len(items), most_partitions))
        return cls([items[part::count] for part in range(count)])

    @property
    def partitions(self) -> int:
        return len(self._parts)

    def fold(self, task: Task[Result | None], merge: Callable[[Result, Result], Result]) -> Result | None:
        return merged(self._run(task), merge)

    def shuffled(self, split: Dealer, partitions: int) -> "MemoryStore":
        targets: list[list[Any]] = [[] for _ in range(partitions)]
        for pieces in self._run(lambda items: list(split(items))):
            for target, item in pieces:
                targets[target].append(item)
        return MemoryStore(targets)

    def split(self, deal: Dealer, count: int, parts: int) -> "list[MemoryStore]":
        dealt = self.shuffled(deal, count * parts)._parts
        return [MemoryStore(dealt[first : first + parts]) for first in range(0, count * parts, parts)]

    def cached(self, transform: Task[Iterable[Any]]) -> "MemoryStore":
        return MemoryStore.of([item for items in self._run(lambda items: list(transform(items))) for item in items])

    on_driver = cached

    def release(self) -> None:
        self._parts = []

    def _run(self, task: Task[Result]) -> Iterable[Result]:
        # A lone partition runs in this thread, which leaves its kernels free to use all cores.
        return map_threads(task, self._parts) if len(self._parts) > 1 else map(task, self._parts)
