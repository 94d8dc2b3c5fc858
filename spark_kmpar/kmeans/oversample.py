"""The k-means|| rounds (Bahmani et al., 2012): one pass each, which sums the cost and picks rows at once."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from spark_kmpar.data.block import Block, PackedBlock
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import Matrix, as_float64, in_best_form, rounded, row_hashes, stack, stored_values
from spark_kmpar.data.repeats import Repeats
from spark_kmpar.data.sampling import coins, derive_seed, first_copies
from spark_kmpar.errors import counted
from spark_kmpar.kmeans.objective import K_MEANS, Objective
from spark_kmpar.kmeans.settings import Settings
from spark_kmpar.progress import set_status

_STILL_FALLING = 0.4  # a round that leaves less than this share of the k-means cost calls for another
_STILL_FALLING_AT_FIRST = 0.6  # k picks miss 1/e of k far clusters, which must be well below this
_MOST_FURTHER_ROUNDS = 30  # while there are too few candidates, rounds go on beyond it
_HELD_PER_PICK = 4  # the rows that a part of a round may hold before it drops those that cannot be picked


@dataclass(frozen=True)
class Odds:
    """How strongly rows claim to be drawn: by their share of the objective's cost."""

    objective: Objective = K_MEANS
    unit: float = 1.0  # a typical squared distance

    @classmethod
    def on(cls, data: Dataset, objective: Objective) -> "Odds":
        deviation = data.basis.deviation_in(data.space)
        return cls(objective, float(np.sum(deviation**2)) or 1.0)

    def of(self, block: Block, squared: np.ndarray, repeats: Repeats) -> tuple[np.ndarray, float]:
        """Each row's odds for each unit of its weight, and the block's cost."""
        objective = self.objective
        weights = repeats.pooled(block.packed.hashes, block.weights) if objective.is_rooted else block.weights
        return objective.odds(squared, weights, self.unit), float(objective.cost(squared, block.weights))


@dataclass(frozen=True)
class Candidates:
    """The state after some rounds."""

    start: np.ndarray  # the first center, 1 × d; it need not be a row
    rows: PackedBlock | None = None  # the rows picked so far, by round, with the total weight of their copies
    points: Matrix | None = None  # the same rows, in the space where distances are measured
    costs: tuple[float, ...] = ()  # the cost before each round
    odds: Odds = field(default_factory=Odds)
    mass: float = 0.0  # the sum of weight × odds before the last round; for k-means, that is the cost

    def __len__(self) -> int:
        return 0 if self.rows is None else len(self.rows)

    @property
    def width(self) -> float:
        """The values that a row stores, on average."""
        rows = self.start if self.points is None else self.points
        return max(1.0, stored_values(rows).size / rows.shape[0])

    def centers(self) -> Matrix:
        """The picked rows, then the start."""
        return self.start if self.points is None else in_best_form(stack([self.points, self.start]))


def oversample(data: Dataset, settings: Settings, candidates: Candidates | None = None) -> Candidates:
    """Runs rounds until there are k distinct candidates and the cost has stopped falling, or as many as asked."""
    needed = min(settings.k, data.distinct)
    candidates = _before_rounds(data, None, settings.criterion) if candidates is None else candidates
    while not candidates.costs or not is_enough(candidates, needed, settings.rounds):
        candidates = _after_round(data, candidates, settings.picks_per_round, settings.seed)
    return candidates


def first_round_with_spares(data: Dataset, k: int, spares: int, seed: int) -> tuple[Candidates, Matrix]:
    """A round of k-means that picks exactly k rows if it can, and about `spares` points that it would pick next."""
    candidates = _before_rounds(data, None, K_MEANS)
    draw = _run_round(data, candidates, k + spares, seed)
    rows, keys = draw.picked()
    is_picked = keys.argsort(kind="stable").argsort() < k
    return _with_picks(candidates, draw, rows[is_picked], data), _points_of(rows[~is_picked], data)


def is_enough(candidates: Candidates, needed: int, rounds: int | None = None) -> bool:
    """The rule that ends the rounds. `rounds` is a fixed number, or None to follow the data."""
    costs = candidates.costs
    if costs[-1] == 0:
        return True
    if len(candidates) < needed:
        return False
    if rounds is not None:
        return len(costs) >= rounds
    share = _STILL_FALLING_AT_FIRST if len(costs) == 2 else _STILL_FALLING
    still_falling = share ** (candidates.odds.objective.degree / 2)
    return len(costs) >= 2 and (costs[-1] > still_falling * costs[-2] or len(costs) >= _MOST_FURTHER_ROUNDS)


def run_rounds(
    data: Dataset, picks: float, seed: int, start: np.ndarray | None = None, objective: Objective = K_MEANS
) -> Iterator[Candidates]:
    """Yields the candidates after each round, without end. A round picks about `picks` rows.

    The first center is `start`, a 1 × d point, or else the weighted mean, which takes no pass to find.
    """
    candidates = _before_rounds(data, start, objective)
    while True:
        yield (candidates := _after_round(data, candidates, picks, seed))


def _before_rounds(data: Dataset, start: np.ndarray | None, objective: Objective) -> Candidates:
    return Candidates(data.basis.mean_in(data.space) if start is None else start, odds=Odds.on(data, objective))


def _after_round(data: Dataset, candidates: Candidates, picks: float, seed: int) -> Candidates:
    draw = _run_round(data, candidates, picks, seed)
    return _with_picks(candidates, draw, draw.picked()[0], data)


def _run_round(data: Dataset, candidates: Candidates, picks: float, seed: int) -> "_Draw":
    number, odds = len(candidates.costs), candidates.odds
    set_status(f"oversample: round {number + 1}, from {counted(len(candidates), 'candidate')}")
    index, salt = odds.objective.index(candidates.centers()), derive_seed(seed, f"round {number}")
    return data.map_reduce(partial(_draw, index=index, odds=odds, repeats=data.repeats, picks=picks, salt=salt))


@dataclass(frozen=True)
class _Draw:
    """Part of a round. A row is picked if its key, coin / (weight × odds), is below picks / mass.

    More blocks only raise the mass, so a part can drop every row that fails against its own share of it.
    """

    objective: Objective
    picks: float
    cost: float
    mass: float
    pieces: list[tuple[PackedBlock, np.ndarray]]  # rows and their keys

    def __add__(self, other: "_Draw") -> "_Draw":
        cost, mass = float(self.objective.add(self.cost, other.cost)), self.mass + other.mass
        both = replace(self, cost=cost, mass=mass, pieces=self.pieces + other.pieces)
        if sum(len(keys) for _, keys in both.pieces) <= _HELD_PER_PICK * self.picks:
            return both
        return replace(both, pieces=list(both._thinned(0.5)))

    def __reduce__(self) -> tuple[type, tuple]:
        return _Draw, (self.objective, self.picks, self.cost, self.mass, [self.picked()])

    def picked(self) -> tuple[PackedBlock, np.ndarray]:
        """The distinct rows that pass, sorted by hash, and their keys."""
        blocks, keys = zip(*self._thinned(1.0), strict=True)
        rows = PackedBlock.joined(blocks)
        distinct = np.unique(rows.hashes, return_index=True)[1]
        return rows[distinct], np.concatenate(keys)[distinct]

    def _thinned(self, most_kept: float) -> Iterator[tuple[PackedBlock, np.ndarray]]:
        """Dropping rows copies the others, so a piece stays whole if more than the share `most_kept` would be left."""
        for number, (rows, keys) in enumerate(self.pieces):
            with np.errstate(over="ignore", invalid="ignore"):
                passing = np.flatnonzero(keys * self.mass < self.picks)
            if len(passing) > most_kept * len(keys):
                yield rows, keys
            elif len(passing) or not number:
                passing = first_copies(rows.hashes, passing)
                yield rows[passing], keys[passing]


def _draw(block: Block, index: CenterIndex, odds: Odds, repeats: Repeats, picks: float, salt: int) -> _Draw:
    hashes, (claims, cost) = block.packed.hashes, odds.of(block, index.assign(block.narrow).squared, repeats)
    mass = cost if odds.objective.is_k_means else float(np.einsum("i,i", claims, block.weights))
    keys, weights = coins(hashes, salt), repeats.pooled(hashes, block.weights)
    with np.errstate(divide="ignore", over="ignore"):
        keys /= claims * weights
    draw = _Draw(odds.objective, picks, cost, mass, [(PackedBlock(block.packed.values, hashes, weights), keys)])
    return replace(draw, pieces=list(draw._thinned(1 / _HELD_PER_PICK)))


def _points_of(rows: PackedBlock, data: Dataset) -> Matrix:
    return data.space.forward(as_float64(in_best_form(rows.values)))


def _with_picks(candidates: Candidates, draw: _Draw, rows: PackedBlock, data: Dataset) -> Candidates:
    # A mass so small that its keys overflow can never be sampled, and counts as none.
    cost, mass = map(float, rounded([draw.cost, draw.mass])) if draw.mass > 1e-290 else (0.0, 0.0)
    candidates = replace(candidates, costs=(*candidates.costs, cost), mass=mass)
    if not len(rows):
        return candidates
    points = _points_of(rows, data)
    # Distinct rows can be one point, as (1, 0) and (2, 0) are by cosine distance.
    if len(distinct := np.sort(np.unique(row_hashes(points), return_index=True)[1])) < len(rows):
        rows, points = rows[distinct], points[distinct]
    if candidates.rows is not None:
        rows, points = PackedBlock.joined([candidates.rows, rows]), stack([candidates.points, points])
    return replace(candidates, rows=rows, points=points)
