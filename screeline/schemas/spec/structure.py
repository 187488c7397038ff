"""Settings for PCA, K-means and the trees."""

from typing import Annotated, Literal

from pydantic import Field

from screeline.schemas.spec.section import Counts, Section, Several

Linkage = Literal["ward", "complete", "average", "single", "centroid"]
_TWO_TO_TEN = tuple(range(2, 11))


class PcaSpec(Section):
    """Principal components."""

    components: int = Field(10, ge=1, description="Components to report (M).")
    rotation: Literal["none", "varimax", "promax"] = Field(
        "none", description="Rotate the retained components, or as many as pca.components asks for."
    )


class KmeansSpec(Section):
    """K-means, from many starts."""

    k: Counts = Field(_TWO_TO_TEN, description="Numbers of clusters.")
    starts: int = Field(20, ge=1, description="Starts for each K; the lowest WCSS is kept.")
    init: Literal["kmeans++", "random-partition"] = Field("kmeans++", description="How a start is drawn.")
    components: int | None = Field(None, ge=1, description="Fit on the first M scores instead of the features.")
    exact: bool = Field(False, description="Run every start on every row, however many rows there are.")


class HierarchySpec(Section):
    """Hierarchical clustering."""

    linkages: Several[Linkage] = Field(
        ("ward", "complete", "average", "single"), min_length=1, description="One tree is built for each."
    )
    metric: Literal["euclidean", "manhattan", "cosine", "correlation"] = Field(
        "euclidean", description="The distance between rows. Ward and centroid linkage need euclidean."
    )
    k: Counts = Field(_TWO_TO_TEN, description="Numbers of clusters to cut each tree into.")
    heights: Several[Annotated[float, Field(ge=0)]] = Field((), description="Heights to cut each tree at, as well.")
    components: int | None = Field(None, ge=1, description="Fit on the first M scores instead of the features.")
    exact: bool = Field(False, description="Build the trees on every row, even above 10,000 rows.")
