"""The data that the benchmarks share: generated blobs and public sets, as arrays and as Parquet."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROW_GROUP_VALUES = 1 << 23  # several row groups a file, so that Spark reads it on all cores


def blobs(rows: int, dimension: int, k: int, spread: float, seed: int = 0) -> np.ndarray:
    """Unit Gaussians of uneven sizes around centers drawn with standard deviation `spread`."""
    random = np.random.default_rng(seed)
    centers = random.normal(scale=spread, size=(k, dimension))
    members = random.choice(k, size=rows, p=random.dirichlet(np.full(k, 2.0)))
    points = random.normal(size=(rows, dimension))
    points += centers[members]
    return points


@dataclass(frozen=True)
class Workload:
    name: str
    k: int
    blob_shape: tuple[int, int, float] | None = None  # rows, dimension, spread; otherwise NAME.parquet in the data

    def points(self, data: Path) -> np.ndarray:
        if self.blob_shape:
            rows, dimension, spread = self.blob_shape
            return blobs(rows, dimension, self.k, spread)
        table = pq.read_table(data / f"{self.name}.parquet").to_pandas()
        return np.ascontiguousarray(table.drop(columns="label", errors="ignore"), dtype=np.float64)


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("blobs_2M_32", 100, (2_000_000, 32, 1.0)),
        Workload("blobs_10M_8", 10, (10_000_000, 8, 2.0)),
        Workload("blobs_400k_128", 1000, (400_000, 128, 0.7)),
        Workload("fashion_mnist", 100),
        Workload("covtype", 100),
        Workload("kddcup99_10pct", 500),
        Workload("birch1", 100),
    ]
}


# The large workloads, each with the solver of MLlib's that engine.py finds faster.
HEADLINE = {"blobs_2M_32": "block", "blobs_10M_8": "row", "blobs_400k_128": "block", "fashion_mnist": "row"}


def write_features(points: np.ndarray, path: Path) -> None:
    """Parquet with one array column, `features`, which every contender reads as it is."""
    rows, dimension = points.shape
    offsets = pa.array(np.arange(rows + 1) * dimension, pa.int32())
    table = pa.table({"features": pa.ListArray.from_arrays(offsets, pa.array(points.ravel()))})
    pq.write_table(table, path, row_group_size=max(1, ROW_GROUP_VALUES // dimension))


def write_vectors(points: Any, path: Path, others: int = 0) -> None:
    """Parquet with a column `features` of pyspark.ml Vectors, as Spark writes it, and `others` plain columns."""
    from pyspark.ml.linalg import VectorUDT
    from pyspark.sql.types import DoubleType, StructType

    rows, dimension = points.shape
    dense = isinstance(points, np.ndarray)
    offsets = pa.array(np.arange(rows + 1) * dimension if dense else points.indptr, pa.int32())
    fields = {
        "type": pa.array(np.full(rows, dense, np.int8)),
        "size": pa.nulls(rows, pa.int32()) if dense else pa.array(np.full(rows, dimension, np.int32)),
        "indices": pa.nulls(rows, pa.list_(pa.int32()))
        if dense
        else pa.ListArray.from_arrays(offsets, pa.array(points.indices, pa.int32())),
        "values": pa.ListArray.from_arrays(offsets, pa.array(points.ravel() if dense else points.data)),
    }
    columns = {"features": pa.StructArray.from_arrays(list(fields.values()), list(fields))}
    schema = StructType().add("features", VectorUDT())
    for other in range(others):
        columns[f"other{other}"] = pa.array(np.random.default_rng(other).random(rows))
        schema.add(f"other{other}", DoubleType())
    table = pa.table(columns, metadata={"org.apache.spark.sql.parquet.row.metadata": schema.json()})
    pq.write_table(table, path, row_group_size=max(1, ROW_GROUP_VALUES * rows // len(fields["values"].values)))


def cost_of(points: Any, centers: Any, labels: np.ndarray | None = None) -> float:
    """The k-means cost in float64, by NumPy and, without `labels`, scikit-learn: no contender is taken at its word."""
    from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min

    centers = np.asarray(centers, np.float64)
    if not isinstance(points, np.ndarray):
        return float((pairwise_distances_argmin_min(points, centers)[1] ** 2).sum())
    labels = pairwise_distances_argmin(points, centers) if labels is None else labels
    return sum(
        float(((points[rows] - centers[labels[rows]]) ** 2).sum())
        for rows in (slice(start, start + 10_000) for start in range(0, len(points), 10_000))
    )


def print_table(header: list[str], rows: Iterable[list[Any]]) -> None:
    """A Markdown table, a line as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
