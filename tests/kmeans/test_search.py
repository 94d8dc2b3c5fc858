import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from spark_kmpar.kmeans.lloyd import Clustering
from spark_kmpar.kmeans.search import improve, remove_least_useful
from spark_kmpar.kmeans.transfers import transfer_rows


@given(seed=st.integers(0, 2**32), k=st.integers(1, 12), width=st.integers(1, 6))
def test_bounded_lloyd_reaches_the_fixed_point_of_plain_lloyd(seed, k, width):
    random = np.random.default_rng(seed)
    points, weights = random.normal(size=(600, width)), random.random(600) + 0.1
    clustering = Clustering(points, weights, points[:k].copy())
    clustering.descend(tol=0.0, most_steps=500)
    plain = KMeans(k, init=points[:k], n_init=1, tol=0, max_iter=500).fit(points, sample_weight=weights)
    np.testing.assert_allclose(clustering.centers, plain.cluster_centers_, atol=1e-9)
    assert clustering.cost == pytest.approx(plain.inertia_)


def test_added_centers_give_the_same_assignment_as_a_full_scan():
    points = np.random.default_rng(0).normal(size=(500, 3))
    clustering = Clustering(points, np.ones(500), points[:5].copy())
    clustering.add(points[5:8])
    truth = cdist(points, points[:8], "sqeuclidean")
    np.testing.assert_array_equal(clustering.labels, truth.argmin(axis=1))
    np.testing.assert_allclose(clustering.runner_up, np.sort(truth, axis=1)[:, 1], atol=1e-3)


@given(seed=st.integers(0, 2**32), steps=st.integers(1, 4), removed=st.integers(0, 8))
def test_bounds_survive_steps_and_removals(seed, steps, removed):
    points = np.random.default_rng(seed).standard_t(2, size=(400, 2))
    clustering = Clustering(points, np.ones(400), points[:20].copy())
    for change in (lambda: clustering.descend(0.0, steps), lambda: remove_least_useful(clustering, removed)) * 2:
        change()
        truth = cdist(points, clustering.centers, "sqeuclidean")
        np.testing.assert_array_equal(clustering.labels, truth.argmin(axis=1))
        np.testing.assert_allclose(clustering.squared, truth.min(axis=1), atol=1e-20)
        assert (clustering.runner_up <= np.sort(truth, axis=1)[:, 1] * (1 + 1e-9)).all()
    assert len(clustering.centers) == 20 - 2 * removed


@given(seed=st.integers(0, 2**32))
def test_after_transfers_no_single_row_can_move_with_gain(seed):
    random = np.random.default_rng(seed)
    points, weights = random.standard_t(3, size=(30, 3)), random.random(30) + 0.5

    def cost(labels):
        return sum(
            weights[rows] @ ((points[rows] - np.average(points[rows], 0, weights[rows])) ** 2).sum(axis=1)
            for rows in (labels == label for label in set(labels))
        )

    clustering = Clustering(points, weights, points[:4].copy())
    clustering.descend(0.0, 300)
    before = clustering.cost
    transfer_rows(clustering, budget=1e12)
    moves = [
        np.where(np.arange(30) == row, to, clustering.labels) for row in range(30) for to in set(clustering.labels)
    ]
    assert clustering.cost <= before
    assert min(map(cost, moves)) == pytest.approx(clustering.cost, rel=2e-5)


def test_search_escapes_a_start_with_all_centers_in_one_blob():
    random = np.random.default_rng(0)
    truth = 12.0 * np.indices((5, 5)).reshape(2, -1).T
    points = np.repeat(truth, 40, axis=0) + random.normal(size=(1000, 2))
    clustering = Clustering(points, np.ones(1000), points[:25].copy())
    improve(clustering, budget=1e11, patience=1, random=random)
    assert cdist(truth, clustering.centers).min(axis=1).max() < 1
