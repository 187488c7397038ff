"""Gives each column its role, and the reason for it."""

import math

import polars as pl

from screeline.errors import SpecError
from screeline.inputs.columns import rules
from screeline.inputs.columns.answers import find_orders
from screeline.inputs.columns.ids import is_counter, is_date
from screeline.inputs.dataset import Role
from screeline.inputs.extremes import Extremes
from screeline.inputs.names import listed, names_code, names_counter, names_id, words_of
from screeline.inputs.source import Source
from screeline.schemas.spec.input import InputSpec

Verdict = tuple[Role, str]
CONSTANT: Verdict = ("dropped", "constant")
EMPTY: Verdict = ("dropped", "empty")
EXCLUDED: Verdict = ("dropped", "named in input.exclude")
NUMERIC: Verdict = ("feature", "numeric")
STRAY: Verdict = ("feature", "numeric, with stray cells")
FEW_WORDS: Verdict = ("label", "text with few values")
MANY_WORDS: Verdict = ("dropped", "text with many values")
CATEGORIES = (FEW_WORDS, MANY_WORDS, ("label", "digits kept as written with few values"))
_JOINED: Verdict = ("label", "from input.labels_file")
_MOST_LABEL_VALUES = 50
_LEAST_FRACTIONAL_DATE = 1700  # no rule fits a column of fractions that starts lower


def assign_roles(source: Source, spec: InputSpec, id_column: str | None, extremes: Extremes) -> dict[str, Verdict]:
    """What the spec says of a column comes first, and what its name and values say second."""
    asked = _asked(spec)
    low, high = extremes.low.tolist(), extremes.high.tolist()
    texts = [column for name, column in source.others.items() if _has_nominal_words(source, name)]
    from_survey_tool = any(words_of(name) == "response id" for name in source.others)

    def judge(name: str) -> Verdict:
        at, given = source.numeric.get(name), asked.get(name)
        if name == id_column:
            return "id", _why_id(source, name, spec)
        if given and given[0] != "feature":
            return given
        if not given and name in source.index_columns:
            return "id" if id_column == source.row_names else "dropped", "a level of the index"
        if not given and from_survey_tool and rules.SURVEY_RECORD.fullmatch(words_of(name)):
            return "dropped", "the survey tool's own record"
        if at is None:
            return _of_other(source, name, given, spec)
        if not low[at] < high[at] and not math.isinf(low[at]):
            return CONSTANT if low[at] == high[at] else EMPTY
        return given or _of_numbers(source, name, low[at], high[at], texts)

    return {name: judge(name) for name in source.columns}


def within_lists(verdicts: dict[str, Verdict], spec: InputSpec) -> dict[str, Verdict]:
    """A list that the user gave is the whole list."""
    if spec.features is None and spec.labels is None:
        return verdicts
    asked, kept = _asked(spec), dict(verdicts)
    for name, (role, reason) in verdicts.items():
        if name in asked:
            continue
        if role == "feature" and spec.features is not None:
            kept[name] = "dropped", "not in input.features"
        elif role == "label" and spec.labels is not None and (role, reason) != _JOINED:
            kept[name] = "dropped", f"{reason}; not in input.labels"
    return kept


def _asked(spec: InputSpec) -> dict[str, Verdict]:
    fitted = {*(spec.features or ()), *spec.named_categorical, *spec.ordinal} - {*spec.exclude}
    if both := sorted(fitted & {spec.id, *(spec.labels or ())}):
        raise SpecError(f"{listed(both)} cannot be fitted on and also be the id or a label. Name it in one place.")
    asked: dict[str, Verdict] = dict.fromkeys(spec.features or (), ("feature", "named in input.features"))
    asked |= dict.fromkeys(spec.ordinal, ("feature", "named in input.ordinal"))
    asked |= dict.fromkeys(spec.named_categorical, ("feature", "named in input.categorical"))
    asked |= dict.fromkeys(spec.labels or (), ("label", "named in input.labels"))
    return asked | dict.fromkeys(spec.exclude, EXCLUDED)


def _why_id(source: Source, name: str, spec: InputSpec) -> str:
    if spec.id is not None:
        return "named in input.id"
    if name == source.row_names:
        return "row names"
    if name in source.numeric:
        return rules.COUNTER if source.numeric[name] == 0 and is_counter(source) else rules.SERIAL
    return "named like an id" if names_id(name) else "differs in every row"


def _of_numbers(source: Source, name: str, low: float, high: float, texts: list[pl.Series]) -> Verdict:
    at = source.numeric[name]
    if not (low >= _LEAST_FRACTIONAL_DATE or (low >= -1 and low.is_integer() and high.is_integer())):
        return NUMERIC
    if source.bare or not rules.is_judged(at, len(source.numeric)):
        return NUMERIC
    if at == 0 and names_counter(name) and is_counter(source):
        return "dropped", rules.COUNTER
    values = rules.Values(source.numbers[:, at], low, high, texts)
    if (rule := rules.rule_for(name, values)) is None:
        return NUMERIC
    is_label = rule.role == "label" and not values.unique and values.whole
    few = rule.reason == rules.YEAR or len(values.counts) <= _MOST_LABEL_VALUES
    return "label" if is_label and few else "dropped", rule.reason


def _of_other(source: Source, name: str, asked: Verdict | None, spec: InputSpec) -> Verdict:
    column, strays = source.others[name].drop_nulls(), source.strays.get(name)
    if asked and name not in spec.named_categorical:
        return asked  # unless it can be scored, the contract reports that it is not numeric
    if name in source.joined and not asked:
        return _JOINED
    values = column.n_unique()
    if values < 2:
        return CONSTANT if values else EMPTY
    if asked:
        return asked
    if strays and strays.few and not _holds_codes(name, column):
        return STRAY
    if is_date(column):
        return "dropped", rules.DATE
    if name == source.row_names and values == source.height:
        return "dropped", "row names, beside a better id"
    kind = "an id or code" if names_code(name) else "text" if strays else "digits kept as written"
    if values <= _MOST_LABEL_VALUES and (2 * values <= len(column) or values < min(len(column), 10)):
        return "label", f"{kind} with few values"
    return "dropped", f"{kind} with many values"


def _has_nominal_words(source: Source, name: str) -> bool:
    """Numbers that stand beside ordered words are scores, not codes."""
    return len(words := source.words(name)) > 2 and not find_orders({name: words})


def _holds_codes(name: str, column: pl.Series) -> bool:
    """Whether `136A` among whole numbers is one more code, and no stray."""
    rule = rules.rule_for_text(name, 3)
    return (
        rule is not None
        and rule.reason in (rules.GROUP, rules.UNIT, rules.SERIAL)
        and bool(column.str.contains(r"^\w+$").all())
    )


def label_text(column: pl.Series) -> pl.Series:
    """Text in which an accent is the same however it was typed."""
    is_ascii = column.str.len_bytes().sum() == column.str.len_chars().sum()
    return column if is_ascii else column.str.normalize("NFC")
