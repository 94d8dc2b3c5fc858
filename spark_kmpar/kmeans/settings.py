"""Everything that steers a fit, with its defaults and limits."""

import math
from dataclasses import dataclass

import numpy as np

from spark_kmpar.checks import require_choice, require_number
from spark_kmpar.errors import InputError
from spark_kmpar.fields import setting
from spark_kmpar.kmeans.objective import NAMED, Objective

DEFAULT_SEED = 0
INIT_MODES = ("k-means||", "k-means++", "random")
DISTANCES = ("euclidean", "cosine")
OBJECTIVES = tuple(NAMED)
MOST_EFFORT = 1000
MOST_ROUNDS = 100
# The candidates of all rounds lie on the driver, and each pass measures every row against them.
MOST_OVERSAMPLING, _MOST_PICKS, _ALWAYS_ALLOWED = 1000, 100_000, 10


@dataclass(frozen=True)
class Settings:
    k: int = setting(doc="the number of clusters.")
    seed: int = setting(DEFAULT_SEED, doc="the random seed.")
    init: str = setting("k-means||", doc="'k-means||', 'k-means++' or 'random'.", param="initMode")
    rounds: int | None = setting(None, doc="the number of k-means|| rounds; unset means adaptive.", param="initSteps")
    oversampling: float | None = setting(None, doc="the rows that a round picks, as a multiple of k; unset means 1.")
    alpha: float | None = setting(None, doc="the power in d^α seeding; unset means greedy d^β.")
    effort: float = setting(1.0, doc="scales the search for better centers; 0 is the fastest.")
    max_iter: int = setting(20, doc="the most Lloyd steps on all rows.")
    tol: float = setting(1e-4, doc="the relative fall in cost at which to stop; 0 runs to a fixed point.")
    distance: str = setting("euclidean", doc="'euclidean' or 'cosine'.", param="distanceMeasure")
    standardize: bool = setting(False, doc="whether each column is scaled to variance 1.")
    initial_centers: np.ndarray | None = setting(None, doc="centers from which plain Lloyd starts, in their order.")
    objective: str = setting("k-means", doc="'k-means', 'k-medians' or 'k-centers'.")
    beta: float | None = setting(None, doc="the power of the distances in the cost, from 1 to infinity; unset means 2.")
    medoids: bool = setting(False, doc="whether the centers are rows of the data.")
    plain: bool = setting(False, doc="whether the seeds go straight to plain steps, with no search.")

    def __post_init__(self) -> None:
        require_number("k", self.k, least=1, whole=True)
        require_number("seed", self.seed, least=-math.inf, whole=True)
        require_number("maxIter (max_iter)", self.max_iter, least=0, whole=True)
        require_number("tol", self.tol, least=0)
        require_number("effort", self.effort, least=0, most=MOST_EFFORT)
        require_choice("initMode (init)", self.init, INIT_MODES)
        require_choice("distanceMeasure (distance)", self.distance, DISTANCES)
        if self.rounds is not None:
            require_number("initSteps (rounds)", self.rounds, least=1, most=MOST_ROUNDS, whole=True)
        if self.oversampling is not None:
            most = min(MOST_OVERSAMPLING, max(_ALWAYS_ALLOWED, _MOST_PICKS // self.k))
            require_number("oversampling", self.oversampling, least=0.01, most=most)
        if self.alpha is not None:
            require_number("alpha", self.alpha, least=0, allow_infinity=True)
        self._check_objective()
        if self.initial_centers is not None and len(self.initial_centers) != self.k:
            raise InputError(
                f"There are {len(self.initial_centers):,} initial centers, but k={self.k:,}. Give k of them."
            )

    def _check_objective(self) -> None:
        require_choice("objective", self.objective, OBJECTIVES)
        if self.beta is not None:
            require_number("beta", self.beta, least=1, allow_infinity=True)
            if self.objective != "k-means" and self.beta != (own := NAMED[self.objective].beta):
                raise InputError(
                    f"{self.objective} has beta={own:g}, but beta is {self.beta:g}. Set only one of the two."
                )
        if self.is_cosine and not self.criterion.is_k_means:
            raise InputError(
                f"Cosine distance goes only with k-means, not with {self.criterion.name}. "
                "Scale the rows to length 1, and use Euclidean distance."
            )

    @property
    def criterion(self) -> Objective:
        """What `objective` and `beta` ask for together."""
        named = NAMED[self.objective]
        return named if self.beta is None else Objective(float(self.beta), named.manhattan)

    @property
    def is_cosine(self) -> bool:
        return self.distance == "cosine"

    @property
    def cost_unit(self) -> float:
        """Between unit vectors, 1 - cosine is half the squared distance."""
        return 0.5 if self.is_cosine else 1.0

    @property
    def seeds_by_default(self) -> bool:
        return self.init == "k-means||" and self.rounds is None and self.oversampling is None and self.alpha is None

    @property
    def picks_per_round(self) -> float:
        # Below 32 centers a pass is bound by reading the rows, so more candidates are free.
        return max(self.k, 32) if self.oversampling is None else self.oversampling * self.k
