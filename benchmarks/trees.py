"""Threshold trees beside the ExKMC package in memory, and explaining beside fitting on Spark.

python benchmarks/trees.py [--data DIR] [--exkmc PYTHON] [--only memory|spark]

ExKMC builds on Python 3.10, so it runs in an interpreter of its own:
pip install "numpy<2" cython setuptools wheel scikit-learn pandas && pip install --no-build-isolation exkmc
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from contenders import stock_session
from fastest import fastest
from workloads import WORKLOADS, Workload, blobs, print_table, write_vectors

from spark_kmpar import KMeans, local

COVTYPE = Workload("covtype", 7)
GENERATED = [Workload("blobs_2k_8", 5, (2000, 8, 1.0)), Workload("blobs_50k_16", 20, (50_000, 16, 1.0))]
ON_SPARK = [WORKLOADS["blobs_2M_32"], WORKLOADS["blobs_10M_8"], WORKLOADS["blobs_400k_128"]]

EXKMC_IMM = """
import sys, time, types, numpy as np
from ExKMC.Tree import Tree
from sklearn.metrics import pairwise_distances_argmin
points, centers = np.load(sys.argv[1]).values()
fit = types.SimpleNamespace(n_clusters=len(centers), cluster_centers_=centers)
fit.predict = lambda rows: pairwise_distances_argmin(rows, centers)
started = time.perf_counter()
Tree(len(centers), n_jobs=-1).fit(points, fit)
print(time.perf_counter() - started)
"""

Rows = Iterator[list[str]]


def exkmc_seconds(python: str, points: np.ndarray, centers: np.ndarray, folder: Path) -> float:
    np.savez(folder / "input.npz", points, centers)
    return float(subprocess.check_output([python, "-c", EXKMC_IMM, folder / "input.npz"]))


def in_memory(workloads: list[Workload], data: Path, python: str | None, folder: Path) -> Rows:
    """Our times include checking the rows and measuring the price on all of them."""
    local.explain(blobs(40_000, 2, 5, 1.0), k=5, effort=0.1)
    for workload in workloads:
        points = workload.points(data)
        fit = local.kmeans(points, workload.k, seed=1)
        theirs = python and exkmc_seconds(python, points, fit.centers, folder)
        for method, size in (("imm", np.inf), ("ex-greedy", np.inf), ("auto", None)):
            run = fastest(partial(local.explain, points, fit, method=method, sample_size=size))
            beside = [f"{theirs:.3g}", f"{theirs / run.seconds:.1f}×"] if theirs else ["", ""]
            case = f"{workload.name}, k={workload.k}", f"{method}, all rows" if size else "default"
            yield [*case, f"{run.model.price:.4f}", f"{run.seconds:.3g}", *beside]


def on_spark(workloads: list[Workload], data: Path, folder: Path) -> Rows:
    """Each starts from the Parquet file."""
    spark = stock_session()
    for workload in workloads:
        write_vectors(workload.points(data), path := folder / f"{workload.name}.parquet")
        df = spark.read.parquet(str(path))
        fit = fastest(partial(KMeans(k=workload.k, seed=1).fit, df), patience=15)
        tree = fastest(partial(fit.model.explain, df), patience=15)
        seconds = f"{fit.seconds:.2f}", f"{tree.seconds:.2f}", f"{tree.seconds / fit.seconds:.2f}"
        yield [f"{workload.name}, k={workload.k}", f"{tree.model.price:.4f}", *seconds]
    spark.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with covtype.parquet")
    parser.add_argument("--exkmc", metavar="PYTHON", help="an interpreter that has the ExKMC package")
    parser.add_argument("--only", choices=["memory", "spark"])
    options = parser.parse_args()
    public = [COVTYPE] if options.data else []
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "spark":
            rows = in_memory(GENERATED + public, options.data, options.exkmc, Path(folder))
            print_table(["In memory", "Method", "Price", "Ours s", "ExKMC's IMM s", "Speed-up"], rows)
        if options.only != "memory":
            rows = on_spark(public + ON_SPARK, options.data, Path(folder))
            print_table(["On Spark", "Price", "Fit s", "Explain s", "Explain / fit"], rows)


if __name__ == "__main__":
    main()
