"""Files and frames to a typed table with column roles."""

from screeline.inputs.contract import pinned
from screeline.inputs.dataset import Censored, Dataset, completed
from screeline.inputs.kept import keep, restore
from screeline.inputs.names import listed, names_id, quoted
from screeline.inputs.reading import read, read_new_rows
from screeline.inputs.source import Source
from screeline.inputs.validation import validate

__all__ = [
    "Censored",
    "Dataset",
    "Source",
    "completed",
    "keep",
    "listed",
    "names_id",
    "pinned",
    "quoted",
    "read",
    "read_new_rows",
    "restore",
    "validate",
]
