"""Queries on a run, whose answers hold nothing private. Findings and figures see the tables only through it."""

import json
import re
from functools import cached_property

import polars as pl

from screeline.report.privacy import MAY_BE_PRIVATE, QUOTED, Privacy, has_contact, is_number_like, names_phones
from screeline.store import RunTables

_IDS_TESTED = 1000
_PRIVATE_SHARE = 0.1  # of ids that are contacts, from which the others are taken for contacts in some odd form
_SPEC_COLUMNS = ("spec", "requested")
_ID_STAND_IN = re.compile(r"'((?:row|anon) \d+)'")


class Screen:
    """A query must call a column of ids `id`, or `item` as `leaves` does. All other text is judged by its look."""

    def __init__(self, tables: RunTables) -> None:
        self._tables = tables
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
        answer = self._tables.sql(self._restored(query))
        if {"topic", "item", "earlier", "later"} <= {*answer.columns}:
            answer = answer.with_columns(self._changed_settings(answer, side) for side in ("earlier", "later"))
        return answer.with_columns(self._screened(column, answer) for column in answer if column.name != "run_id")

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
        suspects = texts.filter(texts.str.contains(MAY_BE_PRIVATE)).unique().sort()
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
        rows = self._tables.scan("observations").filter(pl.col("id").is_in(ids)).select("id", "source_row")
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
        ids = self._tables.scan("observations").select("id").head(_IDS_TESTED).collect()["id"]
        is_private = is_number_like if names_phones(self._run["id_column"]) else has_contact
        return sum(is_private(name) or has_contact(name) for name in ids) >= _PRIVATE_SHARE * len(ids)

    @cached_property
    def _column_names(self) -> frozenset[str]:
        names = self._tables.scan("features").select("feature").collect()["feature"]
        return frozenset(() if "feature" in self._id_columns else names)

    def _phone_numbers(self) -> list[str]:
        """The values of labels and text features that are named as phone numbers."""
        found: list[str] = []
        labels = self._tables.scan("features").filter(role="label").select("feature").collect()["feature"]
        if named := list(filter(names_phones, labels)):
            rows = self._tables.scan("labels").filter(pl.col("label").is_in(named))
            found += rows.select(pl.col("value").drop_nulls().unique()).collect()["value"].to_list()
        categories = self._tables.scan("fitted_columns").select("source", "category").drop_nulls().collect()
        return found + [category for source, category in categories.rows() if names_phones(source)]
