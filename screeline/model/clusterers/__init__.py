"""The methods of clustering. To add one, write its file and list it here."""

from typing import get_args

from screeline.model.clusterers.base import Clusterer, Clustering, Found, Method
from screeline.model.clusterers.kmeans import KMeans
from screeline.model.clusterers.registry import METHODS, register
from screeline.model.clusterers.trees import Tree
from screeline.model.clusterers.trimmed import TrimmedKMeans
from screeline.schemas.spec.structure import Linkage

__all__ = ["METHODS", "Clusterer", "Clustering", "Found", "Method", "register"]

register(KMeans())
register(TrimmedKMeans())
register(*map(Tree, get_args(Linkage)))
