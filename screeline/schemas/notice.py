"""Something that the user should know, though it does not stop the run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """A stable snake_case code to query by, and a sentence to read."""

    code: str
    message: str
