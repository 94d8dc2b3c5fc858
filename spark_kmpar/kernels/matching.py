"""The best one-to-one matching, for more small tables than a call for each could afford."""

import numpy as np

from spark_kmpar.kernels.jit import kernel

_FAR = 1 << 40


@kernel
def match_tables(tables: np.ndarray, scratch: tuple, out: np.ndarray) -> None:
    """out[t] = the most that tables[t] holds in cells of distinct rows and columns. Rows must not be the fewer.

    This is the Hungarian method: each column in turn gets a row by the shortest path that hands rows on.
    `scratch` holds six arrays with a place for each row, and a last one that the new column holds at first.
    """
    _, rows, columns = tables.shape
    row_price, column_price, holder, reach, came_from, is_reached = scratch
    for table in range(len(tables)):
        for row in range(rows + 1):
            row_price[row], column_price[row], holder[row] = 0, 0, -1
        for column in range(columns):
            for row in range(rows + 1):
                reach[row], is_reached[row] = _FAR, 0
            at, holder[rows] = rows, column
            while holder[at] >= 0:
                is_reached[at], asking, step, nearest = 1, holder[at], _FAR, 0
                for row in range(rows):
                    if not is_reached[row]:
                        loss = -tables[table, row, asking] - column_price[asking] - row_price[row]
                        if loss < reach[row]:
                            reach[row], came_from[row] = loss, at
                        if reach[row] < step:
                            step, nearest = reach[row], row
                for row in range(rows + 1):
                    if is_reached[row]:
                        column_price[holder[row]] += step
                        row_price[row] -= step
                    else:
                        reach[row] -= step
                at = nearest
            while at != rows:
                holder[at] = holder[came_from[at]]
                at = came_from[at]
        out[table] = 0
        for row in range(rows):
            if holder[row] >= 0:
                out[table] += tables[table, row, holder[row]]
