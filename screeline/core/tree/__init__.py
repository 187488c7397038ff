"""Hierarchical clustering."""

from screeline.core.tree.building import CENTROID_LINKAGES, linkage
from screeline.core.tree.cutting import clusters_at, cut, cuts, leaf_places, node_sums

__all__ = ["CENTROID_LINKAGES", "clusters_at", "cut", "cuts", "leaf_places", "linkage", "node_sums"]
