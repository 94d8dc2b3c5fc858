"""Alternating refits: centers move to their leaves' rows, then cuts to suit the centers. Neither raises the cost."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spark_kmpar.kernels.tree_refits import refit_cuts
from spark_kmpar.trees.problem import Problem, Rows
from spark_kmpar.trees.tree import Tree

NO_COLUMNS = np.empty(0, np.intp)
SETTLED = 2e-4  # a round that gains less than this share of the cost is the last


@dataclass(frozen=True)
class Fitted:
    """A tree, with the centers of its own clusters."""

    tree: Tree
    problem: Problem
    leaves: np.ndarray  # of each row

    @classmethod
    def of(cls, tree: Tree, rows: Rows, start: np.ndarray, leaves: np.ndarray | None = None) -> "Fitted":
        leaves = rows.ranked.leaves(tree) if leaves is None else leaves
        return cls(tree, Problem(rows, rows.centers(tree.cluster[leaves], start)), leaves)

    @cached_property
    def row_costs(self) -> np.ndarray:
        rows = self.problem.rows
        return rows.metric.row_costs(rows.points, rows.weights, self.tree.cluster[self.leaves], self.problem.centers)

    @cached_property
    def cost(self) -> float:
        return float(self.row_costs.sum())

    @cached_property
    def has_rows(self) -> np.ndarray:
        """For each node, whether it is a leaf with rows."""
        return np.bincount(self.leaves, minlength=len(self.tree)) > 0

    def refitted(self, columns: np.ndarray) -> "Fitted":
        """One round, in which each cut may move to one of `columns`.

        It is not taken if it empties a leaf, or fills one that is kept for a cluster which has no rows here.
        """
        rows, count = self.problem.rows, len(self.leaves)
        tree = replace(self.tree, feature=self.tree.feature.copy(), threshold=self.tree.threshold.copy())
        leaves = self.leaves.copy()
        bins = np.zeros(rows.ranked.most_values), np.zeros(rows.ranked.most_values + 64, np.uint8)
        places = np.arange(count), np.empty(count, np.intp), np.empty(count, np.intp), np.empty((len(tree), 2), np.intp)
        ranked = rows.ranked.codes, rows.ranked.values, rows.ranked.starts, self.problem.costs
        nodes = tree.feature, tree.threshold, self.tree.right, tree.cluster
        refit_cuts(ranked, nodes, leaves, columns, (bins, np.empty(count), *places))
        if np.array_equal(leaves, self.leaves):
            return self
        refitted = Fitted.of(tree, rows, self.problem.centers, leaves)
        return refitted if np.array_equal(refitted.has_rows, self.has_rows) else self

    def relabelled(self) -> "Fitted":
        """For leaves that share clusters: each takes its cheapest center, unless a cluster would vanish."""
        totals = np.zeros((len(self.tree), len(self.problem.centers)))
        np.add.at(totals, self.leaves, self.problem.costs)
        cluster = np.where(totals.any(axis=1), totals.argmin(axis=1), self.tree.cluster)
        if np.array_equal(cluster, self.tree.cluster) or not np.isin(self.tree.cluster, cluster).all():
            return self
        return Fitted.of(replace(self.tree, cluster=cluster), self.problem.rows, self.problem.centers, self.leaves)

    def settled(self, most_rounds: int) -> "Fitted":
        """Refits on all columns while that pays."""
        fitted, columns = self, np.arange(len(self.problem.rows.ranked))
        shares_clusters = len(self.tree.leaves) > len(self.problem.clusters)
        for _ in range(most_rounds):
            before, fitted = fitted.cost, fitted.refitted(columns)
            fitted = fitted.relabelled() if shares_clusters else fitted
            if fitted.cost >= (1 - SETTLED) * before:
                break
        return fitted
