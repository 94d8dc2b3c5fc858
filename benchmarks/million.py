"""A million embeddings: on separate executors beside `local` and MLlib, and at k=50,000 beside e-means.

python benchmarks/million.py --embeddings DIR [--only spark|many-centers]. make_embeddings.py fills the folder.
"""

import argparse
import os
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyspark
from contenders import stock_session, timed
from pyspark.ml import clustering
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame
from workloads import cost_of, print_table, write_features

from spark_kmpar import KMeans, local

K, MANY = 4096, 50_000
MLLIB_SHARE = 20  # MLlib runs on one in so many rows


def mllib_seconds(sample: DataFrame) -> float:
    """Its 20 steps on all rows, extrapolated from three on a share of them. Its seeding would come on top."""

    def seconds(rows: DataFrame, **params: object) -> float:
        return timed(lambda: clustering.KMeans(k=K, seed=1, solver="block", **params).fit(rows)).seconds

    vectors = sample.select(array_to_vector("features").alias("features"))
    _, one, four = (seconds(vectors, initMode="random", maxIter=steps) for steps in (1, 1, 4))
    return MLLIB_SHARE * 20 * (four - one) / 3


def on_spark(file: Path) -> Iterator[list[str]]:
    points = np.load(file)
    local.kmeans(points[:50_000], K)
    in_memory = timed(lambda: local.kmeans(points, K))
    yield [
        "`local.kmeans`",
        f"{in_memory.seconds:.1f}",
        f"{cost_of(points, in_memory.model.centers) / len(points):.6f}",
    ]
    with TemporaryDirectory() as folder:
        for part, rows in enumerate(np.array_split(points, MLLIB_SHARE)):
            write_features(rows, Path(folder, f"{part}.parquet"))
        Path(folder, "_sample").mkdir()
        for part, rows in enumerate(np.array_split(points[::MLLIB_SHARE], 2)):
            write_features(rows, Path(folder, f"_sample/{part}.parquet"))
        os.environ["SPARK_HOME"] = pyspark.__path__[0]
        spark = stock_session("local-cluster[2,1,4096]", {"spark.driver.memory": "4g", "spark.executor.memory": "4g"})
        scans = [timed(spark.read.parquet(folder).write.format("noop").mode("overwrite").save).seconds for _ in "123"]
        yield ["One scan by Spark", f"{min(scans):.1f}", ""]
        for name, settings in [
            ("First fit", {}),
            ("Second fit", {}),
            ("Batches on the driver", {"collectBytes": 2**27}),
        ]:
            for key, value in settings.items():
                spark.conf.set(f"spark.kmpar.{key}", value)
            run = timed(lambda: KMeans(k=K).fit(spark.read.parquet(folder)))
            yield [name, f"{run.seconds:.1f}", f"{cost_of(points, run.centers) / len(points):.6f}"]
        steps = mllib_seconds(spark.read.parquet(*map(str, Path(folder, "_sample").iterdir())))
        yield ["MLlib's 20 steps without its seeding, extrapolated", f"{steps:.0f}", ""]
        spark.stop()


def fit_alone(file: Path, effort: float | None) -> tuple[float, float, np.ndarray]:
    """Seconds, this process's peak in GB, and centers. Without an effort, it is e-means with 2 epochs."""
    points = np.load(file)
    if effort is None:
        from embedding_peers import e_means

        run = timed(lambda: e_means(points, MANY, epochs=2))
    else:
        run = timed(lambda: local.kmeans(points, MANY, effort=effort).centers)
    return run.seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, run.model


def many_centers(file: Path) -> Iterator[list[str]]:
    import faiss

    points = np.load(file, mmap_mode="r")
    for effort in (None, 0.5, 1):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, peak, centers = pool.submit(fit_alone, file, effort).result()
        # A tenth of the rows, the same for all, since each full float32 scan takes minutes.
        cost = faiss.knn(np.ascontiguousarray(points[::10]), centers.astype(np.float32), 1)[0].mean(dtype=np.float64)
        name = "e-means, 2 epochs" if effort is None else f"Ours at effort {effort}"
        yield [name, f"{seconds:.0f}", f"{cost:.5f}", f"{peak:.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", type=Path, required=True)
    parser.add_argument("--only", choices=["spark", "many-centers"])
    options = parser.parse_args()
    blends = options.embeddings / "blends_1M.npy"
    if options.only != "spark":
        print_table([f"k={MANY:,}", "Seconds", "Cost", "Peak GB"], many_centers(blends))
    if options.only != "many-centers":
        print_table([f"k={K:,}", "Seconds", "Cost"], on_spark(blends))
