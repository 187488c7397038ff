"""Reads lengths of time as seconds, and tells them from times of day."""

import re

import polars as pl

from screeline.core.arrays import Floats
from screeline.inputs.names import words_of

_SECONDS = r"(?<s>[0-5]\d(?:[.,]\d+)?)"
_CLOCKED = rf"^(?:(?<d>\d+) days?,? )?(?:(?<h>\d+):)?(?<m>\d+):{_SECONDS}$"
_SPELLED = (
    r"(?i)^(?:PT?)?(?:(?<d>\d+) ?d(?:ays?)?[ T]?)?(?:(?<h>\d+) ?h(?:rs?|ours?)? ?)?(?:(?<m>\d+) ?m(?:ins?)? ?)?"
    r"(?:(?<s>\d+(?:\.\d+)?) ?s(?:ecs?)?)?$"
)
_DURATION = re.compile(
    r".*(duration|elapsed|\blap|pace|length|split|spent|wait|runtime|\b(total|net|chip|race) time).*"
)
_CLOCK = re.compile(
    r".*(\b(start|end|at|hour|clock|of day|in|out|open|close)\b|arriv|depart|stamp|date|bed|wake|sun).*"
)
_EARLY = 7  # no log of times of day ends before this hour
_SAMPLE = 20


def seconds_of(name: str, column: pl.Series, *, asked: bool) -> Floats | None:
    """The column in seconds, if it holds lengths of time. Unless `asked`, what may be a time of day does not."""
    if column.dtype == pl.Duration:
        return (column.dt.total_microseconds() / 1e6).to_numpy()
    if column.dtype not in (pl.String, pl.Time):
        return None
    text = column.dt.to_string("%H:%M:%S%.f") if column.dtype == pl.Time else column
    sample = text.drop_nulls().head(_SAMPLE)
    for pattern in (_CLOCKED, _SPELLED):
        if len(sample) and sample.str.contains(pattern).all() and text.str.contains(pattern).all():
            fields = text.str.extract_groups(pattern).struct.unnest()
            parts = fields.select(pl.all().str.replace(",", ".", literal=True).cast(pl.Float64))
            if asked or (_is_no_clock(name, text, parts) if pattern == _CLOCKED else _has_several_units(parts)):
                days, hours, minutes, seconds = (parts[unit].fill_null(0) for unit in "dhms")
                return (((days * 24 + hours) * 60 + minutes) * 60 + seconds).set(text.is_null(), None).to_numpy()
    return None


def _is_no_clock(name: str, text: pl.Series, parts: pl.DataFrame) -> bool:
    words = words_of(name)
    leading = parts["h"].fill_null(parts["m"]).drop_nulls()
    if parts["d"].is_not_null().any() or _DURATION.fullmatch(words):
        return True
    if _CLOCK.fullmatch(words):
        return False
    mixed = 0 < parts["h"].count() < len(leading)
    hundredths = parts["h"].count() == 0 and text.str.contains("[.,]").any()
    return bool(mixed or hundredths or (leading > 24).any() or (leading < _EARLY).all())


def _has_several_units(parts: pl.DataFrame) -> bool:
    """`1h 20m` is a duration, but `3d` or `5S` alone may be a code."""
    return bool(parts.select((pl.sum_horizontal(pl.all().is_not_null()) > 1).any()).item())
