"""Files and frames to a typed table with column roles."""

from screeline.inputs.contract import pinned
from screeline.inputs.dataset import Dataset, completed
from screeline.inputs.reading import read, read_new_rows
from screeline.inputs.source import Source, keep, restore
from screeline.inputs.validation import validate

__all__ = ["Dataset", "Source", "completed", "keep", "pinned", "read", "read_new_rows", "restore", "validate"]
