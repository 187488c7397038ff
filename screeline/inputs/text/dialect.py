"""The encoding and the separator of a text file."""

import csv
import io
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from screeline.errors import InputError
from screeline.inputs.limits import MOST_COLUMNS, check_shape
from screeline.inputs.text.header import Row, is_number, usual_width

if TYPE_CHECKING:
    from _csv import Reader

_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
    "big5hkscs",
    "cp1253",
    "iso8859-7",
]
_EVIDENCE = 200_000
_SEPARATORS = "\t;|, "  # a file that has the earlier ones throughout seldom has them by chance
_LONGEST_LINE = 400 * MOST_COLUMNS
_limit_lock = threading.Lock()
_callers_limits: list[int] = []  # reads may overlap on threads; the last to end puts the first limit back


def as_utf8(name: str, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The content as UTF-8 with no byte-order mark, and the encoding that it had."""
    if encoding in (None, "utf-8") and content.isascii() and b"\0" not in content[:4]:
        return content, "utf-8"
    if encoding is None:
        import chardet

        evidence = _evidence(content)
        encoding = chardet.detect(evidence, max_bytes=len(evidence), include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise InputError(f"{name} is not text, nor in any format that screeline reads. Save it as CSV.")
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode(), encoding.lower().removesuffix("-sig")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{name}, line {line}: this is not {encoding} text. Give its encoding, such as --input.encoding cp1252."
        ) from None


def _evidence(content: bytes) -> bytes:
    """The words that are not ASCII, however late they come. Columns of digits would drown them."""
    if b"\0" in content[:6] or content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return content[:_EVIDENCE]
    first = int(np.argmax(np.frombuffer(content, np.int8) < 0))
    words = re.split(rb'[\s,;"]+', content[max(first - 50, 0) : first + _EVIDENCE])
    return b" ".join(word for word in words if not word.isascii())


def lines_of(name: str, content: bytes) -> Iterator[str]:
    """The lines, whatever ends them."""
    stream = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    while line := stream.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"{name} has a line of over {_LONGEST_LINE:,} characters, which is the limit for a row.")
        if len(line) > MOST_COLUMNS:
            check_shape(name, 1, max(map(line.count, _SEPARATORS[:-1])) + 1)
        yield line.replace("\0", "").replace("\x1a", "")  # padding, and the end mark of DOS


@contextmanager
def long_fields() -> Iterator[None]:
    """The csv module's limit on a field is the whole process's, so it is raised only while a file is read."""
    with _limit_lock:
        _callers_limits.append(csv.field_size_limit(_LONGEST_LINE))
    try:
        yield
    finally:
        with _limit_lock:
            csv.field_size_limit(_callers_limits.pop())


def split(lines: Iterable[str], separator: str, *, strict: bool) -> "Reader":
    """Lines to fields. Any run of spaces and tabs is one separator where the separator is a space."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(lines: Iterator[str]) -> str:
    """The separator that gives rows of one length, with numbers in them."""
    head, size = [], 0
    for line in lines:
        if declared := re.fullmatch(r'"?sep=(.)"?\s*', line):
            return declared[1]
        if line.strip() and not line.startswith(("# ", "##", "```", "!")):
            head.append(line)
            size += len(line)
        if len(head) >= 200 or (size > 200_000 and len(head) > 4):
            break
    body = head[len(head) // 2 :]
    splits = {mark: list(split(head, mark, strict=False)) for mark in _SEPARATORS if any(mark in line for line in body)}
    scores = {mark: score for mark, rows in splits.items() if (score := _score(rows))}
    if " " in scores:
        scores = (
            {" ": scores[" "]} if _spaces_win(splits[" "], scores) else {m: s for m, s in scores.items() if m != " "}
        )
    best = max(scores, key=scores.__getitem__, default=",")
    if best in ", " and best in splits and _is_one_column(head, splits[best]):
        return ";"
    return best


def _score(rows: list[Row]) -> tuple[bool, float] | None:
    width = usual_width(rows[len(rows) // 2 :])
    if width < 2:
        return None
    fitting = [row for row in rows if len(row) == width]
    numbers = any(is_number(cell) for row in fitting[-20:] for cell in row[:50] + row[-1:])
    return numbers, len(fitting) / len(rows)


def _spaces_win(rows: list[Row], scores: dict[str, tuple[bool, float]]) -> bool:
    """Spaces are everywhere in text, so they separate the fields only if nothing else does nearly as well."""
    numbers, regular = scores[" "]
    if not numbers:
        return len(scores) == 1 and regular == 1
    body = [row[:50] for row in rows[len(rows) // 2 :] if row]
    if all(any(cell.endswith(tuple(";|,")) for cell in row) for row in body):
        return False
    rivals = {mark for mark, score in scores.items() if mark != " " and score > (True, regular - 0.2)}
    return not rivals or (rivals == {","} and all(is_number(cell) for row in body for cell in row if "," in cell))


def _is_one_column(lines: list[str], rows: list[Row]) -> bool:
    """Whether one name stands above numbers such as 1,5. R's row names would count 1, 2, 3."""
    counted = [row[0] for row in rows[1:]] == [str(at) for at in range(1, len(rows))]
    split_lines = [line for line, row in zip(lines[1:], rows[1:], strict=False) if len(row) > 1]
    return (
        len(rows[0]) == 1
        and not is_number(lines[0])
        and not counted
        and bool(split_lines)
        and all(map(is_number, split_lines))
    )
