"""Rows as an Excel workbook, in which text stays text."""

import io
from datetime import date, time
from decimal import Decimal
from typing import Any

import polars as pl
import xlsxwriter

from screeline.errors import QueryError

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_575, 16_384, 32_767
_LARGEST_WHOLE = 10**15  # Excel keeps 15 digits, and an id must keep all of its own


def workbook(frame: pl.DataFrame) -> bytes:
    """One sheet, with the names in a frozen first row."""
    longest = max((column.str.len_chars().max() or 0 for column in frame if column.dtype == pl.String), default=0)
    if len(frame) > _MOST_ROWS or frame.width > _MOST_COLUMNS or longest > _LONGEST_TEXT:  # type: ignore[operator]
        raise QueryError(
            f"A sheet holds at most {_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and {_LONGEST_TEXT:,} characters "
            "in a cell, and this table has more. Save it as .csv or .parquet."
        )
    file = io.BytesIO()
    with xlsxwriter.Workbook(
        file, {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    ) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        looks = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        formats = [book.add_format({"num_format": looks.get(kind.base_type(), "General")}) for kind in frame.dtypes]
        sheet.freeze_panes(1, 0)
        for place, name in enumerate(frame.columns):
            sheet.set_column(place, place, min(max(len(name) + 2, 12), 40))
            sheet.write_string(0, place, name, bold)
        for row, values in enumerate(frame.iter_rows(), 1):
            for place, value in enumerate(values):
                if _is_native(value):
                    sheet.write(row, place, value, formats[place])
                elif value is not None:  # `write` would take some texts for formulas or links
                    sheet.write_string(row, place, str(value))
    return file.getvalue()


def _is_native(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return abs(float(value)) < _LARGEST_WHOLE
    return isinstance(value, float | time) or (isinstance(value, date) and value.year >= 1900)
