"""Gives each column its role, and the reason for it."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.errors import SpecError
from screeline.inputs.columns.ids import is_counter, is_date
from screeline.inputs.dataset import Role
from screeline.inputs.names import listed, names_code, names_counter, names_date, names_id, names_year
from screeline.inputs.source import Source
from screeline.schemas.spec.input import InputSpec

Verdict = tuple[Role, str]
CONSTANT: Verdict = ("dropped", "constant")
EMPTY: Verdict = ("dropped", "empty")
STRAY: Verdict = ("feature", "numeric, with stray cells")
_MOST_LABEL_VALUES = 50
_FOLD = 128


@dataclass(frozen=True)
class Extremes:
    """The lowest and highest value of each numeric column, NaN if it has none, and its number of gaps."""

    low: Floats
    high: Floats
    gaps: Indices

    @classmethod
    def of(cls, numbers: Floats) -> "Extremes":
        """Measure a matrix."""
        gaps = np.isnan(numbers)
        counts = gaps.sum(axis=0) if gaps.any() else np.zeros(numbers.shape[1], np.int64)
        return cls(_down_columns(np.fmin, numbers), _down_columns(np.fmax, numbers), counts)


def _down_columns(extreme: np.ufunc, numbers: Floats) -> Floats:
    """NumPy reduces one row at a time, so a narrow matrix is first viewed as fewer, longer rows."""
    rows, width = numbers.shape
    if rows > _FOLD > width > 0:
        whole = rows - rows % _FOLD
        folded = extreme.reduce(numbers[:whole].reshape(-1, _FOLD * width)).reshape(_FOLD, width)
        numbers = np.vstack([folded, numbers[whole:]])
    reduced: Floats = extreme.reduce(numbers)
    return reduced


def assign_roles(source: Source, spec: InputSpec, id_column: str | None, extremes: Extremes) -> dict[str, Verdict]:
    """What the spec says of a column comes first, and what its name and values say second."""
    asked = _asked(spec)
    low, high = extremes.low.tolist(), extremes.high.tolist()

    def judge(name: str) -> Verdict:
        at, given = source.numeric.get(name), asked.get(name)
        if name == id_column:
            return "id", _why_id(source, name, spec)
        if given and given[0] != "feature":
            return given
        if at is None:
            found = _of_other(source, name, given, spec)
        elif not low[at] < high[at] and not math.isinf(low[at]):
            found = CONSTANT if low[at] == high[at] else EMPTY
        else:
            found = given or _of_numbers(source, name, low[at], high[at])
        return found if given else _within(found, spec)

    return {name: judge(name) for name in source.columns}


def _asked(spec: InputSpec) -> dict[str, Verdict]:
    fitted = {*(spec.features or ()), *spec.categorical} - {*spec.exclude}
    if both := sorted(fitted & {spec.id, *(spec.labels or ())}):
        raise SpecError(f"{listed(both)} cannot be fitted on and also be the id or a label. Name it in one place.")
    asked: dict[str, Verdict] = dict.fromkeys(spec.features or (), ("feature", "named in input.features"))
    asked |= dict.fromkeys(spec.categorical, ("feature", "named in input.categorical"))
    asked |= dict.fromkeys(spec.labels or (), ("label", "named in input.labels"))
    return asked | dict.fromkeys(spec.exclude, ("dropped", "named in input.exclude"))


def _within(verdict: Verdict, spec: InputSpec) -> Verdict:
    """A list that the user gave is the whole list."""
    role, reason = verdict
    if role == "feature" and spec.features is not None:
        return "dropped", "not in input.features"
    if role == "label" and spec.labels is not None and reason != "from input.labels_file":
        return "dropped", f"{reason}; not in input.labels"
    return verdict


def _why_id(source: Source, name: str, spec: InputSpec) -> str:
    if spec.id is not None:
        return "named in input.id"
    if name == source.row_names:
        return "row names"
    if name in source.numeric:
        return "counts the rows"
    return "named like an id" if names_id(name) else "differs in every row"


def _of_numbers(source: Source, name: str, low: float, high: float) -> Verdict:
    if source.numeric[name] == 0 and names_counter(name) and is_counter(source):
        return "dropped", "counts the rows"
    if low >= 1000 and high <= 2200 and names_year(name) and source.column(name).dtype.is_integer():
        years = source.column(name).drop_nulls()
        return ("label" if years.n_unique() < len(years) else "dropped"), "a year"
    if low >= 10_000 and (names_date(name) or _are_packed_dates(source, name, low, high)):
        return "dropped", "a date"
    return "feature", "numeric"


def _are_packed_dates(source: Source, name: str, low: float, high: float) -> bool:
    """Whether every value is a date such as 20240131."""
    if low < 19000101 or high > 21001231 or source.height < 5:
        return False
    return not source.text(name).drop_nulls().str.to_date("%Y%m%d", strict=False).has_nulls()


def _of_other(source: Source, name: str, asked: Verdict | None, spec: InputSpec) -> Verdict:
    column, strays = source.others[name].drop_nulls(), source.strays.get(name)
    if asked and name not in spec.categorical:
        return asked  # the contract reports that it is not numeric
    if name in source.joined and not asked:
        return "label", "from input.labels_file"
    values = column.n_unique()
    if values < 2:
        return CONSTANT if values else EMPTY
    if asked:
        return asked
    if strays and strays.few:
        return STRAY
    if is_date(column):
        return "dropped", "a date"
    if name == source.row_names and values == source.height:
        return "dropped", "row names, beside a better id"
    kind = "an id or code" if names_code(name) else "text" if strays else "digits kept as written"
    if values <= _MOST_LABEL_VALUES and (2 * values <= len(column) or values < min(len(column), 10)):
        return "label", f"{kind} with few values"
    return "dropped", f"{kind} with many values"


def label_text(column: pl.Series) -> pl.Series:
    """Text in which an accent is the same however it was typed."""
    return column.str.normalize("NFC")
