"""Times screeline and its peers on the same work, interleaved, in one run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    """One row of the table. `check` gets our result and each peer's, and says whether ours is as good, and how."""

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    check: Callable[[Any, dict[str, Any]], tuple[bool, str]]
    target: float | None = None  # the least ratio of the fastest peer's time to ours; None where only quality counts
    rounds: int = 3  # the best of this many counts; slow peers get 1
