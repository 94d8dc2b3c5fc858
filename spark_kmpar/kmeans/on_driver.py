"""The phases that run on the driver: from candidates to seeds, and the search on the sample."""

import numpy as np

from spark_kmpar.data.distances import scan_work
from spark_kmpar.data.matrix import to_dense
from spark_kmpar.data.sampling import Sample, generator
from spark_kmpar.errors import counted
from spark_kmpar.kmeans.lloyd import Clustering
from spark_kmpar.kmeans.search import improve
from spark_kmpar.kmeans.seeding import choose_seeds, greedy_trials
from spark_kmpar.kmeans.settings import Settings
from spark_kmpar.kmeans.summarize import Summary
from spark_kmpar.kmeans.swaps import ObjectiveClustering, improve_by_swaps
from spark_kmpar.kmeans.transfers import transfer_rows
from spark_kmpar.progress import set_status

_BASE_SEARCH_WORK = 3e10  # multiply-adds: a few tenths of a second
_SEARCH_PASSES = 4  # on large inputs, the search may also do the work of this many full-data passes


def recompress(summary: Summary, settings: Settings) -> Clustering:
    """k centers by d^α seeding: on the weighted candidates for k-means||, and on the sample for the baselines."""
    objective, sample, parallel = settings.criterion, summary.sample, settings.init == "k-means||"
    # Farthest first is within a factor 2 of the best radius only on the rows that it sees, so it gets the sample.
    source = summary.candidates if parallel and not objective.is_rooted else sample
    usual = objective.beta if parallel else 2.0
    alpha = 0.0 if settings.init == "random" else usual if settings.alpha is None else settings.alpha
    greedy = parallel and settings.alpha is None and not settings.plain and alpha < np.inf
    trials = greedy_trials(source.points, settings.k) if greedy else 1
    random = generator(settings.seed, "seeding")
    seeds = choose_seeds(
        source.points, source.weights, settings.k, random, alpha=alpha, trials=trials, objective=objective
    )
    centers = to_dense(source.points[seeds])
    if objective.is_k_means:
        return Clustering(sample.points, sample.weights, centers, settings.is_cosine)
    return ObjectiveClustering(sample.points, sample.weights, centers, objective)


def refine(clustering: Clustering, sample: Sample, settings: Settings, distinct_rows: int) -> None:
    """Steps and local search on the sample."""
    if settings.plain:
        return
    set_status(f"refine: searching on {counted(len(sample), 'row')}")
    full_pass = scan_work(min(distinct_rows, 64 * len(sample)), settings.k, clustering.width)
    budget = settings.effort * (_BASE_SEARCH_WORK + _SEARCH_PASSES * full_pass)
    if budget > 0:
        search = improve if settings.criterion.is_k_means else improve_by_swaps
        search(clustering, budget, settings.effort, generator(settings.seed, "search"))
    # A sample's last small gains are noise, unless it is all of the data.
    clustering.descend(*((0.0, 300) if sample.is_whole else (1e-4, 20)))
    if sample.is_whole and settings.criterion.is_k_means and not settings.is_cosine:
        transfer_rows(clustering, budget / 4)
