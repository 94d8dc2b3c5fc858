"""Business tables for the command benchmark: text ids, dates, integers and decimals, in skewed segments."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

SEGMENTS = 12


def orders(rows: int, features: int) -> pa.Table:
    """Columns order_ref, day, segment and weight, then features f0, f1, ...: counts, prices and ratios in turn.

    Segment sizes follow Zipf's law, and each feature is log-normal within a segment.
    """
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, SEGMENTS + 1)
    segments = random.choice(SEGMENTS, rows, p=shares / shares.sum())
    columns = {
        "order_ref": pc.binary_join_element_wise("A", pa.array(random.permutation(rows)).cast("string"), "-"),
        "day": pa.array(random.integers(19_000, 20_000, rows, np.int32)).cast(pa.date32()),
        "segment": pa.array(list("abcdefghijkl")).take(segments),
        "weight": random.zipf(2.5, rows).astype(np.int32),
    }
    for place in range(features):
        values = np.exp(random.normal(4, 0.6, SEGMENTS)[segments] + random.normal(0, 0.15, rows))
        price = pa.array(values).cast(pa.decimal128(10, 2)) if place % 3 == 1 else None
        columns[f"f{place}"] = (values.astype(np.int64), price, values.round(4))[place % 3]
    return pa.table(columns)


def write_orders(path: Path, rows: int, features: int) -> None:
    if path.suffix == ".csv":
        csv.write_csv(orders(rows, features), path, csv.WriteOptions(quoting_style="none"))
    else:
        pq.write_table(orders(rows, features), path, row_group_size=250_000)
