"""The textbook algorithms for the objectives that scikit-learn lacks, in NumPy and SciPy. Each returns its cost."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus

MOST_STEPS = 20


def weiszfeld_steps(points: np.ndarray, k: int) -> float:
    def move(members, center):
        distances = np.linalg.norm(members - center, axis=1)
        away = distances > 0
        return np.average(members[away], axis=0, weights=1 / distances[away]) if away.any() else center

    return _alternate(points, k, "euclidean", move)


def median_steps(points: np.ndarray, k: int) -> float:
    return _alternate(points, k, "cityblock", lambda members, _: np.median(members, axis=0))


def farthest_first(points: np.ndarray, k: int) -> float:
    nearest = cdist(points[:1], points)[0]
    for _ in range(k - 1):
        nearest = np.minimum(nearest, cdist(points[[nearest.argmax()]], points)[0])
    return nearest.max()


def _alternate(points, k, metric, move):
    """k-means++ seeds, then steps until the sum of distances gains less than 0.01%."""
    centers, last = kmeans_plusplus(points, k, random_state=0)[0], np.inf
    for _ in range(MOST_STEPS):
        distances = cdist(points, centers, metric)
        labels, cost = distances.argmin(axis=1), distances.min(axis=1).sum()
        if cost > (1 - 1e-4) * last:
            break
        centers, last = np.array([move(points[labels == c], centers[c]) for c in range(k)]), cost
    return cost
