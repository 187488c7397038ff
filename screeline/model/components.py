"""The principal components, their rotation, and the region beyond which a row is an outlier."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.pca.decomposition import Decomposition, Source, decompose, signs_like
from screeline.core.pca.gram import project
from screeline.core.pca.outliers import Distances, Region, ordinary_region
from screeline.core.pca.retention import Retention, parallel_analysis
from screeline.core.pca.rotation import Rotation, rotate
from screeline.core.runtime.threads import one_blas_thread
from screeline.model.imputer import Filled
from screeline.model.parameters import parameter_tables, stored_parameters
from screeline.model.row_totals import total_correlations
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Reader, Tables

# Its parts in the table `model_parameters`.
_COMPONENTS, _OUTLIERS, _ROTATION = "components", "outliers", "rotation"
_VAST = 1e15  # beside such a value, float64 has no digits left for ordinary ones
_Parts = dict[tuple[str, int | None], dict[str, ArrayLike]]


@dataclass(frozen=True)
class Projection:
    """Rows on the components."""

    scores: Floats  # n × M
    distances: Distances
    outliers: Mask


@dataclass(frozen=True)
class ComponentsFit:
    """What was found on the way to the components."""

    decomposition: Decomposition
    retention: Retention
    standardised: Indices  # the columns whose variance is 1 by construction
    total_correlations: Floats  # M; NaN unless the features can be added up


@dataclass(frozen=True)
class Components:
    """The first M components of a filled table."""

    center: Floats  # q
    loadings: Floats  # q × M
    variance: Floats  # M
    retained: int
    region: Region
    rotation: Rotation | None = None

    @classmethod
    def fit(
        cls, filled: Filled, count: int, spec: Spec, earlier_loadings: Floats | None = None
    ) -> tuple[Self, ComponentsFit]:
        """`count` components, with the signs of the earlier ones that they resemble."""
        source, transform = Source(filled.values, filled.redraw), filled.matrix.transform
        standardised = np.flatnonzero(transform.categories.is_null().to_numpy() & (spec.scale == "standard"))
        fit = decompose(source, count, standardised, spec.seed)
        if earlier_loadings is not None:
            signs = signs_like(fit.loadings, earlier_loadings)
            fit = replace(fit, loadings=fit.loadings * signs, scores=fit.scores * signs)
        observed = filled.matrix.values
        retention = parallel_analysis(source, observed, transform.groups, fit, spec.stability.nulls, spec.seed)
        vast = np.maximum(transform.highest, -transform.lowest) > _VAST
        region = ordinary_region(source, observed, retention.count, spec.seed, vast)
        rotation = _rotation(fit, retention.count, spec)
        components = cls(
            fit.center, np.ascontiguousarray(fit.loadings), fit.variance, retention.count, region, rotation
        )
        return components, ComponentsFit(fit, retention, standardised, total_correlations(filled, fit.scores))

    def rotated_like(self, earlier_loadings: Floats, earlier: Rotation | None) -> Self:
        """With each rotated component pointing the way of the earlier one that it most resembles."""
        if not (self.rotation and earlier):
            return self
        now = self.loadings[:, : len(self.rotation.weights)] @ self.rotation.weights
        before = earlier_loadings[:, : len(earlier.weights)] @ earlier.weights
        lengths = np.linalg.norm(before, axis=0)
        return replace(self, rotation=self.rotation.signed(signs_like(now, before / np.where(lengths > 0, lengths, 1))))

    @one_blas_thread()
    def project(self, values: Floats, observed: Floats | None = None) -> Projection:
        """Place scaled, filled rows, each by itself. `observed` is the same rows with NaN where they were filled."""
        with_gaps = None if observed is values else observed
        values = np.require(values, requirements=["C", "W"])
        distances = self.region.distances(values, with_gaps)
        return Projection(project(values, self.center, self.loadings), distances, self.region.excludes(distances))

    def tables(self) -> Tables:
        """For a run that needs components but did not ask for the pca stage, whose tables would hold much of this."""
        own = {name: getattr(self, name) for name in ("center", "loadings", "variance", "retained")}
        return parameter_tables({(_COMPONENTS, None): own} | self._other_parts())

    def tables_beside_pca(self) -> Tables:
        """What `from_tables` needs besides the tables of the pca stage."""
        return parameter_tables(self._other_parts())

    def _other_parts(self) -> _Parts:
        return {(_OUTLIERS, None): vars(self.region), (_ROTATION, None): vars(self.rotation) if self.rotation else {}}

    @classmethod
    def from_tables(cls, table: Reader) -> Self | None:
        """The components of a run, if it fitted any."""
        parameters = table("model_parameters")
        if not (own := _from_pca_tables(table) or stored_parameters(parameters, _COMPONENTS)):
            return None
        stored = stored_parameters(parameters, _ROTATION)
        rotation = Rotation(**stored) if stored else None
        region = _stored_region(stored_parameters(parameters, _OUTLIERS) or _region_of_first_release(own))
        return cls(own["center"], own["loadings"], own["variance"], int(own["retained"]), region, rotation)


def _rotation(fit: Decomposition, retained: int, spec: Spec) -> Rotation | None:
    wanted = spec.pca.components if spec.pca.asked("components") else retained
    count = np.count_nonzero(fit.variance[:wanted] > 1e-12 * fit.variance[0])
    if spec.pca.rotation == "none" or not count:
        return None
    return rotate(fit.loadings[:, :count], fit.variance[:count], spec.pca.rotation)


def _from_pca_tables(table: Reader) -> dict[str, Floats]:
    if not len(limits := table("pca_limits")):
        return {}
    center = table("pca_centers")["center"].to_numpy(writable=True)
    loadings = table("pca_loadings").sort("component", maintain_order=True)["loading"].to_numpy()
    variance = table("pca_variance").sort("component")
    return {
        "center": center,
        "loadings": loadings.reshape(-1, len(center)).T.copy(),
        "variance": variance["variance"].to_numpy(),
        "retained": np.asarray(variance["retained"].sum()),
        "score_limit": np.asarray(limits["score_limit"].item()),
        "orthogonal_limit": np.asarray(limits["orthogonal_limit"].item()),
    }


def _region_of_first_release(own: dict[str, Floats]) -> dict[str, Floats]:
    """Release 0.1.0 measured from the retained components themselves."""
    retained = slice(int(own["retained"]))
    weights = np.ones_like(own["center"])
    return own | {"weights": weights, "loadings": own["loadings"][:, retained], "variance": own["variance"][retained]}


def _stored_region(stored: dict[str, Floats]) -> Region:
    """An array with no numbers leaves nothing in a table."""
    center = stored["center"]
    subspace = stored.get("loadings", np.empty((len(center), 0))), stored.get("variance", np.empty(0))
    limits = float(stored["score_limit"]), float(stored["orthogonal_limit"])
    return Region(center, stored["weights"], *subspace, stored.get("noise"), *limits)
