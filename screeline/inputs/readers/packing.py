"""Unpacks a compressed file, or a zip of one table."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from screeline.errors import InputError
from screeline.inputs.limits import check_expansion
from screeline.inputs.names import listed

_UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NO_TABLE = re.compile(r"__MACOSX/.*|.*/|(.*/)?(\..*|(readme|licen[cs]e).*|.*\.(md|pdf|names|html?))", re.IGNORECASE)
_OTHER_ZIPS = {"word/": "a Word document", "ppt/": "a PowerPoint file", "Index/": "a Numbers or Pages document"}
_PIECE = 1 << 24


def unpacked(name: str, content: bytes) -> bytes:
    """What the file holds: its own content, if it is not packed."""
    try:
        if (stream := _opened(name, content)) is None:
            return content
        return drained(stream, lambda size: check_expansion(name, len(content), size))
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is compressed, but damaged or cut short: {error}. Fetch it again.") from None
    except RuntimeError:
        raise InputError(f"{name} needs a password, or is packed in an unusual way. Unpack it first.") from None


def drained(stream: Any, check: Callable[[int], None]) -> bytes:
    """All of a stream. `check` sees each size before it is reached."""
    content = io.BytesIO()
    while piece := stream.read(_PIECE):
        check(content.tell() + len(piece))
        content.write(piece)
    return content.getvalue()


def _opened(name: str, content: bytes) -> Any:
    if not content.startswith(b"PK\x03\x04"):
        return next(
            (unpack(io.BytesIO(content)) for start, unpack in _UNPACKERS.items() if re.match(start, content)), None
        )
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = archive.namelist()
    if _WORKBOOK_PARTS.intersection(members):
        return None
    for folder, kind in _OTHER_ZIPS.items():
        if any(member.startswith(folder) for member in members):
            raise InputError(f"{name} is {kind}, which screeline does not read. Save its table as xlsx or CSV.")
    tables = [member for member in members if not _NO_TABLE.fullmatch(member)]
    if len(tables) != 1:
        raise InputError(f"{name} is a zip of {listed(members)}, not of one table. Unpack it, and give one file.")
    return archive.open(tables[0])
