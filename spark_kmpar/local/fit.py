"""What the fits of `local` share: a door onto a Model, its labels and its report."""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar
from uuid import uuid4

import numpy as np

from spark_kmpar.blas import one_blas_thread
from spark_kmpar.data.arrays import map_rows
from spark_kmpar.errors import counted
from spark_kmpar.fields import as_params
from spark_kmpar.files import Location
from spark_kmpar.kmeans.result import FitReport
from spark_kmpar.local.rows import Features
from spark_kmpar.model.fitted import Model, SomeCore
from spark_kmpar.model.preparation import Preparation

Report = TypeVar("Report", bound=FitReport)


@dataclass(frozen=True, repr=False)
class Fit(Generic[SomeCore, Report]):
    portable: Model[SomeCore]  # the model itself
    labels: np.ndarray
    report: Report
    params: dict[str, Any]  # the settings that were given, by the estimators' names

    _saved_as: ClassVar[str]

    @classmethod
    def of(
        cls, core: SomeCore, report: Report, features: Features, *settings: Any, labels: np.ndarray | None = None
    ) -> Self:
        """`labels` spare a pass, if the fit has them."""
        if labels is None:
            with one_blas_thread():
                labels = map_rows(core.labels, features.matrix)
        return cls(Model(core, features.preparation), labels, report, as_params(*settings))

    @property
    def model(self) -> SomeCore:
        """What assigns prepared rows."""
        return self.portable.core

    @property
    def preparation(self) -> Preparation:
        """What the fit learned about the columns: their `categories`, and the `fills` for their gaps."""
        return self.portable.preparation

    @property
    def centers(self) -> np.ndarray:
        """k × d, in the input's units. `feature_names` names the columns."""
        return self.portable.centers

    @property
    def feature_names(self) -> list[str]:
        """A name for each value of a center, such as `age`, `plan=gold` or `x3`."""
        return self.portable.feature_names

    @property
    def logged_features(self) -> list[str]:
        """The features that get a log, such as those that log="auto" picked."""
        return self.portable.logged

    @property
    def cost(self) -> float:
        return self.report.cost

    @property
    def sizes(self) -> np.ndarray:
        return self.report.sizes

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row. Rows are prepared as in the fit, and a table's columns are found by name."""
        return self.portable.predict(X)

    def distances(self, X: Any) -> np.ndarray:
        """The distance from each row to its cluster's center, as the fit measures it."""
        return self.portable.distances(X)

    def save(self, path: Location, *, overwrite: bool = False) -> None:
        """Writes a folder that `spark_kmpar.load_model` and the command line read as a Spark model.

        It starts no JVM. While a Spark session is active, the path means what it means to Spark.
        """
        from spark_kmpar.model.saved import StoredModel, write_model
        from spark_kmpar.spark.storage.model_files import model_place

        preparation, params = self.preparation, dict(self.params)
        if preparation.columns:  # an array's columns were named by position, and are `x0`, `x1`, ... now
            params |= {"inputCols": preparation.row_order or preparation.columns}
            params |= {"categoricalCols": list(preparation.categories)} if preparation.categories else {}
        if isinstance(params.get("logCols"), list):
            params["logCols"] = self.logged_features
        defaults = {"k": len(self.centers)}
        uid, kind = f"{self._saved_as}_{uuid4().hex[-12:]}", f"spark_kmpar.{self._saved_as}"
        stored = StoredModel(kind, uid, params, defaults, self._saved_state())
        write_model(stored, model_place(path), overwrite=overwrite)

    def _saved_state(self) -> dict[str, Any]:
        return self.portable.to_state()

    def __repr__(self) -> str:
        shape = f"{counted(len(self.centers), 'cluster')} on {counted(len(self.labels), 'row')}"
        return f"<{type(self).__name__} of {shape}, cost {self.cost:.6g}>"
