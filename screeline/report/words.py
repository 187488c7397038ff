"""Numbers, names and lists as they are written in sentences."""

from collections.abc import Iterable
from unicodedata import east_asian_width


def number(value: float) -> str:
    """Three significant digits, but every digit of a whole part that is easy to read."""
    text = f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
    return text.replace("-", "−", value < 0)


def percent(share: float) -> str:
    """A share that never rounds to none or all unless it is."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{min(share, 0.999):.1%}" if 0 < share < 0.0095 or 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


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


def listed(items: Iterable[str], most: int = 4, total: int | None = None) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    items = list(items)
    shown = items[:most]
    if more := (total or len(items)) - len(shown):
        shown.append(f"{more:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def method_name(method: str) -> str:
    """A method of clustering, as prose names it."""
    return {"kmeans": "K-means", "ward": "Ward linkage"}.get(method, f"{method} linkage")


def sentence(text: str) -> str:
    """Our own words, with a capital letter."""
    return text[:1].upper() + text[1:]
