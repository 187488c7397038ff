"""Queries on a run, whose answers hold nothing private. Findings and figures see the tables only through it."""

import json
import re
from functools import cached_property
from pathlib import Path

import polars as pl

from screeline.report.privacy import MAY_BE_PRIVATE, QUOTED, Privacy, has_contact, is_number_like, names_phones
from screeline.store import RunTables
from screeline.store.layout import COMPLETED_FILE, Layout

_IDS_TESTED = 1000
_FEW_TEXTS = 1000  # Python searches so many before Polars has compiled the pattern
_PRIVATE_SHARE = 0.1  # of ids that are contacts, from which the others are taken for contacts in some odd form
_SPEC_COLUMNS = ("spec", "requested")
_ID_STAND_IN = re.compile(r"'((?:row|anon) \d+)'")


class Screen:
    """A query must call a column of ids `id`, or `item` as `leaves` does. All other text is judged by its look."""

    def __init__(self, tables: RunTables) -> None:
        self.tables = tables
        self._run = tables.table("runs").row(0, named=True)
        # The table of changes can quote the previous run's input too.
        earlier = tables.table("changes").filter(pl.col("item").str.starts_with("input."), topic="spec")
        spec = json.loads(self._run["spec"])
        self.privacy = Privacy(spec | dict(earlier.select("item", "earlier").rows()), self._phone_numbers())
        # The columns of a dissimilarity matrix are named by the ids.
        self._id_columns = ("id", "item", "feature") if spec["input"]["dissimilarity"] else ("id", "item")
        self._id_stand_ins: dict[str, str] = {}

    def sql(self, query: str) -> pl.DataFrame:
        """The rows of a query, which may itself use the stand-ins of earlier answers."""
        answer = self.tables.sql(self._restored(query))
        if {"topic", "item", "earlier", "later"} <= {*answer.columns}:
            answer = answer.with_columns(self._changed_settings(answer, side) for side in ("earlier", "later"))
        return pl.DataFrame(
            [column if column.name == "run_id" else self._screened(column, answer) for column in answer]
        )

    def values(
        self, source_rows: pl.Series, columns: list[str], completed: pl.LazyFrame | None
    ) -> dict[str, pl.Series]:
        """Some columns of the completed table, for rows in the given order. A run in memory has to bring that table."""
        if completed is None and self.tables.folder:
            completed = pl.scan_parquet(self.tables.folder / COMPLETED_FILE, glob=False, hive_partitioning=False)
        if completed is None or self.privacy.rows != "values":
            return {}
        every = self.tables.scan("observations").select("source_row").collect().with_row_index()
        places = source_rows.to_frame("source_row").join(every, "source_row", maintain_order="left")["index"]
        names = completed.collect_schema().names()
        found = [name for name in columns if name in names]
        # By position and under other names, since Polars takes a name such as * for a pattern.
        cells = completed.select(
            pl.nth(names.index(name)).gather(places).alias(str(at)) for at, name in enumerate(found)
        )
        screened = (one.replace(self._changes(one)) if one.dtype == pl.String else one for one in cells.collect())
        return dict(zip(found, screened, strict=True))

    @property
    def store_name(self) -> str | None:
        """The last part of the store's path, unless that would name the input's folder."""
        if not self.tables.folder:
            return None
        name = _store_of(self.tables.folder).name
        return "STORE" if not name or name in Path(json.loads(self._run["spec"])["input"]["path"] or "").parts else name

    def _screened(self, column: pl.Series, answer: pl.DataFrame) -> pl.Series:
        if column.dtype == pl.List(pl.String):
            return column.list.eval(pl.element().replace(self._changes(column.explode())))
        if column.dtype != pl.String:
            return column
        if column.name in _SPEC_COLUMNS:
            return pl.Series(column.name, [json.dumps(self.privacy.setting("", json.loads(spec))) for spec in column])
        if column.name == "message":
            return pl.Series(column.name, list(map(self._notice, column)), pl.String)
        if column.name in self._id_columns and "topic" not in answer.columns and self._hides_ids:
            is_row = answer["axis"] == "rows" if "axis" in answer.columns else column.is_not_null()
            column = self._without_ids(column).zip_with(is_row, column)
        changes = self._changes(column)
        return column.replace(changes) if changes else column

    def _notice(self, message: str) -> str:
        if self._hides_ids:
            quotes = [quote for quote in QUOTED.findall(message) if quote not in self._column_names]
            shown = {quote: self.privacy.quote(quote) for quote in quotes} | self._row_numbers(quotes)
            message = QUOTED.sub(lambda found: f'"{shown.get(found[1], found[1])}"', message)
        return self.privacy.text(message)

    def _changes(self, texts: pl.Series) -> dict[str, str]:
        few = texts if len(texts) <= _FEW_TEXTS else texts.filter(texts.str.contains(MAY_BE_PRIVATE))
        suspects = sorted(text for text in set(few.to_list()) if text and re.search(MAY_BE_PRIVATE, text))
        return {text: screened for text in suspects if (screened := self.privacy.text(text)) != text}

    def _changed_settings(self, changes: pl.DataFrame, side: str) -> pl.Series:
        rows = changes.select("topic", "item", side).rows()
        texts = [self.privacy.setting(key, text) if topic == "spec" else text for topic, key, text in rows]
        return pl.Series(side, texts, pl.String)

    def _without_ids(self, ids: pl.Series) -> pl.Series:
        known = self._id_stand_ins
        new = pl.Series(list(set(ids.drop_nulls()) - known.keys()), dtype=pl.String)
        known |= self._row_numbers(new.to_list())
        for name in new.gather(new.hash().arg_sort()):  # in no order that says anything of the ids
            known.setdefault(name, f"anon {len(known) + 1}")
        return ids.replace(known) if known else ids

    def _row_numbers(self, ids: list[str]) -> dict[str, str]:
        if not ids or self.privacy.rows == "none":
            return {}
        rows = self.tables.scan("observations").filter(pl.col("id").is_in(ids)).select("id", "source_row")
        return {name: f"row {place}" for name, place in rows.collect().rows()}

    def _restored(self, query: str) -> str:
        def literal(found: re.Match[str]) -> str:
            name = next((name for name, shown in self._id_stand_ins.items() if shown == found[1]), found[1])
            return "'{}'".format(name.replace("'", "''"))

        return _ID_STAND_IN.sub(literal, self.privacy.restored(query))

    @cached_property
    def _hides_ids(self) -> bool:
        if self.privacy.rows != "ids" or not self._run["id_column"]:
            return self.privacy.rows == "none"
        ids = self.tables.scan("observations").select("id").head(_IDS_TESTED).collect()["id"]
        is_private = is_number_like if names_phones(self._run["id_column"]) else has_contact
        return sum(is_private(name) or has_contact(name) for name in ids) >= _PRIVATE_SHARE * len(ids)

    @cached_property
    def _column_names(self) -> frozenset[str]:
        names = self.tables.scan("features").select("feature").collect()["feature"]
        return frozenset(() if "feature" in self._id_columns else names)

    def _phone_numbers(self) -> list[str]:
        """The values of labels and text features that are named as phone numbers."""
        found: list[str] = []
        labels = self.tables.scan("features").filter(role="label").select("feature").collect()["feature"]
        if named := list(filter(names_phones, labels)):
            rows = self.tables.scan("labels").filter(pl.col("label").is_in(named))
            found += rows.select(pl.col("value").drop_nulls().unique()).collect()["value"].to_list()
        categories = self.tables.scan("fitted_columns").select("source", "category").drop_nulls().collect()
        return found + [category for source, category in categories.rows() if names_phones(source)]


def _store_of(folder: Path) -> Path:
    """A run's first report is written while its folder is still among the store's work in progress."""
    return next((root for root in folder.parents if Layout(root).work in folder.parents), folder.parent.parent)
