"""Steps on all rows. Every step is followed by a measurement, so the cost is that of the returned centers."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.matrix import squared_norms
from spark_kmpar.kmeans.lloyd import steps_to_means
from spark_kmpar.kmeans.measure import Measurement, farthest_rows, measure
from spark_kmpar.kmeans.medoids import nearest_rows
from spark_kmpar.kmeans.objective import TIE, Objective
from spark_kmpar.kmeans.order import canonical_order
from spark_kmpar.kmeans.settings import Settings
from spark_kmpar.kmeans.steps import step_on_all_rows
from spark_kmpar.progress import set_status

# Any factor below 2 still lowers the cost, and a slow descent takes about half the passes with this one.
_OVERSHOOT = 1.8
_SLOW_DESCENT = 0.05  # a step that gains more than this share of the last one's gain
_ROUNDING = 1e-22  # a gain this small beside a cluster's cost is noise


@dataclass(frozen=True)
class Polished:
    centers: np.ndarray  # in the input's units
    measurement: Measurement
    costs: list[float]  # before the first step, and after each
    cut_short: bool = False  # by the limit on steps


def polish(data: Dataset, centers: np.ndarray, settings: Settings, are_means: bool = False) -> Polished:
    """`centers` are in the input's units. Initial centers of the user's get plain steps and keep their order.

    Unless the centers `are_means` of all rows already, the first step goes ahead however little it gains.
    """
    objective, given = settings.criterion, settings.initial_centers is not None
    set_status("polish: measuring the centers on all rows")
    if settings.medoids and (settings.max_iter or not given):
        centers = nearest_rows(data, objective, centers)
    if given and not (settings.medoids and settings.max_iter):
        measurement = measure(data, data.space.forward(centers), objective)
    else:
        centers, measurement = _measure_filled(data, centers, objective, keep_order=given)

    costs = [measurement.cost]
    to_means = objective.is_k_means and not settings.medoids
    step = _StepsToMeans(data, settings, are_means) if to_means else _OtherSteps(data, settings)
    while len(costs) <= settings.max_iter and (moved := step(centers, measurement, len(costs))) is not None:
        set_status(f"polish: step {len(costs)} of at most {settings.max_iter}, cost {costs[-1]:.6g}")
        outcome = _measure_filled(data, moved, objective, keep_order=given)
        if not to_means and outcome[1].cost > (1 + TIE / 100) * measurement.cost:
            break  # the step was so small that rounding outweighed it
        centers, measurement = outcome
        costs.append(measurement.cost)
    cut_short = 0 < settings.max_iter < len(costs) and step.is_gaining(centers, measurement)
    return Polished(centers, measurement, costs, cut_short)


@dataclass
class _StepsToMeans:
    """Lloyd steps, whose gain is known before they are taken. A call gives the next centers, or None to stop."""

    data: Dataset
    settings: Settings
    are_means: bool
    last_gain: float = np.inf

    def __call__(self, centers: np.ndarray, measurement: Measurement, number: int) -> np.ndarray | None:
        space, settings = self.data.space, self.settings
        points = space.forward(centers)
        steps = steps_to_means(points, measurement.offsets, measurement.weights, settings.is_cosine)
        gains = measurement.weights * squared_norms(space.forward(space.backward(points + steps)) - points)
        gain = gains.sum()
        settled = (gains <= _ROUNDING * measurement.costs).all()
        # Moving the centers gains `gain`, and rows that then switch cluster gain about as much again.
        is_small, is_optional = 2 * gain <= settings.tol * measurement.cost, number > 1 or self.are_means
        if (settled and (number > 1 or measurement.weights.all())) or (is_optional and is_small):
            return None
        plain = settings.plain or settings.initial_centers is not None
        hurry = not plain and settings.tol > 0 and gain > _SLOW_DESCENT * self.last_gain and number < settings.max_iter
        self.last_gain = gain
        return space.backward(points + (_OVERSHOOT if hurry else 1.0) * steps)

    def is_gaining(self, centers: np.ndarray, measurement: Measurement) -> bool:
        return self(centers, measurement, self.settings.max_iter + 1) is not None


@dataclass
class _OtherSteps:
    """The steps of the other objectives and of medoids, which stop once one has gained little."""

    data: Dataset
    settings: Settings
    last_costs: np.ndarray | None = None

    def __call__(self, centers: np.ndarray, measurement: Measurement, number: int) -> np.ndarray | None:
        before, self.last_costs, tol = self.last_costs, measurement.costs, self.settings.tol
        if before is not None and tol > 0 and measurement.objective.is_settled(before, measurement.costs, tol):
            return None
        moved = step_on_all_rows(self.data, centers, measurement, self.settings.medoids)
        return None if np.array_equal(moved, centers) and (number > 1 or measurement.weights.all()) else moved

    def is_gaining(self, centers: np.ndarray, measurement: Measurement) -> bool:
        """Judged by the last step, since trying another would take passes."""
        assert self.last_costs is not None
        return not measurement.objective.is_settled(self.last_costs, measurement.costs, self.settings.tol)


def _measure_filled(
    data: Dataset, centers: np.ndarray, objective: Objective, keep_order: bool
) -> tuple[np.ndarray, Measurement]:
    """Measures centers, after moving any that attract no weight onto the rows that are served worst."""
    last_cost = np.inf
    while True:
        # Ordering comes first, because a tie between two centers goes to the lower id.
        centers = centers if keep_order else centers[canonical_order(centers)]
        points = data.space.forward(centers)
        measurement = measure(data, points, objective)
        empty = np.flatnonzero(measurement.weights == 0)
        if not len(empty):
            return centers, measurement
        if not 0 < measurement.cost < last_cost:  # every distinct point has its own center already
            kept = np.delete(centers, empty, 0)
            return (centers, measurement) if keep_order else _measure_filled(data, kept, objective, False)
        rows = farthest_rows(data, objective.index(points), len(empty))
        # A high power may not notice the gain. A center on a row keeps that row, so the loop ends all the same.
        centers, last_cost = centers.copy(), measurement.cost if objective.beta <= 2 else np.inf
        centers[empty[: len(rows)]] = rows
