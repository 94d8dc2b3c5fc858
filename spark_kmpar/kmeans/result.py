"""What a fit returns."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spark_kmpar.data.matrix import Matrix
from spark_kmpar.data.space import Space
from spark_kmpar.kmeans.drift import Baseline, Drift
from spark_kmpar.kmeans.objective import K_MEANS, Objective
from spark_kmpar.progress import logger


@dataclass(frozen=True)
class Phase:
    name: str
    seconds: float
    passes: int
    cost: float | None = None  # exact after the polish; earlier phases may estimate it from some rows
    detail: str = ""


class PhaseLog:
    """Times a fit's phases, and reports each to the `spark_kmpar` logger, with the Phase as the record's `phase`."""

    def __init__(self, seconds_so_far: float = 0.0) -> None:
        self.phases: list[Phase] = []
        self._since = time.perf_counter() - seconds_so_far

    def finished(self, name: str, passes_so_far: int, cost: float | None = None, detail: str = "") -> None:
        now = time.perf_counter()
        phase = Phase(name, now - self._since, passes_so_far - sum(p.passes for p in self.phases), cost, detail)
        self.phases.append(phase)
        self._since = now
        logger.info("%s took %.2f s: %s", name, phase.seconds, detail, extra={"phase": phase})


class Centers:
    """Fitted centers and the distance that goes with them: all that labelling a row takes."""

    def __init__(self, values: np.ndarray, space: Space, objective: Objective = K_MEANS) -> None:
        self.values = values  # k × d, in the input's units
        self.space = space
        self.objective = objective
        self.index = objective.index(space.forward(values))

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, Space, Objective]]:
        return Centers, (self.values, self.space, self.objective)

    @property
    def centers(self) -> "Centers":
        """Mixtures and linkages hold their Centers under this name."""
        return self

    def labels(self, raw: Matrix) -> np.ndarray:
        return self.index.assign(self.space.forward(raw)).labels

    def assign(self, raw: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The nearest center of valid float64 rows, and the distance to it: Euclidean, ℓ1, or 1 - cosine."""
        labels, squared = self.index.assign(self.space.forward(raw))
        return labels, self._distances(squared)

    def distances_to_all(self, raw: Matrix) -> np.ndarray:
        """rows × k, as `assign` measures them."""
        return self._distances(self.index.squared_distances(self.space.forward(raw)))

    def _distances(self, squared: np.ndarray) -> np.ndarray:
        return squared / 2 if self.space.unit_length else np.sqrt(squared)

    def to_state(self) -> dict[str, Any]:
        # β is text, since JSON has no infinity.
        objective = {"beta": str(self.objective.beta), "manhattan": self.objective.manhattan}
        return {"centers": self.values, **objective, **self.space.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Centers":
        return cls(state["centers"], Space.from_state(state), Objective(float(state["beta"]), state["manhattan"]))


@dataclass(frozen=True)
class FitReport:
    """Facts about a fit. Costs are the objective's; with cosine distance, weighted sums of 1 - cosine."""

    cost: float
    sizes: np.ndarray  # rows in each cluster
    cluster_weights: np.ndarray
    cluster_costs: np.ndarray
    rows: int
    skipped_rows: int
    passes: int  # over all rows, ingest included
    round_costs: list[float] = field(default_factory=list)  # of the first center, then after each round
    pass_costs: list[float] = field(default_factory=list)  # before the first full-data step, then after each
    phases: list[Phase] = field(default_factory=list)
    drift: Drift | None = None  # against the previous model, if there was one
    objective: Objective = K_MEANS

    @property
    def baseline(self) -> Baseline:
        return Baseline(self.sizes.tolist(), float(self.objective.per_weight(self.cost, self.cluster_weights.sum())))

    @property
    def rounds(self) -> int:
        return max(0, len(self.round_costs) - 1)

    @property
    def iterations(self) -> int:
        return len(self.pass_costs) - 1
