"""A whole fit: learn where the data is, search hard where that is cheap, and finish with exact passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.scaling import in_fitted_space
from spark_kmpar.errors import ConvergenceWarning, InputError, counted, warn
from spark_kmpar.kmeans.batch_search.recipe import polish_tol
from spark_kmpar.kmeans.batch_search.search import search_all_rows
from spark_kmpar.kmeans.batch_search.seeds import Outlook, Seeds, look_at_data
from spark_kmpar.kmeans.objective import TIE
from spark_kmpar.kmeans.on_driver import recompress, refine
from spark_kmpar.kmeans.oversample import Candidates, oversample
from spark_kmpar.kmeans.polish import Polished, polish
from spark_kmpar.kmeans.refit import Previous, Refit
from spark_kmpar.kmeans.result import Centers, FitReport, PhaseLog
from spark_kmpar.kmeans.settings import Settings
from spark_kmpar.kmeans.summarize import sample_size, summarize

MOST_CENTER_BYTES = 1 << 30


def fit_kmeans(
    data: Dataset, settings: Settings, log: PhaseLog | None = None, previous: Previous | None = None
) -> tuple[Centers, FitReport]:
    """Pass a `log` that was started before the ingest to have that timed too."""
    return fit_and_label(data, settings, log, previous)[:2]


def fit_and_label(
    data: Dataset, settings: Settings, log: PhaseLog | None = None, previous: Previous | None = None
) -> tuple[Centers, FitReport, np.ndarray | None]:
    """Also gives the labels that the last pass found, if the rows came from an array."""
    log = log or PhaseLog()
    data = prepare(data, settings)
    refit = Refit(previous, data, settings) if previous else None
    log.finished(
        "ingest", data.passes.count, detail=f"{counted(data.rows, 'row')} × {counted(data.dimension, 'feature')}"
    )
    phases, unit = _Phases(data, settings, log, refit), settings.cost_unit
    polished = phases.run() if settings.initial_centers is None else polish(data, settings.initial_centers, settings)
    if refit:
        polished = refit.finish(polished)
    measured = polished.measurement
    log.finished("polish", data.passes.count, unit * measured.cost, counted(len(polished.costs) - 1, "step"))

    warn_if_fewer(len(polished.centers), settings.k)
    if polished.cut_short and not (settings.plain and settings.tol == 0):  # those ask for exactly so many steps
        warn_of_step_limit(settings.max_iter)
    report = FitReport(
        cost=unit * measured.cost,
        sizes=measured.sizes,
        cluster_weights=measured.weights,
        cluster_costs=unit * measured.costs,
        rows=data.rows,
        skipped_rows=data.skipped_rows,
        passes=data.passes.count,
        round_costs=[unit * cost for cost in phases.round_costs],
        pass_costs=[unit * cost for cost in polished.costs],
        phases=log.phases,
        objective=settings.criterion,
    )
    centers = Centers(polished.centers, data.space, settings.criterion)
    return centers, replace(report, drift=refit.drift(report.baseline) if refit else None), measured.labels()


@dataclass
class _Phases:
    """From the rows to polished centers: seeding, then a search on the driver's sample, on all rows, or on both."""

    data: Dataset
    settings: Settings
    log: PhaseLog
    refit: Refit | None
    round_costs: Sequence[float] = ()

    def run(self) -> Polished:
        data, settings = self.data, self.settings
        first_round, outlook = look_at_data(data, settings)
        first_round = first_round if settings.seeds_by_default else None
        is_diffuse = outlook is not None and not outlook.has_clusters
        if outlook and is_diffuse and first_round is not None:
            self._oversampled(first_round, len(first_round), outlook.cost)
            return self._search_on_all_rows(Seeds.picked_by(first_round), outlook)

        candidates = oversample(data, settings, first_round)
        summary = summarize(data, candidates, sample_size(settings.k, candidates.width), settings.seed)
        self._oversampled(candidates, len(summary.candidates), summary.cost)

        clustering, sample = recompress(summary, settings), summary.sample
        detail = f"down to {counted(len(clustering.centers), 'center')} (fewer centers cost more)"
        self._finished("recompress", clustering.cost, detail)
        if outlook and is_diffuse:
            return self._search_on_all_rows(Seeds.of_usual_weight(clustering.centers, data), outlook)

        refine(clustering, sample, settings, data.distinct)
        if self.refit and not outlook:
            clustering = self.refit.start(clustering, lambda warm: refine(warm, sample, settings, data.distinct))
        self._finished("refine", clustering.cost, f"on {counted(len(sample), 'row')}")
        # If the driver saw too few distinct rows, copies of a center stand in, and the polish moves them onto rows.
        start = np.resize(data.space.backward(clustering.centers), (min(settings.k, data.distinct), data.dimension))
        polished = polish(data, start, settings)
        # A thin sample may leave clear clusters without a center, and batches may lose the smallest. Both get a turn.
        return self._search_on_all_rows(Seeds.after(polished, data), outlook, rival=polished) if outlook else polished

    def _search_on_all_rows(self, seeds: Seeds, outlook: Outlook, rival: Polished | None = None) -> Polished:
        data, settings = self.data, replace(self.settings, tol=polish_tol(self.settings.tol, self.settings.effort))

        def polished(points: np.ndarray) -> Polished:
            # Means of bytes are a little off. Only a fit that was asked to hurry may return them as they are.
            return polish(data, data.space.backward(points), settings, are_means=settings.effort < 1)

        def searched(start: Polished) -> Polished:
            return polished(search_all_rows(data, Seeds.after(start, data), outlook, settings)[0])

        points, cost, detail = search_all_rows(data, seeds, outlook, settings)
        self._finished("search", cost, detail)
        best = polished(points)
        if rival and rival.measurement.cost <= (1 + TIE) * best.measurement.cost:
            best = rival
        return self.refit.choose(best, polished, searched) if self.refit else best

    def _oversampled(self, candidates: Candidates, count: int, cost: float) -> None:
        self.round_costs = (*candidates.costs, cost)
        self._finished("oversample", cost, f"{counted(len(candidates.costs), 'round')}, {counted(count, 'candidate')}")

    def _finished(self, name: str, cost: float, detail: str) -> None:
        self.log.finished(name, self.data.passes.count, self.settings.cost_unit * cost, detail)


def warn_if_fewer(found: int, k: int, noun: str = "distinct point") -> None:
    if found < k:
        warn(f"The input has only {counted(found, noun)}, so k is {found:,}.", ConvergenceWarning)


def warn_of_step_limit(max_iter: int) -> None:
    warn(
        f"The fit stopped at its limit of {counted(max_iter, 'step')}, while it was still gaining. "
        "Raise maxIter (max_iter) to let it finish, or tol to accept it.",
        ConvergenceWarning,
    )


def prepare(data: Dataset, settings: Settings) -> Dataset:
    """Checks the settings against the data, and returns the data in the space that they ask for."""
    k, dimension = settings.k, data.dimension
    if k > data.rows:
        raise InputError(f"k={k:,} is more than the input's {counted(data.rows, 'row')}. Lower k, or add rows.")
    if (size := 8 * k * dimension) > MOST_CENTER_BYTES:
        raise InputError(
            f"k={k:,} centers of {dimension:,} features take {size / 2**30:,.1f} GiB, above the limit of "
            f"{MOST_CENTER_BYTES >> 30} GiB. Lower k, or reduce the features, for example by hashing them."
        )
    if settings.initial_centers is not None and settings.initial_centers.shape[1] != dimension:
        raise InputError(
            f"The initial centers have {counted(settings.initial_centers.shape[1], 'value')} each, but the input "
            f"has {counted(dimension, 'feature')}. Give one value for each feature."
        )
    if data.distinct > 1 and data.moments.scatter.sum() < 1e-280:
        raise InputError("The rows differ so little that their squared distances underflow a float64. Scale them up.")
    if data.distinct > 1 and not settings.standardize and settings.criterion.underflows(data.moments.deviation.max()):
        raise InputError(f"The {settings.criterion.cost_name} underflows a float64. Scale the values up.")
    return in_fitted_space(data, standardize=settings.standardize, unit_length=settings.is_cosine)
