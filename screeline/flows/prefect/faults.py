"""Prefect sends the server each exception that it sees, so it sees only stand-ins with nothing private in them."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from polars.exceptions import PanicException

from screeline.errors import QueryError, ScreelineError
from screeline.flows.record import Arguments, Value
from screeline.report.privacy import Privacy


class Fault(ScreelineError):
    """A stand-in. The original stays in this process."""

    original: BaseException

    def __reduce__(self) -> tuple[Any, ...]:
        return Fault, self.args  # Prefect may pickle it to its result storage


def with_stand_ins(function: Callable[Arguments, Value], privacy: Privacy) -> Callable[Arguments, Value]:
    """The function, raising a `Fault` in place of any exception."""

    @wraps(function)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        try:
            return function(*arguments, **keywords)
        except (Exception, PanicException) as original:
            fault = Fault(_described(original, privacy))
            fault.original = original
        raise fault  # from outside the handler, so that the original is not its context

    return guarded


@contextmanager
def originals() -> Iterator[None]:
    """Raise the original in place of a stand-in."""
    try:
        yield
    except Fault as fault:
        raise fault.original from fault.original.__cause__


def _described(fault: BaseException, privacy: Privacy) -> str:
    if isinstance(fault, QueryError) and privacy.has_query:  # DuckDB quotes any part of it, in any form
        return "QueryError: input.query failed. `screeline runs` says why."
    text = f"{type(fault).__name__}: {privacy.message(str(fault))}"
    if isinstance(fault, ScreelineError):
        return text
    return "\n".join([text, "".join(traceback.format_tb(fault.__traceback__))])
