"""Choosing k and judging clusterings, on arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spark_kmpar.data.arrays import as_matrix, from_arrays, in_column_order, map_rows
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.matrix import Matrix, is_sparse, to_sparse
from spark_kmpar.errors import InputError, counted
from spark_kmpar.evaluate.agreement import Comparison
from spark_kmpar.evaluate.choice import KChoice, checked_ks, choose_k_on
from spark_kmpar.evaluate.evaluation import Evaluation, EvaluationSettings, evaluate_model, evaluate_rows
from spark_kmpar.evaluate.labelled import Labeller
from spark_kmpar.kmeans.settings import DEFAULT_SEED, Settings


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    weights: Any = None,
    seed: int = DEFAULT_SEED,
    effort: float = Settings.effort,
    distance: str = Settings.distance,
    standardize: bool = False,
) -> KChoice:
    """Scores k-means for each of `ks`, and recommends one. By default it tries 2 to 30, and more if need be.

    >>> choice = choose_k(X, range(2, 30))
    >>> choice.k, choice.structure, choice.advice
    """
    settings, ks = Settings(2, seed=seed, effort=effort, distance=distance, standardize=standardize), checked_ks(ks)
    data = from_arrays(X, weights, unit_length=settings.is_cosine)
    return choose_k_on(data, ks, settings, _feature_names(X, None, data.dimension))


def evaluate(
    X: Any,
    clusters: Any,
    *,
    truth: Any = None,
    weights: Any = None,
    names: Sequence[str] | None = None,
    silhouette: str = EvaluationSettings.silhouette,
    sample_size: int | None = None,
    seed: int = DEFAULT_SEED,
    distance: str | None = None,
    standardize: bool | None = None,
) -> Evaluation:
    """Judges a clustering of X, and compares it with the known labels `truth`, if given.

    `clusters` is a fitted model, or each row's cluster. A model brings its own `distance` and `standardize`.
    """
    settings = EvaluationSettings(silhouette, sample_size, seed)
    if hasattr(clusters, "model"):
        X = in_column_order(X, clusters.columns)
    matrix = as_matrix(X)
    names = _feature_names(X, names, matrix.shape[1])
    known = None if truth is None else _coded(truth, "truth", matrix.shape[0])

    if hasattr(clusters, "centers") or hasattr(clusters, "space"):
        if distance is not None or standardize is not None:
            raise InputError("A model brings its own distance and standardizing. Leave those settings out.")
        labeller = Labeller.of_model(clusters)
        data = from_arrays(X, weights, unit_length=labeller.space.unit_length)
        evaluation = evaluate_model(data, clusters, names, settings)
        ids = map_rows(lambda raw: labeller.read(raw)[2], matrix) if known else evaluation.ids
    else:
        space = Settings(2, distance=distance or Settings.distance, standardize=bool(standardize))
        codes, values = _coded(clusters, "clusters", matrix.shape[0])
        if missing := int((codes < 0).sum()):
            raise InputError(f"clusters is missing for {counted(missing, 'row')}. Leave those rows out.")
        data = _with_clusters(X, matrix, codes, weights)
        labeller = Labeller.of_column(
            data, weighted=weights is not None, standardize=space.standardize, unit_length=space.is_cosine
        )
        evaluation, ids = replace(evaluate_rows(data, labeller, names, settings), ids=values), codes

    if known is None:
        return evaluation
    labelled = known[0] >= 0
    comparison = Comparison.of(known[0][labelled], ids[labelled])
    found = comparison.clusters if labeller.assign else evaluation.ids[comparison.clusters]
    return evaluation.compared(replace(comparison, labels=known[1][comparison.labels], clusters=found))


def _feature_names(X: Any, names: Iterable[Any] | None, width: int) -> list[str]:
    names = getattr(X, "columns", None) if names is None else names
    listed = [f"x{j}" for j in range(width)] if names is None else [str(name) for name in names]
    if len(listed) != width:
        raise InputError(f"X has {counted(width, 'column')}, but there are {len(listed):,} names. Give one a column.")
    return listed


def _coded(values: Any, name: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each value's position among the sorted distinct values, or -1 if it is missing; and those values."""
    import pandas as pd

    if np.shape(values) != (rows,):
        raise InputError(f"X has {counted(rows, 'row')}, but {name} has shape {np.shape(values)}. Give one a row.")
    codes, distinct = pd.factorize(pd.Series(values), sort=True)
    return codes, np.asarray(distinct)


def _with_clusters(X: Any, matrix: Matrix, codes: np.ndarray, weights: Any) -> Dataset:
    """The Dataset that `Labeller.of_column` describes. `matrix` holds the rows of X."""
    try:
        leading = np.column_stack([codes] if weights is None else [codes, weights]).astype(np.float64)
        if not is_sparse(matrix):
            return from_arrays(np.hstack([leading, matrix]), weights)
        from scipy.sparse import hstack

        return from_arrays(hstack([to_sparse(leading), matrix], format="csr"), weights)
    except ValueError:
        from_arrays(X, weights)  # names the fault by the user's own columns
        raise
