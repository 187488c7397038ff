"""A figure: a Vega-Lite spec with the words and the SQL that go with it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

import polars as pl

from screeline.errors import QueryError
from screeline.report.facts import Facts
from screeline.report.figures.style import Json
from screeline.report.names import distinct, two_lines
from screeline.report.words import listed

Value = TypeVar("Value")
Keys = ParamSpec("Keys")
Choices = dict[str, list[tuple[str, Any]]]  # for each option, the words and the value of each choice


@dataclass(frozen=True)
class Figure:
    """One view of a run. In the layers, `data` is a Polars frame."""

    title: str
    reading: str  # what it shows of this run, in a line
    sql: Sequence[str]  # statements that each run alone
    data: pl.DataFrame
    layers: Sequence[Json]
    height: int
    note: str = ""  # how to read it, and whether it is sampled or binned
    least_width: int = 0  # a narrower screen scrolls

    def spec(self, datasets: dict[str, pl.DataFrame]) -> Json:
        """The spec, which refers to each frame by its name in `datasets`. Frames that are not there are added."""

        def named(part: Any) -> Any:
            if isinstance(part, pl.DataFrame):
                name = next((name for name, frame in datasets.items() if frame is part), f"frame{len(datasets)}")
                datasets[name] = part
                return {"name": name}
            if isinstance(part, dict):
                return {key: value if key in ("mark", "encoding") else named(value) for key, value in part.items()}
            return list(map(named, part)) if isinstance(part, list) else part

        layers = [part for part in self.layers if not part.get("data", self.data).is_empty()]
        return {"data": named(self.data), "height": self.height, "layer": named(layers)}


@dataclass(frozen=True)
class Kind:
    """A way to draw a run. `draw` takes the facts and any options, and gives None if the run has nothing to show."""

    name: str
    draw: Callable[..., Figure | None]
    size: Literal["half", "wide", "full"] = "half"
    choices: Callable[[Facts], Choices] = lambda _: {}


def shared(make: Callable[Concatenate[Facts, Keys], Value]) -> Callable[Concatenate[Facts, Keys], Value]:
    """Make something once for a run. The page then also holds a frame once, however many views use it."""

    @wraps(make)
    def remembered(facts: Facts, /, *keys: Keys.args, **named: Keys.kwargs) -> Value:
        if (key := (make, *keys, *named.items())) not in facts.made:
            facts.made[key] = make(facts, *keys, **named)
        value: Value = facts.made[key]
        return value

    return remembered


def chosen(option: str, value: Value | None, allowed: Sequence[Value] | Mapping[Value, Any]) -> Value:
    """The value of an option: the first that is allowed, if none is given."""
    if value is None:
        return next(iter(allowed))
    if value not in list(allowed):
        raise QueryError(f"{option} cannot be {value!r} for this run. It can be {listed(map(repr, allowed), 12)}.")
    return value


def short_ids(ids: pl.Series) -> pl.Series:
    """Ids short enough that thousands of them keep the page small."""
    return pl.Series(ids.name, list(map(distinct(ids, 60).get, ids)), pl.String)


def with_lines(frame: pl.DataFrame, column: str) -> pl.DataFrame:
    """With a column `lines`, for `style.name_axis`."""
    return frame.with_columns(lines=pl.Series(list(map(two_lines(frame[column]).get, frame[column])), dtype=pl.String))


def part_of(shown: int, total: int, what: str) -> str:
    """A sentence that says that only some are shown, if so."""
    return f" Shows {shown:,} of the {total:,} {what}." if shown < total else ""
