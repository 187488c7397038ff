"""Parquet run folders, which are the record, and SQL over them.

`screeline runs` and `screeline sql` must start quickly, so Polars and the table contracts are imported only inside
the functions that need them.
"""

from screeline.store.declared import declared_table, declared_tables
from screeline.store.engine import literal
from screeline.store.files import replacing, write_table
from screeline.store.ids import new_run_id
from screeline.store.layout import FORMAT_VERSION, refuse_if_stored
from screeline.store.result import Result
from screeline.store.run_tables import FolderTables, MemoryTables, RunTables
from screeline.store.series import Series
from screeline.store.store import Store

__all__ = [
    "FORMAT_VERSION",
    "FolderTables",
    "MemoryTables",
    "Result",
    "RunTables",
    "Series",
    "Store",
    "declared_table",
    "declared_tables",
    "literal",
    "new_run_id",
    "refuse_if_stored",
    "replacing",
    "write_table",
]
