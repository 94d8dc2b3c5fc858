"""The 8-bit screen must never change a label, and training on bytes must stay close to the rows."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from spark_kmpar.data.byte_centers import MOST_COLUMNS, ByteCenters, Units
from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.grouped_index import GroupedIndex
from spark_kmpar.data.screens import Frame, median_of

SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "column scales": lambda random, size: random.normal(size=size) * 10.0 ** random.integers(-8, 9, size[1]),
    "row scales": lambda random, size: random.normal(size=size) * 10.0 ** random.integers(-12, 13, (size[0], 1)),
    "spikes": lambda random, size: random.standard_cauchy(size),
    "signs": lambda random, size: random.choice([-1.0, 1.0], size),  # the largest sums that bytes can give
    # Rounding errors that all point one way, and so come near the bound.
    "one sign a row": lambda random, size: random.choice([-1.0, 1.0], (size[0], 1)) * random.uniform(0.99, 1, size),
    "ties": lambda random, size: random.integers(2, size=size) * (random.random(size[1]) < 0.1).astype(float),
    "crowded": lambda random, size: (
        random.normal(size=(3, size[1]))[np.arange(size[0]) % 3] + 1e-7 * random.random(size)
    ),
}


def in_bytes(centers, origin=None):
    return CenterIndex(centers, Frame(median_of(centers) if origin is None else origin, np.int8))


def assert_exact(points, index):
    truth = cdist(points.astype(np.float64), index.centers, "sqeuclidean")
    ranked, found = np.sort(truth, axis=1), index.nearest(points)
    np.testing.assert_allclose(truth[np.arange(len(points)), found.labels], ranked[:, 0], rtol=1e-12)
    np.testing.assert_allclose(found.squared, ranked[:, 0], rtol=1e-12)
    np.testing.assert_array_equal(index.assign(points).labels, found.labels)
    if truth.shape[1] > 1:
        np.testing.assert_allclose(found.runner_up, ranked[:, 1], rtol=1e-12)
    return found.labels, truth


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(1, 120),
    k=st.integers(1, 150),
    width=st.integers(1, 300),
    offset=st.sampled_from([0.0, 1e4, -1e12]),
    scale=st.sampled_from([1e-100, 1e-20, 1.0, 1e20, 1e100]),
)
def test_the_screen_keeps_the_nearest_center_at_any_scale(shape, seed, rows, k, width, offset, scale):
    values = (SHAPES[shape](np.random.default_rng(seed), (rows + k, width)) + offset) * scale
    assert_exact(values[k:], in_bytes(values[:k]))


def test_ties_go_to_the_lowest_index():
    points, centers = (np.random.default_rng(rows).integers(2, size=(rows, 14)).astype(float) for rows in (200, 5000))
    labels, truth = assert_exact(points, in_bytes(centers))
    np.testing.assert_array_equal(labels, truth.argmin(axis=1))


@pytest.mark.parametrize("shape", SHAPES)
def test_many_centers_are_screened_group_by_group(shape):
    values = SHAPES[shape](np.random.default_rng(0), (5100, 24))
    assert_exact(values[:100], in_bytes(values[100:]))


def test_the_widest_rows_do_not_overflow_a_sum():
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (20, MOST_COLUMNS))
    signs[:2] = [[1.0], [-1.0]]
    assert_exact(signs[:4], in_bytes(signs, np.zeros(MOST_COLUMNS)))


def test_rows_far_beyond_the_centers():
    centers = np.random.default_rng(0).normal(size=(40, 20))
    assert_exact(centers[:6] * np.array([1e3, 1e12, 1e16, 1e25, 1e45, 1e140])[:, None], in_bytes(centers))


def test_embeddings_get_the_screen_and_crowded_centers_do_not():
    random = np.random.default_rng(0)
    values = random.normal(size=(1000, 384))
    index = CenterIndex(values[:500])
    assert index.frame.precision is np.int8
    assert_exact(values[500:].astype(np.float32), index)
    assert CenterIndex(SHAPES["crowded"](random, (500, 384))).frame.precision is np.float64


@pytest.fixture
def grouped():
    """Ten groups of uneven sizes around their anchors, and rows near the centers."""
    random = np.random.default_rng(0)
    anchors, groups = 3 * random.normal(size=(10, 50)), random.permutation(np.repeat(range(10), range(1, 50, 5)))
    centers, units = anchors[groups] + random.normal(size=(len(groups), 50)), Units(np.full(50, 0.5), 0.1)
    points = centers[random.integers(len(centers), size=1500)] + 0.3 * random.normal(size=(1500, 50))
    index = GroupedIndex(ByteCenters.of(centers, units, groups), ByteCenters.of(anchors, units), 1, units)
    return index, ByteRows.of(points, np.ones(1500), units), cdist(points, centers, "sqeuclidean")


@pytest.mark.parametrize("probes", [1, 3, 10])
def test_groups_find_clear_nearest_centers(grouped, probes):
    index, rows, truth = grouped
    found, ranked = pickle.loads(pickle.dumps(replace(index, probes=probes))).nearest(rows), np.sort(truth, axis=1)
    np.testing.assert_array_equal(found.labels, truth.argmin(axis=1))
    np.testing.assert_allclose(found.squared, ranked[:, 0], atol=10)
    assert (found.runner_up >= ranked[:, 1] - 10).all()
    if probes == 10:
        np.testing.assert_allclose(found.runner_up, ranked[:, 1], atol=10)


def test_rows_that_another_kind_of_cpu_rounded(grouped):
    index, rows, truth = grouped
    foreign = replace(rows, rounded=(rows.rounded.view(np.uint8) + 128).view(np.int32), offset=128 - rows.offset)
    found = index.nearest(ByteRows.joined([rows[:700], foreign[700:]]))
    np.testing.assert_array_equal(found.labels, truth.argmin(axis=1))
