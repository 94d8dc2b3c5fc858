"""A round as balls thrown into bins: ℓ = k picks hit about 1 − 1/e of k equally costly clusters."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from spark_kmpar.data.arrays import from_arrays
from spark_kmpar.data.distances import CenterIndex
from spark_kmpar.data.matrix import to_dense
from spark_kmpar.data.sampling import derive_seed, generator
from spark_kmpar.evaluate.estimate import mean_interval
from spark_kmpar.experiments.instances import Planted, gauss_mixture, simplex
from spark_kmpar.experiments.outcome import Finding, Outcome, Table
from spark_kmpar.experiments.plots import describe, plot_estimates
from spark_kmpar.experiments.setup import Setup
from spark_kmpar.experiments.textbook import random_row
from spark_kmpar.kmeans.oversample import run_rounds
from spark_kmpar.report.style import INK, MUTED, new_figure

EQUAL, UNEVEN, SCATTERED = LAYOUTS = ("equal clusters", "uneven sizes", "scattered centers")
ONE_MINUS_1_OVER_E = 1 - 1 / math.e

_FACTORS = (0.25, 0.5, 1.0, 2.0, 4.0)
_ROWS_PER_CLUSTER = 50
_FAR = 1e4  # so that the cost inside clusters is negligible beside that of one cluster without a candidate
_FEWEST_TRIALS = 10  # a round that fewer trials reach is left out
_TOLERANCE = 0.02  # for what the limit 1 − 1/e ignores: k and the clusters are finite, and the start covers one


@dataclass(frozen=True)
class Round:
    """A round that began with some clusters open, which is to say without a candidate."""

    open_clusters: int
    hit: float  # the share of them that got one
    removed: float  # the share of the whole cost


def run(setup: Setup) -> Outcome:
    k, trials = setup.sized(quick=(40, 30), full=(100, 400))
    cases = [(layout, 1.0) for layout in LAYOUTS] + [(EQUAL, factor) for factor in _FACTORS if factor != 1]
    results = dict(zip(cases, setup.spread(partial(_play, k=k, trials=trials, seed=setup.seed), cases), strict=True))

    by_round = [
        {"layout": layout, "round": number, **_cells(rounds, k if layout == EQUAL else None)}
        for layout in LAYOUTS
        for number, rounds in enumerate(results[layout, 1.0], 1)
    ]
    by_factor = [{"ℓ/k": factor, **_cells(results[EQUAL, factor][0], factor * k)} for factor in _FACTORS]
    equal = [row for row in by_round if row["layout"] == EQUAL]
    return Outcome(
        findings=[_first_round(equal[0]), _follows_bins(equal + by_factor), _cost_falls(by_round)],
        tables=[
            Table("rounds", f"Each round, with ℓ = k = {k}. A cluster is open until it holds a candidate.", by_round),
            Table("factors", "The first round on equal clusters, for several oversampling factors.", by_factor),
        ],
        figures={"shares": _figure(by_round, by_factor)},
    )


def planted(layout: str, k: int, random: np.random.Generator) -> Planted:
    if layout == SCATTERED:
        return gauss_mixture(_FAR, random, rows=_ROWS_PER_CLUSTER * k, k=k)
    shares = np.ones(k) if layout == EQUAL else 1 / np.arange(1, k + 1)  # Zipf's law
    sizes = np.rint(_ROWS_PER_CLUSTER * k * (shares / shares.sum())).astype(int)
    return Planted.around(simplex(k, k, _FAR), np.repeat(np.arange(k), sizes), random)


def _play(case: tuple[str, float], k: int, trials: int, seed: int) -> list[list[Round]]:
    """For each round, what it did in every trial that reached it."""
    layout, factor = case
    instance = planted(layout, k, generator(seed, layout))
    data, clusters = from_arrays(instance.points), CenterIndex(instance.centers)
    rounds: dict[int, list[Round]] = {}
    for trial in range(trials):
        trial_seed = derive_seed(seed, f"{case} {trial}")
        still_open = [k - 1]
        for found in run_rounds(data, factor * k, trial_seed, random_row(instance.points, None, trial_seed)):
            # A round's pass also measures the cost that the round before it left.
            if (number := len(still_open) - 1) > 0:
                before, after = still_open[-2:]
                removed = 1 - found.costs[-1] / found.costs[-2]
                rounds.setdefault(number, []).append(Round(before, 1 - after / before, removed))
                if not after or factor != 1:
                    break
            still_open.append(k - len(np.unique(clusters.nearest(to_dense(found.centers())).labels)))
    return [played for played in rounds.values() if len(played) >= _FEWEST_TRIALS]


def _cells(rounds: list[Round], picks: float | None) -> dict:
    """`picks` is given where the bins are equal, so that 1 − exp(−balls / bins) predicts the share hit."""
    bins = np.array([one.open_clusters for one in rounds])
    return {
        "trials": len(rounds),
        "open before": bins.mean(),
        "clusters hit": mean_interval([one.hit for one in rounds]),
        "cost removed": mean_interval([one.removed for one in rounds]),
        "1 − exp(−ℓ / open)": None if picks is None else 1 - np.exp(-picks / bins).mean(),
    }


def _first_round(row: dict) -> Finding:
    hit, removed = row["clusters hit"], row["cost removed"]
    return Finding(
        f"On equal clusters, the first round hits 1 − 1/e of them and removes as much of the cost, within {_TOLERANCE}",
        all(share.is_near(ONE_MINUS_1_OVER_E, _TOLERANCE) for share in (hit, removed)),
        f"It hits {hit:.3f} and removes {removed:.3f}, against {ONE_MINUS_1_OVER_E:.3f}.",
    )


def _follows_bins(rows: list[dict]) -> Finding:
    pairs = [(row["clusters hit"], row["1 − exp(−ℓ / open)"]) for row in rows]
    return Finding(
        f"In every round and for every ℓ, equal clusters are hit as bins are: 1 − exp(−ℓ / open), within {_TOLERANCE}",
        all(hit.is_near(expected, _TOLERANCE) for hit, expected in pairs),
        f"The largest gap is {max(abs(hit.value - expected) for hit, expected in pairs):.3f}.",
    )


def _cost_falls(rows: list[dict]) -> Finding:
    least = min(rows, key=lambda row: row["cost removed"].value)
    fewest = min(rows, key=lambda row: row["clusters hit"].value)
    return Finding(
        "While clusters are open, every round removes at least 1 − 1/e of the cost, however uneven they are",
        all(row["cost removed"].high >= ONE_MINUS_1_OVER_E for row in rows),
        f"The least is {least['cost removed']:.3f} ({least['layout']}, round {least['round']}). The share of clusters "
        f"hit goes as low as {fewest['clusters hit']:.3f} ({fewest['layout']}, round {fewest['round']}).",
    )


def _figure(by_round: list[dict], by_factor: list[dict]) -> Figure:
    figure, (hit, removed, first) = new_figure(10, 3.2, columns=3, sharey=True)
    for axes, column in ((hit, "clusters hit"), (removed, "cost removed")):
        for layout in LAYOUTS:
            rows = [row for row in by_round if row["layout"] == layout]
            plot_estimates(axes, [row["round"] for row in rows], [row[column] for row in rows], label=layout)
        axes.axhline(ONE_MINUS_1_OVER_E, color=MUTED, linestyle=":", label="1 − 1/e")
        axes.set_xticks(sorted({row["round"] for row in by_round}))
    factors = np.linspace(0, _FACTORS[-1], 100)
    first.plot(factors, 1 - np.exp(-factors), color=MUTED, linestyle=":", label="1 − exp(−ℓ/k)")
    shares = [row["clusters hit"] for row in by_factor]
    plot_estimates(first, _FACTORS, shares, color=INK, linestyle="", label="measured")
    hit.set_ylim(0, 1.04)
    describe(hit, "Open clusters hit, ℓ = k", "round", "share", legend=True)
    describe(removed, "Cost removed, ℓ = k", "round")
    describe(first, "Equal clusters hit in round 1", "ℓ/k", legend=True)
    return figure
