"""The commands that start from a stored run: `report`, `export`, `apply`, `compare` and `rerun`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from screeline.cli.output import print_text, printable, write_rows
from screeline.cli.query import AnyFormat, Out, To
from screeline.errors import QueryError

RunName = Annotated[str, Parameter(help="A run id, a unique prefix of one, or a name (its newest run).")]
Method = Annotated[str | None, Parameter(help="Use this method's clustering, not the published one.")]
K = Annotated[int | None, Parameter(name="--k", help="Use the clustering with this many clusters.")]

_DATABASES = (".db", ".ddb", ".duckdb", ".sqlite", ".sqlite3")


def report(
    run: RunName | None = None,
    /,
    *,
    out: Out = Path("results"),
    figures: Path | None = None,
    format: Literal["svg", "png"] = "svg",
) -> None:
    """Rebuild a run's report.html from its tables: by default, the newest run's.

    Parameters
    ----------
    figures
        Also save each figure in this folder.
    format
        Of the saved figures.
    """
    from screeline.api.results import open_store

    results = open_store(out)
    if run is None and not len(ids := results.runs()["run_id"]):
        raise QueryError(f"There is no finished run in {results.path}.")
    chosen = results.run(ids[-1] if run is None else run)
    for path in [chosen.report(), *(chosen.save_figures(figures, format) if figures else ())]:
        print_text(printable(str(path)))


def export(
    run: RunName,
    /,
    *,
    to: str | None = None,
    table: str | None = None,
    method: Method = None,
    k: K = None,
    out: Out = Path("results"),
    format: AnyFormat = None,
) -> None:
    """Save a run's input with its gaps filled, and each row's cluster, cluster name, outlier flag and scores.

    Parameters
    ----------
    to
        A .csv, .parquet, .xlsx or .json file; or with --table, a postgresql:// URL or a SQLite or DuckDB file.
    table
        The table whose rows are replaced. It is made if it is not there.
    """
    from screeline.api.results import open_store

    stored = open_store(out).run(run)
    if to and table:
        return stored.export(to, table, method=method, k=k)
    if table or "://" in (to or "") or Path(to or "").suffix.lower() in _DATABASES:
        raise QueryError("An export to a database needs both --to, the database, and --table.")
    rows = stored.augment(method=method, k=k)
    if method is None and k is None and (why := stored.why_unpublished):
        print(f"Notice: {printable(why)}", file=sys.stderr)
    return write_rows(rows, format, Path(to) if to else None)


def apply(
    run: RunName,
    file: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    out: Out = Path("results"),
    table: Literal["rows", "assignments", "pca_scores", "imputed_cells", "completed"] = "rows",
    method: Method = None,
    k: K = None,
    format: AnyFormat = None,
    to: To = None,
) -> None:
    """Fill, project and assign new rows from a run's tables, with no refit.

    Parameters
    ----------
    file
        The new rows. Columns match by name.
    table
        What to print. `rows` has each row's cluster, outlier flag, filled features and scores.
    """
    from screeline.api.results import open_store

    applied = open_store(out).run(run).apply(file, method=method, k=k)
    for message in applied.table("notices")["message"]:
        print(f"Notice: {printable(message)}", file=sys.stderr)
    write_rows(applied.table(table), format, to)


def compare(
    earlier: RunName, later: RunName, /, *, out: Out = Path("results"), format: AnyFormat = None, to: To = None
) -> None:
    """Show what changed between two runs: spec, input, gaps, feature drift, components and clusters."""
    from screeline.api.results import open_store

    results = open_store(out)
    changes = results.run(earlier).compare(results.run(later))
    if changes.is_empty():
        print("Nothing changed in spec, input, gaps, features, components or clusters.", file=sys.stderr)
    write_rows(changes, format, to)


def rerun(run: RunName, /, *, out: Out = Path("results")) -> int:
    """Repeat a run from its stored spec and input, and say whether every table is identical (if not, exit 1)."""
    from screeline.api.results import open_store
    from screeline.cli.progress import watching

    stored = open_store(out).run(run)
    with watching() as watcher:
        verdict = stored.rerun(watcher)
    print_text("\n".join(map(printable, str(verdict).splitlines())))
    return 0 if verdict.identical else 1
