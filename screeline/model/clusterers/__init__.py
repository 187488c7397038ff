"""The methods of clustering. To add one, write its file and list it here."""

from typing import get_args

from screeline.core.recommendation import search
from screeline.model.clusterers.base import Clusterer, Clustering, Found, Method
from screeline.model.clusterers.kmeans import KMeans
from screeline.model.clusterers.registry import METHODS, register
from screeline.model.clusterers.searched import Searched
from screeline.model.clusterers.segments import Segments
from screeline.model.clusterers.trees import Tree
from screeline.model.clusterers.trimmed import TrimmedKMeans
from screeline.schemas.spec.structure import Linkage

__all__ = ["METHODS", "Clusterer", "Clustering", "Found", "Method", "register"]

register(KMeans())
register(TrimmedKMeans())
register(*map(Tree, get_args(Linkage)))
register(Searched("mixture", "a Gaussian mixture", search.mixtures))
register(Searched("spectral", "spectral clustering", search.spectral))
register(Searched("genie", "Genie linkage", search.genie))
register(Segments())
