"""Ingest, once: a DataFrame becomes a Dataset of validated blocks, by the fastest route that gives Spark's rows."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame

from spark_kmpar.data.build import build_dataset, collected
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.store import MemoryStore, Store
from spark_kmpar.data.survey import Survey, take_survey
from spark_kmpar.errors import InputError, counted
from spark_kmpar.progress import logger
from spark_kmpar.spark import internals
from spark_kmpar.spark.columns import declared_width, require_dataframe, select_features
from spark_kmpar.spark.ingest.frame_store import FrameStore
from spark_kmpar.spark.ingest.local_store import LocalStore
from spark_kmpar.spark.ingest.parquet_scan import plain_row_groups
from spark_kmpar.spark.ingest.rdd_store import RddStore, Source, arrow_batches, few_arrow_batches, is_local
from spark_kmpar.spark.session.settings import setting
from spark_kmpar.spark.storage.file_systems import is_connect_session
from spark_kmpar.spark.workers.arrow_rows import Layout, pack_batches
from spark_kmpar.spark.workers.parquet_rows import RowGroup, pack_row_groups, packed_bytes
from spark_kmpar.spark.workers.tasks import numbered

if TYPE_CHECKING:
    from pyspark import SparkContext


COLLECT_BYTES_KEY = "spark.kmpar.collectBytes"
LOCAL_FILES_KEY = "spark.kmpar.localFiles"  # false: a local master takes the route that a cluster takes
_COLLECT_BYTES = 32 << 20  # up to here, one collect beats many jobs
_LOCAL_COLLECT_BYTES = 128 << 20  # on a local master, the driver has the same cores as the tasks
_BYTE_ROWS_FACTOR = 4  # rows in bytes spare dozens of jobs on the driver, and take the place of its sample

INVALID_ROWS_REMEDY = 'Fix those rows, or set handleInvalid="skip" to leave them out.'


def require_batch(df: DataFrame) -> None:
    require_dataframe(df)
    if df.isStreaming:
        raise InputError("A streaming DataFrame cannot be fitted. Fit on a batch of it, then transform the stream.")


@contextmanager
def open_dataset(
    df: DataFrame,
    columns: Sequence[str],
    weight_column: str | None = None,
    *,
    skip_invalid: bool = False,
    unit_length: bool = False,
    storage_level: StorageLevel = StorageLevel.MEMORY_AND_DISK,
    k: int | None = None,
) -> Iterator[Dataset]:
    """The Dataset is valid inside the `with` block. Its caches are released on the way out, also after a failure."""
    require_batch(df)
    expressions, layout = select_features(df, columns, weight_column, unit_length=unit_length)
    with ExitStack() as cleanup:
        store, survey, limit = _ingest(df, expressions, layout, storage_level, cleanup)
        data = build_dataset(
            store, name=layout.name, remedy=INVALID_ROWS_REMEDY, skip_invalid=skip_invalid, k=k, survey=survey
        )
        yield replace(data, driver_bytes=_BYTE_ROWS_FACTOR * limit)


def _ingest(
    df: DataFrame, expressions: list[Column], layout: Layout, level: StorageLevel, cleanup: ExitStack
) -> tuple[Store, Survey, int]:
    """Chooses who reads the rows and where their blocks are kept, and logs that choice.

    The driver keeps an input within `limit`. It takes it over as soon as the size is known, which spares jobs.
    """
    context = None if is_connect_session(df.sparkSession) else internals.spark_context(df.sparkSession)
    wants_files = level.useDisk and (setting(df.sparkSession, LOCAL_FILES_KEY) or "true").lower() == "true"
    scratch = internals.scratch_folder(context) if context and wants_files and is_local(context) else None
    limit = int(setting(df.sparkSession, COLLECT_BYTES_KEY) or (_LOCAL_COLLECT_BYTES if scratch else _COLLECT_BYTES))

    groups = plain_row_groups(df, layout.columns) if scratch else None
    store: Store
    if context and scratch and groups is not None:
        reader, pack_groups = "straight from the Parquet files", partial(pack_row_groups, layout=layout)
        if packed_bytes(groups, layout, limit) <= limit:
            store = MemoryStore.of(groups).cached(pack_groups)
        else:
            store = LocalStore(_dealt_out(groups, context), partial(numbered, pack_groups), scratch, cleanup)
    else:
        reader, pack = "through Spark", partial(pack_batches, layout=layout)
        selected = df.select([column.alias(f"_{place}") for place, column in enumerate(expressions)])
        width = declared_width(df, layout) if scratch else None
        # The JVM holds these bytes too, and its heap may be small.
        if width and (batches := few_arrow_batches(selected, limit // 4, 8 * width)):
            store = MemoryStore([batches]).cached(pack)
        elif not context or (source := arrow_batches(selected, context)) is None:
            store = FrameStore.ingest(selected, pack, level, cleanup)
        elif scratch:
            store = LocalStore(source, partial(numbered, pack), scratch, cleanup)
        else:
            store = RddStore(source, level, cleanup).cached(pack)

    if isinstance(store, LocalStore) and store.nbytes <= limit:
        store = store.in_memory()
    survey = take_survey(store, limit)
    if survey.nbytes <= limit:
        store = collected(store, survey)
    logger.info("Read %s %s. %s", counted(survey.widths.total(), "row"), reader, _whereabouts(store))
    return store, survey, limit


def _whereabouts(store: Store) -> str:
    if isinstance(store, MemoryStore):
        return "The driver keeps them in memory and does the work."
    if isinstance(store, LocalStore):
        return "Spark's tasks work on them in scratch files."
    if isinstance(store, FrameStore) and not store.is_cached:
        return "This platform refuses caching, so each pass reads them again."
    return f"The executors work on them in a cached {'DataFrame' if isinstance(store, FrameStore) else 'RDD'}."


def _dealt_out(groups: list[RowGroup], context: "SparkContext") -> Source:
    """An even share of the row groups for each core."""
    tasks = max(1, min(len(groups), context.defaultParallelism))
    by_size = sorted(groups, key=attrgetter("values"))
    return Source(context.parallelize([by_size[task::tasks] for task in range(tasks)], tasks).flatMap(iter))
