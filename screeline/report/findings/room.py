"""How much a finding may say."""

from collections.abc import Iterable
from dataclasses import dataclass

from screeline.report.names import Names
from screeline.report.words import listed


@dataclass(frozen=True)
class Room:
    """The most that a list and a name may take."""

    items: int  # of a list
    columns: int  # of a name
    among: Names

    def name(self, name: str) -> str:
        return self.among.quoted(name, self.columns)

    def names(self, names: Iterable[str], total: int | None = None) -> str:
        return listed(map(self.name, names), self.items, total)
