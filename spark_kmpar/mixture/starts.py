"""EM on the driver's sample, from our k-means: in the full space or a projection, with k components or more."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spark_kmpar.data.distances import CenterIndex, assigned_distances, offset_sums
from spark_kmpar.data.matrix import is_sparse, to_dense
from spark_kmpar.data.sampling import Sample, derive_seed
from spark_kmpar.kmeans.on_driver import recompress, refine
from spark_kmpar.kmeans.summarize import Summary
from spark_kmpar.mixture.em import Ascent, Rules, maximise, regularised, run_em, sums_under
from spark_kmpar.mixture.model import Mixture
from spark_kmpar.mixture.pruning import merge_surplus, surplus_count
from spark_kmpar.mixture.settings import MixtureSettings
from spark_kmpar.mixture.tiles import SPHERICAL

_LOOSEST_TOL = 1e-4  # steps on the sample are cheap, and each one may save a pass over all rows
_SEARCH_EFFORT = 0.25  # EM moves the centers again, so k-means need not find their best places


@dataclass(frozen=True)
class SampleFitter:
    settings: MixtureSettings
    rules: Rules
    distinct_rows: int

    def best_fit(self, summary: Summary, axes: np.ndarray | None) -> Ascent:
        """The likeliest of the restarts. With `axes`, each finds its clusters along those first."""
        sample, low = summary.sample, summary if axes is None else _projected(summary, axes)
        low_fitter = replace(self, rules=replace(self.rules, regularization=float(np.mean(self.rules.regularization))))

        def run(number: int) -> Ascent:
            if axes is None:
                return self._fit(summary, number)
            found = low_fitter._fit(low, number).mixture
            labels, _, probabilities = found.score(low.sample.points, probabilities=True)
            # Probabilities carry over, not labels: a component may be the likeliest for no row.
            spheres = self._spheres(sample, labels, len(found)).in_form(self.settings.form)
            return self._climb(sample, spheres, lambda rows: probabilities[rows].T)

        return max(map(run, range(self.settings.restarts)), key=lambda ascent: ascent.log_likelihood)

    def _fit(self, summary: Summary, number: int) -> Ascent:
        k, sample = self.settings.k, summary.sample
        # The search would lead every restart to the same place, so only the first one has it.
        kmeans = replace(
            self.settings.for_kmeans(),
            k=surplus_count(k) if self.settings.pruning else k,
            seed=derive_seed(self.settings.seed, f"restart {number}"),
            effort=0.0 if number or self.settings.pruning else _SEARCH_EFFORT,
        )
        clustering = recompress(summary, kmeans)
        refine(clustering, sample, kmeans, self.distinct_rows)
        labels, count = clustering.labels, len(clustering.centers)
        if self.settings.pruning:
            wide = self._climb_from_labels(sample, labels, count, SPHERICAL)
            means = merge_surplus(wide.mixture.means, wide.shares, k)
            labels, count = CenterIndex(means).assign(sample.points).labels, len(means)
        return self._climb_from_labels(sample, labels, count, self.settings.form)

    def _climb_from_labels(self, sample: Sample, labels: np.ndarray, count: int, form: int) -> Ascent:
        spheres = self._spheres(sample, labels, count).in_form(form)
        return self._climb(sample, spheres, lambda rows: labels[rows] == np.arange(count)[:, None])

    def _climb(self, sample: Sample, spheres: Mixture, shares: Callable[[slice], np.ndarray]) -> Ascent:
        """EM, from an M-step under given responsibilities."""
        points, weights = sample.points, sample.weights
        start = maximise(spheres, sums_under(shares, points, weights, spheres), self.rules)
        tol = min(self.settings.tol, _LOOSEST_TOL)
        return run_em(points, start, self.rules, weights=weights, max_iter=self.settings.max_iter, tol=tol)

    def _spheres(self, sample: Sample, labels: np.ndarray, count: int) -> Mixture:
        """A sphere on the mean of each label's rows, or on some row if it has none."""
        points, weights = sample.points, sample.weights
        totals, means = np.bincount(labels, weights, count), to_dense(points[:1]).repeat(count, axis=0)
        means += offset_sums(points, weights, labels, means) / np.where(totals > 0, totals, 1.0)[:, None]
        cost = assigned_distances(points, labels, means) @ weights
        return spheres_around(means, cost / totals.sum(), self.settings, self.rules)


def spheres_around(means: np.ndarray, mean_cost: float, settings: MixtureSettings, rules: Rules) -> Mixture:
    """Equal components, as k-means sees them. `mean_cost` is a row's mean squared distance to its center."""
    if settings.is_fixed:
        return Mixture.spherical(means, settings.variance)
    return Mixture.spherical(means, regularised(np.array([mean_cost / means.shape[1]]), rules.regularization))


def _projected(summary: Summary, axes: np.ndarray) -> Summary:
    origin = summary.sample.points[:1]

    def along_axes(rows: Sample) -> Sample:
        if is_sparse(rows.points) or is_sparse(origin):
            return replace(rows, points=rows.points @ axes - origin @ axes)
        return replace(rows, points=(rows.points - origin) @ axes)

    return replace(summary, candidates=along_axes(summary.candidates), sample=along_axes(summary.sample))
