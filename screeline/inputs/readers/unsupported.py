"""Formats that are recognised only to say what to do instead."""

import re

from screeline.errors import InputError
from screeline.inputs.cells import Cells
from screeline.inputs.readers.entries import Format
from screeline.schemas.spec.input import InputSpec

_UNPACK = "Unpack it, and give the table inside."
_EXPORT = "Export the table as CSV or Parquet."
_RESAVE = "If it holds the table, open it in a spreadsheet and save it as xlsx or CSV."
_KNOWN = {
    rb"RD[XAB][23]\n|[XB]\n\0\0\0[\x02\x03]": ("R data (RDS or RData)", "Save the table in R, with write.csv."),
    rb"MATLAB \d\.\d MAT": ("a MATLAB file", "Save the table with writetable, or load it with scipy.io.loadmat."),
    rb"\x89HDF": ("an HDF5 file", "Load the table in Python and pass it to screeline.analyze, or save it as Parquet."),
    rb"CDF[\x01\x02\x05]": ("a NetCDF file", _EXPORT),
    rb"\x80[\x02-\x05]": ("a Python pickle", _EXPORT),
    rb"SQLite format 3\0": ("a SQLite database", _EXPORT),
    rb"\0\x01\0\0Standard (Jet|ACE) DB": ("an Access database", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"ORC[\0-\x1f](?=.*\0)": ("an ORC file", _EXPORT),
    rb"FEA1": ("a Feather file of version 1", "Save it as Parquet, or as Feather of version 2."),
    rb"%%MatrixMarket": ("a Matrix Market file", "Pass the array from scipy.io.mmread to screeline.analyze."),
    rb"%PDF-": ("a PDF document", "Copy the table into a spreadsheet, and save that."),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", "Give the table that it shows, as CSV."),
    rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype html|html|table)\b)": ("a web page", _RESAVE),
    rb"(\xef\xbb\xbf)?\s*<\?xml": ("XML", _RESAVE),
    rb"version https://git-lfs": ("a Git LFS pointer to the data", "Fetch the file with git lfs pull."),
    rb"7z\xbc\xaf": ("a 7-Zip archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb".{257}ustar[\0 ]": ("a tar archive", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", "Unpack it with zstd -d."),
}  # fmt: skip


def _known(content: bytes) -> tuple[str, str] | None:
    return next((known for start, known in _KNOWN.items() if re.match(start, content[:300], re.DOTALL)), None)


def _refuse(name: str, content: bytes, spec: InputSpec) -> Cells:
    kind, remedy = _known(content) or ("", "")
    raise InputError(f"{name} is {kind}, which screeline does not read. {remedy}")


FORMAT = Format("a table", lambda content: _known(content) is not None, _refuse)
