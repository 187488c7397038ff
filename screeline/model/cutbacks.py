"""Settings that had to give way to what the table can support."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from screeline.errors import SpecError
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec


@dataclass
class Cutbacks:
    """The keys that were cut back. A default gives way in silence, and a range that the user gave with a notice."""

    resolved: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def add(self, key: str, value: Any, message: str) -> None:
        """Record one that the user should hear of."""
        self.resolved[key] = value
        self.notices.append(Notice("trimmed", message))

    def ks(self, section: str, wanted: Sequence[int], distinct: int) -> tuple[int, ...]:
        """The Ks that this many distinct rows allow."""
        possible = tuple(k for k in wanted if k <= distinct)
        why = f"there are only {distinct} distinct rows"
        if not possible:
            raise SpecError(f"{section}.k = {wanted[0]} is impossible: {why}. Ask for at most {distinct}.")
        if len(possible) < len(wanted) and tuple(wanted) == getattr(Spec(), section).k:
            self.resolved[f"{section}.k"] = possible
        elif len(possible) < len(wanted):
            self.add(f"{section}.k", possible, f"{section}.k stops at {possible[-1]}: {why}.")
        return possible
