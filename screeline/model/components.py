"""The principal components, and the limits beyond which a row is an outlier."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.pca import outliers
from screeline.core.pca.decomposition import Decomposition, Source, decompose, signs_like
from screeline.core.pca.gram import project
from screeline.core.pca.retention import Retention, parallel_analysis
from screeline.core.runtime.threads import one_blas_thread
from screeline.model.imputer import Filled
from screeline.model.parameters import parameter_tables, stored_parameters
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Reader, Tables

_PART = "components"


@dataclass(frozen=True)
class Projection:
    """Rows on the components."""

    scores: Floats  # n × M
    distances: outliers.Distances
    outliers: Mask


@dataclass(frozen=True)
class ComponentsFit:
    """What was found on the way to the components."""

    decomposition: Decomposition
    retention: Retention
    standardised: Indices  # the columns whose variance is 1 by construction


@dataclass(frozen=True)
class Components:
    """The first M components of a filled table."""

    center: Floats  # q
    loadings: Floats  # q × M
    variance: Floats  # M
    retained: int
    score_limit: float
    orthogonal_limit: float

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
        observed, nulls = filled.matrix.values, spec.stability.nulls
        retention = parallel_analysis(source, observed, transform.groups, count, nulls, spec.seed)
        distances = outliers.distances(filled.values, fit.center, fit.scores, fit.variance[: retention.count])
        limits = outliers.limits(distances, retention.count)
        components = cls(fit.center, np.ascontiguousarray(fit.loadings), fit.variance, retention.count, *limits)
        return components, ComponentsFit(fit, retention, standardised)

    @one_blas_thread()
    def project(self, values: Floats) -> Projection:
        """Place scaled, filled rows."""
        values = np.require(values, requirements=["C", "W"])
        scores = project(values, self.center, self.loadings)
        distances = outliers.distances(values, self.center, scores, self.variance[: self.retained])
        return Projection(scores, distances, distances.beyond(self.score_limit, self.orthogonal_limit))

    def tables(self) -> Tables:
        """For a run that needs components but did not ask for the pca stage, whose tables would hold all this."""
        return parameter_tables({(_PART, None): asdict(self)})

    @classmethod
    def from_tables(cls, table: Reader) -> Self | None:
        """The components of a run, if it fitted any."""
        if len(limits := table("pca_limits")):
            center = table("pca_centers")["center"].to_numpy(writable=True)
            loadings = table("pca_loadings").sort("component", maintain_order=True)["loading"].to_numpy()
            variance = table("pca_variance").sort("component")["variance"].to_numpy()
            bounds = limits.select("components", "score_limit", "orthogonal_limit").row(0)
            return cls(center, loadings.reshape(-1, len(center)).T.copy(), variance, *bounds)
        if not (stored := stored_parameters(table("model_parameters"), _PART)):
            return None
        arrays = stored["center"], stored["loadings"], stored["variance"]
        return cls(*arrays, int(stored["retained"]), float(stored["score_limit"]), float(stored["orthogonal_limit"]))
