"""A Prefect server that stops answering must not hold back a run that is done."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect._internal.concurrency.services import _active_services
from prefect.client.orchestration import get_client
from prefect.context import SyncClientContext
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

_RETRIES = 2  # 6 seconds for a request; Prefect's own 5 take a minute
_SECONDS_TO_RETURN = 8  # for a server that is being restarted


@contextmanager
def impatient_client() -> Iterator[None]:
    """Within the block, flows have a client of their own, which `close_client` may close."""
    with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: _RETRIES}), SyncClientContext():
        yield


def hello(seconds: float) -> None:
    """Ask the server once, and raise unless it answers in time."""
    with (
        temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
        get_client({"timeout": seconds}, sync_client=True) as client,
    ):
        client.hello()
        client.raise_for_api_version_mismatch()


def server_answers() -> bool:
    """Whether it does now, or within a few seconds."""
    deadline = time.monotonic() + _SECONDS_TO_RETURN
    while time.monotonic() < deadline:
        try:
            hello(_SECONDS_TO_RETURN)
        except (httpx.HTTPError, RuntimeError):
            time.sleep(1)
        else:
            return True
    return False


def close_client() -> None:
    """Make each further request of the flow run fail at once."""
    if context := SyncClientContext.get():
        context.client._client.close()


def drop_pending() -> None:
    """Give up the queued logs and events. Prefect would retry each for seconds, and the process could not exit."""
    for service in list(_active_services):
        if service._loop and service._task:
            service._loop.call_soon_threadsafe(asyncio.Task.cancel, service._task)
