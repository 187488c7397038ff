"""Settings for the error grid."""

from typing import Annotated, Literal

from pydantic import Field

from screeline.schemas.spec.completion import Method
from screeline.schemas.spec.section import Counts, Section, Several


class GridSpec(Section):
    """The error grid: method × rank × missing fraction × repeat."""

    methods: Annotated[Several[Method], Field(min_length=1)] | None = Field(
        None,
        description="By default mean, regularized, auto at one fraction, and hard if the table is small.",
    )
    ranks: Counts = Field(tuple(range(1, 9)), description="Ranks to try (M).")
    fractions: Several[Annotated[float, Field(gt=0, lt=1)]] = Field(
        (0.05, 0.1, 0.15, 0.2, 0.25, 0.3), min_length=1, description="Shares of the observed cells to hide."
    )
    repeats: int | None = Field(
        None, ge=1, description="Independent masks for each fraction. By default 10, or fewer on a large table."
    )
    pattern: Literal["random", "column", "value", "blocks", "own"] = Field(
        "random",
        description="Which cells are hidden: any, those where another column is high, high values, blocks, "
        "or those like the table's own gaps.",
    )
    penalty: float | None = Field(
        None, ge=0, description="The penalty (λ) of soft. By default, set under each mask from the noise level."
    )
    exact: bool = Field(False, description="Use the whole table and every repeat, however large it is.")
