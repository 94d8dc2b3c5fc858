"""Inner loops of the driver's search."""

import numpy as np

from spark_kmpar.kernels.jit import kernel


@kernel
def loosen_bounds(
    labels: np.ndarray, upper: np.ndarray, lower: np.ndarray, drift: np.ndarray, gaps: np.ndarray, sure: np.ndarray
) -> None:
    """Widens Hamerly's bounds after centers moved by `drift`; marks the rows whose label cannot have changed.

    gaps[c] is the distance from center c to the nearest other center that moved, so rows far from all movement
    keep their bound.
    """
    largest = 0.0
    for moved in drift:
        largest = max(largest, moved)
    for i in range(len(labels)):
        label = np.uintp(labels[i])
        upper[i] += drift[label]
        lower[i] = min(lower[i], max(lower[i] - largest, gaps[label] - upper[i]))
        sure[i] = upper[i] < lower[i]
