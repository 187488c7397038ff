"""`python -m screeline`."""

from screeline.cli import program

raise SystemExit(program())
