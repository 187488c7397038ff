"""Settings for the report."""

from typing import Literal

from pydantic import Field

from screeline.schemas.spec.section import Section


class ReportSpec(Section):
    """What the page may show."""

    rows: Literal["ids", "values", "none"] = Field(
        "ids", description="What the report shows of single rows: ids, values too, or none."
    )
