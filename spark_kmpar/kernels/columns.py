"""Column by column work on dense rows, which are read as float32 or float64."""

import numpy as np

from spark_kmpar.kernels.jit import kernel
from spark_kmpar.kernels.rowwise import squared_gap


@kernel
def add_moments(
    points: np.ndarray, weights: np.ndarray, origin: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Adds each column's weighted sum and sum of squares, both measured from `origin`."""
    for i in range(len(points)):
        weight = weights[i]
        for j in range(points.shape[1]):
            gap = points[i, j] - origin[j]
            sums[j] += weight * gap
            squares[j] += weight * gap * gap


@kernel
def shift_and_scale(points: np.ndarray, shift: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(points)):
        for j in range(points.shape[1]):
            out[i, j] = (points[i, j] - shift[j]) * scale[j]


@kernel
def scale_to_length_one(points: np.ndarray, zero: np.ndarray, out: np.ndarray) -> None:
    """`zero` is a row of zeros. Rows like it stay as they are."""
    for i in range(len(points)):
        length = np.sqrt(squared_gap(points, i, zero, 0)) or 1.0
        for j in range(points.shape[1]):
            out[i, j] = points[i, j] / length
