"""The fastest k-means for embeddings that we know of. Each trains on float32, labels all rows, and returns centers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import faiss
import numpy as np
from faiss.contrib.e_means import NumpyEmeans
from superkmeans import SuperKMeans
from threadpoolctl import threadpool_info


def e_means(points: np.ndarray, k: int, epochs: int) -> np.ndarray:
    centers = NumpyEmeans(points.shape[1], k, nepochs=epochs, capture_assignments=False).train(points)[0]
    faiss.knn(points, centers, 1)
    return centers


def faiss_lloyd(points: np.ndarray, k: int) -> np.ndarray:
    model = faiss.Kmeans(points.shape[1], k, niter=20, seed=1, max_points_per_centroid=len(points))
    model.train(points)
    model.assign(points)
    return model.centroids


def super_k_means(points: np.ndarray, k: int, **settings: object) -> np.ndarray:
    """Its fast labelling need not give the nearest centers, but it is judged as if it did.

    Its 8-bit mode is left out: on the machine of docs/benchmarks.md it took 3 to 5 times as long, at the same cost.
    """
    model = SuperKMeans(k, points.shape[1], sampling_fraction=1.0, max_points_per_cluster=len(points), **settings)
    centers = model.train(points)
    model.assign_training_points(points, centers)
    return centers


@dataclass(frozen=True)
class Peer:
    fit: Callable[[np.ndarray, int], np.ndarray]
    passes: int | None = None  # in which it multiplies every row with every center; None if it prunes


PEERS = {
    **{f"e-means, {epochs} epochs": Peer(partial(e_means, epochs=epochs), epochs + 1) for epochs in (2, 5, 15)},
    "faiss, 20 iterations": Peer(faiss_lloyd, 21),
    "SuperKMeans, flat": Peer(partial(super_k_means, hierarchical=False)),
    "SuperKMeans, hierarchical": Peer(partial(super_k_means, hierarchical=True)),
}


def print_blas_kernels() -> None:
    """faiss ships an OpenBLAS that does not know newer processors. OPENBLAS_CORETYPE overrides its choice."""
    found = [info for info in threadpool_info() if info["user_api"] == "blas"]
    print("BLAS:", ", ".join(f"{info['version']} as {info['architecture']}" for info in found))
