"""Settings for the resampling that says how far results can be trusted."""

from pydantic import Field

from screeline.schemas.spec.section import Section


class StabilitySpec(Section):
    """How much resampling is done."""

    bootstraps: int = Field(200, ge=20, le=10_000, description="Refits of the PCA on resampled rows, for intervals.")
    subsets: int = Field(20, ge=2, le=1_000, description="Refits of each clustering on half of the rows.")
    nulls: int = Field(20, ge=5, le=1_000, description="Tables with no structure, to compare each result with.")
    rows: int = Field(2_000, ge=100, le=20_000, description="Rows sampled from a larger table to judge clusterings.")
    trim: bool = Field(
        True, description="Where a few remote rows take clusters of their own, add K-means without them."
    )
