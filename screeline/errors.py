"""Faults that the user can mend. Each message names the cause and the remedy."""


class ScreelineError(Exception):
    """A fault explained well enough to need no traceback."""

    exit_code = 2


class InputError(ScreelineError, ValueError):
    """The table, or an array given to a core function, cannot be analysed."""


class SpecError(ScreelineError, ValueError):
    """A setting is unknown, malformed, or impossible for this table."""


class QueryError(ScreelineError, ValueError):
    """A SQL query, or the name of a run or table, is at fault."""


class StoreError(ScreelineError):
    """The store cannot be read or written: a full disk, say."""

    exit_code = 1
