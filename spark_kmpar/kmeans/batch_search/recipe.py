"""Every tunable of the search on all rows, with its reason. They were set on WordNet's glosses and Fashion-MNIST.

A pair gives a value's first and last setting in a search.
"""

from dataclasses import dataclass

import numpy as np

# Where the search is used. Elsewhere the driver's sample does better, since it is drawn by cost and is exact.
FEWEST_CENTERS = 32  # with fewer, a pass is bound by reading the rows, and Lloyd steps are as cheap
LEAST_COST_LEFT = 0.05  # after one round; with less, a few far or crowded rows decide the cost, and batches miss them
MOST_ROUNDING = 0.05  # a usual row's squared error in bytes, over its squared distance to the seeds
MOST_HALVING_LOSS = 1.5  # if half of the seeds cost more than this, the data has clear clusters, and more rounds pay
TEST_ROWS = 256  # tell all that, and how many groups a row must look at

_STEPS = 64, 8  # at effort 1, and at least
_FEWEST_BATCHES = 8  # with fewer, an epoch has too few rounds of moves; with more, a search needs more Spark jobs
_ROWS_PER_CENTER = 48  # in a batch, where rows are plentiful
_ROWS_PER_CENTER_AND_TASK = 12  # sending a task's k × d sums takes about as long as working through so many
_MEMORY = 8.0, 70.0  # of a mean, in rows for each center: a short one shakes it out of poor places, a long one settles
_LATE_SETTLING = 1.5  # the power of the progress with which the memory grows
_SLACK = 0.003, 0.001  # the share of the cost that rows may lose by looking only at nearby groups of centers
_MOVING = 0.85  # the share of the steps in which centers may move elsewhere; the others let them settle
_STEPS_PER_AGE = 14  # a longer search can afford to watch a cluster for longer before it judges it
_TOL_FACTOR = 20, 500  # at effort 1, and at most

SEED_SHARE = 0.1  # of its weight that a seed brings to its mean, since it will be counted again with its batch
MOST_MOVED = 0.1  # the share of the centers, in one step
TRUSTED_GAIN = 0.55  # of a split's estimated gain: an axis that was fitted to few rows looks longer than it is
CENTERS_PER_GROUP = 24  # fills most of two panels
STEPS_PER_REGROUPING = 4


@dataclass(frozen=True)
class Recipe:
    batches: int
    steps: int
    rows_per_center: float  # in a batch

    @classmethod
    def of(cls, rows: int, k: int, effort: float, has_clusters: bool = False) -> "Recipe":
        """Seeds miss some of the clear clusters, and a short search would leave those without a center."""
        batches, effort = max(_FEWEST_BATCHES, rows // (_ROWS_PER_CENTER * k)), max(effort, has_clusters)
        return cls(batches, max(round(_STEPS[0] * effort), _STEPS[1]), rows / (k * batches))

    @property
    def most_tasks(self) -> int:
        """For one batch."""
        return max(2, int(self.rows_per_center / _ROWS_PER_CENTER_AND_TASK))

    @property
    def least_age(self) -> int:
        """The batches that a center must have seen in its place before it is moved or split."""
        return min(max(2, self.steps // _STEPS_PER_AGE), _FEWEST_BATCHES)

    def batch_order(self, random: np.random.Generator) -> list[int]:
        """Two epochs go in turn. Later ones are shuffled, since a fixed order lets the centers run in a circle."""
        shuffled = max(0, self.steps // self.batches - 2)
        in_turn = np.arange(self.steps - shuffled * self.batches) % self.batches
        return np.concatenate([in_turn, *(random.permutation(self.batches) for _ in range(shuffled))]).tolist()

    def decay(self, step: int) -> float:
        """The share of their weight that earlier batches keep."""
        return float(np.exp(-self.rows_per_center / _between(*_MEMORY, self._progress(step) ** _LATE_SETTLING)))

    def slack(self, step: int) -> float:
        return _between(*_SLACK, self._progress(step))

    def moves_centers(self, step: int) -> bool:
        # Around a seed, which is a row and no mean, the first batch would say little of a cluster.
        return 0 < step < min(_MOVING * (self.steps - 1), self.steps - 3)

    def is_closing(self, step: int) -> bool:
        """The search returns plain means of the last steps' rows: one epoch, or what a short search can spare."""
        return self.steps - step <= min(self.batches, max(_FEWEST_BATCHES, self.steps // 2), self.steps * 2 // 3)

    def _progress(self, step: int) -> float:
        return step / (self.steps - 1)


def polish_tol(tol: float, effort: float) -> float:
    """A Lloyd step on all rows takes as long as dozens of steps on batches, so after those it must gain more."""
    (usual, most), patience = _TOL_FACTOR, effort * min(effort, 1.0)
    return tol * (most if patience * most <= usual else max(1.0, usual / patience))


def _between(first: float, last: float, progress: float) -> float:
    return first * (last / first) ** progress
