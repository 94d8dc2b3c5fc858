"""The smallest ball around a few points."""

import numpy as np

from spark_kmpar.kernels.jit import kernel

_ROUND_ENOUGH = 1e-9


@kernel
def balance_ball(squared: np.ndarray, most_steps: int, reach: np.ndarray, shares: np.ndarray) -> None:
    """Finds the points' shares in the ball's middle, by pairwise Frank-Wolfe steps on the dual problem.

    `squared` holds the squared distances between the points. `shares` starts as zeros, and `reach` is scratch space.
    A step shifts weight from the nearest point that has any to the farthest.
    """
    shares[0] = 1.0
    for i in range(len(shares)):
        reach[i] = squared[0, i]  # always the squared distance to the middle, plus a term that all points share
    for _ in range(most_steps):
        far, near = 0, -1
        for i in range(len(shares)):
            if reach[i] > reach[far]:
                far = i
            if shares[i] > 0 and (near < 0 or reach[i] < reach[near]):
                near = i
        gap = reach[far] - reach[near]
        if not gap > _ROUND_ENOUGH * reach[far]:
            break
        shift = min(shares[near], gap / (2 * squared[far, near]))
        shares[far] += shift
        shares[near] -= shift
        for i in range(len(shares)):
            reach[i] += shift * (squared[far, i] - squared[near, i])
