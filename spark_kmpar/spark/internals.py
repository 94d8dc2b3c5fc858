"""Every call into Spark that PySpark does not document.

Any of them may be gone in another release, or barred by a platform. Where a way with only public calls exists, the
function then returns None, and its caller takes that way. This module must import with only `pyspark-client`.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeVar

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from pyspark import RDD, SparkContext
    from pyspark.sql import DataFrame, SparkSession

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

JobScope = Callable[[], AbstractContextManager[Any]]  # entered around each job on an RDD

_SOURCES = "org.apache.spark.sql.execution.datasources."


def _none_if_unavailable(call: Callable[Arguments, Result]) -> Callable[Arguments, Result | None]:
    @wraps(call)
    def attempt(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result | None:
        try:
            return call(*arguments, **options)
        except (AttributeError, ImportError, NotImplementedError, TypeError):
            return None
        except Exception as error:
            # Py4J raises its base class for a method that is missing or barred, and a subclass for a job that failed.
            if type(error).__name__ == "Py4JError":
                return None
            raise

    return attempt


@_none_if_unavailable
def spark_context(session: "SparkSession") -> "SparkContext":
    """None on Spark Connect, and where a shared cluster bars RDDs."""
    session.sparkContext.emptyRDD().getNumPartitions()
    return session.sparkContext


@_none_if_unavailable
def scratch_folder(context: "SparkContext") -> str:
    """Lies under `spark.local.dir`, and Spark deletes it when it stops."""
    return context._temp_dir


@_none_if_unavailable
def estimated_bytes(df: "DataFrame") -> int:
    """The optimiser's estimate, which is huge if it has none."""
    return int(str(df._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))


@_none_if_unavailable
def collect_arrow(df: "DataFrame") -> "list[pa.RecordBatch]":
    return df._collect_as_arrow()  # type: ignore[operator]


@_none_if_unavailable
def arrow_messages(df: "DataFrame", most_partitions: int) -> "tuple[RDD, JobScope]":
    """The rows as serialised Arrow record batches, and the scope that every job which may compute them must run in.

    Outside a SQL execution, tasks see the session's settings only as the job's properties. Without them, they parse
    dates, for one, by Spark's defaults.
    """
    from pyspark import RDD
    from pyspark.serializers import NoOpSerializer

    session, context = df.sparkSession._jsparkSession, df.sparkSession.sparkContext
    settings = context._jvm.java.util.HashMap(session.sessionState().conf().settings())  # type: ignore[union-attr]
    for key in [key for key in settings.keySet().toArray() if not key.startswith("spark")]:
        settings.remove(key)  # as in SQLExecution: these are Hadoop's, and may be secrets
    scope = partial(_with_properties, context._jsc.sc(), settings)
    with scope(), _as_active(session):  # this already runs the query's broadcasts and shuffles
        messages = df._jdf.toArrowBatchRdd().toJavaRDD()
    if most_partitions < messages.getNumPartitions():
        messages = messages.coalesce(most_partitions)
    return RDD(messages, context, NoOpSerializer()), scope


def only_partitions(rdd: "RDD", wanted: range) -> "RDD":
    """An RDD whose jobs have no tasks for the other partitions."""
    from pyspark import RDD

    jvm, source = rdd.context._jvm, rdd._jrdd
    is_wanted = jvm.PythonUtils.toSeq(list(wanted)).toSet()  # type: ignore[union-attr]  # a Scala set is a predicate
    pruned = jvm.org.apache.spark.rdd.PartitionPruningRDD.create(source.rdd(), is_wanted)  # type: ignore[union-attr]
    return RDD(pruned.toJavaRDD(), rdd.context, rdd._jrdd_deserializer)


@contextmanager
def _with_properties(java_context: Any, settings: Any) -> Iterator[None]:
    """Properties belong to the calling thread."""
    before = java_context.getLocalProperties()
    during = before.clone()
    during.putAll(settings)
    java_context.setLocalProperties(during)
    try:
        yield
    finally:
        java_context.setLocalProperties(before)


@contextmanager
def _as_active(java_session: Any) -> Iterator[None]:
    """On the driver, Spark takes some settings from the thread's active session, which may be another."""
    before = java_session.getActiveSession()
    java_session.setActiveSession(java_session)
    try:
        yield
    finally:
        java_session.setActiveSession(before.get() if before.isDefined() else None)


class ParquetScan(NamedTuple):
    files: list[str]  # as URIs
    partition_columns: list[str]
    options: list[str]  # the names of the reader's options
    settings: dict[str, str]  # those of the session and of Hadoop whose names match the pattern


@_none_if_unavailable
def parquet_scan(df: "DataFrame", settings_pattern: str) -> ParquetScan | None:
    """What the DataFrame scans, if it is nothing but stored columns of Parquet files."""
    plan = df._jdf.queryExecution().optimizedPlan()
    scan = plan.child() if plan.nodeName() == "Project" else plan
    # A computed or renamed column has a new identity, so it is not among the scan's.
    if scan.getClass().getName() != _SOURCES + "LogicalRelation" or not plan.outputSet().subsetOf(scan.outputSet()):
        return None
    relation = scan.relation()
    if (
        relation.getClass().getName() != _SOURCES + "HadoopFsRelation"
        or relation.fileFormat().getClass().getName() != _SOURCES + "parquet.ParquetFileFormat"  # not Delta's subclass
        or relation.location().getClass().getName() != _SOURCES + "InMemoryFileIndex"
    ):
        return None
    settings = relation.sparkSession().sessionState().newHadoopConf().getValByRegex(settings_pattern)
    return ParquetScan(
        list(relation.inputFiles()),
        list(relation.partitionSchema().fieldNames()),
        relation.options().keys().mkString("\n").splitlines(),
        {key: settings[key] for key in settings.keySet().toArray()},
    )


# Files and MLlib


def hadoop_file_system(session: "SparkSession", name: str) -> tuple[Any, Any, str]:
    """The FileSystem of a path, Hadoop's Path class, and the path's full name."""
    path_class = session._jvm.org.apache.hadoop.fs.Path  # type: ignore[union-attr]
    system = path_class(name).getFileSystem(session._jsparkSession.sessionState().newHadoopConf())
    return system, path_class, system.makeQualified(path_class(name)).toString()


def delete_on_server(path: str) -> None:
    """Connect has no other way to delete."""
    from pyspark.ml.connect.readwrite import RemoteMLWriter

    RemoteMLWriter.handleOverwrite(path, True)


def spark_schema(schema: "pa.Schema") -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(schema)


@_none_if_unavailable
def mllib_kmeans_model(session: Any, centers: "np.ndarray", distance: str, uid: str) -> Any:
    """PySpark can make MLlib's KMeansModel only by fitting or loading one."""
    from pyspark.ml.clustering import KMeansModel
    from pyspark.mllib.common import _py2java
    from pyspark.mllib.linalg import DenseVector

    context, classes = session.sparkContext, session._jvm.org.apache.spark
    vectors = context._gateway.new_array(classes.mllib.linalg.Vector, len(centers))
    for position, center in enumerate(centers):
        vectors[position] = _py2java(context, DenseVector(center))
    inner = classes.mllib.clustering.KMeansModel(vectors, distance, 0.0, 0)
    return KMeansModel(classes.ml.clustering.KMeansModel(uid, inner))


# The JVM and the server behind a command


def spark_home() -> str:
    from pyspark.find_spark_home import _find_spark_home

    return _find_spark_home()


def launch_gateway(conf: Any, output: Any) -> Any:
    from pyspark import java_gateway

    return java_gateway.launch_gateway(conf, {"stdout": output, "stderr": output})


def connect_address(url: str) -> Any:
    """It has the server's `endpoint`, and `toChannel()`."""
    from pyspark.sql.connect.client import core

    builder: Any = getattr(core, "DefaultChannelBuilder", core.ChannelBuilder)  # the latter in Spark 3.5
    return builder(url)


def _context_class() -> Any:
    return getattr(sys.modules.get("pyspark"), "SparkContext", None)


def running_context() -> Any:
    return getattr(_context_class(), "_active_spark_context", None)


def gateway() -> Any:
    return getattr(_context_class(), "_gateway", None)


def attach(launched: Any = None) -> None:
    """To a JVM that we launched, or else to the one of spark-submit."""
    _context_class()._ensure_initialized(gateway=launched)


def is_on_class_path(resource: str) -> bool:
    return gateway().jvm.java.lang.Thread.currentThread().getContextClassLoader().getResource(resource) is not None


def jvm_is_gone() -> bool:
    try:
        return gateway() is not None and gateway().jvm.java.lang.System.nanoTime() is None
    except Exception:  # Py4J and its socket have many ways to say so
        return True


def cancel_jobs() -> None:
    """From a thread of its own, since the connection of an interrupted thread still waits for its job."""
    if (context := running_context()) is not None:
        thread = Thread(target=lambda: jvm_is_gone() or context.cancelAllJobs(), daemon=True)
        thread.start()
        thread.join()
