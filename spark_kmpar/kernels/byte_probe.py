"""Likely nearest centers, from bytes alone: a row is compared only with the groups whose anchors are nearest to it.

Products of bytes are exact and no step is fused, so every CPU gives the same answer.
"""

from typing import Any

import numpy as np

from spark_kmpar.kernels.byte_panels import TERMS, multiply_chosen
from spark_kmpar.kernels.byte_product import PANEL
from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.panels import (
    bit_count,
    filled,
    lanes_within,
    load_panel,
    lowest_bit,
    product_plus,
    smallest,
    store_panel,
)
from spark_kmpar.kernels.simd import where_less

_MOST_HALVINGS = 64


@kernel
def probe_groups(
    rounded: np.ndarray,
    row_terms: np.ndarray,
    packed: tuple,
    tile: tuple,
    anchors: tuple,
    anchor_tile: tuple,
    labels: np.ndarray,
    distances: np.ndarray,
) -> None:
    """`distances` gets two for each row: the squared ones to its center and to the runner-up."""
    size = len(tile[0])
    for start in range(0, len(rounded), size):
        count = size if start + size < len(rounded) else len(rounded) - start
        multiply_chosen(rounded[start:], count, anchors, anchor_tile)
        choose_groups(row_terms[start:], count, anchors, anchor_tile, tile[0])
        multiply_chosen(rounded[start:], count, packed, tile)
        pick_two(row_terms[start:], count, packed, tile, labels[start:], distances[start:])


@kernel
def _scores(by_product: Any, products: np.ndarray, slot: int, terms: np.ndarray, panel: int) -> Any:
    """|c|² - 2x·c for the centers of a panel."""
    factor = product_plus(by_product, load_panel(terms, TERMS * panel + 1), filled(-0.0))
    return product_plus(factor, load_panel(products, slot), load_panel(terms, TERMS * panel))


@kernel
def choose_groups(row_terms: np.ndarray, count: int, anchors: tuple, tile: tuple, chosen: np.ndarray) -> None:
    """Each row's nearest anchors, by their 8-bit scores. Halving a range of scores finds the limit that they are in."""
    terms, products, scores = anchors[3], tile[3], tile[4]
    panels, wanted = len(terms) // TERMS, chosen.shape[1]
    for place in range(count):
        by_product, zero = filled(-2 * row_terms[place, 0]), filled(0.0)
        lowest, highest = filled(np.inf), filled(-np.inf)
        for panel in range(panels):
            score = _scores(by_product, products, place * panels + panel, terms, panel)
            store_panel(scores, panel, score)
            lowest = where_less(score, lowest, score, lowest)
            highest = where_less(highest, score, where_less(score, filled(np.inf), score, highest), highest)
        low, limit = smallest(lowest), -smallest(product_plus(highest, filled(-1.0), zero))
        for _ in range(_MOST_HALVINGS):
            middle, within = (low + limit) * np.float32(0.5), 0
            for panel in range(panels):
                within += bit_count(lanes_within(load_panel(scores, panel), middle))
            low, limit = (middle, limit) if within < wanted else (low, middle)
            if within == wanted:
                break
        taken = 0
        for panel in range(panels):
            waiting = lanes_within(load_panel(scores, panel), limit)
            while waiting and taken < wanted:
                chosen[place, taken] = panel * PANEL + lowest_bit(waiting)
                waiting &= waiting - 1
                taken += 1


@kernel
def pick_two(
    row_terms: np.ndarray, count: int, packed: tuple, tile: tuple, labels: np.ndarray, distances: np.ndarray
) -> None:
    edges, ids, _, terms, _ = packed
    chosen, _, _, products, spare = tile
    slot = 0
    for place in range(count):
        by_product = filled(-2 * row_terms[place, 0])
        best, second, where = filled(np.inf), filled(np.inf), filled(0.0)
        for choice in range(chosen.shape[1]):
            for panel in range(edges[chosen[place, choice]], edges[chosen[place, choice] + 1]):
                score = _scores(by_product, products, slot, terms, panel)
                loser = where_less(score, best, best, score)
                second = where_less(loser, second, loser, second)
                where = where_less(score, best, filled(panel), where)
                best = where_less(score, best, score, best)
                slot += 1
        least = smallest(best)
        lane = lowest_bit(lanes_within(best, least))
        store_panel(spare, 0, where)
        labels[place] = ids[np.intp(spare[0, lane]), lane]
        distances[place, 0] = row_terms[place, 1] + least
        distances[place, 1] = row_terms[place, 1] + smallest(where_less(filled(least), best, best, second))
