"""Tuning on the Gaussian grid, beside a plain NumPy search of the paper's 50 × 25 grid.

python benchmarks/tuning.py [--instances 1000]
"""

import argparse

import numpy as np
from contenders import timed
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from workloads import print_table

from spark_kmpar import local
from spark_kmpar.tuning.gaussian_grid import gaussian_grid
from spark_kmpar.tuning.settings import DEFAULT_BETAS

K, STEPS, PEER_INSTANCES = 4, 3, 4


def grid_search(points, labels, draws):
    """The Hamming error on each grid point. All α of a β take their step in one matrix product."""
    distances, seedings = cdist(points, points), []
    for alpha in np.linspace(0, 20, 50):
        seeds = [int(draws[0] * len(points))]
        for draw in draws[1:]:
            nearest = distances[seeds].min(axis=0)
            order = np.argsort(-nearest)
            odds = np.cumsum(np.where(nearest[order] > 0, nearest[order] ** alpha, 0))
            seeds.append(order[np.searchsorted(odds, draw * odds[-1])])
        seedings.append(seeds)
    truth, errors = np.eye(K)[np.unique(labels, return_inverse=True)[1]], []
    for beta in DEFAULT_BETAS:
        powers, centers = distances**beta, np.array(seedings)
        for step in range(STEPS + 1):
            members = (distances[centers].argmin(axis=1)[:, None] == np.arange(K)[:, None]).astype(float)
            if step < STEPS:
                centers = (members.reshape(-1, len(points)) @ powers).argmin(axis=1).reshape(-1, K)
        errors += [1 - t[linear_sum_assignment(t, maximize=True)].sum() / len(points) for t in members @ truth]
    return errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=1000)
    count = parser.parse_args().instances
    training, held_out = gaussian_grid(count, seed=1), gaussian_grid(count, seed=2)
    local.tune(training[:1], held_out=held_out[:1], seedings=1)  # compiles the kernels

    ours = timed(lambda: local.tune(training, held_out=held_out, seedings=1))
    random = np.random.default_rng(0)
    some = timed(lambda: [grid_search(*instance, random.random(K)) for instance in training[:PEER_INSTANCES]])

    tuning, theirs = ours.model, some.seconds / PEER_INSTANCES * count
    intervals, ratio = tuning.breakpoints / count + 1, theirs / ours.seconds
    ratios = f"{ratio:.1f}", f"{ratio * intervals / 50:.0f}"
    alphas = f"all ({intervals:.0f} intervals)"
    rows = [
        [f"`local.tune`, with {count:,} more held out", alphas, f"{ours.seconds:.1f}", 1, 1],
        [f"NumPy grid search, scaled up from {PEER_INSTANCES} instances", 50, f"{theirs:.0f}", *ratios],
    ]
    print_table(["Method", "Values of α an instance", "Seconds", "Ratio", "Ratio for each α"], rows)
    print(f"\nα = {tuning.alpha:.2f}, β = {tuning.beta:g}. Held-out Hamming error in %: ", end="")
    print(f"tuned {tuning.held_out.scaled(100):.2f}, k-means++ {tuning.baseline.scaled(100):.2f}.")


if __name__ == "__main__":
    main()
