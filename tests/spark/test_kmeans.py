import datetime
import decimal
import os
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from chispa import assert_approx_column_equality, assert_df_equality
from pyspark import TaskContext
from pyspark.ml import Pipeline, PipelineModel, clustering
from pyspark.ml.evaluation import ClusteringEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pyspark.sql import functions as sql
from sklearn.datasets import make_blobs

from spark_kmpar import InputError, KMeans, KMeansModel, local
from spark_kmpar.data import build
from spark_kmpar.data.batches import Batch
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.store import MemoryStore
from spark_kmpar.spark.ingest import rdd_store
from spark_kmpar.spark.ingest import route as ingest
from tests.kmeans.embeddings import embeddings
from tests.spark.settings import configured

CORNERS = [(0.0, 0.0), (1.0, 1.0), (9.0, 8.0), (8.0, 9.0)]


@contextmanager
def route(spark, name, monkeypatch):
    """Keeps even a small input on the executors: in scratch files, a cached RDD or a cached DataFrame."""
    settings = {ingest.COLLECT_BYTES_KEY: "0", ingest.LOCAL_FILES_KEY: str(name == "files")}
    monkeypatch.setattr(ingest, "is_connect_session", lambda session: name == "frame")
    with configured(spark, settings):
        yield


def leftovers(spark):
    context = spark.sparkContext
    return context._jsc.getPersistentRDDs().size(), [n for n in os.listdir(context._temp_dir) if n.startswith("kmpar")]


def assert_same_model(model, fit):
    np.testing.assert_allclose(model.clusterCenters(), fit.centers, rtol=1e-9, atol=1e-9)
    assert model.summary.trainingCost == pytest.approx(fit.cost, rel=1e-9)
    assert model.summary.clusterSizes == fit.sizes.tolist()


@pytest.fixture(scope="module")
def corners(spark):
    return spark.createDataFrame([(Vectors.dense(point),) for point in CORNERS], ["features"])


@pytest.fixture(scope="module")
def corner_model(corners):
    return KMeans(distanceCol="distance").fit(corners)


@pytest.fixture(scope="module")
def blobs():
    """With repeats, and more distinct rows than the driver's sample holds."""
    points = make_blobs(45_000, 3, centers=8, cluster_std=2, random_state=0)[0]
    return np.concatenate([points, points[:500], np.tile(points[0], (3000, 1))])


@pytest.fixture(scope="module")
def blob_frame(spark, blobs, tmp_path_factory):
    path = tmp_path_factory.mktemp("blobs") / "blobs.parquet"
    pd.DataFrame(blobs, columns=["x", "y", "z"]).to_parquet(path, row_group_size=10_000)
    return spark.read.parquet(str(path))


@pytest.mark.parametrize(("name", "partitions"), [("files", 0), ("files", 200), ("rdd", 1), ("rdd", 7), ("frame", 3)])
def test_every_route_and_partitioning_gives_the_model_of_memory(
    spark, monkeypatch, blobs, blob_frame, name, partitions
):
    stores, map_reduce = set(), Dataset.map_reduce
    expected = local.kmeans(blobs, 10, seed=1, max_iter=2)
    monkeypatch.setattr(Dataset, "map_reduce", lambda data, *a: stores.add(type(data.store)) or map_reduce(data, *a))
    df = blob_frame.repartition(partitions) if partitions else blob_frame
    before = leftovers(spark)
    with route(spark, name, monkeypatch):
        model = KMeans(k=10, seed=1, maxIter=2, inputCols=["x", "y", "z"]).fit(df)
    assert_same_model(model, expected)
    assert model.summary.rounds == expected.report.rounds
    assert stores
    assert MemoryStore not in stores
    assert leftovers(spark) == before


@pytest.mark.parametrize("name", ["files", "rdd", "frame"])
@pytest.mark.parametrize("on_driver", [False, True], ids=["executors", "driver"])
def test_the_search_on_all_rows_gives_the_model_of_memory(spark, monkeypatch, thin_samples, name, on_driver):
    points, sizes, map_reduce = embeddings(4000), [], Batch.map_reduce
    expected = local.kmeans(points, 200, effort=0.15)
    df = spark.createDataFrame(pd.DataFrame({"features": points.tolist()})).repartition(3)

    def counting(batch, mapper):
        assert isinstance(batch.store, MemoryStore) == on_driver
        if not sizes:
            sizes.append(map_reduce(batch, len))
        return map_reduce(batch, mapper)

    monkeypatch.setattr(Batch, "map_reduce", counting)
    before = leftovers(spark)
    with route(spark, name, monkeypatch):
        spark.conf.set(ingest.COLLECT_BYTES_KEY, points.nbytes // 2 if on_driver else 0)
        model = KMeans(k=200, effort=0.15).fit(df)
    assert_same_model(model, expected)
    assert sizes == [pytest.approx(len(points) / 8, rel=0.15)]
    assert leftovers(spark) == before


@pytest.mark.parametrize("name", ["files", "rdd"])
def test_retried_tasks_and_a_merge_tree_change_nothing(spark, monkeypatch, name):
    def fail_once(row):
        if TaskContext.get().attemptNumber() == 0 and row == 700:
            raise OSError("a lost disk")
        return (float(row % 97), float(row % 13))

    monkeypatch.setattr(rdd_store, "FAN_IN", 2)
    monkeypatch.setattr(rdd_store, "task_count", lambda nbytes, slots: 6)
    df = spark.createDataFrame(spark.sparkContext.range(1000, numSlices=6).map(fail_once), "x double, y double")
    start = [[0, 0], [50, 5]]
    with route(spark, name, monkeypatch):
        model = KMeans(inputCols=["x", "y"], initialCenters=start, maxIter=1).fit(df)
    points = [[row % 97, row % 13] for row in range(1000)]
    assert_same_model(model, local.kmeans(points, 2, initial_centers=start, max_iter=1))


@pytest.mark.parametrize("name", ["files", "rdd", "frame"])
def test_caches_are_released_after_a_failure(spark, monkeypatch, corners, name):
    before = leftovers(spark)
    with route(spark, name, monkeypatch), pytest.raises(InputError, match="k=5 is more than the input's 4 rows"):
        KMeans(k=5).fit(corners)
    assert leftovers(spark) == before


@pytest.mark.parametrize("name", ["files", "rdd", "frame"])
def test_merging_repeats_leaves_one_copy_of_the_rows(spark, monkeypatch, name):
    monkeypatch.setattr(build, "_SMALLEST_PARTITION", 1)
    df = spark.range(0, 3000, numPartitions=2).selectExpr("id % 100 x")
    before = leftovers(spark)
    with route(spark, name, monkeypatch), ingest.open_dataset(df, ["x"]) as data:
        cached, folders = leftovers(spark)
        assert (data.rows, data.map_reduce(len)) == (3000, 100)
    assert cached - before[0] + len(folders) - len(before[1]) == 1


def test_the_surface_is_mllibs(spark, corners, corner_model):
    theirs, ours = clustering.KMeans(), KMeans()
    their_model = theirs.setMaxIter(1).fit(corners)
    for mine, other in [(ours, theirs), (corner_model, their_model), (corner_model.summary, their_model.summary)]:
        assert {name for name in dir(other) if not name.startswith("_")} <= set(dir(mine))
    for param, default in clustering.KMeans().extractParamMap().items():
        assert param.name in ("seed", "initSteps") or ours.getOrDefault(param.name) == default
    assert ours.setK(3).setSeed(-(2**62)).setSolver("block").getK() == 3
    field, their_field = (model.transform(corners).schema["prediction"] for model in (corner_model, their_model))
    assert (field.dataType, field.metadata) == (their_field.dataType, their_field.metadata)


def test_model_and_summary(corner_model):
    summary = corner_model.summary
    assert [center.tolist() for center in corner_model.clusterCenters()] == [[0.5, 0.5], [8.5, 8.5]]
    assert (summary.k, summary.clusterSizes, summary.trainingCost, corner_model.numFeatures) == (2, [2, 2], 2.0, 2)
    assert [corner_model.predict(row) for row in (Vectors.dense(7, 7), Vectors.sparse(2, {0: 1}), [9, 9])] == [1, 0, 1]
    assert [row.prediction for row in summary.cluster.collect()] == [0, 0, 1, 1]
    assert_approx_column_equality(
        summary.predictions.withColumn("half", sql.sqrt(sql.lit(0.5))), "distance", "half", 1e-12
    )


def test_param_maps_do_not_change_the_estimator(corners):
    estimator = KMeans()
    models = estimator.fit(corners, [{estimator.k: 3}, {estimator.k: 4, estimator.predictionCol: "id"}])
    assert [(len(model.clusterCenters()), model.getPredictionCol()) for model in models] == [
        (3, "prediction"),
        (4, "id"),
    ]
    assert estimator.getK() == 2


def test_pipeline_in_cross_validator_saves_and_loads(spark, tmp_path):
    points = make_blobs(90, centers=[[0, 0], [0, 30], [30, 0]], random_state=0)[0]
    df = spark.createDataFrame(points.tolist(), "x double, y double").coalesce(1)
    kmeans = KMeans(standardize=True)
    pipeline = Pipeline(stages=[VectorAssembler(inputCols=["x", "y"], outputCol="features"), kmeans])
    grid = ParamGridBuilder().addGrid(kmeans.k, [2, 3]).build()
    validator = CrossValidator(
        estimator=pipeline, estimatorParamMaps=grid, evaluator=ClusteringEvaluator(), numFolds=2, parallelism=2, seed=0
    )
    fitted = validator.fit(df)
    fitted.save(str(tmp_path / "validated"))
    best = CrossValidatorModel.load(str(tmp_path / "validated")).bestModel
    assert isinstance(best, PipelineModel)
    assert best.stages[1].getK() == 3
    assert_df_equality(best.transform(df), fitted.transform(df))


def test_initial_centers_survive_saving(corners, tmp_path):
    start = np.array([[9.1, 9.0], [0.0, 0.3], [4.0, 4.0]])
    KMeans(initialCenters=start, maxIter=0).save(str(tmp_path / "estimator"))
    KMeans.load(str(tmp_path / "estimator")).fit(corners).save(str(tmp_path / "model"))
    model = KMeansModel.load(str(tmp_path / "model"))
    np.testing.assert_array_equal(model.clusterCenters(), start)
    assert not model.hasSummary


def test_transform_keeps_every_column(spark, corner_model):
    schema = (
        "`a.b` string, money decimal(30, 9), at timestamp, span interval day, tags map<string, array<int>>, raw binary"
    )
    others = (
        "007",
        decimal.Decimal("1e-9"),
        datetime.datetime(1500, 1, 1),
        datetime.timedelta(2),
        {"k": [None]},
        b"\0",
    )
    df = spark.createDataFrame([(*others, [9.0, 9.0])], f"{schema}, features array<float>")
    labelled = corner_model.transform(df)
    assert labelled.columns == [*df.columns, "prediction", "distance"]
    assert labelled.first()[:-1] == (*df.first(), 1)
    with pytest.raises(InputError, match="'prediction' already exists"):
        corner_model.transform(labelled)


def test_transform_of_a_stream(spark, corners, corner_model, tmp_path):
    corners.write.parquet(str(tmp_path / "in"))
    stream = spark.readStream.schema(corners.schema).parquet(str(tmp_path / "in"))
    writer = corner_model.transform(stream).writeStream.option("checkpointLocation", str(tmp_path / "state"))
    writer.trigger(availableNow=True).start(str(tmp_path / "out"), format="parquet").awaitTermination()
    assert sorted(row.prediction for row in spark.read.parquet(str(tmp_path / "out")).collect()) == [0, 0, 1, 1]
    with pytest.raises(InputError, match="streaming DataFrame cannot be fitted"):
        KMeans().fit(stream)


def test_invalid_rows_are_refused_skipped_or_kept(spark):
    bad = [[float("nan"), 1.0], [float("inf"), 1.0], None, [None, 1.0], [1.0, 2.0, 3.0]]
    df = spark.createDataFrame([(row,) for row in bad + [list(point) for point in CORNERS]], "v array<double>")
    with pytest.raises(InputError) as refusal:
        KMeans(featuresCol="v").fit(df)
    for part in (
        "2 rows with NaN",
        "1 row with a null (",
        "1 row with a null value",
        "1 row with a vector of the wrong",
    ):
        assert f"column 'v' has {part}" in str(refusal.value)

    model = KMeans(featuresCol="v", handleInvalid="keep").fit(df)
    assert (model.summary.skippedRows, model.summary.numRows, model.summary.trainingCost) == (5, 4, 2.0)
    assert [row.prediction for row in model.transform(df).collect()] == [None] * 5 + [0, 0, 1, 1]
    assert [row.prediction for row in model.setHandleInvalid("skip").transform(df).collect()] == [0, 0, 1, 1]
    with pytest.raises(Exception, match="column 'v' has rows with"):
        model.setHandleInvalid("error").transform(df).collect()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "no column 'features'. Name one of its columns: height, name, w"),
        ({"inputCols": ["heigth"]}, "Did you mean 'height'"),
        ({"inputCols": ["name"]}, "'name' holds string"),
        ({"inputCols": ["height"], "featuresCol": "w"}, "Set only one"),
        ({"inputCols": ["height"], "weightCol": "name"}, "weight column 'name' holds string"),
        ({"inputCols": ["height"], "weightCol": "w"}, "'w' has 2 rows with a null, NaN, infinite or negative weight"),
        ({"inputCols": ["height", "w"]}, "'w' has 1 row with a null value"),
        ({"inputCols": ["height"], "distanceMeasure": "cosine"}, "not defined for zero-length vectors"),
        ({"inputCols": ["height"], "predictionCol": "Name"}, "'Name' already exists"),
        ({"inputCols": ["height"], "handleInvalid": "drop"}, "handleInvalid must be one of"),
        ({"inputCols": ["height"], "k": -1}, "k must be a whole number of at least 1, but is -1"),
    ],
)
def test_mistakes_are_named(spark, params, message):
    df = spark.sql("select * from values (0.0, 'a', 1), (2.0, 'b', -1), (3.0, 'c', null) as t(height, name, w)")
    with pytest.raises(InputError, match=message):
        KMeans(**params).fit(df)


def test_no_rows(corners):
    with pytest.raises(InputError, match="0 rows to cluster, with k=2"):
        KMeans().fit(corners.limit(0))
