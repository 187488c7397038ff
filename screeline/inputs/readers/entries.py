"""The two kinds of entry in the registry of readers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from screeline.inputs.cells import Cells
from screeline.schemas.spec.input import InputSpec


@dataclass(frozen=True)
class Reader:
    """One kind of thing that a user may give as the data: a path, a database, a frame."""

    accepts: Callable[[Any], bool]
    read: Callable[[Any, InputSpec], Cells]


@dataclass(frozen=True)
class Format:
    """One way in which the bytes of a file hold a table."""

    name: str  # completes "cannot be read as ..."
    recognises: Callable[[bytes], bool]
    read: Callable[[str, bytes, InputSpec], Cells]  # from the file's name, for messages, and its content
