"""The stages that cluster the rows. Each runs the methods that the registry lists under its name."""

from functools import partial
from typing import Any

from screeline.model.clusterers import Clustering, Found
from screeline.model.clusterers.registry import clustering_of, methods_of
from screeline.model.points import Points
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import merged
from screeline.tasks.stage import Outcome, Stage


def _cluster(name: str, points: Points, so_far: list[Clustering], spec: Spec) -> Outcome[list[Clustering]]:
    """Add this stage's clusterings to those found so far."""
    clusterings = list(so_far)
    fits: list[Found] = []
    resolved: dict[str, Any] = {}
    for method in methods_of(name, spec):
        fits.append(found := method.fit(points, method.ks(spec), spec, clusterings))
        clusterings += [clustering_of(clusterer, points) for clusterer in found.clusterers]
        resolved |= found.resolved
    notices = [notice for found in fits for notice in found.notices]
    return Outcome(clusterings, merged(found.tables for found in fits), notices, resolved)


CLUSTERING_STAGES = tuple(Stage(name, partial(_cluster, name)) for name in ("kmeans", "hierarchy", "candidates"))
