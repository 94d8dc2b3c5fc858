"""Spark and MLlib, set up the same way for every benchmark that races them."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.ml import clustering
from pyspark.sql import DataFrame, SparkSession

from spark_kmpar import KMeans

Source = Callable[[], DataFrame]  # called inside the timing


@dataclass
class Run:
    seconds: float
    model: Any
    note: str = ""

    @property
    def centers(self) -> np.ndarray:
        return np.array(self.model.clusterCenters())


def prepare_environment() -> None:
    # Spark's guide asks for one BLAS thread a task. Only MLlib uses BLAS in a fit.
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", OPENBLAS_NUM_THREADS="1")
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")


def stock_session(master: str = "local[*]", changes: dict[str, str] | None = None) -> SparkSession:
    """Spark's own defaults, with enough memory for MLlib to cache its input."""
    prepare_environment()
    settings = {"spark.driver.memory": "10g", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    spark = SparkSession.builder.master(master).config(map=settings | (changes or {})).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    blas = spark._jvm.dev.ludovic.netlib.blas.BLAS.getInstance().getClass().getSimpleName()
    if blas != "JNIBLAS":
        sys.exit(f"MLlib would run on {blas}. Install OpenBLAS (libopenblas0-pthread on Debian) for a fair race.")
    return spark


def timed(action: Callable[[], Any]) -> Run:
    started = time.perf_counter()
    result = action()
    return Run(time.perf_counter() - started, result)


def fit_ours(source: Source, k: int) -> Run:
    return timed(lambda: KMeans(k=k, seed=1).fit(source()))


def fit_mllib(spark: SparkSession, source: Source, k: int, solvers: tuple[str, ...] = ("block", "row")) -> Run:
    """The faster solver's run. A solver is cancelled once it has taken longer than an earlier one."""
    best = Run(np.inf, None)
    for solver in solvers:
        done = threading.Event()
        threading.Thread(target=_cancel_after, args=(spark, best.seconds, done)).start()
        try:
            run = timed(lambda solver=solver: clustering.KMeans(k=k, seed=1, solver=solver).fit(source()))
            best = min(best, Run(run.seconds, run.model, solver), key=lambda each: each.seconds)
        except Exception as error:  # cancelled, or `block` failed because the seeding found fewer than k centers
            print(f"MLlib's {solver} solver stopped: {str(error).splitlines()[:2]}"[:200], file=sys.stderr)
        finally:
            done.set()
        for rdd in spark.sparkContext._jsc.getPersistentRDDs().values():
            rdd.unpersist(True)
    return best


def _cancel_after(spark: SparkSession, seconds: float, done: threading.Event) -> None:
    done.wait(None if seconds == np.inf else seconds)
    while not done.is_set():
        spark.sparkContext.cancelAllJobs()
        done.wait(0.2)
