import warnings

import numpy as np
import pytest
from scipy.sparse import random_array
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from spark_kmpar import local
from spark_kmpar.data import block
from spark_kmpar.data.arrays import from_arrays
from spark_kmpar.data.batches import Batching, in_batches
from spark_kmpar.data.byte_centers import Units
from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.data.grouped_index import GroupedIndex
from spark_kmpar.kmeans.batch_search.recipe import Recipe
from spark_kmpar.kmeans.batch_search.state import Prospects
from spark_kmpar.kmeans.batch_search.step import sum_rows
from spark_kmpar.kmeans.fit import fit_kmeans
from spark_kmpar.kmeans.refit import Previous
from spark_kmpar.kmeans.settings import Settings
from tests.kmeans.embeddings import embeddings, searched_all_rows

pytestmark = pytest.mark.usefixtures("thin_samples")

POINTS = embeddings()


def searched(points, k, **settings):
    fit = local.kmeans(points, k, **settings)
    assert searched_all_rows(fit.report)
    return fit


def assert_same(fit, other):
    np.testing.assert_allclose(fit.centers, other.centers, rtol=1e-9, atol=1e-9)


def means_of(points, labels, weights=None):
    weights = np.ones(len(points)) if weights is None else weights
    return np.array([np.average(points[labels == c], 0, weights[labels == c]) for c in range(labels.max() + 1)])


@pytest.mark.parametrize("k", [32, 250])
@pytest.mark.parametrize("effort", [0, 1])
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_labels_sizes_and_cost_are_exact(k, effort, distance):
    weights = np.random.default_rng(0).exponential(size=len(POINTS)) * (np.arange(len(POINTS)) % 9 > 0)
    with warnings.catch_warnings(action="error"):
        fit = searched(POINTS, k, weights=weights, effort=effort, distance=distance)
    truth = cdist(POINTS.astype(float), fit.centers, distance.replace("euclidean", "sqeuclidean"))
    np.testing.assert_array_equal(fit.labels, truth.argmin(axis=1))
    np.testing.assert_array_equal(fit.sizes, np.bincount(fit.labels, minlength=k))
    assert fit.cost == pytest.approx(weights @ truth.min(axis=1), rel=1e-10)
    assert np.bincount(fit.labels, weights, k).all()


@pytest.mark.parametrize("seeding", [{}, {"rounds": 3}, {"init": "random"}, {"alpha": 4}, {"oversampling": 2}])
def test_the_cost_is_below_that_of_lloyd_from_greedy_seeds(seeding):
    fit = searched(POINTS, 200, **seeding)
    assert fit.cost < 0.995 * KMeans(200, n_init=1, random_state=0).fit(POINTS).inertia_
    assert fit.report.rounds == seeding.get("rounds", 2 if seeding else 1)


def test_more_effort_lowers_the_cost():
    costs = [searched(POINTS, 200, effort=effort).cost for effort in (0, 0.4, 3)]
    assert costs == sorted(costs, reverse=True)


@pytest.mark.parametrize(("spread", "effort"), [(0.8, 1), (5.0, 1), (5.0, 0)])
def test_planted_clusters_are_all_found(spread, effort):
    random = np.random.default_rng(0)
    members = random.choice(150, 9000, p=random.dirichlet(np.full(150, 8.0)))
    fit = searched(
        spread * random.normal(size=(150, 128))[members] + random.normal(size=(9000, 128)), 150, effort=effort
    )
    assert adjusted_rand_score(members, fit.labels) > 0.995


@pytest.mark.parametrize("seed", range(3))
def test_far_clusters_of_one_row_survive_the_search(seed):
    random = np.random.default_rng(seed)
    members = np.r_[np.arange(60), random.integers(40, size=6000)]
    fit = searched(10 * random.normal(size=(60, 64))[members] + random.normal(size=(6060, 64)), 60, seed=seed)
    assert adjusted_rand_score(members, fit.labels) == 1


@pytest.mark.parametrize(
    "points", [POINTS, np.sign(POINTS[:, :20]), POINTS + np.float64(1e6)], ids=["real", "ties", "far"]
)
def test_order_blocks_and_cores_change_nothing(points, monkeypatch):
    expected = searched(points, 200, seed=3)
    monkeypatch.setattr(block, "_VALUES_PER_BLOCK", 9000)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_same(searched(np.random.default_rng(0).permutation(points).astype(float), 200, seed=3), expected)


def test_a_repeated_row_counts_as_its_weight():
    counts = np.random.default_rng(0).integers(1, 4, len(POINTS))
    assert_same(searched(np.repeat(POINTS, counts, axis=0), 100), searched(POINTS, 100, weights=counts))


@pytest.mark.parametrize(("scale", "weight"), [(2.0**-200, 2.0**90), (2.0**200, 2.0**-90)])
def test_units_change_nothing(scale, weight):
    fit = searched(POINTS.astype(float) * scale, 100, weights=np.full(len(POINTS), weight))
    assert fit.cost / (scale**2 * weight) == pytest.approx(searched(POINTS, 100).cost, rel=0.005)


@pytest.mark.parametrize(("rows", "effort"), [(6000, 1), (60_000, 0.3)], ids=["all batches", "some batches"])
@pytest.mark.parametrize("seeding", [{}, {"rounds": 2}])
def test_far_and_heavy_rows_keep_their_centers(rows, effort, seeding):
    points, weights = embeddings(rows, 32).astype(float), np.ones(rows)
    points[:3] *= np.sqrt(rows / 10)
    weights[3:6] = rows / 10
    fit = searched(points, 40, weights=weights, effort=effort, **seeding)
    assert fit.sizes[fit.labels[:3]].tolist() == [1, 1, 1]
    assert (np.sum((points - fit.centers[fit.labels])[3:6] ** 2, axis=1) < 0.1 * fit.cost / rows).all()


def test_a_row_beyond_float32_with_next_to_no_weight_is_harmless():
    points, weights = POINTS.astype(float), np.ones(len(POINTS))
    points[0], weights[0] = 1e60, 1e-125
    assert searched(points, 100, weights=weights).cost == pytest.approx(searched(POINTS, 100).cost, rel=0.005)


def test_a_column_too_small_for_bytes_gets_its_true_means():
    points = np.column_stack([1000 * POINTS, POINTS[:, 0] > 0])
    fit = searched(points, 40)
    np.testing.assert_allclose(fit.centers[:, -1], means_of(points, fit.labels)[:, -1], atol=0.05)


def test_a_tolerance_of_zero_runs_to_a_fixed_point():
    fit = searched(POINTS, 100, tol=0, max_iter=200, effort=0)
    np.testing.assert_allclose(fit.centers, means_of(POINTS.astype(float), fit.labels), atol=1e-9)


@pytest.mark.parametrize(
    ("points", "settings"),
    [
        (POINTS, {"plain": True}),
        (POINTS, {"initial_centers": POINTS[:40]}),
        (POINTS, {"objective": "k-medians"}),
        (POINTS, {"medoids": True}),
        (POINTS * np.random.default_rng(0).lognormal(0, 4, (len(POINTS), 1)), {}),
        (POINTS + 1e4 * np.random.default_rng(0).normal(size=(40, 64))[np.arange(len(POINTS)) % 40], {}),
        (random_array((4000, 500), density=0.02, rng=0), {}),
    ],
    ids=["plain", "initial centers", "medians", "medoids", "heavy tails", "too fine for bytes", "sparse"],
)
@pytest.mark.filterwarnings("ignore::spark_kmpar.ConvergenceWarning")
def test_other_fits_keep_their_exact_steps(points, settings):
    report = local.kmeans(points, 40, effort=0, max_iter=2, **settings).report
    assert not searched_all_rows(report)
    assert report.sizes.all()


@pytest.mark.parametrize("k", [50, 60, 70])
def test_a_refit_keeps_the_ids_and_is_as_good_as_a_fresh_fit(k):
    monday, tuesday = np.split(embeddings(16_000, topics=60), 2)
    centers, report = fit_kmeans(from_arrays(monday), Settings(60))
    later, report = fit_kmeans(from_arrays(tuesday), Settings(k), previous=Previous(centers, report.baseline))
    assert searched_all_rows(report)
    assert report.cost <= 1.002 * searched(tuesday, k).cost
    assert np.mean(later.labels(tuesday) == centers.labels(tuesday)) > 0.5


def test_a_refit_on_the_same_rows_stays_where_it_is():
    centers, _ = fit_kmeans(from_arrays(POINTS), Settings(100, effort=3))
    later, report = fit_kmeans(from_arrays(POINTS), Settings(100, seed=5), previous=Previous(centers))
    assert report.drift.warm_start
    assert np.mean(later.labels(POINTS) == centers.labels(POINTS)) > 0.99


def test_batches_share_out_the_rows_that_have_weight():
    weights, units = np.arange(len(POINTS), dtype=float), Units(np.zeros(64), 0.1)
    with in_batches(from_arrays(POINTS, weights), Batching(7, 7, 2, salt=1), units) as batches:
        shares = [batch.map_reduce(lambda rows: rows.weights.tolist()) for batch in batches]
    assert sorted(weight for share in shares for weight in share) == weights[1:].tolist()
    assert max(map(len, shares)) < 1.2 * min(map(len, shares))


@pytest.mark.parametrize("effort", [0, 0.3, 1, 2.7])
@pytest.mark.parametrize("rows", [10_000, 100_000, 10**9])
def test_the_closing_steps_see_no_batch_twice(rows, effort):
    recipe = Recipe.of(rows, 100, effort)
    order = recipe.batch_order(np.random.default_rng(0))
    closing = [batch for step, batch in enumerate(order) if recipe.is_closing(step)]
    assert len(order) == recipe.steps > len(closing) == len(set(closing)) >= 5
    assert max(order) < min(recipe.batches, recipe.steps)


def test_sums_and_long_axes_against_numpy():
    random = np.random.default_rng(0)
    means, labels, weights = 20 * random.normal(size=(3, 21)), np.arange(3000) % 3, random.random(3000)
    long_axes = np.linalg.qr(random.normal(size=(21, 3)))[0].T
    points = means[labels] + random.normal(size=(3000, 21)) + 5 * random.normal(size=(3000, 1)) * long_axes[labels]
    units, prospects = Units(np.full(21, 3.0), 0.01), Prospects(means.shape, random)
    index = GroupedIndex.in_one_group(means, units)
    for _ in range(5):
        sums = sum_rows(ByteRows.of(points, weights, units), index, 3, prospects.coarse_axes)
        prospects.add(sums, means, decay=0.0, batch=0)
    found = units.origin + sums.vectors[:, 0] / sums.weights[:, None]
    np.testing.assert_allclose(found, means_of(points, labels, weights), atol=0.05)
    axes = prospects.coarse_axes / np.linalg.norm(prospects.coarse_axes.astype(float), axis=1, keepdims=True)
    assert (np.abs(np.sum(axes * long_axes, axis=1)) > 0.99).all()
