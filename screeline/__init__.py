"""screeline takes a table and finds its structure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from screeline.api.analysis import analyze
    from screeline.api.results import open_store
    from screeline.api.run import Run
    from screeline.schemas.spec import Spec

__all__ = ["Run", "Spec", "analyze", "open_store"]

_HOMES = {
    "Run": "screeline.api.run",
    "Spec": "screeline.schemas.spec",
    "analyze": "screeline.api.analysis",
    "open_store": "screeline.api.results",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `screeline --help` does not wait for Polars and Numba."""
    if name in ("core", "errors"):
        return import_module(f"screeline.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'screeline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "core", "errors"]
