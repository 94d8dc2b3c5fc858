"""How a fit scales on a standalone cluster of two small executors: more rows than memory, many partitions, and skew.

Usage: python benchmarks/scale.py. It writes about 5 GB to the temporary folder.
"""

import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
import psutil
from contenders import timed
from pyspark.sql import DataFrame, SparkSession
from workloads import blobs, print_table, write_features

sys.path.insert(0, str(Path(__file__).parents[1]))
from spark_kmpar import KMeans
from tests.slow.cluster import standalone_cluster
from tests.slow.processes import LOOPBACK

ROWS, DIMENSION, K = 800_000, 32, 100
EXECUTOR_MB = 480
FILE_ROWS = 50_000


@dataclass
class Run:
    rows: int
    partitions: int
    seconds: float
    ingest_seconds: float
    passes: int
    cost: float
    driver_mb: float  # the peak of its Python and its JVM together
    cached_mb: float
    on_disk_mb: float


def write_inputs(folder: Path) -> None:
    """The large input is ten jittered copies of the small one, so both pose the same problem."""
    points, random = blobs(ROWS, DIMENSION, K, 1.0), np.random.default_rng(1)
    for name in ("small", "large", "many"):
        (folder / name).mkdir()
    for part, rows in enumerate(np.array_split(points, ROWS // FILE_ROWS)):
        write_features(rows, folder / f"small/{part}.parquet")
        for copy in range(10):
            write_features(rows + 0.01 * random.random(rows.shape), folder / f"large/{part}-{copy}.parquet")
    for part, rows in enumerate(np.array_split(points, 2000)):
        write_features(rows, folder / f"many/{part}.parquet")


def measure(df: DataFrame) -> Run:
    context, done, storage = df.sparkSession.sparkContext, Event(), []
    driver = [psutil.Process(), psutil.Process(context._jvm.ProcessHandle.current().pid())]

    def peak_memory() -> int:
        peak = 0
        while not done.wait(0.05):
            peak = max(peak, sum(process.memory_info().rss for process in driver))
        return peak

    def note_storage(record: logging.LogRecord) -> bool:
        if getattr(record, "phase", None) and record.phase.name == "oversample":
            storage.extend((rdd.memSize(), rdd.diskSize()) for rdd in context._jsc.sc().getRDDStorageInfo())
        return False

    logger = logging.getLogger("spark_kmpar")
    logger.setLevel(logging.INFO)
    logger.addFilter(note_storage)
    partitions = df._jdf.rdd().getNumPartitions()
    with ThreadPoolExecutor(1) as pool:
        peak = pool.submit(peak_memory)
        try:
            fit = timed(lambda: KMeans(k=K).fit(df))
        finally:
            done.set()
            logger.removeFilter(note_storage)
    summary = fit.model.summary
    in_memory, on_disk = np.sum(storage, axis=0) / 1e6
    facts = (summary.phases[0].seconds, summary.passes, summary.trainingCost, peak.result() / 1e6)
    return Run(summary.numRows, partitions, fit.seconds, *facts, in_memory + on_disk, on_disk)


def run_all(spark: SparkSession, folder: Path) -> dict[str, Run]:
    small = spark.read.parquet(str(folder / "small"))
    measure(small)  # warms up the JVMs and the kernels
    runs = {"base": measure(small), "10 × the rows": measure(spark.read.parquet(str(folder / "large")))}

    names = sorted(str(path) for path in folder.glob("small/*.parquet"))
    runs["94% in one partition"] = measure(
        spark.read.parquet(*names[1:]).coalesce(1).union(spark.read.parquet(names[0]))
    )

    spark.conf.set("spark.sql.files.openCostInBytes", 128 << 20)  # so that each file is a partition
    runs["2,000 partitions"] = measure(spark.read.parquet(str(folder / "many")))
    return runs


def show(runs: dict[str, Run]) -> None:
    base = runs["base"]
    header = ["Input", "Rows", "Partitions", "Seconds", "× base", "Ingest", "Passes", "Cost/row", "Driver MB"]
    print_table(
        [*header, "Cached MB (disk)"],
        (
            [
                *(name, f"{run.rows:,}", f"{run.partitions:,}", f"{run.seconds:.1f}"),
                *(f"{run.seconds / base.seconds:.2f}", f"{run.ingest_seconds:.1f}", run.passes),
                *(f"{run.cost / run.rows:.6f}", f"{run.driver_mb:,.0f}"),
                f"{run.cached_mb:,.0f} ({run.on_disk_mb:,.0f})",
            ]
            for name, run in runs.items()
        ),
    )
    large = runs["10 × the rows"]
    overflow = 8 * DIMENSION * large.rows / (2 * EXECUTOR_MB << 20)
    print(
        f"\n{DIMENSION} features, k={K}. The large input is {overflow:.2f} × "
        f"the executors' memory, and takes {large.driver_mb / base.driver_mb:.2f} × the driver's memory."
    )


def main() -> None:
    with TemporaryDirectory() as name, standalone_cluster(Path(name), JDK_JAVA_OPTIONS=None) as cluster:
        write_inputs(Path(name))
        os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP=LOOPBACK)
        settings = {
            "spark.driver.host": LOOPBACK,
            "spark.driver.memory": "512m",
            "spark.executor.memory": f"{EXECUTOR_MB}m",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
        }
        with SparkSession.builder.master(cluster.variables["KMPAR_MASTER"]).config(map=settings).getOrCreate() as spark:
            show(run_all(spark, Path(name)))


if __name__ == "__main__":
    main()
