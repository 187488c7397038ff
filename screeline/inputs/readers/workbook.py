"""Reads the sheet of a workbook that holds the table."""

import zipfile
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Literal

import polars as pl

from screeline.errors import InputError
from screeline.inputs.cells import Cells, stacked
from screeline.inputs.names import listed, quoted
from screeline.inputs.readers.entries import Format
from screeline.inputs.readers.sheet_xml import Marks, Place, inspected, reference
from screeline.inputs.text.header import Row, is_number
from screeline.inputs.text.rows import Head, gather, read_head
from screeline.schemas.spec.input import InputSpec

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_NIGHT = r"^1899-12-3[01] "  # a time with no date; from 24 hours on, a duration reads as a day of January 1900
_LONG_DURATION = r"^1900-01-0([1-9]) (\d\d:\d\d:\d\d.*)$"


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    """Read `input.sheet`, or else the visible sheet that has the most numbers."""
    import fastexcel

    try:
        content, marks = inspected(name, content)
        book = fastexcel.read_excel(content)
        if spec.sheet is not None and spec.sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {quoted(spec.sheet)}. Its sheets are {listed(book.sheet_names)}.")
        numbers = {
            sheet: _load(book, sheet, "float", spec) for sheet in ([spec.sheet] if spec.sheet else book.sheet_names)
        }
        counts = {sheet: len(cells) - cells.null_count() for sheet, (cells, _) in numbers.items()}
        sheet = max(counts, key=lambda sheet: (counts[sheet], len(numbers[sheet][0])))
        table = _as_text(book, sheet, *numbers[sheet], spec)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, pl.exceptions.PanicException, KeyError, SyntaxError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as a workbook: {reason}. Save it again as xlsx or CSV.") from None
    grid = [list(row) for row in table.iter_rows()]
    own = (marks or {}).get(sheet, Marks())
    spread = _spread_merged(grid, own)
    rows = enumerate(grid, 1)
    head = read_head(name, rows, spec)
    cells = gather(head, chain(head.data, rows))
    lines = set(() if cells.lines is None else cells.lines.tolist())
    _refuse_unsaved(head, [place for place in own.unsaved if place[0] + 1 in lines], grid, spec)
    if ranges := [f"{reference(first)}:{reference(last)}" for first, last in spread if first[0] + 1 in lines]:
        cells = cells.noting("merged_cells", f"Each merged range has its value in all of its cells: {listed(ranges)}.")
    if marks is None and (cells.text == "").any():
        advice = "If it has merged ranges, save it as xlsx."
        cells = cells.noting("merged_cells", f"In this kind of workbook, a merged cell reads as a gap. {advice}")
    if rivals := [other for other, count in counts.items() if other != sheet and count > max(5, counts[sheet] / 50)]:
        message = (
            f"Sheet {quoted(sheet)} was read, as it has the most numbers. For {listed(rivals)}, give --input.sheet."
        )
        cells = cells.noting("sheet_chosen", message)
    return replace(cells, layout=cells.layout | {"sheet": sheet})


def _spread_merged(grid: list[Row], marks: Marks) -> list[tuple[Place, Place]]:
    """Give all the cells of each merged range its value, unless it is a title or a note, which has a row to itself."""
    spread = []
    for (top, left), (bottom, right) in marks.merged:
        value = grid[top][left] if top < len(grid) and left < len(grid[top]) else ""
        if value and sum(map(bool, grid[top])) > 1:
            spread.append(((top, left), (bottom, right)))
            for row in grid[top : bottom + 1]:
                row[left : right + 1] = [value] * len(row[left : right + 1])
    return spread


def _refuse_unsaved(head: Head, places: list[Place], grid: list[Row], spec: InputSpec) -> None:
    """A formula that was never calculated reads as a gap, which would be filled. A closing row of totals may stay."""
    for row, column in places:
        name = head.names[column] if column < len(head.names) else ""
        unused = name in spec.exclude or (
            spec.features is not None and name not in (*spec.features, *spec.named_as_text)
        )
        if not unused and (row + 1 < len(grid) or any(map(is_number, grid[row]))):
            raise InputError(
                f"{head.name}, cell {reference((row, column))}, column {quoted(name)}: the formula has no saved value. "
                "Open the workbook in a spreadsheet and save it, or leave the column out with input.exclude."
            )


def _load(
    book: "ExcelReader", sheet: str, dtype: Literal["float", "string", "boolean"], spec: InputSpec
) -> tuple[pl.Series, int]:
    """A sheet's cells, column after column, and its height. A hidden sheet is empty unless it was asked for."""
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
    if not loaded.width or (loaded.visible != "visible" and spec.sheet is None):
        return stacked([]), 0
    return stacked(loaded.to_polars().get_columns()), loaded.height


def _as_text(book: "ExcelReader", sheet: str, numbers: pl.Series, height: int, spec: InputSpec) -> pl.DataFrame:
    """Every cell as text that reads back as the same value.

    fastexcel rounds a number to nine decimals when it makes text of it, and reads the text 007 as the number 7.
    Only its boolean view, where text is null, tells the two apart.
    """
    if not height:
        return pl.DataFrame()
    views = {
        "number": numbers,
        "text": _load(book, sheet, "string", spec)[0],
        "flag": _load(book, sheet, "boolean", spec)[0],
    }
    numeric = pl.col("number").is_not_null() & pl.col("flag").is_not_null() & ~pl.col("text").is_in(["true", "false"])
    exact = (
        pl.col("number")
        .cast(pl.String)
        .str.strip_suffix(".0")
        .str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0")  # so that 1.234 cannot be taken for thousands
        .str.replace(".", spec.decimal or ".", literal=True)
    )
    written = pl.col("text").str.replace(r"^((?:19|2\d)\d\d-\d\d-\d\d) 00:00:00$", "${1}")
    written = written.str.replace(_NIGHT, "").str.replace(_LONG_DURATION, "${1} days ${2}")
    text = pl.DataFrame(views).select(pl.when(numeric).then(exact).otherwise(written).fill_null("")).to_series()
    columns = [text.slice(start, height).alias(str(start)) for start in range(0, len(text), height)]
    return pl.DataFrame(columns)


FORMAT = Format("a workbook", lambda content: content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")), _read)
