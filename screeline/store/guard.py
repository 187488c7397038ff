"""Lets through only a query that reads. It stops accidents; it is no sandbox for someone else's SQL."""

import re

import duckdb

from screeline.errors import QueryError

_READING = {"select", "from", "with", "values", "table", "pivot", "unpivot", "pivot_wider", "pivot_longer"}
_DESCRIBING = {"describe", "desc", "summarize", "show"}
_PREFIXES = {"", "explain", "analyze", "analyse"}  # a bracket counts as the empty word
_TOKEN = re.compile(rb"\w*")


def check_query(connection: duckdb.DuckDBPyConnection, query: str) -> None:
    """Refuse anything but one statement that only reads.

    The statement's type cannot tell: PIVOT and `COPY (PIVOT ...) TO` have the same one, and COPY runs inside
    EXPLAIN ANALYZE and inside WITH.
    """
    statements = connection.extract_statements(query)
    if len(statements) != 1:
        raise QueryError(f"Give one query, such as `from latest.runs`; this has {len(statements)} statements.")
    encoded = query.encode()  # the tokens' offsets count bytes
    words = [
        word[0].decode().lower()
        for offset, kind in duckdb.tokenize(query)
        if kind != duckdb.token_type.comment and (word := _TOKEN.match(encoded, offset))
    ]
    verb = next((word for word in words if word not in _PREFIXES), "")
    if "copy" in words and "to" in words[words.index("copy") :]:
        raise QueryError(
            "A query only reads, so COPY is refused. To save the rows, give the query alone and --to FILE."
        )
    if verb not in _READING | _DESCRIBING or statements[0].type.name not in ("SELECT", "MULTI", "EXPLAIN"):
        raise QueryError(
            "A query only reads: it starts with SELECT, FROM, WITH, PIVOT, DESCRIBE, SUMMARIZE or the like. "
            "To remove a run, use `screeline runs delete`. To keep tables of your own, open results.duckdb in DuckDB."
        )
