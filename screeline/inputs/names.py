"""What a column's name says about it, and how messages list names."""

import re
from collections.abc import Iterable, Sequence
from itertools import count

import polars as pl

from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec

_THING = (
    "account|case|client|cust|customer|emp|employee|invoice|item|member|order|participant|passenger|patient|person|"
    "product|record|respondent|row|sample|serial|store|student|subject|ticket|transaction|user"
)
_PERSON = "subject|patient|participant|respondent"
_ID = re.compile(rf"(.* )?(id|uuid|guid|identifier)|id .*|({_THING}) ?(id|no|nr|num|number|key)|row ?names?|{_PERSON}")
_CODE = re.compile(r"(?!.*\bof\b)(.* )?(code|zip|zipcode|postcode|fips|sku|isbn)")
_COUNTER = re.compile(r"|x|n|no|nr|num|number|s no|sl no|sr no|index|idx|row|obs|rank|case|seq|level 0")
YEAR_WORDS = "years?|yr|yyyy|fy|season|cohort|vintage|ann[eé]e|a[nñ]o|anno|jahr|jaar|rok|år|год|年"
_YEAR = re.compile(rf".*\b({YEAR_WORDS})\b.*")
_PROSE = re.compile(r"(.* )?(comments?|notes?|remarks?|description|text|review|feedback)")
_LIBRARY_INDEX = re.compile(r"(?i:row[._ ]?names?)|Unnamed: 0|__index_level_0__|\.\.\.1")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
# One cheap search passes over nearly all the names of a wide table.
_MAY_BE_SPECIAL = re.compile(f"id|n[oru]|key|name|code|zip|fips|sku|isbn|{_PERSON}", re.IGNORECASE)


def words_of(name: str) -> str:
    """A name as lower-case words with spaces between: `order date` for `OrderDate` or `order_date`."""
    return _WORD_BREAK.sub(" ", name).strip().lower()


def names_id(name: str) -> bool:
    """`ID`, `ID#`, `customer_id`, `PassengerId`; but not `acid`."""
    return bool(_MAY_BE_SPECIAL.search(name) and _ID.fullmatch(words_of(name)))


def names_code(name: str) -> bool:
    """An id, or digits that are no amount, such as `zip`."""
    return bool(_MAY_BE_SPECIAL.search(name) and (_ID.fullmatch(words := words_of(name)) or _CODE.fullmatch(words)))


def names_counter(name: str) -> bool:
    """`No.`, `#`, `index`."""
    return bool(_COUNTER.fullmatch(words_of(name)))


def names_year(name: str) -> bool:
    """`year`, `YearBuilt`."""
    return bool(_YEAR.fullmatch(words_of(name)))


def names_prose(name: str) -> bool:
    """`notes`, `description`."""
    return bool(_PROSE.fullmatch(words_of(name)))


def is_unnamed(name: str) -> bool:
    """No name, or the one that pandas or R makes up for saved row names."""
    return not name or bool(_LIBRARY_INDEX.fullmatch(name))


def kept_as_written(names: Sequence[str], spec: InputSpec, also: Iterable[int] = ()) -> set[int]:
    """The places of the columns whose text may matter even if it reads as a number. A named feature is a number."""
    likely = {*also, *([0] if is_unnamed(names[0]) else [])}
    # The columns of a dissimilarity matrix are named after its rows, which may be called anything.
    maybe = pl.Series(names[:1] if spec.dissimilarity else names).str.contains(f"(?i){_MAY_BE_SPECIAL.pattern}")
    likely |= {at for at in maybe.arg_true() if names_code(names[at])}
    asked, numeric = spec.named_as_text, {*(spec.features or ())}
    final, _ = distinct(names)
    return {at for at, name in enumerate(final) if name in asked or (at in likely and name not in numeric)}


def positions(length: int) -> list[str]:
    """The names of columns that have none: 1, 2, 3."""
    return [str(at) for at in range(1, length + 1)]


def distinct(names: Sequence[str]) -> tuple[list[str], list[Notice]]:
    """Name the nameless after their place, and number the repeats of a name."""
    if all(names) and len(set(names)) == len(names):
        return list(names), []
    taken, seen, result, renamed = set(names), dict[str, int](), [], []
    for at, name in enumerate(names, 1):
        new = name or f"column_{at}"
        if name in seen if name else new in taken:
            stem = new
            seen[name] = next(number for number in count(seen.get(name, 1) + 1) if f"{stem}_{number}" not in taken)
            new = f"{stem}_{seen[name]}"
            renamed.append(new)
        seen.setdefault(name, 1)
        taken.add(new)
        result.append(new)
    message = f"Some column names repeat. The repeats are now called {listed(renamed)}."
    return result, [Notice("repeated_names", message)] if renamed else []


def quoted(text: object) -> str:
    """A user's text for a message: on one line, of bounded length, with no control character."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text)[:81])
    return f'"{shown[:77]}..."' if len(shown) > 80 else f'"{shown}"'


def listed(items: Iterable[object], total: int | None = None, most: int = 10) -> str:
    """The first few items, and how many more there are. Text is quoted."""
    items = list(items)
    shown = [quoted(item) if isinstance(item, str) else str(item) for item in items[:most]]
    more = (total or len(items)) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")
