"""Reads the sheet of a workbook that holds the table."""

import io
import re
import zipfile
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Literal

import polars as pl

from screeline.core.runtime.memory import check_memory
from screeline.errors import InputError
from screeline.inputs.cells import Cells, stacked
from screeline.inputs.limits import check_expansion, check_shape
from screeline.inputs.names import listed, quoted
from screeline.inputs.readers.entries import Format
from screeline.inputs.text.rows import gather, read_head
from screeline.schemas.spec.input import InputSpec

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_CELL_COLUMN = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})\d+"[^>]*(?<!/)>')
_CELL_ROW = re.compile(rb'<(?:\w+:)?c [^>]*?r="[A-Z]{1,3}(\d+)"[^>]*(?<!/)>')
_BYTES_A_CELL = 150  # the reader's grid, and the views that are taken of it


def _read(name: str, content: bytes, spec: InputSpec) -> Cells:
    """Read `input.sheet`, or else the visible sheet that has the most numbers."""
    import fastexcel

    try:
        if content.startswith(b"PK"):
            _check_size(name, content)
        book = fastexcel.read_excel(content)
        if spec.sheet is not None and spec.sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {quoted(spec.sheet)}. Its sheets are {listed(book.sheet_names)}.")
        numbers = {
            sheet: _load(book, sheet, "float", spec) for sheet in ([spec.sheet] if spec.sheet else book.sheet_names)
        }
        counts = {sheet: len(cells) - cells.null_count() for sheet, (cells, _) in numbers.items()}
        sheet = max(counts, key=lambda sheet: (counts[sheet], len(numbers[sheet][0])))
        table = _as_text(book, sheet, *numbers[sheet], spec)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, pl.exceptions.PanicException, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as a workbook: {reason}. Save it again as xlsx or CSV.") from None
    rows = ((line, list(row)) for line, row in enumerate(table.iter_rows(), 1))
    head = read_head(name, rows, spec)
    cells = gather(head, chain(head.data, rows))
    if rivals := [other for other, count in counts.items() if other != sheet and count > max(5, counts[sheet] / 50)]:
        message = (
            f"Sheet {quoted(sheet)} was read, as it has the most numbers. For {listed(rivals)}, give --input.sheet."
        )
        cells = cells.noting("sheet_chosen", message)
    return replace(cells, layout=cells.layout | {"sheet": sheet})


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
    is_number = pl.col("number").is_not_null() & pl.col("flag").is_not_null() & ~pl.col("text").is_in(["true", "false"])
    exact = (
        pl.col("number")
        .cast(pl.String)
        .str.strip_suffix(".0")
        .str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0")  # so that 1.234 cannot be taken for thousands
        .str.replace(".", spec.decimal or ".", literal=True)
    )
    written = pl.col("text").str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    text = pl.DataFrame(views).select(pl.when(is_number).then(exact).otherwise(written).fill_null("")).to_series()
    columns = [text.slice(start, height).alias(str(start)) for start in range(0, len(text), height)]
    return pl.DataFrame(columns)


def _check_size(name: str, content: bytes) -> None:
    """The reader allocates the whole rectangle around a sheet's cells, however few they are."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_expansion(name, len(content), sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                xml = archive.read(member)
                rows = max(map(int, set(_CELL_ROW.findall(xml))), default=0)
                letters = max(set(_CELL_COLUMN.findall(xml)), key=lambda found: (len(found), found), default=b"")
                columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
                check_shape(name, rows, columns)
                check_memory(name, rows * columns * _BYTES_A_CELL)


FORMAT = Format("a workbook", lambda content: content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")), _read)
