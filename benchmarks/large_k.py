"""local.kmeans against e-means, faiss and SuperKMeans, on embeddings with thousands of centers.

python benchmarks/large_k.py --data DIR --embeddings DIR [--chart FILE]. make_embeddings.py fills the second folder.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import faiss
import numpy as np
from contenders import timed
from embedding_peers import PEERS, print_blas_kernels
from fastest import fastest
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from threadpoolctl import threadpool_limits
from workloads import Workload, cost_of, print_table

from spark_kmpar import local
from spark_kmpar.data.byte_centers import ROWS_PER_GROUP, ByteCenters, Units
from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.kernels.byte_panels import multiply_chosen
from spark_kmpar.threads import core_count

EFFORTS = (0, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.5, 2, 4, 10)
WORKLOADS = [("wordnet", 1024), ("wordnet", 4096), ("fashion_mnist", 1000), ("word_pieces", 2000)]
BLUE, ORANGE, GREEN = "#1f6fb2", "#d9541e", "#2a8a5c"
STYLES = dict(zip(PEERS, zip("voPs^X", [ORANGE] * 3 + ["#6a4c93", GREEN, GREEN], strict=True), strict=True))


@dataclass(frozen=True)
class Result:
    seconds: float
    cost: float  # for each row
    floor: float | None  # the seconds that its products of all rows with all centers take at the kernel's best rate


@dataclass(frozen=True)
class Race:
    title: str
    peers: dict[str, Result]
    ours: dict[float, Result]  # by effort

    def against(self, name: str) -> str:
        """The peer's figures, and our speed-up at the lowest effort that reaches its cost."""
        peer = self.peers[name]
        effort = next((effort for effort, ours in self.ours.items() if ours.cost <= peer.cost), None)
        ours = "not reached" if effort is None else f"**{peer.seconds / self.ours[effort].seconds:.1f}×** at {effort:g}"
        return f"{peer.seconds:.2f} s, {peer.cost:.5g}: {ours}"


def best_rates() -> tuple[float, float]:
    """Multiply-adds a second on all cores: of BLAS in float32, and of our product of bytes on data in the cache."""
    square, units = np.ones((3000, 3000), np.float32), Units(np.zeros(384), 1.0)
    with threadpool_limits(core_count()):
        in_floats = 3000**3 / min(timed(lambda: square @ square).seconds for _ in range(5))
    centers, rows = ByteCenters.of(np.ones((512, 384)), units), ByteRows.of(square[:, :384], square[0], units)
    arguments = rows.rounded, ROWS_PER_GROUP, centers.packed, centers.tile(ROWS_PER_GROUP)
    seconds = min(timed(lambda: multiply_chosen(*arguments)).seconds for _ in range(5000))
    return in_floats, core_count() * ROWS_PER_GROUP * 512 * 384 / seconds


def race(title: str, points: np.ndarray, k: int, rates: tuple[float, float]) -> Race:
    def result(seconds: float, centers: np.ndarray, passes: int | None, rate: float) -> Result:
        cost = cost_of(points, centers, faiss.knn(points, centers.astype(np.float32), 1)[1][:, 0]) / len(points)
        return Result(seconds, cost, passes and passes * points.size * k / rate)

    def best(fit: Callable[[], object]) -> tuple[float, object]:
        time.sleep(0.3)  # the threads of BLAS spin for a while after the last contender's work
        run = fastest(fit, patience=8)
        return run.seconds, run.model

    peers, ours = {}, {}
    for name, peer in PEERS.items():
        peers[name] = result(*best(lambda peer=peer: peer.fit(points, k)), peer.passes, rates[0])
    for effort in EFFORTS:
        seconds, fit = best(lambda effort=effort: local.kmeans(points, k, effort=effort))
        ours[effort] = result(seconds, fit.centers, fit.report.iterations + 1, rates[1])
    return Race(title, peers, ours)


def draw_chart(races: list[Race], path: Path) -> None:
    figure, legend = Figure(figsize=(10, 8), layout="constrained"), {}
    for axes, each in zip(figure.subplots(2, 2).flat, races, strict=False):
        lowest = min(result.cost for result in [*each.peers.values(), *each.ours.values()])

        marks = [("spark-kmpar, at efforts from 0 to 10", ".", BLUE, result) for result in each.ours.values()]
        marks.append(("spark-kmpar's default", "D", BLUE, each.ours[1]))
        marks += [(name, *STYLES[name], result) for name, result in each.peers.items()]
        for name, marker, colour, result in marks:
            excess = 100 * (result.cost / lowest - 1)
            (legend[name],) = axes.plot(result.seconds, excess, marker, color=colour, markersize=8)
            if result.floor:
                axes.plot([result.floor, result.seconds], [excess] * 2, "|-", color=colour, alpha=0.2, markevery=[0])
        axes.set(title=each.title, xlabel="Seconds", ylabel="Cost above the lowest, %", xscale="log")
        axes.set_yscale("symlog", linthresh=1, linscale=1)
        axes.set_yticks([0, 0.5, 1, 2, 5, 10], ["0", "0.5", "1", "2", "5", "10"])
        axes.set_ylim(-0.1, 13)
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    title = "A faint line leads left to the fit's arithmetic floor"
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False, title=title)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--embeddings", type=Path, required=True)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    print_blas_kernels()
    rates, races = best_rates(), []
    print(
        f"Best rates: {rates[0] / 1e9:.0f} in float32 and {rates[1] / 1e9:.0f} in bytes, in 10^9 multiply-adds a second"
    )
    for name, k in WORKLOADS:
        file = options.embeddings / f"{name}.npy"
        points = np.load(file) if name != "fashion_mnist" else Workload(name, k).points(options.data).astype(np.float32)
        races.append(race(f"{name}, k={k:,}", points, k, rates))
    rows = [[name, *(each.against(name) for each in races)] for name in PEERS]
    for effort in (1, EFFORTS[-1]):
        figures = (f"{each.ours[effort].seconds:.2f} s, {each.ours[effort].cost:.5g}" for each in races)
        rows.append([f"Ours at effort {effort}", *figures])
    print_table(["", *(each.title for each in races)], rows)
    if options.chart:
        draw_chart(races, options.chart)


if __name__ == "__main__":
    main()
