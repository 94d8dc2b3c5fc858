"""The options of `kmpar fit`. Those that are an estimator's params have the param's name, in kebab-case."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from spark_kmpar.cli.options import FEATURES, OUTPUT, Projection, ReportPath, assignments, option
from spark_kmpar.errors import InputError

MODEL, SEARCH, OTHERS = "Clustering", "The k-means search", "Mixtures and linkage"
AUTO = "auto"

_ESTIMATORS = {"kmeans": "KMeans", "gmm": "GaussianMixture", "linkage": "Linkage"}
_OTHER_SPELLINGS = {"k-means": "kmeans", "mixture": "gmm", "gaussian-mixture": "gmm"}
_FLAGS = ("standardize", "medoids", "plain")  # off unless given, as their params are
_SET_BY_OTHER_OPTIONS = {
    **{"inputCols": "--columns", "featuresCol": "--columns", "weightCol": "--weight-col", "logCols": "--log"},
    **{"categoricalCols": "--categorical", "impute": "--impute", "naValues": "--na-values"},
}

ModelFolder = Annotated[str | None, option(OUTPUT, "Save the model in this folder.", metavar="DIR")]


@dataclass
class ColumnParams:
    prediction_col: Annotated[
        str | None, option(OUTPUT, "The column for the cluster. Default: prediction.", metavar="NAME")
    ] = None
    distance_col: Annotated[
        str | None, option(OUTPUT, "Add a column for the distance to the center.", metavar="NAME")
    ] = None
    probability_col: Annotated[
        str | None, option(OUTPUT, "For mixtures: the column for the probabilities.", metavar="NAME")
    ] = None
    handle_invalid: Annotated[
        str | None,
        option(FEATURES, "Rows with missing features: keep them with no cluster (default), skip them, or error."),
    ] = None


@dataclass
class ModelParams:
    k: Annotated[str | None, option(MODEL, "The number of clusters, or auto.", "-k", "--k", metavar="N|auto")] = None
    algorithm: Annotated[str, option(MODEL, "kmeans (default), gmm or linkage.", metavar="NAME")] = "kmeans"
    seed: Annotated[int | None, option(MODEL, "The random seed. The default is fixed.", metavar="N")] = None
    standardize: Annotated[
        bool, option(MODEL, "Scale each feature to variance 1, so that units do not matter.", "--standardize")
    ] = False
    distance_measure: Annotated[str | None, option(MODEL, "euclidean (default) or cosine.", metavar="NAME")] = None
    objective: Annotated[str | None, option(MODEL, "k-means (default), k-medians or k-centers.", metavar="NAME")] = None
    param: Annotated[
        list[str] | None, option(MODEL, "Any other param of the estimator. May be repeated.", metavar="NAME=VALUE")
    ] = None

    effort: Annotated[float | None, option(SEARCH, "Scales the search; 0 is the fastest. Default: 1.")] = None
    max_iter: Annotated[int | None, option(SEARCH, "The most steps on all rows.", metavar="N")] = None
    tol: Annotated[float | None, option(SEARCH, "Stop at this relative gain; 0 runs to a fixed point.")] = None
    init_mode: Annotated[str | None, option(SEARCH, "k-means|| (default), k-means++ or random.", metavar="NAME")] = None
    init_steps: Annotated[int | None, option(SEARCH, "Rounds of k-means||. Default: adaptive.", metavar="N")] = None
    oversampling: Annotated[float | None, option(SEARCH, "Rows picked in a round, as a multiple of k.")] = None
    alpha: Annotated[float | None, option(SEARCH, "Seed by distance to this power, from 0 to inf.")] = None
    beta: Annotated[float | None, option(SEARCH, "Sum distances to this power, from 1 to inf. Default: 2.")] = None
    medoids: Annotated[bool, option(SEARCH, "Centers are rows of the data.", "--medoids")] = False
    plain: Annotated[bool, option(SEARCH, "The textbook procedure: seeds, then plain steps.", "--plain")] = False
    initial_centers: Annotated[
        str | None, option(SEARCH, "Plain Lloyd from these centers, such as [[0, 0], [5, 5]].", metavar="JSON")
    ] = None

    covariance_type: Annotated[
        str | None, option(OTHERS, "gmm: full (default), diagonal, spherical or fixed.", metavar="NAME")
    ] = None
    method: Annotated[str | None, option(OTHERS, "linkage: single, complete, average or median.", metavar="NAME")] = (
        None
    )
    distance_threshold: Annotated[float | None, option(OTHERS, "linkage: merge up to here, in place of -k.")] = None
    distance_fraction: Annotated[
        float | None, option(OTHERS, "linkage: the same, as a share of the largest distance.")
    ] = None

    def check(self) -> None:
        """What can be refused before Spark starts."""
        self.algorithm = _OTHER_SPELLINGS.get(self.algorithm, self.algorithm)
        if self.algorithm not in _ESTIMATORS:
            raise InputError(f"--algorithm must be one of {', '.join(_ESTIMATORS)}, but is '{self.algorithm}'.")
        stops = sum(value is not None for value in (self.k, self.distance_threshold, self.distance_fraction))
        if stops > 1:
            raise InputError("Give only one of -k, --distance-threshold and --distance-fraction.")
        if not stops and not self.initial_centers:
            raise InputError("Give the number of clusters, as in -k 8, or let the data decide with -k auto.")
        if self.k not in (None, AUTO) and not re.fullmatch("0*[1-9][0-9]{0,8}", str(self.k)):
            raise InputError(f"-k must be auto or a whole number from 1 to the number of rows, but is '{self.k}'.")
        if self.k == AUTO and self.initial_centers:
            raise InputError("--initial-centers fixes the number of clusters. Leave -k auto out.")

    def estimator(self, columns: ColumnParams, **more: Any) -> Any:
        import spark_kmpar

        given = asdict(self) | asdict(columns) | more
        given |= {
            "handle_invalid": columns.handle_invalid or "keep",
            "k": None if self.k in (None, AUTO) else int(str(self.k)),
            "initial_centers": self.initial_centers and _from_json(self.initial_centers),
        }
        del given["algorithm"], given["param"]
        others = {name: _from_json(text) for name, text in assignments("--param", self.param).items()}
        return set_params(getattr(spark_kmpar, _ESTIMATORS[self.algorithm])(), given | others)


@dataclass
class Extras:
    """What a fit reads and makes beside its clusters."""

    model: ModelFolder = None
    previous: Annotated[
        str | None, option(MODEL, "An earlier model: keep its cluster ids, and report drift.", metavar="DIR")
    ] = None
    explain: Annotated[bool, option(OUTPUT, "Describe the clusters by rules.", "--explain")] = False
    max_leaves: Annotated[int | None, option(OUTPUT, "The most rules. Default: k.", metavar="N", min=1)] = None
    tree_method: Annotated[
        str | None, option(OUTPUT, "How the rules are found; see kmpar explain --help.", metavar="NAME")
    ] = None
    report: ReportPath = None
    projection: Projection = "pca"

    def check(self, params: ModelParams) -> None:
        self.explain |= self.max_leaves is not None or self.tree_method is not None
        for flag, given in (("--explain", self.explain), ("--previous", self.previous)):
            if given and params.algorithm != "kmeans":
                raise InputError(f"{flag} needs clusters that are given by centers: --algorithm kmeans.")
        if self.tree_method:
            from spark_kmpar.trees.settings import TreeSettings

            TreeSettings(self.tree_method)
        if self.projection != "pca":
            from spark_kmpar.report.projection import require_projection

            require_projection(self.projection)


def set_params(target: Any, values: dict[str, Any]) -> Any:
    """Sets the params that the user gave, whichever way their names are spelled."""
    names = {param.name.lower(): param.name for param in target.params}
    for key, value in values.items():
        if value is None or (value is False and key in _FLAGS):
            continue
        if (name := names.get(re.sub("[-_]", "", key).lower())) is None:
            raise InputError(f"{type(target).__name__} has no setting '{key.replace('_', '-')}'. Leave it out.")
        if name in _SET_BY_OTHER_OPTIONS:
            raise InputError(f"Use {_SET_BY_OTHER_OPTIONS[name]} in place of the param {name}.")
        try:
            target.setParams(**{name: value})
        except TypeError:
            raise InputError(f"{name} cannot be {value!r}. It is {target.getParam(name).doc}") from None
    return target


def _from_json(text: str) -> Any:
    """Numbers, truth values and lists as JSON writes them. Anything else is a word."""
    try:
        return json.loads({"inf": "Infinity"}.get(text, text))
    except ValueError:
        return text
