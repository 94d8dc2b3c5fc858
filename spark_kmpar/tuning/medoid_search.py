"""β-Lloyd with data points as centers, from thousands of seedings of one instance.

A step needs, for each cluster and candidate, a sum of distance^β. Those sums are kept for every node of a tree over
the points, and a cluster is the union of a few nodes. They screen the candidates in float32, and near ties are
settled in float64. Seedings and values of β often meet the same clusters, so those are remembered.
"""

from collections.abc import Sequence

import numpy as np

from spark_kmpar.kernels import medoids
from spark_kmpar.kernels.medoids import LANES
from spark_kmpar.kernels.simd import aligned_zeros
from spark_kmpar.tuning.instance import ID_BITS, Geometry, sorted_keys

_LARGEST_LOG = 69.0  # the largest term is about 1e30, so no sum overflows a float32
_HIGHEST_SCREEN = 16.0  # higher powers would leave float32's range, so they are screened by this one
_ROUNDING = 5e-5  # of two terms, through their float32 logarithms; their sums add to it
_CLUSTER_SLOTS = 1 << 13
_STATE_SLOTS = 1 << 15
_REMEMBERED_NODES = 1 << 22


class MedoidSearch:
    def __init__(self, geometry: Geometry, k: int) -> None:
        self._geometry = geometry
        self._partition = _partition(geometry, k)
        self._size = len(self._partition.tree)
        self._screen, self._memory = _screen(geometry, self._size), _memory(self._size, k)
        with np.errstate(divide="ignore"):
            logs = np.log(geometry.distances / (geometry.distances.max() or 1.0)).astype(np.float32)
        logs = logs[self._screen.candidate_at]
        logs[len(geometry.distances) :] = 0.0  # spare lanes are as far as can be
        self._logs = logs.reshape(-1, LANES, logs.shape[1]).transpose(0, 2, 1).copy()

    def run(self, seeds: np.ndarray, betas: Sequence[float], steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The distinct sets of final centers, and for each seeding and β which of them it reaches."""
        candidate_of, k = self._geometry.candidate_of, seeds.shape[1]
        ends = np.repeat(np.sort(seeds, axis=1).astype(np.int16)[None], len(betas), axis=0)
        for beta, states in zip(betas, ends, strict=True):
            power, points = min(beta, _HIGHEST_SCREEN), len(candidate_of)
            self._sum_powers(power)
            # The norms for two powers differ by a bounded factor, so the best candidate for β passes the screen.
            slack = points ** (1 - power / beta) * (1 + _ROUNDING + points * 2.0**-25)
            rule, moved = (float(beta), slack, int(steps)), np.empty(k, np.int16)
            medoids.descend(self._partition, self._screen, self._memory, candidate_of, rule, moved, states)
        keys = np.concatenate([self._memory.salts[states].sum(axis=1) for states in ends])
        _, first, reached = np.unique(keys, return_index=True, return_inverse=True)
        return ends.reshape(-1, k)[first], reached.reshape(len(betas), -1).T

    def tables(self, states: np.ndarray) -> np.ndarray:
        """For each set of centers, the labels × clusters table of counts."""
        truth = self._geometry.truth
        tables = np.zeros((len(states), truth.max() + 1, states.shape[1]), np.int32)
        medoids.count_pairs(self._partition, truth, states, tables)
        return tables

    def _sum_powers(self, power: float) -> None:
        self._memory.cluster_keys.fill(0)
        leaves = self._screen.sums.reshape(-1, self._size, LANES)[:, self._size // 2 :]
        terms = self._logs * np.float32(power)
        terms += np.float32(_LARGEST_LOG)
        np.exp(terms, out=leaves[:, : terms.shape[1]])
        medoids.sum_subtrees(self._screen.sums, self._screen.floors, self._size)


def _partition(geometry: Geometry, k: int) -> medoids.Partition:
    candidates, points = geometry.distances.shape
    leaves = max(2, 1 << (points - 1).bit_length())
    ranks = np.empty((candidates, points), np.int16)
    ranks[sorted_keys(geometry.distances.T.copy()) & ID_BITS, np.arange(points)[:, None]] = np.arange(candidates)
    tree = np.full(2 * leaves, k + 1, np.int16)
    nodes, counts = np.empty((k + 2, leaves), np.int16), np.empty(k + 2, np.int64)
    return medoids.Partition(ranks, np.empty(points, np.int16), tree, tree[leaves : leaves + points], nodes, counts)


def _screen(geometry: Geometry, size: int) -> medoids.Screen:
    tiles = -(-len(geometry.distances) // LANES)
    lanes, bounds = tiles * LANES, -(-tiles // LANES) * LANES
    # In the order of the points, a tile's candidates lie close together, so most tiles can be ruled out whole.
    in_order = np.argsort(np.unique(geometry.candidate_of, return_index=True)[1])
    floats = (aligned_zeros(4 * count).view(np.float32) for count in (lanes * size, bounds * size, lanes, bounds))
    return medoids.Screen(geometry.distances, np.resize(in_order, lanes), *floats)


def _memory(size: int, k: int) -> medoids.Memory:
    salts = np.random.default_rng(0).integers(-(2**63), 2**63, size)
    cluster_keys, cluster_centers = np.zeros((2, _CLUSTER_SLOTS), np.int64)
    state_keys, state_covers = np.zeros((2, _STATE_SLOTS), np.int64)
    clusters, covers = np.empty((_STATE_SLOTS, k), np.int64), np.empty(_REMEMBERED_NODES, np.int16)
    used = np.zeros(1, np.int64)
    return medoids.Memory(salts, cluster_keys, cluster_centers, state_keys, state_covers, clusters, covers, used)
