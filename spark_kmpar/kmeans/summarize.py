"""One pass that weighs centers by the rows they attract, and draws an importance sample of bounded size."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spark_kmpar.data.block import Block, PackedBlock
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import rounded
from spark_kmpar.data.repeats import Repeats
from spark_kmpar.data.sampling import KEEP_ALL, Sample, derive_seed, keep_by_chance
from spark_kmpar.kmeans.objective import Objective
from spark_kmpar.kmeans.oversample import Candidates, Odds
from spark_kmpar.progress import set_status

_ROWS_PER_CLUSTER = 256
_FEWEST_ROWS_PER_CLUSTER = 8
_SMALLEST_SAMPLE = 1 << 15
_MOST_VALUES = 1 << 23
_MOST_SCAN_WORK = 5e9  # multiply-adds in one assignment of the sample


def sample_size(k: int, width: float) -> int:
    """The rows that the driver works on, for k clusters and `width` stored values a row. It ignores the row count."""
    wanted = max(_SMALLEST_SAMPLE, _ROWS_PER_CLUSTER * k)
    affordable = min(_MOST_VALUES / width, _MOST_SCAN_WORK / (k * (width + 8)))
    return int(max(_FEWEST_ROWS_PER_CLUSTER * k, 2048, min(wanted, affordable)))


def is_sample_thin(k: int, width: float, distinct_rows: int) -> bool:
    """Whether the driver can afford neither all rows nor as many for each cluster as its search needs."""
    return sample_size(k, width) < min(distinct_rows, _ROWS_PER_CLUSTER * k)


@dataclass(frozen=True)
class Summary:
    """What the driver knows of the data."""

    candidates: Sample  # each weighs as much as the rows nearest to it
    sample: Sample  # holds the candidates too
    cost: float  # of the candidates, on all rows


def summarize(data: Dataset, candidates: Candidates, size: int, seed: int) -> Summary:
    set_status("oversample: weighing the candidates, and drawing a sample")
    index = candidates.odds.objective.index(candidates.centers())
    is_whole = data.distinct <= size
    # Half of the sample is drawn by weight, and half by the share of the cost.
    by_weight = KEEP_ALL if is_whole else size / 2 / float(rounded(data.total_weight))
    rates = by_weight, size / 2 / candidates.mass if candidates.mass > 0 else 0.0
    salt = derive_seed(seed, "sample")
    draw = data.map_reduce(
        partial(_draw, index=index, odds=candidates.odds, repeats=data.repeats, rates=rates, salt=salt)
    )
    # A candidate stands for its cell where no drawn row does, so a tiny far cluster is never lost.
    forced = (
        [] if candidates.rows is None or is_whole else [replace(candidates.rows, weights=np.zeros(len(candidates)))]
    )
    sample = Sample.of([*draw.pieces, *forced], data.space, is_whole)
    cells = index.assign(sample.points).labels
    attracted = rounded(draw.attracted)
    if not is_whole:
        drawn = np.bincount(cells, minlength=len(attracted))
        weights = np.where(sample.weights > 0, sample.weights, attracted[cells] / drawn[cells])
        sample = _calibrated(sample, weights, cells, attracted)
        cells = cells[weights > 0]
    return Summary(_weighted_candidates(sample, candidates, cells, attracted), sample, float(rounded(draw.cost)))


def _calibrated(sample: Sample, weights: np.ndarray, cells: np.ndarray, attracted: np.ndarray) -> Sample:
    """Scales weights so that each cell has its exact total, which removes much of the sampling noise."""
    totals = np.bincount(cells, weights, len(attracted))[cells]
    return sample.reweighted(weights / np.where(totals > 0, totals, 1.0) * attracted[cells])


def _weighted_candidates(sample: Sample, candidates: Candidates, cells: np.ndarray, attracted: np.ndarray) -> Sample:
    """The candidates with the weight of their cells. The start need not be a row, so a row of its cell stands in."""
    picked = np.zeros(len(sample), bool) if candidates.rows is None else np.isin(sample.hashes, candidates.rows.hashes)
    picked[np.flatnonzero(cells == len(candidates))[:1]] = True
    return replace(sample.reweighted(np.where(picked, attracted[cells], 0.0)), is_whole=False)


@dataclass
class _Draw:
    objective: Objective
    cost: float
    attracted: np.ndarray
    pieces: list[PackedBlock]

    def __add__(self, other: "_Draw") -> "_Draw":
        cost = float(self.objective.add(self.cost, other.cost))
        return _Draw(self.objective, cost, self.attracted + other.attracted, self.pieces + other.pieces)


def _draw(
    block: Block, index: CenterIndex, odds: Odds, repeats: Repeats, rates: tuple[float, float], salt: int
) -> _Draw:
    labels, squared = index.assign(block.narrow)
    attracted = np.bincount(labels, block.weights, index.centers.shape[0])
    claims, cost = odds.of(block, squared, repeats)
    return _Draw(odds.objective, cost, attracted, [keep_by_chance(block, repeats, rates[0] + rates[1] * claims, salt)])
