import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special, stats
from sklearn.mixture import GaussianMixture

from spark_kmpar import local
from spark_kmpar.mixture.em import MEANS_ONLY, Rules, regularised, run_em
from spark_kmpar.mixture.model import Mixture
from spark_kmpar.mixture.tiles import FULL

SKLEARN_NAMES = {"spherical": "spherical", "diagonal": "diag", "full": "full"}


def unit_covariances(covariance, k, width):
    return {"spherical": np.ones(k), "diagonal": np.ones((k, width)), "full": np.tile(np.eye(width), (k, 1, 1))}[
        covariance
    ]


def scipy_log_densities(mixture, points):
    gaussians = map(stats.multivariate_normal, mixture.means, mixture.in_form(FULL).covariances)
    return np.log(mixture.weights) + np.transpose([gaussian.logpdf(points) for gaussian in gaussians])


@pytest.mark.filterwarnings("ignore:Best performing initialization")
@pytest.mark.parametrize("width", [1, 5, 45])
@pytest.mark.parametrize("covariance", SKLEARN_NAMES)
def test_agrees_with_scikit_learn_from_the_same_start(covariance, width):
    random = np.random.default_rng(width)
    means = random.normal(scale=3 / width**0.5, size=(3, width))
    X = random.normal(size=(900, width)) * random.uniform(0.5, 2, width) + means[random.integers(3, size=900)]
    weights, covariances = [0.2, 0.3, 0.5], unit_covariances(covariance, 3, width)
    start = {"initial_centers": means, "initial_weights": weights, "initial_covariances": covariances}
    ours = local.gaussian_mixture(X, 3, covariance=covariance, regularization=1e-6, max_iter=4, tol=0, **start)
    theirs = GaussianMixture(
        3,
        covariance_type=SKLEARN_NAMES[covariance],
        means_init=means,
        weights_init=weights,
        precisions_init=covariances,
        max_iter=4,
        tol=0,
    ).fit(X)
    np.testing.assert_allclose(ours.weights, theirs.weights_, atol=1e-9)
    np.testing.assert_allclose(ours.centers, theirs.means_, atol=1e-8)
    np.testing.assert_allclose(ours.covariances, theirs.covariances_, atol=1e-8)
    np.testing.assert_allclose(ours.probabilities(X), theirs.predict_proba(X), atol=1e-8)
    np.testing.assert_allclose(ours.log_likelihoods(X), theirs.score_samples(X), atol=1e-7)
    assert ours.bic == pytest.approx(theirs.bic(X))
    assert ours.report.aic == pytest.approx(theirs.aic(X))
    assert ours.sizes.tolist() == np.bincount(theirs.predict(X)).tolist()


def test_means_only_is_the_softmax_update():
    points = np.random.default_rng(0).normal(size=(200, 4))
    shares = special.softmax(-((points[:, None] - points[:5]) ** 2).sum(axis=2) / 2, axis=1)
    fit = run_em(points, Mixture.spherical(points[:5]), MEANS_ONLY, max_iter=1)
    np.testing.assert_allclose(fit.mixture.means, shares.T @ points / shares.sum(axis=0)[:, None], atol=1e-11)
    assert fit.mixture.weights.tolist() == [0.2] * 5
    assert fit.mixture.covariances.tolist() == [1.0] * 5


@given(st.integers(0, 10**6), st.sampled_from(list(SKLEARN_NAMES)), st.sampled_from([1e-6, 1e-2, 3.0]))
def test_the_likelihood_never_falls_and_is_that_of_the_result(seed, covariance, regularization):
    random = np.random.default_rng(seed)
    points = np.round(random.standard_t(2, size=(40, 2)))
    start = Mixture(np.full(4, 0.25), points[:4], unit_covariances(covariance, 4, 2))
    fit = run_em(points, start, Rules(regularization), max_iter=15, tol=0)
    assert (np.diff(fit.history) >= 0).all()
    assert fit.log_likelihood == pytest.approx(fit.mixture.log_likelihood(points), abs=1e-5)
    assert fit.log_likelihood >= start.log_likelihood(points) - 1e-9


@pytest.mark.parametrize("covariance", SKLEARN_NAMES)
def test_narrow_components_far_apart_keep_their_digits(covariance):
    random = np.random.default_rng(1)
    means, deviations = np.array([[0.0, 0.0], [1e9, 5.0], [3.0, -1e7]]), np.array([1e8, 1e-2, 1.0])
    members = np.repeat(np.arange(3), 200)
    points = means[members] + random.normal(size=(600, 2)) * deviations[members, None]
    start = Mixture(np.full(3, 1 / 3), means, (unit_covariances(covariance, 3, 2).T * deviations**2).T)
    mixture = run_em(points, start, Rules(0.0), max_iter=1).mixture
    for component in range(3):
        assert np.trace(mixture.in_form(FULL).covariances[component]) == pytest.approx(
            points[members == component].var(axis=0).sum(), rel=1e-6
        )
    expected = special.logsumexp(scipy_log_densities(mixture, points), axis=1)
    np.testing.assert_allclose(mixture.score(points)[1], expected, atol=1e-7)


def test_tiny_probabilities_are_right_and_overflow_gives_no_nan():
    mixture = Mixture.spherical(np.array([[0.0], [10.0]]), 1.0)
    points = np.linspace(-20, 30, 101)[:, None]
    expected = special.softmax(scipy_log_densities(mixture, points), axis=1)
    np.testing.assert_allclose(mixture.score(points, probabilities=True)[2], expected, rtol=1e-10)

    narrow = Mixture.spherical(np.array([[0.0], [1e-10]]), 1e-20)
    _, log_likelihoods, probabilities = narrow.score(np.array([[1e150]]), probabilities=True)
    assert log_likelihoods[0] == -np.inf
    assert probabilities.sum() == 1


def test_a_component_without_rows_stays_where_it_is():
    points = np.random.default_rng(0).normal(size=(50, 2))
    mixture = run_em(points, Mixture.spherical(np.array([[0.0, 0.0], [1e4, 0.0]])), Rules()).mixture
    assert mixture.means[1].tolist() == [1e4, 0.0]
    assert mixture.weights[0] == 1
    np.testing.assert_allclose(mixture.means[0], points.mean(axis=0), atol=1e-9)


@pytest.mark.parametrize("covariance", SKLEARN_NAMES)
def test_sparse_rows_give_the_dense_result(covariance):
    rows = sparse.random_array((300, 12), density=0.4, rng=np.random.default_rng(0), format="csr")
    start = Mixture(np.full(2, 0.5), rows[:2].toarray(), unit_covariances(covariance, 2, 12))
    ours, dense = (run_em(points, start, Rules(1e-3), max_iter=3) for points in (rows, rows.toarray()))
    np.testing.assert_allclose(ours.mixture.covariances, dense.mixture.covariances, atol=1e-10)
    np.testing.assert_allclose(ours.history, dense.history)


def test_a_covariance_that_rounding_made_indefinite_is_repaired():
    repaired = regularised(np.array([[[1e12, 1.0001e12], [1.0001e12, 1e12]]]), 1e-6)
    assert np.linalg.eigvalsh(repaired).min() > 0
    np.testing.assert_allclose(repaired, 1e12, rtol=1e-3)
