"""Finds the numbers that stand for gaps, such as −999, or 99 on a five-point scale."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from screeline.core.arrays import Floats
from screeline.errors import InputError
from screeline.inputs.extremes import Extremes
from screeline.inputs.names import listed, quoted
from screeline.inputs.source import Source
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec


@dataclass(frozen=True)
class _Reach:
    """How far a code lies from the rest of its column, in lengths of the rest's range."""

    doubtful: float
    sure: float


_AFTER_AN_EDGE = _Reach(0.3, 1.5)  # the rest ends abruptly, as a scale or an age does
_AFTER_A_TAIL = _Reach(2.5, 5)  # the rest thins out, so a true extreme or a cap may lie well beyond it
_TAIL = 0.4  # the share of the range that the outermost tenth of the rows must span to be a tail
_FEW_VALUES = 8  # so few uneven values are doses or prices, whose next step may be a long one
_MOST_CODES = 4  # at one end of a column: refused, don't know, not asked, not applicable
_MANY_COLUMNS = 10
_FILL = 1e20  # from here up are the fill values of gridded data, such as 9.97e36
_LEAST_OTHERS, _LEAST_FOR_A_DIGIT = 6, 20  # fewer values say too little about where a column ends
# 9, 99, 999.9, and the 96 to 98, 88 and 77 that surveys count down to.
_CODE = re.compile(r"9+(\.9+)?|9+[6-8]|8+|7+|6{3,}|999\.25|32767|65535|2147483647")
_NEGATIVE_CODE = re.compile(r"[1-9]0*|1{3,}|3276[78]|214748364[78]")
_NINES = re.compile(r"9+(\.9+|\.25)?")


class _Belief(IntEnum):
    APART = 1  # outside the rest, but no further than a true value might be
    ALONE = 2  # far outside, but only once
    DOUBTFUL = 3
    SURE = 4


@dataclass(frozen=True)
class _Suspect:
    """The values at one end of a column that look like codes."""

    column: str
    codes: tuple[float, ...]  # the outermost first
    count: int
    rest: tuple[float, float]
    belief: _Belief


@dataclass(frozen=True)
class GapCodes:
    """The codes of each column, and what to tell the user."""

    codes: dict[str, list[float]]
    notices: tuple[Notice, ...] = ()


def find_gap_codes(source: Source, spec: InputSpec, features: list[str], extremes: Extremes) -> GapCodes:
    """The codes in those features whose gaps the spec leaves open. A value that could be either stops the run."""
    named = spec.missing if isinstance(spec.missing, dict) else {}
    if spec.missing == ():
        return GapCodes({})
    features = [name for name in features if name not in named]
    suspects = _weighed(_suspects(source, features, extremes))
    settled = {*features} if isinstance(spec.missing, tuple) else {*spec.types}
    if doubts := [each for each in suspects if each.belief == _Belief.DOUBTFUL and each.column not in settled]:
        raise InputError(_doubt(source.name, doubts))
    sure = [each for each in suspects if each.belief == _Belief.SURE]
    found, notices = [each for each in sure if each.column not in settled], []
    if kept := [each for each in sure if each.column in settled]:
        message = f"The spec has these fitted as values, but they look like codes for gaps: {_described(kept)}."
        notices.append(Notice("gap_codes_kept", f"{message} If they are, add them to input.missing."))
    codes: dict[str, list[float]] = {}
    for each in found:
        codes.setdefault(each.column, []).extend(each.codes)
    if found:
        message = f"{sum(each.count for each in found):,} cells far outside their columns were read as gaps"
        undo = "To fit them as values, give --input.missing '[]'."
        notices.append(Notice("gap_codes", f"{message}: {_described(found)}. {undo}"))
        _extend(codes, source, [name for name in features if name not in settled], extremes)
    return GapCodes(codes, tuple(notices))


def spelled(code: float) -> str:
    """A code as it is written in a spec."""
    return repr(code).removesuffix(".0")


def _suspects(source: Source, features: list[str], extremes: Extremes) -> list[_Suspect]:
    suspects = []
    for ends, sign in ((extremes.high, 1), (extremes.low, -1)):
        # Nearly every column of a wide table is passed over here, at once.
        is_round = np.isclose(np.round(ends.clip(-_FILL, _FILL), 2), ends.clip(-_FILL, _FILL), rtol=1e-7, atol=0)
        likely = np.unique(ends[(sign * ends > 0) & is_round & ((ends < 0) | (ends >= 9))]).tolist()
        codes = [code for code in likely if _looks_like_code(code) and not _is_chance(code, ends)]
        places = set(np.flatnonzero(np.isin(ends, codes)).tolist())
        for name in features if places else ():
            if (at := source.numeric[name]) in places:
                column = source.numbers[:, at]
                if suspect := _suspect(name, sign * column[np.isfinite(column)], sign):
                    suspects.append(suspect)
    return suspects


def _is_chance(code: float, ends: Floats) -> bool:
    """Among many columns of counts, some end on 9 just as others end on 8 or 12."""
    ratios = np.where(np.rint(ends) == ends, ends / code, 0)
    near, exactly = np.count_nonzero((ratios > 2 / 3) & (ratios < 3 / 2)), np.count_nonzero(ratios == 1)
    return abs(code) < 999 and int(near - exactly) >= max(_MANY_COLUMNS, 2 * int(exactly))


def _digits(value: float) -> str:
    """A code as it was meant, before 32 bits made 999.9 into 999.900024."""
    return spelled(abs(value) if value.is_integer() else float(f"{abs(value):.7g}"))


def _looks_like_code(value: float) -> bool:
    digits = _digits(value)
    return _FILL <= abs(value) < np.inf or bool(
        _CODE.fullmatch(digits) or (value < 0 and _NEGATIVE_CODE.fullmatch(digits))
    )


def _suspect(name: str, values: Floats, sign: int) -> _Suspect | None:
    """Peel code after code off the top of `values`, which are the column times `sign`, and keep the likeliest set."""
    rest, codes, repeats, best = values, list[float](), 0, None
    while len(codes) < _MOST_CODES and (top := float(rest.max())) > 0 and _looks_like_code(sign * top):
        repeats = max(repeats, int(np.count_nonzero(rest == top)))
        rest = rest[rest < top]
        codes.append(sign * top)
        if len(rest) < (_LEAST_OTHERS if top < 999 else 2) or rest.min() == rest.max():
            break
        if (belief := _belief(codes, repeats, rest)) and (best is None or belief >= best.belief):
            low, high = sorted((sign * float(rest.min()), sign * float(rest.max())))
            best = _Suspect(name, tuple(codes), len(values) - len(rest), (low + 0.0, high + 0.0), belief)
    return best


def _belief(codes: list[float], repeats: int, rest: Floats) -> _Belief | None:
    """How surely the codes are no values. The rest is signed so that the codes lie above it."""
    outer, inner, low, high = codes[0], abs(codes[-1]), float(rest.min()), float(rest.max())
    distance, nines = (inner - high) / (high - low), bool(_NINES.fullmatch(_digits(outer)))
    if outer < 0 and high <= 0 and inner >= 9 and len(codes) == 1:  # the only negative value in the column
        if nines and repeats * inner > 20 and (repeats > 1 or inner >= 999):
            return _Belief.SURE
        least = _Belief.DOUBTFUL if inner >= 50 and repeats > 2 else _Belief.APART
        return max(least, _by_distance(codes[0], distance, repeats, rest) or least)
    if distance < _AFTER_AN_EDGE.doubtful or outer == low:  # a scale from −2 to 2 may leave out 0
        return None
    if abs(outer) < 10 and (len(rest) < _LEAST_FOR_A_DIGIT or (outer < 0 < high) or (outer > 0 and (rest % 1).any())):
        return None
    if inner - high <= 1.5 * np.diff(np.unique(rest)).max():
        return None
    return _by_distance(codes[0], distance, repeats, rest)


def _by_distance(code: float, distance: float, repeats: int, rest: Floats) -> _Belief | None:
    distinct = np.unique(rest)
    has_tail = distinct[-1] - np.quantile(rest, 0.9) > _TAIL * np.ptp(distinct) and len(distinct) > 2
    stepped = len(distinct) < _FEW_VALUES and np.diff(distinct).max() > 1
    reach = _AFTER_A_TAIL if (has_tail and code > -99) or stepped else _AFTER_AN_EDGE
    if repeats == 1 and distance >= _AFTER_A_TAIL.sure:
        return _Belief.ALONE
    if repeats > 1 and distance >= reach.sure:
        return _Belief.SURE
    if repeats > 2 and distance >= reach.doubtful:
        return _Belief.DOUBTFUL
    return _Belief.APART if distance >= min(reach.doubtful, _AFTER_AN_EDGE.sure) else None


def _weighed(suspects: list[_Suspect]) -> list[_Suspect]:
    """A table uses its codes throughout, so the columns bear witness for each other."""
    by_code: dict[float, list[_Suspect]] = {}
    for each in suspects:
        by_code.setdefault(each.codes[0], []).append(each)
    weighed = []
    for alike in by_code.values():
        strong = [each.belief for each in alike if each.belief >= _Belief.ALONE]
        if _Belief.SURE in strong or len(strong) > 1:
            alike = [replace(each, belief=_Belief.SURE) for each in alike]
        weighed += alike
    return weighed


def _extend(codes: dict[str, list[float]], source: Source, features: list[str], extremes: Extremes) -> None:
    """Give the table's codes to the columns that could not hold them as values, for the sake of new rows."""
    known = sorted({code for each in codes.values() for code in each})
    for name in features:
        low, high = extremes.low[source.numeric[name]], extremes.high[source.numeric[name]]
        margin = _AFTER_A_TAIL.sure * (high - low)
        if name not in codes and (far := [code for code in known if not low - margin <= code <= high + margin]):
            codes[name] = far


def _described(suspects: list[_Suspect]) -> str:
    columns: dict[str, list[str]] = {}
    for each in suspects:
        columns.setdefault(" and ".join(map(spelled, each.codes)), []).append(each.column)
    return "; ".join(f"{codes} in {listed(names)}" for codes, names in list(columns.items())[:10])


def _doubt(table: str, doubts: list[_Suspect]) -> str:
    lines = [
        f"{table}, column {quoted(each.column)}: {each.count:,} cells hold {' or '.join(map(spelled, each.codes))}, "
        f"and the others lie from {each.rest[0]:g} to {each.rest[1]:g}. That may be a code for a gap, or a true value."
        for each in doubts[:10]
    ]
    gaps = ", ".join(f"{quoted(each.column)}: [{', '.join(map(spelled, each.codes))}]" for each in doubts[:10])
    values = ", ".join(f"{quoted(each.column)}: []" for each in doubts[:10])
    remedy = f"For a gap, give --input.missing '{{{gaps}}}'; for a value, --input.missing '{{{values}}}'."
    return "\n".join([*lines, remedy])
