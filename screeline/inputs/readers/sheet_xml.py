"""What the XML of an xlsx workbook says and fastexcel does not: merged ranges, and formulas with no saved value."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

from screeline.core.runtime.memory import check_memory
from screeline.inputs.limits import check_expansion, check_shape

Place = tuple[int, int]  # row and column, from 0

_CELL_COLUMN = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})\d+"[^>]*(?<!/)>')
_CELL_ROW = re.compile(rb'<(?:\w+:)?c [^>]*?r="[A-Z]{1,3}(\d+)"[^>]*(?<!/)>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)"')
# A formula whose value is the empty text has the type "str".
_UNSAVED = re.compile(
    rb'<(?:\w+:)?c (?![^>]*t="str")[^>]*?r="([A-Z]{1,3})(\d+)"[^>]*>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)\s*'
    rb"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
)
# fastexcel refuses a whole workbook for an error that is newer than these.
_NEW_ERROR = re.compile(
    rb'(t="e"[^>]*>(?:\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>))?\s*<(?:\w+:)?v>)'
    rb"(?!#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)<)[^<]*"
)
_BYTES_A_CELL = 150  # the reader's grid, and the views that are taken of it


@dataclass(frozen=True)
class Marks:
    """The cells of a sheet that read as empty, though they are not."""

    merged: list[tuple[Place, Place]] = field(default_factory=list)  # the first and last cell of each range
    unsaved: list[Place] = field(default_factory=list)


def inspected(name: str, content: bytes) -> tuple[bytes, dict[str, Marks] | None]:
    """The workbook as fastexcel can read it, and the marks of each sheet; None for them if it is no xlsx."""
    if not content.startswith(b"PK"):
        return content, None
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_expansion(name, len(content), sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            return content, None
        marks, mended = {}, {}
        for sheet, member in _sheets(archive).items():
            xml = archive.read(member)
            _check_size(name, xml)
            unsaved = _UNSAVED.findall(xml) if b"f>" in xml else []
            merged = [(_place(*ends[:2]), _place(*ends[2:])) for ends in _MERGED.findall(xml)]
            marks[sheet] = Marks(merged, [_place(*cell) for cell in unsaved])
            if b't="e"' in xml and _NEW_ERROR.search(xml):
                mended[member] = _NEW_ERROR.sub(rb"\1#N/A", xml)
        return _with_members(archive, mended) if mended else content, marks


def reference(place: Place) -> str:
    """A cell as a spreadsheet names it, such as C4."""
    row, column = place
    letters = ""
    while column >= 0:
        letters, column = chr(65 + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """The member that holds each sheet."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links}
    return {
        sheet.get("name", ""): f"xl/{targets[link]}"
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link in targets
    }


def _place(letters: bytes, row: bytes) -> Place:
    return int(row) - 1, sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _check_size(name: str, xml: bytes) -> None:
    """The reader allocates the whole rectangle around a sheet's cells, however few they are."""
    last_row = max(set(_CELL_ROW.findall(xml)), key=int, default=b"0")
    letters = max(set(_CELL_COLUMN.findall(xml)), key=lambda found: (len(found), found), default=b"")
    rows, columns = (last + 1 for last in _place(letters, last_row))
    check_shape(name, rows, columns)
    check_memory(name, rows * columns * _BYTES_A_CELL)


def _with_members(archive: zipfile.ZipFile, members: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as copy:
        for member in archive.namelist():
            copy.writestr(member, members.get(member) or archive.read(member))
    return content.getvalue()
