"""Settings for writing the published clusters back to a database."""

from pydantic import Field, field_serializer

from screeline.schemas.spec.section import Section
from screeline.schemas.urls import without_password


class PublishSpec(Section):
    """Where each run's export goes."""

    to: str | None = Field(
        None, repr=False, description="A postgresql:// URL, or a SQLite or DuckDB file, to export each run to."
    )
    table: str | None = Field(None, min_length=1, description="The table there, whose rows each run replaces.")

    @field_serializer("to", when_used="json")
    def _without_password(self, to: str | None) -> str | None:
        """All that is stored, printed or sent to Prefect is made from the JSON form."""
        return to and without_password(to)
