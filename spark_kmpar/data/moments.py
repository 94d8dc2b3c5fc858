"""Each column's weighted mean and variance, merged over blocks without cancellation."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.matrix import Matrix, is_sparse, read_only, rounded
from spark_kmpar.kernels.columns import add_moments


@dataclass(frozen=True)
class Moments:
    weight: float
    origin: np.ndarray  # a point near the rows; the mean is kept as an offset from it, to keep its last digits
    offset: np.ndarray
    scatter: np.ndarray  # the weighted sum of squares around the mean

    @classmethod
    def of(cls, points: Matrix, weights: np.ndarray) -> "Moments":
        """The rows must have some weight."""
        weight = float(weights.sum())
        if is_sparse(points):
            return cls._of_sparse(points, weights, weight)
        # A row that is typical and a real one: a constant column then has a variance of exactly 0.
        origin = points[weights.argmax()].astype(np.float64)
        for _ in range(2):
            sums, squares = np.zeros((2, points.shape[1]))
            add_moments(read_only(points), read_only(weights), origin, sums, squares)
            offset = sums / weight
            scatter = squares - sums * offset
            moments = cls(weight, origin, offset, np.maximum(scatter, 0.0))
            if (scatter >= 1e-3 * squares).all():
                break
            origin = origin + offset  # the row was an outlier, so digits cancelled: measure again from the mean
        return moments

    @classmethod
    def _of_sparse(cls, points: Matrix, weights: np.ndarray, weight: float) -> "Moments":
        width, columns = points.shape[1], points.indices
        entry_weights = np.repeat(weights, np.diff(points.indptr))
        origin = points[[weights.argmax()]].toarray()[0]
        never_zero = np.bincount(columns, entry_weights > 0, width) == np.count_nonzero(weights)
        weight_of_zeros = np.where(never_zero, 0.0, weight - np.bincount(columns, entry_weights, width))
        gaps = points.data - origin[columns]
        offset = (np.bincount(columns, entry_weights * gaps, width) - weight_of_zeros * origin) / weight
        scatter = np.bincount(columns, entry_weights * (gaps - offset[columns]) ** 2, width)
        return cls(weight, origin, offset, scatter + weight_of_zeros * (origin + offset) ** 2)

    def __add__(self, other: "Moments") -> "Moments":
        if other.weight > self.weight:
            return other + self
        weight = self.weight + other.weight
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        share = other.weight / weight
        scatter = self.scatter + other.scatter + gap * gap * share * self.weight
        return Moments(weight, self.origin, self.offset + gap * share, scatter)

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset

    @property
    def deviation(self) -> np.ndarray:
        """The population standard deviation, the same under any partitioning."""
        return rounded(np.sqrt(self.scatter / self.weight))

    @property
    def coarse_mean(self) -> np.ndarray:
        """The mean to within 0.00001 deviations, the same under any partitioning."""
        step = self.deviation * 2.0**-16
        varies = step > 0
        return np.where(varies, np.rint(self.mean / np.where(varies, step, 1.0)) * step, self.mean)
