"""Nearest centers of wide rows: an 8-bit product rules out nearly all centers, and float64 decides among the rest.

If x and c round to x̂ and ĉ with errors e and f, then x·c - x̂·ĉ = e·c + x̂·f, which is at most |e||c| + (|x| + |e|)|f|.
That makes a lower bound of each distance. Only a center whose bound is within the best exact distance is measured.
"""

import numpy as np

from spark_kmpar.kernels.byte_panels import NO_CENTER, TERMS, multiply_chosen, round_rows
from spark_kmpar.kernels.dense import LARGEST_SAFE_NORM, UNDERFLOW
from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.panels import filled, lanes_within, load_panel, lowest_bit, smallest, store_panel
from spark_kmpar.kernels.rowwise import squared_gap
from spark_kmpar.kernels.simd import multiply_add, where_less


@kernel
def screen_bytes(
    points: np.ndarray,
    rows: np.ndarray,
    centers: np.ndarray,
    units: tuple,
    packed: tuple,
    tile: tuple,
    room: tuple[np.ndarray, np.ndarray, np.ndarray],
    with_runner_up: bool,
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """`found` gets the nearest center of points[rows], and the squared distances to it and, if asked, to the next.

    A tile of rows meets one group of centers at a time, which keeps the products in the cache. `room` takes its rows
    as `round_rows` leaves them.
    """
    staged, rounded, row_terms = room
    for start in range(0, len(rows), len(rounded)):
        some = rows[start : start + len(rounded)]
        round_rows(points, some, units, staged, rounded, row_terms)
        for group in range(len(packed[0]) - 1):
            for place in range(len(some)):
                tile[0][place, 0] = group
            multiply_chosen(rounded, len(some), packed, tile)
            settle(points, some, row_terms, centers, units, packed, tile, with_runner_up, found, start, group)


@kernel
def settle(
    points: np.ndarray,
    rows: np.ndarray,
    row_terms: np.ndarray,
    centers: np.ndarray,
    units: tuple,
    packed: tuple,
    tile: tuple,
    with_runner_up: bool,
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
    start: int,
    group: int,
) -> None:
    """Turns each row's products with a group into bounds, and measures the centers that they do not rule out."""
    _, scale, keep = units
    edges, ids, _, terms, _ = packed
    _, _, _, products, bounds = tile
    labels, squared, runner_up = found
    first, panels = edges[group], edges[group + 1] - edges[group]
    for place in range(len(rows)):
        unit, norm, error = row_terms[place, 0], row_terms[place, 1], row_terms[place, 2]
        by_product, by_length = filled(-2 * unit), filled(-2 * error)
        by_error, zero = filled(-2 * (np.sqrt(norm) + error)), filled(-0.0)
        lowest, where = filled(np.inf), zero
        for panel in range(panels):
            at = TERMS * (first + panel)
            bound = multiply_add(by_length, load_panel(terms, at + 2), load_panel(terms, at))
            bound = multiply_add(by_error, load_panel(terms, at + 3), bound)
            factor = multiply_add(by_product, load_panel(terms, at + 1), zero)
            bound = multiply_add(factor, load_panel(products, place * panels + panel), bound)
            store_panel(bounds, panel, bound)
            where = where_less(bound, lowest, filled(panel), where)
            lowest = where_less(bound, lowest, bound, lowest)
        store_panel(bounds, panels, where)

        # The lowest bound goes first, and for a runner-up the lowest of another lane: they rule out the most.
        at = start + place
        label, best, second = (labels[at], squared[at], runner_up[at]) if group else (0, np.inf, np.inf)
        is_safe = norm < LARGEST_SAFE_NORM
        hopefuls, scanned, waiting = (1 + with_runner_up) * is_safe, -1, 0
        while True:
            reach = (second if with_runner_up else best) * scale * scale
            limit = np.float32(reach * (2 - keep) - norm * keep + UNDERFLOW)
            if hopefuls:
                hopefuls, least = hopefuls - 1, smallest(lowest)
                if least > limit and hopefuls == with_runner_up:
                    break
                lane = lowest_bit(lanes_within(lowest, least))
                panel = int(bounds[panels, lane])
                lowest = where_less(filled(least), lowest, lowest, filled(np.inf))
            else:
                while not waiting and scanned + 1 < panels:
                    scanned += 1
                    waiting = lanes_within(load_panel(bounds, scanned), limit if is_safe else np.inf)
                if not waiting:
                    break
                panel, lane = scanned, lowest_bit(waiting)
                waiting &= waiting - 1
            center = ids[first + panel, lane]
            if center == NO_CENTER or (is_safe and (bounds[panel, lane] > limit or bounds[panel, lane] == np.inf)):
                continue
            bounds[panel, lane], distance = np.inf, squared_gap(points, rows[place], centers, center)
            if distance < best or (distance == best and center < label):
                label, best, second = center, distance, best
            elif distance < second:
                second = distance
        labels[at], squared[at], runner_up[at] = label, best, second
