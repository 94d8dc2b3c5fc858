"""KMeans against MLlib's beyond the large dense fit: small inputs, transform, and wide sparse rows.

python benchmarks/shapes.py [--only small|transform|sparse]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from contenders import Run, fit_mllib, fit_ours, stock_session, timed
from pyspark.sql import DataFrame, SparkSession
from scipy.sparse import csr_array
from workloads import blobs, cost_of, print_table, write_vectors

from spark_kmpar import KMeans

Rows = Iterator[list[str]]


def row(name: str, theirs: float, ours: float, cost_ratio: float | None = None) -> list[str]:
    return [
        name,
        f"{theirs:.2f}",
        f"{ours:.2f}",
        f"{theirs / ours:.1f}×",
        "" if cost_ratio is None else f"{cost_ratio:.3f}",
    ]


def typical(run: Callable[[], Run], repeats: int) -> Run:
    """The median of a few runs, after one that warms up."""
    runs = [run() for _ in range(repeats + 1)][1:]
    return Run(median(each.seconds for each in runs), runs[0].model)


def race_fit(spark: SparkSession, name: str, points: Any, source: Callable[[], DataFrame], k: int, repeats: int):
    ours = typical(lambda: fit_ours(source, k), repeats)
    theirs = typical(lambda: fit_mllib(spark, source, k, ("row", "block")), repeats)
    return row(name, theirs.seconds, ours.seconds, cost_of(points, ours.centers) / cost_of(points, theirs.centers))


def small(spark: SparkSession, path: Path) -> Rows:
    for rows, dimension, k in [(1000, 4, 3), (10_000, 20, 10), (100_000, 10, 8), (100_000, 64, 30)]:
        points = blobs(rows, dimension, k, 1.5, seed=rows)
        write_vectors(points, path)
        # The filter keeps every row, but takes away the direct read of plain Parquet.
        source = spark.read.parquet(str(path)).where("features is not null")
        yield race_fit(spark, f"fit {rows:,} × {dimension}, k={k}", points, lambda df=source: df, k, repeats=3)


def time_transform(model: Any, df: DataFrame) -> Run:
    return typical(lambda: timed(model.transform(df).write.format("noop").mode("overwrite").save), 5)


def transform(spark: SparkSession, path: Path) -> Rows:
    for rows, dimension, k, others in [(2_000_000, 32, 100, 0), (4_000_000, 8, 10, 0), (1_000_000, 16, 20, 50)]:
        write_vectors(blobs(rows, dimension, k, 1.0), path, others)
        df = spark.read.parquet(str(path))
        ours = fit_ours(lambda df=df: df, k).model
        theirs, ours = (time_transform(model, df) for model in (ours.toMLlib(), ours))
        yield row(f"transform {rows:,} × {dimension}, k={k}, {others} other columns", theirs.seconds, ours.seconds)
    # MLlib needs a VectorAssembler for plain columns, which toMLlib() puts in front.
    pd.DataFrame(blobs(1_000_000, 66, 20, 1.0)).add_prefix("x").to_parquet(path, row_group_size=100_000)
    df = spark.read.parquet(str(path))
    ours = KMeans(k=20, inputCols=df.columns[:16]).fit(df)
    theirs, ours = (time_transform(model, df) for model in (ours.toMLlib(), ours))
    yield row("transform 1,000,000 × 16 plain columns, k=20, 50 other columns", theirs.seconds, ours.seconds)


def sparse(spark: SparkSession, path: Path) -> Rows:
    """Documents of 20 words from a Zipf law; half of each one's words are particular to one of 20 topics."""
    random, rows, width = np.random.default_rng(0), 1_000_000, 2**18
    topics = random.integers(20, size=(rows, 1)) * (random.random((rows, 20)) < 0.5)
    words = (random.zipf(1.2, (rows, 20)) % width * 2654435761 + 977 * topics) % width
    points = csr_array((random.random(words.size), words.ravel(), np.arange(rows + 1) * 20), shape=(rows, width))
    points.sum_duplicates()
    points.indices, points.indptr = points.indices.astype(np.int32), points.indptr.astype(np.int32)
    write_vectors(points, path)
    yield race_fit(spark, "fit sparse 1,000,000 × 2^18, k=20", points, lambda: spark.read.parquet(str(path)), 20, 1)


def main() -> None:
    groups = {group.__name__: group for group in (small, transform, sparse)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    chosen = parser.parse_args().only
    spark = stock_session()
    with tempfile.TemporaryDirectory() as folder:
        rows = (each for name in chosen for each in groups[name](spark, Path(folder, "input.parquet")))
        print_table(["Work", "MLlib s", "Ours s", "Speed-up", "Our cost / MLlib's"], rows)


if __name__ == "__main__":
    main()
