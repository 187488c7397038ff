"""Settings for segments: a usable cut of the rows, whether or not they form natural groups."""

from pydantic import Field

from screeline.schemas.spec.section import Counts, Section


class SegmentsSpec(Section):
    """The cut to publish, and its names."""

    k: Counts | None = Field(None, description="Publish the most usable cut into this many segments, such as 3-6.")
    min_share: float = Field(0.05, ge=0, le=0.5, description="The least share of the rows that a segment may have.")
    method: str | None = Field(None, description="Take the cut from this method, such as kmeans or ward. Chosen.")
    names: dict[str, str] = Field(
        default_factory=dict, description="Names for the published clusters, by number, such as {1: Regulars}."
    )
