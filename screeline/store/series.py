"""Which runs belong together, to be matched and pruned. A name cannot tell north/data.csv from south/data.csv."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

_METADATA_KEY = "screeline.named_after"


@dataclass(frozen=True)
class Series:
    """A run's claim to a series."""

    name: str
    table: str | None = None  # the input's path, sheet and query; None for a frame
    named_after: str | None = None  # where the name came from; None if somebody chose it

    @classmethod
    def of(cls, name: str, settings: Mapping[str, Any], named_after: Path | None, root: Path) -> Self:
        """For a new run in the store at `root`. `settings` is the spec's section `input`, as it was requested."""
        if named_after is None:
            return cls(name, _table(settings))
        try:
            place = os.path.relpath(named_after.parent.resolve() / named_after.name, root)  # a project may move
        except ValueError:  # on another drive
            place = str(named_after)
        is_input = str(named_after) == settings.get("path")
        return cls(name, _table(settings), _table({**(settings if is_input else {}), "path": place}))

    @classmethod
    def read(cls, file: Path) -> Self | None:
        """From a run's runs.parquet or failed_runs.parquet; None if that cannot be read."""
        import polars as pl

        try:
            content = file.read_bytes()
            row, metadata = pl.read_parquet(content).row(0, named=True), pl.read_parquet_metadata(content)
            settings = json.loads(row.get("requested") or row["spec"] or "{}").get("input", {})
        except (OSError, ValueError, KeyError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        name, table = row["name"], _table(settings)
        if _METADATA_KEY in metadata:
            return cls(name, table, json.loads(metadata[_METADATA_KEY]))
        # Version 0.1 did not say where a name came from. A sweep adds to it after a comma.
        stem = Path(Path(settings.get("path") or "").name.removesuffix(".gz")).stem
        is_stem = name == stem or name.startswith(f"{stem},")
        return cls(name, table, table if is_stem else None)

    def metadata(self) -> dict[str, str]:
        """What `read` needs besides the table. It is no column, since it depends on where the store is."""
        return {_METADATA_KEY: json.dumps(self.named_after)}

    def includes(self, other: Self) -> bool:
        """Runs of one name are a series if they came by that name in the same way, or read the same table."""
        is_same_table = self.table is not None and self.table == other.table
        return self.name == other.name and (self.named_after == other.named_after or is_same_table)


def _table(settings: Mapping[str, Any]) -> str | None:
    return json.dumps([settings.get(key) for key in ("path", "sheet", "query")]) if settings.get("path") else None
