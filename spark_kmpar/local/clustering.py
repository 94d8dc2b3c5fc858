"""k-means on arrays."""

from collections.abc import Sequence
from typing import Any

from spark_kmpar.data.arrays import checked_centers
from spark_kmpar.fields import documented, from_arguments
from spark_kmpar.kmeans.fit import fit_and_label
from spark_kmpar.kmeans.result import Centers, FitReport, PhaseLog
from spark_kmpar.kmeans.settings import DEFAULT_SEED, Settings
from spark_kmpar.local.fit import Fit
from spark_kmpar.local.rows import ROW_MEANINGS, Features
from spark_kmpar.model.learning import PreparationSettings
from spark_kmpar.progress import showing_progress


class KMeansFit(Fit[Centers, FitReport]):
    """What `kmeans` returns.

    >>> fit = local.kmeans(X, 3)
    >>> bool((fit.predict(X) == fit.labels).all())
    True
    """

    _saved_as = "KMeansModel"

    def _saved_state(self) -> dict[str, Any]:
        return {**super()._saved_state(), "baseline": vars(self.report.baseline)}


@documented(Settings, PreparationSettings, **ROW_MEANINGS)
def kmeans(
    X: Any,
    k: int,
    *,
    weights: Any = None,
    categorical: Sequence[Any] | None = None,
    impute: str | None = None,
    na_values: Sequence[str | float] | None = None,
    log: Sequence[Any] | str | None = None,
    seed: int = DEFAULT_SEED,
    init: str = Settings.init,
    rounds: int | None = None,
    oversampling: float | None = None,
    alpha: float | None = None,
    objective: str = Settings.objective,
    beta: float | None = None,
    medoids: bool = False,
    plain: bool = False,
    effort: float = Settings.effort,
    max_iter: int = Settings.max_iter,
    tol: float = Settings.tol,
    distance: str = Settings.distance,
    standardize: bool = False,
    initial_centers: Any = None,
) -> KMeansFit:
    """Clusters the rows of X. The result is the one that `spark_kmpar.KMeans` gives for the same rows and settings.

    >>> fit = local.kmeans(customers, 3, categorical=["plan"], log=["spend"], standardize=True)
    >>> fit.sizes.tolist()
    [100, 100, 100]
    """
    arguments, phases = locals(), PhaseLog()
    preparing = from_arguments(PreparationSettings, arguments)
    with showing_progress():
        features = Features.learned(X, preparing, weights)
        centers = checked_centers(features.in_order(initial_centers), unit_length=distance == "cosine")
        settings = from_arguments(Settings, arguments, initial_centers=centers)
        data = features.dataset(weights, unit_length=settings.is_cosine, k=k)
        fitted, report, labels = fit_and_label(data, settings, phases)
        return KMeansFit.of(fitted, report, features, settings, preparing, labels=labels)
