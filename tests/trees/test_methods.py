import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

from spark_kmpar import InputError, local
from spark_kmpar.trees.explain import MOST_SPACED_ROWS
from tests.trees import oracles
from tests.trees.oracles import cloud

ORACLES = {
    "imm": lambda *instance: oracles.labels_of(oracles.imm_leaves(*instance)),
    "ex-greedy": oracles.greedy,
    "ex-shallow": lambda *instance: oracles.greedy(*instance, depth_price=0.03),
    "exkmc": lambda *instance: oracles.exkmc(*instance, max_leaves=10),
    "per-dimension": lambda *instance: oracles.per_dimension(*instance, "sqeuclidean", 2),
}


@pytest.fixture(scope="module")
def digits():
    points = load_digits().data
    return points, KMeans(10, n_init=10, random_state=1).fit(points).cluster_centers_


@pytest.mark.parametrize("method", ORACLES)
@pytest.mark.parametrize("whole", [False, True])
def test_published_methods_follow_their_definitions(method, whole):
    for seed in range(6):
        points, weights, centers = cloud(seed, whole=whole)
        tree, expected = (
            local.explain(points, centers, method=method, weights=weights),
            ORACLES[method](points, weights, centers),
        )
        np.testing.assert_array_equal(tree.predict(points), expected)
        reference = weights @ cdist(points, centers, "sqeuclidean").min(axis=1)
        assert tree.price == pytest.approx(oracles.k_means_cost(points, weights, expected) / reference)


def test_ex_greedy_where_centers_share_coordinates_with_rows_and_each_other():
    for seed in range(8):
        points, weights, _ = cloud(seed, rows=80, whole=True)
        centers = points[np.random.default_rng(seed).choice(len(points), 7, replace=False)]
        tree = local.explain(points, centers, method="ex-greedy", weights=weights)
        np.testing.assert_array_equal(tree.predict(points), oracles.greedy(points, weights, centers))


def test_ex_greedy_loses_little_by_trying_only_promising_columns(monkeypatch):
    random = np.random.default_rng(0)
    centers = random.normal(size=(40, 24))
    points = centers[random.integers(40, size=6000)] + random.normal(size=(6000, 24))
    on_all = local.explain(points, centers, method="ex-greedy", sample_size=3000)
    monkeypatch.setattr("spark_kmpar.trees.greedy._FEW_VALUES", 0)
    on_some = local.explain(points, centers, method="ex-greedy", sample_size=3000)
    assert len(on_some.leaves) == 40
    assert on_some.price == pytest.approx(on_all.price, rel=0.01)


def test_k_medians_methods_and_their_cost_at_the_medians():
    for seed in range(3):
        points, _, centers = cloud(seed)
        ones = np.ones(len(points))
        expected = {
            "imm": oracles.labels_of(oracles.imm_leaves(points, ones, centers, "cityblock")),
            "per-dimension": oracles.per_dimension(points, ones, centers, "cityblock", 1),
        }
        trees = {
            m: local.explain(points, centers, method=m, objective="k-medians", effort=0.1) for m in (*expected, "auto")
        }
        for method, tree in trees.items():
            labels = tree.predict(points)
            np.testing.assert_array_equal(labels, expected.get(method, labels))
            cost = sum(
                np.abs(part - np.median(part, axis=0)).sum() for part in (points[labels == c] for c in set(labels))
            )
            assert tree.price == pytest.approx(cost / cdist(points, centers, "cityblock").min(axis=1).sum())
            assert trees["auto"].cost <= tree.cost * (1 + 1e-9)


def test_digits_costs_what_is_published_and_the_default_much_less(digits):
    greedy, shallow, default = (local.explain(*digits, method=m) for m in ("ex-greedy", "ex-shallow", "auto"))
    assert round(greedy.cost) == 1_412_325
    assert (greedy.mean_depth, greedy.mean_rule_length) == pytest.approx((5.65, 5.65), abs=0.01)
    assert (shallow.price, shallow.mean_depth) == pytest.approx((1.189, 3.97), rel=0.005)
    assert default.price - 1 < 0.85 * (greedy.price - 1)
    assert sorted(leaf.cluster for leaf in default.leaves) == list(range(10))
    assert all(leaf.agreeing_rows for leaf in default.leaves)


@pytest.mark.parametrize("sample_size", [None, 100])
@pytest.mark.parametrize("max_leaves", [None, 9])
def test_the_default_never_loses_on_all_rows(sample_size, max_leaves):
    for seed in range(3):
        points, weights, _ = cloud(seed, rows=600)
        options = {"weights": weights, "sample_size": sample_size, "max_leaves": max_leaves, "effort": 0.1}
        fit = local.kmeans(points, 5, weights=weights, effort=0)
        default = local.explain(points, fit, **options)
        assert len(default.leaves) <= (max_leaves or 5)
        assert default.cost == pytest.approx(oracles.k_means_cost(points, weights, default.predict(points)))
        for method in ("ex-greedy", "ex-shallow", *(["exkmc"] if max_leaves else [])):
            assert default.cost <= local.explain(points, fit, method=method, **options).cost * (1 + 1e-9)


def test_of_trees_that_cost_the_same_the_default_is_the_shallow_one():
    centers = 10.0 * np.arange(8)[:, None]
    points = (centers + np.linspace(-1, 1, 5)).reshape(-1, 1)
    default, greedy = local.explain(points, centers), local.explain(points, centers, method="ex-greedy")
    assert (default.price, greedy.price) == pytest.approx((1, 1))
    assert default.depth <= 4 < greedy.depth == 7


def test_refined_grid_makes_the_clean_cuts_and_then_a_grid():
    pinwheel = np.array([[0, 1], [1, 3], [2, 0], [3, 2], [40, 0]], float)
    points = (pinwheel[:, None] + 0.75 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])).reshape(-1, 2)
    tree = local.explain(points, pinwheel, objective="k-centers", method="refined-grid")
    labels, quadrants = tree.predict(points), (points[:16] > 1.5) @ [1, 2]
    assert set(labels[16:]) == {4}
    assert len(set(zip(labels[:16], quadrants, strict=True))) == len(set(labels[:16])) == 4
    assert tree.reference_cost == 0.75
    widest = max(cdist(*[points[labels == cluster]] * 2).max() for cluster in range(5))
    assert widest / 2 <= tree.cost * (1 + 1e-9) <= widest / 3**0.5  # Jung's bounds on the smallest circle
    assert local.explain(points, pinwheel, objective="k-centers").cost <= tree.cost


def test_the_spacing_is_the_best_of_any_tree():
    for seed in range(8):
        points, k = cloud(seed, rows=10, dimension=2, whole=seed % 2)[0], 2 + seed % 3
        tree = local.explain(points, k=k, method="spacing")
        labels = tree.predict(points)
        assert len(set(labels)) == k
        assert tree.cost == pytest.approx(cdist(points, points)[labels[:, None] != labels].min())
        assert tree.cost == pytest.approx(oracles.best_spacing(points, k))
        assert tree.price == pytest.approx(linkage(points, "single")[1 - k, 2] / tree.cost)


def test_spacing_refuses_more_rows_than_it_can_pair():
    with pytest.raises(InputError, match="at most 50,000 distinct rows"):
        local.explain(np.arange(MOST_SPACED_ROWS + 1.0)[:, None], k=2, method="spacing")
