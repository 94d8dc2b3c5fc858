"""Centers in 8 bits, and the working space in which kernels compare rows with them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spark_kmpar.data.matrix import read_only
from spark_kmpar.kernels import byte_panels
from spark_kmpar.kernels.byte_product import CHUNK, HAS_SHORT_SUMS, PANEL, ROWS_PER_STEP
from spark_kmpar.kernels.byte_screen import screen_bytes
from spark_kmpar.kernels.rowwise import STEP
from spark_kmpar.kernels.simd import aligned, aligned_empty
from spark_kmpar.threads import VALUES_WORTH_A_THREAD, in_ranges

MOST_COLUMNS = 1 << 16  # as many products of two bytes still fit an int32
ROWS_PER_GROUP = 48  # in a tile; they share one reading of the group's centers

_CENTERS_AT_ONCE = 1024  # in an exact scan: their products with a tile of rows stay in the cache
_MOST_SCAN_ROWS = 384  # in a tile, once the centers have outgrown the cache and must come from memory for each


class Units(NamedTuple):
    """Rows and centers are rounded as (x - origin) × scale."""

    origin: np.ndarray
    scale: float
    keep: float = 1.0  # shrinks squared norms by their worst rounding error, so that a screen's scores are lower bounds


class _Tile(NamedTuple):
    chosen: np.ndarray  # the groups that each row is compared with
    ends: np.ndarray  # of each group's jobs
    jobs: np.ndarray  # a row, and the slot of its products with the group
    products: np.ndarray  # a panel's in each slot
    scores: np.ndarray  # of one row


def room_for_rows(count: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For one row in float32, and for the bytes and the terms of `count` rows."""
    padded = width + -width % STEP
    staged, rounded = aligned_empty((1, padded), np.float32), aligned_empty((count, padded // 4), np.int32)
    return staged, rounded, np.empty((count, 3), np.float32)


class ByteCenters:
    """Groups of panels. All that is pickled is the same on every CPU."""

    def __init__(self, edges: np.ndarray, ids: np.ndarray, panels: np.ndarray, terms: np.ndarray) -> None:
        self._edges = edges  # each group's first panel, and the end
        self._ids = ids  # the center in each lane of each panel
        self._panels, self._terms = aligned(panels), aligned(terms)

    @classmethod
    def of(cls, centers: np.ndarray, units: Units, groups: np.ndarray | None = None) -> "ByteCenters":
        """`groups` numbers each center's group, without gaps. By default, there is one."""
        edges, ids = _panel_places(np.zeros(len(centers), np.intp) if groups is None else groups)
        width = centers.shape[1]
        panels = aligned_empty((len(ids), (width + -width % STEP) // 4 * PANEL), np.int32)
        packed = edges, ids, panels, aligned_empty((len(ids) * byte_panels.TERMS, PANEL), np.float32)

        def pack(first: int, stop: int) -> None:
            staged, rounded, _ = room_for_rows(PANEL, width)
            rounded.fill(0)
            byte_panels.pack_centers(read_only(centers), tuple(units), packed, first, stop, staged, rounded)

        in_ranges(pack, len(ids), centers.size // VALUES_WORTH_A_THREAD)
        return cls(*packed)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return ByteCenters, (self._edges, self._ids, self._panels, self._terms)

    @property
    def group_count(self) -> int:
        return len(self._edges) - 1

    @cached_property
    def packed(self) -> tuple[np.ndarray, ...]:
        """As kernels take it, with what this CPU's sums start at."""
        chunks = -(-4 * self._panels.shape[1] // (PANEL * CHUNK)) if HAS_SHORT_SUMS else 1
        starts = np.zeros((len(self._ids), chunks * PANEL), np.int32)
        byte_panels.fill_starts(self._panels, starts)
        return self._edges, self._ids, self._panels, self._terms, starts

    def tile(self, rows: int, choices: int = 1) -> tuple[np.ndarray, ...]:
        """Room to compare so many rows with so many groups each."""
        slots, groups = int(np.sort(np.diff(self._edges))[-choices:].sum()), self.group_count
        tile = _Tile(
            chosen=np.zeros((rows, choices), np.int32),
            ends=np.empty(groups, np.intp),
            jobs=np.empty((rows * choices + groups * ROWS_PER_STEP, 2), np.int32),
            products=aligned_empty(((rows + 1) * slots, PANEL), np.int32),
            scores=aligned_empty((slots + 1, PANEL), np.float32),
        )
        return tuple(tile)


class ByteScreen:
    """Exact nearest centers, with bytes in front of float64."""

    def __init__(self, centers: np.ndarray, units: Units) -> None:
        self._centers, self._units = centers, tuple(units)
        self._bytes = ByteCenters.of(centers, units, np.arange(len(centers)) // _CENTERS_AT_ONCE)

    def scan(self, points: np.ndarray, rows: np.ndarray, with_runner_up: bool, found: tuple) -> None:
        size = max(1, min(len(rows), ROWS_PER_GROUP * (1 + self._bytes.group_count // 4), _MOST_SCAN_ROWS))
        tile, room = self._bytes.tile(size), room_for_rows(size, points.shape[1])
        screen_bytes(points, rows, self._centers, self._units, self._bytes.packed, tile, room, with_runner_up, found)


def _panel_places(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lays the groups end to end, each in whole panels."""
    sizes, order = np.bincount(groups), np.argsort(groups.astype(np.min_scalar_type(len(groups))), kind="stable")
    edges = np.concatenate([[0], np.cumsum(-(-sizes // PANEL))])
    gaps_before = edges[:-1] * PANEL - (np.cumsum(sizes) - sizes)
    ids = np.full(edges[-1] * PANEL, byte_panels.NO_CENTER)
    ids[np.arange(len(groups)) + np.repeat(gaps_before, sizes)] = order
    return edges, ids.reshape(-1, PANEL)
