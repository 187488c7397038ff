"""Every method by its name, and what is done with all of them alike."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from screeline.model.clusterers.base import Clusterer, Clustering, Method
from screeline.model.clusterers.carried import Carried
from screeline.model.points import Points
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import CLUSTERING_METHODS, Tables

METHODS: dict[str, Method] = {}


def register(*methods: Method) -> None:
    """Add methods, each with its entry for when a series carries it forward. A stage runs them in this order."""
    for method in (*methods, *map(Carried, methods)):
        METHODS[method.name] = method
        CLUSTERING_METHODS.add(method.name)


def methods_of(stage: str, spec: Spec) -> list[Method]:
    """Those that a stage runs for this spec, in order."""
    wanted = [method for method in METHODS.values() if method.stage == stage and method.ks(spec)]
    return sorted(wanted, key=lambda method: method.place(spec))


def title_of(name: str) -> str:
    """A method's name for people. A run may hold one that is not installed here."""
    return METHODS[name].title if name in METHODS else name


def clustering_of(clusterer: Clusterer, points: Points) -> Clustering:
    """Pass rows through a clusterer."""
    fields: dict[str, Any] = vars(clusterer) | {"labels": METHODS[clusterer.method].assign(clusterer, points)}
    return Clustering(**fields)


def clusterer_tables(points: Points, clusterings: Sequence[Clustering]) -> list[Tables]:
    """What each method needs to restore its clusterers."""
    by_method = groupby(sorted(clusterings, key=lambda one: one.key), lambda one: one.method)
    return [METHODS[name].tables(points, list(own)) for name, own in by_method]


def published(clusterings: Sequence[Clustering], recommended: Clustering | None, asked: Spec) -> Clustering | None:
    """The clustering for `observations`: the one whose single K was asked for, and otherwise the recommended one."""
    for stage, section in (("kmeans", asked.kmeans), ("hierarchy", asked.hierarchy)):
        own = [one for one in clusterings if METHODS[one.method].stage == stage and METHODS[one.method].on_request]
        if own and section.asked("k"):
            at_k = [one for one in own if (one.k,) == section.k]
            return at_k[0] if at_k and not any(one is recommended for one in at_k) else recommended
    return recommended
