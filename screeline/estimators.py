"""scikit-learn estimators that run the stages of `analyze`, and so give its numbers. They need the extra `sklearn`."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl

try:
    from sklearn import get_config
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        OneToOneFeatureMixin,
        TransformerMixin,
    )
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("screeline.estimators needs scikit-learn 1.6 or later: install screeline[sklearn].") from error

from screeline import inputs
from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.runtime.threads import one_blas_thread, using
from screeline.errors import InputError, SpecError
from screeline.flows.analysis import cluster
from screeline.flows.record import Record
from screeline.flows.watcher import Watcher
from screeline.inputs import Dataset
from screeline.model import imputer
from screeline.model.clusterers.registry import clustering_of
from screeline.model.fitted import Model
from screeline.model.points import Coordinates
from screeline.model.rows import Rows, with_fills
from screeline.schemas.spec import Spec
from screeline.schemas.tables.completion import ImputedCells
from screeline.store import MemoryTables
from screeline.tasks.completion import complete
from screeline.tasks.components import fit_pca
from screeline.tasks.load import load, validate
from screeline.tasks.plan import plan
from screeline.tasks.scaling import scale
from screeline.tasks.stage import tables_of

__all__ = ["Components", "Imputer", "Segmenter"]

Names = str | Sequence[str] | None
Settings = Mapping[str, Any] | None


@dataclass(frozen=True)
class _Fitting:
    """A fit so far."""

    record: Record
    asked: Spec
    spec: Spec
    dataset: Dataset
    points: Coordinates


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Reads a table as `analyze` does, fits its model, and places rows with it."""

    log: Names
    scale: str
    categorical: Names
    random_state: Any
    settings: Settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @contextmanager
    def _fitting(self, data: Any, own: Mapping[str, Any], *, with_components: bool) -> Iterator[_Fitting]:
        """Run the stages as far as the fills or the components. The caller may run more inside the block."""
        asked, record = self._spec(own), Record(Watcher())
        call = record.call
        with using(threads=asked.threads), one_blas_thread():
            source = call(load, asked, self._readable(data, fitting=True))
            dataset = call(validate, source, asked)
            matrix = call(scale, dataset, asked)
            spec = call(plan, matrix, asked)
            filled = call(complete, matrix, spec)
            fills = imputer.Imputer.from_tables(partial(_table, record))
            points = call(fit_pca, filled, spec) if with_components else Coordinates(filled)
            yield _Fitting(record, asked, spec, dataset, points)
        self._columns = source.columns.to_list()
        self.model_ = Model(matrix.transform, fills, points.components)
        self.spec_ = asked.updated(record.resolved)
        self.features_ = matrix.transform.features.to_list()
        self.notices_ = [notice.message for notice in record.notices]

    def _spec(self, own: Mapping[str, Any]) -> Spec:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        shared = {"log": self.log, "scale": self.scale, "input.categorical": self.categorical, "seed": int(seed)}
        given = {key: value for key, value in (shared | dict(own)).items() if value is not None}
        spec = Spec.of(given).updated(self.settings or {})
        if spec.input.transpose or spec.input.dissimilarity or spec.input.exclude or spec.sweep:
            raise SpecError(
                "An estimator takes rows of features as they come, so settings cannot hold sweep, input.transpose, "
                "input.dissimilarity or input.exclude. To leave columns out, use a ColumnTransformer."
            )
        return spec.updated({"input.dissimilarity": False})

    def _readable(self, data: Any, *, fitting: bool) -> Any:
        """A frame with no index, or an array. Later rows are given the form and the names of those that were fitted."""
        is_frame = _is_pandas(data) or isinstance(data, pl.DataFrame)
        if fitting:
            self._fitted_on_frame = is_frame
        if is_frame and self._fitted_on_frame:
            validate_data(self, data, reset=fitting, skip_check_array=True)
            return data.reset_index(drop=True) if _is_pandas(data) else data
        rules = {"dtype": np.float64, "ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if fitting else 1}
        array = check_array(data, estimator=self, input_name="X", **rules)
        validate_data(self, data if is_frame else array, reset=fitting, skip_check_array=True)
        return pl.DataFrame(array, self._columns, orient="row") if self._fitted_on_frame else array

    def _place(self, data: Any) -> tuple[Dataset, Mask, Coordinates]:
        """Every row, even one with no observed feature; and which rows have any."""
        check_is_fitted(self)
        transform, table = self.model_.transform, self._readable(data, fitting=False)
        dataset = inputs.read_new_rows(
            table, self.spec_.input, transform.numeric_features, transform.text_features, None
        )
        whole = replace(dataset, included=np.ones_like(dataset.included))
        with using(threads=self.spec_.threads):
            return whole, dataset.included, self.model_.place(Rows.of(whole))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")


class Imputer(OneToOneFeatureMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Fills gaps as `analyze` does, in the columns' own units.

    `method` and `rank` are those of `impute`; `settings` holds any other keys of the spec. A column that `analyze`
    would not fit on, such as a label, has its gaps filled with its commonest value.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        rank: int | None = None,
        log: Names = None,
        scale: str = "standard",
        categorical: Names = None,
        random_state: Any = 0,
        settings: Settings = None,
    ) -> None:
        self.method = method
        self.rank = rank
        self.log = log
        self.scale = scale
        self.categorical = categorical
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a model of the table."""
        own = {"stages": (), "impute.method": self.method, "impute.rank": self.rank}
        with self._fitting(X, own, with_components=False) as fitting:
            self._commonest = {name: _commonest(column) for name, column in fitting.dataset.others.items()}
        return self

    def transform(self, X: Any) -> Any:
        """The table with no gaps: an array if it holds only numbers, and otherwise a frame of its own kind."""
        dataset, _, points = self._place(X)
        cells = points.filled.cells
        frame = with_fills(dataset, (cells.table() if cells else ImputedCells.empty()).lazy())
        frame = frame.with_columns(_filled(frame[name], value) for name, value in self._commonest.items())
        if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in frame.dtypes):
            return frame.cast(pl.Float64).to_numpy(order="c", writable=True)
        if _is_pandas(X):
            return frame.to_pandas().set_axis(X.index).set_axis(X.columns, axis=1)
        # Left to itself, `set_output` would turn a Polars frame's numbers into pandas objects.
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        return frame.to_pandas() if wanted == "pandas" else frame


class Components(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Scales, fills and gives principal component scores as `analyze` does.

    `n_components` is a number, "retained" for those that are stronger than chance (at least one), or None for up to
    ten. With `rotation` the scores are the rotated ones, and None stands for the retained components.
    """

    def __init__(
        self,
        n_components: int | str | None = None,
        *,
        rotation: str | None = None,
        log: Names = None,
        scale: str = "standard",
        categorical: Names = None,
        random_state: Any = 0,
        settings: Settings = None,
    ) -> None:
        self.n_components = n_components
        self.rotation = rotation
        self.log = log
        self.scale = scale
        self.categorical = categorical
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components."""
        only_retained = self.n_components == "retained"
        count = None if only_retained else self.n_components
        own = {"stages": ("pca",), "pca.components": count, "pca.rotation": self.rotation}
        with self._fitting(X, own, with_components=True) as fitting:
            found = fitting.points.components
            assert found is not None
            variance = _table(fitting.record, "pca_rotated_variance" if found.rotation else "pca_variance")
        if not found.rotation and (only_retained or self.spec_.pca.rotation != "none"):
            variance = variance.head(max(found.retained, 1))
        self.n_components_ = self._n_features_out = len(variance)
        self.n_retained_ = found.retained
        self.components_ = (found.rotation or found).loadings[:, : len(variance)].T.copy()
        self.explained_variance_ = variance["variance"].to_numpy(writable=True)
        self.explained_variance_ratio_ = variance["pve"].to_numpy(writable=True)
        return self

    def transform(self, X: Any) -> Floats:
        """Each row's scores."""
        points = self._place(X)[2]
        assert points.components is not None
        assert points.projection is not None
        scores, rotation = points.projection.scores, points.components.rotation
        return rotation.scores(scores) if rotation else np.ascontiguousarray(scores[:, : self.n_components_])

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """pc1, pc2 and so on; rc1, rc2 with a rotation."""
        count = len(super().get_feature_names_out(input_features))
        prefix = "pc" if self.spec_.pca.rotation == "none" else "rc"
        return np.array([f"{prefix}{number}" for number in range(1, count + 1)], dtype=object)


class Segmenter(ClusterMixin, _Estimator):  # type: ignore[misc]
    """Finds the clustering that `analyze` would publish. Labels count from 0, so they are its cluster numbers less 1.

    `n_clusters` is `segments.k`: a number, or several such as "3-6". With None, the recommended clustering is taken;
    if there is none, the best candidate, with a warning. A row with no observed feature has the label −1.
    """

    def __init__(
        self,
        n_clusters: int | str | Sequence[int] | None = None,
        *,
        method: str | None = None,
        log: Names = None,
        scale: str = "standard",
        categorical: Names = None,
        random_state: Any = 0,
        settings: Settings = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.log = log
        self.scale = scale
        self.categorical = categorical
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusterings, judge them, and keep one."""
        stages = ("kmeans", "hierarchy", "stability")
        own = {"stages": stages, "segments.k": self.n_clusters, "segments.method": self.method}
        with self._fitting(X, own, with_components=True) as fit:
            if (choice := cluster(fit.record, fit.dataset, fit.points, fit.spec, fit.asked)) is None:
                raise InputError("There is nothing to cluster: give n_clusters, or keep kmeans among the stages.")
        self.clusterer_ = choice.foremost
        self.method_, self.n_clusters_ = choice.foremost.key
        self.published_ = choice.published is not None
        self.labels_ = np.full(len(fit.dataset.included), -1, np.int64)
        self.labels_[fit.dataset.included] = choice.foremost.clusters - 1
        if not self.published_:
            message = (
                "The table has no clear clusters, so the best candidate is used. Give n_clusters for a usable cut."
            )
            warnings.warn(message, stacklevel=2)
        return self

    def predict(self, X: Any) -> Indices:
        """Each row's label."""
        _, has_features, points = self._place(X)
        with using(threads=self.spec_.threads), one_blas_thread():
            return np.where(has_features, clustering_of(self.clusterer_, points).clusters - 1, -1).astype(np.int64)


def _table(record: Record, name: str) -> pl.DataFrame:
    return MemoryTables("", tables_of(record.outcomes)).table(name)


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def _commonest(column: pl.Series) -> pl.Series:
    """One value: the least of the commonest, or 0 for a column with none."""
    values = column.drop_nulls()
    return values.mode().sort().head(1) if len(values) else pl.Series([0.0])


def _filled(column: pl.Series, value: pl.Series) -> pl.Series:
    if column.null_count() == len(column):
        return value.new_from_index(0, len(column)).alias(column.name)
    return column.fill_null(value.item()) if column.has_nulls() else column
