"""The rows that a tree is fitted on."""

from dataclasses import replace
from functools import partial

import numpy as np

from spark_kmpar.data.block import Block, PackedBlock
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import rounded
from spark_kmpar.data.repeats import Repeats
from spark_kmpar.data.sampling import Sample, coins, derive_seed, keep_by_chance, uniform_sample
from spark_kmpar.errors import InputError
from spark_kmpar.kmeans.objective import Objective
from spark_kmpar.kmeans.summarize import sample_size
from spark_kmpar.trees.problem import MOST_SPARSE_COLUMNS, USUAL_WORK, Problem
from spark_kmpar.trees.settings import TreeSettings

_USUAL_COSTS = 1 << 23  # rows × centers
_MOST_VALUES = 1 << 29  # rows × (centers + columns), for a sample size that the user names
_FEWEST_PER_CLUSTER, _ENOUGH_PER_CLUSTER, _ENOUGH_ROWS = 16, 64, 8192


def draw_sample(data: Dataset, index: CenterIndex, objective: Objective, settings: TreeSettings) -> Sample:
    """All distinct rows in one pass, if they are few. Otherwise one pass weighs the clusters, and one draws."""
    k = index.centers.shape[0]
    if data.distinct <= _size(data, k, data.dimension, settings):
        return uniform_sample(data, data.distinct, settings.seed)
    census = data.map_reduce(partial(_count, index=index, objective=objective))
    weights, odds, nonzeros = rounded(census[:k]), float(rounded(census[k])), census[k + 1] / data.rows
    width = min(data.dimension, max(MOST_SPARSE_COLUMNS, 25 * nonzeros))  # denser rows are stored whole
    if data.distinct <= (size := _size(data, k, width, settings)):
        return uniform_sample(data, data.distinct, settings.seed)
    rates, salt = _rates(size, weights, odds), derive_seed(settings.seed, "tree")
    draw = partial(_draw, index=index, objective=objective, repeats=data.repeats, rates=rates, salt=salt)
    return Sample.of(data.map_reduce(draw), data.space)


def thinned(problem: Problem, size: int, seed: int) -> Problem:
    """The same problem on about `size` of its rows."""
    rows = problem.rows
    if len(rows) <= 1.25 * size:
        return problem
    weights = np.bincount(problem.labels, rows.weights, len(problem.centers))
    by_cluster, by_cost = _rates(size, weights, problem.least_costs.sum())
    chances = np.minimum(by_cluster[problem.labels] * rows.weights + by_cost * problem.least_costs, 1.0)
    kept = np.flatnonzero(coins(np.arange(len(rows), dtype=np.uint64), derive_seed(seed, "thin")) < chances)
    part = rows.part(kept)
    fewer = replace(part, weights=part.weights / chances[kept], ranked=part.ranked.compact())
    return Problem(fewer, problem.centers)


def _size(data: Dataset, k: int, width: float, settings: TreeSettings) -> float:
    if settings.sample_size is None:
        affordable = max(_ENOUGH_ROWS, _ENOUGH_PER_CLUSTER * k, USUAL_WORK // (k * width))
        return max(_FEWEST_PER_CLUSTER * k, min(sample_size(k, width), _USUAL_COSTS // k, affordable))
    size = max(_FEWEST_PER_CLUSTER * k, min(settings.sample_size, data.distinct))
    if size > (most := _MOST_VALUES // (k + min(data.dimension, MOST_SPARSE_COLUMNS))):
        raise InputError(f"A tree for k={k:,} is fitted on at most {most:,} such rows. Lower sampleSize (sample_size).")
    return size


def _rates(size: float, weights: np.ndarray, odds: float) -> tuple[np.ndarray, float]:
    """A third of the rows come by weight, a third by cost, and a third evenly from all clusters, however light."""
    evenly = 1.0 / (np.count_nonzero(weights) * np.where(weights > 0, weights, np.inf))
    return size / 3 * (1.0 / weights.sum() + evenly), size / 3 / odds if odds > 0 else 0.0


def _odds(squared: np.ndarray, objective: Objective) -> np.ndarray:
    return squared if objective.beta >= 2 else squared ** (objective.beta / 2)


def _count(block: Block, index: CenterIndex, objective: Objective) -> np.ndarray:
    labels, squared = index.assign(block.points)
    is_wide = block.raw.shape[1] > MOST_SPARSE_COLUMNS
    nonzeros = (block.raw != 0).sum(axis=1) @ block.packed.all_counts() if is_wide else 0.0
    odds = np.einsum("i,i", _odds(squared, objective), block.weights)
    return np.append(np.bincount(labels, block.weights, index.centers.shape[0]), [odds, nonzeros])


def _draw(
    block: Block, index: CenterIndex, objective: Objective, repeats: Repeats, rates: tuple[np.ndarray, float], salt: int
) -> list[PackedBlock]:
    labels, squared = index.assign(block.points)
    return [keep_by_chance(block, repeats, rates[0][labels] + rates[1] * _odds(squared, objective), salt)]
