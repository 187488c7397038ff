"""Settings for reading the table and giving its columns their roles."""

from pathlib import Path

from pydantic import Field

from screeline.schemas.spec.section import Section, Several


class InputSpec(Section):
    """Where the table is and how to read it. A key left null is detected."""

    path: Path | None = Field(None, description="The file, or - for standard input.")
    id: str | None = Field(None, description="The column that names the rows. Detected; else the row's position.")
    features: Several[str] | None = Field(
        None, description="Columns to fit on. Every numeric column with no other role."
    )
    exclude: Several[str] = Field((), description="Columns to leave out.")
    labels: Several[str] | None = Field(
        None,
        description="Columns kept out of the fit and compared with the clusters. Text with few values, and a year.",
    )
    categorical: Several[str] = Field((), description="Text columns to fit on as well.")
    transpose: bool = Field(False, description="Features are in rows.")
    dissimilarity: bool = Field(False, description="The table is a square dissimilarity matrix.")
    labels_file: Path | None = Field(None, description="A second table of labels, joined by id.")
    header: bool | None = Field(None, description="Whether the first row of the table names the columns.")
    separator: str | None = Field(None, description="The character between fields.")
    decimal: str | None = Field(None, description="The decimal mark: a point or a comma.")
    encoding: str | None = Field(None, description="The text encoding, such as cp1252.")
    missing: Several[str] = Field((), description="More spellings of a gap, such as -999.")
    sheet: str | None = Field(None, description="The sheet of a workbook that holds the table.")
    query: str | None = Field(None, description="The SQL that selects the table from a DuckDB file.")
