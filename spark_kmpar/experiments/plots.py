"""Drawing estimates with their intervals."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from spark_kmpar.evaluate.estimate import Estimate
from spark_kmpar.report.style import INK


def plot_estimates(axes: Any, positions: ArrayLike, estimates: Sequence[Estimate], **style: Any) -> None:
    values = [estimate.value for estimate in estimates]
    below = [max(0.0, estimate.value - estimate.low) for estimate in estimates]
    above = [max(0.0, estimate.high - estimate.value) for estimate in estimates]
    axes.errorbar(positions, values, [below, above], **{"marker": "o", "markersize": 3.5, "linewidth": 1.3, **style})


def doubling_scale(axes: Any, direction: str = "x") -> None:
    """A logarithmic axis for a range of a few powers of two, labelled in plain numbers."""
    getattr(axes, f"set_{direction}scale")("log", base=2)
    getattr(axes, f"{direction}axis").set_major_formatter("{x:,g}")


def describe(axes: Any, title: str, x: str, y: str = "", *, legend: bool = False) -> None:
    axes.set_title(title, loc="left", fontsize=10, color=INK)
    axes.set(xlabel=x, ylabel=y)
    if legend:
        axes.legend(frameon=False, fontsize=8)
