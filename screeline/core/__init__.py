"""The mathematics, on float64 arrays with NaN for a gap."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from screeline.core.completion import complete, error_grid
    from screeline.core.kmeans import kmeans
    from screeline.core.metrics.silhouette import silhouettes
    from screeline.core.pca.components import pca
    from screeline.core.tree import cut, linkage

__all__ = ["complete", "cut", "error_grid", "kmeans", "linkage", "pca", "silhouettes"]

_HOMES = {
    "complete": "completion",
    "cut": "tree",
    "error_grid": "completion",
    "kmeans": "kmeans",
    "linkage": "tree",
    "pca": "pca.components",
    "silhouettes": "metrics.silhouette",
}


class _Core(ModuleType):
    def __getattr__(self, name: str) -> Any:
        """Import on first use, so that reading a table does not wait for Numba."""
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        """Importing the folders `pca` and `kmeans` must not hide the functions of those names."""
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return __all__


sys.modules[__name__].__class__ = _Core
