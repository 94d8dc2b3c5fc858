"""Finds the best cut that leaves some of a node's centers on each side."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.kernels.tree_sweeps import DepthTerm, NodeCenters, NodeRows, Sums, sweep_lines
from spark_kmpar.threads import core_count, map_threads
from spark_kmpar.trees.problem import Problem
from spark_kmpar.trees.ranks import RankedColumns

_TIE = 1e-13  # of all penalties: scores that are closer differ by rounding alone
_WORTH_THREADS = 1 << 19  # values
_NO_DEPTHS, _NO_COSTS = np.zeros((1, 1)), np.zeros((0, 0))


@dataclass
class Sweep:
    """The scores of one node's cuts, by the column's line and by the number of centers on the left."""

    ranked: RankedColumns
    node: NodeRows
    centers: NodeCenters
    depth: DepthTerm
    tolerance: float
    scores: np.ndarray
    thresholds: np.ndarray
    varies: np.ndarray  # whether the node's rows differ, in each column

    @classmethod
    def of(
        cls,
        problem: Problem,
        ids: np.ndarray,
        node: NodeRows,
        columns: np.ndarray | None = None,
        depth: DepthTerm | None = None,
    ) -> "Sweep":
        """Scores each cut by the penalties of its mistakes. `ids` are the node's centers."""
        ranked = problem.rows.ranked
        columns = np.arange(len(ranked)) if columns is None else np.sort(columns)
        lines, down = np.arange(len(columns)), columns[:, None]
        order = problem.coordinates[down, ids].argsort(axis=1)
        ordered, ranks = ids[order], np.empty_like(order)
        ranks[lines[:, None], order] = np.arange(len(ids))
        sweep = cls(
            ranked,
            node,
            NodeCenters(columns, ordered, problem.coordinates[down, ordered], problem.floors[down, ordered], ranks),
            depth or DepthTerm(0.0, False, np.zeros((len(ranked), 2), bool), _NO_DEPTHS),
            _TIE * float(node.penalties.sum()),
            np.full(order.shape, np.inf),
            np.zeros(order.shape),
            np.zeros(len(columns), bool),
        )
        if len(columns) * len(node.rows) < _WORTH_THREADS:
            sweep._score(lines)
        else:
            list(map_threads(sweep._score, np.array_split(lines, core_count())))
        return sweep

    def prefer_varying_columns(self) -> None:
        """Rules out the columns in which all rows are equal, unless no other cut is left."""
        if np.isfinite(self.scores[self.varies]).any():
            self.scores[~self.varies] = np.inf

    def keep_best(self, count: int) -> None:
        """Rules out all but about that many cuts."""
        if self.scores.size > count:
            self.scores[self.scores > np.partition(self.scores, count, axis=None)[count]] = np.inf

    def add_detours(self, costs: np.ndarray) -> None:
        """Scores by what rows pay for the cheapest center on their side. The penalties must be lower bounds of that."""
        self._score(self.scores.min(axis=1).argsort(), costs)

    def best(self, widest: bool = False) -> tuple[int, float] | None:
        """The column and threshold of the best cut. A tie goes to the lowest of each, or to the `widest` gap.

        Of the cuts that are clean on a sample, the one whose centers lie farthest apart is likeliest clean on all rows.
        """
        least = self.scores.min()
        if least == np.inf:
            return None
        ties = self.scores <= least + self.tolerance
        if widest:
            ties = np.where(ties, np.diff(self.centers.coordinates, prepend=self.centers.coordinates[:, :1]), -1.0)
        line, gap = divmod(int(ties.argmax()), self.scores.shape[1])
        return int(self.centers.columns[line]), float(self.thresholds[line, gap])

    def _score(self, lines: np.ndarray, costs: np.ndarray = _NO_COSTS) -> None:
        places, count = self.ranked.most_values + 2, self.scores.shape[1]
        sums = Sums(
            bins=np.zeros((places, 2)),
            marks=np.zeros(places + 64, np.uint8),
            steps=np.zeros(count),
            places=np.empty(places + 1, np.int32),
            queue=np.empty((count + 1, 2), np.intp),
            open_gaps=np.zeros(count + 2, np.intp),
        )
        ranked, terms = (
            (self.ranked.codes, self.ranked.values, costs),
            (self.depth, len(self.node.rows), self.tolerance),
        )
        sweep_lines(ranked, lines, self.node, self.centers, terms, sums, (self.scores, self.thresholds, self.varies))
