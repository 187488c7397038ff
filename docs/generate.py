"""Rewrites the parts of the manual that come from the declarations: `make docs`."""

import subprocess
import sys
from pathlib import Path

MARK = "<!-- generated -->\n"
COMMANDS = {"spec.md": ["keys"], "tables.md": ["tables", "--format", "markdown"]}


def current(page):
    """The page, with its generated part up to date."""
    line = [sys.executable, "-m", "screeline", *COMMANDS[page.name]]
    generated = subprocess.run(line, capture_output=True, encoding="utf-8", check=True).stdout
    written = page.read_text(encoding="utf-8").partition(MARK)[0]
    return written + MARK + f"\n{generated}".replace("\n## ", "\n### ")


if __name__ == "__main__":
    for name in COMMANDS:
        path = Path(__file__).with_name(name)
        path.write_text(current(path), encoding="utf-8")
