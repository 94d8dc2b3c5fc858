import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from spark_kmpar import local
from spark_kmpar.data.arrays import from_arrays
from spark_kmpar.data.matrix import row_hashes
from spark_kmpar.data.moments import Moments
from spark_kmpar.kmeans import medians
from spark_kmpar.kmeans.clusters import Clusters
from spark_kmpar.kmeans.manhattan import ManhattanIndex


def awkward_columns(random, rows):
    return np.column_stack(
        [
            random.normal(size=rows),
            random.integers(3, size=rows),
            random.choice([-1, 1], rows) * 10.0 ** random.uniform(-300, 100, rows),
            1e9 + random.integers(100, size=rows) * 2.0**-23,
            np.full(rows, 7.0),
        ]
    )


def expected_medians(points, counts, labels, guesses):
    groups = [np.repeat(points[labels == c], counts[labels == c], axis=0) for c in range(len(guesses))]
    return [np.median(group, axis=0) if len(group) else guess for group, guess in zip(groups, guesses, strict=True)]


@given(st.integers(0, 10**6), st.integers(2, 300))
def test_weighted_medians_are_numpys_on_repeated_rows(seed, rows):
    random = np.random.default_rng(seed)
    points, labels = awkward_columns(random, rows), random.integers(3, size=rows)
    counts, guesses = np.r_[1, random.integers(4, size=rows - 1)], points[random.integers(rows, size=4)]
    weights = counts * 0.1  # so that sums are rounded
    clusters = Clusters.in_memory(points, weights, labels, Moments.of(points, weights))
    expected = expected_medians(points, counts, labels, guesses)
    np.testing.assert_array_equal(medians.cluster_medians(clusters, guesses), expected)
    np.testing.assert_array_equal(medians.SortedColumns(points, weights).medians(labels, guesses), expected)


@pytest.mark.parametrize("width", [5, 500])
def test_few_bins_give_exact_medians_over_many_blocks(width, monkeypatch):
    monkeypatch.setattr("spark_kmpar.data.block._VALUES_PER_BLOCK", 256)
    monkeypatch.setattr(medians, "_MOST_BINS", 64)
    monkeypatch.setattr(medians, "_CELLS_AT_ONCE", 2 * width)
    points = np.zeros((3000, width))
    points[:, :5] = awkward_columns(np.random.default_rng(0), 3000)
    data, guesses = from_arrays(sparse.csr_array(points)), -np.ones((3, width))
    clusters = Clusters.of(data, lambda block: (block.packed.hashes % np.uint64(3)).astype(np.intp))
    labels = row_hashes(points) % np.uint64(3)
    found = medians.cluster_medians(clusters, guesses)
    np.testing.assert_array_equal(found, expected_medians(points, np.ones(3000, int), labels, guesses))
    assert data.passes.count < 40


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_manhattan_index_agrees_with_scipy(form):
    random = np.random.default_rng(1)
    points = random.integers(-3, 4, (150, 20)) * (random.random((150, 20)) < 0.2) * 1.0
    points[:, 0] += 1e12 * (np.arange(150) % 2)
    index, distances = ManhattanIndex(form(points[:9])), cdist(points, points[:9], "cityblock")
    found = index.nearest(form(points))
    np.testing.assert_array_equal(found.labels, distances.argmin(axis=1))
    np.testing.assert_array_equal(np.sqrt(found.squared), distances.min(axis=1))
    np.testing.assert_allclose(np.sqrt(found.runner_up), np.sort(distances)[:, 1], rtol=1e-3)
    np.testing.assert_array_equal(index.squared_distances(form(points)), distances**2)


def test_k_medians_returns_the_medians_of_its_clusters_in_the_inputs_units():
    points = np.random.default_rng(2).exponential(size=(1001, 3)) * [1, 1000, 0.01]
    fit = local.kmeans(points, 4, objective="k-medians", standardize=True, tol=0, max_iter=100)
    np.testing.assert_array_equal(fit.centers, [np.median(points[fit.labels == c], axis=0) for c in range(4)])
