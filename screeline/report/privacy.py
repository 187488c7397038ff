"""What is kept out of all that leaves the store: the report, figures, summaries, and whatever Prefect receives."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any

from screeline.report.words import clipped

MOST_LISTED = 100  # columns, notices, or values of one key of the spec
_LONGEST_TEXT = 250
QUOTED = re.compile(r'"([^"\n]+)"')  # as notices and errors quote the user's text

_PATH_KEYS = ("input.path", "input.labels_file")
_QUERY_KEY = "input.query"
_NOT_SHOWN = "(not shown)"
_SQL_STRING = re.compile(r"'(?:[^']|'')+'")
_PASSWORD = re.compile(r"(://[^:/@\s]*:)[^\s]*(?=@)|(\b(?:password|pwd)=)[^&;\s]+", re.IGNORECASE)

# An address may have been shortened with an ellipsis before it gets here.
_EMAIL = r"(?<![\w.%+'…-])[\w.%+'…-]+@[\w…-]+(?:\.[\w…-]+)*(?:[.…][^\W\d_]{2,}|\.\.\.)"
_DIGITS = r"(?<![\w.+/-])(?:\+|\(\+?)?\d(?:[ ./()-]{0,3}\d){6,}(?:x\d+)?(?![\w:-]|\.\d)"
_CONTACT = re.compile(f"{_EMAIL}|{_DIGITS}")
MAY_BE_PRIVATE = r"[@'/\\]|(?:[0-9][ ./()-]{0,3}){7}|(?i:password|pwd)="  # a quick first test, which Polars can run
_DATE = re.compile(r"(?:(?:19|20)\d\d[-./]?[01]?\d[-./]?[0-3]?\d|\d\d?[-./]\d\d?[-./](?:19|20)\d\d)(?!\d)")
_AMOUNT = re.compile(r"\+?\d+\.\d+|[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000")
_NATIONAL = re.compile(r"0[1-9]\d{8,9}")  # with a trunk prefix and no spaces, as in 07700900123
_PHONE_LENGTHS = range(9, 19)  # in digits, with any country code and extension
_PHONE_COLUMN = re.compile(
    r"phone|mobil|msisdn|whatsapp|tel[eé]fon|celular|电话|手机|電話|(?<![a-z])(?:t[eé]l|fax|cell|contact|sms|gsm)(?![a-z])"
)


class Privacy:
    """The rules for one spec. Each hidden value keeps one stand-in, so that different values stay apart."""

    def __init__(self, settings: Mapping[str, Any], phones: Iterable[str] = ()) -> None:
        """`settings` is a spec as JSON values. `phones` are known to be phone numbers, whatever they look like."""
        given = list(_leaves(settings))
        levels = [value for key, value in given if key == "report.rows"] or ["ids"]
        self.rows = min(levels, key=["none", "ids", "values"].index)  # a sweep may have several
        queries = [value for key, value in given if key == _QUERY_KEY]
        self.has_query = bool(queries)
        self._replacements = {value: _file_name(value) for key, value in given if key in _PATH_KEYS}
        self._replacements |= {literal: "'…'" for query in queries for literal in _SQL_STRING.findall(query)}
        self._phones = set(phones)
        self._stand_ins: dict[str, str] = {}

    def text(self, text: str) -> str:
        """Any text, without passwords, the input's folder, the query's strings, addresses or phone numbers."""
        for whole, short in self._replacements.items():
            text = text.replace(whole, short)
        text = _without_passwords(text)
        return text if self.rows == "values" else _CONTACT.sub(lambda found: self._unless_harmless(found[0]), text)

    def message(self, text: str) -> str:
        """An error, where there are no tables to say whether what it quotes is an id."""
        return self.text(QUOTED.sub(lambda found: f'"{self.quote(found[1])}"', text))

    def quote(self, text: str) -> str:
        """What a message quotes, which may be an id or a cell."""
        is_private = self.rows == "none" or (self.rows == "ids" and is_number_like(text))
        return self.stand_in(text) if is_private else text

    def setting(self, key: str, value: Any) -> Any:
        """The value of a key of the spec, or of a whole section, as JSON values."""
        key = key.removeprefix("sweep.")
        if isinstance(value, Mapping):
            return {self.text(name): self.setting(f"{key}.{name}".lstrip("."), item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.setting(key, item) for item in value]
        if not isinstance(value, str):
            return value
        return _NOT_SHOWN if key == _QUERY_KEY else self.text(_file_name(value) if key in _PATH_KEYS else value)

    def stand_in(self, value: str) -> str:
        """What is shown in place of a value."""
        return self._stand_ins.setdefault(value, f"[hidden {len(self._stand_ins) + 1}]")

    def restored(self, query: str) -> str:
        """SQL with the values in place of the stand-ins in its strings."""
        if "[hidden " not in query:
            return query
        values = {stand_in: value.replace("'", "''") for value, stand_in in self._stand_ins.items()}
        return re.sub(r"\[hidden \d+\]", lambda found: values.get(found[0], found[0]), query)

    def _unless_harmless(self, found: str) -> str:
        return self.stand_in(found) if found in self._phones or _is_contact(found) else found


def has_contact(text: str) -> bool:
    """Whether text holds an e-mail address, or what can only be a phone number."""
    return any(map(_is_contact, _CONTACT.findall(text)))


def names_phones(column: str) -> bool:
    """`phone`, `Tel_No`, `mobileNumber`; but not `hotel`."""
    return bool(_PHONE_COLUMN.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))


def is_number_like(text: str) -> bool:
    """Whether text could be a phone number, as 5551234567 could."""
    return bool(re.fullmatch(_DIGITS, text)) and not _DATE.fullmatch(text)


def abridged(value: Any) -> Any:
    """Settings or text, cut to a size that a page, or a flow run's parameters, can hold."""
    if isinstance(value, dict):
        shown = {abridged(key): abridged(item) for key, item in list(value.items())[:MOST_LISTED]}
        return shown | ({"…": f"{len(value) - len(shown):,} more"} if len(shown) < len(value) else {})
    if isinstance(value, list):
        more = [f"… {len(value) - MOST_LISTED:,} more"] * (len(value) > MOST_LISTED)
        return [*map(abridged, value[:MOST_LISTED]), *more]
    return clipped(value, _LONGEST_TEXT) if isinstance(value, str) and len(value) > _LONGEST_TEXT else value


def _is_contact(found: str) -> bool:
    if "@" in found:
        return True
    if sum(map(str.isdigit, found)) not in _PHONE_LENGTHS or _AMOUNT.fullmatch(found):
        return False
    return bool(_NATIONAL.fullmatch(found)) if found.isdigit() else not _DATE.match(found)


def _without_passwords(text: str) -> str:
    return _PASSWORD.sub(lambda found: f"{found[1] or found[2]}…", text)


def _file_name(path: str) -> str:
    return PureWindowsPath(_without_passwords(path)).name or path  # which knows both kinds of slash


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a spec with its dotted key, a sweep's alternatives included."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _leaves(item, f"{key}.{name}".lstrip(".").removeprefix("sweep."))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, key)
    elif isinstance(value, str):
        yield key, value
