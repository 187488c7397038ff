"""Prefect's servers, schedules and artifacts. Only a tracked run imports them, and Prefect first through this file."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from screeline.errors import SpecError


@contextmanager
def _logging_kept() -> Iterator[None]:
    """Importing Prefect runs `dictConfig`, which closes every handler that `logging` knows, and sets the root's."""
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    registry: list[object] = vars(logging)["_handlerList"]
    registered = registry[:]
    registry.clear()
    try:
        yield
    finally:
        registry[:0] = registered
        if handlers:
            root.handlers = handlers
            root.setLevel(level)


# Prefect reports usage unless told not to.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
try:
    with _logging_kept():
        import_module("prefect.main")
except ValueError as _fault:
    raise SpecError(
        f"Prefect cannot read its settings ({type(_fault).__name__}: {_fault}). It reads .env, prefect.toml and "
        "pyproject.toml in the working folder. Mend the file, or run untracked: --no-prefect, or prefect=False."
    ) from None
