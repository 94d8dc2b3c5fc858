"""Run by test_platforms.py, in a process of its own: a Connect session cannot live beside a classic one."""

import json

import numpy as np
import pandas as pd
import pytest
from pyspark.errors import AnalysisException
from pyspark.ml import Pipeline, PipelineModel, clustering
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.connect.client.core import DefaultChannelBuilder

from spark_kmpar import GaussianMixture, InputError, KMeans, KMeansModel, Linkage, load_model, local
from spark_kmpar.cli import main
from spark_kmpar.model.fitted import Model
from spark_kmpar.spark.ingest import frame_store, rdd_store
from spark_kmpar.spark.storage import outputs as storage
from tests.kmeans.embeddings import embeddings, searched_all_rows
from tests.slow.processes import connect_settings, free_port
from tests.slow.rows import COLUMNS, blob_rows, id_of_each_blob

ROWS = blob_rows()
EXPECTED = local.kmeans(ROWS[COLUMNS].to_numpy(), 8)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    port = free_port()
    settings = {
        **connect_settings(port),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.kmpar.collectBytes": 0,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DefaultChannelBuilder, "default_port", staticmethod(lambda: port))
        session = SparkSession.builder.remote("local[2]").config(map=settings).getOrCreate()
        session.conf.set("spark.kmpar.collectBytes", 0)
        yield session
        session.stop()


@pytest.fixture(scope="module")
def rows(spark):
    return spark.createDataFrame(ROWS).repartition(3)


@pytest.fixture(scope="module")
def model(rows):
    return KMeans(k=8, inputCols=COLUMNS).fit(rows)


@pytest.fixture
def no_caching(rows, monkeypatch):
    """As on serverless platforms."""

    def refuse(*_, **__):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported on serverless compute.")

    for name in ("persist", "cache", "checkpoint", "localCheckpoint"):
        monkeypatch.setattr(type(rows), name, refuse)


def test_fit_and_transform(model, rows):
    np.testing.assert_allclose(model.clusterCenters(), EXPECTED.centers, atol=1e-9)
    assert model.summary.trainingCost == pytest.approx(EXPECTED.cost, rel=1e-9)
    id_of_each_blob(model.transform(rows).toPandas())


def test_settings_that_cannot_be_read_take_their_defaults(spark, rows, no_caching, monkeypatch):
    """As on Databricks serverless."""
    allowed = type(spark.conf).get

    def get(conf, key, *default):
        if not key.startswith("spark.sql."):
            raise AnalysisException(f"[CONFIG_NOT_AVAILABLE] Configuration {key} is not available.")
        return allowed(conf, key, *default)

    monkeypatch.setattr(type(spark.conf), "get", get)
    fitted = KMeans(k=8, inputCols=COLUMNS).fit(rows)
    np.testing.assert_allclose(fitted.clusterCenters(), EXPECTED.centers, atol=1e-9)
    id_of_each_blob(fitted.transform(rows).toPandas())


def test_many_partitions_merge_in_a_tree(rows, monkeypatch):
    monkeypatch.setattr(frame_store, "FAN_IN", 2)
    monkeypatch.setattr(rdd_store, "_BYTES_PER_TASK", 12_000)
    fitted = KMeans(k=8, inputCols=COLUMNS).fit(rows.repartition(9))
    np.testing.assert_allclose(fitted.clusterCenters(), EXPECTED.centers, atol=1e-9)


@pytest.mark.parametrize("caching", [True, False])
def test_the_search_on_all_rows(spark, thin_samples, request, caching):
    if not caching:
        request.getfixturevalue("no_caching")
    points = embeddings(4000)
    fitted = KMeans(k=200, effort=0.15).fit(spark.createDataFrame(pd.DataFrame({"features": points.tolist()})))
    assert searched_all_rows(fitted.summary)
    np.testing.assert_allclose(fitted.clusterCenters(), local.kmeans(points, 200, effort=0.15).centers, atol=1e-9)


def test_fit_and_explain_where_caching_is_refused(rows, no_caching, tmp_path):
    fitted = KMeans(k=8, inputCols=COLUMNS).fit(rows)
    np.testing.assert_allclose(fitted.clusterCenters(), EXPECTED.centers, atol=1e-9)
    fitted.explain(rows).save(tmp_path / "tree")
    tree = load_model(tmp_path / "tree")
    assert tree.price == pytest.approx(1)
    assert id_of_each_blob(tree.transform(rows).toPandas()) == id_of_each_blob(ROWS.assign(prediction=EXPECTED.labels))


def test_an_input_that_changes_is_refused_where_caching_is(rows, no_caching):
    fickle = rows.where(sql.expr("cast(reflect('java.lang.Math', 'random') as double) < 0.5"))
    with pytest.raises(InputError, match="changed between passes"):
        KMeans(k=8, inputCols=COLUMNS).fit(fickle)


def test_sparse_vectors_and_bad_rows(spark):
    vectors = [Vectors.sparse(5000, {1: 1.0}), Vectors.sparse(5000, {1: 3.0}), Vectors.sparse(5000, {7: 50.0}), None]
    frame = spark.createDataFrame([(vector,) for vector in vectors], ["features"]).coalesce(1)
    with pytest.raises(InputError, match="1 row"):
        KMeans().fit(frame)
    with pytest.raises(InputError, match="0 rows"):
        KMeans().fit(frame.limit(0))
    fitted = KMeans(handleInvalid="keep").fit(frame)
    assert [row.prediction for row in fitted.transform(frame).collect()] == [1, 1, 0, None]


@pytest.mark.parametrize("estimator", [GaussianMixture, Linkage])
def test_the_other_models(rows, estimator):
    id_of_each_blob(estimator(k=8, inputCols=COLUMNS).fit(rows).transform(rows).drop("probability").toPandas())


def test_save_overwrite_and_load(model, tmp_path):
    path = tmp_path / "a [b] 100%" / "model"
    KMeans(k=3).save(path)
    with pytest.raises(InputError, match="already exists"):
        model.save(path)
    model.write().overwrite().save(path)
    np.testing.assert_array_equal(KMeansModel.load(path).clusterCenters(), model.clusterCenters())
    assert len([*path.glob("*/part-*")]) == 2

    (tmp_path / "notes.txt").write_text("keep")
    for theirs in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(InputError, match="never overwritten"):
            model.write().overwrite().save(theirs)
    with pytest.raises(InputError, match="cannot replace it safely"):
        storage.require_writable(path, overwrite=True)
    with pytest.raises(InputError, match="no saved model"):
        KMeansModel.load(tmp_path / "missing")
    next(path.glob("arrays-*/part-*")).write_bytes(b"cut")
    with pytest.raises(InputError, match="is damaged"):
        KMeansModel.load(path)


def test_relative_and_absolute_paths_are_compared(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    storage.require_apart(["record.json"], [tmp_path / "rows.csv"])
    with pytest.raises(InputError, match="overlaps"):
        storage.require_apart(["rows.csv"], [f"file:{tmp_path}/rows.csv"])


def test_pipeline(rows, tmp_path):
    stages = [VectorAssembler(inputCols=COLUMNS, outputCol="features"), KMeans(k=8)]
    Pipeline(stages=stages).fit(rows).write().overwrite().save(str(tmp_path / "p"))
    id_of_each_blob(PipelineModel.load(str(tmp_path / "p")).transform(rows).drop("features").toPandas())


def test_to_mllib_and_back(model, tmp_path):
    KMeansModel(Model(model.centers)).write().format("mllib").save(tmp_path / "m")
    for kind in (clustering.KMeansModel, KMeansModel):
        np.testing.assert_array_equal(kind.load(str(tmp_path / "m")).clusterCenters(), model.clusterCenters())


def test_the_command_line(spark, tmp_path, capsys):
    ROWS.to_parquet(tmp_path / "rows.parquet")
    paths = [f"--{name}={tmp_path / name}" for name in ("model", "output", "record")]
    url = f"--master=sc://{spark.client.host}:{DefaultChannelBuilder.default_port()}"
    assert main(["fit", str(tmp_path / "rows.parquet"), "-k", "8", "--exclude", "blob", url, *paths]) == 0
    assert json.loads((tmp_path / "record").read_text())["cost"] == pytest.approx(EXPECTED.cost)
    id_of_each_blob(pd.read_parquet(tmp_path / "output"))
