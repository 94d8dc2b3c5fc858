"""Whether the search on all rows suits the data, and where it starts."""

import math
from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.byte_centers import MOST_COLUMNS, Units
from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import assigned_distances
from spark_kmpar.data.grouped_index import GroupedIndex
from spark_kmpar.data.matrix import Matrix, is_sparse, read_only, rounded, squared_norms, to_dense
from spark_kmpar.data.screens import median_of, scale_for
from spark_kmpar.kmeans.batch_search import recipe
from spark_kmpar.kmeans.oversample import Candidates, first_round_with_spares
from spark_kmpar.kmeans.polish import Polished
from spark_kmpar.kmeans.settings import Settings
from spark_kmpar.kmeans.summarize import is_sample_thin

_ROWS_FOR_ORIGIN = 64


@dataclass(frozen=True)
class Seeds:
    points: np.ndarray
    weights: np.ndarray  # of the rows that each is sure to serve
    hashes: np.ndarray | None = None  # if the seeds are rows

    @classmethod
    def picked_by(cls, candidates: Candidates) -> "Seeds":
        assert candidates.rows is not None
        return cls(to_dense(candidates.points), rounded(candidates.rows.all_weights()), candidates.rows.hashes)

    @classmethod
    def of_usual_weight(cls, rows: np.ndarray, data: Dataset) -> "Seeds":
        return cls(rows, np.full(len(rows), rounded(data.total_weight / data.distinct)))

    @classmethod
    def after(cls, polished: Polished, data: Dataset) -> "Seeds":
        return cls(data.space.forward(polished.centers), rounded(polished.measurement.weights))


@dataclass(frozen=True)
class Outlook:
    """What the first round shows of data that suits the search."""

    units: Units
    test_rows: ByteRows  # a few rows that are no seeds
    cost: float  # of the round's picks, as those rows estimate it
    has_clusters: bool  # about k clear ones


def look_at_data(data: Dataset, settings: Settings) -> tuple[Candidates | None, Outlook | None]:
    """The first round of k-means||, if it took one to decide; and an Outlook, if the search suits the data."""
    k = settings.k
    if settings.plain or settings.medoids or not settings.criterion.is_k_means or k < recipe.FEWEST_CENTERS:
        return None, None
    if data.dimension > MOST_COLUMNS or not is_sample_thin(k, data.dimension, data.distinct):
        return None, None
    # The count of picks is about Poisson, so four deviations more make sure of the test rows.
    candidates, spares = first_round_with_spares(data, k, recipe.TEST_ROWS + int(4 * math.sqrt(k)), settings.seed)
    picks: Matrix = candidates.points
    if len(candidates) < k or 2 * spares.shape[0] < recipe.TEST_ROWS or is_sparse(picks) or is_sparse(spares):
        return candidates, None

    origin = median_of(spares[:_ROWS_FOR_ORIGIN])
    units = Units(origin, scale_for(read_only(picks), origin))
    test_rows = ByteRows.of(spares, np.ones(len(spares)), units)
    halves = [(half, GroupedIndex.in_one_group(half, units)) for half in np.array_split(picks, 2)]
    by_halves = np.array([assigned_distances(spares, index.nearest(test_rows).labels, half) for half, index in halves])
    # Spares are drawn by their cost from the start, so a plain mean of ratios to that estimates a ratio of costs.
    before, after = squared_norms(spares - candidates.start), by_halves.min(axis=0)
    left, left_by_half = np.mean(after / before), np.mean(by_halves / before)
    is_blurred = test_rows.squared_errors(units) >= recipe.MOST_ROUNDING * after
    if left < recipe.LEAST_COST_LEFT or is_blurred.mean() > 0.5:
        return candidates, None
    has_clusters = bool(left_by_half > recipe.MOST_HALVING_LOSS * left)
    return candidates, Outlook(units, test_rows, float(left * candidates.costs[0]), has_clusters)
