import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array
from scipy.spatial.distance import cdist

from spark_kmpar.data.distances import CenterIndex, assigned_distances, offset_sums


def assert_exact(points, centers, form=np.asarray):
    found = CenterIndex(centers).nearest(form(points))
    truth = cdist(points, centers, "sqeuclidean")
    ranked = np.sort(truth, axis=1)
    np.testing.assert_allclose(truth[np.arange(len(points)), found.labels], ranked[:, 0], rtol=1e-11)
    np.testing.assert_allclose(found.squared, ranked[:, 0], rtol=1e-10)
    if len(centers) > 1:
        assert (found.runner_up <= ranked[:, 1] * (1 + 1e-9)).all()
    return found, truth


@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(1, 200),
    k=st.integers(1, 40),
    width=st.integers(1, 70),
    offset=st.sampled_from([0.0, 1e4, 1e9, -1e15]),
    scale=st.sampled_from([1e-100, 1e-6, 1.0, 1e30, 1e120]),
    heavy_tails=st.booleans(),
)
def test_nearest_center_is_the_float64_one_at_any_scale(seed, rows, k, width, offset, scale, heavy_tails):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows + k, width))
    if heavy_tails:
        values *= 10.0 ** random.integers(-6, 9, size=(rows + k, 1))
    values = (values + offset) * scale
    assert_exact(values[k:], values[:k])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_exact_ties_go_to_the_lowest_index(form):
    random = np.random.default_rng(0)
    points, centers = random.integers(3, size=(500, 4)).astype(float), random.integers(3, size=(30, 4)).astype(float)
    found, truth = assert_exact(points, centers, form)
    np.testing.assert_array_equal(found.labels, truth.argmin(axis=1))


def test_differences_below_float32_precision_decide():
    centers = np.array([[-1.0], [1.0], [50.0]])
    assert CenterIndex(centers).nearest(np.array([[1e-12], [-1e-12]])).labels.tolist() == [1, 0]


def test_rows_far_beyond_the_centers_do_not_overflow_the_screen():
    assert_exact(np.array([[1e12, 0.0], [-1e12, 0.0], [1e100, 1e100]]), np.array([[0.0, 0.0], [1.0, 0.0], [-1.0, 0.0]]))


def test_close_rows_in_many_dimensions():
    squared = CenterIndex(np.full((1, 1000), 1.001)).nearest(np.ones((1, 1000))).squared
    assert np.sqrt(squared[0]) == pytest.approx(0.001 * np.sqrt(1000), rel=1e-9)


def test_the_order_of_rows_in_memory_changes_nothing():
    points = np.random.default_rng(0).normal(size=(300, 22))
    for layout in (np.asfortranarray(points), points[::2, ::2]):
        found, _ = assert_exact(layout, layout[:9])
        np.testing.assert_allclose(assigned_distances(layout, found.labels, layout[:9]), found.squared)


def test_threads_and_row_subsets_change_nothing():
    random = np.random.default_rng(1)
    points, centers = random.normal(size=(30_000, 16)), random.normal(size=(200, 16))
    found, _ = assert_exact(points, centers)
    rows = random.choice(len(points), 100)
    for part, whole in zip(CenterIndex(centers).nearest(points, rows), found, strict=True):
        np.testing.assert_array_equal(part, whole[rows])


@pytest.mark.parametrize("timestamp", [0.0, 1e9])
def test_sparse_rows_agree_with_brute_force(timestamp):
    points = random_array((300, 400), density=0.02, rng=0).toarray()
    points[:, 0] += timestamp
    centers = np.concatenate([points[:10], points[10:30].reshape(4, 5, -1).mean(axis=1)])
    _, truth = assert_exact(points, centers, csr_array)
    np.testing.assert_allclose(CenterIndex(csr_array(centers)).squared_distances(csr_array(points)), truth, rtol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_sums_and_distances_for_given_labels(form):
    random = np.random.default_rng(2)
    points, centers = random.normal(size=(50, 6)), random.normal(size=(4, 6))
    weights, labels = random.random(50), random.integers(4, size=50)
    gaps = points - centers[labels]
    expected = [(weights[:, None] * gaps)[labels == label].sum(axis=0) for label in range(4)]
    np.testing.assert_allclose(offset_sums(form(points), weights, labels, centers), expected)
    np.testing.assert_allclose(assigned_distances(form(points), labels, centers), (gaps**2).sum(axis=1))
