"""Settings for filling gaps."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from screeline.schemas.spec.section import Section

Method = Literal["mean", "hard", "soft", "regularized", "mixture", "auto"]
Interval = tuple[float | None, float | None]


def _ordered(interval: Interval) -> Interval:
    if interval[0] is not None and interval[1] is not None and interval[0] > interval[1]:
        raise ValueError("the least value comes first")
    return interval


class ImputeSpec(Section):
    """How gaps are filled."""

    method: Method = Field("auto", description="The completion method.")
    rank: int | None = Field(None, ge=1, description="Components kept (M). Chosen on held-out cells.")
    penalty: float | None = Field(
        None,
        ge=0,
        description="For soft, lambda: chosen on held-out cells. For regularized, a multiple of the noise: 1.",
    )
    max_iter: int | None = Field(
        None, ge=1, description="The most iterations of a low-rank method: 100 for hard, else 1,000."
    )
    tol: float | None = Field(
        None, ge=0, description="The relative change at which a low-rank method stops: 1e-7 for hard, else 1e-12."
    )
    draws: int = Field(0, ge=0, le=1000, description="Multiple imputations to store in imputed_draws.")
    bounds: dict[str, Annotated[Interval, AfterValidator(_ordered)]] = Field(
        default_factory=dict,
        description="The least and greatest fill of any feature, such as {age: [0, 120]}; null leaves an end open.",
    )
