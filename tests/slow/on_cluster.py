"""Faults in the middle of a fit. Run by test_cluster.py, which names the cluster that it started."""

import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

from spark_kmpar import InputError, KMeans, local
from spark_kmpar.data.batches import Batch
from tests.kmeans.embeddings import embeddings, searched_all_rows
from tests.slow.processes import LOOPBACK, wait_for
from tests.slow.rows import COLUMNS, blob_rows

# More rows than the driver samples, and overlapping blobs: any lost or doubled row would change the centers.
ROWS = blob_rows(each=6000, spread=12.0)[COLUMNS]
ESTIMATOR = KMeans(k=11, inputCols=COLUMNS, maxIter=3)
UNDISTURBED = local.kmeans(ROWS.to_numpy(), 11, max_iter=3)


@pytest.fixture(scope="module")
def spark():
    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.executor.memory": "600m",
        "spark.locality.wait": "0",
        "spark.ui.liveUpdate.period": "0",
        "spark.kmpar.collectBytes": "0",
    }
    with SparkSession.builder.master(os.environ["KMPAR_MASTER"]).config(map=settings).getOrCreate() as session:
        wait_for(lambda: session.sparkContext._jsc.sc().getExecutorIds().size() == 2, "two executors")
        yield session


@pytest.fixture(scope="module")
def rows(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    for part in range(4):
        ROWS[part::4].to_parquet(folder / f"{part}.parquet")
    return spark.read.parquet(str(folder))


def executors():
    workers = [psutil.Process(int(pid)) for pid in os.environ["KMPAR_WORKER_PIDS"].split()]
    application = SparkSession.active().sparkContext.applicationId
    found = []
    for child in (child for worker in workers for child in worker.children()):
        with suppress(psutil.NoSuchProcess):  # the launcher script may have left a zombie
            found += [child] * (application in child.cmdline())
    return found


@contextmanager
def after_phase(name, fault):
    """Calls `fault` when a fit reports that phase."""
    logger, calls = logging.getLogger("spark_kmpar"), []

    def watch(record):
        if getattr(record, "phase", None) and record.phase.name == name:
            calls.append(fault())
        return True

    logger.setLevel(logging.INFO)
    logger.addFilter(watch)
    try:
        yield
    finally:
        logger.removeFilter(watch)
    assert len(calls) == 1


def fit_and_kill(spark, rows, candidates, count=None):
    """Freezes the candidates after the ingest, so that they are sure to be in a task when `count` of them die."""
    context, group, deaths = spark.sparkContext, candidates.__name__, []
    tracker = context.statusTracker()

    def stages():
        jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup(group))
        return filter(None, (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds))

    def kill(frozen):
        try:
            wait_for(lambda: any(stage.numActiveTasks == 2 for stage in stages()), "the next pass", seconds=60)
            time.sleep(1)  # for the tasks to get from the driver to them
            for victim in frozen[:count]:
                victim.kill()
        finally:
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def freeze():
        frozen = candidates()
        for process in frozen:
            process.suspend()
        context.setJobGroup(group, "")
        deaths.append(pool.submit(kill, frozen))

    with ThreadPoolExecutor(1) as pool, after_phase("ingest", freeze):
        model = ESTIMATOR.fit(rows)
    deaths[0].result()
    assert any(stage.numFailedTasks for stage in stages())
    return model


def evict(spark):
    """Drops every cached block. The RDDs stay marked for caching, as after an eviction."""
    context = spark.sparkContext._jsc
    cached = [rdd.rdd() for rdd in context.getPersistentRDDs().values()]
    assert cached
    for rdd in cached:
        context.sc().unpersistRDD(rdd.id(), True)
        context.sc().persistRDD(rdd)


def assert_undisturbed(model):
    np.testing.assert_allclose(model.clusterCenters(), UNDISTURBED.centers, rtol=1e-9, atol=1e-9)
    assert model.summary.clusterSizes == np.bincount(UNDISTURBED.labels).tolist()


def test_batches_that_are_evicted_in_the_search_on_all_rows(spark, thin_samples, monkeypatch):
    points, map_reduce = embeddings(4000), Batch.map_reduce
    expected = local.kmeans(points, 200, effort=0.2)
    monkeypatch.setattr(Batch, "map_reduce", lambda *arguments: evict(spark) or map_reduce(*arguments))
    model = KMeans(k=200, effort=0.2).fit(spark.createDataFrame([(row,) for row in points.tolist()], ["features"]))
    assert searched_all_rows(model.summary)
    np.testing.assert_allclose(model.clusterCenters(), expected.centers, rtol=1e-9, atol=1e-9)


def test_evicted_blocks(spark, rows):
    with after_phase("ingest", lambda: evict(spark)), after_phase("refine", lambda: evict(spark)):
        assert_undisturbed(ESTIMATOR.fit(rows))


def test_killed_python_workers(spark, rows):
    def python_workers():
        return [worker for executor in executors() for daemon in executor.children() for worker in daemon.children()]

    assert_undisturbed(fit_and_kill(spark, rows, python_workers))


def test_a_killed_executor(spark, rows):
    assert_undisturbed(fit_and_kill(spark, rows, executors, count=1))


def test_an_input_that_changes(spark, rows):
    fickle = rows.where(sql.expr("cast(reflect('java.lang.Math', 'random') as double) < 0.5"))
    with pytest.raises(InputError, match="changed between passes"), after_phase("oversample", lambda: evict(spark)):
        ESTIMATOR.fit(fickle)
    assert spark.sparkContext._jsc.getPersistentRDDs().isEmpty()
