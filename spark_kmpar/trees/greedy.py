"""Trees that separate the centers from the top down: IMM, Ex-Greedy and ExShallow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spark_kmpar.kernels.tree_rows import update_two_cheapest
from spark_kmpar.kernels.tree_sweeps import DepthTerm, NodeRows
from spark_kmpar.trees.problem import Problem
from spark_kmpar.trees.sweep import Sweep
from spark_kmpar.trees.tree import Cut, Tree, grow

DEPTH_PRICE = 0.03  # ExShallow's λ

_DEPTH_TABLE_WORK = 1 << 22
_MOST_EXACT_WORK, _CUTS_BEYOND_IT = 1 << 22, 32  # rows × centers × columns, at one node of a sample
_FEW_VALUES, _PROMISING, _MUCH_THE_SAME = 1 << 19, 8, 0.7  # rows × columns; columns; a share of the centers


class Outlook(NamedTuple):
    """Ex-Greedy often parts one center at a time from hundreds, which leaves most columns' scores much the same."""

    scores: np.ndarray  # each column's best, when it was last tried on the way to this node
    centers: int  # how many there were when all columns were last tried

    def promising(self, centers: int) -> np.ndarray | None:
        """The columns to try at a node of so many centers; None for all."""
        return self.scores.argsort(kind="stable")[:_PROMISING] if centers > _MUCH_THE_SAME * self.centers else None

    @classmethod
    def after(cls, sweep: Sweep, before: "Outlook | None") -> "Outlook":
        if before is None or len(sweep.scores) == len(before.scores):
            return cls(sweep.scores.min(axis=1), sweep.scores.shape[1])
        scores = before.scores.copy()
        scores[sweep.centers.columns] = sweep.scores.min(axis=1)
        return cls(scores, before.centers)


class Node(NamedTuple):
    rows: np.ndarray
    centers: np.ndarray
    turns: np.ndarray  # columns × 2: whether the path to the node goes left, or right, on that column
    outlook: Outlook | None = None

    @classmethod
    def root(cls, problem: Problem) -> "Node":
        return cls(np.arange(len(problem.rows)), problem.clusters, np.zeros((len(problem.coordinates), 2), bool))

    def cut(self, problem: Problem, column: int, threshold: float) -> "Cut[Node]":
        rows_left = problem.rows.ranked.at(column, self.rows) <= threshold
        centers_left = problem.coordinates[column, self.centers] <= threshold
        left = Node(self.rows[rows_left], self.centers[centers_left], self.turns.copy(), self.outlook)
        right = Node(self.rows[~rows_left], self.centers[~centers_left], self.turns.copy(), self.outlook)
        left.turns[column, 0] = right.turns[column, 1] = True
        return Cut(column, threshold, left, right)

    def cheapest_center(self, problem: Problem) -> int:
        """For a node whose centers no cut can separate."""
        return int(self.centers[problem.costs[np.ix_(self.rows, self.centers)].sum(axis=0).argmin()])


def imm(problem: Problem) -> Tree:
    """Iterative Mistake Minimization (Dasgupta et al. 2020): each cut parts the least weight from its center."""
    labels = problem.labels

    def decide(node: Node) -> Cut[Node] | int:
        node = node._replace(rows=node.rows[np.isin(labels[node.rows], node.centers)])  # mistakes drop out
        own = np.searchsorted(node.centers, labels[node.rows])
        if len(node.centers) == 1 or (len(own) and own.min() == own.max()):
            return int(node.centers[own.max(initial=0)])
        mistakes = NodeRows(node.rows, own, problem.rows.weights[node.rows])
        best = Sweep.of(problem, node.centers, mistakes).best(widest=not problem.rows.is_whole)
        return node.cut(problem, *best) if best else node.cheapest_center(problem)

    return grow(Node.root(problem), decide)


def ex_greedy(problem: Problem) -> Tree:
    """Laber and Murtinho 2021: each cut is the cheapest if rows go to the nearest center on their side."""
    return Grower(problem).grow()


def ex_shallow(problem: Problem) -> Tree:
    """Laber, Murtinho and Oliveira 2023: Ex-Greedy with a charge for the depth that a cut is expected to lead to."""
    return Grower(problem, DEPTH_PRICE).grow()


class Grower:
    """Ex-Greedy and ExShallow. Given a node's centers, `shortlist` may name the only columns to try there."""

    def __init__(
        self, problem: Problem, depth_price: float = 0.0, shortlist: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        self._problem, self._depth_price, self._shortlist = problem, depth_price, shortlist
        # ExShallow wants a row for each center. Where a cluster has none, that would hand it another cluster's rows.
        self._needs_rows = bool(depth_price and np.bincount(problem.labels, minlength=len(problem.centers)).all())
        self._two_cheapest = np.zeros((len(problem.rows), 2), np.intp)

    def grow(self) -> Tree:
        return grow(Node.root(self._problem), self._decide)

    def _decide(self, node: Node) -> Cut[Node] | int:
        if len(node.centers) == 1:
            return int(node.centers[0])
        places = np.full(self._problem.costs.shape[1], -1)
        places[node.centers] = np.arange(len(node.centers))
        own, least, regrets = np.empty(len(node.rows), np.intp), np.empty(len(node.rows)), np.empty(len(node.rows))
        out = own, least, regrets
        update_two_cheapest(self._problem.costs, node.rows, node.centers, places, self._two_cheapest, out)
        mistakes = NodeRows(node.rows, own, regrets)

        is_shallow = self._depth_price and len(node.rows) >= len(node.centers)
        # A node whose rows all lie on centers costs nothing, but depth should still settle its ties.
        depth = self._depth_term(node, max(least.sum(), 1e-9 * regrets.sum())) if is_shallow else None
        cut = self._cut(node, mistakes, self._columns(node), depth)
        return cut or self._cut(node, mistakes, None, None) or node.cheapest_center(self._problem)

    def _columns(self, node: Node) -> np.ndarray | None:
        if self._shortlist:
            return self._shortlist(node.centers)
        return node.outlook.promising(len(node.centers)) if node.outlook else None

    def _cut(
        self, node: Node, mistakes: NodeRows, columns: np.ndarray | None, depth: DepthTerm | None
    ) -> Cut[Node] | None:
        problem = self._problem
        sweep = Sweep.of(problem, node.centers, mistakes, columns, depth)
        sweep.prefer_varying_columns()
        values = 0 if problem.rows.is_whole else len(node.rows) * len(problem.coordinates)  # whole data is done exactly
        looks_ahead = values > _FEW_VALUES and not (self._shortlist or self._depth_price)
        node = node._replace(outlook=Outlook.after(sweep, node.outlook) if looks_ahead else None)
        if len(node.centers) > 2:  # of two centers, a mistake can only go to the other
            if values * len(node.centers) > _MOST_EXACT_WORK:
                sweep.keep_best(_CUTS_BEYOND_IT)
            sweep.add_detours(problem.costs)
        best = sweep.best(widest=not (problem.rows.is_whole or self._shortlist))
        return node.cut(problem, *best) if best else None

    def _depth_term(self, node: Node, node_cost: float) -> DepthTerm:
        """An expected depth takes k steps to find, so with many centers the share of rows on the left is rounded."""
        count = len(node.centers)
        resolution = min(len(node.rows), max(64, _DEPTH_TABLE_WORK // count**2))
        return DepthTerm(
            self._depth_price * float(node_cost), self._needs_rows, node.turns, np.zeros((count, resolution + 1))
        )
