"""Rounds rows and centers to bytes, and multiplies each row with the groups of centers that are chosen for it.

Centers lie in groups of whole panels. `data/byte_centers.py` names the arrays of `packed` and `tile`.
"""

import numpy as np

from spark_kmpar.kernels.byte_product import (
    CHUNK,
    HAS_SHORT_SUMS,
    PANEL,
    PANELS_PER_STEP,
    ROW_OFFSET,
    ROWS_PER_STEP,
    multiply_panel,
    multiply_panels,
)
from spark_kmpar.kernels.byte_rounding import round_to_bytes
from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.rowwise import prefetch, stage
from spark_kmpar.kernels.simd import LINE_BYTES

TERMS = 4  # of a center: |c|², its scale, |c| and the length of its rounding error
NO_CENTER = -1


@kernel
def pack_centers(
    centers: np.ndarray, units: tuple, packed: tuple, first: int, stop: int, staged: np.ndarray, rounded: np.ndarray
) -> None:
    """Fills the panels from `first` to `stop`, and their terms."""
    origin, scale, keep = units
    _, ids, panels, terms = packed
    for panel in range(first, stop):
        for lane in range(PANEL):
            center, at = ids[panel, lane], TERMS * panel
            unit = norm = error = np.float32(0)
            if center != NO_CENTER:
                stage(centers, center, origin, scale, staged, 0)
                unit, norm, error = round_to_bytes(staged, True, 0, rounded, lane)
            terms[at, lane], terms[at + 1, lane] = np.inf if center == NO_CENTER else norm * keep, unit
            terms[at + 2, lane], terms[at + 3, lane] = np.sqrt(norm), np.sqrt(error)
        for quad in range(rounded.shape[1]):
            for lane in range(PANEL):
                panels[np.uintp(panel), np.uintp(quad * PANEL + lane)] = rounded[lane, quad]


@kernel
def fill_starts(panels: np.ndarray, starts: np.ndarray) -> None:
    """Subtracts from `starts` what the rows' offset will add to each sum."""
    chunks = starts.shape[1] // PANEL
    for panel in range(len(panels)):
        for quad in range(panels.shape[1] // PANEL):
            source, target = np.uintp(quad * PANEL), np.uintp(PANEL * (4 * quad // CHUNK) if chunks > 1 else 0)
            for lane in range(np.uintp(PANEL)):
                four, start = panels[panel, source + lane], starts[panel, target + lane]
                low = np.int32(ROW_OFFSET * (np.int8(four) + np.int8(four >> 8)))
                high = np.int32(ROW_OFFSET * (np.int8(four >> 16) + np.int8(four >> 24)))
                halves = (start - low) & 0xFFFF | ((start >> 16) - high) << 16
                starts[panel, target + lane] = halves if HAS_SHORT_SUMS else start - low - high


@kernel
def round_rows(
    points: np.ndarray, rows: np.ndarray, units: tuple, staged: np.ndarray, rounded: np.ndarray, row_terms: np.ndarray
) -> None:
    """`rounded` gets the bytes of points[rows], and `row_terms` their scales, squared norms and rounding errors."""
    origin, scale, _ = units
    row_bytes = points.shape[1] * points.itemsize
    for place in range(len(rows)):
        if place + 2 < len(rows):
            for offset in range(0, row_bytes, LINE_BYTES):
                prefetch(points, rows[place + 2] * row_bytes + offset)
        stage(points, rows[place], origin, scale, staged, 0)
        unit, norm, error = round_to_bytes(staged, False, ROW_OFFSET, rounded, place)
        row_terms[place, 0], row_terms[place, 1], row_terms[place, 2] = unit, norm, np.sqrt(error)


@kernel
def multiply_chosen(rounded: np.ndarray, count: int, packed: tuple, tile: tuple) -> None:
    """Fills `products`, row after row, with the panels of each row's chosen groups."""
    edges, _, panels, _, starts = packed
    chosen, ends, jobs, products, _ = tile
    # A counting sort gives each group a list of its rows, filled up to whole steps with jobs that go nowhere.
    for group in range(len(ends)):
        ends[group] = 0
    for place in range(count):
        for choice in range(chosen.shape[1]):
            ends[chosen[place, choice]] += 1
    job = slot = 0
    for group in range(len(ends)):
        ends[group], job = job, job + ends[group]
        while job % ROWS_PER_STEP:
            jobs[job, 0], jobs[job, 1] = 0, len(products) - (edges[group + 1] - edges[group])
            job += 1
    for place in range(count):
        for choice in range(chosen.shape[1]):
            group = chosen[place, choice]
            jobs[ends[group], 0], jobs[ends[group], 1] = place, slot
            ends[group] += 1
            slot += edges[group + 1] - edges[group]
    first = 0
    for group in range(len(ends)):
        panel = edges[group]
        while panel < edges[group + 1]:
            is_wide, shift = panel + PANELS_PER_STEP <= edges[group + 1], panel - edges[group]
            for job in range(first, ends[group], ROWS_PER_STEP):
                if PANELS_PER_STEP > 1 and is_wide:
                    multiply_panels(rounded, jobs, job, panels, starts, panel, products, shift)
                else:
                    multiply_panel(rounded, jobs, job, panels, starts, panel, products, shift)
            panel += PANELS_PER_STEP if is_wide else 1
        first = ends[group] + -ends[group] % ROWS_PER_STEP
