"""The one tree type, and the ways to build and edit it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from spark_kmpar.data.matrix import Matrix, is_sparse, read_only
from spark_kmpar.kernels.simd import aligned_zeros
from spark_kmpar.kernels.tree_rows import BATCH, STRIDE, route_rows

State = TypeVar("State")

NONE = -1  # a leaf's feature, a cut's cluster, and the leaf of a row that lacks a tested value

_DENSIFIED_AT_ONCE = 1 << 20  # values


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in preorder. A cut sends a row left, to the next node, if row[feature] <= threshold."""

    feature: np.ndarray
    threshold: np.ndarray
    cluster: np.ndarray  # several leaves may share one

    @classmethod
    def of(cls, nodes: Iterable[tuple[int, float, int]]) -> "Tree":
        feature, threshold, cluster = zip(*nodes, strict=True)
        return cls(np.array(feature, np.intp), np.array(threshold, np.float64), np.array(cluster, np.intp))

    @classmethod
    def leaf(cls, cluster: int) -> "Tree":
        return cls.of([(NONE, 0.0, cluster)])

    @classmethod
    def stump(cls, feature: int, threshold: float, left: int, right: int) -> "Tree":
        return cls.of([(feature, threshold, NONE), (NONE, 0.0, left), (NONE, 0.0, right)])

    def __len__(self) -> int:
        return len(self.feature)

    @cached_property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.feature == NONE)

    @cached_property
    def cuts(self) -> np.ndarray:
        return np.flatnonzero(self.feature != NONE)

    @cached_property
    def end(self) -> np.ndarray:
        """The subtree of a node is the nodes from it up to its end."""
        end = list(range(1, len(self) + 1))
        for node in self.cuts[::-1].tolist():
            end[node] = end[end[node + 1]]
        return np.array(end)

    @cached_property
    def right(self) -> np.ndarray:
        """Each cut's right child."""
        return np.append(self.end[1:], NONE)

    @cached_property
    def depths(self) -> np.ndarray:
        depths = np.zeros(len(self), np.intp)
        for node in self.cuts:
            depths[node + 1] = depths[self.right[node]] = depths[node] + 1
        return depths

    def path(self, node: int) -> Iterator[tuple[int, bool]]:
        """The cuts from the root down to `node`, each with whether the path goes left there."""
        for cut in np.flatnonzero(self.end[:node] > node).tolist():
            yield cut, bool(node < self.right[cut])

    def subtree(self, node: int) -> "Tree":
        part = slice(node, self.end[node])
        return Tree(self.feature[part], self.threshold[part], self.cluster[part])

    def grafted(self, node: int, subtree: "Tree") -> "Tree":
        """This tree with `subtree` in the place of the subtree at `node`."""
        pairs = (self.feature, subtree.feature), (self.threshold, subtree.threshold), (self.cluster, subtree.cluster)
        return Tree(*(np.concatenate([old[:node], new, old[self.end[node] :]]) for old, new in pairs))

    def renamed(self, *, features: np.ndarray | None = None, clusters: np.ndarray | None = None) -> "Tree":
        """Feature j becomes features[j], and cluster c becomes clusters[c]."""
        feature, cluster = self.feature.copy(), self.cluster.copy()
        if features is not None:
            feature[self.cuts] = features[feature[self.cuts]]
        if clusters is not None:
            cluster[self.leaves] = clusters[cluster[self.leaves]]
        return replace(self, feature=feature, cluster=cluster)

    def without_idle_cuts(self) -> "Tree":
        """A subtree whose leaves all name one cluster becomes a leaf."""
        tree = self
        for node in self.cuts[::-1]:  # a graft moves only the nodes after it
            if NONE != tree.cluster[node + 1] == tree.cluster[node + 2]:
                tree = tree.grafted(node, Tree.leaf(tree.cluster[node + 1]))
        return tree

    def route(self, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The leaf of each float64 row; and for each cut, the nearest value that went left, and right."""
        return route_all([self], rows)[0]

    def clusters_at(self, leaves: np.ndarray) -> np.ndarray:
        return np.where(leaves == NONE, NONE, self.cluster[leaves])


def route_all(trees: Sequence[Tree], rows: Matrix) -> list[tuple[np.ndarray, np.ndarray]]:
    """`route` for each tree, in one reading of the rows."""
    firsts = np.cumsum([0, *map(len, trees)])
    feature = np.concatenate([tree.feature for tree in trees])
    threshold = np.concatenate([tree.threshold for tree in trees])
    end = np.concatenate([tree.end + first for tree, first in zip(trees, firsts, strict=False)])
    tested = np.unique(feature[feature != NONE])
    nodes = np.where(feature == NONE, NONE, np.searchsorted(tested, feature)), threshold, end
    scratch = aligned_zeros(8 * STRIDE * len(tested)).view(np.float64), np.empty(len(end), np.int64)
    margins = np.tile([-np.inf, np.inf], (len(end), 1))

    def leaves_of(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        leaves = np.full((len(trees), len(values) + -len(values) % BATCH), NONE, np.int16)
        route_rows(read_only(values), columns, nodes, scratch, (leaves, margins))
        return leaves[:, : len(values)]

    if is_sparse(rows):
        rows, step = rows[:, tested], _DENSIFIED_AT_ONCE // (len(tested) + 1)
        parts = (rows[start : start + step].toarray() for start in range(0, max(1, rows.shape[0]), step))
        leaves = np.hstack([leaves_of(part, np.arange(len(tested))) for part in parts])
    else:
        leaves = leaves_of(rows, tested)
    return list(zip(leaves, np.split(margins, firsts[1:-1]), strict=True))


class Cut(NamedTuple, Generic[State]):
    feature: int
    threshold: float
    left: State
    right: State


def grow(root: State, decide: Callable[[State], "Cut[State] | int"]) -> Tree:
    """Builds a tree from the top. `decide` gives a node's cut, or its cluster if it is a leaf."""
    nodes, pending = [], [root]
    while pending:
        decision = decide(pending.pop())
        if isinstance(decision, Cut):
            nodes.append((decision.feature, decision.threshold, NONE))
            pending += [decision.right, decision.left]
        else:
            nodes.append((NONE, 0.0, decision))
    return Tree.of(nodes)
