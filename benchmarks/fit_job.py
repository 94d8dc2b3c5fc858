"""The job that processes.py starts. It prints the seconds of its last fit, or those that new executors add."""

import argparse
import importlib
import json
from functools import partial
from timeit import timeit

from pyspark.sql import SparkSession

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("module", help="the one that has KMeans")
parser.add_argument("path")
parser.add_argument("params", type=json.loads)
parser.add_argument("--fits", type=int, default=1)
parser.add_argument("--connect", action="store_true")
parser.add_argument("--local-files", default="true")
parser.add_argument("--new-executors", metavar="FOLDER", help="fit again on new executors, whose kernels go here")
options = parser.parse_args()
timed = partial(
    timeit, setup="gc.enable()", number=1
)  # contenders.timed would import both contenders into a cold process


def start(settings: dict[str, str]) -> SparkSession:
    builder = SparkSession.builder.config(map={"spark.driver.memory": "10g", "spark.ui.enabled": "false", **settings})
    if options.connect:
        builder = builder.remote("local[*]").config("spark.connect.grpc.binding.address", "127.0.0.1")
    spark = builder.getOrCreate()
    spark.conf.set("spark.kmpar.localFiles", options.local_files)
    return spark


def fit() -> None:
    importlib.import_module(options.module).KMeans(seed=1, **options.params).fit(session.read.parquet(options.path))


session = start({})
seconds = [timed(fit) for _ in range(options.fits)][-1:]
if options.new_executors:
    session.stop()  # the JVM and the driver stay warm
    session = start({"spark.executorEnv.NUMBA_CACHE_DIR": options.new_executors})
    empty_job = session.sparkContext.range(session.sparkContext.defaultParallelism).count
    seconds = [timed(empty_job) - timed(empty_job), timed(fit) - timed(fit)]
print(*seconds)
