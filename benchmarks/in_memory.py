"""local.kmeans against scikit-learn, faiss and breathing k-means.

python benchmarks/in_memory.py --data DIR [--only quality|speed]
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from bkmeans import BKMeans
from contenders import timed
from embedding_peers import faiss_lloyd, print_blas_kernels
from sklearn.cluster import KMeans
from workloads import WORKLOADS, Workload, blobs, cost_of, print_table

from spark_kmpar import local

EFFORTS = (0, 0.03, 0.1, 0.3, 1, 3)
SEEDS = range(1, 8)
QUALITY = [
    *(Workload("spambase", k) for k in (20, 50, 100)),
    Workload("a3", 50),
    Workload("birch1", 100),
    Workload("letter", 26),
]


def measured(points: np.ndarray, fit: Callable[[], Any]) -> tuple[float, float]:
    """The seconds that `fit` takes, and the cost of the centers that it returns."""
    run = timed(fit)
    return run.seconds, cost_of(points, run.model)


def lowest_effort(points: np.ndarray, k: int, cost: float, seed: int = 1) -> tuple[float, float]:
    """The lowest effort that reaches a peer's cost, and our time at it: infinite if none does."""
    for effort in EFFORTS:
        ours, our_cost = measured(points, lambda e=effort: local.kmeans(points, k, seed=seed, effort=e).centers)
        if our_cost <= cost * (1 + 1e-4):
            return effort, ours
    return np.inf, np.inf


def quality_race(points: np.ndarray, k: int, seed: int) -> tuple[float, float, float, float]:
    """bkmeans' seconds; our default's seconds and its cost over bkmeans'; and our speed-up at bkmeans' cost."""
    seconds, cost = measured(points, lambda: BKMeans(n_clusters=k, random_state=seed).fit(points).cluster_centers_)
    ours, our_cost = measured(points, lambda: local.kmeans(points, k, seed=seed).centers)
    return seconds, ours, our_cost / cost - 1, seconds / lowest_effort(points, k, cost, seed)[1]


def quality_row(workload: Workload, data: Path) -> list[str]:
    """Both searches are random, so one seed says little."""
    points = workload.points(data)
    races = np.array([quality_race(points, workload.k, seed) for seed in SEEDS])
    theirs, ours, excess, speedup = np.median(races, axis=0)
    return [
        f"{workload.name}, k={workload.k}",
        f"{theirs:.2f}",
        f"{ours:.2f}",
        f"{excess:+.2%} ({races[:, 2].max():+.2%})",
        f"{speedup:.1f}×",
        f"{np.count_nonzero(races[:, 3] >= 2)} of {len(SEEDS)}",
    ]


def speed_row(workload: Workload, data: Path) -> list[str]:
    points, k = workload.points(data), workload.k
    single = points.astype(np.float32)  # the peers' fastest type, made outside their timing
    peers = [
        measured(points, lambda: KMeans(k, n_init=1, max_iter=20, random_state=1).fit(single).cluster_centers_),
        measured(points, lambda: faiss_lloyd(single, k)),
    ]
    seconds, cost = min(peers)
    effort, ours = lowest_effort(points, k, cost)
    return [
        f"{workload.name}, k={k}",
        *(f"{s:.2f}, {c:.4g}" for s, c in peers),
        f"{ours:.3g} at effort {effort:g}",
        f"{seconds / ours:.1f}×",
    ]


def rows(row: Callable[[Workload, Path], list[str]], workloads: list[Workload], data: Path) -> Iterator[list[str]]:
    return (row(workload, data) for workload in workloads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--only", choices=["quality", "speed"])
    options = parser.parse_args()
    for scales in (np.ones((5000, 1)), np.geomspace(1, 1e9, 5000)[:, None]):  # loads the kernels of both precisions
        local.kmeans(blobs(5000, 4, 5, 2.0) * scales, 40)
    local.kmeans(blobs(40_000, 256, 50, 0.3), 300, effort=0)  # and those of bytes
    print_blas_kernels()
    if options.only != "speed":
        header = ["Workload", "bkmeans s", "Our default s", "Its cost (worst)", "Speed-up", "Seeds at 2×"]
        print_table(header, rows(quality_row, QUALITY, options.data))
    if options.only != "quality":
        header = ["Workload", "scikit-learn s, cost", "faiss s, cost", "Ours at the faster's cost, s", "Speed-up"]
        print_table(header, rows(speed_row, list(WORKLOADS.values()), options.data))


if __name__ == "__main__":
    main()
