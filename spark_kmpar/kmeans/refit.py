"""A fit that follows an earlier one: it goes on from those centers if that is no worse, and keeps their ids.

After a search on the sample, the choice is made there too, and only a change of ids costs one more pass. After a search
on all rows, it is made by exact costs.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import rounded, squared_norms
from spark_kmpar.errors import InputError, counted
from spark_kmpar.kmeans.drift import Baseline, ClusterDrift, Drift, size_shift
from spark_kmpar.kmeans.lloyd import Clustering
from spark_kmpar.kmeans.matching import match_centers
from spark_kmpar.kmeans.measure import Measurement, measure
from spark_kmpar.kmeans.polish import Polished, polish
from spark_kmpar.kmeans.result import Centers
from spark_kmpar.kmeans.settings import Settings

_TIE = 1e-4  # costs this close count as equal, as the descent on the sample stops at such gains
_TIE_ON_ALL_ROWS = 2e-3  # two searches on all rows end about this far apart by chance
_MOST_STEPS = 100


@dataclass(frozen=True)
class Previous:
    centers: Centers
    baseline: Baseline | None = None
    features: Sequence[int] | None = None  # where each of today's features stood, if their order changed


class Refit:
    def __init__(self, previous: Previous, data: Dataset, settings: Settings) -> None:
        if settings.initial_centers is not None:
            raise InputError(
                "Both initial centers and a previous model are set, but a fit has one start. Set only one."
            )
        if (dimension := previous.centers.values.shape[1]) != data.dimension:
            raise InputError(
                f"The previous model has {counted(dimension, 'feature')}, but the input has {data.dimension:,}. "
                "Fit on the same features, or leave the previous model out."
            )
        self._previous, self._data, self._settings = previous, data, settings
        values = previous.centers.values
        self._old = data.space.forward(values if previous.features is None else values.take(previous.features, axis=1))

    def start(self, fresh: Clustering, refine: Callable[[Clustering], None]) -> Clustering:
        """The previous centers after Lloyd steps, or else after the search, or else the fresh ones."""
        self._points, self._weights = fresh.points, fresh.weights
        warm = copy(fresh)
        warm.work = 0.0
        warm.move_to(self._resized(fresh.centers, self._attracted_on_sample))
        warm.descend(_TIE / 10, _MOST_STEPS)
        if warm.cost > (1 + _TIE) * fresh.cost:
            warm.work = 0.0
            refine(warm)
        self._is_warm = bool(warm.cost <= (1 + _TIE) * fresh.cost)
        return warm if self._is_warm else fresh

    def choose(
        self,
        fresh: Polished,
        settle: Callable[[np.ndarray], Polished],
        search: Callable[[Polished], Polished],
    ) -> Polished:
        """As `start`, on all rows."""
        data, allowed = self._data, (1 + _TIE_ON_ALL_ROWS) * fresh.measurement.cost
        warm = settle(self._resized(data.space.forward(fresh.centers), lambda old: measure(data, old).weights))
        if warm.measurement.cost > allowed:
            warm = search(warm)
        self._is_warm = warm.measurement.cost <= allowed
        return warm if self._is_warm else fresh

    def finish(self, polished: Polished) -> Polished:
        """The polished centers under their previous ids."""
        centers = self._data.space.forward(polished.centers)
        radii = self._radii_of(centers, polished.measurement)
        matching = match_centers(self._old, centers, radii)
        order = np.argsort(matching.ids)
        self._centers, self._radii, self._partners = centers[order], radii[order], matching.partners[order]
        if (order == np.arange(len(order))).all():
            return polished
        # A row halfway between two centers goes to the lower id, so exact sizes need a new measurement.
        ordered = polished.centers[order]
        as_they_are = replace(self._settings, k=len(ordered), initial_centers=ordered, max_iter=0)
        return replace(polish(self._data, ordered, as_they_are), costs=polished.costs, cut_short=polished.cut_short)

    def drift(self, today: Baseline) -> Drift:
        before, partners = self._previous.baseline, self._partners
        movements = np.sqrt(squared_norms(self._centers - self._old[partners])).tolist()
        clusters = [
            ClusterDrift(number, None, None, None, size, None)
            if partner < 0
            else ClusterDrift(
                number,
                partner,
                moved,
                moved / radius if radius else None,
                size,
                before.sizes[partner] if before else None,
            )
            for number, (partner, moved, radius, size) in enumerate(
                zip(partners.tolist(), movements, self._radii.tolist(), today.sizes, strict=True)
            )
        ]
        return Drift(
            warm_start=self._is_warm,
            clusters=clusters,
            vanished=np.setdiff1d(np.arange(len(self._old)), partners).tolist(),
            cost_per_row=today.cost_per_row,
            previous_cost_per_row=before.cost_per_row if before and self._is_measured_alike() else None,
            size_shift=size_shift(np.array(today.sizes), before.sizes, partners) if before else None,
        )

    def _resized(self, fresh: np.ndarray, attracted: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """As many centers as `fresh`: the previous ones that attract most, or all and the farthest fresh ones."""
        if len(self._old) == len(fresh):
            return self._old.copy()
        if len(self._old) > len(fresh):
            return self._old[np.sort(np.argsort(-rounded(attracted(self._old)), kind="stable")[: len(fresh)])]
        farthest = np.argsort(-CenterIndex(self._old).assign(fresh).squared, kind="stable")
        return np.concatenate([self._old, fresh[farthest[: len(fresh) - len(self._old)]]])

    def _attracted_on_sample(self, centers: np.ndarray) -> np.ndarray:
        return np.bincount(CenterIndex(centers).assign(self._points).labels, self._weights, len(centers))

    def _radii_of(self, centers: np.ndarray, measurement: Measurement) -> np.ndarray:
        """Root mean squares. Other objectives measure no squares on all rows, so their sample stands in."""
        totals, costs = rounded(measurement.weights), rounded(measurement.costs)
        if not measurement.objective.is_k_means:
            labels, squared = CenterIndex(centers).assign(self._points)
            totals, costs = (np.bincount(labels, w, len(centers)) for w in (self._weights, self._weights * squared))
        return np.sqrt(costs / np.where(totals > 0, totals, 1.0))

    def _is_measured_alike(self) -> bool:
        then, now, order = self._previous.centers.space, self._data.space, self._previous.features
        then = then if order is None else then[np.array(order)]
        same_space = then.unit_length == now.unit_length and (then.scale is None) == (now.scale is None)
        # Release 0.1 scaled each indicator by itself.
        same_groups = then.scale is None or not any(np.ptp(then.scale[group]) for group in self._data.basis.groups)
        same_logs = np.array_equal(np.asarray(then.logged), np.asarray(now.logged))
        return same_space and same_groups and same_logs and self._previous.centers.objective == self._settings.criterion
