"""What the search knows of each cluster, and how a batch and a move change that."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from spark_kmpar.kernels.batch_steps import blend_in, turn_axes
from spark_kmpar.kmeans.batch_search.recipe import MOST_MOVED, SEED_SHARE, TRUSTED_GAIN, Recipe
from spark_kmpar.kmeans.batch_search.step import BatchSums
from spark_kmpar.threads import VALUES_WORTH_A_THREAD, in_ranges

_SPLIT_GAIN = 2 / math.pi  # the share of a Gaussian's variance that cutting it in half removes
_NO_AXIS = 1e-12  # of the largest gain; an axis that is this short is rounding noise


class RunningMeans:
    """Decayed means, which the steps use, and plain means of the last batches, which the search returns."""

    def __init__(self, centers: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> None:
        # Uneven weights keep symmetric data from giving ties, which the order of a sum's terms would settle.
        self.values, self._weights = centers.copy(), SEED_SHARE * weights * random.uniform(0.9, 1.1, len(weights))
        self._closing: np.ndarray | None = None
        self._closing_weights = np.zeros(len(centers))

    @property
    def result(self) -> np.ndarray:
        return self.values if self._closing is None else self._closing

    def add(self, sums: BatchSums, decay: float, is_closing: bool) -> None:
        if is_closing:
            self._closing = self.values.copy() if self._closing is None else self._closing
            self._closing_weights += sums.weights
            _on_cores(partial(blend_in, self._closing, sums.for_kernels, self._closing_weights), self.values)
        self._weights = decay * self._weights + sums.weights
        _on_cores(partial(blend_in, self.values, sums.for_kernels, self._weights), self.values)

    def split(self, donors: np.ndarray, moved: np.ndarray, shifts: np.ndarray) -> None:
        for means, weights in [(self.values, self._weights), (self._closing, self._closing_weights)]:
            if means is not None:
                means[moved] = means[donors] + shifts
                means[donors] -= shifts
                weights[moved] = weights[donors] = weights[donors] / 2


class Prospects:
    """What removing each center would lose and splitting its cluster would gain, as decayed sums over batches."""

    def __init__(self, shape: tuple[int, int], random: np.random.Generator) -> None:
        k = shape[0]
        self._random, self._axes = random, np.zeros(shape)
        self.coarse_axes, self._lengths = np.empty(shape, np.int8), np.zeros((k, 2))
        self._losses, self._weights, self._steps, self._ages = np.zeros((4, k))
        # A center that serves one far or heavy row looks useless in all batches but one. That one's loss is kept.
        self._peak_losses, self._peak_batches = np.zeros(k), np.zeros(k, np.intp)
        self._expected_losses, self._expected_batches = np.zeros(k), np.zeros(k, np.intp)
        self._start_anew(np.arange(k))

    def expect(self, losses: np.ndarray, batches: np.ndarray) -> None:
        """Each center is known to be worth its `losses` in one of the `batches` to come."""
        self._expected_losses, self._expected_batches = losses, batches

    def add(self, sums: BatchSums, means: np.ndarray, decay: float, batch: int) -> None:
        axes = self._axes, self.coarse_axes, self._lengths
        _on_cores(partial(turn_axes, axes, sums.for_kernels, sums.projections, means, decay), means)
        self._losses, self._weights = decay * self._losses + sums.losses, decay * self._weights + sums.weights
        self._steps, self._ages = decay * self._steps + 1, self._ages + 1
        renewed = (sums.losses > self._peak_losses) | (self._peak_batches == batch)
        self._peak_losses[renewed], self._peak_batches[renewed] = sums.losses[renewed], batch
        self._expected_losses[self._expected_batches == batch] = 0.0

    def best_moves(self, recipe: Recipe) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The clusters to split, the centers that go there, and how far the two halves lie from the old mean."""
        known = np.flatnonzero(self._ages >= recipe.least_age)
        steps = self._steps[known]
        in_one_batch = np.maximum(self._peak_losses, self._expected_losses)[known]
        losses = np.maximum(self._losses[known] / steps, in_one_batch / recipe.batches)
        gains = TRUSTED_GAIN * _SPLIT_GAIN * self._lengths[known, 0] / steps
        cheap = np.argsort(losses, kind="stable")[: math.ceil(MOST_MOVED * len(known))]
        gains[cheap] = 0.0
        long = np.argsort(-gains, kind="stable")[: len(cheap)]
        count = np.count_nonzero(gains[long] > losses[cheap] + _NO_AXIS * gains.max(initial=0.0))
        donors, moved = known[long[:count]], known[cheap[:count]]
        factors = np.sqrt(_SPLIT_GAIN / self._weights[donors]) / np.sqrt(self._lengths[donors, 0])
        shifts, both = self._axes[donors] * factors[:, None], np.concatenate([donors, moved])
        self._start_anew(both)
        self._peak_losses[both] = self._expected_losses[both] = 0.0
        return donors, moved, shifts

    def _start_anew(self, centers: np.ndarray) -> None:
        width = self._axes.shape[1]
        for sums in (self._axes, self._losses, self._weights, self._steps, self._ages):
            sums[centers] = 0
        self.coarse_axes[centers] = 2 * self._random.integers(0, 2, (len(centers), width), np.int8) - 1
        self._lengths[centers] = 0.0, math.sqrt(width)


def _on_cores(work: Callable[[int, int], None], means: np.ndarray) -> None:
    in_ranges(work, len(means), means.size // VALUES_WORTH_A_THREAD)
