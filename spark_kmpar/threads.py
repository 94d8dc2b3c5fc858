"""Spreads calls over this machine's cores. Kernels release the GIL, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

VALUES_WORTH_A_THREAD = 1 << 17  # in a kernel that does little with each

_POOL_NAME = "kmpar"


def core_count() -> int:
    """The threads to use here. Spark sets OMP_NUM_THREADS on executors to the task's share of the cores."""
    if threading.current_thread().name.startswith(_POOL_NAME):
        return 1  # a pool thread that waited for the pool would deadlock
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdigit():
        return max(1, int(limit))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process_id: int, size: int) -> ThreadPoolExecutor:
    """One pool per process: threads do not survive a fork."""
    return ThreadPoolExecutor(size, thread_name_prefix=_POOL_NAME)


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on all cores. Results come in order, and only a few wait in memory at a time."""
    cores = core_count()
    if cores == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(_pool(os.getpid(), cores).submit(function, item))
        if len(pending) > 2 * cores:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_ranges(function: Callable[[int, int], object], count: int, most_parts: int) -> None:
    """Calls function(first, stop) on a part of range(count) for each core, but on at most `most_parts`."""
    parts = min(most_parts, core_count()) if most_parts > 1 else 1
    if parts == 1:
        function(0, count)
    else:
        list(map_threads(lambda part: function(count * part // parts, count * (part + 1) // parts), range(parts)))
