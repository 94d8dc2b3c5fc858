"""Likely nearest centers, as in an inverted file: a row looks only at the groups of centers that are near it."""

from dataclasses import dataclass

import numpy as np

from spark_kmpar.data.byte_centers import ROWS_PER_GROUP, ByteCenters, Units
from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.data.distances import Nearest
from spark_kmpar.kernels.byte_probe import probe_groups
from spark_kmpar.threads import in_ranges

_MOST_TILE_ROWS = 2048
_ROWS_WORTH_A_THREAD = 512


@dataclass(frozen=True)
class GroupedIndex:
    """Its answers serve training only. What a row gets depends on the row and the centers alone, and not on the CPU."""

    centers: ByteCenters
    anchors: ByteCenters  # a point for each group
    probes: int  # the groups that a row looks at
    units: Units

    @classmethod
    def in_one_group(cls, centers: np.ndarray, units: Units) -> "GroupedIndex":
        return cls(ByteCenters.of(centers, units), ByteCenters.of(centers[:1], units), 1, units)

    def nearest(self, rows: ByteRows) -> Nearest:
        """Distances are estimates from the bytes, and the runner-up's is infinite if the row saw one center."""
        labels, distances = np.empty(len(rows), np.intp), np.empty((len(rows), 2))
        centers, anchors = self.centers.packed, self.anchors.packed
        most_rows = min(ROWS_PER_GROUP * self.centers.group_count // self.probes, _MOST_TILE_ROWS)

        def probe(first: int, stop: int) -> None:
            size, part = max(1, min(most_rows, stop - first)), slice(first, stop)
            tile, anchor_tile = self.centers.tile(size, self.probes), self.anchors.tile(size)
            probe_groups(
                rows.rounded[part], rows.terms[part], centers, tile, anchors, anchor_tile, labels[part], distances[part]
            )

        in_ranges(probe, len(rows), len(rows) // _ROWS_WORTH_A_THREAD)
        return Nearest(labels, *(distances.T / self.units.scale**2))
