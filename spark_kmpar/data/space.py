"""The map from the input's units to the space where distances are measured."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spark_kmpar.data.matrix import Matrix, as_float64, as_floats, is_sparse, read_only, to_sparse, unit_rows
from spark_kmpar.data.moments import Moments
from spark_kmpar.kernels.columns import shift_and_scale


def signed_log(values: np.ndarray) -> np.ndarray:
    """sign(x) · ln(1 + |x|). It keeps 0, so sparse rows stay sparse."""
    return np.copysign(np.log1p(np.abs(values)), values)


@dataclass(frozen=True)
class Space:
    """x gets its logs, becomes (x - shift) * scale, and for cosine distance gets length 1. The default keeps it."""

    shift: np.ndarray | None = None  # shift and scale are set together
    scale: np.ndarray | None = None
    unit_length: bool = False
    logged: np.ndarray | None = None  # for each feature, whether it gets a signed log

    def __getitem__(self, features: slice | np.ndarray) -> "Space":
        arrays = {name: value[features] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    @property
    def keeps_rows(self) -> bool:
        return self.scale is None and self.logged is None and not self.unit_length

    @property
    def without_logs(self) -> "Space":
        """For rows that have their logs already."""
        return replace(self, logged=None)

    def with_logs_taken(self, raw: Matrix) -> Matrix:
        if self.logged is None:
            return raw
        points = raw.copy()
        values, cells = (points.data, self.logged[points.indices]) if is_sparse(raw) else (points.T, self.logged)
        values[cells] = signed_log(values[cells])
        return points

    def with_logs_undone(self, points: np.ndarray) -> np.ndarray:
        if self.logged is None:
            return points
        raw, logs = points.copy(), points[:, self.logged]
        raw[:, self.logged] = np.copysign(np.expm1(np.abs(logs)), logs)
        return raw

    def forward(self, raw: Matrix) -> Matrix:
        """Rows that change come back in float64, and others as they are."""
        if self.keeps_rows:
            return raw
        points = raw = as_floats(raw) if self.logged is None else self.with_logs_taken(as_float64(raw))
        if self.scale is not None and is_sparse(raw):
            points = raw - to_sparse(np.ones((raw.shape[0], 1))) @ to_sparse(np.atleast_2d(np.asarray(self.shift)))
            points.sort_indices()
            points.data *= self.scale[points.indices]
        elif self.scale is not None:
            points = np.empty(raw.shape)
            shift_and_scale(read_only(raw), self.shift, self.scale, points)
        return unit_rows(points) if self.unit_length else points

    def backward(self, points: np.ndarray) -> np.ndarray:
        """Dense points in the input's units; for cosine distance, directions of length 1."""
        raw = self.with_logs_undone(points if self.scale is None else points / self.scale + self.shift)
        return unit_rows(raw) if self.unit_length else raw

    def to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Space":
        return cls(state["shift"], state["scale"], state["unit_length"], state["logged"])


@dataclass(frozen=True)
class Basis:
    """What a Space is fitted from."""

    moments: Moments  # after the logs
    logged: np.ndarray | None = None
    log_volume: float = 0.0  # what the logs add to the log-likelihood of all rows: their Jacobian
    groups: tuple[slice, ...] = ()  # the indicators of each categorical column

    def mean_in(self, space: Space) -> np.ndarray:
        """1 × d."""
        return space.without_logs.forward(self.moments.coarse_mean[None])

    def deviation_in(self, space: Space) -> np.ndarray:
        return self.moments.deviation * (1.0 if space.scale is None else space.scale)
