"""Weighted rows in 8 bits, for steps that need no exact distances. They take a quarter of float32's room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spark_kmpar.data.byte_centers import Units, room_for_rows
from spark_kmpar.data.matrix import read_only
from spark_kmpar.kernels.byte_panels import round_rows
from spark_kmpar.kernels.byte_product import ROW_OFFSET
from spark_kmpar.kernels.dense import LARGEST_SAFE_NORM


@dataclass(frozen=True)
class ByteRows:
    rounded: np.ndarray  # four bytes in each int32
    terms: np.ndarray  # each row's scale, squared norm and the length of its rounding error, in the Units
    weights: np.ndarray
    offset: int  # added to each byte, as the CPU that rounded them wants it

    @classmethod
    def of(cls, points: np.ndarray, weights: np.ndarray, units: Units, rows: np.ndarray | None = None) -> "ByteRows":
        """Of points[rows]. A row so far out that float32 cannot compare it becomes the origin, without weight."""
        rows = np.arange(len(points)) if rows is None else rows
        staged, rounded, terms = room_for_rows(len(rows), points.shape[1])
        round_rows(read_only(points), rows, tuple(units), staged, rounded, terms)
        weights, too_far = weights[rows], np.flatnonzero(~(terms[:, 1] < LARGEST_SAFE_NORM))
        rounded.view(np.uint8)[too_far], terms[too_far], weights[too_far] = ROW_OFFSET, 0, 0
        return cls(rounded, terms, weights, ROW_OFFSET)

    @classmethod
    def joined(cls, pieces: Sequence["ByteRows"]) -> "ByteRows":
        """Ready for this CPU's kernels."""
        pieces = [piece if piece.offset == ROW_OFFSET else piece._flipped() for piece in pieces]
        if len(pieces) == 1:
            return pieces[0]
        rounded, terms, weights = zip(*((piece.rounded, piece.terms, piece.weights) for piece in pieces), strict=True)
        return cls(np.concatenate(rounded), np.concatenate(terms), np.concatenate(weights), ROW_OFFSET)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: slice) -> "ByteRows":
        return ByteRows(self.rounded[rows], self.terms[rows], self.weights[rows], self.offset)

    def squared_errors(self, units: Units) -> np.ndarray:
        return (self.terms[:, 2].astype(np.float64) / units.scale) ** 2

    def _flipped(self) -> "ByteRows":
        return replace(self, rounded=(self.rounded.view(np.uint8) ^ 128).view(np.int32), offset=self.offset ^ 128)
