"""Answers in words that have an order: yes and no, and scales of agreement, frequency or degree."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.core.arrays import Floats

# A column keeps to one language: T and N are tumour and normal.
_PAIRS = (("yes y si sí", "no n"), ("true t", "false f"), ("oui", "non"), ("ja", "nein nee"), ("sim", "não"))
_LANGUAGES = [dict.fromkeys(f"{yes} 1".split(), 1.0) | dict.fromkeys(f"{no} 0".split(), 0.0) for yes, no in _PAIRS]
_TRUTHS = {word: score for language in _LANGUAGES for word, score in language.items()}
_NO_ANSWER = re.compile(
    r"(i )?(don't|dont|do not) know|dk|(i )?prefer not to (say|answer)|no (answer|opinion|response)|refused|"
    r"not (applicable|answered|asked)|does not apply|can't (say|choose)|n/a|na|missing|unknown|skipped"
)
_NUMBERED = re.compile(r"^\d{1,2} ?[-–.=:)]? (?=\D)")  # 1 - Strongly disagree


@dataclass(frozen=True)
class _Scale:
    ranks: Mapping[str, int]
    answers: bool  # surely answers to a question, and not the names of groups
    two_sided: bool = False


def _one_sided(levels: str, *, answers: bool) -> _Scale:
    """Levels from the lowest up, with < between them and / between words for the same one."""
    return _Scale({word: at for at, level in enumerate(levels.split(" < ")) for word in level.split("/")}, answers)


def _two_sided(against: str, pole: str) -> _Scale:
    """Two opposites, each in any strength, about a middle."""
    strengths = _one_sided(
        "slightly/a little/mildly < somewhat/tend to/rather/fairly/partly < moderately/mostly/quite <  < "
        "strongly/very/highly < extremely/completely/totally/definitely/very strongly",
        answers=True,
    ).ranks
    ranks = dict.fromkeys(("neutral", "neither", "undecided", "unsure", "not sure", "uncertain", "indifferent"), 0)
    for sign, word in [(1, pole), *((-1, opposite) for opposite in against.split("/"))]:
        for strength, rank in strengths.items():
            ranks[f"{strength} {word}".strip()] = ranks[f"{word} {strength}".strip()] = sign * (rank + 1)
        for link in ("nor", "or") if sign < 0 else ():
            ranks[f"neither {pole} {link} {word}"] = ranks[f"neither {word} {link} {pole}"] = 0
    return _Scale(ranks, answers=True, two_sided=True)


_SCALES = (
    _two_sided("disagree", "agree"),
    _two_sided("dissatisfied/unsatisfied", "satisfied"),
    _two_sided("unlikely", "likely"),
    _two_sided("unimportant", "important"),
    _two_sided("unhappy", "happy"),
    _two_sided("difficult/hard", "easy"),
    _two_sided("inaccurate", "accurate"),
    _two_sided("oppose", "support"),
    _one_sided(
        "never/none of the time < almost never/very rarely/hardly ever < rarely/seldom/a little of the time < "
        "occasionally < sometimes/some of the time < about half the time < fairly often < often/frequently < "
        "usually/most of the time < very often/very frequently < almost always < always/all of the time/all the time",
        answers=True,
    ),
    _one_sided(
        "never < rarely < yearly/annually/once a year < a few times a year/several times a year/less than monthly < "
        "monthly/once a month < a few times a month/several times a month < weekly/once a week < "
        "a few times a week/several times a week < daily/every day/once a day < several times a day",
        answers=False,  # also how often a bill is sent
    ),
    _one_sided("not at all < several days < more than half the days < nearly every day", answers=True),
    _one_sided(
        "not at all < slightly/a little/a little bit < somewhat < moderately < quite a bit/a lot < "
        "very/very much/a great deal < extremely",
        answers=True,
    ),
    _one_sided(
        "not at all important < not important < slightly important < somewhat important < moderately important < "
        "important < very important < extremely important",
        answers=True,
    ),
    _one_sided(
        "terrible < very poor/very bad < poor/bad < below average < fair < average/ok/neutral < above average < good < "
        "very good < excellent < outstanding",
        answers=False,
    ),
    _one_sided("none < very low < low < medium/moderate/average/mid/med < high < very high", answers=False),
    _one_sided("none < mild < moderate < severe < very severe", answers=False),
)


@dataclass(frozen=True)
class Order:
    """The levels of a column, from the lowest up."""

    levels: tuple[str, ...]
    answers: bool


def folded(word: str) -> str:
    """An answer without the differences of case, spacing and numbering that do not change it."""
    return _NUMBERED.sub("", " ".join(word.replace("_", " ").replace("’", "'").casefold().split())).rstrip(".")


def is_no_answer(word: str) -> bool:
    """`Don't know`, `Prefer not to say`."""
    return bool(_NO_ANSWER.fullmatch(folded(word)))


def are_yes_and_no(words: Iterable[str]) -> bool:
    """Whether there are answers, and each is a yes or a no."""
    answers = {folded(word) for word in words if not is_no_answer(word)}
    return bool(answers - {"0", "1"}) and any(answers <= language.keys() for language in _LANGUAGES)


def off_scale(words: Sequence[str]) -> list[str]:
    """The words that are not on the scale of answers which has most of them; none if no scale has most."""
    answers = [word for word in words if not is_no_answer(word)]
    vocabularies = [*_LANGUAGES, *(scale.ranks for scale in _SCALES if scale.answers)]
    odd = min(([word for word in answers if folded(word) not in known] for known in vocabularies), key=len)
    return odd if len(answers) - len(odd) >= max(2, len(odd)) else []


def find_orders(columns: Mapping[str, Sequence[str]]) -> dict[str, Order]:
    """The order of each column whose distinct words are all on one scale.

    Columns on one scale share their levels, so that a word has one score even where nobody chose its neighbour.
    """
    words = {
        name: {folded(word): word for word in sorted(each) if not is_no_answer(word)} for name, each in columns.items()
    }
    orders: dict[str, Order] = {}
    for scale in _SCALES:
        members = {
            name: {scale.ranks[key]: word for key, word in spellings.items()}
            for name, spellings in words.items()
            if name not in orders and spellings.keys() <= scale.ranks.keys()
        }
        members = {name: own for name, own in members.items() if len(own) == len(words[name]) > 1}
        for name, own in members.items():
            orders[name] = Order(_levels(scale, own, members.values()), scale.answers)
    return orders


def _levels(scale: _Scale, own: dict[int, str], fellows: Iterable[dict[int, str]]) -> tuple[str, ...]:
    """A column's levels, with those of its fellows, and the mirror of each on a two-sided scale."""
    levels = {rank: word for fellow in fellows for rank, word in fellow.items()} | own
    for rank, word in list(levels.items()) if scale.two_sided else ():
        mirrors = [key for key, other in scale.ranks.items() if other == -rank]
        levels.setdefault(-rank, max(mirrors, key=lambda key: len({*key.split()} & {*folded(word).split()})))
    return tuple(word for _, word in sorted(levels.items()))


def yes_no_scores(column: pl.Series) -> Floats:
    """1 for a yes, 0 for a no, and NaN for anything else."""
    return _scores(column, {word: _TRUTHS.get(folded(word)) for word in column.drop_nulls().unique()})


def ordered_scores(column: pl.Series, levels: Sequence[str]) -> tuple[Floats, list[str]]:
    """Each cell's place among the levels, from 1, and the answers that have none, which are NaN."""
    exact = {level: float(at) for at, level in enumerate(levels, 1)}
    loose = {folded(level): score for level, score in exact.items()}
    if not any(level.isdigit() for level in levels):  # rows that were scored before
        loose |= {str(at): float(at) for at in range(1, len(levels) + 1)}
    scores = {word: exact.get(word, loose.get(folded(word))) for word in column.drop_nulls().unique().sort()}
    strangers = [word for word, score in scores.items() if score is None and not is_no_answer(word)]
    return _scores(column, scores), strangers


def _scores(column: pl.Series, scores: Mapping[str, float | None]) -> Floats:
    if not scores:
        return np.full(len(column), np.nan)
    return column.replace_strict(scores, default=None, return_dtype=pl.Float64).to_numpy()
