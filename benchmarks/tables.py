"""Inputs unlike the blobs: skewed, heavy-tailed, repetitive, sparse, and with columns of many types."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse


@dataclass
class Table:
    rows: Any  # a pandas DataFrame, an array or a sparse matrix
    labels: np.ndarray

    def __post_init__(self) -> None:
        self.k = len(np.unique(self.labels))
        self.weights = np.random.default_rng(0).pareto(2.0, len(self.labels)) + 1
        self.peers: dict[Any, Any] = {}  # their runs on this table, so that none is timed twice
        self.is_sparse = sparse.issparse(self.rows)

    def floats(self) -> Any:
        return self.rows if self.is_sparse else np.ascontiguousarray(self.rows, np.float64)

    def write(self, path: Path) -> None:
        """Parquet, in which `price` is a decimal."""
        table = pa.Table.from_pandas(self.rows.assign(weight=self.weights, label=self.labels))
        place = table.column_names.index("price")
        table = table.set_column(place, "price", table["price"].cast(pa.decimal128(12, 2)))
        pq.write_table(table, path, row_group_size=50_000)


def mixed(rows: int, measurements: int, k: int) -> Table:
    """One cluster holds half of the rows, the noise has heavy tails, and about a third of the rows are repeats."""
    random = np.random.default_rng(0)
    labels = random.choice(k, rows, p=np.r_[0.5, random.dirichlet(np.full(k - 1, 3.0)) / 2])
    values = 3 * random.normal(size=(k, measurements + 4))[labels] + random.standard_t(3, (rows, measurements + 4))
    frame = pd.DataFrame(values[:, 4:].astype(np.float32)).add_prefix("x")
    frame["visits"], frame["age"] = values[:, 0].round().astype(np.int64), (40 + values[:, 1]).astype(np.int16)
    frame["price"], frame["member"] = (20 + values[:, 2]).round(2), values[:, 3] > 0
    drawn = random.integers(rows, size=rows)
    return Table(frame.iloc[drawn].reset_index(drop=True), labels[drawn])


def documents(rows: int, words: int, k: int, length: int = 30) -> Table:
    """Word counts in float32. Each topic has its own order of Zipf-distributed words."""
    random = np.random.default_rng(0)
    labels = random.choice(k, rows, p=random.dirichlet(np.full(k, 2.0)))
    columns = (random.zipf(1.3, (rows, length)) + (words // k) * labels[:, None]) % words
    places = np.repeat(np.arange(rows, dtype=np.int32), length), columns.ravel().astype(np.int32)
    return Table(sparse.csr_array((np.ones(columns.size, np.float32), places), shape=(rows, words)), labels)
