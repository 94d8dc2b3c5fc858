"""ExKMC (Frost et al. 2020): more leaves than clusters."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.kernels.tree_refits import cheapest_split
from spark_kmpar.threads import map_threads
from spark_kmpar.trees.problem import Problem
from spark_kmpar.trees.tree import Tree

_WORTH_THREADS = 1 << 11  # rows
_TIE = 1e-12


@dataclass(frozen=True)
class _Split:
    gain: float
    stump: Tree
    left: np.ndarray
    right: np.ndarray


def expanded(tree: Tree, problem: Problem, max_leaves: int) -> Tree:
    """Splits the leaf that gains most, until there are `max_leaves` or none gains. The centers stay where they are."""
    if len(tree.leaves) >= max_leaves:
        return tree
    leaves = problem.rows.ranked.leaves(tree)
    splits = [_best_split(problem, np.flatnonzero(leaves == leaf)) for leaf in tree.leaves]
    while len(splits) < max_leaves:
        place = int(np.argmax([split.gain if split else 0.0 for split in splits]))
        if (split := splits[place]) is None:
            break
        tree = tree.grafted(tree.leaves[place], split.stump)
        splits[place : place + 1] = _best_split(problem, split.left), _best_split(problem, split.right)
    return tree.without_idle_cuts()


def _best_split(problem: Problem, rows: np.ndarray) -> _Split | None:
    """The cut that is cheapest when each side takes one of all the centers."""
    if len(np.unique(problem.labels[rows])) < 2:
        return None
    ranked, costs = problem.rows.ranked, problem.costs[rows]
    totals = costs.sum(axis=0)

    def best_in(column: int) -> tuple[float, int]:
        codes = ranked.codes[column][rows]
        order = codes.argsort()
        cost, count = cheapest_split(codes[order], order, costs, totals, np.zeros(len(totals)))
        return cost, codes[order[count - 1]]

    found = list((map_threads if len(rows) >= _WORTH_THREADS else map)(best_in, range(len(ranked))))
    scores = np.array([cost for cost, _ in found])
    if not scores.min() < (1 - _TIE) * totals.min():
        return None
    column = int((scores <= scores.min() + _TIE * totals.min()).argmax())
    threshold = ranked.values[found[column][1]]
    goes_left = ranked.at(column, rows) <= threshold
    clusters = (int(costs[side].sum(axis=0).argmin()) for side in (goes_left, ~goes_left))
    stump = Tree.stump(column, threshold, *clusters)
    return _Split(totals.min() - scores[column], stump, rows[goes_left], rows[~goes_left])
