"""How large an input may be. Each check comes before the allocation that it guards."""

from screeline.core.runtime.memory import check_memory
from screeline.errors import InputError

MOST_CELLS = 500_000_000
MOST_COLUMNS = 250_000
MOST_CATEGORIES = 1_000  # in one text feature
BYTES_A_CELL = 32  # a run holds about four float64 copies of the table
ANY_EXPANSION = 256 << 20  # up to this size, any compression ratio is believed
MOST_EXPANSION = 200


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is past the limits, or past the memory that is free."""
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep only the columns that matter."
        )
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{name} spans about {rows:,} rows × {columns:,} columns, and the limit is {MOST_CELLS:,} cells. "
            "Analyse a sample of the rows, or fewer columns."
        )
    check_memory(name, rows * columns * BYTES_A_CELL)


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    """Refuse a compressed file that expands as no table of measurements does."""
    if unpacked > max(ANY_EXPANSION, MOST_EXPANSION * packed):
        raise InputError(
            f"{name} expands to over {unpacked >> 20:,} MB, past the limit of {MOST_EXPANSION} times its size. "
            "If it really is a table, save it as plain CSV or as Parquet."
        )
    check_memory(name, 3 * unpacked)
