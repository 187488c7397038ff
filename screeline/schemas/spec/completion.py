"""Settings for filling gaps and for the error grid."""

from typing import Annotated, Literal

from pydantic import Field

from screeline.schemas.spec.section import Counts, Section, Several

Method = Literal["mean", "hard", "soft", "regularized", "mixture", "auto"]


class ImputeSpec(Section):
    """How gaps are filled."""

    method: Method = Field("auto", description="The completion method.")
    rank: int | None = Field(None, ge=1, description="Components kept (M). Chosen on held-out cells.")


class GridSpec(Section):
    """The error grid: method × rank × missing fraction × repeat."""

    methods: Several[Method] = Field(("mean", "hard", "regularized"), min_length=1, description="Methods to compare.")
    ranks: Counts = Field(tuple(range(1, 9)), description="Ranks to try (M).")
    fractions: Several[Annotated[float, Field(gt=0, lt=1)]] = Field(
        (0.05, 0.1, 0.15, 0.2, 0.25, 0.3), min_length=1, description="Shares of the observed cells to hide."
    )
    repeats: int = Field(10, ge=1, description="Independent masks for each fraction.")
