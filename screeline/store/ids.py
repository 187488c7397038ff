"""Run ids: `penguins-20270102-185837-1e240a3f9c`.

An id alone says which name a run has and when it started, so a listing of folders finds the newest run of each name.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime

RUN_ID = re.compile(r"[^.].*-\d{8}-\d{6}-[0-9a-f]{10}")
RUN_ID_GLOB = "*-" + "-".join("[0-9a-f]" * digits for digits in (8, 6, 10))

_STAMP_LENGTH = len("-20270102-185837-1e240a3f9c")
_LONGEST_STEM = 80  # in bytes: Windows allows 260 characters for a whole path
_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com\w|lpt\w)\.", re.IGNORECASE)


def new_run_id(name: str, started_at: datetime) -> str:
    """A unique id that begins with the name, is safe in a path, and sorts by time within the name."""
    moment = in_utc(started_at)
    return f"{series_of_name(name)}-{moment:%Y%m%d-%H%M%S}-{moment.microsecond:05x}{os.urandom(3).hex()[:5]}"


def in_utc(moment: datetime) -> datetime:
    """A time in UTC, without a zone, as the tables hold it. One that has no zone is in UTC already."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def series_of_name(name: str) -> str:
    """How the ids of a name begin. A name that had to change gets its digest too, so no two names share a beginning."""
    safe = _WINDOWS_DEVICE.sub(r"\1_", re.sub(r"[^\w.-]+", "_", name).lstrip(".-"))
    safe = safe.encode()[:_LONGEST_STEM].decode(errors="ignore") or "run"
    return safe if safe == name else f"{safe}~{digest(name)[:8]}"


def series_of(run_id: str) -> str:
    """The part of an id that the runs of one name share."""
    return run_id[:-_STAMP_LENGTH]


def oldest_first(run_ids: Iterable[str]) -> list[str]:
    """Ids in the order that their runs started, whatever their names."""
    return sorted(run_ids, key=lambda run_id: run_id[-_STAMP_LENGTH:])


def digest(text: str) -> str:
    """SHA-256 of any text, also one that came from a file name that is not UTF-8."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
