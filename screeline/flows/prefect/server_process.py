"""A Prefect server on loopback that stops when its standard input closes, as it does however its parent ends."""

import os
import sys
import threading

import uvicorn
from prefect.server.api.server import create_app


def main(port: int, temporary: bool) -> None:
    """Serve on the port. A temporary server has no scheduler and no UI."""
    app = create_app(ephemeral=temporary, final=True)
    server = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", port, log_level="error", timeout_graceful_shutdown=2))

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # nothing is ever sent; a buffered read would hold a lock at exit
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
