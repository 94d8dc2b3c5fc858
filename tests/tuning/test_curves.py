import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from spark_kmpar.evaluate.agreement import contingency
from spark_kmpar.tuning import medoid_search
from spark_kmpar.tuning.breakpoints import enumerate_seedings, seeds_at
from spark_kmpar.tuning.curves import Curve, count_mistakes, mean_errors, sweep, trace_curve
from spark_kmpar.tuning.gaussian_grid import gaussian_grid
from spark_kmpar.tuning.instance import Geometry, Instance
from spark_kmpar.tuning.medoid_search import MedoidSearch
from spark_kmpar.tuning.settings import TuneSettings
from tests.tuning import oracle


def geometry_of(points, labels):
    return Geometry.of(Instance.checked((points, labels), "test"))


def awkward_geometry(kind, random, rows=70):
    points = {
        "plain": lambda: random.normal(size=(rows, 3)),
        "ties and repeats": lambda: random.integers(5, size=(rows, 2)),
        "twelve decades": lambda: random.normal(size=(rows, 2)) * 10.0 ** random.integers(-6, 6, (rows, 1)),
        "tiny": lambda: random.normal(size=(rows, 2)) * 1e-200,
        "wide": lambda: random.normal(size=(rows, 60)),
    }[kind]()
    return geometry_of(points, np.arange(rows) % 3)


KINDS = ["plain", "ties and repeats", "twelve decades", "tiny", "wide"]


@pytest.mark.parametrize("kind", KINDS)
def test_enumeration_agrees_with_a_dense_grid(kind):
    random = np.random.default_rng(1)
    geometry, draws = awkward_geometry(kind, random), random.random(4)
    edges, seeds = enumerate_seedings(geometry, draws, 0, 30)
    assert (edges[0], edges[-1]) == (0, 30)
    assert len(np.unique(seeds, axis=0)) > 5
    # The grid would miss narrow intervals and misplaced edges, so both sides of each edge are tried too.
    alphas = np.concatenate([np.linspace(0, 30, 1500), edges[1:-1] - 1e-8, edges[1:-1] + 1e-8])
    distances = geometry.distances[geometry.candidate_of]
    expected = [geometry.candidate_of[oracle.seeding(distances, draws, alpha)] for alpha in alphas]
    np.testing.assert_array_equal(seeds[np.searchsorted(edges[1:-1], alphas)], expected)


@pytest.mark.parametrize("kind", KINDS)
def test_search_finds_the_best_data_points_for_every_beta(kind, monkeypatch):
    monkeypatch.setattr(medoid_search, "_REMEMBERED_NODES", 1000)  # so that the memory fills up and is cleared
    random = np.random.default_rng(2)
    geometry, betas = awkward_geometry(kind, random, 150), [1, 1.5, 2, 7, 16, 300, np.inf]
    seeds = np.array([random.choice(len(geometry.distances), 6, replace=False) for _ in range(6)])
    states, reached = MedoidSearch(geometry, 6).run(seeds, betas, 3)
    expected = [[oracle.local_search(geometry.distances, row, beta, 3) for beta in betas] for row in seeds]
    np.testing.assert_array_equal(states[reached], expected)


def test_clusters_that_choose_the_same_point_stay_apart():
    geometry = geometry_of(np.vstack([np.eye(6), np.zeros((2, 6)), np.full(6, -0.37)]), np.arange(9) % 2)
    outlier, hub, spoke = 0, 1, 7  # in the canonical order
    states, _ = MedoidSearch(geometry, 2).run(np.array([[outlier, spoke]]), [2], 1)
    # The hub is the best center both for its own cluster and for the spokes, so one center moves to a farthest row.
    assert states[0, 0] == hub
    assert geometry.distances[states[0, 1], geometry.candidate_of == hub][0] == geometry.distances[hub].max()


@pytest.mark.parametrize("cost", ["hamming", "majority"])
def test_curve_holds_the_error_of_the_papers_algorithm(cost):
    geometry, draws = geometry_of(*gaussian_grid(1, seed=3, rows_per_class=25)[0]), np.array([0.3, 0.9, 0.8, 0.95])
    alphas, betas = np.linspace(0, 20, 40), (1, 2, 6)
    curve = trace_curve(geometry, draws, TuneSettings(betas, cost=cost))

    points = geometry.candidates[geometry.candidate_of]
    distances = cdist(points, points)

    def error(alpha, beta):
        centers = oracle.local_search(distances, oracle.seeding(distances, draws, alpha), beta, 3)
        return oracle.errors(distances[centers].argmin(axis=0), geometry.truth)[cost]

    assert curve.at(alphas).std() > 0.01
    np.testing.assert_allclose(
        curve.at(alphas), [[error(alpha, beta) for alpha in alphas] for beta in betas], atol=1e-9
    )


@pytest.mark.parametrize("alpha", [0.0, 2.0, 13.7])
def test_seeds_at_one_alpha_are_those_of_the_enumeration(alpha):
    random = np.random.default_rng(6)
    geometry = Geometry.of(Instance(random.integers(6, size=(50, 2)) * 1.0, np.arange(50) % 4))
    draws = random.random((20, 4))
    for row, seeds in zip(draws, seeds_at(geometry, draws, alpha), strict=True):
        edges, expected = enumerate_seedings(geometry, row, 0.0, 20.0)
        np.testing.assert_array_equal(seeds, expected[np.searchsorted(edges[1:-1], alpha, "right")])


@pytest.mark.parametrize("shape", [(2, 2), (4, 3), (5, 5), (7, 7), (8, 6), (12, 12), (3, 1)])
def test_mistakes_of_many_tables(shape):
    random = np.random.default_rng(5)
    pairs = [[np.r_[np.arange(count), random.integers(count, size=30 - count)] for count in shape] for _ in range(40)]
    tables = np.array([contingency(truth, labels) for truth, labels in pairs])
    for cost in ("hamming", "majority"):
        expected = [oracle.errors(labels, truth)[cost] for truth, labels in pairs]
        np.testing.assert_allclose(count_mistakes(tables, cost) / 30, expected)


def test_geometry_ignores_row_order_and_sparseness(monkeypatch):
    monkeypatch.setattr("spark_kmpar.tuning.instance._WIDEST_DENSE", 10)
    random = np.random.default_rng(4)
    points = random.integers(-2, 3, (60, 400)) * (random.random((60, 400)) < 0.02)
    labels, order = np.arange(60) % 3, random.permutation(60)
    one, other = geometry_of(points, labels), geometry_of(sparse.csr_array(points[order]), labels[order])
    np.testing.assert_array_equal(one.distances, other.distances)
    np.testing.assert_array_equal(one.truth, other.truth)
    rows = one.candidates.toarray().tolist()
    assert rows == sorted(rows)


def test_instance_with_fewer_distinct_rows_than_labels():
    geometry = geometry_of([[0.0], [0.0], [1.0], [1.0]], [0, 1, 2, 2])
    assert (
        trace_curve(geometry, np.full(3, 0.5), TuneSettings()).at(np.array([0.0, 20.0])).tolist() == [[0.25] * 2] * 25
    )


@given(st.integers(0, 10**6))
def test_sweep_finds_the_lowest_mean(seed):
    random = np.random.default_rng(seed)
    inner = [np.unique(random.integers(1, 20, random.integers(6))) for _ in range(4)]
    curves = [Curve(np.r_[0.0, at, 20.0], random.integers(9, size=(3, len(at) + 1)), 9 + len(at)) for at in inner]
    optimum = sweep(curves, [1, 2, 3])
    assert optimum.error == pytest.approx(mean_errors(curves, np.arange(20) + 0.5).min())
    assert optimum.error == pytest.approx(mean_errors(curves, np.array([optimum.alpha]))[int(optimum.beta) - 1, 0])
