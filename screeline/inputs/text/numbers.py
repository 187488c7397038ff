"""Reads single cells as numbers, however they are dressed. What a whole column means is decided elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from screeline.core.arrays import Floats, Mask

_SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!", "#N/A N/A"),
    *("#NV", "#WERT!", "#ZAHL!", "#BEZUG!", "#VALEUR!", "#NOMBRE!", "#N/D", "#¡DIV/0!", "#¡VALOR!", "#NA", "Err:502"),
)
# Among words, only these are gaps: "None" and "-" may well be answers.
TEXT_GAPS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", "?", *_SPREADSHEET_ERRORS)
GAPS = frozenset(
    {spelling.lower() for spelling in TEXT_GAPS}
    | {"none", "nil", "missing", "unknown", "n.a.", "n.a", "n.d.", "k.a.", "nat", "(null)", "(blank)", "undefined"}
    | {".", "..", "...", "…", "-", "--", "---", "–", "—", "−", ":", "??"}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz_"}  # Stata and SAS
    | {f":{space}{flag}" for flag in "bcdeunz" for space in ("", " ")}  # Eurostat
)
TRUTHS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0, "vrai": 1.0, "faux": 0.0}
UNITS = r"[kmµμn]?g|[kcmµμn]m|m[lLs]|lbs?|oz|ft|°[CF]?|k?Hz|kWh?|mph|km/h|m/s|kcal|pp[mb]|mmHg|[kh]Pa"

CURRENCY = r"(?:[A-Z]{1,2})?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_WITH_POINT = (
    r"^[+-]?(?:[0-9]*|[1-9][0-9]{0,2}(?:(?:,[0-9]{2})*(?:,[0-9]{3})+|(?:[ '’][0-9]{3})+))"
    rf"(?:\.[0-9]*)?{_EXPONENT}$"
)
_WITH_COMMA = rf"^[+-]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[. '’][0-9]{{3}})+)(?:,[0-9]+)?{_EXPONENT}$"
_DRESSED = (
    rf"^(?:(?<limit>[<>≤≥])=? ?)?(?<sign>[+-]?)(?<before>{CURRENCY})? ?(?<open>\()?(?<inside>{CURRENCY})? ?"
    rf"(?<digits>[+-]?[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?{_EXPONENT})"
    rf"(?<after> ?(?:[%‰]|{CURRENCY}|{UNITS})| [\p{{L}}°][\p{{L}}/.]{{0,7}}[23]?)?"
    r"(?<close>\))?(?<minus>-)?(?<plus>\+)?$"
)
_AMOUNT = r"^(?:[^\p{L}]*|[a-z]{1,2}\p{Sc}.?|(?:usd|eur|gbp|chf|jpy|[ac][au]d|inr|cny).?)\d"
_BLOCK = 1 << 20


class Kind(IntEnum):
    """What a cell holds. All that come after TEXT have a value."""

    GAP = 0
    TEXT = 1
    TRUTH = 2
    WHOLE = 3
    CODE = 4  # 007, or more digits than a float holds
    POINT = 5  # 1.5 or 1,234.5 or 1,234,567
    COMMA = 6  # 1,5 or 1.234,5 or 1.234.567
    POINT_OR_THOUSANDS = 7  # 1.234; its value is read with a decimal point
    COMMA_OR_THOUSANDS = 8  # 1,234; its value is read with a decimal comma


@dataclass(frozen=True)
class Parsed:
    """Each cell's kind and value, the signs or units of those that have one, and which are only limits."""

    kinds: NDArray[np.uint8]
    values: Floats
    units: pl.DataFrame  # cell, unit
    limits: pl.DataFrame  # cell, below


def parse(text: pl.Series, missing: Sequence[str] = ()) -> Parsed:
    """Read every cell. `missing` holds more spellings of a gap."""
    kinds, values = np.zeros(len(text), np.uint8), np.full(len(text), np.nan)
    dressings = [pl.DataFrame(schema={"cell": pl.Int64, "unit": pl.String, "below": pl.Boolean})]
    gaps = [*GAPS, *(spelling.strip().lower() for spelling in missing)]
    for start in range(0, len(text), _BLOCK):
        block = slice(start, start + _BLOCK)
        cells = text.slice(start, _BLOCK).fill_null("").str.strip_chars()
        dressings.append(_parse_block(cells, gaps, kinds[block], values[block]).with_columns(pl.col("cell") + start))
    if missing:
        mark_missing(text, kinds, values, missing)
    dressed = pl.concat(dressings)
    units = dressed.filter(pl.col("unit") != "").select("cell", "unit")
    return Parsed(kinds, values, units, dressed.select("cell", "below").drop_nulls())


def mark_missing(text: pl.Series, kinds: NDArray[np.uint8], values: Floats, missing: Sequence[str]) -> None:
    """Make gaps, in `kinds` and `values`, of the cells that are spelled as one of `missing` or have its value."""
    spelled = text.str.strip_chars().str.to_lowercase().is_in([spelling.strip().lower() for spelling in missing])
    is_limit = _mask(text.str.contains(r"[<>≤≥]|\+\s*$"))
    absent = _mask(spelled) | (np.isin(values, missing_numbers(missing)) & ~is_limit)
    kinds[absent], values[absent] = Kind.GAP, np.nan


def missing_numbers(missing: Sequence[str]) -> Floats:
    """The spellings of a gap that are numbers, so that -999 also matches -999.0."""
    return pl.Series(list(missing), dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().to_numpy()


def _parse_block(cells: pl.Series, gaps: list[str], kinds: NDArray[np.uint8], values: Floats) -> pl.DataFrame:
    """Fill `kinds` and `values`, and list the cells that have a unit or a limit.

    Each step sees only the cells that the cheaper ones before it could not read.
    """
    kinds[:], values[:] = _bare(cells)
    # Most text is neither a gap nor a truth, nor starts as an amount does. One search passes over it.
    spellings = "|".join(map(pl.escape_regex, sorted({*gaps, *TRUTHS})))
    rest = np.flatnonzero((kinds == Kind.TEXT) & _mask(cells.str.contains(f"(?i)^(?:{spellings})$|{_AMOUNT}")))
    words = cells.gather(rest).str.to_lowercase()
    kinds[rest[_mask(words.is_in(gaps))]] = Kind.GAP
    truths = _mask(words.is_in(list(TRUTHS)))
    kinds[rest[truths]] = Kind.TRUTH
    values[rest[truths]] = words.filter(truths).replace_strict(TRUTHS, return_dtype=pl.Float64).to_numpy()

    rest = rest[kinds[rest] == Kind.TEXT]
    plain = cells.gather(rest).str.normalize("NFKC").str.replace_all("[−–]", "-")
    dressed = _mask(plain.str.contains(_DRESSED))
    rest, parts = rest[dressed], plain.filter(dressed).str.extract_groups(_DRESSED).struct.unnest()
    found, amounts = _bare(parts["digits"])
    bracketed = _mask(parts["open"].is_not_null())  # accountants write a loss as (12.50) or 12.50-
    good = (found > Kind.TEXT) & (bracketed == _mask(parts["close"].is_not_null()))
    trailing = _mask(parts["minus"].is_not_null())
    good &= ~trailing | (found >= Kind.POINT)  # 50- is an age group
    negative = bracketed | trailing | _mask(parts["sign"] == "-")
    kinds[rest[good]] = found[good]
    values[rest[good]] = np.where(negative, -amounts, amounts)[good]
    unit = parts.select(pl.concat_str("before", "inside", "after", ignore_nulls=True).str.strip_chars()).to_series()
    below = parts["limit"].fill_null(parts["plus"]).is_in(["<", "≤"])
    dressed_cells = pl.DataFrame({"cell": rest, "unit": unit, "below": below}).filter(good)
    return dressed_cells.filter((pl.col("unit") != "") | pl.col("below").is_not_null())


def _bare(cells: pl.Series) -> tuple[NDArray[np.uint8], Floats]:
    """Read digits with decimal and thousands marks, and nothing around them."""
    cast = cells.cast(pl.Float64, strict=False)
    values, read = cast.to_numpy(writable=True), _mask(cast.is_not_null())
    kinds = np.where(read, Kind.WHOLE, Kind.TEXT).astype(np.uint8)
    if read.any():
        kinds[read & _mask(cells.str.contains(".", literal=True))] = Kind.POINT
        kinds[_mask(cells.str.contains(r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"))] = Kind.POINT_OR_THOUSANDS
        kinds[_mask(cells.str.contains(r"^(?:0[0-9]+|[0-9]{17,})$"))] = Kind.CODE
        kinds[read & np.isnan(values)] = Kind.GAP
    rest = np.flatnonzero(~read & _mask(cells.str.contains(r"^[+-]?[0-9,][0-9.,'’ eE+-]*$")))
    marked = cells.gather(rest)
    point = _cast_matching(marked, _WITH_POINT, [",", " ", "'", "’"], ["", "", "", ""])
    comma = _cast_matching(marked, _WITH_COMMA, [",", ".", " ", "'", "’"], [".", "", "", "", ""])
    as_point, as_comma = ~np.isnan(point), ~np.isnan(comma)
    kinds[rest] = np.select(
        [point == comma, as_point & as_comma, as_point, as_comma],
        [Kind.WHOLE, Kind.COMMA_OR_THOUSANDS, Kind.POINT, Kind.COMMA],
        Kind.TEXT,
    )
    values[rest] = np.where(as_comma, comma, point)
    return kinds, values


def _cast_matching(cells: pl.Series, pattern: str, marks: list[str], replacements: list[str]) -> Floats:
    values, matching = np.full(len(cells), np.nan), _mask(cells.str.contains(pattern))
    if matching.any():
        digits = cells.filter(matching).str.replace_many(marks, replacements)
        values[matching] = digits.cast(pl.Float64, strict=False).to_numpy()
    return values


def _mask(flags: pl.Series) -> Mask:
    return flags.fill_null(False).to_numpy(writable=True)
