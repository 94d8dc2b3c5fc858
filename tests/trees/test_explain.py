import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from spark_kmpar import InputError, local
from spark_kmpar.trees.settings import METHODS
from tests.trees.oracles import cloud, k_means_cost


@pytest.mark.parametrize("method", METHODS)
def test_one_cluster_constant_columns_repeats_and_coinciding_centers(method):
    for rows in (np.ones((5, 2)), np.arange(10.0).reshape(5, 2)):
        one = local.explain(rows, k=1, method=method)
        assert (one.rules(), one.price, one.agreement, one.depth) == (["cluster 0: all rows"], pytest.approx(1), 1, 0)

    places = np.array([[7, 0.1, 0], [7, 0.1, 9], [7, 5.3, 9]])
    centers = places if method == "spacing" else places[[0, 1, 1, 2]]
    tree = local.explain(np.repeat(places, [100, 1, 2], axis=0), centers, method=method, standardize=True)
    assert (tree.price, tree.agreement) == (1, 1)
    assert sorted(leaf.rows for leaf in tree.leaves) == [1, 2, 100]
    assert "x0" not in str(tree)


@pytest.mark.parametrize("method", ["imm", "ex-greedy"])
def test_of_the_cuts_that_are_clean_on_a_sample_a_safe_one_is_taken(method):
    random = np.random.default_rng(5)
    centers = random.standard_t(2, size=(60, 100))
    rows = centers[random.integers(60, size=45_000)] + random.normal(scale=0.1, size=(45_000, 100))
    assert local.explain(rows, centers, method=method).agreement == 1


def test_figures_from_a_sample_are_exact_for_all_rows():
    points, weights, centers = cloud(0, rows=5000)
    weights[::7] = 0
    tree = local.explain(points, centers, weights=weights, sample_size=300, effort=0.1, max_leaves=8)
    labels, distances = tree.predict(points), cdist(points, centers, "sqeuclidean")
    agrees = labels == distances.argmin(axis=1)
    assert tree.cost == pytest.approx(k_means_cost(points, weights, labels), rel=1e-12)
    assert tree.reference_cost == pytest.approx(weights @ distances.min(axis=1), rel=1e-12)
    assert tree.agreement == pytest.approx(np.average(agrees, weights=weights))
    leaves = tree.tree.route(points)[0]
    for leaf in tree.leaves:
        assert (leaf.rows, leaf.agreeing_rows) == ((leaves == leaf.node).sum(), agrees[leaves == leaf.node].sum())


def test_a_tiny_far_cluster_is_in_the_sample():
    points = np.vstack([cloud(1, rows=20_000, dimension=2)[0], [[1e4, 0], [1e4, 1]]])
    tree = local.explain(points, k=4, sample_size=100, effort=0.1)
    assert [leaf.agreeing_rows for leaf in tree.leaves if leaf.rows < 100] == [2]


@pytest.mark.parametrize("sample_size", [None, 150])
def test_order_cores_and_repeats_as_weights_change_nothing(sample_size, monkeypatch):
    points, _, centers = cloud(2, rows=400)
    counts = np.random.default_rng(0).integers(1, 4, len(points))
    weighted = local.explain(points, centers, weights=counts, sample_size=sample_size, effort=0.2)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    repeated = np.random.default_rng(1).permutation(np.repeat(points, counts, axis=0))
    again = local.explain(repeated, centers, sample_size=sample_size, effort=0.2)
    assert again.rules() == weighted.rules()
    assert (again.price, again.agreement) == pytest.approx((weighted.price, weighted.agreement))


def test_a_standardised_fit_gets_rules_in_the_columns_own_units():
    random = np.random.default_rng(0)
    group = np.arange(300) % 3
    points = np.c_[1.7e9 + 4000 * (group == 1), 0.002 * (group == 2)] + random.normal(size=(300, 2)) * [100, 1e-4]
    fit = local.kmeans(points, 3, standardize=True)
    tree = local.explain(points, fit, names=["time", "dose"])
    np.testing.assert_array_equal(tree.predict(points), fit.labels)
    assert (tree.price, tree.reference_cost) == pytest.approx((1, fit.cost))
    assert {"time > 1700002000", "dose > 0.001"} <= {text for leaf in tree.leaves for text in leaf.conditions}


def test_a_large_offset_does_not_make_all_trees_a_tie():
    points, _, centers = cloud(4, rows=300)
    near = local.explain(points, centers, objective="k-medians", effort=0)
    far = local.explain(1e9 + points / 4096, 1e9 + centers / 4096, objective="k-medians", effort=0)
    assert far.price == pytest.approx(near.price, rel=1e-3)


def test_a_cosine_fit_is_priced_by_angles():
    random = np.random.default_rng(0)
    points = 50 * np.abs(np.eye(4)[np.arange(400) % 4] + 0.25 * random.normal(size=(400, 4)))
    fit = local.kmeans(points, 4, distance="cosine")
    tree = local.explain(points, fit, effort=0.1)
    labels = tree.predict(points)
    directions = points / np.linalg.norm(points, axis=1, keepdims=True)
    cost = sum(cdist(part, [part.mean(axis=0)], "cosine").sum() for part in (directions[labels == c] for c in range(4)))
    assert (tree.cost, tree.reference_cost) == pytest.approx((cost, fit.cost))
    assert tree.agreement > 0.9


@pytest.mark.parametrize("beta", [1.0, 3.0, 40.0])
def test_other_powers_are_priced_by_their_own_cost(beta):
    points = cloud(3, rows=200)[0]
    fit = local.kmeans(points, 3, beta=beta, effort=0)
    tree = local.explain(points, fit, effort=0.05)
    assert tree.reference_cost == pytest.approx(fit.cost)
    assert (tree.objective, len(tree.leaves)) == (f"β={beta:g}", 3)
    assert 0.9 < tree.price < 1.5


@pytest.mark.parametrize("objective", ["k-means", "k-medians"])
def test_wide_sparse_rows_are_explained_by_their_telling_columns(objective):
    random, rows, width = np.random.default_rng(0), 600, 50_000
    topics = np.arange(rows) % 3
    columns = np.c_[40_000 + topics, random.integers(30_000, size=(rows, 4))]
    values = np.tile([9.0, 1, 1, 1, 1], rows)
    points = sparse.csr_array((values, (np.repeat(np.arange(rows), 5), columns.ravel())), shape=(rows, width))
    centers = np.zeros((3, width))
    centers[range(3), 40_000 + np.arange(3)] = 9
    tree = local.explain(points, centers, objective=objective, sample_size=200)
    np.testing.assert_array_equal(tree.predict(points), topics)
    assert set(tree.features) < {40_000, 40_001, 40_002}
    assert tree.price == pytest.approx(1, abs=0.01)


def test_a_cluster_that_has_no_rows_here_keeps_its_rule():
    tree = local.explain([[0.0], [1.0], [10.0], [11.0]], [[0.5], [10.5], [20.5]])
    assert tree.predict([[0], [10], [21]]).tolist() == [0, 1, 2]
    assert [leaf.rows for leaf in tree.leaves] == [2, 2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "cart"}, "method must be one of"),
        ({"max_leaves": 4}, "5 clusters need a leaf each"),
        ({"max_leaves": 10**6}, "at most 4,096 leaves"),
        ({"max_leaves": 6, "method": "refined-grid"}, "at most k=5 leaves"),
        ({"sample_size": 0}, "sample_size"),
        ({"names": ["a"]}, "3 features, but the names are 1"),
        ({"k": 3}, "either centers or k"),
        ({"centers": np.zeros((2, 4))}, "3 features, but the centers have 4"),
        ({"centers": np.zeros((2, 4)), "standardize": True}, "3 features, but the centers have 4"),
        ({"centers": [[0, 0, np.nan]]}, "NaN"),
        ({"centers": np.zeros((1025, 3))}, "at most 1,024 clusters"),
    ],
)
def test_bad_settings_are_refused(options, message):
    points, _, centers = cloud(0)
    with pytest.raises(InputError, match=message):
        local.explain(points, **{"centers": centers, **options})
