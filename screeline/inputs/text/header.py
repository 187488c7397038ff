"""Finds, in the first rows of a text file or sheet, where the table starts and whether it has a header."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise

from screeline.inputs.names import names_id
from screeline.inputs.text.numbers import GAPS, TRUTHS, UNITS
from screeline.schemas.spec.input import InputSpec

Row = list[str]

_NUMBER = re.compile(
    r"(?:[<>≤≥]=? ?(?=\d*[.,]\d))?"
    r"[-+−(]?(?:[A-Z]{0,2}[$€£¥₹] ?)?[-+−(]?[.,]?\d+(?:[.,'’ \xa0\u202f]\d{3})*(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
    rf"(?:\s?(?:[%$€£¥₹]|{UNITS}))?\)?|[-+]?[iI]nf"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|{UNITS}|[%$€£smhlLKVAWJN]|units?|years?|days?|min|sec|USD|EUR|\w{{1,4}}/\w{{1,4}}")
_CORNERS = {"id", "name", "sample", "gene", "label", "country", "year", "date", "time", "wavelength"}
_COLUMNS_SEEN = 100
_ROWS_SEEN = 60


@dataclass(frozen=True)
class Shape:
    """Where the table lies among the rows."""

    header: int | None  # the row of names
    start: int  # the first row that may hold data
    width: int  # the usual number of fields
    numeric: list[int]  # the columns, among the first few, that hold numbers
    doubtful: bool = False  # the header is numbers, and could be data


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number. This is looser than reading it."""
    cell = cell.strip()
    return bool(_NUMBER.fullmatch(cell)) or cell.lower() in TRUTHS


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a gap."""
    return cell.strip().lower() not in GAPS and not is_number(cell)


def is_blank(row: Row) -> bool:
    """Whether a row holds nothing but separators and spaces."""
    return not any(map(str.strip, row))


def is_comment(row: Row, width: int, numeric: list[int]) -> bool:
    """Whether a row is a comment or a code fence. `#12,3.5` and `#N/A,3.5` are data."""
    if row and row[0].startswith("!") and row[0][1:2].isalpha():  # as in the tables of the Gene Expression Omnibus
        return True
    if not row or not row[0].lstrip().startswith(("#", "//", "```")) or not is_word(row[0]):
        return False
    if len(row) != width or is_blank(row[1:]):
        return True
    return row[0].startswith(("# ", "// ")) and not any(is_number(row[at]) for at in numeric)


def extent(row: Row) -> int:
    """The number of fields up to the last that holds anything."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def usual_width(rows: list[Row]) -> int:
    """The number of fields that most cells' rows have, so that many short title lines do not outvote the table."""
    tally = Counter(len(row) for row in rows)
    return max(tally, key=lambda width: (tally[width] * min(width, 3), width))


def find_shape(rows: list[Row], spec: InputSpec) -> Shape:
    """Settle the layout from the head of a table, which has a row that is not blank."""
    filled = [at for at, row in enumerate(rows) if not is_blank(row)]
    plain = [at for at in filled if not is_comment(rows[at], -1, [])] or filled
    width = usual_width([rows[at] for at in plain])
    full = [at for at in filled if len(rows[at]) == width]
    body = [rows[at][:_COLUMNS_SEEN] for at in full[len(full) // 2 :][-_ROWS_SEEN:]]
    columns = list(zip(*body, strict=True))
    numeric = [at for at, cells in enumerate(columns) if sum(map(is_number, cells)) > sum(map(is_word, cells))]
    live = sum(any(map(str.strip, cells)) for cells in columns)
    judge = _Judge(rows, body, numeric, spec)

    content = [at for at in filled if not is_comment(rows[at], width, numeric)] or filled
    tabular = (at for at in content if len(rows[at]) >= width - 1 and not _is_title(rows[at], live, numeric))
    fitting = content[:1] if spec.skip else list(islice(tabular, _ROWS_SEEN)) or content
    first = fitting[0]
    if spec.header is not None and not spec.header:
        return Shape(None, next((at for at in fitting if len(rows[at]) >= width), first), width, numeric)
    for at in fitting[1:-1]:
        above = [other for other in fitting if first <= other < at]
        if _outranks(rows, at, above, live) and judge.has_names(rows[at], strictly=True):
            first = at
    named = len(rows[first]) != width or judge.has_names(rows[first])
    has_comment = first - 1 in filled and first - 1 not in content
    if not named and has_comment and _is_commented_header(rows[first - 1], width):
        return Shape(first - 1, first, width, numeric)
    if not (named or spec.header or judge.has_numbers_for_names(first)):
        return Shape(None, first, width, numeric)
    below = next((at for at in content if at > first), first)
    has_units = below > first and not spec.transpose and _are_units(rows[below], numeric, live)
    doubtful = not named and bool(rows[first][0].strip()) and not _are_years(judge.over_numbers(rows[first]))
    return Shape(first, (below if has_units else first) + 1, width, numeric, doubtful)


def _is_commented_header(row: Row, width: int) -> bool:
    return row[0].startswith("#") and len(uncommented(row)) == width > 1


def uncommented(row: Row) -> Row:
    """A header without the `# ` that NumPy writes before it."""
    return row[1:] if row[0] == "#" else [row[0].removeprefix("# "), *row[1:]]


def _count(row: Row) -> int:
    """The distinct names that a row offers. A table's corner may be empty."""
    return len({cell.strip() for cell in row[1:_COLUMNS_SEEN]} - {""}) + 1


def _is_title(row: Row, live: int, numeric: list[int]) -> bool:
    cells = [(at, cell) for at, cell in enumerate(row[:_COLUMNS_SEEN]) if cell.strip()]
    if any(at in numeric and not is_word(cell) for at, cell in cells) and (len(cells) > 2 or not is_word(cells[0][1])):
        return False
    return (len(cells) <= 2 and live > 2 * len(cells)) or (live == 2 and len(row) > 1 and extent(row) == 1)


def _outranks(rows: list[Row], at: int, above: list[int], live: int) -> bool:
    """Whether the rows above this one can all be titles, export details or names of groups of columns."""
    count = _count(rows[at])
    if count < min(live, 2):
        return False
    if all(_count(rows[other]) < count or rows[other][0].strip().endswith(":") for other in above):
        return True
    if all(rows[other][0] == "#" for other in above) and is_word(rows[at][0]):  # a comment, split at its spaces
        return True
    return live <= 2 and len(above) <= 10 and is_blank(rows[at - 1]) and all(rows[other] != rows[at] for other in above)


def _are_units(row: Row, numeric: list[int], live: int) -> bool:
    cells = [row[at].strip() for at in numeric if at < len(row)]
    if any(map(is_number, row[:_COLUMNS_SEEN])):
        return False
    words = [cell for cell in cells if is_word(cell)]
    if not words:  # a rule under the header, or a dash for each column that has no unit
        marks = {cell.strip() for cell in row}
        return all(mark.startswith("---") for mark in marks - {""}) or (live > len(numeric) and marks == {"", "-"})
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in words) >= len(words)


@dataclass(frozen=True)
class _Judge:
    """Tells a row of names from a row of data, by comparing it with rows that are surely data."""

    rows: list[Row]
    body: list[Row]
    numeric: list[int]
    spec: InputSpec

    def has_names(self, row: Row, *, strictly: bool = False) -> bool:
        """Whether the row has words where the data has numbers. Strictly, it has nothing else there but years."""
        cells = self.over_numbers(row)
        words, numbers = [cell for cell in cells if is_word(cell)], [cell for cell in cells if is_number(cell)]
        real_words = [word for word in words if not re.match(r"[<>~]|\d", word)]
        if strictly:
            return (bool(real_words) and not numbers) or (
                len(numbers) > 1 and _are_years(numbers) and self._unlike(row)
            )
        known = {self.spec.id, *(self.spec.features or ()), *(self.spec.labels or ()), *self.spec.named_categorical}
        if any(cell.strip() in known and is_word(cell) for cell in row[:_COLUMNS_SEEN]) and not self.spec.transpose:
            return True
        if self._has_odd_names(cells):
            return True
        if not self.numeric and self._is_like_the_rest(row):
            return False
        if (
            not self.numeric
            or row[0].strip().lower() in _CORNERS
            or (names_id(row[0]) and not re.search(r"\d", row[0]))
        ):
            return True
        if words and len(words) >= len(numbers) and (real_words or not numbers):
            return True
        return (
            bool(real_words)
            and (all(cell.isdigit() for cell in numbers) or words[0] == row[0].strip())
            and self._unlike(row)
        )

    def has_numbers_for_names(self, at: int) -> bool:
        """Whether a row of numbers is a header: years, wavelengths, or 0, 1, 2."""
        row = self.rows[at]
        cells = [cell for cell in self.over_numbers(row) if cell]
        below = next((other for other in self.rows[at + 1 :] if len(other) == len(row)), None)
        if below is None or not cells or not all(map(is_number, cells)) or len(set(cells)) < len(cells):
            return False
        firsts = [other[0].strip() for other in self.body if other is not row]
        if not row[0].strip() and all(firsts) and len(set(firsts)) == len(firsts) and not any("." in c for c in firsts):
            return 0 not in self.numeric or _even_steps(_floats(firsts)) or bool(self.spec.dissimilarity)
        if self.spec.dissimilarity:  # the first cell below a header is on the diagonal
            return _floats(self.over_numbers(below)[:1]) == [0] and _floats(cells[1:2]) != [0]
        if _are_years(cells):
            near = any(1000 < value < 3000 for other in self.body for value in _floats(self.over_numbers(other)))
            close = len(cells) > 1 and all(abs(b - a) <= 10 for a, b in pairwise(_floats(cells)))
            return self._unlike(row) and (not near or close or len(cells) > 3)
        return self._unlike(row) and self._stands_out(row, cells)

    def _has_odd_names(self, cells: list[str]) -> bool:
        """Names that could be cells, such as Na, missing or inf, above columns of digits."""
        if not all(map(str.isalpha, cells)) or len(set(cells)) < len(cells) or cells in ([], ["NA"], ["NaN"], ["nan"]):
            return False
        return not any(cell.lower() in TRUTHS for other in self.body for cell in self.over_numbers(other))

    def _is_like_the_rest(self, row: Row) -> bool:
        """In a table of words: whether the row repeats a word, as no header does, and each is found further down."""
        cells = row[:_COLUMNS_SEEN]
        below = zip(*(other for other in self.rows if len(other) == len(row) and other != row), strict=True)
        return len(set(cells)) < len(cells) and all(cell in column for cell, column in zip(cells, below, strict=False))

    def _stands_out(self, row: Row, cells: list[str]) -> bool:
        values = _floats(cells)
        whole = all(cell.isdigit() for cell in cells)
        others = [cell for other in self.body for cell in self.over_numbers(other) if is_number(cell)]
        among_fractions = whole and sum(cell.lstrip("-").isdigit() for cell in others) < 0.02 * len(others)
        if values == list(range(len(cells))) and len(cells) > 1:
            return among_fractions or len(cells) > 3
        if len(cells) > 2 and _even_steps(values) and (len(cells) > 5 or among_fractions):
            return True
        if len(values) > 11 and _monotonic(values):
            return True
        # "gene" above g1, g2, g3
        corner = is_word(row[0]) and not re.search(r"\d", row[0]) and 0 not in self.numeric
        numbered = all(re.search(r"\d", other[0]) for other in self.body)
        return corner and ((numbered and whole) or (among_fractions and len(cells) > 2))

    def over_numbers(self, row: Row) -> list[str]:
        """The row's cells in the numeric columns."""
        return [row[at].strip() for at in self.numeric if at < len(row)]

    def _unlike(self, row: Row) -> bool:
        """Whether the order or the years in this row's numbers set it apart from the data."""
        cells = [cell for cell in self.over_numbers(row) if is_number(cell)]
        others = [self.over_numbers(other) for other in self.body if other != row[:_COLUMNS_SEEN]]
        if _are_years(cells):
            return 2 * sum(map(_are_years, others)) <= len(others)
        values = _floats(cells)
        if len(values) > 2 and _even_steps(values):
            return not any(_even_steps(_floats(other)) for other in others)
        if len(values) > 11 and _monotonic(values):
            return not any(_monotonic(_floats(other)) for other in others)
        return bool(others) and (is_word(row[0]) or values == list(range(len(values))))


def _floats(cells: list[str]) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in cells if re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell)]


def _are_years(cells: list[str]) -> bool:
    return (
        bool(cells)
        and all(re.fullmatch(r"(1[789]|20)\d\d|2100", cell) for cell in cells)
        and _monotonic(_floats(cells))
    )


def _monotonic(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def _even_steps(values: list[float]) -> bool:
    return len({round(b - a, 9) for a, b in pairwise(values)} - {0}) == 1 and _monotonic(values)
