"""Database URLs, whose passwords are used and never kept."""

import re
from urllib.parse import unquote

_POSTGRES = ("postgresql://", "postgres://")
_PASSWORD = re.compile(r"^\w+://[^:/@]*:(?P<before_host>.*)@|[?&]password=(?P<parameter>[^&]*)", re.DOTALL)


def is_postgres(location: str) -> bool:
    """Whether it is a URL of a Postgres database."""
    return location.lower().startswith(_POSTGRES)


def without_password(location: str) -> str:
    """The URL as it may be stored or shown. It still works with PGPASSWORD or a .pgpass file."""

    def bare(found: re.Match[str]) -> str:
        if found["before_host"] is not None:
            return found[0][: found.start("before_host") - 1] + "@"
        return "?" * found[0].startswith("?")

    return _PASSWORD.sub(bare, location).replace("?&", "?").removesuffix("?") if "://" in location else location


def scrubbed(text: str, location: str) -> str:
    """A driver's message, which may quote the URL or a piece of it, without the URL's password."""
    text = text.replace(location, without_password(location))
    for found in _PASSWORD.finditer(location):
        password = found["before_host"] or found["parameter"] or ""
        for piece in sorted(filter(None, {password, unquote(password), *re.split("[@/]", password)}), key=len)[::-1]:
            text = text.replace(piece, "…")
    return text
