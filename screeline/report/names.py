"""Long names made short, so that different names never read the same."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from screeline.report.words import cells, clipped, named

_WORD_SO_FAR = re.compile(r"[^\W_]{1,12}$")  # of a longer word, only where it differs is kept
_LEAST_CORE = 5
NEVER_CUT = 24  # columns of a name, however little room there is


def distinct(names: Iterable[str], most: int) -> dict[str, str]:
    """Each name in at most so many columns. Those that would read the same lose what they share."""
    names = list(dict.fromkeys(names))
    short = _without_shared(names, most)
    short = {name: short[name] for name in names}
    counts = Counter(short.values())
    twins = [name for name, text in short.items() if counts[text] > 1]
    for place, name in enumerate(twins, 1):
        short[name] = f"{clipped(short[name], max(most - len(str(place)) - 2, _LEAST_CORE))} #{place}"
    return short


def _without_shared(names: list[str], most: int) -> dict[str, str]:
    alike = defaultdict(list)
    for name in names:
        # Long names that begin alike are cut alike, even those that would just stay apart.
        alike[(name[: most // 3], "") if cells(name) > most else ("", name)].append(name)
    short: dict[str, str] = {}
    for group in alike.values():
        head, tail = _shared_ends(group) if len(group) > 1 else ("", "")
        if not head + tail or most < _LEAST_CORE + 2:
            short |= {name: clipped(name, most) for name in group}
            continue
        cores = [name[len(head) : len(name) - len(tail)] for name in group]
        cut = _without_shared(cores, most - bool(head) - bool(tail))
        spare = most - max(map(cells, cut.values()))
        after = _ending(tail, min(spare - bool(head), max(2 * spare // 5, 1)))
        before = _beginning(head, spare - cells(after))
        short |= {name: before + cut[core] + after for name, core in zip(group, cores, strict=True)}
    return short


def _shared_ends(names: list[str]) -> tuple[str, str]:
    """What they all begin and end with, in whole words."""
    head = _shared_start(names)
    return head, _shared_start([name[len(head) :][::-1] for name in names])[::-1]


def _shared_start(names: list[str]) -> str:
    first, last = min(names), max(names)
    length = next((at for at, letter in enumerate(first) if letter != last[at]), len(first))
    return _WORD_SO_FAR.sub("", first[:length])


def _beginning(text: str, most: int) -> str:
    if cells(text) > most:
        text = text[: most - 1]
        while cells(text) >= most:
            text = text[:-1]
        text = (_WORD_SO_FAR.sub("", text) or text).rstrip() + "…"
    return clipped(text, most)


def _ending(text: str, most: int) -> str:
    return _beginning(text[::-1], most)[::-1]


def two_lines(names: Iterable[str], most: int = 24) -> dict[str, str]:
    """Each name on one line of so many columns, or else on two."""
    return {name: _broken(text, most) for name, text in distinct(names, 2 * most - 4).items()}


def _broken(text: str, most: int) -> str:
    if cells(text) <= most:
        return text
    lines = textwrap.wrap(text, most, break_long_words=False, drop_whitespace=False)
    if len(lines) != 2 or max(map(cells, lines)) > most:
        lines = [text[: len(text) // 2], text[len(text) // 2 :]]
    return "\n".join(lines)


class Names:
    """The columns of one run. They are read only once a name has to be shortened."""

    def __init__(self, read: Callable[[], Iterable[str]]) -> None:
        self._read = read
        self._short: dict[int, dict[str, str]] = {}

    def _cut_to(self, most: int) -> dict[str, str]:
        if most not in self._short:
            self._short[most] = distinct((name for name in self._read() if cells(name) > max(most, NEVER_CUT)), most)
        return self._short[most]

    def short(self, name: str, most: int) -> str:
        """A name that no other column has."""
        if cells(name) <= (whole := max(most, NEVER_CUT)):
            return clipped(name, whole)
        return self._cut_to(most).get(name, clipped(name, most))

    def quoted(self, name: str, most: int = 60) -> str:
        """The same, for a sentence."""
        return named(self.short(name, most), max(most, NEVER_CUT))

    def within(self, text: str, most: int) -> str:
        """A cluster's name, which has columns' names in it with spaces for underscores."""
        if cells(text) > 2 * most:
            for name, short in sorted(self._cut_to(most).items(), key=lambda pair: -len(pair[0])):
                text = text.replace(name.replace("_", " "), short.replace("_", " "))
        return clipped(text, 3 * max(most, NEVER_CUT) + 20)
