"""The learned α and β of Balcan, Dick and White (2018) on three distributions, and how they generalise."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from spark_kmpar.data.sampling import derive_seed, generator
from spark_kmpar.evaluate.estimate import mean_interval
from spark_kmpar.experiments.intervals import fit_linear
from spark_kmpar.experiments.outcome import Finding, Outcome, Table
from spark_kmpar.experiments.plots import describe, doubling_scale, plot_estimates
from spark_kmpar.experiments.setup import Setup
from spark_kmpar.report.heat_map import paint_heat_map
from spark_kmpar.report.style import MUTED, new_figure
from spark_kmpar.tuning.curves import Curve, sweep
from spark_kmpar.tuning.gaussian_grid import gaussian_grid
from spark_kmpar.tuning.instance import Instance
from spark_kmpar.tuning.pool import DrawnInstances
from spark_kmpar.tuning.result import BASELINE, TUNED, WITH_MEANS, Tuning
from spark_kmpar.tuning.settings import DEFAULT_BETAS, TuneSettings
from spark_kmpar.tuning.tune import choose_and_judge, trace_curves

GRID = "Gaussian grid"

_PUBLIC = {"MNIST": ("mnist_10k", 5), "CNAE-9": ("cnae9", 4)}  # the file, and the classes in an instance
_ROWS_PER_CLASS = 100
_FAILURE = 0.05  # the bound's δ
_MOST_SPLITS = 32


def run(setup: Setup) -> Outcome:
    settings = TuneSettings(setup.sized(quick=(1.0, 2.0, 4.0), full=DEFAULT_BETAS), seedings=1, seed=setup.seed)
    count, judged = setup.sized(quick=(48, 120), full=(1024, 2000))
    grid = [Instance.checked(pair, GRID) for pair in gaussian_grid(count + judged, setup.seed)]
    curves = trace_curves(grid[:count], settings, setup.spread)
    tunings = {GRID: choose_and_judge(curves, grid[:count], grid[count:], settings, setup.spread, runs=judged)}
    for name, (file, k) in _PUBLIC.items():
        if (data := setup.load(file)) is not None and data.labels is not None:
            tunings[name] = _tune_public(setup, data.points, data.labels, k, settings)

    gaps = _gaps(curves, tunings[GRID], generator(setup.seed, "splits"))
    findings = [_on_the_grid(tunings[GRID]), _never_worse(tunings), _within_bound(gaps), _falls_as_a_root(gaps)]
    return Outcome(
        findings=findings + ([_optima_differ(tunings)] if len(tunings) > 1 else []),
        tables=[
            Table(
                "tuned", "Hamming error in %, after 3 steps. All but the training error are held out.", _rows(tunings)
            ),
            Table("gap", f"Held-out minus training error on the {GRID}, in percentage points.", gaps),
        ],
        figures={"heat-maps": _heat_maps(tunings), "gap": _gap_figure(gaps)},
    )


def _tune_public(setup: Setup, points: np.ndarray, labels: np.ndarray, k: int, settings: TuneSettings) -> Tuning:
    """As in the paper, the held-out instances are new draws from the same rows."""
    count, judged, rows = setup.sized(quick=(8, 16, 20), full=(200, 500, _ROWS_PER_CLASS))
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    training = DrawnInstances(points.astype(np.float32), members, k, rows, count, derive_seed(setup.seed, "training"))
    held_out = replace(training, length=judged, seed=derive_seed(setup.seed, "held out"))
    curves = trace_curves(training, settings, setup.spread)
    return choose_and_judge(curves, training, held_out, settings, setup.spread, runs=judged)


def _rows(tunings: dict[str, Tuning]) -> list[dict]:
    return [
        {
            "data": name,
            "k": tuning.k,
            "instances": tuning.training_instances,
            "α": tuning.alpha,
            "β": tuning.beta,
            "training": 100 * tuning.training_error,
            **{method: tuning.scores[method]["hamming"].scaled(100) for method in (TUNED, BASELINE, WITH_MEANS)},
        }
        for name, tuning in tunings.items()
    ]


def _gaps(curves: Sequence[Curve], tuning: Tuning, random: np.random.Generator) -> list[dict]:
    """Tunes on disjoint groups of m runs, and compares each with all the other runs."""
    settings, rows = tuning.settings, []
    on_grid = np.array([curve.at(tuning.heat_map.alphas) for curve in curves])
    overall = on_grid.sum(axis=0)
    terms = min(settings.steps, tuning.k) * math.log(curves[0].rows) + math.log(settings.alpha_max / _FAILURE)
    for size in (2**power for power in range(1, (len(curves) // 4).bit_length())):
        at_optimum, largest = [], []
        groups = random.permutation(len(curves))[: size * min(_MOST_SPLITS, len(curves) // size)].reshape(-1, size)
        for group in groups:
            optimum = sweep([curves[place] for place in group], settings.betas)
            errors = [curve.error(optimum.alpha, settings.betas.index(optimum.beta)) for curve in curves]
            at_optimum.append(np.delete(errors, group).mean() - optimum.error)
            inside = on_grid[group].sum(axis=0)
            largest.append(np.abs(inside / size - (overall - inside) / (len(curves) - size)).max())
        rows.append(
            {
                "instances": size,
                "groups": len(groups),
                "at the tuned α and β": mean_interval(at_optimum).scaled(100),
                "largest on the grid": mean_interval(largest).scaled(100),
                "bound": 100 * math.sqrt(terms / size),
            }
        )
    return rows


def _on_the_grid(tuning: Tuning) -> Finding:
    return Finding(
        f"On the {GRID}, k-means++ errs on about 6% (within a point), and the tuned parameters on at most 1.5%",
        tuning.baseline.is_near(0.06, 0.01) and tuning.held_out.value <= 0.015,
        f"Held out, they err on {tuning.baseline:.2%} and {tuning.held_out:.2%}, at α = {tuning.alpha:.3g}.",
    )


def _never_worse(tunings: dict[str, Tuning]) -> Finding:
    gains = {name: tuning.gains[BASELINE].scaled(100) for name, tuning in tunings.items()}
    return Finding(
        "The tuned parameters are never clearly worse than k-means++, the family's member with α = β = 2",
        all(gain.high >= 0 for gain in gains.values()),
        "They gain, in points: " + "; ".join(f"{gain:.2f} on {name}" for name, gain in gains.items()) + ".",
    )


def _optima_differ(tunings: dict[str, Tuning]) -> Finding:
    """A point suits a data set if it is no further from the optimum than the held-out interval is wide."""
    suits = [
        tuning.heat_map.errors <= tuning.heat_map.errors.min() + (tuning.held_out.high - tuning.held_out.low)
        for tuning in tunings.values()
    ]
    shared = np.logical_and.reduce(suits)
    return Finding(
        "No one α and β is best for all the data sets",
        not shared.any(),
        f"{shared.sum()} of {shared.size:,} grid points are within an interval's width of every optimum.",
    )


def _within_bound(gaps: list[dict]) -> Finding:
    shares = [row["largest on the grid"].value / row["bound"] for row in gaps]
    return Finding(
        "The largest gap between training and held-out error stays below the bound, taken with the constant 1",
        max(shares) <= 1,
        f"It is {min(shares):.1%} to {max(shares):.1%} of the bound.",
    )


def _falls_as_a_root(gaps: list[dict]) -> Finding:
    sizes, largest = np.log([(row["instances"], row["largest on the grid"].value) for row in gaps]).T
    slope = fit_linear([sizes], largest).slopes[0]
    return Finding(
        "That gap falls as the bound does, with the power −0.5 of the number of instances (within 0.1)",
        slope.is_near(-0.5, 0.1),
        f"The fitted power is {slope:.2f}.",
    )


def _heat_maps(tunings: dict[str, Tuning]) -> Figure:
    figure, panels = new_figure(max(5.5, 4.0 * len(tunings)), 3.5, columns=len(tunings), squeeze=False)
    for axes, (name, tuning) in zip(panels[0], tunings.items(), strict=True):
        paint_heat_map(axes, tuning, name)
    figure.legend(panels[0, 0].lines, [TUNED, BASELINE], loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _gap_figure(gaps: list[dict]) -> Figure:
    figure, axes = new_figure(6, 3.6)
    sizes = [row["instances"] for row in gaps]
    axes.plot(sizes, [row["bound"] for row in gaps], color=MUTED, linestyle=":", label="bound, with the constant 1")
    for column in ("largest on the grid", "at the tuned α and β"):
        plot_estimates(axes, sizes, [row[column] for row in gaps], label=column)
    doubling_scale(axes)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    describe(axes, f"Gap between training and held-out error, {GRID}", "training instances", "points", legend=True)
    return figure
