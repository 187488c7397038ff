"""Numbers, names and lists as they are written in sentences."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from unicodedata import east_asian_width


def number(value: float, difference: float = 0) -> str:
    """Three significant digits, or more to show a whole part, or to tell it from a number that differs so much."""
    digits = 3
    if abs(value) < 1e-9 * abs(difference):  # a zero, but for the rounding in undoing the scaling
        value = 0
    if value and difference:
        digits = min(max(digits, 1 + _magnitude(value) - _magnitude(difference)), 7)
    whole = 10**digits - 0.5 <= abs(value) < 1e9
    text = f"{value:,.0f}" if whole else f"{value + 0.0:,.{digits}g}"
    return text.replace("-", "−", value < 0)


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def percent(share: float) -> str:
    """A share that never rounds to none or all unless it is."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{min(share, 0.999):.1%}" if 0 < share < 0.0095 or 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def day(moment: datetime) -> str:
    """`4 January 2027`."""
    return f"{moment.day} {moment:%B %Y}"


def cells(text: str) -> int:
    """The columns that text takes in a terminal."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def clipped(name: str, most: int = 40) -> str:
    """A user's text on one line of at most so many columns. It loses its middle, as long names often differ last."""
    if not name.isprintable():
        name = "".join(letter if letter.isprintable() else " " for letter in name)
    if cells(name) <= most:
        return name
    kept = most - 1
    while cells(short := f"{name[: kept - kept // 3]}…{name[len(name) - kept // 3 :]}") > most:
        kept -= 1
    return short


def named(name: str, most: int = 40) -> str:
    """A column's name in a sentence, quoted if it would read as a number or as a word such as "a"."""
    return f'"{clipped(name, most)}"' if len(name) < 2 or not any(map(str.isalpha, name)) else clipped(name, most)


def contrast(mark: Mapping[str, Any]) -> tuple[str, str]:
    """A cluster's figure and that of all rows, from a row of `cluster_features`: its medians, or else its means."""
    own, overall = (
        (mark["mean"], mark["overall_mean"]) if mark["median"] is None else (mark["median"], mark["overall_median"])
    )
    difference = own - overall if abs(mark["effect"]) > 0.1 else 0
    return number(own, difference), number(overall, difference)


def listed(items: Iterable[str], most: int = 4, total: int | None = None) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    items = list(items)
    shown = items[:most]
    if more := (total or len(items)) - len(shown):
        shown.append(f"{more:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def sentence(text: str) -> str:
    """Our own words, with a capital letter."""
    return text[:1].upper() + text[1:]
