"""KMeans against MLlib's, from Parquet to a fitted model, side by side in one warm Spark session.

python benchmarks/engine.py --data DIR [--only NAME ...] [--chart FILE.png]
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from contenders import Run, fit_mllib, fit_ours, stock_session, timed
from pyspark.sql import SparkSession
from threadpoolctl import threadpool_limits
from workloads import HEADLINE, WORKLOADS, Workload, blobs, cost_of, print_table, write_vectors

from spark_kmpar.spark.ingest.route import LOCAL_FILES_KEY
from spark_kmpar.threads import core_count

PHASES = ("ingest", "oversample", "recompress", "refine", "search", "polish")


@dataclass
class Race:
    workload: Workload
    mllib: Run
    ours: Run
    cluster_route: Run
    costs: tuple[float, float]  # MLlib's, ours
    scan_seconds: float
    multiply_adds: float  # in the passes over all rows

    @property
    def speedup(self) -> float:
        return self.mllib.seconds / self.ours.seconds


def both_routes(spark: SparkSession, path: Path, k: int) -> tuple[Run, Run]:
    runs = []
    for local_files in ("true", "false"):
        spark.conf.set(LOCAL_FILES_KEY, local_files)
        runs.append(fit_ours(lambda: spark.read.parquet(str(path)), k))
    return runs[0], runs[1]


def warm_up(spark: SparkSession, folder: Path) -> None:
    """Lets the JVM compile both contenders' code, and starts the Python workers."""
    write_vectors(blobs(300_000, 32, 20, 1.0, seed=1), folder / "warm.parquet")
    for solver in ("block", "row"):
        fit_mllib(spark, lambda: spark.read.parquet(str(folder / "warm.parquet")), 20, (solver,))
    both_routes(spark, folder / "warm.parquet", 20)


def race(spark: SparkSession, workload: Workload, data: Path, folder: Path) -> Race:
    points, path = workload.points(data), folder / f"{workload.name}.parquet"
    write_vectors(points, path)
    scan = timed(lambda: spark.read.parquet(str(path)).write.format("noop").mode("overwrite").save())
    ours, cluster_route = both_routes(spark, path, workload.k)
    mllib = fit_mllib(spark, lambda: spark.read.parquet(str(path)), workload.k)
    path.unlink()
    summary = ours.model.summary
    # Round r measures against about r × k candidates, and each later pass against k centers. Batches are left out.
    rounds = summary.rounds - all(phase.name != "recompress" for phase in summary.phases)  # nothing weighs its picks
    centers_scanned = workload.k * (rounds * (rounds + 1) / 2 + summary.numIter + 1)
    costs = cost_of(points, mllib.centers), cost_of(points, ours.centers)
    return Race(workload, mllib, ours, cluster_route, costs, scan.seconds, points.size * centers_scanned)


def speed_row(result: Race) -> list[str]:
    found = len(result.mllib.centers)
    return [
        f"{result.workload.name}, k={result.workload.k}",
        f"{result.mllib.seconds:.1f} ({result.mllib.note})",
        f"{result.ours.seconds:.2f}",
        f"**{result.speedup:.1f}×**",
        f"{result.mllib.seconds / result.cluster_route.seconds:.1f}×",
        f"{result.costs[0]:.4g}" + (f" ({found} clusters)" if found < result.workload.k else ""),
        f"{result.costs[1]:.4g} ({np.count_nonzero(result.ours.model.summary.clusterSizes)} clusters)",
    ]


def phase_rows(results: list[Race]) -> Iterator[list[str]]:
    square = np.ones((3000, 3000), np.float32)
    with threadpool_limits(core_count()):
        rate = 3000**3 / min(timed(lambda: square @ square).seconds for _ in range(3))
    for result in results:
        summary = result.ours.model.summary
        floor = f"{result.scan_seconds:.2f} + {result.multiply_adds / rate:.2f}"
        times = {phase.name: f"{phase.seconds:.2f}" for phase in summary.phases}
        seconds = [times.get(name, "") for name in PHASES]
        yield [result.workload.name, *seconds, str(summary.rounds), str(summary.passes), floor]


def draw_chart(results: list[Race], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 0.55 * len(results) + 1.2), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(results))
    for shift, label, colour, runs in [
        (-0.2, "local master", "#1f6fb2", [result.ours for result in results]),
        (0.2, "cluster route", "#9dc3e6", [result.cluster_route for result in results]),
    ]:
        ratios = [result.mllib.seconds / run.seconds for result, run in zip(results, runs, strict=True)]
        axes.bar_label(axes.barh(places + shift, ratios, 0.38, color=colour, label=label), fmt="%.1f×", padding=3)
    axes.axvline(1, color="#555555", linewidth=1)
    axes.set_yticks(places, [f"{result.workload.name}, k={result.workload.k}" for result in results])
    axes.set_xlabel("MLlib's time / spark-kmpar's time, from Parquet to a fitted model")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public data sets; without it, only the blobs run")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    workloads = [WORKLOADS[name] for name in options.only if options.data or WORKLOADS[name].blob_shape]
    spark = stock_session()
    results: list[Race] = []

    def speed_rows(folder: Path) -> Iterator[list[str]]:
        warm_up(spark, folder)
        for workload in workloads:
            results.append(race(spark, workload, options.data, folder))
            yield speed_row(results[-1])

    with tempfile.TemporaryDirectory() as folder:
        header = ["Workload", "MLlib s", "Ours s", "Speed-up", "By the cluster route", "MLlib's cost", "Our cost"]
        print_table(header, speed_rows(Path(folder)))
    if headline := [result.speedup for result in results if result.workload.name in HEADLINE]:
        print(f"\nGeometric mean over {len(headline)} large workloads: {geometric_mean(headline):.1f}×")
    print_table(
        ["Workload", *map(str.title, PHASES), "Rounds", "Passes", "Floor: scan + arithmetic"], phase_rows(results)
    )
    if options.chart:
        draw_chart(results, options.chart)


if __name__ == "__main__":
    main()
