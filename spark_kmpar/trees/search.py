"""The default method's local search: regrow one subtree at random, refit it, and keep it unless it is much worse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.matrix import stored_values, to_dense
from spark_kmpar.kmeans.objective import TIE
from spark_kmpar.trees.greedy import DEPTH_PRICE, Grower
from spark_kmpar.trees.matching import best_matching, overlaps
from spark_kmpar.trees.problem import Problem, Rows
from spark_kmpar.trees.refit import NO_COLUMNS, SETTLED, Fitted
from spark_kmpar.trees.tree import Tree

_DEPTH_PRICES = (0.0, DEPTH_PRICE, 0.1)
_COLUMNS_AT_TOP, _COLUMNS_BELOW, _COLUMNS_IN_REFIT = 3, 12, 16  # so few at the top that the old cut seldom returns
_BEST_SUBTREE = 12  # leaves; larger subtrees are tried far less often, since their regrowth seldom beats the old one
_FROM_REFERENCE, _MOVE_A_CENTER = 0.3, 0.3  # chances
_HEAT = 0.008  # the share of a subtree's cost that a step may lose at first; it falls to 0
_HOPELESS, _CLOSE = 0.25, 0.03  # shares above the goal: of a new subtree, and of one whose thresholds are refitted
_TRIALS_PER_CUT = 40
_PATIENCE = 3  # trials without a gain, for each cut and column: few of those leave few trees to try
_LEVEL = 1e-6  # what one more level of depth weighs, as a share of the cost: enough to settle ties
_LEAST_OVERLAP = 0.1  # of a tree's cluster and its reference cluster, as a share of the smaller
_CALL_WORK, _NODE_WORK = 6e4, 1.2e5  # work is counted in about nanoseconds, from sizes alone


@dataclass(frozen=True)
class _State:
    tree: Tree
    centers: np.ndarray
    leaves: np.ndarray
    row_costs: np.ndarray

    @classmethod
    def of(cls, fitted: Fitted) -> "_State":
        return cls(fitted.tree, fitted.problem.centers, fitted.leaves, fitted.row_costs)

    def grafted(self, node: int, rows: np.ndarray, ids: np.ndarray, part: "_State") -> "_State":
        """With `part`, whose clusters are `ids` and whose rows are `rows`, in the place of the subtree at `node`."""
        centers, leaves, row_costs = self.centers.copy(), self.leaves.copy(), self.row_costs.copy()
        centers[ids], leaves[rows], row_costs[rows] = part.centers, part.leaves + node, part.row_costs
        return _State(self.tree.grafted(node, part.tree.renamed(clusters=ids)), centers, leaves, row_costs)


def search(start: Fitted, reference: Problem, budget: float, effort: float, random: np.random.Generator) -> Tree:
    """The best tree found from `start`, whose leaves are each a cluster of their own."""
    searcher = _Searcher(reference, random)
    state = best = _State.of(start)
    best_score, floor = searcher.score(best), reference.least_costs.sum()
    trials = int(effort * _TRIALS_PER_CUT * len(start.tree.cuts))
    patience, last_gain = effort * _PATIENCE * len(start.tree.cuts) * len(reference.rows.ranked), 0
    for trial in range(trials):
        progress = max(trial / trials, searcher.work / budget)
        if progress >= 1 or trial - last_gain > patience or best.row_costs.sum() <= (1 + SETTLED) * floor:
            break
        state = searcher.step(state, _HEAT * (1 - progress))
        if (score := searcher.score(state)) < (1 - TIE) * best_score:
            last_gain = trial if score < (1 - SETTLED) * best_score else last_gain
            best, best_score = state, score
    return best.tree


class _Searcher:
    def __init__(self, reference: Problem, random: np.random.Generator) -> None:
        self._reference, self._rows, self._random = reference, reference.rows, random
        self._width = stored_values(self._rows.points).size / len(self._rows)
        self._centering = 1 if self._rows.metric.objective.is_k_means else 20  # against the work of finding means
        self.work = 0.0

    def score(self, state: _State) -> float:
        depth = np.average(state.tree.depths[state.leaves], weights=self._rows.weights)
        return float(state.row_costs.sum() * (1 + _LEVEL * depth))

    def step(self, state: _State, heat: float) -> _State:
        tree = state.tree
        sizes = (tree.end - np.arange(len(tree)) + 1) // 2
        node = self._draw(sizes * np.minimum(1, _BEST_SUBTREE / sizes) ** 4 * (sizes > 1))
        inside = np.flatnonzero((state.leaves >= node) & (state.leaves < tree.end[node]))
        self.work += _CALL_WORK + 10 * len(self._rows)
        if not (cost := state.row_costs[inside].sum()):
            return state
        subtree, rows = tree.subtree(node), self._rows.part(inside) if node else self._rows
        ids = subtree.cluster[subtree.leaves]
        centers = (self._reference.centers if self._random.random() < _FROM_REFERENCE else state.centers)[ids]

        goal = cost * (1 + heat * self._random.exponential())
        grown = self._regrown(self._shaken(rows, centers, state.row_costs[inside]))
        if len(grown.tree) < len(subtree) or grown.cost > goal * (1 + _HOPELESS):
            return state
        grown = self._refitted(grown, goal, SETTLED * state.row_costs.sum())
        if grown.cost >= goal or grown.has_rows.sum() < np.count_nonzero(np.bincount(state.leaves[inside])):
            return state
        return self._if_recognisable(state, state.grafted(node, inside, ids, _State.of(grown)))

    def _shaken(self, rows: Rows, centers: np.ndarray, row_costs: np.ndarray) -> Problem:
        """Lloyd steps free the centers from the shape of the old leaves, and one may first jump to a costly row."""
        steps = int(self._random.integers(2))
        if self._random.random() < _MOVE_A_CENTER:
            centers[self._random.integers(len(centers))], steps = to_dense(rows.points[[self._draw(row_costs)]])[0], 3
        problem = Problem(rows, centers)
        for _ in range(steps):
            problem = Problem(rows, rows.centers(problem.labels, problem.centers))
        self.work += (steps + 2) * self._centering_work(problem)
        return problem

    def _regrown(self, problem: Problem) -> Fitted:
        draw = self._column_drawer(problem)

        def shortlist(ids: np.ndarray) -> np.ndarray:
            return draw(ids, _COLUMNS_AT_TOP if len(ids) == len(problem.centers) else _COLUMNS_BELOW)

        tree = Grower(problem, _DEPTH_PRICES[self._random.integers(len(_DEPTH_PRICES))], shortlist).grow()
        grown = Fitted.of(tree, problem.rows, problem.centers)
        sweeps = 3 + len(problem.centers) / 10  # a mistake's way to its new center grows with their number
        self.work += _NODE_WORK * len(tree.cuts) + sweeps * self._sweep_work(grown, _COLUMNS_BELOW)
        return grown

    def _refitted(self, fitted: Fitted, goal: float, least_gain: float) -> Fitted:
        """Refits thresholds alone while that pays, and then columns too. Gives up once `goal` is out of reach."""
        thresholds_only = True
        while True:
            everyone = np.arange(len(fitted.problem.centers))
            count = 0 if thresholds_only else _COLUMNS_IN_REFIT
            columns = self._column_drawer(fitted.problem)(everyone, count) if count else NO_COLUMNS
            before, fitted = fitted.cost, fitted.refitted(columns)
            self.work += self._centering_work(fitted.problem) + self._sweep_work(fitted, count)
            gain = before - fitted.cost
            if fitted.cost - 2 * gain > goal * (1 + _CLOSE * thresholds_only):
                return fitted
            if not thresholds_only and gain < least_gain:
                return fitted
            thresholds_only = gain >= 10 * SETTLED * goal

    def _if_recognisable(self, old: _State, new: _State) -> _State:
        """`new` with the reference's ids; but `old`, if `new` has more clusters that resemble none of the reference's.

        A tree that found another clustering would be cheap, and explain nothing.
        """
        ids, strangers = self._match(new)
        if strangers and strangers > self._match(old)[1]:
            return old
        return _State(new.tree.renamed(clusters=ids), new.centers[ids.argsort()], new.leaves, new.row_costs)

    def _match(self, state: _State) -> tuple[np.ndarray, int]:
        k = len(state.centers)
        table = overlaps(state.tree.cluster[state.leaves], self._reference.labels, self._rows.weights, k)
        ids = best_matching(table)
        self.work += _CALL_WORK + 20 * k * k
        ours, theirs = table.sum(axis=1), table.sum(axis=0)[ids]
        is_strange = table[np.arange(k), ids] <= _LEAST_OVERLAP * np.minimum(ours, theirs)
        return ids, int(np.count_nonzero(is_strange & (ours + theirs > 0)))

    def _column_drawer(self, problem: Problem) -> Callable[[np.ndarray, int], np.ndarray]:
        """Draws columns by how much some of the centers differ in them."""
        centers = problem.centers[:, problem.rows.features]

        def draw(ids: np.ndarray, count: int) -> np.ndarray:
            return np.argsort(-centers[ids].var(axis=0) / self._random.exponential(size=centers.shape[1]))[:count]

        return draw

    def _draw(self, odds: np.ndarray) -> int:
        running = odds.cumsum()
        return int(np.searchsorted(running, (1 - self._random.random()) * running[-1]))

    def _centering_work(self, problem: Problem) -> float:
        k = len(problem.centers)
        means = _CALL_WORK + len(problem.rows) * self._width + 3 * problem.centers.size
        return self._centering * means + len(problem.rows) * k * (2 + self._width / 8)

    def _sweep_work(self, fitted: Fitted, columns: int) -> float:
        ranked = fitted.problem.rows.ranked
        visits, ranks = (
            fitted.tree.depths[fitted.leaves].sum(),
            len(fitted.tree.cuts) * len(ranked.values) / len(ranked),
        )
        return 12 * visits + (1 + min(columns, len(ranked))) * (visits + ranks / 2)
