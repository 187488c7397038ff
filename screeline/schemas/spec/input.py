"""Settings for reading the table and giving its columns their roles."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from screeline.schemas.spec.section import Section, Several

ColumnType = Literal["number", "text"]
Bounds = tuple[float | None, float | None]
_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}


class InputSpec(Section):
    """Where the table is and how to read it. A key left null is detected."""

    path: Path | None = Field(None, description="The file, or - for standard input.")
    id: str | None = Field(None, description="The column that names the rows. Detected; else the row's position.")
    features: Several[str] | None = Field(None, description="Columns to fit on. Every measurement with no other role.")
    exclude: Several[str] = Field((), description="Columns to leave out. They are never stored.")
    labels: Several[str] | None = Field(
        None,
        description="Columns kept out of the fit and compared with the clusters. Text, codes and dates' parts.",
    )
    categorical: Several[str] | None = Field(
        None, description="Text columns to fit on as well, or all. All, if they outnumber the numeric ones."
    )
    ordinal: dict[str, Several[str]] = Field(
        default_factory=dict, description="For a column of ordered answers, its levels from the lowest up."
    )
    transpose: bool = Field(False, description="Features are in rows.")
    dissimilarity: bool | None = Field(None, description="The table is a square dissimilarity matrix.")
    labels_file: Path | None = Field(None, description="A second table of labels, joined by id.")
    header: bool | Annotated[int, Field(ge=0, le=10)] | None = Field(
        None, description="Whether the first row of the table names the columns, or how many rows do."
    )
    skip: int = Field(0, ge=0, description="Rows above the header, in a text file or sheet.")
    separator: str | None = Field(None, description="The character between fields, or tab, or space.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark: a point or a comma.")
    encoding: str | None = Field(None, description="The text encoding, such as cp1252.")
    missing: dict[str, Several[str]] | Several[str] | None = Field(
        None, description="More spellings of a gap, such as -999: one list, or a list for each column. Detected."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook that holds the table.")
    query: str | None = Field(None, description="The SQL that selects the table from a DuckDB file.")
    types: dict[str, ColumnType] = Field(
        default_factory=dict, description="Columns that must be there and have values, each as number or text."
    )
    ranges: dict[str, Bounds] = Field(
        default_factory=dict, description="The [lowest, highest] value allowed in a column. Either may be null."
    )
    max_missing: float | None = Field(None, ge=0, le=1, description="The highest share of gaps allowed in a feature.")

    @property
    def named_categorical(self) -> tuple[str, ...]:
        """The names in `categorical`."""
        return self.categorical or ()

    @property
    def named_as_text(self) -> set[str | None]:
        """The columns whose cells matter as they are written, even if they read as numbers."""
        return {self.id, *(self.labels or ()), *self.named_categorical, *self.ordinal}

    def missing_in(self, column: str | None) -> tuple[str, ...]:
        """The spellings of a gap that were given for a column; for None, those that were given for all."""
        return self.missing.get(column or "", ()) if isinstance(self.missing, dict) else self.missing or ()

    @field_validator("ordinal", mode="before")
    @classmethod
    def _words_for_truths(cls, ordinal: Any) -> Any:
        """YAML reads a bare No as false."""

        def worded(levels: Any) -> Any:
            if not isinstance(levels, list | tuple):
                return levels
            return [("no", "yes")[level] if isinstance(level, bool) else level for level in levels]

        return {name: worded(levels) for name, levels in ordinal.items()} if isinstance(ordinal, dict) else ordinal

    @field_validator("ordinal")
    @classmethod
    def _two_levels(cls, ordinal: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        if any(len(levels) < 2 for levels in ordinal.values()):
            raise ValueError("each column needs at least two levels, such as {q1: [Disagree, Neutral, Agree]}")
        return ordinal

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = _SEPARATOR_NAMES.get(separator, separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise ValueError(f"it is one character, or one of {', '.join(_SEPARATOR_NAMES)}")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("no such text encoding is known; try utf-8, utf-16 or cp1252") from None
        return encoding

    @field_validator("ranges")
    @classmethod
    def _low_before_high(cls, ranges: dict[str, Bounds]) -> dict[str, Bounds]:
        if any(low is not None and high is not None and low > high for low, high in ranges.values()):
            raise ValueError("a range is [lowest, highest]")
        return ranges
