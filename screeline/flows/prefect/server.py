"""The Prefect server for a run or a schedule: the configured one, or else one of our own on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogHandler
from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, get_current_settings, temporary_settings

from screeline.errors import ScreelineError, SpecError
from screeline.flows.prefect.outage import hello
from screeline.flows.watcher import Watcher
from screeline.report.privacy import Privacy

_USUAL_PORT = 4200
_SECONDS_TO_ANSWER = 10
_SECONDS_TO_START = 180  # the first start builds the database
_SECONDS_TO_STOP = 10


class ServerError(ScreelineError):
    """Our own Prefect server did not start, or a server was lost before the run began."""

    exit_code = 1


@contextmanager
def prefect_server(watcher: Watcher, *, temporary: bool) -> Iterator[bool]:
    """Within the block, Prefect has a server that answers. Yields whether that server ends with the block."""
    if url := get_current_settings().api.url:
        _check(url)
        yield False
        return
    watcher.say(f"Starting a {'temporary' if temporary else 'local'} Prefect server.")
    with (
        _loopback_unproxied(),
        _own_server(temporary) as address,
        temporary_settings({PREFECT_API_URL: f"{address}/api", PREFECT_UI_URL: address}),
    ):
        try:
            yield True
        finally:
            send_pending()


def send_pending() -> None:
    """Send the logs and task states that Prefect has queued."""
    APILogHandler().flush()
    EventsWorker.drain_all(timeout=_SECONDS_TO_ANSWER)


def _check(url: str) -> None:
    try:
        hello(_SECONDS_TO_ANSWER)
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, ValueError) as fault:
        reason = str(fault).partition("\n")[0] or type(fault).__name__
        raise SpecError(
            f"Cannot use the Prefect server at {Privacy({}).text(f'{url} ({reason})')}. "
            "Start it with `prefect server start`, "
            "or correct or unset PREFECT_API_URL, in the environment or your Prefect profile."
        ) from None


@contextmanager
def _own_server(temporary: bool) -> Iterator[str]:
    port = _free_port(0 if temporary else _USUAL_PORT)
    address = f"http://127.0.0.1:{port}"
    environment = os.environ | get_current_settings().to_environment_variables(exclude_unset=True)
    environment |= {
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_ENABLED": str(not temporary),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",  # a fraction becomes 0, and spins
    }
    kind = "temporary" if temporary else "lasting"
    command = [sys.executable, "-P", "-m", "screeline.flows.prefect.server_process", str(port), kind]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, **deaf_to_ctrl_c()
        ) as process,
    ):
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    last_words = log.read()[-1000:].decode(errors="replace")
                    raise ServerError(f"The Prefect server did not start. Its log ends:\n{last_words}")
                time.sleep(0.1)
            yield address
        finally:
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=_SECONDS_TO_STOP)  # which closes its standard input
            finally:
                process.kill()
                process.wait()


def deaf_to_ctrl_c() -> dict[str, Any]:
    """The options of `Popen` for a server that outlives Ctrl-C, and so can still record how the run ended."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _free_port(preferred: int) -> int:
    try:
        listener = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])


@contextmanager
def _loopback_unproxied() -> Iterator[None]:
    """Prefect's client would send even loopback requests to a proxy that the environment names."""
    before = os.environ.get("no_proxy")
    others = before or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = others if others == "*" else ",".join(filter(None, [others, "127.0.0.1"]))
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        os.environ.update({} if before is None else {"no_proxy": before})
