"""The mathematics, on float64 arrays with NaN for a gap."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from screeline.core.completion import complete, error_grid
    from screeline.core.partition import kmeans
    from screeline.core.principal import pca
    from screeline.core.silhouette import silhouettes
    from screeline.core.tree import cut, linkage

__all__ = ["complete", "cut", "error_grid", "kmeans", "linkage", "pca", "silhouettes"]

_HOMES = {
    "complete": "completion",
    "cut": "tree",
    "error_grid": "completion",
    "kmeans": "partition",
    "linkage": "tree",
    "pca": "principal",
    "silhouettes": "silhouette",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that reading a table does not wait for Numba."""
    if name in _HOMES:
        return getattr(import_module(f"screeline.core.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'screeline.core' has no attribute {name!r}")
