"""The commands that read a store: `sql`, `runs` and `tables`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from screeline.cli.output import Format, print_text, printable, write_rows
from screeline.errors import QueryError

Out = Annotated[Path, Parameter(help="The store's folder.")]
To = Annotated[Path | None, Parameter(help="Write to this file instead of standard output.")]
AnyFormat = Annotated[
    Format | None, Parameter(help="By default a table, or with --to what the file's suffix says, or else CSV.")
]

_ROWS_ON_A_TERMINAL = 1000


def sql(
    query: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    out: Out = Path("results"),
    run: str | None = None,
    format: AnyFormat = None,
    to: To = None,
) -> None:
    """Query the stored runs in DuckDB's SQL.

    Each table holds every run, and latest.TABLE the newest run of each name. `screeline tables` describes them.

    Parameters
    ----------
    query
        One statement that reads, such as "from latest.pca_variance".
    run
        Narrow every table to one run: an id, a unique prefix of one, or a name.
    """
    from screeline.store import Store

    store = Store(out, _notify)
    store.despite_damage(lambda: write_rows(store.query(query, run), format, to, most=_ROWS_ON_A_TERMINAL))


def runs(*, out: Out = Path("results"), format: AnyFormat = None, to: To = None) -> None:
    """List the runs, finished and failed, oldest first."""
    from screeline.store import Store

    store = Store(out, _notify)
    earlier = store.damaged()
    store.despite_damage(lambda: write_rows(store.history(), format, to))
    for folder in earlier:
        _notify(f"The run {folder.name} is damaged, and is set aside in {folder.parent}.")


def delete_runs(*run: str, out: Out = Path("results")) -> None:
    """Remove runs, finished, failed or damaged, for good.

    Parameters
    ----------
    run
        An id, a unique prefix of one, or a name, which stands for its newest run only.
    """
    from screeline.store import Store

    if not run:
        raise QueryError("Say which runs to delete: `screeline runs delete RUN...`. `screeline runs` lists them.")
    store = Store(out, _notify)
    for run_id in dict.fromkeys(map(store.identify, run)):  # all are found before any is removed
        store.delete(run_id)
        print_text(f"Deleted {run_id}")
    if behind := store.catch_up():
        _notify(behind.message)


def tables(
    table: str | None = None,
    /,
    *,
    out: Annotated[Path, Parameter(help="Has no effect: every store has the same tables.")] = Path("results"),
    format: Literal["table", "csv", "json", "parquet", "markdown"] | None = None,
) -> None:
    """Describe every table and column. This needs no store.

    Parameters
    ----------
    table
        Describe only this one.
    format
        By default, text to read.
    """
    import polars as pl

    from screeline.store import declared_table, declared_tables

    chosen = list(declared_tables().values()) if table is None else [declared_table(table.removeprefix("latest."))]
    lines: list[str] = []
    if format == "markdown":
        for each in chosen:
            lines += [f"## {each.name}", "", each.description, "", "| column | type | meaning |", "| --- | --- | --- |"]
            for column in each.columns:
                kind = column.type.lower() + (", may be null" if column.nullable else "")
                meaning = column.description.replace("|", r"\|")
                lines.append(f"| `{column.name}` | {kind} | {meaning} |")
            lines.append("")
    elif format in (None, "table"):
        for each in chosen:
            width = max(map(len, each.types))
            lines.append(f"{each.name}: {each.description}")
            lines += [f"  {c.name:{width}}  {c.type.lower():9}  {c.description}" for c in each.columns]
            lines.append("")
    else:
        rows = [(t.name, c.name, c.type, c.nullable, c.description, t.description) for t in chosen for c in t.columns]
        names = ["table", "column", "type", "nullable", "description", "table_description"]
        return write_rows(pl.DataFrame(rows, names, orient="row"), format)
    return print_text("\n".join(lines[:-1]))


def _notify(message: str) -> None:
    print(printable(message), file=sys.stderr)
