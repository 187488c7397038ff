"""Settings for filling gaps."""

from typing import Literal

from pydantic import Field

from screeline.schemas.spec.section import Section

Method = Literal["mean", "hard", "soft", "regularized", "mixture", "auto"]


class ImputeSpec(Section):
    """How gaps are filled."""

    method: Method = Field("auto", description="The completion method.")
    rank: int | None = Field(None, ge=1, description="Components kept (M). Chosen on held-out cells.")
