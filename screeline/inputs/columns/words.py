"""Decides which columns of text are fitted, and how: as scores, as seconds, or as categories."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from screeline.core.arrays import Floats
from screeline.errors import InputError
from screeline.inputs.columns import answers
from screeline.inputs.columns.durations import seconds_of
from screeline.inputs.columns.roles import CATEGORIES, FEW_WORDS, MANY_WORDS, Verdict
from screeline.inputs.columns.rules import DATE, GROUP, OUTCOME, PART_OF_DATE, UNIT, rule_for_text
from screeline.inputs.limits import MOST_CATEGORIES
from screeline.inputs.names import listed, names_prose, quoted
from screeline.inputs.source import Source
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec

_YES_NO, _ORDERED, _SECONDS = "yes and no, as 1 and 0", "ordered answers, scored from 1", "a duration, in seconds"

_FEW_SLIPS = 0.05  # of the rows


@dataclass
class FittedText:
    """The columns of text that are features."""

    numbers: dict[str, Floats] = field(default_factory=dict)
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of those numbers that are ordered answers
    categorical: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def add(self, name: str, values: Floats, reason: str) -> None:
        """Fit on this column as these numbers."""
        self.numbers[name], self.reasons[name] = values, reason

    def scales(self, source: Source) -> dict[str, list[tuple[str | bool, float]]]:
        """Each value of the scored columns, and of the columns of truths, with its score."""
        scales: dict[str, list[tuple[str | bool, float]]] = {name: [(False, 0), (True, 1)] for name in source.truths}
        for name, scores in self.numbers.items():
            if self.reasons[name] != _SECONDS:
                pairs = pl.DataFrame({"value": source.text(name), "score": scores}).drop_nans("score")
                scales[name] = pairs.unique().sort("score", "value").rows()
        return scales


def named_text(source: Source, spec: InputSpec, *, new_rows: bool = False) -> FittedText:
    """Score the text that the spec names as ordered, or as a numeric feature. New rows may hold unknown answers."""
    fitted = FittedText()
    for name in dict.fromkeys((*spec.ordinal, *(spec.features or ()))):
        if name not in source.others or name in spec.named_categorical:
            continue
        if name not in spec.ordinal:
            _add_plain(fitted, source, name, asked=True)
            continue
        scores, strangers = answers.ordered_scores(source.text(name), spec.ordinal[name])
        if strangers:
            fault = f"{listed(strangers)} is not among its levels, {listed(spec.ordinal[name])}."
            if not new_rows:
                remedy = "Add it to input.ordinal, or to input.missing."
                raise InputError(f"{source.name}, column {quoted(name)}: {fault} {remedy}")
            fitted.notices.append(Notice("unseen_category", f"In {quoted(name)}, {fault} It is taken as a gap."))
        fitted.add(name, scores, _ORDERED)
    return fitted


def fitted_text(source: Source, spec: InputSpec, verdicts: dict[str, Verdict], *, everything: bool) -> FittedText:
    """The text that the spec names, and what is detected where the spec leaves that open or asks for `everything`."""
    fitted = named_text(source, spec)
    fitted.categorical += spec.named_categorical
    asked = [name for name in spec.features or () if name in source.others and name not in spec.types]
    free = list(_free_text(source, verdicts))
    if spec.features is None:
        for name in free:
            _add_plain(fitted, source, name, asked=False)
    words = [name for name in free if name not in fitted.numbers and verdicts[name] in CATEGORIES]
    numeric = sum(role == "feature" and name in source.numeric for name, (role, _) in verdicts.items())
    numeric += sum(reason != _ORDERED for reason in fitted.reasons.values())
    few = [name for name in words if verdicts[name] == FEW_WORDS or (verdicts[name][0] == "label" and everything)]
    if not everything:
        few = [name for name in few if not _numbers_units(name, source.others[name])]
    outnumber = spec.features is None and spec.categorical is None and len(few) + len(spec.ordinal) > numeric

    named = {*fitted.numbers, *fitted.categorical}
    candidates = [
        name for name in (*asked, *(words if spec.features is None or everything else ())) if name not in named
    ]
    for name, order in _orders(source, candidates).items():
        if order.answers or name in asked or outnumber or everything:
            fitted.add(name, answers.ordered_scores(source.text(name), order.levels)[0], _ORDERED)
            fitted.levels[name] = order.levels
    if everything:
        few += [name for name in words if verdicts[name] == MANY_WORDS and _are_categories(name, source.others[name])]
        few += [name for name, verdict in verdicts.items() if verdict == ("label", GROUP)]
    if outnumber or everything:
        chosen = [name for name in few if name not in fitted.numbers]
        fitted.categorical += chosen
        reason = "input.categorical is all" if everything else "text, which most of the table is"
        fitted.reasons |= dict.fromkeys(chosen, reason)
    fitted.notices += _notices(fitted, outnumber, everything)
    if spec.features is None:
        fitted.notices += _near_misses(source, [name for name in words if name not in fitted.numbers])
    return fitted


def _free_text(source: Source, verdicts: dict[str, Verdict]) -> Iterator[str]:
    """Columns of text or times that nothing has claimed, and whose names do not set them apart."""
    for name, column in source.others.items():
        if verdicts[name] in (*CATEGORIES, ("dropped", DATE)):
            rule = rule_for_text(name, column.drop_nulls().head(1000).n_unique())
            if rule is None or not (
                rule.reason in (OUTCOME, PART_OF_DATE) or answers.are_yes_and_no(source.words(name))
            ):
                yield name


def _numbers_units(name: str, column: pl.Series) -> bool:
    """That a row is from animal R1 or plot 7b says nothing about it."""
    rule = rule_for_text(name, 3)
    return rule is not None and rule.reason == UNIT and bool(column.str.contains(r"\d").all())


def _add_plain(fitted: FittedText, source: Source, name: str, *, asked: bool) -> None:
    """Add a column that is a number in all but its spelling: yes and no, or a duration."""
    column = source.others[name]
    if (seconds := seconds_of(name, column, asked=asked)) is not None:
        fitted.add(name, seconds, _SECONDS)
    elif answers.are_yes_and_no(source.words(name)):
        fitted.add(name, answers.yes_no_scores(column), _YES_NO)


def _orders(source: Source, names: list[str]) -> dict[str, answers.Order]:
    declared = {name: answers.Order(tuple(source.orders[name]), True) for name in names if name in source.orders}
    return answers.find_orders({name: source.words(name) for name in names if name not in declared}) | declared


def _are_categories(name: str, column: pl.Series) -> bool:
    return not names_prose(name) and column.n_unique() <= min(MOST_CATEGORIES, column.count() / 2)


def _near_misses(source: Source, names: list[str]) -> Iterator[Notice]:
    """A mistyped answer or two keep a whole column from being scored."""
    for name in names:
        if len(words := source.words(name)) > 2:
            odd = answers.off_scale(words)
            if odd and source.others[name].is_in(odd).sum() <= _FEW_SLIPS * source.height:
                advice = "Correct that, or list it under input.missing."
                message = f"{quoted(name)} is not scored as answers, because it also holds {listed(sorted(odd))}."
                yield Notice("almost_ordered", f"{message} {advice}")


def _notices(fitted: FittedText, outnumber: bool, everything: bool) -> Iterator[Notice]:
    if fitted.levels:
        first, levels = next(iter(fitted.levels.items()))
        yield Notice(
            "ordered_answers",
            f"Answers were scored in order, from 1, in {listed(fitted.levels)}. In {quoted(first)} the order is "
            f"{listed(levels)}. To change an order, give input.ordinal.",
        )
    if outnumber and fitted.categorical:
        yield Notice(
            "text_fitted",
            f"Most columns are text, so these are fitted on as categories: {listed(fitted.categorical)}. "
            "To keep them as labels, give --input.categorical '[]'.",
        )
    if everything and not fitted.categorical and not fitted.numbers:
        yield Notice("no_text", "input.categorical is all, but no column is text. Name columns of codes one by one.")
