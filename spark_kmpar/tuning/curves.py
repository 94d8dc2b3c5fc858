"""Errors as step functions of α, one for each β, and the sweep that finds where their mean is lowest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_kmpar.kernels.matching import match_tables
from spark_kmpar.tuning.breakpoints import PRECISION, enumerate_seedings
from spark_kmpar.tuning.instance import Geometry
from spark_kmpar.tuning.medoid_search import MedoidSearch
from spark_kmpar.tuning.settings import TuneSettings

_NARROWEST = 100 * PRECISION  # a narrower interval may only be the rounding of one breakpoint
_CELLS_AT_ONCE = 1 << 17
_DIGITS = 11  # mean errors that agree this far are equal


@dataclass(frozen=True)
class Curve:
    """One instance with one set of draws."""

    edges: np.ndarray
    mistakes: np.ndarray  # β × intervals of α
    rows: int

    def at(self, alphas: np.ndarray) -> np.ndarray:
        """The error for each β and α."""
        return self.mistakes[:, np.searchsorted(self.edges[1:-1], alphas, side="right")] / self.rows

    def error(self, alpha: float, beta_place: int) -> float:
        return self.mistakes[beta_place, self.edges[1:-1].searchsorted(alpha, side="right")] / self.rows


def trace_curve(geometry: Geometry, draws: np.ndarray, settings: TuneSettings) -> Curve:
    """The exact error for every α. There are as many clusters as `draws`."""
    edges, seeds = enumerate_seedings(geometry, draws, 0.0, settings.alpha_max)
    search, cost = MedoidSearch(geometry, seeds.shape[1]), settings.cost
    states, reached = search.run(seeds, settings.betas, settings.steps)
    batch = max(1, _CELLS_AT_ONCE // (seeds.shape[1] * (geometry.truth.max() + 1)))
    parts = [count_mistakes(search.tables(states[at : at + batch]), cost) for at in range(0, len(states), batch)]
    mistakes = np.concatenate(parts).astype(np.uint16)[reached]
    changes = np.append(True, (mistakes[1:] != mistakes[:-1]).any(axis=1))
    return Curve(edges[np.append(changes, True)], mistakes[changes].T.copy(), len(geometry.truth))


def count_mistakes(tables: np.ndarray, cost: str) -> np.ndarray:
    """The rows that are wrong, for a stack of labels × clusters tables."""
    if cost == "majority":
        return tables[0].sum() - tables.max(axis=1).sum(axis=1)
    matched = np.empty(len(tables), np.int64)
    match_tables(tables.astype(np.int32, copy=False), tuple(np.empty((6, tables.shape[1] + 1), np.int64)), matched)
    return tables[0].sum() - matched


@dataclass(frozen=True)
class Optimum:
    error: float
    alphas: tuple[float, float]  # the interval on which the mean error is that low
    beta: float

    @property
    def alpha(self) -> float:
        return sum(self.alphas) / 2


def mean_errors(curves: Sequence[Curve], alphas: np.ndarray) -> np.ndarray:
    """β × α."""
    return sum((curve.at(alphas) for curve in curves), np.zeros(1)) / len(curves)


def sweep(curves: Sequence[Curve], betas: Sequence[float]) -> Optimum:
    """Merges all breakpoints. Of equal optima, the widest interval wins, and then the β nearest to 2."""
    breakpoints = np.concatenate([curve.edges[1:-1] for curve in curves])
    order = np.argsort(breakpoints, kind="stable")
    breakpoints = breakpoints[order]
    optima = []
    for row, beta in enumerate(betas):
        errors = [curve.mistakes[row] / curve.rows for curve in curves]
        jumps = np.concatenate([values[1:] - values[:-1] for values in errors])[order]
        edges = np.concatenate([curves[0].edges[:1], breakpoints[jumps != 0], curves[0].edges[-1:]])
        means = np.cumsum(np.append(sum(values[0] for values in errors), jumps[jumps != 0])) / len(curves)
        widths = np.diff(edges)
        means = np.where(widths >= min(_NARROWEST, widths.max()), np.abs(means).round(_DIGITS), np.inf)
        best = np.where(means == means.min(), widths, -1.0).argmax()
        optima.append(Optimum(float(means[best]), (float(edges[best]), float(edges[best + 1])), float(beta)))
    return min(optima, key=lambda found: (found.error, found.alphas[0] - found.alphas[1], abs(found.beta - 2)))
